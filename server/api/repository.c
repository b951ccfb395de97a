/* Triton's model repository extension. */
#include "api/call.h"
#include "util/fail.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

/* A tree of JSON is far larger than its text, and this one is made on the loop. */
#define LONGEST_BODY 4096

/* No body counts as {}, and one that is no JSON as NULL. */
static nns_status parse_body(const buffer *body, json_t **root, nns_error *err)
{
    if (body->size > LONGEST_BODY)
        return nns_fail(err, NNS_BAD_INPUT, "expected a body of at most %d bytes, got %zu",
                        LONGEST_BODY, body->size);
    const char *text = buffer_text(body), *end = text + body->size;
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    if (text + strspn(text, " \t\r\n") == end)
        return nns_json_parse("{}", 2, 0, root, NULL, err);
    return nns_json_parse(text, (size_t)(end - text), JSON_DECODE_INT_AS_REAL, root, NULL, err);
}

static nns_status read_only_ready(const buffer *body, bool *only_ready, nns_error *err)
{
    json_t *root = NULL;
    TRY(parse_body(body, &root, err));
    const json_t *ready = json_object_get(root, "ready");
    bool is_valid = json_is_object(root) && (!ready || json_is_boolean(ready));
    *only_ready = json_is_true(ready);
    json_decref(root);
    if (is_valid)
        return NNS_OK;
    return nns_fail(err, NNS_BAD_INPUT,
                    "expected no body, or {\"ready\": true or false}, got %.80s",
                    buffer_text(body));
}

static const char *state_of(const served_model *served)
{
    if (served->ready)
        return "READY";
    if (served->loading)
        return "LOADING";
    bool is_in_use = served->is_removed || !SLIST_EMPTY(&served->held);
    return served_is_withdrawn(served) && is_in_use ? "UNLOADING" : "UNAVAILABLE";
}

static const char *reason_of(const served_model *served)
{
    if (!served->ready)
        return served->why_not_ready.message;
    const char *stale = served_why_stale(served);
    return stale || served->config.fault.status == NNS_OK ? stale : served->config.fault.message;
}

static json_t *index_entry(const served_model *served)
{
    json_t *entry = json_pack("{so ss ss}", "name", json_of_text(served->name), "version",
                              served->version, "state", state_of(served));
    const char *reason = reason_of(served);
    return reason ? json_with_member(entry, "reason", json_of_text(reason)) : entry;
}

void handle_repository_index(const call *self)
{
    bool only_ready = false;
    nns_error err;
    if (read_only_ready(&self->request->body, &only_ready, &err) != NNS_OK) {
        call_fail_with(self, &err);
        return;
    }
    json_t *list = json_array();
    for (const served_model *served = TAILQ_FIRST(self->api->models); served;
         served = TAILQ_NEXT(served, link)) {
        if (served->ready || !only_ready)
            list = json_with_item(list, index_entry(served));
    }
    call_reply_json(self, list);
}

#define ONLY_FROM_DISK "a model's configuration and files come only from the server's disk"

static nns_status check_parameters(json_t *root, nns_error *err)
{
    json_t *parameters = json_object_get(root, "parameters");
    if (!json_is_object(root) || (parameters && !json_is_object(parameters)))
        return nns_fail(err, NNS_BAD_INPUT, "expected no body, or {\"parameters\": {...}}, got %s",
                        root ? "other JSON" : "text that is no valid JSON");
    for (void *at = json_object_iter(parameters); at; at = json_object_iter_next(parameters, at)) {
        const char *key = json_object_iter_key(at);
        if (strcmp(key, "config") == 0 || strncmp(key, "file:", strlen("file:")) == 0)
            return nns_fail(err, NNS_BAD_INPUT, "the parameter '%.80s' is refused: " ONLY_FROM_DISK,
                            key);
    }
    return NNS_OK;
}

static nns_status check_order(const buffer *body, nns_error *err)
{
    json_t *root = NULL;
    if (parse_body(body, &root, err) != NNS_OK)
        return body->size > LONGEST_BODY ? nns_fail_within(err, ONLY_FROM_DISK) : err->status;
    nns_status status = check_parameters(root, err);
    json_decref(root);
    return status;
}

typedef struct ordering_call {
    loader_order order;
    call call;
} ordering_call;

static int status_of(nns_status failure)
{
    if (failure == NNS_NOT_FOUND)
        return HTTP_NOT_FOUND;
    return failure == NNS_NO_MEMORY || failure == NNS_CANCELLED ? HTTP_UNAVAILABLE
                                                                : HTTP_BAD_REQUEST;
}

static void answer(const call *self, order_kind kind, const nns_error *outcome)
{
    if (outcome->status == NNS_OK)
        call_reply_json(self, json_object());
    else
        call_fail(self, status_of(outcome->status), "cannot %s model '%.255s': %s%s",
                  kind == ORDER_LOAD ? "load" : "unload", self->named, outcome->message,
                  outcome->status == NNS_NOT_FOUND
                      ? repository_nearest(self->api->models, self->named).hint
                      : "");
}

static void on_done(loader_order *order)
{
    ordering_call *self = CONTAINER_OF(order, ordering_call, order);
    answer(&self->call, order->kind, &order->outcome);
    free(self);
}

/* The name never becomes a path: it is only compared with those that a scan finds. */
static nns_status submit(const call *routed, order_kind kind, nns_error *err)
{
    TRY(check_order(&routed->request->body, err));
    if (routed->api->draining)
        return nns_fail(err, NNS_CANCELLED, "the server is stopping");
    ordering_call *self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory(err);
    *self = (ordering_call){{.kind = kind, .name = routed->named, .done = on_done}, *routed};
    loader_submit(routed->api->loader, &self->order);
    return NNS_OK;
}

static void handle_order(const call *self, order_kind kind)
{
    nns_error err;
    if (submit(self, kind, &err) != NNS_OK)
        answer(self, kind, &err);
}

void handle_load(const call *self)
{
    handle_order(self, ORDER_LOAD);
}

void handle_unload(const call *self)
{
    handle_order(self, ORDER_UNLOAD);
}
