/* The routes. */
#ifndef SERVER_API_API_H
#define SERVER_API_API_H

#include "access/access.h"
#include "http/http.h"
#include "service/loader.h"
#include "settings/settings.h"

/* What the routes work with. All of it is borrowed. */
typedef struct api {
    const settings *settings;
    nns_engine *engine;
    repository *models;
    loader *loader; /* not to be used once `draining` is set */
    scheduler *scheduler;
    sequences *sequences;
    http_server *http;
    access_rules *access;
    double start_time; /* in seconds since 1970 */
    bool loaded;       /* start-up loading has ended */
    bool draining;     /* it has been told to stop */
} api;

/* For a request whose body is still to come. It answers at once if that need not be kept. */
void api_admit(const api *self, http_request *request);

void api_handle(const api *self, http_request *request);

#endif
