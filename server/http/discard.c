/*
 * Lets the rest of a refused body drain away in the kernel. libmicrohttpd would copy it in small
 * reads, and at ten times the capacity that takes a third of the time from the answers.
 */
#include "http/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SMALLEST_BODY_BYTES = 128 << 10, /* a smaller one costs less than a new connection */
    BYTES_PER_READ = 1 << 20,
    NS_PER_MS = 1000000,
};

typedef struct discard {
    uv_poll_t events;
    uv_timer_t deadline;
    http_server *server;
    int socket;
    uint64_t left_bytes;
} discard;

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
    self->server->discard_count--;
    if (self->server->stopped_ns)
        http_server_pump_soon(self->server);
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

bool discard_in_kernel(const connection *refused)
{
    http_server *server = refused->server;
    const http_request *request = &refused->request;
    /* Over TLS a new connection costs more than reading the body would. */
    if (refused->certificate || request->declared_size < SMALLEST_BODY_BYTES ||
        server->discard_count >= (size_t)server->options.max_discards)
        return false;
    discard *self = malloc(sizeof *self);
    if (!self)
        return false;
    *self = (discard){.server = server,
                      .socket = fcntl(refused->socket, F_DUPFD_CLOEXEC, 0),
                      .left_bytes = request->declared_size};
    uv_loop_t *loop = server->events.loop;
    if (self->socket < 0 || uv_poll_init(loop, &self->events, self->socket) != 0) {
        if (self->socket >= 0)
            close(self->socket);
        free(self);
        return false;
    }
    /* So that the loop is woken seldom. */
    setsockopt(self->socket, SOL_SOCKET, SO_RCVLOWAT, &(int){BYTES_PER_READ}, sizeof(int));
    uv_timer_init(loop, &self->deadline);
    self->events.data = self->deadline.data = self;
    uv_poll_start(&self->events, UV_READABLE, on_readable);
    uint64_t now_ns = nns_now_ns();
    uint64_t left_ns = MAX(request->deadline_ns, now_ns) - now_ns;
    uv_timer_start(&self->deadline, on_deadline, left_ns / NS_PER_MS, 0);
    server->discard_count++;
    return true;
}
