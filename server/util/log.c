#include "util/log.h"

#include "util/figure.h"
#include "util/log_queue.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static log_format chosen_format = LOG_FORMAT_COMMAND;
static bool is_queued;

static void report_dropped(uint64_t count)
{
    log_warning("%" PRIu64 " log line%s dropped, since standard error was not read", count,
                count == 1 ? " was" : "s were");
}

void log_set_format(log_format format)
{
    chosen_format = format;
    is_queued = format != LOG_FORMAT_COMMAND && log_queue_start(report_dropped);
}

uint64_t log_lines_dropped(void)
{
    return log_queue_dropped();
}

static figure timestamp(void)
{
    struct timespec now;
    struct tm utc;
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &utc);

    figure stamp;
    size_t length = strftime(stamp.text, sizeof stamp.text, "%FT%T", &utc);
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%03dZ",
             (int)(now.tv_nsec / 1000000));
    return stamp;
}

/* In ASCII, since some readers end a line at U+0085 or U+2028. */
static void write_json(buffer *line, const char *level, json_t *fields, const char *message)
{
    json_t *event = json_pack("{ss ss so}", "time", timestamp().text, "level", level, "message",
                              json_of_text(message));
    if (fields && json_object_update(event, fields) != 0)
        buffer_fail(line);
    json_write_ascii(line, event);
}

static void write_text(buffer *line, const char *level, const char *message)
{
    if (chosen_format == LOG_FORMAT_COMMAND)
        buffer_puts(line, "nnservd: ");
    else
        buffer_printf(line, "%s %s: ", timestamp().text, level);
    text_append_printable(line, message);
}

static const char *no_memory_line(void)
{
    return chosen_format == LOG_FORMAT_JSON
               ? "{\"level\":\"error\",\"message\":\"no memory for a log line\"}\n"
               : "nnservd: no memory for a log line\n";
}

void log_event(const char *level, json_t *fields, const char *format, ...)
{
    buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);

    buffer line = {0};
    if (chosen_format == LOG_FORMAT_JSON)
        write_json(&line, level, fields, buffer_text(&message));
    else
        write_text(&line, level, buffer_text(&message));
    buffer_puts(&line, "\n");
    buffer_free_scratch(&message, &line);

    const char *text = line.status == NNS_OK ? line.data : no_memory_line();
    if (is_queued)
        log_queue_add(text, strcmp(level, "info") != 0);
    else
        fputs(text, stderr);
    buffer_free(&line);
    json_decref(fields);
}
