/* Turns each node of a graph into a weight, a layer, a function's layers, or else a placeholder. */
#include "formats/onnx/lowering.h"

#include <string.h>

/* What a node costs of the model's allowance, beside its operands and attributes. */
#define NODE_WORK 16

/* Far more than any operator has. Lowerings search them one by one. */
#define MAX_ATTRIBUTES 64

static nns_tensor_info describe(const nns_onnx_graph *graph, const char *name)
{
    int index = name ? nns_names_get(&graph->described_names, name) : NNS_NONE;
    return index != NNS_NONE ? graph->described.items[index].declared
                             : (nns_tensor_info){name, .shape.rank = NNS_RANK_UNKNOWN};
}

static void list_inputs(nns_onnx_lowering *l, nns_layer_draft *draft)
{
    l->stored = NNS_SCRATCH_NEW(l->b, nns_value *, l->input_count);
    l->widened = NNS_SCRATCH_NEW(l->b, nns_value *, l->input_count);
    for (size_t i = 0; l->widened && i < l->input_count; i++) {
        const char *name = l->node->inputs.items[i];
        nns_value *value = l->stored[i] = name ? nns_builder_find(l->b, name) : NULL;
        if (name && !value)
            NNS_ONNX_REJECT(l, "it reads '%s', which is no input, initializer or result", name);
        NNS_SCRATCH_APPEND(l->b, &draft->inputs, value ? value->declared : (nns_tensor_info){0});
    }
}

static nns_dtype type_of_letter(const nns_onnx_lowering *l, char letter)
{
    static const nns_dtype FIXED[] = {
        ['b'] = NNS_BOOL, ['f'] = NNS_FP32, ['i'] = NNS_INT32, ['l'] = NNS_INT64};
    if (letter > '9')
        return FIXED[(int)letter];
    size_t input = (size_t)(letter - '0');
    return nns_onnx_has_input(l, input) ? l->stored[input]->declared.dtype : NNS_DTYPE_UNKNOWN;
}

static void check_operands(nns_onnx_lowering *l, const nns_onnx_rule *rule, size_t letters)
{
    if (l->input_count > (size_t)rule->max_inputs)
        NNS_ONNX_REJECT(l, "it takes at most %d inputs, not %zu", rule->max_inputs, l->input_count);
    for (size_t i = 0; i < (size_t)rule->min_inputs; i++)
        if (!nns_onnx_has_input(l, i))
            NNS_ONNX_REJECT(l, "it lacks its input %zu", i);
    if (l->output_count > letters && !rule->outputs[letters])
        NNS_ONNX_REJECT(l, "it gives at most %zu outputs, not %zu", letters, l->output_count);
}

static void check_supported(nns_onnx_lowering *l, const nns_onnx_rule *rule)
{
    if (l->opset < rule->since)
        NNS_ONNX_REFUSE(l, "an opset before %" PRId64, rule->since);
    if (l->node->attributes.count > MAX_ATTRIBUTES)
        NNS_ONNX_REFUSE(l, "more than %d attributes", MAX_ATTRIBUTES);
    if (l->opset > NNS_ONNX_NEWEST_OPSET)
        NNS_ONNX_REFUSE(l, "an opset after %d", NNS_ONNX_NEWEST_OPSET);
    for (size_t i = 0; i < l->input_count; i++) {
        const nns_value *input = l->stored[i];
        int index = input ? nns_names_get(&l->model->foreign_inputs, input->name) : NNS_NONE;
        if (index != NNS_NONE)
            NNS_ONNX_REFUSE(l, "%s", l->model->graph.inputs.items[index].foreign);
    }
}

static void lower(nns_onnx_lowering *l, const nns_onnx_rule *rule)
{
    check_supported(l, rule);
    if (l->refusal)
        return;
    size_t letters = strcspn(rule->outputs, "+");
    check_operands(l, rule, letters);
    size_t room = l->output_count + letters;
    l->results = NNS_SCRATCH_NEW(l->b, nns_value *, room);
    l->types = NNS_SCRATCH_NEW(l->b, nns_dtype, room);
    if (!l->results || !l->types)
        return;
    for (size_t i = 0; i < room; i++)
        l->types[i] = type_of_letter(l, rule->outputs[i < letters ? i : letters - 1]);
    l->variant = rule->variant;
    l->results[0] = rule->lower(l);

    for (size_t i = 0; i < l->node->attributes.count; i++)
        if (!l->node->attributes.items[i].was_used)
            NNS_ONNX_REFUSE(l, "the attribute %s", l->node->attributes.items[i].value.name);
    for (size_t i = 0; i < l->input_count && !l->takes_packed; i++)
        if (nns_onnx_input_bits(l, i))
            NNS_ONNX_REFUSE(l, "integers of %d bits", nns_onnx_input_bits(l, i));
    for (size_t i = 0; i < l->output_count; i++)
        if (nns_onnx_wants(l, i) && !l->results[i])
            NNS_ONNX_REFUSE(l, "its output %zu", i);
}

