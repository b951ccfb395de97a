/* One request after another on a connection: reads it, hands it over, and sends the reply. */
#include "http/internal.h"

#include "util/fail.h"
#include "util/log.h"
#include "util/text.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A declared size may claim this much of the budget, or so many times what has come. */
    FREE_CLAIM_BYTES = 1 << 20,
    CLAIM_PER_BYTE = 64,
    /* Many clients read no reply until they have sent all, so a moderate excess is discarded. */
    MOST_DISCARDED_BYTES = 16 << 20,
};

static connection *connection_of(http_request *request)
{
    return CONTAINER_OF(request, connection, request);
}

int http_status_of(nns_status status)
{
    switch (status) {
    case NNS_OK:
        return HTTP_OK;
    case NNS_BAD_INPUT:
    case NNS_UNSUPPORTED:
    case NNS_TOO_LARGE:
        return HTTP_BAD_REQUEST;
    case NNS_CHANGED:
        return HTTP_CONFLICT;
    case NNS_NO_MEMORY:
        return HTTP_UNAVAILABLE;
    case NNS_CANCELLED:
        return HTTP_TIMEOUT;
    case NNS_BAD_MODEL:
    case NNS_NOT_FOUND:
    case NNS_INTERNAL:
        break;
    }
    return HTTP_INTERNAL_ERROR;
}

const char *http_request_header(http_request *request, const char *name)
{
    return MHD_lookup_connection_value(connection_of(request)->handle, MHD_HEADER_KIND, name);
}

/* Text with an escaped NUL stays as it is: decoded, it would be cut short and mean something else.
 */
static char *decode(char *text)
{
    if (!strstr(text, "%00"))
        MHD_http_unescape(text);
    return text;
}

typedef struct query_walk {
    http_query_visitor *visit;
    void *context;
    nns_status status;
    nns_error *err;
} query_walk;

static enum MHD_Result visit_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                       const char *value)
{
    (void)kind;
    query_walk *walk = context;
    char *decoded = strdup(value ? value : "");
    walk->status = decoded ? walk->visit(walk->context, key, decode(decoded), walk->err)
                           : fail_no_memory(walk->err);
    free(decoded);
    return walk->status == NNS_OK ? MHD_YES : MHD_NO;
}

nns_status http_request_query(http_request *request, http_query_visitor *visit, void *context,
                              nns_error *err)
{
    query_walk walk = {visit, context, NNS_OK, err};
    MHD_get_connection_values(connection_of(request)->handle, MHD_GET_ARGUMENT_KIND,
                              visit_parameter, &walk);
    return walk.status;
}

void *connection_on_request_line(void *server, const char *uri, struct MHD_Connection *handle)
{
    (void)server;
    (void)uri;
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
    self->state = CONNECTION_READING;
    self->close_at_ns = self->request.deadline_ns;
    self->server->request_count++;
    return self;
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
    self->response = NULL;
    self->decoded_path = NULL;
    self->state = CONNECTION_IDLE;
    self->close_at_ns = nns_now_ns() + http_server_patience_ns(self->server);
    self->server->request_count--;
}

static void split_path(http_request *request, char *path)
{
    char *rest = path + (*path == '/');
    while (rest && *rest != '\0') {
        bool is_last = request->segment_count == HTTP_MAX_SEGMENTS - 1;
        request->segments[request->segment_count++] = decode(strsep(&rest, is_last ? "" : "/"));
    }
}

static void refuse_size(connection *self)
{
    nns_fail(&self->request.refusal, NNS_TOO_LARGE,
             "expected a body of at most %zu bytes (max-body-bytes), got %s",
             self->server->options.max_body_bytes,
             self->declared_size ? http_request_header(&self->request, "Content-Length") : "more");
    self->request.refusal_status = HTTP_CONTENT_TOO_LARGE;
}

static void check_headers(connection *self)
{
    http_request *request = &self->request;
    const char *length = http_request_header(request, "Content-Length");
    const char *encoding = http_request_header(request, "Content-Encoding");
    if (!length || !text_to_count(length, &self->declared_size))
        self->declared_size = 0;
    const char *offset = http_request_header(request, self->server->options.offset_header);
    uint64_t aligned_at;
    if (offset && text_to_count(offset, &aligned_at))
        request->body.aligned_at = aligned_at;

    if (self->declared_size > self->server->options.max_body_bytes) {
        refuse_size(self);
    } else if (encoding && strcasecmp(encoding, "identity") != 0) {
        nns_fail(&request->refusal, NNS_UNSUPPORTED, "expected no Content-Encoding, got \"%.40s\"",
                 encoding);
        request->refusal_status = HTTP_UNSUPPORTED_MEDIA_TYPE;
    } else if (self->server->stopping) {
        nns_fail(&request->refusal, NNS_CANCELLED, "the server is stopping");
        request->refusal_status = HTTP_UNAVAILABLE;
    }
}

