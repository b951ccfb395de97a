#include "api/admission.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define GET "GET, HEAD"
#define POST "POST"

/* What a route may inflate on the loop. */
#define LARGEST_INFLATED_BYTES (256 << 10)

typedef struct route {
    const char *path;
    const char *methods;
    call_handler *handle;
    role least_role;
    enum {
        ON_LOOP,
        ON_WORKER,
        AS_TRAFFIC, /* on a worker too, and it counts in the model's metrics */
    } runs;
} route;

/* tests/server/test_access.py reads these tables, and tries each row with each role. */
static const route server_routes[] = {
    {"/v2", GET, handle_server_metadata, ROLE_INFER, ON_LOOP},
    {"/v2/health/live", GET, handle_live, ROLE_NONE, ON_LOOP},
    {"/v2/health/ready", GET, handle_ready, ROLE_NONE, ON_LOOP},
    {"/metrics", GET, handle_metrics, ROLE_INSPECT, ON_LOOP},
    {"/v2/models/stats", GET, handle_all_stats, ROLE_INSPECT, ON_LOOP},
    {"/v2/repository/index", POST, handle_repository_index, ROLE_INFER, ON_LOOP},
    {"/v2/repository/models/*/load", POST, handle_load, ROLE_ADMIN, ON_LOOP},
    {"/v2/repository/models/*/unload", POST, handle_unload, ROLE_ADMIN, ON_LOOP},
    {"/v1/models", GET, handle_v1_list, ROLE_INFER, ON_LOOP},
    {"/openapi.json", GET, handle_openapi, ROLE_INFER, ON_LOOP},
    {"", GET, handle_page, ROLE_NONE, ON_LOOP},
    {0},
};

/* Below /v2/models/NAME, and below /v2/models/NAME/versions/VERSION. */
static const route model_routes[] = {
    {"/infer", POST, handle_infer, ROLE_INFER, AS_TRAFFIC},
    {"", GET, handle_model_metadata, ROLE_INFER, ON_LOOP},
    {"/ready", GET, handle_model_ready, ROLE_INFER, ON_LOOP},
    {"/config", GET, handle_model_config, ROLE_INFER, ON_LOOP},
    {"/stats", GET, handle_model_stats, ROLE_INSPECT, ON_LOOP},
    {"/summary", GET ", " POST, handle_summary, ROLE_INSPECT, ON_WORKER},
    {"/profile", GET ", " POST, handle_profile, ROLE_INSPECT, ON_WORKER},
    {0},
};

