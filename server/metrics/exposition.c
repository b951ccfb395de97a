#include "metrics/exposition.h"

#include "util/text.h"

#include <inttypes.h>

void exposition_label(buffer *labels, const char *name, const char *value)
{
    buffer printable = {0};
    text_append_printable(&printable, value);
    buffer_printf(labels, "%s%s=\"", labels->size > 0 ? "," : "", name);
    for (const char *at = buffer_text(&printable); *at != '\0'; at++) {
        buffer_puts(labels, *at == '"' || *at == '\\' ? "\\" : "");
        buffer_append(labels, at, 1);
    }
    buffer_puts(labels, "\"");
    buffer_free_scratch(&printable, labels);
}

void exposition_family(buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void exposition_sample(buffer *out, const char *name, const char *labels, double value)
{
    if (*labels == '\0')
        buffer_printf(out, "%s %.16g\n", name, value);
    else
        buffer_printf(out, "%s{%s} %.16g\n", name, labels, value);
}

void exposition_histogram(buffer *out, const char *name, const char *labels,
                          const histogram *values, const histogram_bounds *bounds)
{
    uint64_t total = 0;
    for (size_t i = 0; i < bounds->count; i++) {
        total += values->in_bucket[i];
        buffer_printf(out, "%s_bucket{%s,le=\"%g\"} %" PRIu64 "\n", name, labels, bounds->upper[i],
                      total);
    }
    total += values->in_bucket[bounds->count];
    buffer_printf(out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels, total);
    buffer_printf(out, "%s_sum{%s} %.16g\n", name, labels, values->sum);
    buffer_printf(out, "%s_count{%s} %" PRIu64 "\n", name, labels, total);
}

void exposition_single(buffer *out, const char *name, const char *type, const char *help,
                       double value)
{
    exposition_family(out, name, type, help);
    exposition_sample(out, name, "", value);
}
