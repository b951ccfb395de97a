/* Has a function called once for each worker, and as far as they are free, on each of them. */
#ifndef SERVER_SERVICE_EVERY_WORKER_H
#define SERVER_SERVICE_EVERY_WORKER_H

#include <nnservd.h>

typedef void worker_function(const void *context, nns_worker *worker);

/* Waits for the calls, and without memory makes none. Call it outside the loop and the pool. */
void call_on_every_worker(nns_engine *engine, worker_function *function, const void *context);

#endif
