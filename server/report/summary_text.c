#include "report/fields.h"
#include "report/findings.h"
#include "report/writers.h"
#include "util/figure.h"
#include "util/table.h"
#include "util/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum {
    TABLE_DIGITS = 4,
    LAYERS_ON_A_PAGE = 50,
    LEAST_TIED_WEIGHTS = 16, /* fewer are scales and other constants, which layers often share */
};

static const table_column layer_columns[] = {
    {.heading = "Layer", .may_cut = true, .least_width = 28},
    {.heading = "Type", .may_cut = true, .least_width = 18},
    {.heading = "Inputs", .wrap_width = 40, .least_width = 24, .spare = 6},
    {.heading = "Outputs", .wrap_width = 24, .spare = 1},
    {.heading = "Dtype", .spare = 5},
    {.heading = "Params", .align_right = true, .spare = 3},
    {.heading = "Share", .align_right = true, .spare = 3},
    {.heading = "MACs", .align_right = true, .spare = 2},
    {.heading = "Share", .align_right = true, .spare = 2},
    {.heading = "Memory", .align_right = true, .spare = 4},
    {.heading = "Share", .align_right = true, .spare = 4},
    {.heading = "Scale@zero", .wrap_width = 48, .least_width = 36, .spare = 7},
    {.heading = "Values", .wrap_width = 64, .least_width = 40}, /* only after a run */
};

typedef struct layer_table {
    table table;
    const nns_summary *summary;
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
    if (field_is_quantized(layer) && layer->grouped == 0) {
        append_scales(&text, layer->inputs, layer->input_count);
        buffer_puts(&text, layer->output_count > 0 ? " ->" : "");
        append_scales(&text, layer->outputs, layer->output_count);
    }
    table_cell_take(rows, &text);
}

static void add_types(table *rows, const nns_layer_summary *layer)
{
    nns_dtype dtype = layer->output_count > 0 ? layer->outputs[0].dtype : NNS_FP32;
    table_cell(rows, dtype == NNS_FP32 || dtype == NNS_DTYPE_UNKNOWN ? "" : nns_dtype_name(dtype));
}

static void add_cost(table *rows, figure text, int64_t cost, int64_t total)
{
    table_cell(rows, text.text);
    table_cell(rows, figure_share((double)cost, (double)total).text);
}

static void append_range(buffer *text, const nns_tensor_info *tensor, const nns_value_stats *stats)
{
    if (!stats->known || stats->count == 0) {
        buffer_puts(text, stats->known ? "empty" : "not run");
        return;
    }
    if (stats->non_finite > 0)
        buffer_printf(text, "%" PRIu64 " NOT FINITE%s", stats->non_finite,
                      stats->non_finite < stats->count ? ", " : "");
    if (stats->non_finite == stats->count)
        return;
    if (!field_has_one_scale(tensor)) {
        buffer_printf(text, "%.4g to %.4g, mean %.4g", stats->min, stats->max, stats->mean);
        return;
    }
    uint64_t clipped = field_clipped(tensor, stats);
    if (clipped > 1 && clipped * 1000 >= stats->count)
        buffer_printf(text, "%s CLIPPED, ",
                      figure_share((double)clipped, (double)stats->count).text);
    buffer_printf(text, "%.4g to %.4g (%g to %g)", field_real(tensor, stats->min),
                  field_real(tensor, stats->max), stats->min, stats->max);
}

/* Entries are copied when they are grouped, but share their names. */
static bool is_or_holds(const nns_layer_summary *layer, const nns_layer_summary *wanted)
{
    bool holds = layer->name == wanted->name;
    for (size_t i = 0; i < layer->layer_count && !holds; i++)
        holds = is_or_holds(&layer->layers[i], wanted);
    return holds;
}

static void add_values(layer_table *self, const nns_layer_summary *layer)
{
    buffer text = {0};
    const nns_layer_summary *first_nan = self->summary->first_nan;
    if (first_nan && is_or_holds(layer, first_nan))
        buffer_puts(&text, layer->name == first_nan->name ? "FIRST NAN: " : "FIRST NAN WITHIN: ");
    for (size_t i = 0; layer->output_stats && i < layer->output_count; i++) {
        buffer_puts(&text, i > 0 ? "; " : "");
        append_range(&text, &layer->outputs[i], &layer->output_stats[i]);
    }
    table_cell_take(&self->table, &text);
}

static void add_layer(layer_table *self, const nns_layer_summary *layer, const char *module,
                      int level)
{
    table *rows = &self->table;
    const nns_summary *summary = self->summary;
    figure (*count)(int64_t) = rows->width > 0 ? figure_brief : figure_count;
    buffer text = {0};
    buffer_printf(&text, "%*s%s", 2 * (level - 1), "", field_name_within(layer->name, module));
    table_cell_take(rows, &text);
    if (layer->grouped > 0)
        buffer_printf(&text, "(%zu layers)", layer->grouped);
    else
        buffer_puts(&text, layer->type);
    table_cell_take(rows, &text);
    add_shapes(rows, layer->inputs, layer->input_count);
    add_shapes(rows, layer->outputs, layer->output_count);
    add_types(rows, layer);
    bool is_tied = layer->parameters == 0 && layer->shared_parameters >= LEAST_TIED_WEIGHTS;
    add_cost(rows, is_tied ? (figure){"shared"} : count(layer->parameters), layer->parameters,
             summary->parameters);
    add_cost(rows, count(layer->macs), layer->macs, summary->macs);
    add_cost(rows, figure_bytes(layer->activation_bytes), layer->activation_bytes,
             summary->activation_bytes);
    add_scales(rows, layer);
    if (summary->output_stats)
        add_values(self, layer);
}

