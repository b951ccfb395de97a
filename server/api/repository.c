/* Triton's model repository extension. */
#include "api/call.h"

/* A tree of JSON is far larger than its text, and this one is made on the loop. */
#define LONGEST_BODY 4096

static nns_status read_only_ready(const buffer *body, bool *only_ready, nns_error *err)
{
    int wanted = false;
    if (body->size > LONGEST_BODY)
        return nns_fail(err, NNS_BAD_INPUT, "expected a body of at most %d bytes, got %zu",
                        LONGEST_BODY, body->size);
    if (body->size > 0) {
        json_t *root = json_loadb(body->data, body->size, 0, NULL);
        int failed = json_unpack(root, "{s?b}", "ready", &wanted);
        json_decref(root);
        if (failed)
            return nns_fail(err, NNS_BAD_INPUT,
                            "expected no body, or {\"ready\": true or false}, got %.80s",
                            buffer_text(body));
    }
    *only_ready = wanted;
    return NNS_OK;
}

static json_t *index_entry(const served_model *served)
{
    const char *state = served->loading ? "LOADING" : "UNAVAILABLE";
    json_t *entry = json_pack("{so ss ss}", "name", json_of_text(served->name), "version",
                              served->version, "state", served->ready ? "READY" : state);
    if (served->ready)
        return entry;
    return json_with_member(entry, "reason", json_of_text(served->why_not_ready.message));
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

void handle_load(const call *self)
{
    call_fail(self, HTTP_NOT_FOUND, "there is no route %.200s", self->request->path);
}

void handle_unload(const call *self)
{
    call_fail(self, HTTP_NOT_FOUND, "there is no route %.200s", self->request->path);
}
