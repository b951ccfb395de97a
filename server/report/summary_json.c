#include "report/fields.h"
#include "report/writers.h"

static json_t *layer_list(const nns_layer_summary *layers, size_t count, int depth);

static json_t *layer_entry(const nns_layer_summary *layer, int depth)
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
    if (layer->layer_count > 0 && depth > 1)
        entry = json_with_member(entry, "layers",
                                 layer_list(layer->layers, layer->layer_count, depth - 1));
    return entry;
}

static json_t *layer_list(const nns_layer_summary *layers, size_t count, int depth)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = json_with_item(list, layer_entry(&layers[i], depth));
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
    json_t *root = json_pack(
        "{so ss so so so s{sI sI sI so so} so so}",
        "model", json_of_text(model),
        "format", info->format,
        "inputs", json_of_tensor_infos(info->inputs, info->input_count),
        "outputs", json_of_tensor_infos(info->outputs, info->output_count),
        "layers", layer_list(summary->layers, summary->layer_count, depth),
        "totals",
            "layers", (json_int_t)summary->layer_count,
            "parameters", (json_int_t)summary->parameters,
            "parameter_bytes", (json_int_t)summary->parameter_bytes,
            "macs", field_cost(summary->macs),
            "peak_activation_bytes", field_cost(summary->peak_activation_bytes),
        "assumed", json_of_texts(summary->assumed, summary->assumed_count),
        "unsupported", unsupported_list(info));
    /* clang-format on */
    if (info->variable_count > 0)
        root = json_with_member(root, "stateful", json_true());
    if (summary->note)
        root = json_with_member(root, "note", json_of_text(summary->note));
    json_write_line(out, root);
}
