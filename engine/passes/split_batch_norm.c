#include "passes/passes.h"

#include "ops/elementwise.h"
#include "ops/normalize.h"
#include "passes/rebuild.h"

#include <math.h>

enum {
    X,
    SCALE,
    BIAS,
    MEAN,
    VARIANCE,
};

static const nns_tensor *operand(const nns_graph *graph, const nns_node *node, int input)
{
    return &graph->values.items[node->inputs[input]].constant;
}

static bool can_split(const nns_graph *graph, const nns_node *node)
{
    if (node->type != &nns_op_batch_norm)
        return false;
    for (int i = SCALE; i <= VARIANCE; i++) {
        const nns_tensor *tensor = operand(graph, node, i);
        if (!tensor->data || tensor->dtype != NNS_FP32 || tensor->shape.rank != 1 ||
            !nns_shape_equal(&tensor->shape, &operand(graph, node, SCALE)->shape))
            return false;
    }
    return true;
}

static nns_status add_binary(nns_graph *graph, const nns_node *norm, nns_function function, int x,
                             int constant, int result, nns_error *err)
{
    nns_binary_attributes attributes = {
        .function = function,
        .aligned = true,
        .axis = ((const nns_norm_attributes *)norm->attributes)->axis,
        .exact = true,
    };
    nns_node node = {&nns_op_binary, NULL, (int[]){x, constant}, 2, &result, .output_count = 1};
    node.attributes = nns_region_copy(&graph->region, &attributes, sizeof attributes, err);
    NNS_NEED(node.attributes, err);
    NNS_TRY(nns_layers_add(&node.layers, norm, &graph->region, err));
    return nns_append_node(graph, node, err);
}

static nns_status split(nns_graph *graph, const nns_node *norm, nns_error *err)
{
    nns_tensor factors = *operand(graph, norm, SCALE), terms = factors;
    int factors_value, terms_value, scaled;
    NNS_TRY(nns_graph_add_constant(graph, &factors, &factors_value, err));
    NNS_TRY(nns_graph_add_constant(graph, &terms, &terms_value, err));
    NNS_TRY(nns_graph_add_value(graph, "", &scaled, err));

    double epsilon = ((const nns_norm_attributes *)norm->attributes)->epsilon;
    const float *in[VARIANCE + 1];
    for (int i = SCALE; i <= VARIANCE; i++)
        in[i] = operand(graph, norm, i)->data;
    for (int64_t c = 0; c < factors.shape.dims[0]; c++) {
        double factor = in[SCALE][c] / sqrt(in[VARIANCE][c] + epsilon);
        ((float *)factors.data)[c] = (float)factor;
        ((float *)terms.data)[c] = (float)(in[BIAS][c] - in[MEAN][c] * factor);
    }
    NNS_TRY(add_binary(graph, norm, NNS_MULTIPLY, norm->inputs[X], factors_value, scaled, err));
    return add_binary(graph, norm, NNS_ADD, scaled, terms_value, norm->outputs[0], err);
}

static nns_status visit(void *context, nns_node node, nns_error *err)
{
    nns_graph *graph = context;
    return can_split(graph, &node) ? split(graph, &node, err)
                                   : NNS_APPEND(&graph->region, &graph->nodes, err, node);
}

nns_status nns_split_batch_norms(nns_graph *graph, nns_error *err)
{
    nns_region scratch = {.budget = graph->region.budget};
    nns_status status = nns_rebuild_nodes(graph, visit, graph, &scratch, err);
    nns_region_free(&scratch);
    return status;
}
