#include "service/loop_call.h"

#include "util/macros.h"

static void on_wake(uv_async_t *wake)
{
    loop_caller *self = CONTAINER_OF(wake, loop_caller, wake);
    pthread_mutex_lock(&self->lock);
    if (self->function)
        self->function(self->context);
    self->function = NULL;
    pthread_cond_signal(&self->returned);
    pthread_mutex_unlock(&self->lock);
}

nns_status loop_caller_init(loop_caller *self, uv_loop_t *loop, nns_error *err)
{
    *self = (loop_caller){.lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER};
    int failure = uv_async_init(loop, &self->wake, on_wake);
    return failure ? nns_fail(err, NNS_INTERNAL, "cannot wake the loop: %s", uv_strerror(failure))
                   : NNS_OK;
}

void loop_call_last(loop_caller *self, loop_function *function, void *context)
{
    pthread_mutex_lock(&self->lock);
    self->function = function;
    self->context = context;
    pthread_mutex_unlock(&self->lock);
    uv_async_send(&self->wake);
}

void loop_call(loop_caller *self, loop_function *function, void *context)
{
    loop_call_last(self, function, context);
    pthread_mutex_lock(&self->lock);
    while (self->function)
        pthread_cond_wait(&self->returned, &self->lock);
    pthread_mutex_unlock(&self->lock);
}
