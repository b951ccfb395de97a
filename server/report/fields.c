#include "report/fields.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define RELU6_BOUND 6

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
        buffer_puts(out, names[i]);
    }
}

const char *field_name_within(const char *name, const char *module)
{
    const char *path = name + (name[0] == '/');
    size_t size = module ? strlen(module) : 0;
    return size > 0 && strncmp(path, module, size) == 0 && path[size] == '/' ? path + size + 1
                                                                             : name;
}

json_t *field_cost(int64_t cost)
{
    return cost == NNS_COST_UNKNOWN ? json_null() : json_integer(cost);
}

json_t *field_measured(double value)
{
    return json_of_real(round(value * 1e6) / 1e6);
}

json_t *field_share(int64_t part, int64_t whole)
{
    if (part == NNS_COST_UNKNOWN || whole == NNS_COST_UNKNOWN)
        return json_null();
    return field_measured(whole > 0 ? (double)part / (double)whole : 0);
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

json_t *field_operand_types(const nns_tensor_info *operands, size_t count)
{
    json_t *types = json_array();
    for (size_t i = 0; i < count; i++) {
        bool is_known = operands[i].name && operands[i].dtype != NNS_DTYPE_UNKNOWN;
        types = json_with_item(types,
                               json_of_text(is_known ? nns_dtype_name(operands[i].dtype) : NULL));
    }
    return types;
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

bool field_has_one_scale(const nns_tensor_info *tensor)
{
    return tensor->quantization && tensor->quantization->count == 1 &&
           !nns_dtype_is_float(tensor->dtype);
}

double field_real(const nns_tensor_info *tensor, double integer)
{
    const nns_quantization *quantization = tensor->quantization;
    return quantization->scales[0] * (integer - (double)quantization->zero_points[0]);
}

uint64_t field_clipped(const nns_tensor_info *tensor, const nns_value_stats *stats)
{
    /* Where any element lies at a limit, that is the least or the greatest. */
    bool ends_at_zero = field_real(tensor, stats->min) == 0;
    bool ends_at_six =
        stats->min >= (double)tensor->quantization->zero_points[0] &&
        fabs(field_real(tensor, stats->max) - RELU6_BOUND) <= tensor->quantization->scales[0];
    return (ends_at_zero ? 0 : stats->at_lowest) + (ends_at_six ? 0 : stats->at_highest);
}

json_t *field_value_stats(const nns_tensor_info *tensor, const nns_value_stats *stats)
{
    if (!stats->known)
        return json_null();
    json_t *range =
        json_pack("{so so so sI}", "min", json_of_real(stats->min), "max", json_of_real(stats->max),
                  "mean", json_of_real(stats->mean), "non_finite", (json_int_t)stats->non_finite);
    if (stats->infinite > 0)
        range = json_with_member(range, "infinite", json_integer((json_int_t)stats->infinite));
    if (!field_has_one_scale(tensor) || stats->count == 0)
        return range;
    int64_t clipped = (int64_t)field_clipped(tensor, stats);
    range =
        json_with_member(range, "real_min", json_of_float(field_real(tensor, stats->min), true));
    range =
        json_with_member(range, "real_max", json_of_float(field_real(tensor, stats->max), true));
    range = json_with_member(range, "clipped", json_integer(clipped));
    return json_with_member(range, "clipped_share", field_share(clipped, (int64_t)stats->count));
}

json_t *field_output_stats(const nns_layer_summary *layer)
{
    json_t *list = json_array();
    for (size_t i = 0; i < layer->output_count; i++)
        list = json_with_item(list, field_value_stats(&layer->outputs[i], &layer->output_stats[i]));
    return list;
}

uint64_t field_wait_ns(const nns_profile *profile)
{
    uint64_t ns = 0;
    for (size_t i = 0; i < profile->kernel_count; i++)
        ns += profile->kernels[i].wait_ns;
    return ns;
}

bool field_is_executor(const nns_kernel_profile *kernel)
{
    return strcmp(kernel->implementation, "executor") == 0;
}

const char *field_bound(const nns_kernel_profile *kernel)
{
    return kernel->memory_bound ? "memory" : "compute";
}
