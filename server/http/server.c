/* Drives libmicrohttpd from the loop, from the start to the stop. */
#include "http/internal.h"

#include "util/fail.h"
#include "util/log.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define LEAST_PATIENCE_NS (10 * NS_PER_SECOND)
/* On stopping, an open connection is given this long for a request that is on its way. */
#define LINGER_NS NS_PER_SECOND

enum {
    /* A read takes half of it. All is cleared for every request, and then stays resident. */
    CONNECTION_BYTES = HTTP_MAX_HEAD_BYTES + (8 << 10),
    LONGEST_PUMP_NS = 200000,
};

unsigned http_server_silence_seconds(const http_server *self)
{
    return (unsigned)(self->patience_ns / NS_PER_SECOND) + 1;
}

int http_server_connection_limit(const http_server *self)
{
    return self->options.max_connections;
}

size_t http_server_connections(const http_server *self)
{
    return self->roster.count;
}

uint64_t http_server_evictions(const http_server *self)
{
    return self->roster.evictions;
}

time_t http_server_certificate_expiry(const http_server *self)
{
    return self->certificate ? self->certificate->expiry : 0;
}

static void on_handle_closed(uv_handle_t *handle)
{
    http_server *self = handle->data;
    if (--self->open_handles > 0)
        return;
    http_options options = self->options;
    close(self->roster.epoll);
    certificate_release(self->certificate);
    free(self);
    options.on_stopped(options.context);
}

static void finish(http_server *self)
{
    uv_poll_stop(&self->events);
    roster_unpark_all(self); /* a suspended connection would make libmicrohttpd abort */
    MHD_stop_daemon(self->daemon);
    self->daemon = NULL;

    uv_handle_t *handles[] = {(uv_handle_t *)&self->events, (uv_handle_t *)&self->soon,
                              (uv_handle_t *)&self->later, (uv_handle_t *)&self->roster.sweep,
                              (uv_handle_t *)&self->roster.events};
    self->open_handles = COUNT_OF(handles);
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        uv_close(handles[i], on_handle_closed);
}

static bool may_finish(const http_server *self)
{
    if (!self->stopped_ns || self->request_count > 0 || self->discard_count > 0)
        return false;
    const connection *latest = TAILQ_LAST(&self->roster.idle, connection_list);
    uint64_t now_ns = nns_now_ns();
    return !latest ||
           (now_ns >= self->stopped_ns + LINGER_NS && now_ns >= latest->since_ns + LINGER_NS);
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

    if (!has_timeout || timeout_ms > 0)
        self->busy_since_ns = 0;
    else if (!self->busy_since_ns)
        self->busy_since_ns = nns_now_ns();

    if (may_finish(self))
        finish(self);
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

/* Resuming wakes nothing: libmicrohttpd notices only in its next run. */
void connection_resume(connection *self)
{
    MHD_resume_connection(self->handle);
    http_server_pump_soon(self->server);
}

static connection *add_connection(http_server *self, struct MHD_Connection *handle)
{
    int fd = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    connection *added = calloc(1, sizeof *added);
    if (added) {
        *added = (connection){.server = self, .handle = handle, .socket = fd};
        roster_add(added);
    }
    if (!added || (self->certificate && !tls_begin(added)))
        shutdown(fd, SHUT_RDWR);
    return added;
}

static void remove_connection(connection *removed)
{
    connection_end_request(removed);
    roster_remove(removed);
    tls_end(removed);
    free(removed);
}

static void on_connection(void *server, struct MHD_Connection *handle, void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = add_connection(server, handle);
        return;
    }
    if (*state)
        remove_connection(*state);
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

static struct MHD_Daemon *start_daemon(http_server *self)
{
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME;
    /* clang-format off */
    return MHD_start_daemon(
        self->certificate ? flags | MHD_USE_TLS : flags, 0, NULL, NULL, connection_on_access, self,
        MHD_OPTION_LISTEN_SOCKET, self->listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)self->options.max_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, http_server_silence_seconds(self),
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, self,
        MHD_OPTION_URI_LOG_CALLBACK, connection_on_request_line, self,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, self,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, self,
        MHD_OPTION_HTTPS_PRIORITIES, TLS_PRIORITIES,
        MHD_OPTION_HTTPS_CERT_CALLBACK2, tls_no_certificate,
        MHD_OPTION_END);
    /* clang-format on */
}

static nns_status start(http_server *self, uv_loop_t *loop, nns_error *err)
{
    const http_options *options = &self->options;
    if (certificate_read(options->tls_cert, options->tls_key, &self->certificate, err) != NNS_OK) {
        close(self->listener);
        return err->status;
    }
    self->daemon = start_daemon(self);
    const union MHD_DaemonInfo *info = MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD);
    if (!info || !roster_start(self, loop)) {
        nns_fail(err, NNS_INTERNAL, "cannot start the HTTP server: %m");
        MHD_stop_daemon(self->daemon);
        return NNS_INTERNAL;
    }
    uv_poll_init(loop, &self->events, info->epoll_fd); /* it has just worked for the roster's */
    uv_idle_init(loop, &self->soon);
    uv_timer_init(loop, &self->later);
    self->events.data = self->soon.data = self->later.data = self;
    uv_poll_start(&self->events, UV_READABLE, on_events);
    http_server_pump_soon(self);
    return NNS_OK;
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
    self->listener = listener;
    self->patience_ns =
        options->timeout_ns > LEAST_PATIENCE_NS ? options->timeout_ns : LEAST_PATIENCE_NS;
    if (start(self, loop, err) != NNS_OK) {
        certificate_release(self->certificate);
        free(self);
        return err->status;
    }
    *started = self;
    return NNS_OK;
}

void http_server_reload(http_server *self)
{
    if (!self->certificate)
        return;
    certificate *fresh;
    nns_error err;
    if (certificate_read(self->options.tls_cert, self->options.tls_key, &fresh, &err) != NNS_OK) {
        log_error("%s; the old certificate stays", err.message);
        return;
    }
    certificate_release(self->certificate);
    self->certificate = fresh;
    log_info("the certificate is reloaded");
}

void http_server_drain(http_server *self)
{
    self->draining = true;
}

/* The kernel has accepted them, and closing the listener would reset them. */
static void take_in_waiting_clients(http_server *self)
{
    for (size_t taken = self->roster.count; taken < (size_t)self->options.max_connections;
         taken++) {
        struct sockaddr_storage address;
        socklen_t size = sizeof address;
        int fd = accept4(self->listener, (struct sockaddr *)&address, &size, SOCK_CLOEXEC);
        if (fd < 0)
            return;
        MHD_add_connection(self->daemon, fd, (struct sockaddr *)&address, size);
    }
}

void http_server_stop(http_server *self)
{
    self->draining = true;
    roster_forget_listener(self);
    MHD_quiesce_daemon(self->daemon);
    take_in_waiting_clients(self);
    /* Left open, it would keep new clients waiting instead of refusing them. */
    close(self->listener);
    self->listener = -1;
    self->stopped_ns = nns_now_ns();
    http_server_pump_soon(self);
}
