/* Lets one other thread have a function run on the loop, and wait for it. */
#ifndef SERVER_SERVICE_LOOP_CALL_H
#define SERVER_SERVICE_LOOP_CALL_H

#include <nnservd.h>
#include <pthread.h>
#include <uv.h>

typedef void loop_function(void *context);

/* End it by closing `wake`, once the thread has been joined. */
typedef struct loop_caller {
    uv_async_t wake;
    pthread_mutex_t lock;
    pthread_cond_t returned;
    loop_function *function; /* NULL between calls */
    void *context;
} loop_caller;

nns_status loop_caller_init(loop_caller *self, uv_loop_t *loop, nns_error *err);

void loop_call(loop_caller *self, loop_function *function, void *context);

/* Does not wait, and so must be the thread's last call. */
void loop_call_last(loop_caller *self, loop_function *function, void *context);

#endif
