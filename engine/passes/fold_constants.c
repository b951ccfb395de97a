#include "passes/passes.h"

#include "ir/shapes.h"

/* A result far larger than its operands, such as a fill, is cheaper to make in each run. */
#define SMALL_BYTES ((size_t)64 << 10)
#define MOST_GROWTH 4

static bool reads_only_constants(const nns_graph *graph, const nns_node *node, size_t *bytes)
{
    *bytes = 0;
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == NNS_NONE)
            continue;
        const nns_value *value = &graph->values.items[node->inputs[i]];
        if (!value->is_constant)
            return false;
        *bytes += nns_tensor_bytes(&value->constant);
    }
    return true;
}

static nns_status evaluate(nns_graph *graph, const nns_node *node, const nns_call *call,
                           bool pin_results, nns_error *err)
{
    for (int i = 0; i < node->output_count; i++) {
        nns_tensor *result = call->outputs[i];
        result->data = nns_alloc(graph->region.budget, nns_tensor_bytes(result), err);
        NNS_NEED(result->data, err);
        nns_value *value = &graph->values.items[node->outputs[i]];
        value->is_constant = true;
        value->pinned = pin_results;
        value->constant = *result;
    }
    return nns_node_run_reference(node, call, err);
}

static nns_status fold(nns_graph *graph, bool pin_results, const nns_op_type *spared,
                       nns_region *scratch, nns_error *err)
{
    nns_shapes shapes;
    NNS_TRY(nns_shapes_start(&shapes, graph, scratch, err));
    int *uses = nns_graph_count_uses(graph, scratch, err);
    NNS_NEED(uses, err);
    for (size_t n = 0; n < graph->nodes.count; n++) {
        nns_node *node = &graph->nodes.items[n];
        size_t bytes;
        if (!node->type->reference || node->type == spared ||
            !reads_only_constants(graph, node, &bytes))
            continue;
        NNS_TRY(nns_shapes_infer(&shapes, n, err));
        if (!nns_shapes_can_evaluate(&shapes, n, SMALL_BYTES + MOST_GROWTH * bytes))
            continue;
        NNS_TRY(evaluate(graph, node, &shapes.calls[n], pin_results, err));
        for (int i = 0; i < node->input_count; i++)
            nns_graph_end_use(graph, uses, node->inputs[i]);
        node->type = NULL;
    }
    nns_graph_compact(graph);
    return NNS_OK;
}

nns_status nns_fold_constants(nns_graph *graph, bool pin_results, const nns_op_type *spared,
                              nns_error *err)
{
    nns_region scratch = {.budget = graph->region.budget};
    nns_status status = fold(graph, pin_results, spared, &scratch, err);
    nns_region_free(&scratch);
    return status;
}
