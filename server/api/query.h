/* Reads a request's query parameters as options. */
#ifndef SERVER_API_QUERY_H
#define SERVER_API_QUERY_H

#include "http/http.h"
#include "settings/option.h"

typedef enum query_rule {
    QUERY_STRICT,
    QUERY_LENIENT, /* ignores unknown parameters, as gateways add, and blank ones, as forms do */
} query_rule;

/* `values` is zeroed. Release it with options_free, also after a failure. */
nns_status query_read(http_request *request, const option *rows, query_rule rule, void *values,
                      nns_error *err);

#endif
