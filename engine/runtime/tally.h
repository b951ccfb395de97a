/* What live requests leave behind: counters for each layer and kernel, and each plan's times. */
#ifndef NNS_RUNTIME_TALLY_H
#define NNS_RUNTIME_TALLY_H

#include "runtime/observer.h"

#include <pthread.h>

#define NNS_KEPT_TIMINGS 32

/* Nothing under its lock draws on the budget, since evicting a plan takes that lock. */
typedef struct nns_tally {
    pthread_mutex_t lock;
    nns_region region;
    const nns_layer *const *layers;
    size_t layer_count;
    struct nns_tally_row **rows; /* a list for each layer, and one for kernels that have none */
    size_t row_count;
} nns_tally;

/* Free the tally even if this fails. */
nns_status nns_tally_init(nns_tally *tally, const nns_layer *const *layers, size_t layer_count,
                          nns_error *err);
void nns_tally_free(nns_tally *tally);

/* Gives a new plan its `usage`. */
nns_status nns_tally_enrol(nns_tally *tally, nns_plan *plan, nns_error *err);

/* Adds the plan's untimed runs to the counters: before they are read, and before the plan goes. */
void nns_tally_settle(nns_plan *plan);

nns_status nns_tally_read(nns_tally *tally, bool by_layer, nns_kernel_counter **counters,
                          size_t *count, nns_error *err);

/* Counts every run, and times as many as keeps the clock readings under 0.2% of the time. */
nns_stopwatch nns_tally_observer(void);

uint64_t nns_plan_live_runs(const nns_plan *plan);

/* Copies up to NNS_KEPT_TIMINGS runs of a time for each step, the latest last, and counts them. */
size_t nns_plan_live_timings(const nns_plan *plan, nns_step_time *timings);

#endif
