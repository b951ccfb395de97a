#include "report/fields.h"

#include "util/text.h"

#include <inttypes.h>

void field_add_shape(buffer *list, const nns_shape *shape)
{
    buffer_puts(list, list->size > 0 ? " " : "");
    if (shape->rank < 0) {
        buffer_puts(list, shape->rank == NNS_RANK_OMITTED ? "null" : "unknown");
        return;
    }
    buffer_puts(list, "[");
    for (int i = 0; i < shape->rank; i++)
        buffer_printf(list, "%s%" PRId64, i > 0 ? "," : "", shape->dims[i]);
    buffer_puts(list, "]");
}

void field_append_names(buffer *out, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_puts(out, i > 0 ? ", " : "");
        text_append_printable(out, names[i]);
    }
}

json_t *field_cost(int64_t cost)
{
    return cost == NNS_COST_UNKNOWN ? json_null() : json_integer(cost);
}

static json_t *attribute_item(const nns_attribute *attribute, size_t index)
{
    switch (attribute->kind) {
    case NNS_ATTRIBUTE_BOOL:
        return json_boolean(attribute->integers[index]);
    case NNS_ATTRIBUTE_INTEGER:
        return json_integer(attribute->integers[index]);
    case NNS_ATTRIBUTE_FLOAT32:
    case NNS_ATTRIBUTE_FLOAT64:
        return json_of_float(attribute->reals[index], attribute->kind == NNS_ATTRIBUTE_FLOAT32);
    case NNS_ATTRIBUTE_STRING:
        break;
    }
    return json_of_text(attribute->strings[index]);
}

static json_t *attribute_value(const nns_attribute *attribute)
{
    if (!attribute->is_list)
        return attribute_item(attribute, 0);
    json_t *items = json_array();
    for (size_t i = 0; i < attribute->count; i++)
        items = json_with_item(items, attribute_item(attribute, i));
    return items;
}

json_t *field_attributes(const nns_layer_summary *layer)
{
    json_t *attributes = json_object();
    for (size_t i = 0; i < layer->attribute_count; i++) {
        const nns_attribute *attribute = &layer->attributes[i];
        attributes = json_with_member(attributes, attribute->name, attribute_value(attribute));
    }
    return attributes;
}

json_t *field_operand_names(const nns_tensor_info *operands, size_t count)
{
    json_t *names = json_array();
    for (size_t i = 0; i < count; i++)
        names = json_with_item(names, json_of_text(operands[i].name));
    return names;
}

json_t *field_operand_shapes(const nns_tensor_info *operands, size_t count)
{
    json_t *shapes = json_array();
    for (size_t i = 0; i < count; i++)
        shapes = json_with_item(shapes, json_of_shape(&operands[i].shape));
    return shapes;
}

bool field_is_quantized(const nns_layer_summary *layer)
{
    bool any = false;
    for (size_t i = 0; i < layer->input_count; i++)
        any |= layer->inputs[i].quantization != NULL;
    for (size_t i = 0; i < layer->output_count; i++)
        any |= layer->outputs[i].quantization != NULL;
    return any;
}

json_t *field_operand_quantization(const nns_tensor_info *operands, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = json_with_item(list, json_of_quantization(operands[i].quantization));
    return list;
}

static json_t *value_stats(const nns_value_stats *stats)
{
    if (!stats->known)
        return json_null();
    return json_pack("{so so so sI}", "min", json_of_real(stats->min), "max",
                     json_of_real(stats->max), "mean", json_of_real(stats->mean), "non_finite",
                     (json_int_t)stats->non_finite);
}

json_t *field_output_stats(const nns_layer_summary *layer)
{
    json_t *list = json_array();
    for (size_t i = 0; i < layer->output_count; i++)
        list = json_with_item(list, value_stats(&layer->output_stats[i]));
    return list;
}

const char *field_bound(const nns_kernel_profile *kernel)
{
    return kernel->memory_bound ? "memory" : "compute";
}
