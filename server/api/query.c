#include "api/query.h"

#include "util/fail.h"

#include <string.h>

typedef struct reading {
    const option *rows;
    query_rule rule;
    void *values;
} reading;

static nns_status refuse_key(const option *rows, const char *key, nns_error *err)
{
    nns_nearest nearest = {.mistaken = key};
    options_offer_names(rows, &nearest);
    buffer names = {0};
    for (const option *row = rows; row->name; row++)
        buffer_printf(&names, "%s%s", row > rows ? ", " : "", row->name);
    nns_fail(err, NNS_BAD_INPUT, "expected query parameters among %s, got \"%.40s\"%s",
             buffer_text(&names), key, nearest.hint);
    buffer_free(&names);
    return NNS_BAD_INPUT;
}

static nns_status set_parameter(void *context, const char *key, const char *value, nns_error *err)
{
    const reading *self = context;
    const option *row = option_find(self->rows, key, strlen(key));
    if (*key == '\0' || (self->rule == QUERY_LENIENT && (!row || *value == '\0')))
        return NNS_OK;
    if (!row)
        return refuse_key(self->rows, key, err);
    if (option_set(row, self->values, value, err) != NNS_OK)
        return nns_fail_within(err, "%s", row->name);
    return NNS_OK;
}

nns_status query_read(http_request *request, const option *rows, query_rule rule, void *values,
                      nns_error *err)
{
    TRY(options_init(rows, values, err));
    return http_request_query(request, set_parameter, &(reading){rows, rule, values}, err);
}
