#include "runtime/observer.h"

void nns_stopwatch_step(nns_observer *observer, const nns_step *step, void *const *data)
{
    (void)step;
    (void)data;
    nns_stopwatch *stopwatch = (nns_stopwatch *)observer;
    uint64_t now = nns_now_ns();
    observer->notes[stopwatch->steps++] =
        (nns_step_time){(float)(now - stopwatch->last_ns), (float)observer->team.waited_ns};
    observer->team.waited_ns = 0;
    stopwatch->last_ns = now;
}

void nns_stopwatch_start(nns_stopwatch *stopwatch)
{
    stopwatch->observer.step = nns_stopwatch_step;
    stopwatch->steps = 0;
    stopwatch->last_ns = nns_now_ns();
}
