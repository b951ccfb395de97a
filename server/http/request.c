/* What a request says: its path, query, headers and body, decoded. */
#include "http/internal.h"

#include "util/fail.h"

#include <stdlib.h>
#include <string.h>

const char *http_request_header(http_request *request, const char *name)
{
    return MHD_lookup_connection_value(connection_of(request)->handle, MHD_HEADER_KIND, name);
}

bool http_request_only_reads(const http_request *request)
{
    return strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0;
}

/* Text with an escaped NUL stays as it is: decoded, it would be cut short. */
static char *decode(char *text)
{
    if (!strstr(text, "%00"))
        MHD_http_unescape(text);
    return text;
}

void request_split_path(http_request *request, char *path)
{
    char *rest = path + (*path == '/');
    while (rest && *rest != '\0') {
        bool is_last = request->segment_count == HTTP_MAX_SEGMENTS - 1;
        request->segments[request->segment_count++] = decode(strsep(&rest, is_last ? "" : "/"));
    }
}

nns_status http_request_query(http_request *request, http_query_visitor *visit, void *context,
                              nns_error *err)
{
    const char *query = connection_of(request)->query;
    char *copy = strdup(query ? query : "");
    if (!copy)
        return fail_no_memory(err);
    for (char *plus = copy; (plus = strchr(plus, '+'));)
        *plus = ' ';

    nns_status status = NNS_OK;
    for (char *rest = copy; status == NNS_OK && rest && *rest != '\0';) {
        char *value = strsep(&rest, "&");
        const char *key = strsep(&value, "=");
        status = visit(context, key, value ? decode(value) : "", err);
    }
    free(copy);
    return status;
}

nns_status http_request_inflate(http_request *request, size_t most_bytes, nns_error *err)
{
    connection *self = connection_of(request);
    coding used = self->body_coding;
    if (used == CODING_IDENTITY || request->body.size == 0)
        return NNS_OK;
    self->body_coding = CODING_IDENTITY;

    size_t setting = self->server->options.max_body_bytes;
    bool is_excess;
    nns_status status = coding_inflate(
        &request->body, used, most_bytes < setting ? most_bytes : setting, &is_excess, err);
    if (is_excess)
        request->refusal_status = HTTP_CONTENT_TOO_LARGE;
    return is_excess && setting <= most_bytes ? nns_fail_within(err, "max-body-bytes") : status;
}