/* Names leave out `module`, which a row above them shows. */
static void add_layers(layer_table *self, const nns_layer_summary *layers, size_t count,
                       const char *module, int level)
{
    for (const nns_layer_summary *layer = layers; layer < layers + count; layer++) {
        add_layer(self, layer, self->table.width > 0 ? module : NULL, level);
        if (level != self->depth && layer->layer_count > 0)
            add_layers(self, layer->layers, layer->layer_count,
                       layer->grouped > 0 ? layer->name : module, level + 1);
    }
}

static void write_layers(buffer *out, const nns_summary *summary, int depth, size_t width)
{
    layer_table self = {
        table_begin(layer_columns, COUNT_OF(layer_columns) - !summary->output_stats), summary,
        depth};
    self.table.width = width;
    add_layers(&self, summary->layers, summary->layer_count, NULL, 1);
    table_end(&self.table, out);
}

static void write_tensors(buffer *out, const char *label, const nns_tensor_info *tensors,
                          const nns_value_stats *stats, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++) {
        buffer text = {0};
        buffer_printf(&text, "%s: %s", tensors[i].name, nns_dtype_name(tensors[i].dtype));
        field_add_shape(&text, &tensors[i].shape);
        if (tensors[i].quantization) {
            buffer_puts(&text, ", scale@zero ");
            append_scale(&text, tensors[i].quantization, FLT_DIG);
        }
        if (stats) {
            buffer_puts(&text, "; ");
            append_range(&text, &tensors[i], &stats[i]);
        }
        text_append_paragraph(out, label, &text, width);
    }
}

static void write_head(buffer *out, const char *model, const nns_summary *summary, size_t width)
{
    const nns_model_info *info = &summary->model;
    buffer text = {0};
    if (summary->assumed_count > 0) {
        buffer_puts(&text, "Sizes are assumed for the open dimensions of: ");
        field_append_names(&text, summary->assumed, summary->assumed_count);
        bool has_file = false; /* whose sizes no shape can give */
        for (size_t i = 0; i < summary->model.input_count; i++)
            has_file |= summary->model.inputs[i].is_file;
        buffer_printf(&text, ". Give a %s to choose them.", has_file ? "request" : "shape");
        text_append_paragraph(out, "", &text, width);
        buffer_puts(out, "\n");
    }
    buffer_printf(&text, "%s (%s)", model, info->format);
    text_append_paragraph(out, "Model   ", &text, width);
    write_tensors(out, "Input   ", info->inputs, summary->input_stats, info->input_count, width);
    write_tensors(out, "Output  ", info->outputs, summary->output_stats, info->output_count, width);
    if (info->variable_count > 0)
        buffer_printf(out, "State   %zu variable%s\n", info->variable_count,
                      text_plural(info->variable_count));
}

static void write_totals(buffer *out, const nns_summary *summary)
{
    buffer_printf(out, "Layers            %s\n",
                  figure_count((int64_t)summary->operator_count).text);
    buffer_printf(out, "Parameters        %s (%s)\n", figure_count(summary->parameters).text,
                  figure_bytes(summary->parameter_bytes).text);
    buffer_printf(out, "MACs              %s\n", figure_count(summary->macs).text);
    buffer_printf(out, "Activations       %s\n", figure_bytes(summary->activation_bytes).text);
    buffer_printf(out, "Peak activations  %s\n", figure_bytes(summary->peak_activation_bytes).text);
}

static void write_caveats(buffer *out, const nns_summary *summary, size_t width)
{
    buffer text = {0};
    for (size_t i = 0; i < summary->model.unsupported_count; i++) {
        const nns_unsupported *missing = &summary->model.unsupported[i];
        buffer_puts(&text, missing->type);
        if (missing->domain)
            buffer_printf(&text, " of %s opset %" PRId64, missing->domain, missing->opset);
        buffer_printf(&text, " (%zu layer%s)", missing->count, text_plural(missing->count));
        if (missing->reason)
            buffer_printf(&text, ": %s", missing->reason);
        text_append_paragraph(out, "Unsupported       ", &text, width);
    }
    if (summary->note) {
        buffer_puts(&text, summary->note);
        text_append_paragraph(out, "Note              ", &text, width);
    }
}

static size_t count_in_modules(const nns_layer_summary *layers, size_t count)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found +=
            (layers[i].module != NULL) + count_in_modules(layers[i].layers, layers[i].layer_count);
    return found;
}

void summary_write_fitted(buffer *out, const char *model, const nns_summary *summary, int depth,
                          size_t width)
{
    write_head(out, model, summary, width);
    buffer_puts(out, "\n");
    write_layers(out, summary, depth, width);
    if (depth == SUMMARY_ALL_LEVELS &&
        count_in_modules(summary->layers, summary->layer_count) > LAYERS_ON_A_PAGE)
        buffer_puts(out, "A depth, such as 2, groups these layers by module.\n");
    buffer_puts(out, "\n");
    write_totals(out, summary);
    write_caveats(out, summary, width);
    if (summary->output_stats)
        findings_write_text(out, summary_findings(summary),
                            "No NaN, no infinite output, and nothing clips.", width);
}

void summary_write_text(buffer *out, const char *model, const nns_summary *summary, int depth)
{
    summary_write_fitted(out, model, summary, depth, 0);
}
