#include "report/fields.h"
#include "report/findings.h"
#include "report/writers.h"
#include "util/figure.h"
#include "util/table.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LISTED_LAYERS_WIDTH = 32, /* past this, fitted text names the first layer and counts the rest */
    KERNELS_ON_A_PAGE = 24,
    SLOWEST_SHOWN = 8,
    MODULES_ON_A_PAGE = 32,
    DEEPEST_MODULE = 16,
};

#define LEAST_MODULE_SHARE 0.01

static const table_column kernel_columns[] = {
    {.heading = "Kernel", .may_cut = true, .least_width = 14},
    {.heading = "Implementation", .may_cut = true, .least_width = 24, .spare = 2},
    {.heading = "Inputs", .wrap_width = 36, .least_width = 24, .spare = 9},
    {.heading = "Outputs", .wrap_width = 20, .spare = 7},
    {.heading = "Calls", .align_right = true, .spare = 1},
    {.heading = "Mean", .align_right = true},
    {.heading = "Spread", .align_right = true, .spare = 4},
    {.heading = "Share", .align_right = true},
    {.heading = "GFLOP/s", .align_right = true, .spare = 1},
    {.heading = "Of peak", .align_right = true, .spare = 3},
    {.heading = "Bound", .spare = 3},
    {.heading = "Moved", .align_right = true, .spare = 6},
    {.heading = "Live", .align_right = true, .spare = 8},
    {.heading = "Waiting", .align_right = true, .spare = 5},
    {.heading = "Layers", .may_cut = true, .least_width = 28},
};

static const table_column phase_columns[] = {
    {.heading = "Request"},
    {.heading = "Min", .align_right = true},
    {.heading = "Median", .align_right = true},
    {.heading = "Mean", .align_right = true},
    {.heading = "p99", .align_right = true},
    {.heading = "Share", .align_right = true},
};

static void add_shapes(table *rows, const nns_shape *shapes, size_t count)
{
    buffer text = {0};
    for (size_t i = 0; i < count; i++)
        field_add_shape(&text, &shapes[i]);
    table_cell_take(rows, &text);
}

static void add_share_and_rate(table *rows, const nns_profile *profile, uint64_t mean_ns,
                               double gflops)
{
    table_cell(rows, figure_share((double)mean_ns, (double)profile->total_ns.mean).text);
    figure rate = {0};
    if (gflops > 0)
        snprintf(rate.text, sizeof rate.text, "%.1f", gflops);
    table_cell(rows, rate.text);
}

static void add_layers(table *rows, const nns_kernel_profile *kernel)
{
    buffer text = {0};
    field_append_names(&text, kernel->layers, kernel->layer_count);
    if (rows->width > 0 && text.size > LISTED_LAYERS_WIDTH && kernel->layer_count > 1) {
        buffer_free_scratch(&text, &rows->cells);
        buffer_printf(&text, "%s +%zu", kernel->layers[0], kernel->layer_count - 1);
    }
    table_cell_take(rows, &text);
}

static void add_kernel(table *rows, const nns_profile *profile, const nns_kernel_profile *kernel)
{
    bool computes = !field_is_executor(kernel);
    table_cell(rows, kernel->name);
    table_cell(rows, kernel->implementation);
    add_shapes(rows, kernel->input_shapes, kernel->input_count);
    add_shapes(rows, kernel->output_shapes, kernel->output_count);
    table_cell(rows, kernel->calls != 1 ? figure_count((int64_t)kernel->calls).text : "");
    table_cell(rows, figure_duration(kernel->time_ns.mean).text);
    table_cell(rows, figure_duration(kernel->time_ns.p99 - kernel->time_ns.min).text);
    add_share_and_rate(rows, profile, kernel->time_ns.mean, kernel->gflops);
    table_cell(rows, figure_share(kernel->peak_fraction, 1).text);
    table_cell(rows, computes ? field_bound(kernel) : "");
    table_cell(rows, computes ? figure_bytes(kernel->bytes_moved).text : "");
    table_cell(rows, figure_bytes(kernel->total_bytes).text);
    table_cell(rows, figure_share((double)kernel->wait_ns, (double)kernel->time_ns.mean).text);
    add_layers(rows, kernel);
}

static void write_kernels(buffer *out, const nns_profile *profile, size_t width)
{
    table rows = table_begin(kernel_columns, COUNT_OF(kernel_columns));
    rows.width = width;
    for (size_t i = 0; i < profile->kernel_count; i++)
        add_kernel(&rows, profile, &profile->kernels[i]);
    buffer_puts(out, "\n");
    table_end(&rows, out);
}

/* Of two that take the same time, the earlier counts as the slower. */
static bool is_slower(const nns_kernel_profile *a, const nns_kernel_profile *b)
{
    return a->time_ns.mean > b->time_ns.mean || (a->time_ns.mean == b->time_ns.mean && a < b);
}

static void write_slowest(buffer *out, const nns_profile *profile, size_t width)
{
    table rows = table_begin(kernel_columns, COUNT_OF(kernel_columns));
    rows.width = width;
    const nns_kernel_profile *end = profile->kernels + profile->kernel_count, *shown = NULL;
    for (int place = 0; place < SLOWEST_SHOWN; place++) {
        const nns_kernel_profile *next = NULL;
        for (const nns_kernel_profile *kernel = profile->kernels; kernel < end; kernel++)
            if ((!shown || is_slower(shown, kernel)) && (!next || is_slower(kernel, next)))
                next = kernel;
        if (next)
            add_kernel(&rows, profile, shown = next);
    }
    buffer_puts(out, "\nThe slowest of those:\n");
    table_end(&rows, out);
}

