/* The one hook on a run. Profiles, kernel metrics and value ranges are all built on it. */
#ifndef NNS_RUNTIME_OBSERVER_H
#define NNS_RUNTIME_OBSERVER_H

#include "runtime/plan.h"

/* Embed it in the observer's own state. Each function is optional. */
typedef struct nns_observer {
    /* Before each segment. It may set or clear `step` for that segment. */
    nns_status (*begin)(struct nns_observer *observer, nns_plan *plan, nns_error *err);
    /* After each step, with the addresses of its operands. */
    void (*step)(struct nns_observer *observer, const nns_step *step, void *const *data);
    /* After a segment that has run to its end. */
    void (*end)(struct nns_observer *observer, nns_plan *plan);
    /* Set before `begin`: room for one number for each step, so that observing allocates nothing.
     */
    uint64_t *notes;
} nns_observer;

/*
 * Times each step into `notes`. One clock reading ends a step and starts the next, so the times
 * add up to the segment's.
 */
typedef struct nns_stopwatch {
    nns_observer observer;
    size_t steps;
    uint64_t last_ns;
} nns_stopwatch;

/* Call it last in `begin`. */
void nns_stopwatch_start(nns_stopwatch *stopwatch);

#endif