static void share_widened(nns_value *narrow, nns_value *wide)
{
    narrow->widened = wide;
    wide->is_shared = true;
}

/*
 * A name of half precision holds what the file says, but later layers read its FP32 form. So the
 * narrowing runs only where someone asks for that name.
 */
static void settle_types(nns_onnx_lowering *l, nns_layer_draft *draft)
{
    for (size_t i = 0; i < l->input_count; i++)
        if (l->widened[i] && l->stored[i]->depth == l->b->scope->depth)
            share_widened(l->stored[i], l->widened[i]);
    for (size_t i = 0; i < l->output_count; i++) {
        nns_dtype dtype = l->types[i];
        if (dtype)
            draft->outputs.items[i].dtype = dtype;
        if (!nns_onnx_wants(l, i) || nns_onnx_working_type(dtype) == dtype ||
            l->results[i]->declared.dtype == dtype)
            continue;
        nns_value *wide = l->results[i];
        l->results[i] = nns_emit_cast(l->b, wide, dtype);
        if (l->results[i])
            share_widened(l->results[i], wide);
    }
}

/* The file has no place for it but among the operands of the nodes that use it. */
static void settle_quantization(const nns_onnx_lowering *l, nns_layer_draft *draft)
{
    for (size_t i = 0; i < l->input_count; i++)
        if (l->stored[i])
            draft->inputs.items[i].quantization = l->stored[i]->declared.quantization;
    nns_tensor_info *result = &draft->outputs.items[0];
    result->quantization = l->quantization;
    if (l->keeps_shape && result->shape.rank == NNS_RANK_UNKNOWN)
        result->shape = draft->inputs.items[0].shape;
}

static void add_layer(nns_onnx_lowering *l, const nns_onnx_graph *graph, const nns_onnx_rule *rule)
{
    nns_builder *b = l->b;
    const nns_onnx_node *node = l->node;
    nns_layer_draft draft = {node->type, node->name, node->domain, .opset = node->opset,
                             .scope = node->scope};
    list_inputs(l, &draft);
    for (size_t i = 0; i < node->outputs.count; i++)
        NNS_SCRATCH_APPEND(b, &draft.outputs, describe(graph, node->outputs.items[i]));
    for (size_t i = 0; i < node->attributes.count; i++)
        if (node->attributes.items[i].is_plain)
            NNS_SCRATCH_APPEND(b, &draft.attributes, node->attributes.items[i].value);
    if (rule && !nns_builder_failed(b))
        lower(l, rule);
    if (rule && !l->refusal && !nns_builder_failed(b)) {
        settle_types(l, &draft);
        settle_quantization(l, &draft);
        draft.results = l->results;
        while (rule->max_inputs != NNS_MANY && draft.inputs.count < (size_t)rule->max_inputs &&
               !nns_builder_failed(b))
            NNS_SCRATCH_APPEND(b, &draft.inputs, (nns_tensor_info){0});
    }
    draft.unsupported_reason = l->refusal;
    nns_builder_add_layer(b, &draft);
}

/* One that the engine cannot hold stands as a Constant that it lacks, so the summary says why. */
static void add_weight(nns_onnx_model *model, const nns_onnx_tensor *tensor, const char *name)
{
    if (!tensor->info.foreign || nns_onnx_packed_bits(tensor->info.foreign, &(nns_dtype){0})) {
        nns_onnx_read_tensor(model, tensor, name);
        return;
    }
    nns_tensor_info output = tensor->info.declared;
    output.name = name;
    nns_builder_add_layer(
        model->b,
        &(nns_layer_draft){"Constant", .domain = NNS_ONNX_DOMAIN,
                           .opset = nns_max(nns_names_get(&model->opsets, NNS_ONNX_DOMAIN), 0),
                           .outputs = {&output, 1, 1}, .unsupported_reason = tensor->info.foreign});
}

