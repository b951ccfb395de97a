#include "service/traffic.h"

const histogram_bounds seconds_bounds = {
    20,
    {0.00001, 0.000025, 0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
     0.025,   0.05,     0.1,     0.25,   0.5,     1,      2.5,   5,      10,    60},
};

const histogram_bounds batch_bounds = {9, {1, 2, 4, 8, 16, 32, 64, 128, 256}};

void histogram_add(histogram *self, const histogram_bounds *bounds, double value)
{
    size_t bucket = 0;
    while (bucket < bounds->count && value > bounds->upper[bucket])
        bucket++;
    self->in_bucket[bucket]++;
    self->sum += value;
}

void histogram_add_duration(histogram *self, uint64_t ns)
{
    histogram_add(self, &seconds_bounds, (double)ns / 1e9);
}

void traffic_add_inference(traffic *self, const inference_record *record)
{
    histogram_add_duration(&self->queue_seconds, record->times.ns[PHASE_QUEUE]);
    if (!record->answered)
        return;
    histogram_add_duration(&self->compute_seconds, record->times.ns[PHASE_COMPUTE]);
    if (record->run_items > 0)
        histogram_add(&self->batch_size, &batch_bounds, (double)record->run_items);
    recent_requests_add(&self->recent, record->times);
}

void traffic_add_reply(traffic *self, int status, uint64_t duration_ns)
{
    self->by_status[status]++;
    histogram_add_duration(&self->request_seconds, duration_ns);
}
