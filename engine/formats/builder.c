#include "formats/builder.h"

#include "formats/builder_control.h"
#include "formats/builder_state.h"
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

typedef struct nns_binding {
    const char *name;
    nns_value *value;
    int hidden; /* the binding that the name had before, or NNS_NONE */
} binding;

typedef struct nns_weight {
    const nns_value *value;
    nns_net *net;
    size_t constant; /* its index in the net */
} weight;

static nns_status open_scope(nns_builder *b, nns_layer *parent)
{
    if (b->scope && b->scope->depth >= NNS_MAX_NESTING)
        return nns_fail(b->err, NNS_BAD_MODEL, "bodies nest more than %d deep", NNS_MAX_NESTING);
    nns_net *net = nns_net_create(b->region, b->err);
    NNS_NEED(net, b->err);
    nns_builder_scope *scope = NNS_NEW(&b->scratch, nns_builder_scope, 1, b->err);
    NNS_NEED(scope, b->err);
    *scope = (nns_builder_scope){b->scope, b->scope ? b->scope->depth + 1 : 0, net, parent,
                                 .first_binding = b->bindings.count};
    b->scope = scope;
    return NNS_OK;
}

nns_status nns_builder_start(nns_builder *b, nns_region *region, nns_error *err)
{
    *b = (nns_builder){.err = err, .scratch.budget = region->budget, .region = region};
    NNS_TRY(open_scope(b, NULL));
    err->status = NNS_OK;
    return NNS_OK;
}

int nns_builder_choice(nns_builder *b, const char *name, const char *value,
                       const char *const *choices, const char **refusal)
{
    for (int i = 0; choices[i]; i++)
        if (strcmp(value, choices[i]) == 0)
            return i;
    NNS_BUILDER_REFUSE(b, *refusal, "%s '%s'", name, value);
    return 0;
}

int64_t nns_builder_bounded(nns_builder *b, const char *name, int64_t value, int64_t least,
                            int64_t most)
{
    if (value >= least && value <= most)
        return value;
    NNS_BUILDER_FAIL(b, NNS_BAD_MODEL,
                     "the attribute %s is %" PRId64 ", not between %" PRId64 " and %" PRId64, name,
                     value, least, most);
    return least;
}

static nns_value *new_value(nns_builder *b)
{
    nns_value *value = NNS_SCRATCH_NEW(b, nns_value, 1);
    if (value)
        *value = (nns_value){.declared.shape.rank = NNS_RANK_UNKNOWN, .depth = b->scope->depth};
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
    return index == NNS_NONE ? NULL : b->bindings.items[index].value;
}

/* Makes `value` what the declared name holds from now on. */
static nns_status bind(nns_builder *b, nns_value *value, const nns_tensor_info *declared)
{
    const char *name = declared->name;
    value->declared = *declared;
    value->name = name;
    if (strchr(name, MARK) || nns_names_get(&b->value_names, name) != NNS_NONE)
        NNS_TRY(make_up_name(b, value, name));
    NNS_TRY(nns_names_set(&b->value_names, &b->scratch, name, 0, b->err));
    binding added = {name, value, nns_names_get(&b->latest, name)};
    NNS_TRY(NNS_APPEND(&b->scratch, &b->bindings, b->err, added));
    return nns_names_set(&b->latest, &b->scratch, name, (int)b->bindings.count - 1, b->err);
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
        nns_net_declare_input(b->scope->net, value->name, b->err);
}

void nns_builder_add_output(nns_builder *b, const nns_value *value)
{
    if (!nns_builder_failed(b) && !value->declared.name)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "an output is no input, constant or result");
    if (!nns_builder_failed(b) && add_to_interface(b, &b->outputs, value) == NNS_OK)
        nns_net_declare_output(b->scope->net, value->name, b->err);
}

static nns_value *make_constant(nns_builder *b, nns_value *value, nns_dtype dtype,
                                const nns_shape *shape)
{
    value->constant = (nns_tensor){dtype, *shape, NULL};
    return nns_net_add_constant(b->scope->net, value->name, &value->constant, false, b->err) ==
                   NNS_OK
               ? value
               : NULL;
}

nns_value *nns_builder_add_weight(nns_builder *b, const nns_tensor_info *stored)
{
    nns_value *value = new_value(b);
    if (!value || bind(b, value, stored) != NNS_OK)
        return NULL;
    weight added = {value, b->scope->net, b->scope->net->constants.count};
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
    NNS_SCRATCH_APPEND(b, &b->scope->emitted, op);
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
    NNS_TRY(nns_builder_create_op(b, &description, &op));
    return nns_net_add(net, op, b->err);
}

