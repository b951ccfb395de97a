/* What the infer requests of one model version have been like. Zeroed, it has seen none. */
#ifndef SERVER_SERVICE_TRAFFIC_H
#define SERVER_SERVICE_TRAFFIC_H

#include "report/requests.h"

#include <stddef.h>
#include <stdint.h>

#define HISTOGRAM_MAX_BOUNDS 20
#define TRAFFIC_STATUS_LIMIT 600
#define TRAFFIC_MAX_RUN_SIZES 128

typedef struct histogram_bounds {
    size_t count;
    double upper[HISTOGRAM_MAX_BOUNDS]; /* ascending and inclusive */
} histogram_bounds;

extern const histogram_bounds seconds_bounds;
extern const histogram_bounds batch_bounds;

typedef struct histogram {
    uint64_t in_bucket[HISTOGRAM_MAX_BOUNDS + 1]; /* not cumulative; one more for the rest */
    double sum;
} histogram;

typedef struct phase_totals {
    uint64_t count;
    request_times times;
} phase_totals;

typedef struct runs_of_size {
    int64_t items;
    phase_totals totals;
} runs_of_size;

/* Exact sums, as Triton's statistics give them. */
typedef struct traffic_totals {
    uint64_t successes, success_ns, failures, failure_ns;
    uint64_t items;
    uint64_t last_run_ms; /* since 1970 */
    phase_totals answers, runs;
    runs_of_size by_size[TRAFFIC_MAX_RUN_SIZES]; /* the first sizes that were seen, ascending */
    size_t size_count;
} traffic_totals;

typedef struct traffic {
    uint64_t by_status[TRAFFIC_STATUS_LIMIT];
    histogram request_seconds;
    histogram queue_seconds;
    histogram compute_seconds;
    histogram batch_size;
    recent_requests recent;
    traffic_totals totals;
} traffic;

/* A request that got into the queue. */
typedef struct inference_record {
    bool answered; /* with 200 */
    request_times times;
    int64_t items;
    int64_t run_items; /* of the run that it led; 0 if it joined another's batch */
} inference_record;

void traffic_add_inference(traffic *self, const inference_record *record);

/* Every request, also one that was refused. */
void traffic_add_reply(traffic *self, int status, uint64_t duration_ns);

void histogram_add(histogram *self, const histogram_bounds *bounds, double value);
void histogram_add_duration(histogram *self, uint64_t ns);

#endif
