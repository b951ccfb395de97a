/* Runs a model before any client does, so that none waits for plans, arenas or page faults. */
#ifndef SERVER_SERVICE_WARM_UP_H
#define SERVER_SERVICE_WARM_UP_H

#include <nnservd.h>
#include <stdatomic.h>

/*
 * On made-up values in the shapes that `predecessor` has lately run, or else in made-up shapes.
 * `predecessor` may be NULL. Call it outside the loop and the pool.
 */
nns_status warm_up(nns_engine *engine, nns_model *model, nns_model *predecessor,
                   const atomic_bool *cancelled, nns_error *err);

#endif