static nns_status add_emitted_ops(nns_builder *b, const nns_layer *layer)
{
    if (b->scope->emitted.count == 1)
        return add_emitted_op(b, b->scope->net, &b->scope->emitted.items[0], layer);
    nns_net *inner = nns_net_create(b->region, b->err);
    NNS_NEED(inner, b->err);
    inner->op.layer = layer;
    for (size_t i = 0; i < b->scope->emitted.count; i++) {
        const emitted_op *op = &b->scope->emitted.items[i];
        NNS_TRY(add_emitted_op(b, inner, op, layer));
        for (size_t j = 0; j < op->output_count; j++)
            if (op->outputs[j]->is_shared)
                NNS_TRY(nns_net_declare_output(inner, op->outputs[j]->name, b->err));
    }
    for (size_t i = 0; i < layer->output_count; i++)
        if (layer->outputs[i].value)
            NNS_TRY(nns_net_declare_output(inner, layer->outputs[i].value, b->err));
    NNS_TRY(nns_net_complete(inner, b->err));
    return nns_net_add(b->scope->net, &inner->op, b->err);
}

static nns_status describe_operand(nns_builder *b, const nns_tensor_info *declared,
                                   const nns_value *value, nns_layer_operand *operand)
{
    return nns_layer_copy_operand(b->region, declared, value ? value->name : NULL, operand, b->err);
}

/* Describes what the names hold, and lists the values among them in `read`. */
static nns_status read_operands(nns_builder *b, const nns_info_list *inputs,
                                const nns_layer_operand **described, nns_value_list *read)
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
    *described = operands;
    return NNS_OK;
}

/* A value has one name, so one that has a name already is bound through an identity. */
static nns_status bind_result(nns_builder *b, const nns_tensor_info *declared, nns_value *result)
{
    if (result->name) {
        nns_value **copy = nns_builder_emit(b, &nns_op_identity, NULL, &result, 1, 1);
        NNS_NEED(copy, b->err);
        copy[0]->constant = result->constant;
        result = copy[0];
    }
    return bind(b, result, declared);
}

static nns_status write_output(nns_builder *b, const nns_tensor_info *declared, nns_value *result,
                               nns_layer_operand *operand)
{
    if (!declared->name)
        return describe_operand(b, declared, NULL, operand);
    NNS_TRY(bind_result(b, declared, result));
    return describe_operand(b, declared, nns_builder_find(b, declared->name), operand);
}

static nns_status name_layer(nns_builder *b, const nns_layer_draft *draft, nns_layer *layer)
{
    const char *stem = draft->name ? draft->name : draft->type;
    const char *name = draft->name;
    while (!name || nns_names_get(&b->layer_names, name) != NNS_NONE) {
        int earlier = (int)nns_max(nns_names_get(&b->stem_counts, stem), 0);
        NNS_TRY(nns_names_set(&b->stem_counts, &b->scratch, stem, earlier + 1, b->err));
        name = nns_region_format(&b->scratch, b->err, "%s_%d", stem, earlier);
        NNS_NEED(name, b->err);
    }
    layer->name = nns_region_string(b->region, name, b->err);
    NNS_NEED(layer->name, b->err);
    return nns_names_set(&b->layer_names, &b->scratch, name, 0, b->err);
}

static nns_status place_next_layer(nns_builder *b)
{
    if (b->scope->next_layer)
        return NNS_OK;
    nns_layer *layer = b->scope->next_layer = NNS_NEW(b->region, nns_layer, 1, b->err);
    NNS_NEED(layer, b->err);
    *layer = (nns_layer){.index = (int)b->layers.count, .parent = b->scope->parent};
    return NNS_APPEND(b->region, &b->layers, b->err, layer);
}

static nns_status add_layer(nns_builder *b, const nns_layer_draft *draft)
{
    NNS_TRY(place_next_layer(b));
    nns_layer *layer = b->scope->next_layer;
    b->scope->next_layer = NULL;
    NNS_TRY(nns_layer_copy_draft(b->region, draft, layer, b->err));
    NNS_TRY(name_layer(b, draft, layer));
    nns_value_list read = {0};
    NNS_TRY(read_operands(b, &draft->inputs, &layer->inputs, &read));
    layer->input_count = draft->inputs.count;

    size_t count = draft->outputs.count;
    nns_value *const *results = draft->results;
    if (!results) {
        b->scope->emitted.count = 0;
        results = nns_builder_emit(b, &nns_op_placeholder, NULL, read.items, read.count, count);
        NNS_NEED(results, b->err);
    }
    nns_layer_operand *outputs = NNS_NEW(b->region, nns_layer_operand, count, b->err);
    NNS_NEED(outputs, b->err);
    for (size_t i = 0; i < count; i++)
        NNS_TRY(write_output(b, &draft->outputs.items[i], results[i], &outputs[i]));
    layer->outputs = outputs;
    layer->output_count = count;

    return add_emitted_ops(b, layer);
}

void nns_builder_add_layer(nns_builder *b, const nns_layer_draft *draft)
{
    if (!nns_builder_failed(b))
        add_layer(b, draft);
    b->scope->emitted.count = 0;
}

