#include "formats/layer_copy.h"

/* Replaces a string, unless it is NULL, with its copy. */
static nns_status keep(nns_region *region, const char **text, nns_error *err)
{
    if (*text) {
        *text = nns_region_string(region, *text, err);
        NNS_NEED(*text, err);
    }
    return NNS_OK;
}

static nns_status copy_attribute(nns_region *region, const nns_attribute *source,
                                 nns_attribute *copy, nns_error *err)
{
    size_t count = source->count;
    *copy = (nns_attribute){source->name, source->kind, source->is_list, .count = count};
    if (source->kind == NNS_ATTRIBUTE_STRING) {
        const char **strings =
            nns_region_copy(region, source->strings, count * sizeof(char *), err);
        NNS_NEED(strings, err);
        for (size_t i = 0; i < count; i++)
            NNS_TRY(keep(region, &strings[i], err));
        copy->strings = strings;
    } else if (source->kind == NNS_ATTRIBUTE_BOOL || source->kind == NNS_ATTRIBUTE_INTEGER) {
        copy->integers = nns_region_copy(region, source->integers, count * sizeof(int64_t), err);
        NNS_NEED(copy->integers, err);
    } else {
        copy->reals = nns_region_copy(region, source->reals, count * sizeof(double), err);
        NNS_NEED(copy->reals, err);
    }
    return keep(region, &copy->name, err);
}

nns_status nns_layer_copy_draft(nns_region *region, const nns_layer_draft *draft, nns_layer *layer,
                                nns_error *err)
{
    nns_attribute *attributes = NNS_NEW(region, nns_attribute, draft->attributes.count, err);
    NNS_NEED(attributes, err);
    for (size_t i = 0; i < draft->attributes.count; i++)
        NNS_TRY(copy_attribute(region, &draft->attributes.items[i], &attributes[i], err));
    layer->type = draft->type;
    layer->scope = draft->scope;
    layer->domain = draft->domain;
    layer->opset = draft->opset;
    layer->attributes = attributes;
    layer->attribute_count = draft->attributes.count;
    layer->unsupported = !draft->results;
    layer->unsupported_reason = draft->unsupported_reason;
    NNS_TRY(keep(region, &layer->type, err));
    NNS_TRY(keep(region, &layer->scope, err));
    NNS_TRY(keep(region, &layer->domain, err));
    return keep(region, &layer->unsupported_reason, err);
}

nns_status nns_layer_copy_operand(nns_region *region, const nns_tensor_info *declared,
                                  const char *value, nns_layer_operand *operand, nns_error *err)
{
    *operand = (nns_layer_operand){*declared, value};
    if (!declared->name)
        operand->declared.shape.rank = NNS_RANK_OMITTED;
    NNS_TRY(keep(region, &operand->declared.name, err));
    return keep(region, &operand->value, err);
}
