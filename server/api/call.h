/* A request on its way through a route, and the ways to answer it. */
#ifndef SERVER_API_CALL_H
#define SERVER_API_CALL_H

#include "api/api.h"
#include "util/json.h"

#define CONTENT_JSON "application/json"

typedef struct call {
    const api *api;
    http_request *request;
    served_model *served; /* the model that the path names, if it names one */
    traffic *traffic;     /* that model's, if the request counts in it */
    bool names_version;   /* rather than leave it to the highest that is ready */
    const char *named;    /* the model to load or unload, which need not be served */
    role role;            /* what the client has shown that it may do */
} call;

/* Each handler answers once, at once or later. `self` lasts only until it returns. */
typedef void call_handler(const call *self);

call_handler handle_server_metadata, handle_live, handle_ready;
call_handler handle_model_metadata, handle_model_ready;
call_handler handle_infer, handle_predict, handle_summary, handle_profile;
call_handler handle_model_config, handle_model_stats, handle_all_stats;
call_handler handle_repository_index, handle_load, handle_unload;
call_handler handle_v1_list, handle_v1_status, handle_v1_metadata;
call_handler handle_metrics, handle_page, handle_openapi;

/* Sends the request's reply buffer, or an error if that could not be written. */
void call_reply(const call *self, const char *content_type, http_header extra);

/* Takes over `value`. */
void call_reply_json(const call *self, json_t *value);

/* Sends {"error": ...}, after the model's name if there is a model. */
void call_fail(const call *self, int status, const char *format, ...) PRINTF_LIKE(3);
void call_fail_with(const call *self, const nns_error *err);
void call_fail_not_ready(const call *self);
void call_fail_method(const call *self, const char *allowed);
void call_fail_access(const call *self, access_verdict verdict);

bool call_is_post(const call *self);

#endif
