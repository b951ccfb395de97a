/* Untrusted bytes as text: escaped, measured, wrapped and read. */
#ifndef SERVER_UTIL_TEXT_H
#define SERVER_UTIL_TEXT_H

#include "util/buffer.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Has the C library read UTF-8. Call it once, before any thread starts. */
void text_init(void);

/* Appends `bytes` with \xNN in place of whatever is not UTF-8. */
void text_append_valid(buffer *out, const char *bytes);

/* The same, and also in place of whatever could steer a terminal or start a new line. */
void text_append_printable(buffer *out, const char *bytes);

/* The terminal columns that `size` bytes of printable text take. */
size_t text_width(const char *text, size_t size);

/* How many bytes of printable text fit `width`; but at least one character's. */
size_t text_fitting(const char *text, size_t size, size_t width);

/*
 * Appends `label`, then `text`, printable and wrapped to `width` beside it, and ends the line. A
 * width of 0 is no limit. Frees `text`.
 */
void text_append_paragraph(buffer *out, const char *label, buffer *text, size_t width);

/* Reads the digits at `*cursor` and moves past them. False if there are none, or too many. */
bool text_read_count(const char **cursor, uint64_t *count);

/* Whether `text` is digits and nothing else. */
bool text_to_count(const char *text, uint64_t *count);

/* "s", unless there is one. */
const char *text_plural(uint64_t count);

#endif
