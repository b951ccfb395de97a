#include "cli/offline.h"

#include "util/fail.h"
#include "util/figure.h"
#include "util/log.h"
#include "util/replace_file.h"
#include "util/table.h"
#include "util/text.h"

#include <inttypes.h>
#include <signal.h>

static void add_change(table *changes, const char *what, size_t count, const char *how)
{
    if (!count)
        return;
    table_cell(changes, what);
    table_cell(changes, figure_count((int64_t)count).text);
    table_cell(changes, how);
}

static void write_changes(buffer *out, const nns_requantized *result)
{
    static const char *const TREATMENTS[NNS_TREATMENT_COUNT] = {
        [NNS_TREATED_AS_INT16] = "int16",
        [NNS_TREATED_AS_FLOAT] = "float, wrapped in DEQUANTIZE and QUANTIZE",
        [NNS_TREATED_AS_INT8] = "still 8 bits, between conversions: it ignores scales",
    };
    static const table_column COLUMNS[] = {
        {.heading = "Changed"}, {.heading = "Count", .align_right = true}, {.heading = "Now"}};
    const nns_requantize_counts *changed = &result->changed;
    table changes = table_begin(COLUMNS, COUNT_OF(COLUMNS));
    for (size_t i = 0; i < result->operator_count; i++) {
        const nns_treated_operators *row = &result->operators[i];
        add_change(&changes, row->type, row->count, TREATMENTS[row->treatment]);
    }
    add_change(&changes, "activations", changed->activations, "widened");
    add_change(&changes, "constants", changed->constants, "rescaled");
    add_change(&changes, "biases", changed->biases, "int64");
    add_change(&changes, "variables", changed->variables, "int16, with one scale each");
    add_change(&changes, "ReLUs", changed->restored_relus, "explicit: the int8 range applied them");
    add_change(&changes, "memory plans", changed->memory_plans, "dropped: they no longer fit");
    table_end(&changes, out);
}

static void add_type(table *ends, const nns_tensor_info *tensor)
{
    buffer text = {0};
    buffer_puts(&text, nns_dtype_name(tensor->dtype));
    if (tensor->quantization)
        buffer_printf(&text, " (%.9g, %" PRId64 ")", (double)tensor->quantization->scales[0],
                      tensor->quantization->zero_points[0]);
    table_cell_take(ends, &text);
}

static void add_ends(table *ends, const char *kind, const nns_requantized_end *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        table_cell(ends, kind);
        table_cell(ends, items[i].before.name);
        add_type(ends, &items[i].before);
        add_type(ends, &items[i].after);
    }
}

static void write_ends(buffer *out, const nns_requantized *result)
{
    static const table_column COLUMNS[] = {{.heading = "Tensor"},
                                           {.heading = "Name"},
                                           {.heading = "Before (scale, zero point)"},
                                           {.heading = "After"}};
    table ends = table_begin(COLUMNS, COUNT_OF(COLUMNS));
    add_ends(&ends, "input", result->inputs, result->input_count);
    add_ends(&ends, "output", result->outputs, result->output_count);
    table_end(&ends, out);
}

static void add_error(table *errors, double error)
{
    buffer text = {0};
    buffer_printf(&text, "%.3g", error);
    table_cell_take(errors, &text);
}

static void write_errors(buffer *out, const nns_requantized *result, bool is_made_up)
{
    static const table_column COLUMNS[] = {{.heading = "Output"},
                                           {.heading = "Mean before", .align_right = true},
                                           {.heading = "Mean after", .align_right = true},
                                           {.heading = "Max before", .align_right = true},
                                           {.heading = "Max after", .align_right = true},
                                           {.heading = "Mean clipping", .align_right = true}};
    if (result->unmeasured) {
        buffer_puts(out, "The error was not measured: ");
        text_append_printable(out, result->unmeasured);
        buffer_puts(out, "\n");
        return;
    }
    buffer_puts(out, "Error against float with the same weights and ranges, on ");
    if (is_made_up)
        buffer_printf(out, "%d made-up inputs:\n", result->samples);
    else
        buffer_puts(out, "the request:\n");
    table errors = table_begin(COLUMNS, COUNT_OF(COLUMNS));
    for (size_t i = 0; i < result->output_count; i++) {
        const nns_requantized_end *output = &result->outputs[i];
        table_cell(&errors, output->before.name);
        add_error(&errors, output->error_before.mean);
        add_error(&errors, output->error_after.mean);
        add_error(&errors, output->error_before.max);
        add_error(&errors, output->error_after.max);
        add_error(&errors, output->clipping.mean);
    }
    table_end(&errors, out);
}

static nns_status deliver(const offline *self, const nns_requantized *result, nns_error *err)
{
    for (size_t i = 0; i < result->obstacle_count; i++)
        log_error("cannot convert %s", result->obstacles[i]);
    if (result->obstacle_count)
        return nns_fail(err, NNS_UNSUPPORTED, "nothing was written, for the %zu reason%s above",
                        result->obstacle_count, text_plural(result->obstacle_count));

    const char *path = self->given->models[1];
    buffer *out = self->operation.out;
    write_changes(out, result);
    buffer_puts(out, "\n");
    write_ends(out, result);
    buffer_puts(out, "\n");
    write_errors(out, result, !self->operation.body);
    buffer_puts(out, "\nWrote ");
    text_append_printable(out, path);
    buffer_printf(out, ", %s.\n", figure_bytes((int64_t)result->file_size).text);
    TRY(buffer_check(out, err));
    return replace_file(path, result->file, result->file_size, err);
}

static nns_status operation_requantize(operation *self, nns_worker *worker, nns_error *err)
{
    /* What keeps a model from running may keep it from converting too, which says more. */
    bool has_sample = self->body && !nns_model_describe(self->model)->unsupported_count;
    if (has_sample)
        TRY(operation_read_input(self, err));
    nns_requantized *result;
    TRY(nns_model_requantize(self->model, worker, has_sample ? &self->input : NULL, &result, err));
    nns_status status = deliver(CONTAINER_OF(self, offline, operation), result, err);
    nns_requantized_free(result);
    return status;
}

nns_status run_requantize(const invocation *given, nns_engine *engine, nns_error *err)
{
    /* Past a limit on file size, fail and clean up. */
    (void)signal(SIGXFSZ, SIG_IGN);
    return offline_run(given, engine, operation_requantize, err);
}