/* Which totals a table shows. */
typedef struct selection {
    int depth;
    double least_ns;
} selection;

static bool is_selected(const nns_profile_total *total, selection by)
{
    return total->depth <= by.depth && (double)total->mean_ns >= by.least_ns;
}

static void write_totals(buffer *out, const nns_profile *profile, const char *heading,
                         const nns_profile_total *totals, size_t count, selection by, size_t width)
{
    const table_column columns[] = {
        {.heading = heading, .may_cut = true, .least_width = 28},
        {.heading = "Calls", .align_right = true},
        {.heading = "Mean", .align_right = true},
        {.heading = "Share", .align_right = true},
        {.heading = "GFLOP/s", .align_right = true},
    };
    table rows = table_begin(columns, COUNT_OF(columns));
    rows.width = width;
    const char *outer[DEEPEST_MODULE + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        const nns_profile_total *total = &totals[i];
        if (!is_selected(total, by))
            continue;
        buffer name = {0};
        buffer_printf(&name, "%*s%s", 2 * (total->depth - 1), "",
                      total->name[0] ? field_name_within(total->name, outer[total->depth - 1])
                                     : "(in none)");
        outer[total->depth] = total->name;
        table_cell_take(&rows, &name);
        table_cell(&rows, figure_count((int64_t)total->calls).text);
        table_cell(&rows, figure_duration(total->mean_ns).text);
        add_share_and_rate(&rows, profile, total->mean_ns, total->gflops);
    }
    buffer_puts(out, "\n");
    table_end(&rows, out);
}

/* As many levels as make one page, of the modules that take any time to speak of. */
static selection select_modules(const nns_profile *profile)
{
    selection by = {DEEPEST_MODULE, LEAST_MODULE_SHARE * (double)profile->total_ns.mean};
    for (; by.depth > 1; by.depth--) {
        size_t count = 0;
        for (size_t i = 0; i < profile->by_module_count; i++)
            count += is_selected(&profile->by_module[i], by);
        if (count <= MODULES_ON_A_PAGE)
            break;
    }
    return by;
}

static void write_requests(buffer *out, const request_stats *requests)
{
    static const char *const phases[PHASE_COUNT] = {"queue", "decode", "compute", "encode"};
    double whole = 0;
    for (int i = 0; i < PHASE_COUNT; i++)
        whole += (double)requests->ns[i].mean;
    table rows = table_begin(phase_columns, COUNT_OF(phase_columns));
    for (int i = 0; i < PHASE_COUNT; i++) {
        const nns_time_stats *ns = &requests->ns[i];
        table_cell(&rows, phases[i]);
        table_cell(&rows, figure_duration(ns->min).text);
        table_cell(&rows, figure_duration(ns->median).text);
        table_cell(&rows, figure_duration(ns->mean).text);
        table_cell(&rows, figure_duration(ns->p99).text);
        table_cell(&rows, figure_share((double)ns->mean, whole).text);
    }
    buffer_printf(out, "\nThe last %zu of %s request%s:\n", requests->sampled,
                  figure_count((int64_t)requests->count).text, text_plural(requests->count));
    table_end(&rows, out);
}

static void write_run(buffer *out, const nns_profile *profile, size_t width)
{
    const nns_time_stats *run = &profile->total_ns;
    buffer text = {0};
    buffer_puts(out, "\n");
    buffer_printf(&text, "min %s, median %s, mean %s, p99 %s", figure_duration(run->min).text,
                  figure_duration(run->median).text, figure_duration(run->mean).text,
                  figure_duration(run->p99).text);
    text_append_paragraph(out, "One run           ", &text, width);
    uint64_t wait_ns = field_wait_ns(profile);
    if (wait_ns > 0)
        buffer_printf(out, "Waiting           %s (%s), for other threads\n",
                      figure_duration(wait_ns).text,
                      figure_share((double)wait_ns, (double)run->mean).text);
    buffer_printf(out, "Peak activations  %s\n", figure_bytes(profile->peak_bytes).text);
    size_t idle = profile->layers_without_kernel_count;
    if (idle > 0) {
        buffer_printf(&text, "%zu layer%s: views, folded away, or not needed", idle,
                      text_plural(idle));
        text_append_paragraph(out, "Without a kernel  ", &text, width);
    }
}

void profile_write_text(buffer *out, const char *model, const nns_profile *profile,
                        const request_stats *requests, size_t width)
{
    buffer text = {0};
    buffer_printf(&text, "%s: %" PRIu64 " run%s on %d thread%s, %s", model, profile->runs,
                  text_plural(profile->runs), profile->threads,
                  text_plural((uint64_t)profile->threads), nns_isa_name(profile->isa));
    text_append_paragraph(out, "Model ", &text, width);
    if (profile->runs == 0) {
        buffer_puts(out, "No infer request has run yet. POST here to profile made-up input.\n");
        return;
    }

    write_kernels(out, profile, width);
    if (profile->kernel_count > KERNELS_ON_A_PAGE)
        write_slowest(out, profile, width);
    write_totals(out, profile, "Kernel", profile->by_kernel, profile->by_kernel_count,
                 (selection){.depth = 1}, width);
    if (profile->by_module_count > 1)
        write_totals(out, profile, "Module", profile->by_module, profile->by_module_count,
                     select_modules(profile), width);
    if (requests && requests->sampled > 0)
        write_requests(out, requests);
    write_run(out, profile, width);
    findings_write_text(out, profile_findings(profile, requests),
                        "Nothing stands out: the time goes to arithmetic on fast kernels.", width);
}
