/* Protobuf's text format, read without a schema into a tree of fields. */
#ifndef SERVER_UTIL_TEXT_PROTO_H
#define SERVER_UTIL_TEXT_PROTO_H

#include "util/macros.h"

#include <nnservd.h>

#define TEXT_PROTO_MAX_BYTES ((size_t)256 << 10)
#define TEXT_PROTO_MAX_DEPTH 32

typedef enum proto_kind {
    PROTO_MESSAGE,
    PROTO_STRING,
    PROTO_WORD, /* a number, a boolean or the name of an enumerator */
} proto_kind;

/* A list gives one of these for each item, just as a repeated name does. */
typedef struct proto_field {
    const char *name;
    const char *text; /* of a word, or of a string with its escapes resolved; else "" */
    struct proto_field *first, *next;
    int line;
    proto_kind kind;
    bool taken; /* by the reader of the tree, who can then tell what it has passed over */
} proto_field;

/*
 * `root` is the outermost message. It borrows nothing from `text`, which need not end in a NUL.
 * Release it with free. Here and below, a failure's message starts with "line N".
 */
nns_status text_proto_parse(const char *text, size_t size, proto_field **root, nns_error *err);

/* The first field of that name in `message`, which may be NULL; then the one after `field`. */
proto_field *proto_first(const proto_field *message, const char *name);
proto_field *proto_next(const proto_field *field);
size_t proto_count(const proto_field *message, const char *name);

/* These take a field, if it holds what is asked for. For NULL they leave `value` as it is. */
nns_status proto_take(proto_field *field, proto_kind kind, nns_error *err);
nns_status proto_take_bool(proto_field *field, bool *value, nns_error *err);
nns_status proto_take_integer(proto_field *field, int64_t min, int64_t max, int64_t *value,
                              nns_error *err);

/* Takes a field that may not repeat. `field` is NULL if it is absent, or if `message` is. */
nns_status proto_take_one(const proto_field *message, const char *name, proto_kind kind,
                          proto_field **field, nns_error *err);

/* Fails with "line N: NAME: " before the message. */
nns_status proto_fail(const proto_field *field, nns_error *err, const char *format, ...)
    PRINTF_LIKE(3);

#endif
