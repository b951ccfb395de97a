#include "cli/supervisor.h"

#include <systemd/sd-daemon.h>

void supervisor_start(supervisor *self, uv_loop_t *loop)
{
    uv_timer_init(loop, &self->watchdog);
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
    sd_notify(0, "RELOADING=1");
}

void supervisor_tell_stopping(void)
{
    sd_notify(0, "STOPPING=1");
}
