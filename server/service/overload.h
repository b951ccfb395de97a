/*
 * Tells overload from a burst. A long queue absorbs a burst, but under overload it only makes every
 * answer stale, so it is cut short until the workers catch up.
 */
#ifndef SERVER_SERVICE_OVERLOAD_H
#define SERVER_SERVICE_OVERLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Of one queue. Zeroed, it is calm. */
typedef struct overload {
    uint64_t request_ns; /* a worker's usual time for one request; 0 until one is served */
    uint64_t since_ns, last_loss_ns;
    size_t lost, served;     /* since `since_ns` */
    uint64_t short_until_ns; /* 0 while it is calm */
} overload;

/* `count` requests were served in time, and took `busy_ns` of one worker together. */
void overload_note_served(overload *self, size_t count, uint64_t busy_ns);

/* A request was refused, ran out of time or lost its client. True if the queue is now to be cut. */
bool overload_note_loss(overload *self, uint64_t now_ns);

/* A worker has found nothing more to do in the queue. */
void overload_note_calm(overload *self);

/* How many requests may wait now: at most `max_waiting`. */
size_t overload_queue_limit(const overload *self, size_t max_waiting, size_t workers,
                            size_t max_batch, uint64_t now_ns);

#endif
