/* The API's description: openapi.json, and each model's route once more with a version. */
#include "api/call.h"
#include "api/embed.h"

#include <stdio.h>
#include <string.h>

#define MODEL "/models/{model}"
#define VERSION "/versions/{version}"
#define API_PREFIX "/v2" /* or /v1 */

EMBED(openapi_text, FILE_BYTES("api/openapi.json"));

static json_t *with_version(json_t *path_item)
{
    json_t *model = json_array_get(json_object_get(path_item, "parameters"), 0);
    json_t *version = json_pack("{ss}", "$ref", "#/components/parameters/version");
    json_t *copy = json_pack("{s[Oo]}", "parameters", model, version);
    /* json_object_update_missing does not tell of a member for which it had no memory. */
    for (void *at = json_object_iter(path_item); at; at = json_object_iter_next(path_item, at)) {
        const char *key = json_object_iter_key(at);
        if (!json_object_get(copy, key))
            copy = json_with_member(copy, key, json_incref(json_object_iter_value(at)));
    }
    return copy;
}

static json_t *all_paths(json_t *written)
{
    json_t *paths = json_object();
    for (void *at = json_object_iter(written); at; at = json_object_iter_next(written, at)) {
        const char *path = json_object_iter_key(at), *model = strstr(path, MODEL);
        paths = json_with_member(paths, path, json_incref(json_object_iter_value(at)));
        if (!model || model != path + strlen(API_PREFIX))
            continue;
        char versioned[128];
        const char *rest = model + strlen(MODEL);
        snprintf(versioned, sizeof versioned, "%.*s" VERSION "%s", (int)(rest - path), path, rest);
        paths = json_with_member(paths, versioned, with_version(json_object_iter_value(at)));
    }
    return paths;
}

void handle_openapi(const call *self)
{
    json_t *root = NULL;
    nns_error err;
    if (nns_json_parse(openapi_text, strlen(openapi_text), 0, &root, NULL, &err) != NNS_OK) {
        call_fail_with(self, &err);
        return;
    }
    json_t *info = json_incref(json_object_get(root, "info"));
    root = json_with_member(root, "paths", all_paths(json_object_get(root, "paths")));
    info = json_with_member(info, "version", json_string(NNS_VERSION));
    self->request->reply.engine = NULL; /* it must be readable when the budget is spent, too */
    call_reply_json(self, json_with_member(root, "info", info));
}
