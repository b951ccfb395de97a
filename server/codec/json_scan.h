/* Finds where the parts of a JSON text end, without parsing them. Their readers judge the rest. */
#ifndef SERVER_CODEC_JSON_SCAN_H
#define SERVER_CODEC_JSON_SCAN_H

#include <stdbool.h>
#include <stddef.h>

#define JSON_SPACES " \t\r\n"

/* What is left of a text. A NUL must follow it, at `end` or later. */
typedef struct json_span {
    const char *at, *end;
} json_span;

static inline size_t json_span_size(json_span span)
{
    return (size_t)(span.end - span.at);
}

/* Moves past spaces, and then past `token` if that comes next. */
bool json_take(json_span *rest, const char *token);

/* The first byte that is no space and opens no list, or NUL. */
char json_first_leaf(json_span text);

/* From a string's opening quote to just past its closing one, or to `end`. */
const char *json_skip_string(const char *at, const char *end);

/* Moves past the value of an object's member. False if there is none, or it does not end. */
bool json_take_value(json_span *rest, json_span *value);

#endif
