#include "passes/passes.h"

#include "ops/elementwise.h"
#include "ops/normalize.h"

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

/* `operands` is the two inputs and then the output. */
static nns_status make_binary(nns_graph *graph, const nns_node *norm, nns_function function,
                              const int *operands, nns_node *node, nns_error *err)
{
    nns_binary_attributes attributes = {
        .function = function,
        .aligned = true,
        .axis = ((const nns_norm_attributes *)norm->attributes)->axis,
        .exact = true,
    };
    *node = (nns_node){.type = &nns_op_binary, .input_count = 2, .output_count = 1};
    node->attributes = nns_region_copy(&graph->region, &attributes, sizeof attributes, err);
    NNS_NEED(node->attributes, err);
    node->inputs = nns_region_copy(&graph->region, operands, 3 * sizeof *operands, err);
    NNS_NEED(node->inputs, err);
    node->outputs = node->inputs + 2;
    return nns_layers_add(&node->layers, norm, &graph->region, err);
}

static nns_status split(nns_graph *graph, const nns_node *norm, nns_node *pair, nns_error *err)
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
    NNS_TRY(make_binary(graph, norm, NNS_MULTIPLY, (int[]){norm->inputs[X], factors_value, scaled},
                        &pair[0], err));
    return make_binary(graph, norm, NNS_ADD, (int[]){scaled, terms_value, norm->outputs[0]},
                       &pair[1], err);
}

nns_status nns_split_batch_norms(nns_graph *graph, nns_error *err)
{
    size_t count = graph->nodes.count, splits = 0;
    for (size_t n = 0; n < count; n++)
        splits += can_split(graph, &graph->nodes.items[n]);
    if (!splits)
        return NNS_OK;
    nns_node *nodes = NNS_NEW(&graph->region, nns_node, count + splits, err);
    NNS_NEED(nodes, err);
    size_t made = 0;
    for (size_t n = 0; n < count; n++) {
        const nns_node *node = &graph->nodes.items[n];
        if (can_split(graph, node))
            NNS_TRY(split(graph, node, &nodes[made++], err));
        else
            nodes[made] = *node;
        made++;
    }
    graph->nodes.items = nodes;
    graph->nodes.count = graph->nodes.capacity = made;
    return NNS_OK;
}
