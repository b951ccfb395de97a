/* One request after another on a connection: reads it, and hands it over. */
#include "http/internal.h"

#include "util/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A declared size may claim this much of the budget, or so many times what has come. */
    FREE_CLAIM_BYTES = 1 << 20,
    CLAIM_PER_BYTE = 64,
    /* Many clients read no reply until they have sent all, so a moderate excess is discarded. */
    MOST_DISCARDED_BYTES = 16 << 20,
};

/*
 * Moves the query out of libmicrohttpd's buffer. If it has no room to list all the parameters, it
 * neither answers nor waits.
 */
static bool take_query(connection *self, const char *uri)
{
    char *mark = strchr(uri, '?');
    if (!mark)
        return true;
    self->query = strdup(mark + 1);
    mark[1] = '\0';
    return self->query != NULL;
}

void *connection_on_request_line(void *server, const char *uri, struct MHD_Connection *handle)
{
    (void)server;
    connection *self =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!self)
        return NULL;

    connection_end_request(self);
    const http_options *options = &self->server->options;
    uint64_t now_ns = nns_now_ns();
    self->request = (http_request){
        .body.engine = options->engine,
        .reply.engine = options->engine,
        .started_ns = now_ns,
        .deadline_ns = now_ns + options->timeout_ns,
    };
    self->body_coding = self->reply_coding = CODING_IDENTITY;
    self->received_bytes = 0;
    self->has_asked = true;
    roster_move(self, CONNECTION_READING);
    self->server->request_count++;
    return take_query(self, uri) ? self : NULL;
}

void connection_end_request(connection *self)
{
    if (self->state == CONNECTION_IDLE)
        return;
    if (self->response)
        MHD_destroy_response(self->response);
    buffer_free(&self->request.body);
    buffer_free(&self->request.reply);
    free(self->decoded_path);
    free(self->query);
    self->response = NULL;
    self->decoded_path = self->query = NULL;
    self->last_chunk_ns = 0;
    self->status = 0;
    roster_move(self, CONNECTION_IDLE);
    self->server->request_count--;
}

static void refuse(connection *self, int status, const char *format, ...) PRINTF_LIKE(3);

static void refuse(connection *self, int status, const char *format, ...)
{
    http_request *request = &self->request;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request->refusal.message, sizeof request->refusal.message, format, arguments);
    va_end(arguments);
    request->refusal_status = status;
    buffer_free(&request->body);
}

static void refuse_size(connection *self)
{
    http_request *request = &self->request;
    refuse(self, HTTP_CONTENT_TOO_LARGE,
           "expected a body of at most %zu bytes (max-body-bytes), got %.40s",
           self->server->options.max_body_bytes,
           request->declared_size ? http_request_header(request, "Content-Length") : "more");
}

void connection_drop_body(connection *self)
{
    refuse(self, HTTP_UNAVAILABLE, "the body came slowly, and the memory budget had to let it go");
}

typedef struct framing {
    const char *length; /* the first Content-Length, or NULL */
    bool is_unclear;
} framing;

static enum MHD_Result check_framing(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    framing *seen = context;
    if (strcasecmp(name, "Transfer-Encoding") == 0)
        seen->is_unclear |= seen->length || strcasecmp(value, "chunked") != 0;
    else if (strcasecmp(name, "Content-Length") == 0)
        seen->is_unclear |= strcmp(value, seen->length) != 0;
    return MHD_YES;
}

/* A proxy in front might find the body's end elsewhere than libmicrohttpd does. */
static bool has_unclear_end(http_request *request)
{
    framing seen = {.length = http_request_header(request, "Content-Length")};
    MHD_get_connection_values(connection_of(request)->handle, MHD_HEADER_KIND, check_framing,
                              &seen);
    return seen.is_unclear;
}

