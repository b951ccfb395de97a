/* Drives libmicrohttpd from the loop, and keeps the list of connections and their deadlines. */
#include "http/internal.h"

#include "util/fail.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define LEAST_PATIENCE_NS (10 * NS_PER_SECOND)
#define EARLIEST_PROBE_NS (NS_PER_SECOND / 2)

enum {
    SWEEP_PERIOD_MS = 100,
    /* A read takes half of it. More is hardly quicker, and all is cleared for every request. */
    CONNECTION_BYTES = 64 << 10,
    LONGEST_PUMP_NS = 200000,
};

uint64_t http_server_patience_ns(const http_server *self)
{
    return self->options.timeout_ns > LEAST_PATIENCE_NS ? self->options.timeout_ns
                                                        : LEAST_PATIENCE_NS;
}

int http_server_connection_limit(const http_server *self)
{
    return self->options.max_connections;
}

size_t http_server_connections(const http_server *self)
{
    return self->connection_count;
}

static void on_handle_closed(uv_handle_t *handle)
{
    http_server *self = handle->data;
    if (--self->open_handles > 0)
        return;
    http_options options = self->options;
    free(self);
    options.on_stopped(options.context);
}

static void finish(http_server *self)
{
    uv_poll_stop(&self->events);
    MHD_stop_daemon(self->daemon);
    self->daemon = NULL;

    uv_handle_t *handles[] = {(uv_handle_t *)&self->events, (uv_handle_t *)&self->soon,
                              (uv_handle_t *)&self->later, (uv_handle_t *)&self->sweep};
    self->open_handles = COUNT_OF(handles);
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        uv_close(handles[i], on_handle_closed);
}

static void on_later(uv_timer_t *later)
{
    http_server_pump_soon(later->data);
}

/* A run reads one buffer for each connection, and only the timeout tells that more is left. */
static void pump(http_server *self)
{
    uv_idle_stop(&self->soon);
    uint64_t stop_ns = nns_now_ns() + LONGEST_PUMP_NS;
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    bool has_timeout;
    do {
        MHD_run(self->daemon);
        has_timeout = MHD_get_timeout(self->daemon, &timeout_ms) == MHD_YES;
    } while (has_timeout && timeout_ms == 0 && nns_now_ns() < stop_ns);

    if (self->stopping && self->request_count == 0)
        finish(self); /* none is suspended, which would make libmicrohttpd abort */
    else if (!has_timeout)
        uv_timer_stop(&self->later);
    else if (timeout_ms > 0)
        uv_timer_start(&self->later, on_later, timeout_ms, 0);
    else
        http_server_pump_soon(self);
}

static void on_soon(uv_idle_t *soon)
{
    pump(soon->data);
}

/* Not a timer of 0 ms, which would keep the loop from polling for as long as an upload lasts. */
void http_server_pump_soon(http_server *self)
{
    uv_idle_start(&self->soon, on_soon);
}

static void on_events(uv_poll_t *events, int status, int kinds)
{
    (void)status;
    (void)kinds;
    pump(events->data);
}

