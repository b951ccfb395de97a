/* Runs a model before any client does, so that none waits for plans, arenas or page faults. */
#ifndef SERVER_SERVICE_WARM_UP_H
#define SERVER_SERVICE_WARM_UP_H

#include "service/loop_call.h"

#include <stdatomic.h>

/*
 * On made-up values in the shapes that `predecessor` has lately run, or else in made-up shapes.
 * `predecessor` may be NULL. Call it outside the loop and the pool.
 */
nns_status warm_up(nns_engine *engine, nns_model *model, nns_model *predecessor,
                   const atomic_bool *cancelled, nns_error *err);

/* Leaves the loop and each worker some free memory that is resident. A load would give it back. */
void warm_up_heaps(nns_engine *engine, loop_caller *loop);

#endif
