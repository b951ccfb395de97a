#include "api/call.h"

#include "util/log.h"

#include <string.h>

static void send_reply(const call *self, int status, const char *content_type, http_header extra)
{
    if (self->traffic)
        traffic_add_reply(self->traffic, status, nns_now_ns() - self->request->started_ns);
    http_reply(self->request, status, content_type, extra);
}

/* Frees `message`. */
static void send_error(const call *self, int status, buffer *message, http_header extra)
{
    buffer shown = {0};
    access_append_without_key(&shown, buffer_text(message), self->request);
    buffer_free_scratch(message, &shown);
    if (status == HTTP_INTERNAL_ERROR)
        log_error("%s", buffer_text(&shown));

    buffer *reply = &self->request->reply;
    buffer_free(reply);
    reply->engine = NULL; /* an error must get out when the budget is spent, too */
    json_write_line(reply, json_pack("{so}", "error", json_of_text(buffer_text(&shown))));
    buffer_free_scratch(&shown, reply);
    send_reply(self, status, CONTENT_JSON, extra);
}

void call_fail(const call *self, int status, const char *format, ...)
{
    buffer message = {0};
    if (self->served)
        buffer_printf(&message, "model '%s': ", self->served->name);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);

    http_header retry = {status == HTTP_UNAVAILABLE ? "Retry-After" : NULL, "1"};
    send_error(self, status, &message, retry);
}

void call_fail_with(const call *self, const nns_error *err)
{
    int status = self->request->refusal_status;
    call_fail(self, status ? status : http_status_of(err->status), "%s", err->message);
}

void call_fail_not_ready(const call *self)
{
    const served_model *served = self->served;
    call_fail(self, served->loading && self->traffic ? HTTP_UNAVAILABLE : HTTP_BAD_REQUEST,
              "version %s is not ready: %s", served->version, served->why_not_ready.message);
}

void call_fail_method(const call *self, const char *allowed)
{
    buffer message = {0};
    buffer_printf(&message, "%.200s: expected method %s, got %.20s", self->request->logged_path,
                  allowed, self->request->method);
    send_error(self, HTTP_METHOD_NOT_ALLOWED, &message, (http_header){"Allow", allowed});
}

void call_fail_access(const call *self, access_verdict verdict)
{
    buffer message = {0};
    buffer_puts(&message, verdict.reason);
    http_header challenge = {verdict.status == HTTP_UNAUTHORIZED ? "WWW-Authenticate" : NULL,
                             "Bearer realm=\"nnservd\""};
    send_error(self, verdict.status, &message, challenge);
}

void call_reply(const call *self, const char *content_type, http_header extra)
{
    nns_error err;
    if (buffer_check(&self->request->reply, &err) == NNS_OK)
        send_reply(self, HTTP_OK, content_type, extra);
    else
        call_fail_with(self, &err);
}

void call_reply_json(const call *self, json_t *value)
{
    json_write_line(&self->request->reply, value);
    call_reply(self, CONTENT_JSON, (http_header){0});
}

bool call_is_post(const call *self)
{
    return strcmp(self->request->method, "POST") == 0;
}
