/* A timer on the loop that counts nanoseconds, where libuv's count milliseconds. */
#ifndef SERVER_SERVICE_ALARM_H
#define SERVER_SERVICE_ALARM_H

#include <nnservd.h>
#include <uv.h>

typedef struct alarm_clock {
    uv_poll_t events;
    int descriptor;
    uint64_t due_ns; /* or UINT64_MAX */
    void (*ring)(struct alarm_clock *self);
} alarm_clock;

/* `ring` is called on the loop, again and again until the alarm is cleared. */
nns_status alarm_clock_open(alarm_clock *self, uv_loop_t *loop, void (*ring)(alarm_clock *self),
                            nns_error *err);

/* These two are for any thread, under one lock of the caller's. An earlier alarm stays. */
void alarm_clock_set(alarm_clock *self, uint64_t due_ns);
void alarm_clock_clear(alarm_clock *self);

/* Its memory must last until the loop's turn has ended. */
void alarm_clock_close(alarm_clock *self);

#endif
