/* A profile's latest run in Chrome's trace event format, with a track for each thread. */
#include "report/fields.h"
#include "report/writers.h"

#define NS_PER_US 1e3

/* One at a time, since a tree of them all would be many times the size of its text. */
static void write_event(buffer *out, json_t *event)
{
    buffer_puts(out, ",\n");
    json_write(out, json_with_member(event, "pid", json_integer(1)));
}

static void name_track(buffer *out, int thread)
{
    json_t *name = thread > 0 ? json_sprintf("helper %d", thread) : json_string("request");
    write_event(out, json_pack("{ss ss si s{so}}", "name", "thread_name", "ph", "M", "tid",
                               1 + thread, "args", "name", name));
}

/* A kernel's first span tells all about it, and the others only its place and layers. */
static void write_span(buffer *out, const nns_profile *profile, const nns_profile_span *span,
                       bool is_first)
{
    const nns_kernel_profile *kernel = &profile->kernels[span->kernel];
    json_t *args =
        is_first ? field_kernel(profile, kernel)
                 : json_pack("{so}", "layers", json_of_texts(kernel->layers, kernel->layer_count));
    /* clang-format off */
    write_event(out, json_pack(
        "{ss ss ss si sf sf so}",
        "name", span->waiting ? "waiting" : kernel->name,
        "cat", span->waiting ? "wait" : span->thread > 0 ? "help" : "kernel",
        "ph", "X",
        "tid", 1 + span->thread,
        "ts", (double)span->start_ns / NS_PER_US,
        "dur", (double)span->duration_ns / NS_PER_US,
        "args", json_with_member(args, "kernel", json_integer((json_int_t)span->kernel))));
    /* clang-format on */
}

void profile_write_trace(buffer *out, const char *model, const nns_profile *profile)
{
    buffer_puts(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    json_write(out, json_pack("{ss ss si s{so}}", "name", "process_name", "ph", "M", "pid", 1,
                              "args", "name", json_of_text(model)));
    size_t described = 0;
    for (size_t i = 0; i < profile->span_count; i++) {
        const nns_profile_span *span = &profile->spans[i];
        bool is_first = span->thread == 0 && !span->waiting && span->kernel >= described;
        described = is_first ? span->kernel + 1 : described;
        write_span(out, profile, span, is_first);
    }
    /* Live traffic leaves only each kernel's time. */
    for (size_t i = 0; i < profile->kernel_count && profile->span_count == 0; i++) {
        const nns_kernel_profile *kernel = &profile->kernels[i];
        nns_profile_span span = {i, 0, false, kernel->last_start_ns, kernel->last_duration_ns};
        write_span(out, profile, &span, true);
    }
    int helpers = profile->span_count > 0 ? profile->spans[profile->span_count - 1].thread : 0;
    for (int thread = 0; thread <= helpers; thread++)
        name_track(out, thread);
    buffer_puts(out, "]}\n");
}