static void add_listed_weight(nns_builder *b, const nns_attribute *numbers, const char *name)
{
    bool is_real = numbers->kind == NNS_ATTRIBUTE_FLOAT32;
    int64_t count = (int64_t)numbers->count;
    nns_tensor_info stored = {name, is_real ? NNS_FP32 : NNS_INT64,
                              .shape = {numbers->is_list, {count}}};
    nns_value *weight = nns_builder_add_weight(b, &stored);
    if (weight && is_real)
        nns_tensor_write_reals(&weight->constant, 0, 1, count, numbers->reals);
    else if (weight)
        nns_tensor_write_integers(&weight->constant, 0, 1, count, numbers->integers);
}

static void add_constant(nns_onnx_lowering *l, const nns_onnx_graph *graph)
{
    const nns_onnx_node *node = l->node;
    if (node->attributes.count != 1 || node->inputs.count || node->outputs.count != 1) {
        NNS_ONNX_REJECT(l, "it must have one attribute, one output and no input");
        return;
    }
    const nns_onnx_attribute *value = &node->attributes.items[0];
    if (value->tensor) {
        add_weight(l->model, value->tensor, node->outputs.items[0]);
    } else if (value->is_plain && value->value.kind != NNS_ATTRIBUTE_STRING) {
        add_listed_weight(l->b, &value->value, node->outputs.items[0]);
    } else {
        NNS_ONNX_REFUSE(l, "the attribute %s", value->value.name);
        add_layer(l, graph, NULL);
    }
}

static bool has_output(const nns_onnx_node *node)
{
    for (size_t i = 0; i < node->outputs.count; i++)
        if (node->outputs.items[i])
            return true;
    return false;
}

static void add_node(nns_onnx_model *model, const nns_onnx_graph *graph, nns_onnx_node *node)
{
    nns_onnx_lowering l = {model->b,
                           model,
                           node,
                           node->opset,
                           .input_count = node->inputs.count,
                           .output_count = node->outputs.count};
    nns_onnx_spend(model, NODE_WORK + l.input_count + l.output_count + node->attributes.count);
    const nns_onnx_rule *rule = nns_onnx_find_rule(node->domain, node->type);
    nns_onnx_graph body = {.described = graph->described,
                           .described_names = graph->described_names};
    if (!has_output(node))
        NNS_ONNX_REJECT(&l, "it has no output");
    else if (!rule && nns_onnx_expand_call(model, node, &body))
        nns_onnx_add_graph(model, &body);
    else if (!node->opset)
        NNS_ONNX_REJECT(&l, "the model names no opset for the domain %s", node->domain);
    else if (strcmp(node->domain, NNS_ONNX_DOMAIN) == 0 && strcmp(node->type, "Constant") == 0)
        add_constant(&l, graph);
    else
        add_layer(&l, graph, rule);
}

void nns_onnx_add_graph(nns_onnx_model *model, const nns_onnx_graph *graph)
{
    enum {
        MOST_NODES_NAMED = 4
    }; /* so that a message keeps room for its cause */
    nns_builder *b = model->b;
    if (model->depth++ > NNS_MAX_NESTING)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "calls and bodies nest more than %d deep",
                         NNS_MAX_NESTING);
    for (size_t i = 0; i < graph->initializers.count && !nns_builder_failed(b); i++) {
        const nns_onnx_tensor *tensor = &graph->initializers.items[i];
        add_weight(model, tensor, tensor->info.declared.name);
    }
    for (size_t i = 0; i < graph->nodes.count && !nns_builder_failed(b); i++) {
        nns_onnx_node *node = &graph->nodes.items[i];
        add_node(model, graph, node);
        if (!nns_builder_failed(b) || model->depth > MOST_NODES_NAMED)
            continue;
        if (node->name)
            nns_fail_within(b->err, "layer '%s' (%s)", node->name, node->type);
        else
            nns_fail_within(b->err, "node %zu (%s)", i, node->type);
    }
    model->depth--;
}

nns_value *nns_onnx_find_output(nns_builder *b, const nns_onnx_graph *graph, size_t index)
{
    if (nns_builder_failed(b))
        return NULL;
    const char *name = graph->outputs.items[index].declared.name;
    nns_value *value = nns_builder_find(b, name);
    if (!value)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the output '%s' is never written", name);
    return value;
}