nns_layer *nns_builder_begin_group(nns_builder *b)
{
    if (nns_builder_failed(b) || place_next_layer(b) != NNS_OK)
        return NULL;
    b->scope->parent = b->scope->next_layer;
    b->scope->next_layer = NULL;
    return b->scope->parent;
}

static nns_status end_group(nns_builder *b, nns_layer *group, const nns_layer_draft *draft)
{
    b->scope->parent = (nns_layer *)group->parent;
    NNS_TRY(nns_layer_copy_draft(b->region, draft, group, b->err));
    NNS_TRY(name_layer(b, draft, group));
    group->is_group = true;
    group->unsupported = false;
    group->input_count = draft->inputs.count;
    group->output_count = draft->outputs.count;
    nns_value_list read = {0};
    NNS_TRY(read_operands(b, &draft->inputs, &group->inputs, &read));
    return read_operands(b, &draft->outputs, &group->outputs, &read);
}

void nns_builder_end_group(nns_builder *b, nns_layer *group, const nns_layer_draft *draft)
{
    if (!nns_builder_failed(b))
        end_group(b, group, draft);
}

void nns_builder_enter(nns_builder *b)
{
    if (!nns_builder_failed(b) && place_next_layer(b) == NNS_OK)
        open_scope(b, b->scope->next_layer);
}

void nns_builder_enter_inner(nns_builder *b)
{
    if (!nns_builder_failed(b))
        open_scope(b, b->scope->parent);
}

nns_value *nns_builder_add_argument(nns_builder *b, const nns_tensor_info *declared)
{
    nns_value *value = new_value(b);
    if (!value)
        return NULL;
    value->declared = *declared;
    nns_status status = declared->name ? bind(b, value, declared) : make_up_name(b, value, "");
    return status == NNS_OK ? value : NULL;
}

void nns_builder_commit(nns_builder *b, const nns_tensor_info *declared, nns_value *value)
{
    nns_builder_scope *scope = b->scope;
    if (declared && !nns_builder_failed(b))
        bind_result(b, declared, value);
    for (size_t i = 0; i < scope->emitted.count && !nns_builder_failed(b); i++)
        add_emitted_op(b, scope->net, &scope->emitted.items[i], scope->parent);
    scope->emitted.count = 0;
}

static nns_status close_scope(nns_builder *b, nns_value *const *results, size_t count)
{
    nns_builder_scope *scope = b->scope;
    /* A result may be an argument, a value from outside or another result; an output may not. */
    for (size_t i = 0; i < count; i++) {
        nns_value **copy = nns_builder_emit(b, &nns_op_identity, NULL, &results[i], 1, 1);
        NNS_NEED(copy, b->err);
        NNS_TRY(make_up_name(b, copy[0], ""));
        NNS_TRY(nns_net_declare_output(scope->net, copy[0]->name, b->err));
    }
    nns_builder_commit(b, NULL, NULL);
    NNS_TRY(b->err->status);
    while (b->bindings.count > scope->first_binding) {
        const binding *last = &b->bindings.items[--b->bindings.count];
        NNS_TRY(nns_names_set(&b->latest, &b->scratch, last->name, last->hidden, b->err));
    }
    b->scope = scope->outer;
    return nns_net_complete(scope->net, b->err);
}

const nns_net *nns_builder_leave(nns_builder *b, nns_value *const *results, size_t count)
{
    const nns_net *body = b->scope->net;
    if (!count)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "a body has no output");
    return !nns_builder_failed(b) && close_scope(b, results, count) == NNS_OK ? body : NULL;
}

/* Stored tensors are parameters, but for integers that only ever give a shape or axes. */
static void mark_parameters(nns_builder *b)
{
    for (size_t i = 0; i < b->weights.count; i++) {
        const weight *stored = &b->weights.items[i];
        const nns_value *value = stored->value;
        stored->net->constants.items[stored->constant].is_parameter =
            nns_dtype_is_float(value->constant.dtype) || value->reads > value->reads_as_shape;
    }
}

nns_status nns_builder_finish(nns_builder *b, nns_import *import)
{
    nns_net *net = b->scope->net;
    if (!nns_builder_failed(b) && nns_builder_declare_variables(b) == NNS_OK) {
        mark_parameters(b);
        nns_net_complete(net, b->err);
    }
    nns_region_free(&b->scratch);
    *import = (nns_import){
        .format = b->format,
        .net = net,
        .inputs = b->inputs.items,
        .input_count = b->inputs.count,
        .outputs = b->outputs.items,
        .output_count = b->outputs.count,
        .variable_count = b->variables.count,
        .dims_are_hints = b->dims_are_hints,
        .ties_away = b->ties_away,
        .layers = b->layers.items,
        .layer_count = b->layers.count,
    };
    return b->err->status;
}
