/* The routes. */
#ifndef SERVER_API_API_H
#define SERVER_API_API_H

#include "access/access.h"
#include "http/http.h"
#include "service/repository.h"
#include "settings/settings.h"

/* What the routes work with. All of it is borrowed. */
typedef struct api {
    const settings *settings;
    nns_engine *engine;
    repository *models;
    scheduler *scheduler;
    sequences *sequences;
    http_server *http;
    access_rules *access;
    double start_time; /* in seconds since 1970 */
    bool loaded;       /* start-up loading has ended */
    bool draining;     /* it has been told to stop */
} api;

void api_handle(const api *self, http_request *request);

#endif
