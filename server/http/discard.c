#include "http/discard.h"

#include <errno.h>
#include <fcntl.h>
#include <nnservd.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SMALLEST_BODY_BYTES = 128 << 10, /* a smaller one costs less than a new connection */
    BYTES_PER_READ = 1 << 20,
    MOST_DISCARDS = 256, /* they count as no connections */
    NS_PER_MS = 1000000,
};

typedef struct discard {
    uv_poll_t events;
    uv_timer_t deadline;
    int socket;
    uint64_t left_bytes;
} discard;

static int discard_count;

static void free_discard(uv_handle_t *deadline)
{
    free(deadline->data);
}

static void close_deadline(uv_handle_t *events)
{
    discard *self = events->data;
    uv_close((uv_handle_t *)&self->deadline, free_discard);
}

static void end_discard(discard *self)
{
    uv_timer_stop(&self->deadline);
    uv_close((uv_handle_t *)&self->events, close_deadline);
    close(self->socket);
    discard_count--;
}

static void on_deadline(uv_timer_t *deadline)
{
    end_discard(deadline->data);
}

static void on_readable(uv_poll_t *events, int status, int kinds)
{
    (void)kinds;
    discard *self = events->data;
    static char unused[BYTES_PER_READ]; /* with MSG_TRUNC nothing is written */
    ssize_t size = recv(self->socket, unused, sizeof unused, MSG_TRUNC | MSG_DONTWAIT);
    if (size > 0 && (uint64_t)size <= self->left_bytes)
        self->left_bytes -= (uint64_t)size;
    else if (size >= 0 || status < 0 || errno != EAGAIN)
        end_discard(self);
}

bool discard_in_kernel(uv_loop_t *loop, int socket, uint64_t most_bytes, uint64_t deadline_ns)
{
    if (most_bytes < SMALLEST_BODY_BYTES || discard_count == MOST_DISCARDS)
        return false;
    discard *self = malloc(sizeof *self);
    if (!self)
        return false;
    *self = (discard){.socket = fcntl(socket, F_DUPFD_CLOEXEC, 0), .left_bytes = most_bytes};
    if (self->socket < 0 || uv_poll_init(loop, &self->events, self->socket) != 0) {
        if (self->socket >= 0)
            close(self->socket);
        free(self);
        return false;
    }
    /* So that the loop is woken seldom. */
    setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &(int){BYTES_PER_READ}, sizeof(int));
    uv_timer_init(loop, &self->deadline);
    self->events.data = self->deadline.data = self;
    uv_poll_start(&self->events, UV_READABLE, on_readable);
    uint64_t now_ns = nns_now_ns();
    uv_timer_start(&self->deadline, on_deadline, (MAX(deadline_ns, now_ns) - now_ns) / NS_PER_MS,
                   0);
    discard_count++;
    return true;
}