/* A reply before the body closes the connection, and spares the upload. */
static bool should_refuse_at_once(connection *self)
{
    return self->request.refusal_status &&
           (http_request_header(&self->request, "Expect") ||
            self->declared_size > self->server->options.max_body_bytes + MOST_DISCARDED_BYTES);
}

/* The sooner a body has all its room, the less is copied; but a promise costs a client nothing. */
static bool may_claim_all(const connection *self, size_t received)
{
    return self->declared_size <= FREE_CLAIM_BYTES ||
           self->declared_size / CLAIM_PER_BYTE <= received;
}

/* libmicrohttpd takes no reply during an upload, so a refusal waits for its end. */
static void keep_body(connection *self, const char *data, size_t size)
{
    http_request *request = &self->request;
    buffer *body = &request->body;
    if (request->refusal_status)
        return;

    if (size > self->server->options.max_body_bytes - body->size) {
        refuse_size(self);
    } else {
        if (self->declared_size > body->size && may_claim_all(self, body->size + size))
            buffer_reserve(body, self->declared_size - body->size);
        buffer_append(body, data, size);
        if (buffer_check(body, &request->refusal) != NNS_OK)
            request->refusal_status = http_status_of(body->status);
    }
    if (request->refusal_status)
        buffer_free(body);
}

static enum MHD_Result send_response(connection *self)
{
    return self->response ? MHD_queue_response(self->handle, (unsigned)self->status, self->response)
                          : MHD_NO;
}

static enum MHD_Result hand_over(connection *self)
{
    const http_options *options = &self->server->options;
    self->state = CONNECTION_HANDLING;
    options->on_request(options->context, &self->request);
    if (self->state == CONNECTION_REPLYING)
        return send_response(self);

    self->state = CONNECTION_SUSPENDED;
    MHD_suspend_connection(self->handle);
    return MHD_YES;
}

static enum MHD_Result read_head(connection *self, const char *method, const char *path)
{
    self->request.method = method;
    self->request.path = path;
    self->decoded_path = strdup(path);
    if (!self->decoded_path)
        return MHD_NO;
    split_path(&self->request, self->decoded_path);
    check_headers(self);
    return should_refuse_at_once(self) ? hand_over(self) : MHD_YES;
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

    keep_body(self, data, *data_size);
    *data_size = 0;
    return MHD_YES;
}

static void log_access(const connection *self)
{
    const http_request *request = &self->request;
    const struct sockaddr *address =
        MHD_get_connection_info(self->handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char client[INET6_ADDRSTRLEN] = "";
    uv_ip_name(address, client, sizeof client);

    uint64_t duration_ns = nns_now_ns() - request->started_ns;
    json_t *fields =
        json_pack("{ss so so si sI sI}", "client", client, "method", json_of_text(request->method),
                  "path", json_of_text(request->path), "status", self->status, "bytes",
                  (json_int_t)request->reply.size, "duration_ns", (json_int_t)duration_ns);
    log_event("info", fields, "%s %s %s %d, %zu bytes in %s", client, request->method,
              request->path, self->status, request->reply.size, figure_duration(duration_ns).text);
}

/* NULL if there is no memory for it, and then the connection is closed. */
static struct MHD_Response *make_response(const buffer *body, const http_header *headers,
                                          size_t header_count)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body->size, body->data, MHD_RESPMEM_PERSISTENT);
    for (size_t i = 0; response && i < header_count; i++) {
        if (headers[i].name &&
            MHD_add_response_header(response, headers[i].name, headers[i].value) != MHD_YES) {
            MHD_destroy_response(response);
            response = NULL;
        }
    }
    return response;
}

void http_reply(http_request *request, int status, const char *content_type, http_header extra)
{
    connection *self = connection_of(request);
    http_server *server = self->server;
    const http_header headers[] = {
        {"Content-Type", content_type},
        {server->draining ? "Connection" : NULL, "close"},
        extra,
    };
    buffer_free(&request->body);
    if (request->reply.status == NNS_OK)
        self->response = make_response(&request->reply, headers, COUNT_OF(headers));
    self->status = status;
    if (server->options.access_log)
        log_access(self);

    /* Resuming wakes nothing: libmicrohttpd notices only in its next run. */
    if (self->state == CONNECTION_SUSPENDED) {
        MHD_resume_connection(self->handle);
        http_server_pump_soon(server);
    }
    self->state = CONNECTION_REPLYING;
    self->close_at_ns = nns_now_ns() + http_server_patience_ns(server);
}
