/* The one hook on a run. Profiles, kernel metrics and value ranges are all built on it. */
#ifndef NNS_RUNTIME_OBSERVER_H
#define NNS_RUNTIME_OBSERVER_H

#include "base/pool.h"
#include "runtime/plan.h"

/* Seven digits are more than a time has, and a plan's arena keeps eight bytes for each step. */
typedef struct nns_step_time {
    float ns;
    float wait_ns; /* of those, for other threads */
} nns_step_time;

/* Embed it in the observer's own state. Each function is optional. */
typedef struct nns_observer {
    /* Before each segment. It may set or clear `step` for that segment. */
    nns_status (*begin)(struct nns_observer *observer, nns_plan *plan, nns_error *err);
    /* After each step, with the addresses of its operands. */
    void (*step)(struct nns_observer *observer, const nns_step *step, void *const *data);
    /* After a segment that has run to its end. */
    void (*end)(struct nns_observer *observer, nns_plan *plan);
    /* Set before `begin`: room for each step's time, so that observing allocates nothing. */
    nns_step_time *notes;
    nns_team_watch team; /* of the segments that have a `step` */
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

/* The `step` that starting sets, for an observer that has its own to call. */
void nns_stopwatch_step(nns_observer *observer, const nns_step *step, void *const *data);

#endif