static void check_headers(connection *self)
{
    http_request *request = &self->request;
    const http_server *server = self->server;
    const char *length = http_request_header(request, "Content-Length");
    const char *encoding = http_request_header(request, "Content-Encoding");
    if (!length || !text_to_count(length, &request->declared_size))
        request->declared_size = 0;
    const char *offset = http_request_header(request, server->options.offset_header);
    uint64_t aligned_at;
    if (offset && text_to_count(offset, &aligned_at))
        request->body.aligned_at = aligned_at;
    self->body_coding = coding_of_body(encoding);

    size_t head_bytes =
        MHD_get_connection_info(self->handle, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
    if (head_bytes > HTTP_MAX_HEAD_BYTES)
        refuse(self, HTTP_HEAD_TOO_LARGE,
               "expected a request line and headers of at most %d bytes, got %zu",
               HTTP_MAX_HEAD_BYTES, head_bytes);
    else if (has_unclear_end(request))
        refuse(self, HTTP_BAD_REQUEST,
               "expected either Content-Length or \"Transfer-Encoding: chunked\", once");
    else if (request->declared_size > server->options.max_body_bytes)
        refuse_size(self);
    else if (self->body_coding == CODING_UNKNOWN)
        refuse(self, HTTP_UNSUPPORTED_MEDIA_TYPE,
               "expected Content-Encoding gzip or deflate, got \"%.40s\"", encoding);
    else if (server->stopped_ns && request->started_ns > server->stopped_ns + server->patience_ns)
        refuse(self, HTTP_UNAVAILABLE, "the server is stopping");
}

/* A reply before the body closes the connection, and spares the upload. */
static bool should_reply_at_once(connection *self)
{
    http_request *request = &self->request;
    return http_request_header(request, "Expect") || has_unclear_end(request) ||
           request->declared_size > self->server->options.max_body_bytes + MOST_DISCARDED_BYTES;
}

static bool start_discarding(const connection *self)
{
    return self->status == HTTP_UNAVAILABLE && discard_in_kernel(self);
}

/* The sooner a body has all its room, the less is copied; but a promise costs a client nothing. */
static bool may_claim_all(const connection *self)
{
    return self->request.declared_size <= FREE_CLAIM_BYTES ||
           self->request.declared_size / CLAIM_PER_BYTE <= self->received_bytes;
}

/* libmicrohttpd takes no reply during an upload, so a refusal waits for its end. */
static void keep_body(connection *self, const char *data, size_t size)
{
    http_request *request = &self->request;
    buffer *body = &request->body;
    if (self->status || request->refusal_status)
        return;

    self->received_bytes += size;
    if (self->received_bytes > self->server->options.max_body_bytes) {
        refuse_size(self);
        return;
    }
    if (http_request_only_reads(request))
        return;
    if (request->declared_size > body->size && may_claim_all(self))
        buffer_reserve(body, request->declared_size - body->size);
    buffer_append(body, data, size);
    if (buffer_check(body, &request->refusal) != NNS_OK) {
        request->refusal_status = http_status_of(body->status);
        buffer_free(body);
    }
}

static enum MHD_Result send_response(connection *self)
{
    if (self->state == CONNECTION_REPLYING)
        MHD_set_connection_option(self->handle, MHD_CONNECTION_OPTION_TIMEOUT,
                                  http_server_silence_seconds(self->server));
    else
        roster_move(self, CONNECTION_REPLYING);
    return self->response ? MHD_queue_response(self->handle, (unsigned)self->status, self->response)
                          : MHD_NO;
}

/*
 * libmicrohttpd reads from a resumed connection before it asks for the reply, and closes it if the
 * client has finished sending. Only one with a timeout of its own is asked first.
 */
static void suspend(connection *self)
{
    MHD_set_connection_option(self->handle, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    MHD_suspend_connection(self->handle);
    roster_move(self, CONNECTION_SUSPENDED);
}

static enum MHD_Result hand_over(connection *self)
{
    const http_options *options = &self->server->options;
    if (!self->status)
        options->on_request(options->context, &self->request);
    if (self->status)
        return send_response(self);
    suspend(self);
    return MHD_YES;
}

/* HTTP/1.1 lets a client, such as a proxy, put the scheme and the host before the path. */
static const char *path_of(const char *target)
{
    const char *scheme_end = target + strcspn(target, ":/");
    if (strncmp(scheme_end, "://", strlen("://")) != 0)
        return target;
    const char *path = strchr(scheme_end + strlen("://"), '/');
    return path ? path : "/";
}

static enum MHD_Result read_head(connection *self, const char *method, const char *target)
{
    http_request *request = &self->request;
    const http_options *options = &self->server->options;
    request->method = method;
    request->path = path_of(target);
    self->decoded_path = strdup(request->path);
    if (!self->decoded_path)
        return MHD_NO;
    request_split_path(request, self->decoded_path);
    check_headers(self);
    if (request->declared_size == 0 && !http_request_header(request, "Transfer-Encoding") &&
        !has_unclear_end(request))
        return MHD_YES;

    if (request->declared_size == 0)
        self->last_chunk_ns = request->started_ns;
    if (options->on_head)
        options->on_head(options->context, request);
    if (self->status || request->refusal_status)
        return should_reply_at_once(self) || start_discarding(self) ? hand_over(self) : MHD_YES;
    if (!http_request_only_reads(request))
        roster_make_room_for_body(self);
    return MHD_YES;
}

enum MHD_Result connection_on_access(void *server, struct MHD_Connection *handle, const char *path,
                                     const char *method, const char *version, const char *data,
                                     size_t *data_size, void **request_state)
{
    (void)server;
    (void)handle;
    connection *self = *request_state;
    if (!self)
        return MHD_NO;
    if (self->state == CONNECTION_REPLYING)
        return send_response(self);
    if (!self->request.method) {
        self->may_probe = strcmp(version, MHD_HTTP_VERSION_1_1) == 0;
        return read_head(self, method, path);
    }
    if (*data_size == 0)
        return hand_over(self);

    if (self->last_chunk_ns)
        self->last_chunk_ns = nns_now_ns();
    keep_body(self, data, *data_size);
    *data_size = 0;
    return MHD_YES;
}
