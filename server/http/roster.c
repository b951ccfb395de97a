/* The open connections: their deadlines, their clients' leaving, and who gives way to whom. */
#include "http/internal.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define EARLIEST_PROBE_NS (NS_PER_SECOND / 2)
/* For this long in a state, a connection gives way to nobody. */
#define GRACE_NS NS_PER_SECOND

enum {
    SWEEP_PERIOD_MS = 100,
    /* A transfer that keeps this pace does not lose its connection to a new client. */
    STEADY_BYTES_PER_SECOND = 64 << 10,
    EVENTS_AT_ONCE = 256,
};

static connection_list *list_of(connection *open)
{
    roster *self = &open->server->roster;
    return open->state == CONNECTION_IDLE ? &self->idle : &self->busy;
}

/* For one event. `subject` is a connection, or NULL for the listener. */
static bool watch(const roster *self, int fd, uint32_t kinds, connection *subject)
{
    struct epoll_event event = {.events = kinds | EPOLLONESHOT, .data.ptr = subject};
    return epoll_ctl(self->epoll, EPOLL_CTL_MOD, fd, &event) == 0 ||
           epoll_ctl(self->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* libmicrohttpd closes it when it hears of that. */
static void cut(connection *open)
{
    open->is_cut = true;
    shutdown(open->socket, SHUT_RDWR);
}

/* ---- The limit on connections ---- */

static bool is_full(const http_server *server)
{
    return server->listener >= 0 && server->roster.count >= (size_t)server->options.max_connections;
}

static void watch_listener_if_full(http_server *server)
{
    if (is_full(server))
        watch(&server->roster, server->listener, EPOLLIN, NULL);
}

void roster_forget_listener(http_server *server)
{
    epoll_ctl(server->roster.epoll, EPOLL_CTL_DEL, server->listener, NULL);
}

static bool is_expendable(const connection *open, uint64_t now_ns)
{
    if (open->state == CONNECTION_SUSPENDED || open->is_cut)
        return false;
    size_t bytes = open->state == CONNECTION_IDLE      ? 0
                   : open->state == CONNECTION_READING ? open->received_bytes
                                                       : open->request.reply.size;
    return now_ns - open->since_ns >= GRACE_NS + bytes * (NS_PER_SECOND / STEADY_BYTES_PER_SECOND);
}

/* Then it is the server that is slow. */
static bool has_unread_bytes(const connection *open)
{
    char next;
    return open->state != CONNECTION_REPLYING &&
           recv(open->socket, &next, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

static connection *oldest_expendable(const connection_list *list)
{
    uint64_t now_ns = nns_now_ns();
    for (connection *open = TAILQ_FIRST(list); open && now_ns - open->since_ns >= GRACE_NS;
         open = TAILQ_NEXT(open, link)) {
        if (is_expendable(open, now_ns) && !has_unread_bytes(open))
            return open;
    }
    return NULL;
}

static void make_room_for_client(roster *self)
{
    connection *yielding = oldest_expendable(&self->idle);
    if (!yielding)
        yielding = oldest_expendable(&self->busy);
    self->client_waits = !yielding;
    if (yielding) {
        cut(yielding);
        self->evictions++;
    }
}

bool roster_take_waiting_client(http_server *server)
{
    bool waits = server->roster.client_waits;
    server->roster.client_waits = false;
    return waits;
}

/* ---- The memory budget ---- */

static size_t bytes_held_slowly(const connection *open, uint64_t now_ns)
{
    if (open->state == CONNECTION_SUSPENDED || open->is_cut || now_ns - open->since_ns < GRACE_NS)
        return 0;
    const http_request *request = &open->request;
    const buffer *held = open->state == CONNECTION_READING ? &request->body : &request->reply;
    return held->engine && held->capacity > BUFFER_LARGEST_UNCHARGED ? held->capacity : 0;
}

static size_t free_bytes(const http_server *server)
{
    size_t budget = nns_engine_settings(server->options.engine).max_memory_bytes;
    size_t used = nns_engine_memory_used(server->options.engine);
    return used < budget ? budget - used : 0;
}

/*
 * Slow transfers may hold as much as they leave free, beside `wanted` bytes. The latest go first,
 * so that some finish. The last of them goes only for a request that is there.
 */
static void shed_slow_transfers(http_server *server, const connection *asking, size_t wanted)
{
    roster *self = &server->roster;
    uint64_t now_ns = nns_now_ns();
    self->slow_bytes = 0;
    for (connection *open = TAILQ_FIRST(&self->busy); open; open = TAILQ_NEXT(open, link))
        self->slow_bytes += open == asking ? 0 : bytes_held_slowly(open, now_ns);

    size_t room = free_bytes(server);
    for (connection *open = TAILQ_LAST(&self->busy, connection_list);
         open && self->slow_bytes + wanted > room; open = TAILQ_PREV(open, connection_list, link)) {
        size_t held = open == asking ? 0 : bytes_held_slowly(open, now_ns);
        if (held == 0 || (!asking && held == self->slow_bytes))
            continue;
        if (open->state == CONNECTION_READING)
            connection_drop_body(open);
        else
            cut(open);
        self->evictions++;
        self->slow_bytes -= held;
        room += held;
    }
}

void roster_make_room_for_body(connection *asking)
{
    http_server *server = asking->server;
    size_t slow_bytes = server->roster.slow_bytes, wanted = asking->request.declared_size;
    if (slow_bytes > 0 && slow_bytes + wanted > free_bytes(server))
        shed_slow_transfers(server, asking, wanted);
}

/* ---- Clients that stop sending ---- */

/* libmicrohttpd misses a close that comes with the last bytes; shutdown reports it again. */
static void repeat_missed_close(const connection *open)
{
    char next;
    if (recv(open->socket, &next, 1, MSG_PEEK | MSG_DONTWAIT) == 0)
        shutdown(open->socket, SHUT_RD);
}

/*
 * A client that has gone looks like one that has only finished sending, until something is sent to
 * it: the first resets the connection, and the second must ignore an interim reply.
 */
static void notice_departure(connection *open, uint64_t now_ns)
{
    struct pollfd peer = {.fd = open->socket};
    if (now_ns - open->request.started_ns < EARLIEST_PROBE_NS)
        return;
    if (poll(&peer, 1, 0) == 1) {
        open->request.abandoned = true;
    } else if (open->may_probe) {
        open->may_probe = false;
        if (!tls_send_aside(open, "HTTP/1.1 100 Continue\r\n\r\n"))
            cut(open);
    }
}

void roster_park(connection *parked)
{
    if (parked->is_parked ||
        !watch(&parked->server->roster, parked->socket, EPOLLIN | EPOLLRDHUP, parked))
        return;
    parked->is_parked = true;
    parked->is_watched = false;
    MHD_suspend_connection(parked->handle);
}

static void unpark(connection *parked)
{
    parked->is_parked = false;
    connection_resume(parked);
}

void roster_unpark_all(http_server *server)
{
    for (connection *open = TAILQ_FIRST(&server->roster.idle); open;
         open = TAILQ_NEXT(open, link)) {
        if (open->is_parked)
            unpark(open);
    }
}

static void on_events(uv_poll_t *handle, int status, int kinds)
{
    (void)status;
    (void)kinds;
    http_server *server = handle->data;
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(server->roster.epoll, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        connection *subject = events[i].data.ptr;
        if (subject && subject->is_parked)
            unpark(subject);
        else if (subject)
            subject->has_ended = true;
        else if (is_full(server))
            make_room_for_client(&server->roster);
    }
}

/* ---- The sweep, which makes no system call for a connection where nothing has happened ---- */

/* On a chunk's size line that fills its buffer, libmicrohttpd spins and tells nobody. */
static bool seems_to_spin(const connection *open, uint64_t now_ns)
{
    uint64_t busy_since_ns = open->server->busy_since_ns;
    return busy_since_ns && now_ns - busy_since_ns >= GRACE_NS && open->last_chunk_ns &&
           now_ns - open->last_chunk_ns >= GRACE_NS;
}

/* libmicrohttpd's own timeout counts only silence, so a trickle of bytes would never reach it. */
static bool is_overdue(const connection *open, uint64_t now_ns)
{
    if (open->state == CONNECTION_READING)
        return now_ns >= open->request.deadline_ns || seems_to_spin(open, now_ns);
    return open->state != CONNECTION_SUSPENDED &&
           now_ns >= open->since_ns + open->server->patience_ns;
}

static void sweep_list(const roster *self, const connection_list *list, uint64_t now_ns)
{
    for (connection *open = TAILQ_FIRST(list); open; open = TAILQ_NEXT(open, link)) {
        if (is_overdue(open, now_ns))
            cut(open);
        else if (open->has_ended && open->state == CONNECTION_SUSPENDED)
            notice_departure(open, now_ns);
        else if (open->has_ended && open->state != CONNECTION_REPLYING)
            repeat_missed_close(open);
        else if (!open->is_watched && !open->is_parked)
            open->is_watched = watch(self, open->socket, EPOLLRDHUP, open);
    }
}

static void sweep(uv_timer_t *timer)
{
    http_server *server = timer->data;
    roster *self = &server->roster;
    uint64_t now_ns = nns_now_ns();
    sweep_list(self, &self->idle, now_ns);
    sweep_list(self, &self->busy, now_ns);
    shed_slow_transfers(server, NULL, 0);
    watch_listener_if_full(server);
    if (server->stopped_ns)
        http_server_pump_soon(server);
}

/* ---- The lists ---- */

static void enter(connection *open, connection_state state)
{
    open->state = state;
    open->since_ns = nns_now_ns();
    connection_list *list = list_of(open);
    TAILQ_INSERT_TAIL(list, open, link);
}

static void leave(connection *open)
{
    connection_list *list = list_of(open);
    TAILQ_REMOVE(list, open, link);
}

void roster_add(connection *added)
{
    roster *self = &added->server->roster;
    enter(added, CONNECTION_IDLE);
    if (self->count++ == 0)
        uv_timer_start(&self->sweep, sweep, SWEEP_PERIOD_MS, SWEEP_PERIOD_MS);
    watch_listener_if_full(added->server);
}

void roster_move(connection *moved, connection_state state)
{
    leave(moved);
    enter(moved, state);
}

void roster_remove(connection *removed)
{
    roster *self = &removed->server->roster;
    leave(removed);
    /* Closing the socket does not do this while a discard holds it open. */
    epoll_ctl(self->epoll, EPOLL_CTL_DEL, removed->socket, NULL);
    self->client_waits = false;
    if (--self->count == 0)
        uv_timer_stop(&self->sweep);
}

bool roster_start(http_server *server, uv_loop_t *loop)
{
    roster *self = &server->roster;
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (self->epoll < 0)
        return false;
    if (uv_poll_init(loop, &self->events, self->epoll) != 0) {
        close(self->epoll);
        return false;
    }
    TAILQ_INIT(&self->idle);
    TAILQ_INIT(&self->busy);
    uv_timer_init(loop, &self->sweep);
    self->events.data = self->sweep.data = server;
    uv_poll_start(&self->events, UV_READABLE, on_events);
    return true;
}
