/* Where the time of a model's latest requests went, around the run itself. */
#ifndef SERVER_REPORT_REQUESTS_H
#define SERVER_REPORT_REQUESTS_H

#include <nnservd.h>

#define KEPT_REQUESTS 256

typedef enum request_phase {
    PHASE_QUEUE,
    PHASE_DECODE,
    PHASE_COMPUTE,
    PHASE_ENCODE,
    PHASE_COUNT,
} request_phase;

typedef struct request_times {
    uint64_t ns[PHASE_COUNT];
} request_times;

/* Zeroed, it has seen none. */
typedef struct recent_requests {
    uint64_t count;
    request_times ring[KEPT_REQUESTS];
} recent_requests;

typedef struct request_stats {
    uint64_t count;
    size_t sampled;
    nns_time_stats ns[PHASE_COUNT];
} request_stats;

void recent_requests_add(recent_requests *self, request_times times);
request_stats recent_requests_stats(const recent_requests *self);

#endif