/* The same below /v1, for the clients of TensorFlow Serving. */
static const route v1_model_routes[] = {
    {":predict", POST, handle_predict, ROLE_INFER, AS_TRAFFIC},
    {"", GET, handle_v1_status, ROLE_INFER, ON_LOOP},
    {"/metadata", GET, handle_v1_metadata, ROLE_INFER, ON_LOOP},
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
    for (; *pattern != '\0'; at.segments++, at.count--) {
        pattern += *pattern == '/';
        size_t size = strcspn(pattern, "/");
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
        call_fail(self, HTTP_NOT_FOUND, "there is no model '%.255s'%s", name,
                  repository_nearest(self->api->models, name).hint);
}

typedef struct destination {
    const route *route;  /* or NULL */
    const char *name;    /* of the model that a model route is for */
    const char *version; /* as the path gives it, or NULL */
    served_model *served;
    char before_verb[NAME_MAX + 2]; /* of NAME:predict; what is cut short to fit names nothing */
} destination;

/* Makes a verb a segment of its own, in `segments`. Any other colon belongs to a model's name. */
static path_rest split_verb(destination *found, path_rest path, const char **segments)
{
    static const char *const verbs[] = {":predict", ":classify", ":regress", ":explain"};
    const char *last = path.segments[path.count - 1], *colon = strrchr(last, ':');
    for (size_t i = 0; colon && i < COUNT_OF(verbs); i++) {
        if (strcmp(colon, verbs[i]) != 0)
            continue;
        snprintf(found->before_verb, sizeof found->before_verb, "%.*s", (int)(colon - last), last);
        memcpy(segments, path.segments, path.count * sizeof *segments);
        segments[path.count - 1] = found->before_verb;
        segments[path.count] = verbs[i];
        return (path_rest){segments, path.count + 1};
    }
    return path;
}

static void resolve(call *self, destination *found)
{
    const repository *models = self->api->models;
    const path_rest whole = {self->request->segments, self->request->segment_count};
    path_rest rest = whole;
    const char *segments[HTTP_MAX_SEGMENTS + 1];
    bool is_v1 = take(&rest, "/v1/models", &found->name) && rest.count > 0;
    rest = is_v1 ? split_verb(found, rest, segments) : whole;
    if (take(&rest, is_v1 ? "/*" : "/v2/models/*", &found->name)) {
        take(&rest, "/versions/*", &found->version);
        found->route = find_route(is_v1 ? v1_model_routes : model_routes, rest, &self->named);
        found->served = repository_find(models, found->name, found->version);
    }
    /* A model that is really called "stats" comes first. */
    const route *general = found->served ? NULL : find_route(server_routes, whole, &self->named);
    if (general)
        *found = (destination){.route = general};
}

/* Clients put keys into paths. So where there are keys, a path shows only if we know its words. */
static const char *path_to_show(const call *self, const destination *found, bool is_allowed)
{
    const access_rules *access = self->api->access;
    if (!access_has_keys(access))
        return self->request->path;
    if (!found->route)
        return "(unknown)";
    bool is_known = found->name
                        ? found->served != NULL
                        : !self->named || (is_allowed && !access_is_key(access, self->named));
    return is_known ? self->request->path : "(of an unknown model)";
}

static bool names_a_key(const call *self, const destination *found)
{
    const char *const words[] = {found->name, found->version, self->named};
    for (size_t i = 0; !found->served && i < COUNT_OF(words); i++) {
        if (words[i] && access_is_key(self->api->access, words[i]))
            return true;
    }
    return false;
}

/* Fills in the call, or answers it and returns NULL. Keys come before anything else shows. */
static const route *let_in(call *self)
{
    http_request *request = self->request;
    access_rules *access = self->api->access;
    destination found = {0};
    resolve(self, &found);
    access_verdict verdict =
        access_judge(access, request, found.route ? found.route->least_role : ROLE_INFER);
    self->role = verdict.held;
    request->logged_path = path_to_show(self, &found, verdict.status == 0);
    if (access_has_keys(access) && verdict.held != ROLE_NONE)
        request->logged_role = role_name(verdict.held);

    if (verdict.status) {
        call_fail_access(self, verdict);
    } else if (!found.route) {
        call_fail(self, HTTP_NOT_FOUND, "there is no route %.200s", request->logged_path);
    } else if (!allows(found.route, request->method)) {
        call_fail_method(self, found.route->methods);
    } else if (names_a_key(self, &found)) {
        call_fail(self, HTTP_BAD_REQUEST, "expected a model in the path, got a key");
    } else if (found.name && !found.served) {
        fail_unknown_model(self, found.name, found.version);
    } else {
        self->served = found.served;
        self->names_version = found.version != NULL;
        self->traffic = found.route->runs == AS_TRAFFIC ? &found.served->traffic : NULL;
        return found.route;
    }
    return NULL;
}

/* Returns whether there was a refusal to send. */
static bool send_refusal(const call *self)
{
    const http_request *request = self->request;
    if (request->refusal_status)
        call_fail(self, request->refusal_status, "%s", request->refusal.message);
    return request->refusal_status != 0;
}

void api_admit(const api *self, http_request *request)
{
    call routed = {.api = self, .request = request};
    if (!let_in(&routed))
        return;
    if (routed.traffic && !request->refusal_status)
        admission_check(&routed, request->declared_size);
    send_refusal(&routed);
}

/* Models and keys may have changed while the body came, so it is all asked again. */
void api_handle(const api *self, http_request *request)
{
    call routed = {.api = self, .request = request};
    const route *found = let_in(&routed);
    if (!found || send_refusal(&routed))
        return;
    nns_error err;
    if (found->runs == ON_LOOP &&
        http_request_inflate(request, LARGEST_INFLATED_BYTES, &err) != NNS_OK)
        call_fail_with(&routed, &err);
    else
        found->handle(&routed);
}
