/* What each thread did in one run, for its trace. */
#ifndef NNS_REPORT_SPANS_H
#define NNS_REPORT_SPANS_H

#include "base/pool.h"

/* The request's thread and its helpers add to it at once. What does not fit is dropped. */
typedef struct nns_span_log {
    nns_profile_span *spans;
    size_t capacity;
    _Atomic size_t count;
    nns_profile_span **latest; /* by worker */
    uint64_t origin_ns;
    size_t kernel; /* the one that is running */
} nns_span_log;

nns_status nns_span_log_init(nns_span_log *log, size_t capacity, int workers, nns_region *region,
                             nns_error *err);

/* For the request's own thread. */
void nns_span_log_own(nns_span_log *log, bool waiting, uint64_t start_ns, uint64_t end_ns);

/* For a helper, on its thread. Tiles that follow each other closely make one span. */
void nns_span_log_help(nns_span_log *log, int worker, uint64_t start_ns, uint64_t end_ns);

/* Gives the profile a copy, with helpers numbered from 1, and each kernel its count of threads. */
nns_status nns_span_log_report(const nns_span_log *log, nns_profile *profile,
                               nns_kernel_profile *kernels, nns_error *err);

#endif