static int socket_of(const connection *open)
{
    return MHD_get_connection_info(open->handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

/* libmicrohttpd misses a close that comes with the last bytes; shutdown reports it again. */
static void repeat_missed_close(const connection *open)
{
    char next;
    if (recv(socket_of(open), &next, 1, MSG_PEEK | MSG_DONTWAIT) == 0)
        shutdown(socket_of(open), SHUT_RD);
}

/*
 * A client that has gone looks like one that has only finished sending, until something is sent to
 * it: the first resets the connection, and the second must ignore an interim reply. That is written
 * as plain text, since libmicrohttpd does nothing for a suspended connection.
 */
static void notice_departure(connection *open, uint64_t now_ns)
{
    static const char interim[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct pollfd peer = {.fd = socket_of(open), .events = POLLRDHUP};
    if (now_ns - open->request.started_ns < EARLIEST_PROBE_NS || poll(&peer, 1, 0) != 1)
        return;
    if (peer.revents & (POLLHUP | POLLERR)) {
        open->request.abandoned = true;
    } else if (open->may_probe) {
        open->may_probe = false;
        /* A part of it would spoil the real reply. */
        ssize_t sent = send(peer.fd, interim, strlen(interim), MSG_DONTWAIT);
        if (sent > 0 && (size_t)sent < strlen(interim))
            shutdown(peer.fd, SHUT_RDWR);
    }
}

/* libmicrohttpd's own timeout counts only silence, so a trickle of bytes would never reach it. */
static void sweep_connections(uv_timer_t *sweep)
{
    http_server *self = sweep->data;
    uint64_t now_ns = nns_now_ns();
    for (connection *open = LIST_FIRST(&self->connections); open; open = LIST_NEXT(open, link)) {
        if (open->state == CONNECTION_SUSPENDED)
            notice_departure(open, now_ns);
        else if (now_ns >= open->close_at_ns)
            shutdown(socket_of(open), SHUT_RDWR);
        else if (open->state == CONNECTION_READING)
            repeat_missed_close(open);
    }
}

static connection *add_connection(http_server *self, struct MHD_Connection *handle)
{
    connection *added = calloc(1, sizeof *added);
    if (!added)
        return NULL;
    added->server = self;
    added->handle = handle;
    added->close_at_ns = nns_now_ns() + http_server_patience_ns(self);
    LIST_INSERT_HEAD(&self->connections, added, link);
    if (self->connection_count++ == 0)
        uv_timer_start(&self->sweep, sweep_connections, SWEEP_PERIOD_MS, SWEEP_PERIOD_MS);
    return added;
}

static void remove_connection(http_server *self, connection *removed)
{
    connection_end_request(removed);
    LIST_REMOVE(removed, link);
    free(removed);
    if (--self->connection_count == 0)
        uv_timer_stop(&self->sweep);
}

static void on_connection(void *server, struct MHD_Connection *handle, void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = add_connection(server, handle);
        return;
    }
    if (*state)
        remove_connection(server, *state);
    /* Clients that wait at the connection limit are let in only by another run. */
    http_server_pump_soon(server);
}

static void on_completed(void *server, struct MHD_Connection *handle, void **state,
                         enum MHD_RequestTerminationCode cause)
{
    (void)server;
    (void)handle;
    (void)cause;
    if (*state)
        connection_end_request(*state);
}

/* Decoding must wait until the path is split, or %2F would split it too. */
static size_t keep_escapes(void *server, struct MHD_Connection *handle, char *text)
{
    (void)server;
    (void)handle;
    return strlen(text);
}

static struct MHD_Daemon *start_daemon(http_server *self, int listener)
{
    unsigned silence_seconds = (unsigned)(http_server_patience_ns(self) / NS_PER_SECOND) + 1;
    /* clang-format off */
    return MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, connection_on_access, self,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)self->options.max_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, silence_seconds,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, self,
        MHD_OPTION_URI_LOG_CALLBACK, connection_on_request_line, self,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, self,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, self,
        MHD_OPTION_END);
    /* clang-format on */
}

nns_status http_server_start(uv_loop_t *loop, int listener, const http_options *options,
                             http_server **started, nns_error *err)
{
    http_server *self = calloc(1, sizeof *self);
    if (!self) {
        close(listener);
        return fail_no_memory(err);
    }
    self->options = *options;
    self->daemon = start_daemon(self, listener);
    const union MHD_DaemonInfo *info = MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD);
    if (!info || uv_poll_init(loop, &self->events, info->epoll_fd) != 0) {
        nns_fail(err, NNS_INTERNAL, "cannot start the HTTP server: %m");
        MHD_stop_daemon(self->daemon);
        free(self);
        return NNS_INTERNAL;
    }
    uv_idle_init(loop, &self->soon);
    uv_timer_init(loop, &self->later);
    uv_timer_init(loop, &self->sweep);
    self->events.data = self->soon.data = self->later.data = self->sweep.data = self;
    uv_poll_start(&self->events, UV_READABLE, on_events);
    http_server_pump_soon(self);
    *started = self;
    return NNS_OK;
}

void http_server_reload(http_server *self)
{
    (void)self;
}

void http_server_drain(http_server *self)
{
    self->draining = true;
}

void http_server_stop(http_server *self)
{
    MHD_run(self->daemon); /* takes in the clients that the kernel has already accepted */
    self->draining = self->stopping = true;

    /* Left open, it would keep new clients waiting instead of refusing them. */
    MHD_socket listener = MHD_quiesce_daemon(self->daemon);
    if (listener != MHD_INVALID_SOCKET)
        close(listener);
    http_server_pump_soon(self);
}
