#include "ir/shapes.h"

#include "ir/control.h"

nns_status nns_shapes_start(nns_shapes *shapes, const nns_graph *graph, nns_region *scratch,
                            nns_error *err)
{
    *shapes = (nns_shapes){.graph = graph, .scratch = scratch};
    shapes->tensors = NNS_NEW(scratch, nns_tensor, graph->values.count, err);
    NNS_NEED(shapes->tensors, err);
    shapes->calls = NNS_NEW(scratch, nns_call, graph->nodes.count, err);
    NNS_NEED(shapes->calls, err);
    for (size_t i = 0; i < graph->values.count; i++)
        if (graph->values.items[i].is_constant)
            shapes->tensors[i] = graph->values.items[i].constant;
    return NNS_OK;
}

bool nns_shapes_lacks_input(const nns_shapes *shapes, size_t node)
{
    const nns_node *n = &shapes->graph->nodes.items[node];
    int needed = n->type == &nns_op_merge ? 1 : n->input_count;
    for (int i = 0; i < needed; i++)
        if (n->inputs[i] != NNS_NONE && shapes->tensors[n->inputs[i]].dtype == NNS_DTYPE_UNKNOWN)
            return true;
    return false;
}

int nns_shapes_awaited(const nns_shapes *shapes, size_t node)
{
    const nns_node *n = &shapes->graph->nodes.items[node];
    for (int i = 0; i < n->input_count; i++) {
        int value = n->inputs[i];
        if (nns_reads_value(n->type, i) && value != NNS_NONE && !shapes->tensors[value].data)
            return value;
    }
    return NNS_NONE;
}

/* Omits every operand but the one that is passed on, so that nothing is computed for the others. */
static nns_status choose_passed(const nns_node *node, nns_tensor **operands, nns_error *err)
{
    bool holds;
    NNS_TRY(nns_read_condition(operands[0], &holds, err));
    int passed = node->type->passes(holds);
    for (int i = 0; i < node->input_count; i++) {
        if (i != passed || !operands[i] || operands[i]->dtype == NNS_DTYPE_UNKNOWN)
            operands[i] = NULL;
        else
            *operands[node->input_count] = *operands[i];
    }
    return NNS_OK;
}

int nns_call_passed(const nns_call *call)
{
    for (int i = 0; i < call->input_count; i++)
        if (call->inputs[i])
            return i;
    return NNS_NONE;
}

static nns_status apply_rule(const nns_node *node, const nns_call *call, nns_error *err)
{
    if (!node->type->shape)
        return nns_fail(err, NNS_UNSUPPORTED, "the engine lacks this operator");
    NNS_TRY(node->type->shape(call, err));
    for (int i = 0; i < call->output_count; i++)
        NNS_TRY(nns_shape_size(&call->outputs[i]->shape, call->outputs[i]->dtype, NULL, NULL, err));
    return NNS_OK;
}

nns_status nns_shapes_infer(nns_shapes *shapes, size_t node, nns_error *err)
{
    const nns_node *n = &shapes->graph->nodes.items[node];
    nns_tensor **operands =
        NNS_NEW(shapes->scratch, nns_tensor *, n->input_count + n->output_count, err);
    NNS_NEED(operands, err);
    nns_tensor **outputs = operands + n->input_count;
    for (int i = 0; i < n->input_count; i++)
        operands[i] = n->inputs[i] == NNS_NONE ? NULL : &shapes->tensors[n->inputs[i]];
    for (int i = 0; i < n->output_count; i++)
        outputs[i] = &shapes->tensors[n->outputs[i]];
    shapes->calls[node] = (nns_call){
        n->attributes, (const nns_tensor *const *)operands, n->input_count,
        outputs,       .output_count = n->output_count,     .budget = shapes->scratch->budget};

    if ((n->type->passes ? choose_passed(n, operands, err)
                         : apply_rule(n, &shapes->calls[node], err)) == NNS_OK)
        return NNS_OK;
    for (int i = 0; i < n->output_count; i++)
        shapes->tensors[n->outputs[i]] = (nns_tensor){0};
    return nns_fail_in_node(n, err);
}

bool nns_shapes_can_evaluate(const nns_shapes *shapes, size_t node, size_t bytes)
{
    const nns_call *call = &shapes->calls[node];
    if (!shapes->graph->nodes.items[node].type->reference)
        return false;
    bool needs_elements = !shapes->graph->nodes.items[node].type->reads_only_shapes;
    for (int i = 0; i < call->input_count && needs_elements; i++)
        if (call->inputs[i] && !call->inputs[i]->data)
            return false;
    for (int i = 0; i < call->output_count; i++)
        if (nns_tensor_bytes(call->outputs[i]) > bytes)
            return false;
    return true;
}

nns_status nns_shapes_evaluate(nns_shapes *shapes, size_t node, nns_region *region, nns_error *err)
{
    const nns_call *call = &shapes->calls[node];
    for (int i = 0; i < call->output_count; i++) {
        call->outputs[i]->data =
            nns_region_array(region, nns_tensor_bytes(call->outputs[i]), 1, err);
        NNS_NEED(call->outputs[i]->data, err);
    }
    return nns_node_run_reference(&shapes->graph->nodes.items[node], call, err);
}

nns_cost nns_node_cost(const nns_node *node, const nns_call *call)
{
    return node->type->cost ? node->type->cost(call) : (nns_cost){0};
}

bool nns_call_is_empty(const nns_call *call)
{
    for (int i = 0; i < call->output_count; i++)
        if (nns_shape_count(&call->outputs[i]->shape))
            return false;
    return true;
}

nns_status nns_node_run_reference(const nns_node *node, const nns_call *call, nns_error *err)
{
    if (nns_call_is_empty(call) || node->type->reference(call, err) == NNS_OK)
        return NNS_OK;
    return nns_fail_in_node(node, err);
}
