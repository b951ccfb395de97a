#include "cli/supervisor.h"

#include <inttypes.h>
#include <sys/param.h>
#include <systemd/sd-daemon.h>

enum {
    SIGNS_PER_PERIOD = 4,
};

/* Sent from the loop, so it stops when the loop does. Busy workers do not hold it up. */
static void give_sign_of_life(uv_timer_t *watchdog)
{
    (void)watchdog;
    sd_notify(0, "WATCHDOG=1");
}

void supervisor_start(supervisor *self, uv_loop_t *loop)
{
    uv_timer_init(loop, &self->watchdog);
    uint64_t period_us;
    if (sd_watchdog_enabled(0, &period_us) > 0) {
        uint64_t interval_ms = MAX(period_us / 1000 / SIGNS_PER_PERIOD, 1);
        uv_timer_start(&self->watchdog, give_sign_of_life, 0, interval_ms);
    }
}

void supervisor_close(supervisor *self)
{
    uv_close((uv_handle_t *)&self->watchdog, NULL);
}

void supervisor_tell_ready(size_t ready_count, size_t model_count)
{
    sd_notifyf(0, "READY=1\nSTATUS=%zu of %zu models ready", ready_count, model_count);
}

void supervisor_tell_reloading(void)
{
    /* Type=notify-reload tells by the time which signal this answers. */
    sd_notifyf(0, "RELOADING=1\nSTATUS=Reloading\nMONOTONIC_USEC=%" PRIu64, uv_hrtime() / 1000);
}

void supervisor_tell_stopping(void)
{
    sd_notify(0, "STOPPING=1\nSTATUS=Answering the accepted requests");
}
