/* gzip and deflate, from one buffer to another. */
#ifndef SERVER_HTTP_CODING_H
#define SERVER_HTTP_CODING_H

#include "util/buffer.h"

typedef enum coding {
    CODING_IDENTITY,
    CODING_GZIP,
    CODING_DEFLATE, /* in zlib's framing */
    CODING_UNKNOWN,
} coding;

const char *coding_name(coding named);

/* Of a Content-Encoding header, or NULL. */
coding coding_of_body(const char *content_encoding);

/* What a client has chosen for its reply, rather than merely allowed. Either may be NULL. */
coding coding_of_reply(const char *accept_encoding, const char *user_agent);

/*
 * Replaces `body` with what it stands for. If either is over `most_bytes`, the status is
 * NNS_TOO_LARGE and `*is_excess` is set; such a body takes at most four times its own size.
 */
nns_status coding_inflate(buffer *body, coding used, size_t most_bytes, bool *is_excess,
                          nns_error *err);

/* Replaces `body`, unless there is no memory for that. */
bool coding_deflate(buffer *body, coding wanted);

#endif
