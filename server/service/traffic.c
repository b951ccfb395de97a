#include "service/traffic.h"

#include <string.h>
#include <time.h>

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

static void add_times(phase_totals *self, const request_times *times)
{
    self->count++;
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        self->times.ns[phase] += times->ns[phase];
}

/* NULL for a new size, once there are too many. */
static phase_totals *totals_of_size(traffic_totals *self, int64_t items)
{
    runs_of_size *at = self->by_size, *end = at + self->size_count;
    while (at < end && at->items < items)
        at++;
    if (at < end && at->items == items)
        return &at->totals;
    if (self->size_count == TRAFFIC_MAX_RUN_SIZES)
        return NULL;
    memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
    self->size_count++;
    *at = (runs_of_size){.items = items};
    return &at->totals;
}

static void add_run(traffic *self, const inference_record *record)
{
    histogram_add(&self->batch_size, &batch_bounds, (double)record->run_items);
    add_times(&self->totals.runs, &record->times);
    phase_totals *of_size = totals_of_size(&self->totals, record->run_items);
    if (of_size)
        add_times(of_size, &record->times);

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    self->totals.last_run_ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void traffic_add_inference(traffic *self, const inference_record *record)
{
    histogram_add_duration(&self->queue_seconds, record->times.ns[PHASE_QUEUE]);
    if (!record->answered)
        return;
    histogram_add_duration(&self->compute_seconds, record->times.ns[PHASE_COMPUTE]);
    if (record->run_items > 0)
        add_run(self, record);
    add_times(&self->totals.answers, &record->times);
    self->totals.items += (uint64_t)record->items;
    recent_requests_add(&self->recent, record->times);
}

void traffic_add_reply(traffic *self, int status, uint64_t duration_ns)
{
    self->by_status[status]++;
    histogram_add_duration(&self->request_seconds, duration_ns);
    if (status == 200) {
        self->totals.successes++;
        self->totals.success_ns += duration_ns;
    } else {
        self->totals.failures++;
        self->totals.failure_ns += duration_ns;
    }
}
