#include "report/fields.h"
#include "report/writers.h"
#include "util/table.h"
#include "util/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    TABLE_DIGITS = 4,
};

static const table_column layer_columns[] = {
    {.heading = "Layer"},
    {.heading = "Type"},
    {.heading = "Inputs", .wrap_width = 40},
    {.heading = "Outputs", .wrap_width = 24},
    {.heading = "Parameters", .align_right = true},
    {.heading = "Share", .align_right = true},
    {.heading = "MACs", .align_right = true},
    {.heading = "Share", .align_right = true},
};

/* These follow, for a quantized model and for a summary of a run. */
static const table_column scale_column = {.heading = "Scale@zero", .wrap_width = 48};
static const table_column values_column = {.heading = "Values"};

typedef struct layer_table {
    table table;
    const nns_summary *summary;
    bool has_scales, has_values;
    int depth;
} layer_table;

static void add_shapes(table *rows, const nns_tensor_info *operands, size_t count)
{
    buffer text = {0};
    for (size_t i = 0; i < count; i++)
        field_add_shape(&text, &operands[i].shape);
    table_cell_take(rows, &text);
}

/* "0.0039@-128"; or for one to each channel, their range: "0.0012..0.0071@0". */
static void append_scale(buffer *text, const nns_quantization *quantization, int digits)
{
    float least = quantization->scales[0], most = least;
    int64_t lowest = quantization->zero_points[0], highest = lowest;
    for (size_t i = 1; i < quantization->count; i++) {
        int64_t zero = quantization->zero_points[i];
        least = fminf(least, quantization->scales[i]);
        most = fmaxf(most, quantization->scales[i]);
        lowest = zero < lowest ? zero : lowest;
        highest = zero > highest ? zero : highest;
    }
    buffer_printf(text, "%.*g", digits, least);
    if (most > least)
        buffer_printf(text, "..%.*g", digits, most);
    buffer_printf(text, "@%" PRId64, lowest);
    if (highest > lowest)
        buffer_printf(text, "..%" PRId64, highest);
}

static void append_scales(buffer *text, const nns_tensor_info *operands, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_puts(text, text->size > 0 ? " " : "");
        if (operands[i].quantization)
            append_scale(text, operands[i].quantization, TABLE_DIGITS);
        else
            buffer_puts(text, "-");
    }
}

static void add_scales(table *rows, const nns_layer_summary *layer)
{
    buffer text = {0};
    if (field_is_quantized(layer)) {
        append_scales(&text, layer->inputs, layer->input_count);
        buffer_puts(&text, layer->output_count > 0 ? " ->" : "");
        append_scales(&text, layer->outputs, layer->output_count);
    }
    table_cell_take(rows, &text);
}

static void add_cost(table *rows, int64_t cost, int64_t total)
{
    table_cell(rows, figure_count(cost).text);
    table_cell(rows, figure_share((double)cost, (double)total).text);
}

static void add_values(table *rows, const nns_layer_summary *layer)
{
    buffer text = {0};
    for (size_t i = 0; layer->output_stats && i < layer->output_count; i++) {
        const nns_value_stats *stats = &layer->output_stats[i];
        buffer_puts(&text, i > 0 ? "; " : "");
        if (!stats->known) {
            buffer_puts(&text, "unknown");
            continue;
        }
        if (stats->non_finite > 0)
            buffer_printf(&text, "%" PRIu64 " NOT FINITE, ", stats->non_finite);
        buffer_printf(&text, "%.4g to %.4g, mean %.4g", stats->min, stats->max, stats->mean);
    }
    table_cell_take(rows, &text);
}

static void add_layers(layer_table *self, const nns_layer_summary *layers, size_t count, int level)
{
    table *rows = &self->table;
    for (size_t i = 0; i < count; i++) {
        const nns_layer_summary *layer = &layers[i];
        buffer name = {0};
        buffer_printf(&name, "%*s%s", 2 * (level - 1), "", layer->name);
        table_cell_take(rows, &name);
        table_cell(rows, layer->type);
        add_shapes(rows, layer->inputs, layer->input_count);
        add_shapes(rows, layer->outputs, layer->output_count);
        add_cost(rows, layer->parameters, self->summary->parameters);
        add_cost(rows, layer->macs, self->summary->macs);
        if (self->has_scales)
            add_scales(rows, layer);
        if (self->has_values)
            add_values(rows, layer);
        if (level < self->depth)
            add_layers(self, layer->layers, layer->layer_count, level + 1);
    }
}

