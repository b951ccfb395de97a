/* Turns the times of a run's steps into a profile. */
#ifndef NNS_REPORT_TIMINGS_H
#define NNS_REPORT_TIMINGS_H

#include "runtime/model.h"

typedef struct nns_timed_plan {
    nns_plan *plan;
    nns_step_time *timings; /* for each run, the time of each step over all its calls */
    uint64_t calls;         /* in one run: more than 1 in a loop */
    int64_t *macs;          /* of each step, over those calls */
} nns_timed_plan;

/* The segments of one kind of run, in order. They hold references to their plans. */
typedef struct nns_timings {
    nns_region region;
    NNS_LIST(nns_timed_plan) segments;
    size_t runs;
} nns_timings;

/* Retains the plan, and makes room for `runs` of it. */
nns_status nns_timings_add(nns_timings *timings, nns_plan *plan, size_t runs, nns_error *err);

/* Counts calls of a segment, made through this plan for it. */
void nns_timings_count(nns_timed_plan *segment, const nns_plan *plan, uint64_t calls);
void nns_timings_free(nns_timings *timings);

nns_status nns_timings_report(nns_model *model, const nns_timings *timings, nns_profile **profile,
                              nns_error *err);

#endif
