#include "api/call.h"

#include <string.h>

#define GET "GET, HEAD"
#define POST "POST"

typedef struct route {
    const char *path;
    const char *methods;
    call_handler *handle;
    bool is_traffic;
} route;

static const route server_routes[] = {
    {.path = "/v2", .methods = GET, .handle = handle_server_metadata},
    {.path = "/v2/health/live", .methods = GET, .handle = handle_live},
    {.path = "/v2/health/ready", .methods = GET, .handle = handle_ready},
    {.path = "/metrics", .methods = GET, .handle = handle_metrics},
    {.path = "/v2/repository/index", .methods = POST, .handle = handle_repository_index},
    {.path = "/v2/repository/models/*/load", .methods = POST, .handle = handle_load},
    {.path = "/v2/repository/models/*/unload", .methods = POST, .handle = handle_unload},
    {.path = "", .methods = GET, .handle = handle_page},
    {0},
};

/* Below /v2/models/NAME, and below /v2/models/NAME/versions/VERSION. */
static const route model_routes[] = {
    {.path = "/infer", .methods = POST, .handle = handle_infer, .is_traffic = true},
    {.path = "", .methods = GET, .handle = handle_model_metadata},
    {.path = "/ready", .methods = GET, .handle = handle_model_ready},
    {.path = "/config", .methods = GET, .handle = handle_model_config},
    {.path = "/stats", .methods = GET, .handle = handle_model_stats},
    {.path = "/summary", .methods = GET ", " POST, .handle = handle_summary},
    {.path = "/profile", .methods = GET ", " POST, .handle = handle_profile},
    {0},
};

/* The segments of a path that nothing has matched yet. */
typedef struct path_rest {
    const char *const *segments;
    size_t count;
} path_rest;

/* Matches the start of `rest`, and on success moves past it. A "*" puts its segment in `any`. */
static bool take(path_rest *rest, const char *pattern, const char **any)
{
    path_rest at = *rest;
    for (; *pattern == '/'; at.segments++, at.count--) {
        size_t size = strcspn(++pattern, "/");
        if (at.count == 0)
            return false;
        if (*pattern == '*')
            *any = *at.segments;
        else if (strlen(*at.segments) != size || strncmp(*at.segments, pattern, size) != 0)
            return false;
        pattern += size;
    }
    *rest = at;
    return true;
}

static const route *find_route(const route *routes, path_rest path, const char **any)
{
    for (; routes->path; routes++) {
        path_rest rest = path;
        if (take(&rest, routes->path, any) && rest.count == 0)
            return routes;
    }
    return NULL;
}

static bool allows(const route *found, const char *method)
{
    for (const char *at = found->methods; *at != '\0'; at += strspn(at, ", ")) {
        size_t size = strcspn(at, ",");
        if (size == strlen(method) && strncmp(at, method, size) == 0)
            return true;
        at += size;
    }
    return false;
}

static void fail_unknown_model(const call *self, const char *name, const char *version)
{
    if (version && repository_find(self->api->models, name, NULL))
        call_fail(self, HTTP_NOT_FOUND, "model '%s' has no version '%.40s'", name, version);
    else
        call_fail(self, HTTP_NOT_FOUND, "there is no model '%.255s'", name);
}

void api_handle(const api *self, http_request *request)
{
    path_rest path = {request->segments, request->segment_count};
    const char *name = NULL, *version = NULL;
    if (take(&path, "/v2/models/*", &name))
        take(&path, "/versions/*", &version);

    call routed = {.api = self, .request = request};
    const route *found = find_route(name ? model_routes : server_routes, path, &routed.named);
    /* A model that is really called so comes first. */
    static const route all_stats = {.methods = GET, .handle = handle_all_stats};
    if (name && !version && path.count == 0 && strcmp(name, "stats") == 0 &&
        !repository_find(self->models, name, NULL)) {
        found = &all_stats;
        name = NULL;
    }
    routed.version = version;
    if (!found) {
        call_fail(&routed, HTTP_NOT_FOUND, "there is no route %.200s", request->path);
        return;
    }
    if (!allows(found, request->method)) {
        call_fail_method(&routed, found->methods);
        return;
    }
    routed.served = name ? repository_find(self->models, name, version) : NULL;
    routed.traffic = routed.served && found->is_traffic ? &routed.served->traffic : NULL;
    if (name && !routed.served)
        fail_unknown_model(&routed, name, version);
    else if (request->refusal_status)
        call_fail(&routed, request->refusal_status, "%s", request->refusal.message);
    else
        found->handle(&routed);
}
