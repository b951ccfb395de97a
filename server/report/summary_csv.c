#include "report/fields.h"
#include "report/writers.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

/* East Asian spreadsheets also take the full-width signs. */
static bool is_like_formula(const char *text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
    text += strspn(text, " ");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strncmp(text, signs[i], strlen(signs[i])) == 0)
            return true;
    return false;
}

static void write_text_cell(buffer *out, const char *bytes)
{
    buffer text = {0};
    text_append_printable(&text, bytes);

    /* A spreadsheet would run a cell that starts like a formula. */
    buffer_puts(out, is_like_formula(bytes) ? ",\"'" : ",\"");
    for (const char *at = buffer_text(&text); *at != '\0'; at++)
        buffer_repeat(out, *at, *at == '"' ? 2 : 1);
    buffer_puts(out, "\"");
    buffer_free_scratch(&text, out);
}

static void write_json_cell(buffer *out, json_t *value)
{
    buffer text = {0};
    json_write(&text, value);
    write_text_cell(out, buffer_text(&text));
    buffer_free_scratch(&text, out);
}

/* Empty if it is unknown. */
static void write_number_cell(buffer *out, json_t *value)
{
    buffer_puts(out, ",");
    if (!json_is_null(value))
        json_write(out, value);
}

static void write_row(buffer *out, const nns_summary *summary, const nns_layer_summary *layer,
                      int level)
{
    buffer_printf(out, "%d", level);
    write_text_cell(out, layer->name);
    write_text_cell(out, layer->type);
    write_json_cell(out, field_operand_shapes(layer->inputs, layer->input_count));
    write_json_cell(out, field_operand_shapes(layer->outputs, layer->output_count));
    buffer_printf(out, ",%" PRId64 ",%" PRId64, layer->parameters, layer->parameter_bytes);
    write_number_cell(out, field_cost(layer->macs));
    write_json_cell(out, field_attributes(layer));
    if (layer->output_stats)
        write_json_cell(out, field_output_stats(layer));
    else
        write_text_cell(out, "");
    write_text_cell(out, layer->note ? layer->note : "");
    if (field_is_quantized(layer)) {
        write_json_cell(out, field_operand_quantization(layer->inputs, layer->input_count));
        write_json_cell(out, field_operand_quantization(layer->outputs, layer->output_count));
    } else {
        buffer_puts(out, ",,");
    }
    write_text_cell(out, layer->module ? layer->module : "");
    write_json_cell(out, field_operand_types(layer->inputs, layer->input_count));
    write_json_cell(out, field_operand_types(layer->outputs, layer->output_count));
    write_number_cell(out, field_cost(layer->shared_parameters));
    write_number_cell(out, field_cost(layer->activation_bytes));
    write_number_cell(out, field_share(layer->parameters, summary->parameters));
    write_number_cell(out, field_share(layer->macs, summary->macs));
    write_number_cell(out, field_share(layer->activation_bytes, summary->activation_bytes));
    buffer_puts(out, "\r\n");
}

static void write_rows(buffer *out, const nns_summary *summary, const nns_layer_summary *layers,
                       size_t count, int level, int depth)
{
    for (size_t i = 0; i < count; i++) {
        write_row(out, summary, &layers[i], level);
        if (level != depth)
            write_rows(out, summary, layers[i].layers, layers[i].layer_count, level + 1, depth);
    }
}

void summary_write_csv(buffer *out, const nns_summary *summary, int depth)
{
    buffer_puts(out, "depth,name,type,input_shapes,output_shapes,parameters,parameter_bytes,macs,"
                     "attributes,output_stats,note,input_quantization,output_quantization,module,"
                     "input_types,output_types,shared_parameters,activation_bytes,parameter_share,"
                     "mac_share,activation_share\r\n");
    write_rows(out, summary, summary->layers, summary->layer_count, 1, depth);
}
