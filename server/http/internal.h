/* Shared by the server, which drives libmicrohttpd, and the connections that this calls back. */
#ifndef SERVER_HTTP_INTERNAL_H
#define SERVER_HTTP_INTERNAL_H

#include "http/http.h"

#include <microhttpd.h>
#include <sys/queue.h>

typedef enum connection_state {
    CONNECTION_IDLE,
    CONNECTION_READING,
    CONNECTION_HANDLING,  /* inside `on_request` */
    CONNECTION_SUSPENDED, /* until http_reply */
    CONNECTION_REPLYING,
} connection_state;

typedef struct connection {
    http_server *server;
    struct MHD_Connection *handle;
    connection_state state;
    uint64_t close_at_ns; /* unless it is suspended, or gets on to its next state */
    LIST_ENTRY(connection) link;

    http_request request;
    char *decoded_path;
    uint64_t declared_size; /* of the body; 0 if it comes in chunks */
    bool may_probe; /* its version of HTTP has interim replies, and it has not been probed */
    struct MHD_Response *response;
    int status;
} connection;

struct http_server {
    http_options options;
    struct MHD_Daemon *daemon;
    uv_poll_t events;
    uv_idle_t soon;
    uv_timer_t later;
    uv_timer_t sweep;
    int open_handles;
    LIST_HEAD(, connection) connections;
    size_t connection_count;
    size_t request_count;
    bool draining, stopping;
};

/* Has libmicrohttpd run on the loop's next turn. */
void http_server_pump_soon(http_server *self);

/* How long a client may take to start a request, or to read a reply. */
uint64_t http_server_patience_ns(const http_server *self);

/* libmicrohttpd's callbacks, in the order of a request's life. */
void *connection_on_request_line(void *server, const char *uri, struct MHD_Connection *handle);
enum MHD_Result connection_on_access(void *server, struct MHD_Connection *handle, const char *path,
                                     const char *method, const char *version, const char *data,
                                     size_t *data_size, void **request_state);
void connection_end_request(connection *self);

#endif
