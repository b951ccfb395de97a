#include "service/overload.h"

#include "util/macros.h"

#include <sys/param.h>

#define LONGEST_BURST_NS (NS_PER_SECOND / 2)
#define SHORT_QUEUE_NS (NS_PER_SECOND / 10)
/*
 * Clients that retry at once can keep a short queue overflowing although the long one would hold
 * them all. So the long one is tried again after this time.
 */
#define LONGEST_CUT_NS (10 * NS_PER_SECOND)

enum {
    FEWEST_LOSSES = 8,
    MOST_SERVED_PER_LOSS = 4,
    FEWEST_WAITING_PER_WORKER = 4, /* so that chance hardly ever leaves one idle */
    FEWEST_BATCHES_PER_WORKER = 2,
    SMOOTHING = 8,
};

void overload_note_served(overload *self, size_t count, uint64_t busy_ns)
{
    uint64_t each_ns = busy_ns / count + 1;
    self->request_ns =
        self->request_ns ? ((SMOOTHING - 1) * self->request_ns + each_ns) / SMOOTHING : each_ns;
    self->served += count;
}

bool overload_note_loss(overload *self, uint64_t now_ns)
{
    if (now_ns < self->short_until_ns || self->request_ns == 0)
        return false;
    if (self->lost == 0 || now_ns > self->last_loss_ns + LONGEST_BURST_NS + self->request_ns) {
        self->since_ns = now_ns;
        self->lost = self->served = 0;
    }
    self->lost++;
    self->last_loss_ns = now_ns;

    bool is_relapse = self->short_until_ns && now_ns < self->short_until_ns + LONGEST_CUT_NS;
    if (self->lost < FEWEST_LOSSES || (!is_relapse && now_ns < self->since_ns + LONGEST_BURST_NS))
        return false;
    bool is_heavy = self->served < MOST_SERVED_PER_LOSS * self->lost;
    if (is_heavy)
        self->short_until_ns = now_ns + LONGEST_CUT_NS;
    self->lost = 0;
    return is_heavy;
}

void overload_note_calm(overload *self)
{
    *self = (overload){.request_ns = self->request_ns};
}

size_t overload_queue_limit(const overload *self, size_t max_waiting, size_t workers,
                            size_t max_batch, uint64_t now_ns)
{
    if (now_ns >= self->short_until_ns)
        return max_waiting;
    size_t fewest = MAX(FEWEST_WAITING_PER_WORKER, FEWEST_BATCHES_PER_WORKER * max_batch);
    size_t per_worker = MAX(fewest, SHORT_QUEUE_NS / self->request_ns);
    return MIN(max_waiting, workers * per_worker);
}
