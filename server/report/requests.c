#include "report/requests.h"

#include "util/samples.h"

void recent_requests_add(recent_requests *self, request_times times)
{
    self->ring[self->count++ % KEPT_REQUESTS] = times;
}

request_stats recent_requests_stats(const recent_requests *self)
{
    request_stats stats = {.count = self->count};
    stats.sampled = self->count < KEPT_REQUESTS ? self->count : KEPT_REQUESTS;
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        uint64_t samples[KEPT_REQUESTS];
        for (size_t i = 0; i < stats.sampled; i++)
            samples[i] = self->ring[i].ns[phase];
        stats.ns[phase] = samples_stats(samples, stats.sampled);
    }
    return stats;
}
