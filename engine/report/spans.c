#include "report/spans.h"

#include "report/report.h"

#include <stdlib.h>

/* Claiming the next tiles takes less than this. */
#define JOINED_GAP_NS 1000

nns_status nns_span_log_init(nns_span_log *log, size_t capacity, int workers, nns_region *region,
                             nns_error *err)
{
    NNS_NEED(log->spans = NNS_NEW(region, nns_profile_span, capacity, err), err);
    NNS_NEED(log->latest = NNS_NEW(region, nns_profile_span *, workers, err), err);
    log->capacity = capacity;
    return NNS_OK;
}

static nns_profile_span *add(nns_span_log *log, int thread, bool waiting, uint64_t start_ns,
                             uint64_t end_ns)
{
    size_t place = atomic_fetch_add(&log->count, 1);
    if (place >= log->capacity)
        return NULL;
    log->spans[place] = (nns_profile_span){log->kernel, thread, waiting, start_ns - log->origin_ns,
                                           end_ns - start_ns};
    return &log->spans[place];
}

void nns_span_log_own(nns_span_log *log, bool waiting, uint64_t start_ns, uint64_t end_ns)
{
    add(log, 0, waiting, start_ns, end_ns);
}

void nns_span_log_help(nns_span_log *log, int worker, uint64_t start_ns, uint64_t end_ns)
{
    nns_profile_span *latest = log->latest[worker];
    if (latest && latest->kernel == log->kernel &&
        start_ns - log->origin_ns < latest->start_ns + latest->duration_ns + JOINED_GAP_NS)
        latest->duration_ns = end_ns - log->origin_ns - latest->start_ns;
    else
        log->latest[worker] = add(log, 1 + worker, false, start_ns, end_ns);
}

static int by_thread_and_kernel(const void *left, const void *right)
{
    const nns_profile_span *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread - b->thread;
    if (a->kernel != b->kernel)
        return a->kernel < b->kernel ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

nns_status nns_span_log_report(const nns_span_log *log, nns_profile *profile,
                               nns_kernel_profile *kernels, nns_error *err)
{
    size_t count = log->count < log->capacity ? log->count : log->capacity;
    nns_profile_span *spans =
        nns_region_copy(nns_report_region(profile), log->spans, count * sizeof *spans, err);
    NNS_NEED(spans, err);
    qsort(spans, count, sizeof *spans, by_thread_and_kernel);
    int thread = 0, number = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_new_thread = spans[i].thread != thread;
        kernels[spans[i].kernel].threads +=
            i == 0 || is_new_thread || spans[i].kernel != spans[i - 1].kernel;
        thread = spans[i].thread;
        number += is_new_thread;
        spans[i].thread = number;
    }
    profile->spans = spans;
    profile->span_count = count;
    return NNS_OK;
}
