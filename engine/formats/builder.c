#include "formats/builder.h"

#include "formats/layer_copy.h"
#include "ops/reshape.h"

#include <string.h>

/* Only made-up names hold this, and each ends in a number of its own, so none can collide. */
#define MARK '#'

typedef struct nns_emitted_op {
    const nns_op_type *type;
    const void *attributes;
    nns_value **inputs, **outputs;
    size_t input_count, output_count;
} emitted_op;

typedef struct nns_weight {
    const nns_value *value;
    size_t constant; /* its index in the net */
} weight;

nns_status nns_builder_start(nns_builder *b, nns_region *region, nns_error *err)
{
    *b = (nns_builder){.err = err, .scratch.budget = region->budget, .region = region};
    b->net = nns_net_create(region, err);
    NNS_NEED(b->net, err);
    err->status = NNS_OK;
    return NNS_OK;
}

static nns_value *new_value(nns_builder *b)
{
    nns_value *value = NNS_SCRATCH_NEW(b, nns_value, 1);
    if (value)
        value->declared.shape.rank = NNS_RANK_UNKNOWN;
    return value;
}

static nns_status make_up_name(nns_builder *b, nns_value *value, const char *stem)
{
    value->name = nns_region_format(&b->scratch, b->err, "%s%c%zu", stem, MARK, ++b->made_up_names);
    NNS_NEED(value->name, b->err);
    return NNS_OK;
}

nns_value *nns_builder_find(const nns_builder *b, const char *name)
{
    int index = nns_names_get(&b->latest, name);
    return index == NNS_NONE ? NULL : b->values.items[index];
}

/* Makes `value` what the declared name holds from now on. */
static nns_status bind(nns_builder *b, nns_value *value, const nns_tensor_info *declared)
{
    const char *name = declared->name;
    value->declared = *declared;
    value->name = name;
    if (strchr(name, MARK) || nns_builder_find(b, name))
        NNS_TRY(make_up_name(b, value, name));
    NNS_TRY(NNS_APPEND(&b->scratch, &b->values, b->err, value));
    return nns_names_set(&b->latest, &b->scratch, name, (int)b->values.count - 1, b->err);
}

static nns_status add_to_interface(nns_builder *b, nns_info_list *list, const nns_value *value)
{
    nns_tensor_info info = value->declared;
    info.name = nns_region_string(b->region, info.name, b->err);
    NNS_NEED(info.name, b->err);
    return NNS_APPEND(b->region, list, b->err, info);
}

void nns_builder_add_input(nns_builder *b, const nns_tensor_info *declared)
{
    nns_value *value = new_value(b);
    if (value && bind(b, value, declared) == NNS_OK &&
        add_to_interface(b, &b->inputs, value) == NNS_OK)
        nns_net_declare_input(b->net, value->name, b->err);
}

void nns_builder_add_output(nns_builder *b, const nns_value *value)
{
    if (!nns_builder_failed(b) && add_to_interface(b, &b->outputs, value) == NNS_OK)
        nns_net_declare_output(b->net, value->name, b->err);
}

static nns_value *make_constant(nns_builder *b, nns_value *value, nns_dtype dtype,
                                const nns_shape *shape)
{
    value->constant = (nns_tensor){dtype, *shape, NULL};
    return nns_net_add_constant(b->net, value->name, &value->constant, false, b->err) == NNS_OK
               ? value
               : NULL;
}

nns_value *nns_builder_add_weight(nns_builder *b, const nns_tensor_info *stored)
{
    nns_value *value = new_value(b);
    if (!value || bind(b, value, stored) != NNS_OK)
        return NULL;
    weight added = {value, b->net->constants.count};
    if (NNS_APPEND(&b->scratch, &b->weights, b->err, added) != NNS_OK)
        return NULL;
    return make_constant(b, value, stored->dtype, &stored->shape);
}

nns_value *nns_builder_add_constant(nns_builder *b, nns_dtype dtype, const nns_shape *shape)
{
    nns_value *value = new_value(b);
    if (!value || make_up_name(b, value, "") != NNS_OK)
        return NULL;
    return make_constant(b, value, dtype, shape);
}

nns_value **nns_builder_emit(nns_builder *b, const nns_op_type *type, const void *attributes,
                             nns_value *const *inputs, size_t input_count, size_t output_count)
{
    nns_value **operands = NNS_SCRATCH_NEW(b, nns_value *, input_count + output_count);
    if (!operands)
        return NULL;
    emitted_op op = {type, NULL, operands, operands + input_count, input_count, output_count};
    if (attributes)
        op.attributes = nns_region_copy(&b->scratch, attributes, type->attributes_size, b->err);
    for (size_t i = 0; i < input_count; i++)
        op.inputs[i] = inputs[i];
    for (size_t i = 0; i < output_count; i++)
        op.outputs[i] = new_value(b);
    NNS_SCRATCH_APPEND(b, &b->emitted, op);
    return nns_builder_failed(b) ? NULL : op.outputs;
}

static nns_status add_emitted_op(nns_builder *b, nns_net *net, const emitted_op *emitted,
                                 const nns_layer *layer)
{
    size_t count = emitted->input_count + emitted->output_count;
    const char **names = NNS_NEW(&b->scratch, const char *, count, b->err);
    NNS_NEED(names, b->err);
    for (size_t i = 0; i < count; i++) {
        nns_value *operand = emitted->inputs[i]; /* the outputs follow the inputs */
        if (operand && !operand->name)
            NNS_TRY(make_up_name(b, operand, ""));
        names[i] = operand ? operand->name : NULL;
    }
    nns_op description = {
        .type = emitted->type,
        .attributes = emitted->attributes,
        .inputs = names,
        .input_count = (int)emitted->input_count,
        .outputs = names + emitted->input_count,
        .output_count = (int)emitted->output_count,
        .layer = layer,
    };
    nns_op *op;
    NNS_TRY(nns_op_create(b->region, &description, &op, b->err));
    return nns_net_add(net, op, b->err);
}

