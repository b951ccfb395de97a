/* A request's reply, and its line in the access log. */
#include "http/internal.h"

#include "util/figure.h"
#include "util/log.h"

#include <stdio.h>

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

void http_request_compress(http_request *request)
{
    connection *self = connection_of(request);
    coding wanted = coding_of_reply(http_request_header(request, "Accept-Encoding"),
                                    http_request_header(request, "User-Agent"));
    if (wanted != CODING_IDENTITY && self->reply_coding == CODING_IDENTITY &&
        request->reply.status == NNS_OK && coding_deflate(&request->reply, wanted))
        self->reply_coding = wanted;
}

/* The query is left out, since clients put secrets there. */
static void log_access(const connection *self)
{
    const http_request *request = &self->request;
    const struct sockaddr *address =
        MHD_get_connection_info(self->handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char client[INET6_ADDRSTRLEN] = "", method[16], path[1024];
    uv_ip_name(address, client, sizeof client);
    snprintf(method, sizeof method, "%s", request->method);
    snprintf(path, sizeof path, "%s", request->logged_path ? request->logged_path : request->path);

    uint64_t duration_ns = nns_now_ns() - request->started_ns;
    const char *role = request->logged_role;
    json_t *fields = json_pack("{ss so so si sI sI ss*}", "client", client, "method",
                               json_of_text(method), "path", json_of_text(path), "status",
                               self->status, "bytes", (json_int_t)request->reply.size,
                               "duration_ns", (json_int_t)duration_ns, "role", role);
    log_event("info", fields, "%s %s %s %d, %zu bytes in %s%s%s", client, method, path,
              self->status, request->reply.size, figure_duration(duration_ns).text,
              role ? ", as " : "", role ? role : "");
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
    bool is_compressed = status == HTTP_OK && self->reply_coding != CODING_IDENTITY;
    bool closes = server->draining || roster_take_waiting_client(server);
    const http_header headers[] = {
        {"Content-Type", content_type},
        {"X-Content-Type-Options", "nosniff"},
        {is_compressed ? "Content-Encoding" : NULL, coding_name(self->reply_coding)},
        {is_compressed ? "Vary" : NULL, "Accept-Encoding"},
        {closes ? "Connection" : NULL, "close"},
        extra,
    };
    buffer_free(&request->body);
    if (request->reply.status == NNS_OK)
        self->response = make_response(&request->reply, headers, COUNT_OF(headers));
    self->status = status;
    if (server->options.access_log)
        log_access(self);

    if (self->state == CONNECTION_SUSPENDED) {
        roster_move(self, CONNECTION_REPLYING);
        connection_resume(self);
    }
}
