/* A growing run of bytes. A failure to grow sticks, so writers check once, at the end. */
#ifndef SERVER_UTIL_BUFFER_H
#define SERVER_UTIL_BUFFER_H

#include "util/macros.h"

#include <nnservd.h>
#include <stdarg.h>
#include <stdio.h>

/* Up to this size, buffers are bounded by the number of connections, not by the budget. */
#define BUFFER_LARGEST_UNCHARGED (16 << 10)

/* Zeroed, it is empty. Release it with buffer_free. */
typedef struct buffer {
    nns_engine *engine; /* if set, a large buffer is charged to this engine's budget */
    char *data;         /* NULL, or followed by a NUL that `size` leaves out */
    size_t size;
    size_t capacity;
    size_t aligned_at; /* set while it is empty: the offset of a byte that any type can start at */
    nns_status status;
    size_t refused_bytes;
} buffer;

/* Returns room for `extra` more bytes, or NULL. buffer_commit takes in what was written there. */
char *buffer_reserve(buffer *self, size_t extra);
void buffer_commit(buffer *self, size_t written);

void buffer_append(buffer *self, const void *bytes, size_t size);
void buffer_puts(buffer *self, const char *text);
void buffer_printf(buffer *self, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(buffer *self, const char *format, va_list arguments);
void buffer_repeat(buffer *self, char byte, size_t count);

/* The contents as a string; never NULL. */
const char *buffer_text(const buffer *self);

/* Marks the contents as incomplete, because something that was to be written could not be made. */
void buffer_fail(buffer *self);
nns_status buffer_check(const buffer *self, nns_error *err);

/* Leaves an empty buffer with the same engine. */
void buffer_free(buffer *self);

/* Frees a buffer that helped to write `out`, and hands on its failure. */
void buffer_free_scratch(buffer *scratch, buffer *out);

#endif
