/* Turns the times of a run's steps into a profile. */
#ifndef NNS_REPORT_TIMINGS_H
#define NNS_REPORT_TIMINGS_H

#include "report/spans.h"
#include "runtime/model.h"

/* It has a row for each step, after one for the executor's work before it if `has_lead_in`. */
typedef struct nns_timed_plan {
    nns_plan *plan;
    bool has_lead_in;
    const nns_node *loop;   /* whose values that work carries, or NULL */
    size_t first_row;       /* among those of all segments */
    nns_step_time *timings; /* for each run, the time of each row over all its calls */
    uint64_t calls;         /* in one run: more than 1 in a loop */
    int64_t *macs;          /* of each step, over those calls */
} nns_timed_plan;

static inline size_t nns_timed_rows(const nns_timed_plan *segment)
{
    return segment->has_lead_in + segment->plan->steps.count;
}

/* The segments of one kind of run, in order. They hold references to their plans. */
typedef struct nns_timings {
    nns_region region;
    NNS_LIST(nns_timed_plan) segments;
    size_t rows, runs;
    nns_span_log log; /* of the latest run; it may be left zero */
} nns_timings;

/* Takes a segment's first three fields, retains its plan, and makes room for `runs` of it. */
nns_status nns_timings_add(nns_timings *timings, nns_timed_plan segment, size_t runs,
                           nns_error *err);

/* Counts calls of a segment, made through this plan for it. */
void nns_timings_count(nns_timed_plan *segment, const nns_plan *plan, uint64_t calls);
void nns_timings_free(nns_timings *timings);

nns_status nns_timings_report(nns_model *model, const nns_timings *timings, nns_profile **profile,
                              nns_error *err);

#endif
