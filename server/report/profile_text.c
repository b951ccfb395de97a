#include "report/fields.h"
#include "report/writers.h"
#include "util/table.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const table_column kernel_columns[] = {
    {.heading = "Kernel"},
    {.heading = "Implementation"},
    {.heading = "Inputs", .wrap_width = 36},
    {.heading = "Outputs", .wrap_width = 20},
    {.heading = "Mean", .align_right = true},
    {.heading = "Share", .align_right = true},
    {.heading = "GFLOP/s", .align_right = true},
    {.heading = "Of peak", .align_right = true},
    {.heading = "Bound"},
    {.heading = "Layers", .wrap_width = 44},
};

static const table_column total_columns[] = {
    {.heading = "Kernel"},
    {.heading = "Calls", .align_right = true},
    {.heading = "Mean", .align_right = true},
    {.heading = "Share", .align_right = true},
    {.heading = "GFLOP/s", .align_right = true},
};

/* All the rows that have one kernel name. */
typedef struct kernel_total {
    const char *name;
    uint64_t calls;
    uint64_t mean_ns;
    double flops;
} kernel_total;

static void add_shapes(table *rows, const nns_shape *shapes, size_t count)
{
    buffer text = {0};
    for (size_t i = 0; i < count; i++)
        field_add_shape(&text, &shapes[i]);
    table_cell_take(rows, &text);
}

static void add_speed(table *rows, const nns_profile *profile, uint64_t mean_ns, double gflops)
{
    table_cell(rows, figure_duration(mean_ns).text);
    table_cell(rows, figure_share((double)mean_ns, (double)profile->total_ns.mean).text);
    figure rate = {0};
    if (gflops > 0)
        snprintf(rate.text, sizeof rate.text, "%.1f", gflops);
    table_cell(rows, rate.text);
}

static void write_kernels(buffer *out, const nns_profile *profile)
{
    table rows = table_begin(kernel_columns, COUNT_OF(kernel_columns));
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const nns_kernel_profile *kernel = &profile->kernels[i];
        table_cell(&rows, kernel->name);
        table_cell(&rows, kernel->implementation);
        add_shapes(&rows, kernel->input_shapes, kernel->input_count);
        add_shapes(&rows, kernel->output_shapes, kernel->output_count);
        add_speed(&rows, profile, kernel->time_ns.mean, kernel->gflops);
        table_cell(&rows, figure_share(kernel->peak_fraction, 1).text);
        table_cell(&rows, field_bound(kernel));
        buffer layers = {0};
        field_append_names(&layers, kernel->layers, kernel->layer_count);
        table_cell_take(&rows, &layers);
    }
    table_end(&rows, out);
}

static kernel_total total_of(const nns_profile *profile, const char *name)
{
    kernel_total total = {.name = name};
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const nns_kernel_profile *kernel = &profile->kernels[i];
        if (strcmp(kernel->name, name) == 0) {
            total.calls += kernel->calls;
            total.mean_ns += kernel->time_ns.mean;
            total.flops += kernel->gflops * (double)kernel->time_ns.mean;
        }
    }
    return total;
}

static int slowest_first(const void *left, const void *right)
{
    const kernel_total *a = left, *b = right;
    return (a->mean_ns < b->mean_ns) - (a->mean_ns > b->mean_ns);
}

static void write_totals_by_kernel(buffer *out, const nns_profile *profile)
{
    size_t count = profile->kernel_name_count;
    kernel_total *totals = calloc(count + 1, sizeof *totals);
    if (!totals) {
        buffer_fail(out);
        return;
    }
    for (size_t i = 0; i < count; i++)
        totals[i] = total_of(profile, profile->kernel_names[i]);
    qsort(totals, count, sizeof *totals, slowest_first);

    table rows = table_begin(total_columns, COUNT_OF(total_columns));
    for (const kernel_total *total = totals; total < totals + count; total++) {
        table_cell(&rows, total->name);
        table_cell(&rows, figure_count((int64_t)total->calls).text);
        add_speed(&rows, profile, total->mean_ns,
                  total->mean_ns > 0 ? total->flops / (double)total->mean_ns : 0);
    }
    table_end(&rows, out);
    free(totals);
}

void profile_write_text(buffer *out, const char *model, const nns_profile *profile)
{
    buffer_puts(out, "Model ");
    text_append_printable(out, model);
    buffer_printf(out, ": %" PRIu64 " run%s on %d thread%s, %s\n", profile->runs,
                  text_plural(profile->runs), profile->threads,
                  text_plural((uint64_t)profile->threads), nns_isa_name(profile->isa));
    if (profile->runs == 0) {
        buffer_puts(out, "No infer request has run yet. POST here to profile made-up input.\n");
        return;
    }

    buffer_puts(out, "\n");
    write_kernels(out, profile);
    buffer_puts(out, "\n");
    write_totals_by_kernel(out, profile);

    const nns_time_stats *run = &profile->total_ns;
    buffer_printf(out, "\nOne run           min %s, median %s, mean %s, p99 %s\n",
                  figure_duration(run->min).text, figure_duration(run->median).text,
                  figure_duration(run->mean).text, figure_duration(run->p99).text);
    buffer_printf(out, "Peak activations  %s\n", figure_bytes(profile->peak_bytes).text);
    if (profile->layers_without_kernel_count > 0)
        buffer_printf(out, "Without a kernel  %zu layer%s: views, folded away, or not needed\n",
                      profile->layers_without_kernel_count,
                      text_plural(profile->layers_without_kernel_count));
}
