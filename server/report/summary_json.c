#include "report/fields.h"
#include "report/findings.h"
#include "report/writers.h"

typedef struct listing {
    const nns_summary *summary;
    bool is_brief; /* operators go without their details */
} listing;

static json_t *with_details(json_t *entry, const nns_summary *summary,
                            const nns_layer_summary *layer)
{
    if (layer->module)
        entry = json_with_member(entry, "module", json_of_text(layer->module));
    if (layer->grouped > 0)
        entry = json_with_member(entry, "operators", json_integer((json_int_t)layer->grouped));
    entry = json_with_member(entry, "input_types",
                             field_operand_types(layer->inputs, layer->input_count));
    entry = json_with_member(entry, "output_types",
                             field_operand_types(layer->outputs, layer->output_count));
    entry = json_with_member(entry, "activation_bytes", field_cost(layer->activation_bytes));
    /* clang-format off */
    return json_with_member(entry, "shares", json_pack(
        "{so so so}",
        "parameters", field_share(layer->parameters, summary->parameters),
        "macs", field_share(layer->macs, summary->macs),
        "activation_bytes", field_share(layer->activation_bytes, summary->activation_bytes)));
    /* clang-format on */
}

static json_t *layer_entry(const listing *of, const nns_layer_summary *layer)
{
    /* clang-format off */
    json_t *entry = json_pack(
        "{so so so so so so so sI sI so}",
        "name", json_of_text(layer->name),
        "type", json_of_text(layer->type),
        "attributes", field_attributes(layer),
        "inputs", field_operand_names(layer->inputs, layer->input_count),
        "outputs", field_operand_names(layer->outputs, layer->output_count),
        "input_shapes", field_operand_shapes(layer->inputs, layer->input_count),
        "output_shapes", field_operand_shapes(layer->outputs, layer->output_count),
        "parameters", (json_int_t)layer->parameters,
        "parameter_bytes", (json_int_t)layer->parameter_bytes,
        "macs", field_cost(layer->macs));
    /* clang-format on */
    if (!of->is_brief || layer->grouped > 0)
        entry = with_details(entry, of->summary, layer);
    if (layer->shared_parameters > 0)
        entry =
            json_with_member(entry, "shared_parameters", json_integer(layer->shared_parameters));
    if (field_is_quantized(layer)) {
        entry = json_with_member(entry, "input_quantization",
                                 field_operand_quantization(layer->inputs, layer->input_count));
        entry = json_with_member(entry, "output_quantization",
                                 field_operand_quantization(layer->outputs, layer->output_count));
    }
    if (layer->output_stats)
        entry = json_with_member(entry, "output_stats", field_output_stats(layer));
    if (layer->note)
        entry = json_with_member(entry, "note", json_of_text(layer->note));
    return entry;
}

/* One at a time, since a tree of them all would be many times the size of its text. */
static void write_layers(buffer *out, const listing *of, const nns_layer_summary *layers,
                         size_t count, int depth)
{
    buffer_puts(out, ",\"layers\":[");
    for (const nns_layer_summary *layer = layers; layer < layers + count; layer++) {
        buffer_puts(out, layer > layers ? "," : "");
        json_write_unclosed(out, layer_entry(of, layer));
        if (layer->layer_count > 0 && depth != 1)
            write_layers(out, of, layer->layers, layer->layer_count, summary_depth_within(depth));
        buffer_puts(out, "}");
    }
    buffer_puts(out, "]");
}

static json_t *end_list(const nns_tensor_info *ends, const nns_value_stats *stats, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *entry = json_of_tensor_info(&ends[i]);
        if (stats)
            entry = json_with_member(entry, "stats", field_value_stats(&ends[i], &stats[i]));
        list = json_with_item(list, entry);
    }
    return list;
}

static json_t *unsupported_list(const nns_model_info *model)
{
    json_t *list = json_array();
    for (size_t i = 0; i < model->unsupported_count; i++) {
        const nns_unsupported *missing = &model->unsupported[i];
        json_t *entry = json_pack("{so sI}", "type", json_of_text(missing->type), "count",
                                  (json_int_t)missing->count);
        if (missing->domain) {
            entry = json_with_member(entry, "domain", json_of_text(missing->domain));
            entry = json_with_member(entry, "opset", json_integer(missing->opset));
        }
        if (missing->reason)
            entry = json_with_member(entry, "reason", json_of_text(missing->reason));
        list = json_with_item(list, entry);
    }
    return list;
}

void summary_write_json(buffer *out, const char *model, const nns_summary *summary, int depth)
{
    const nns_model_info *info = &summary->model;
    /* clang-format off */
    json_write_unclosed(out, json_pack(
        "{so ss so so}",
        "model", json_of_text(model),
        "format", info->format,
        "inputs", end_list(info->inputs, summary->input_stats, info->input_count),
        "outputs", end_list(info->outputs, summary->output_stats, info->output_count)));
    write_layers(out, &(listing){summary, depth == 1}, summary->layers, summary->layer_count, depth);
    json_t *root = json_pack(
        "{s{sI sI sI so so} so so so}",
        "totals",
            "layers", (json_int_t)summary->operator_count,
            "parameters", (json_int_t)summary->parameters,
            "parameter_bytes", (json_int_t)summary->parameter_bytes,
            "macs", field_cost(summary->macs),
            "peak_activation_bytes", field_cost(summary->peak_activation_bytes),
        "activation_bytes", field_cost(summary->activation_bytes),
        "assumed", json_of_texts(summary->assumed, summary->assumed_count),
        "unsupported", unsupported_list(info));
    /* clang-format on */
    if (info->variable_count > 0)
        root = json_with_member(root, "stateful", json_true());
    if (summary->note)
        root = json_with_member(root, "note", json_of_text(summary->note));
    if (summary->output_stats) {
        const char *first_nan = summary->first_nan ? summary->first_nan->name : NULL;
        root = json_with_member(root, "first_nan", json_of_text(first_nan));
        root = json_with_member(root, "findings", summary_findings(summary));
    }
    json_write_rest(out, root);
}
