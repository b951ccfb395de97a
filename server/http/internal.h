/* Shared by the server, which drives libmicrohttpd, and the connections that this calls back. */
#ifndef SERVER_HTTP_INTERNAL_H
#define SERVER_HTTP_INTERNAL_H

#include "http/certificate.h"
#include "http/coding.h"
#include "http/http.h"

#include <gnutls/abstract.h>
#include <microhttpd.h>
#include <sys/queue.h>

typedef enum connection_state {
    CONNECTION_IDLE,
    CONNECTION_READING,
    CONNECTION_SUSPENDED, /* until http_reply */
    CONNECTION_REPLYING,
} connection_state;

typedef struct connection {
    TAILQ_ENTRY(connection) link;
    connection_state state;
    bool is_watched;   /* the roster will hear when its client stops sending */
    bool has_ended;    /* the roster has heard that */
    bool is_cut;       /* shut down, and soon to be closed */
    bool is_parked;    /* suspended until more of its TLS handshake comes */
    bool has_asked;    /* it has sent a request line */
    bool may_probe;    /* its version of HTTP has interim replies, and it has not been probed */
    uint64_t since_ns; /* when it got into its state */
    int socket;
    http_server *server;
    struct MHD_Connection *handle;
    certificate *certificate;

    http_request request;
    char *decoded_path, *query;
    uint64_t last_chunk_ns; /* 0 unless the body comes in chunks */
    size_t received_bytes;  /* of the body, while that is kept */
    coding body_coding, reply_coding;
    struct MHD_Response *response;
    int status; /* 0 until http_reply */
} connection;

/* In the order of `since_ns`. */
typedef TAILQ_HEAD(connection_list, connection) connection_list;

typedef struct roster {
    connection_list idle, busy;
    size_t count;
    int epoll; /* for what libmicrohttpd does not tell */
    uv_poll_t events;
    uv_timer_t sweep;
    size_t slow_bytes; /* what slow transfers held when that was last counted */
    bool client_waits; /* at the limit, and no connection has been asked to close for it */
    uint64_t evictions;
} roster;

struct http_server {
    http_options options;
    uint64_t patience_ns; /* how long a client may take to start a request, or to read a reply */
    int listener;         /* -1 once it is closed */
    certificate *certificate;
    struct MHD_Daemon *daemon;
    uv_poll_t events;
    uv_idle_t soon;
    uv_timer_t later;
    int open_handles;
    roster roster;
    size_t request_count, discard_count;
    uint64_t busy_since_ns; /* libmicrohttpd has had work left after every run; else 0 */
    bool draining;
    uint64_t stopped_ns; /* 0 until http_server_stop */
};

static inline connection *connection_of(http_request *request)
{
    return CONTAINER_OF(request, connection, request);
}

/* ---- server.c ---- */

/* Has libmicrohttpd run on the loop's next turn. */
void http_server_pump_soon(http_server *self);

/* libmicrohttpd's own timeout, which the roster's comes before. */
unsigned http_server_silence_seconds(const http_server *self);

void connection_resume(connection *self);

/* ---- roster.c ---- */

/* After a success, the caller closes the two handles and then the descriptor. */
bool roster_start(http_server *server, uv_loop_t *loop);
void roster_add(connection *added);
void roster_move(connection *moved, connection_state state);
void roster_remove(connection *removed);

/* Suspends it until it can be read. */
void roster_park(connection *parked);
void roster_unpark_all(http_server *server);

void roster_forget_listener(http_server *server);

/* Whether a client waits for a connection to close. It says so once for each. */
bool roster_take_waiting_client(http_server *server);

void roster_make_room_for_body(connection *asking);

/* ---- discard.c ---- */

/*
 * Keeps the socket open behind libmicrohttpd, which replies and closes at once, until the client
 * closes it too, sends more than it declared, or meets its deadline. False if that would not pay,
 * or cannot be done now.
 */
bool discard_in_kernel(const connection *refused);

/* ---- tls.c ---- */

#define TLS_PRIORITIES                                                                             \
    "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA:-DHE-RSA:-AES-128-CBC:-AES-256-CBC"

/* libmicrohttpd starts only with a source of certificates. This one is never asked. */
gnutls_certificate_retrieve_function3 tls_no_certificate;

/* Gives a new connection the server's present certificate. */
bool tls_begin(connection *self);
void tls_end(connection *self);

/* Past libmicrohttpd, over TLS or not. False if the stream is then in doubt. */
bool tls_send_aside(connection *self, const char *text);

/* ---- request.c ---- */

/* Decodes `path` in place, as the request's segments. */
void request_split_path(http_request *request, char *path);

/* ---- connection.c ---- */

/* Frees what has come. The client gets 503 when it has sent the rest. */
void connection_drop_body(connection *self);

/* libmicrohttpd's callbacks, in the order of a request's life. */
void *connection_on_request_line(void *server, const char *uri, struct MHD_Connection *handle);
enum MHD_Result connection_on_access(void *server, struct MHD_Connection *handle, const char *path,
                                     const char *method, const char *version, const char *data,
                                     size_t *data_size, void **request_state);
void connection_end_request(connection *self);

#endif
