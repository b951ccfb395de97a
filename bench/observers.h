/* Times the same runs plain, with live metrics, and under the profiler. */
#ifndef BENCH_OBSERVERS_H
#define BENCH_OBSERVERS_H

#include <nnservd.h>

/* Nanoseconds for a batch of runs. */
typedef struct observed_round {
    uint64_t plain, live, profiled;
    uint64_t kernels; /* what the profile's rows add up to, for the profiled runs */
    uint64_t rows;    /* no time: the calls that one run makes, each of which reads the clock */
} observed_round;

nns_status time_observers(nns_model *model, nns_worker *worker, nns_request request, size_t batch,
                          observed_round *rounds, size_t round_count, nns_error *err);

#endif
