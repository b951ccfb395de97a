/* An HTTP server on a libuv loop. It only moves bytes, and has no thread of its own. */
#ifndef SERVER_HTTP_HTTP_H
#define SERVER_HTTP_HTTP_H

#include "util/buffer.h"

#include <stdatomic.h>
#include <uv.h>

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_CONFLICT = 409,
    HTTP_CONTENT_TOO_LARGE = 413,
    HTTP_UNSUPPORTED_MEDIA_TYPE = 415,
    HTTP_HEAD_TOO_LARGE = 431,
    HTTP_CLIENT_GONE = 499, /* only for logs and metrics, as in nginx */
    HTTP_INTERNAL_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
    HTTP_TIMEOUT = 504,
};

#define HTTP_MAX_SEGMENTS 8
#define HTTP_MAX_HEAD_BYTES (64 << 10)

/* The server's, and valid until http_reply. Until then any thread may use its fields. */
typedef struct http_request {
    const char *method;
    const char *path;                        /* as it was sent */
    const char *segments[HTTP_MAX_SEGMENTS]; /* decoded; the last holds whatever is left */
    size_t segment_count;
    const char *logged_path; /* if set, it stands for `path` in the access log */
    const char *logged_role; /* or NULL */
    uint64_t declared_size;  /* of the body; 0 if it comes in chunks */
    buffer body;             /* as it was sent, until http_request_inflate */
    int refusal_status;      /* if not 0, the body was not kept, and `refusal` says why */
    nns_error refusal;
    uint64_t started_ns;
    uint64_t deadline_ns;
    atomic_bool abandoned; /* the client has gone, so no reply can reach it */
    buffer reply;          /* charged to the budget unless its engine is cleared first */
} http_request;

typedef struct http_header {
    const char *name;
    const char *value;
} http_header;

/* NULL if there is no such header. */
const char *http_request_header(http_request *request, const char *name);

/* GET or HEAD. No body of theirs is kept, since some need no key. */
bool http_request_only_reads(const http_request *request);

/* Calls `visit` for each query parameter, decoded, until that fails. */
typedef nns_status http_query_visitor(void *context, const char *key, const char *value,
                                      nns_error *err);
nns_status http_request_query(http_request *request, http_query_visitor *visit, void *context,
                              nns_error *err);

/*
 * These two may be slow, and are for a worker. The first undoes the body's Content-Encoding, if
 * that has not been done; a size over `most_bytes` or `max_body_bytes`, before or after, also sets
 * `refusal_status`. The second compresses a finished reply, if the client has asked for that.
 */
nns_status http_request_inflate(http_request *request, size_t most_bytes, nns_error *err);
void http_request_compress(http_request *request);

/* Sends `request->reply`. Call it once, on the loop. `extra` may have no name. */
void http_reply(http_request *request, int status, const char *content_type, http_header extra);

/* The status that fits a failure. */
int http_status_of(nns_status status);

typedef struct http_options {
    nns_engine *engine; /* whose budget bodies are charged to */
    size_t max_body_bytes;
    uint64_t timeout_ns;
    int max_connections;
    int max_discards; /* sockets beside those, on which a refused body drains away */
    bool access_log;
    const char *tls_cert, *tls_key; /* files, or NULL for plain HTTP */
    const char *offset_header; /* says where raw data starts in a body, which is then aligned */
    /* Called before a body is read. If it answers at once, the body is dropped. */
    void (*on_head)(void *context, http_request *request);
    /* Called once for each other request, which it answers then or later. */
    void (*on_request)(void *context, http_request *request);
    void (*on_stopped)(void *context);
    void *context;
} http_options;

typedef struct http_server http_server;

/* Takes over `listener`, also on failure. */
nns_status http_server_start(uv_loop_t *loop, int listener, const http_options *options,
                             http_server **started, nns_error *err);

/* Reads the certificate again, and logs the outcome. After a failure the old one stays. */
void http_server_reload(http_server *self);

/* From now on every reply closes its connection, so that clients move to other replicas. */
void http_server_drain(http_server *self);

size_t http_server_connections(const http_server *self);
int http_server_connection_limit(const http_server *self);

/* Clients that were cut off to free a connection, or memory. */
uint64_t http_server_evictions(const http_server *self);

/* In seconds since 1970; 0 without TLS. */
time_t http_server_certificate_expiry(const http_server *self);

/* Stops listening, answers what its connections still ask, frees itself, calls `on_stopped`. */
void http_server_stop(http_server *self);

#endif
