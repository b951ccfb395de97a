/* What the infer requests of one model version have been like. Zeroed, it has seen none. */
#ifndef SERVER_SERVICE_TRAFFIC_H
#define SERVER_SERVICE_TRAFFIC_H

#include "report/requests.h"

#include <stddef.h>
#include <stdint.h>

#define HISTOGRAM_MAX_BOUNDS 20
#define TRAFFIC_STATUS_LIMIT 600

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

typedef struct traffic {
    uint64_t by_status[TRAFFIC_STATUS_LIMIT];
    histogram request_seconds;
    histogram queue_seconds;
    histogram compute_seconds;
    histogram batch_size;
    recent_requests recent;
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
