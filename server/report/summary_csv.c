#include "report/fields.h"
#include "report/writers.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

static void write_text_cell(buffer *out, const char *bytes)
{
    buffer text = {0};
    text_append_printable(&text, bytes);

    /* A spreadsheet would run a cell that starts like a formula. */
    bool like_formula = strspn(bytes + strspn(bytes, " "), "=+-@") > 0;
    buffer_puts(out, like_formula ? ",\"'" : ",\"");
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

static void write_rows(buffer *out, const nns_layer_summary *layers, size_t count, int level,
                       int depth)
{
    for (size_t i = 0; i < count; i++) {
        const nns_layer_summary *layer = &layers[i];
        buffer_printf(out, "%d", level);
        write_text_cell(out, layer->name);
        write_text_cell(out, layer->type);
        write_json_cell(out, field_operand_shapes(layer->inputs, layer->input_count));
        write_json_cell(out, field_operand_shapes(layer->outputs, layer->output_count));
        buffer_printf(out, ",%" PRId64 ",%" PRId64 ",", layer->parameters, layer->parameter_bytes);
        if (layer->macs != NNS_COST_UNKNOWN)
            buffer_printf(out, "%" PRId64, layer->macs);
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
        buffer_puts(out, "\r\n");
        if (level < depth)
            write_rows(out, layer->layers, layer->layer_count, level + 1, depth);
    }
}

void summary_write_csv(buffer *out, const nns_summary *summary, int depth)
{
    buffer_puts(out, "depth,name,type,input_shapes,output_shapes,parameters,parameter_bytes,macs,"
                     "attributes,output_stats,note,input_quantization,output_quantization\r\n");
    write_rows(out, summary->layers, summary->layer_count, 1, depth);
}