static bool any_is_quantized(const nns_layer_summary *layers, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count && !any; i++)
        any = field_is_quantized(&layers[i]) ||
              any_is_quantized(layers[i].layers, layers[i].layer_count);
    return any;
}

static void write_layers(buffer *out, const nns_summary *summary, int depth)
{
    layer_table self = {.summary = summary, .depth = depth};
    for (size_t i = 0; i < summary->layer_count; i++)
        self.has_values |= summary->layers[i].output_stats != NULL;
    self.has_scales = any_is_quantized(summary->layers, summary->layer_count);
    table_column columns[TABLE_MAX_COLUMNS];
    size_t count = COUNT_OF(layer_columns);
    memcpy(columns, layer_columns, sizeof layer_columns);
    if (self.has_scales)
        columns[count++] = scale_column;
    if (self.has_values)
        columns[count++] = values_column;
    self.table = table_begin(columns, count);
    add_layers(&self, summary->layers, summary->layer_count, 1);
    table_end(&self.table, out);
}

static void write_tensors(buffer *out, const char *label, const nns_tensor_info *tensors,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_printf(out, "%-8s", label);
        text_append_printable(out, tensors[i].name);
        buffer_printf(out, ": %s", nns_dtype_name(tensors[i].dtype));
        field_add_shape(out, &tensors[i].shape);
        if (tensors[i].quantization) {
            buffer_puts(out, ", scale@zero ");
            append_scale(out, tensors[i].quantization, FLT_DIG);
        }
        buffer_puts(out, "\n");
    }
}

static void write_totals(buffer *out, const nns_summary *summary)
{
    buffer_printf(out, "Layers            %s\n", figure_count((int64_t)summary->layer_count).text);
    buffer_printf(out, "Parameters        %s (%s)\n", figure_count(summary->parameters).text,
                  figure_bytes(summary->parameter_bytes).text);
    buffer_printf(out, "MACs              %s\n", figure_count(summary->macs).text);
    buffer_printf(out, "Peak activations  %s\n", figure_bytes(summary->peak_activation_bytes).text);
}

static void write_caveats(buffer *out, const nns_summary *summary)
{
    for (size_t i = 0; i < summary->model.unsupported_count; i++) {
        const nns_unsupported *missing = &summary->model.unsupported[i];
        buffer_puts(out, "Unsupported       ");
        text_append_printable(out, missing->type);
        if (missing->domain) {
            buffer_puts(out, " of ");
            text_append_printable(out, missing->domain);
            buffer_printf(out, " opset %lld", (long long)missing->opset);
        }
        buffer_printf(out, " (%zu layer%s)", missing->count, text_plural(missing->count));
        if (missing->reason) {
            buffer_puts(out, ": ");
            text_append_printable(out, missing->reason);
        }
        buffer_puts(out, "\n");
    }
    if (summary->note) {
        buffer_puts(out, "Note              ");
        text_append_printable(out, summary->note);
        buffer_puts(out, "\n");
    }
}

void summary_write_text(buffer *out, const char *model, const nns_summary *summary, int depth)
{
    if (summary->assumed_count > 0) {
        buffer_puts(out, "Sizes are assumed for the open dimensions of: ");
        field_append_names(out, summary->assumed, summary->assumed_count);
        buffer_puts(out, ". Give a shape to choose them.\n\n");
    }
    buffer_puts(out, "Model   ");
    text_append_printable(out, model);
    buffer_printf(out, " (%s)\n", summary->model.format);
    write_tensors(out, "Input", summary->model.inputs, summary->model.input_count);
    write_tensors(out, "Output", summary->model.outputs, summary->model.output_count);
    size_t variables = summary->model.variable_count;
    if (variables > 0)
        buffer_printf(out, "State   %zu variable%s\n", variables, text_plural(variables));
    buffer_puts(out, "\n");
    write_layers(out, summary, depth);
    buffer_puts(out, "\n");
    write_totals(out, summary);
    write_caveats(out, summary);
}
