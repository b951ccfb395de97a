#include "service/alarm.h"

#include "util/macros.h"

#include <sys/timerfd.h>
#include <unistd.h>

static void on_due(uv_poll_t *events, int status, int kinds)
{
    (void)status;
    (void)kinds;
    alarm_clock *self = CONTAINER_OF(events, alarm_clock, events);
    self->ring(self);
}

nns_status alarm_clock_open(alarm_clock *self, uv_loop_t *loop, void (*ring)(alarm_clock *self),
                            nns_error *err)
{
    int descriptor = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (descriptor < 0)
        return nns_fail(err, NNS_INTERNAL, "cannot make a timer: %m");
    *self = (alarm_clock){.descriptor = descriptor, .due_ns = UINT64_MAX, .ring = ring};
    int failure = uv_poll_init(loop, &self->events, descriptor);
    if (failure) {
        close(descriptor);
        return nns_fail(err, NNS_INTERNAL, "cannot watch a timer: %s", uv_strerror(failure));
    }
    uv_poll_start(&self->events, UV_READABLE, on_due);
    return NNS_OK;
}

/* A time of 0 stops the timer. */
static void wind(const alarm_clock *self, uint64_t ns)
{
    struct itimerspec when = {
        .it_value = {(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)}};
    timerfd_settime(self->descriptor, TFD_TIMER_ABSTIME, &when, NULL);
}

void alarm_clock_set(alarm_clock *self, uint64_t due_ns)
{
    if (due_ns < self->due_ns)
        wind(self, self->due_ns = due_ns);
}

void alarm_clock_clear(alarm_clock *self)
{
    self->due_ns = UINT64_MAX;
    wind(self, 0);
}

void alarm_clock_close(alarm_clock *self)
{
    uv_close((uv_handle_t *)&self->events, NULL);
    close(self->descriptor);
}