static nns_status add_emitted_ops(nns_builder *b, const nns_layer *layer)
{
    if (b->emitted.count == 1)
        return add_emitted_op(b, b->net, &b->emitted.items[0], layer);
    nns_net *inner = nns_net_create(b->region, b->err);
    NNS_NEED(inner, b->err);
    inner->op.layer = layer;
    for (size_t i = 0; i < b->emitted.count; i++)
        NNS_TRY(add_emitted_op(b, inner, &b->emitted.items[i], NULL));
    for (size_t i = 0; i < layer->output_count; i++)
        if (layer->outputs[i].value)
            NNS_TRY(nns_net_declare_output(inner, layer->outputs[i].value, b->err));
    NNS_TRY(nns_net_complete(inner, b->err));
    return nns_net_add(b->net, &inner->op, b->err);
}

static nns_status describe_operand(nns_builder *b, const nns_tensor_info *declared,
                                   const nns_value *value, nns_layer_operand *operand)
{
    return nns_layer_copy_operand(b->region, declared, value ? value->name : NULL, operand, b->err);
}

/* Gives the layer its inputs, and lists the values among them in `read`. */
static nns_status read_inputs(nns_builder *b, const nns_info_list *inputs, nns_layer *layer,
                              nns_value_list *read)
{
    nns_layer_operand *operands = NNS_NEW(b->region, nns_layer_operand, inputs->count, b->err);
    NNS_NEED(operands, b->err);
    for (size_t i = 0; i < inputs->count; i++) {
        const nns_tensor_info *declared = &inputs->items[i];
        nns_value *value = declared->name ? nns_builder_find(b, declared->name) : NULL;
        NNS_TRY(describe_operand(b, declared, value, &operands[i]));
        if (value) {
            value->reads++;
            NNS_TRY(NNS_APPEND(&b->scratch, read, b->err, value));
        }
    }
    layer->inputs = operands;
    layer->input_count = inputs->count;
    return NNS_OK;
}

static nns_status write_output(nns_builder *b, const nns_tensor_info *declared, nns_value *result,
                               nns_layer_operand *operand)
{
    if (!declared->name)
        return describe_operand(b, declared, NULL, operand);
    if (result->name) {
        nns_value **copy = nns_builder_emit(b, &nns_op_identity, NULL, &result, 1, 1);
        NNS_NEED(copy, b->err);
        copy[0]->constant = result->constant;
        result = copy[0];
    }
    NNS_TRY(bind(b, result, declared));
    return describe_operand(b, declared, result, operand);
}

static nns_status name_layer(nns_builder *b, const char *type, nns_layer *layer)
{
    int earlier = (int)nns_max(nns_names_get(&b->type_counts, type), 0);
    layer->name = nns_region_format(b->region, b->err, "%s_%d", type, earlier);
    NNS_NEED(layer->name, b->err);
    layer->index = (int)b->layers.count;
    return nns_names_set(&b->type_counts, &b->scratch, type, earlier + 1, b->err);
}

static nns_status add_layer(nns_builder *b, const nns_layer_draft *draft)
{
    nns_layer *layer;
    NNS_TRY(nns_layer_copy_draft(b->region, draft, &layer, b->err));
    NNS_TRY(name_layer(b, draft->type, layer));
    nns_value_list read = {0};
    NNS_TRY(read_inputs(b, &draft->inputs, layer, &read));

    size_t count = draft->outputs.count;
    nns_value *const *results = draft->results;
    if (!results) {
        b->emitted.count = 0;
        results = nns_builder_emit(b, &nns_op_placeholder, NULL, read.items, read.count, count);
        NNS_NEED(results, b->err);
    }
    nns_layer_operand *outputs = NNS_NEW(b->region, nns_layer_operand, count, b->err);
    NNS_NEED(outputs, b->err);
    for (size_t i = 0; i < count; i++)
        NNS_TRY(write_output(b, &draft->outputs.items[i], results[i], &outputs[i]));
    layer->outputs = outputs;
    layer->output_count = count;

    NNS_TRY(add_emitted_ops(b, layer));
    return NNS_APPEND(b->region, &b->layers, b->err, layer);
}

void nns_builder_add_layer(nns_builder *b, const nns_layer_draft *draft)
{
    if (!nns_builder_failed(b))
        add_layer(b, draft);
    b->emitted.count = 0;
}

/* Stored tensors are parameters, but for integers that only ever give a shape or axes. */
static void mark_parameters(nns_builder *b)
{
    for (size_t i = 0; i < b->weights.count; i++) {
        const nns_value *value = b->weights.items[i].value;
        b->net->constants.items[b->weights.items[i].constant].is_parameter =
            nns_dtype_is_float(value->constant.dtype) || value->reads > value->reads_as_shape;
    }
}

nns_status nns_builder_finish(nns_builder *b, nns_import *import)
{
    if (!nns_builder_failed(b)) {
        mark_parameters(b);
        nns_net_complete(b->net, b->err);
    }
    nns_region_free(&b->scratch);
    *import = (nns_import){
        .format = b->format,
        .net = b->net,
        .inputs = b->inputs.items,
        .input_count = b->inputs.count,
        .outputs = b->outputs.items,
        .output_count = b->outputs.count,
        .dims_are_hints = b->dims_are_hints,
        .layers = b->layers.items,
        .layer_count = b->layers.count,
    };
    return b->err->status;
}
