/* What systemd is told. Without it, none of this does anything. */
#ifndef SERVER_CLI_SUPERVISOR_H
#define SERVER_CLI_SUPERVISOR_H

#include <stddef.h>
#include <uv.h>

typedef struct supervisor {
    uv_timer_t watchdog;
} supervisor;

void supervisor_start(supervisor *self, uv_loop_t *loop);
void supervisor_close(supervisor *self);

/* After the first loading, and after each that SIGHUP began. */
void supervisor_tell_ready(size_t ready_count, size_t model_count);
void supervisor_tell_reloading(void);
void supervisor_tell_stopping(void);

#endif
