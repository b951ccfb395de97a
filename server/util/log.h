/* One line for each event, on standard error, from any thread. */
#ifndef SERVER_UTIL_LOG_H
#define SERVER_UTIL_LOG_H

#include "util/json.h"

typedef enum log_format {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON,
    LOG_FORMAT_COMMAND, /* "nnservd: MESSAGE", the default, for commands that soon exit */
} log_format;

/*
 * Call it once, before any thread starts. With a server's format no caller waits for standard error
 * any more: a thread writes the lines, and those that it has no room for are dropped.
 */
void log_set_format(log_format format);

uint64_t log_lines_dropped(void);

/* Takes over `fields`, an object or NULL, whose members only the JSON format shows. */
void log_event(const char *level, json_t *fields, const char *format, ...) PRINTF_LIKE(3);

#define log_info(...) log_event("info", NULL, __VA_ARGS__)
#define log_warning(...) log_event("warning", NULL, __VA_ARGS__)
#define log_error(...) log_event("error", NULL, __VA_ARGS__)

#endif
