/*
 * A file whose images have their channels last has a transpose after each convolution, which would
 * keep the elementwise operators after it from fusing. So f(transpose(x)) becomes transpose(f(x)).
 */
#include "passes/passes.h"

#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/stride.h"
#include "passes/ranks.h"
#include "passes/rebuild.h"

/* Of a value that is another, transposed. */
typedef struct origin {
    bool is_known;
    bool can_fuse; /* the source comes from a convolution, or from elementwise work on one */
    int source, order;
} origin;

typedef struct sinker {
    nns_graph *graph;
    nns_ranks ranks;
    origin *origins; /* these two go by the values that there were at first */
    bool *is_convolved;
} sinker;

/* Rank 0 unless the value is a permutation, with no axis counted from the end. */
static nns_shape read_order(const sinker *s, int value)
{
    const nns_tensor *list = &s->graph->values.items[value].constant;
    if (!list->data || list->shape.rank != 1 || list->shape.dims[0] > NNS_MAX_RANK)
        return (nns_shape){0};
    nns_shape order = {.rank = (int)list->shape.dims[0]};
    unsigned seen = 0;
    for (int i = 0; i < order.rank; i++) {
        order.dims[i] = nns_tensor_integer(list, i);
        seen |= order.dims[i] >= 0 && order.dims[i] < order.rank ? 1U << order.dims[i] : 0;
    }
    return seen == (1U << order.rank) - 1 ? order : (nns_shape){0};
}

/* A constant that broadcasts along all axes but one keeps its elements in any order of axes. */
static bool is_line(const nns_value *value, int rank)
{
    int long_axes = 0;
    for (int i = 0; i < value->constant.shape.rank; i++)
        long_axes += value->constant.shape.dims[i] != 1;
    return value->constant.data && value->constant.shape.rank <= rank && long_axes <= 1;
}

/* The operand whose transpose the node can go before, or NULL. */
static const origin *find_leader(const sinker *s, const nns_node *node)
{
    if (node->type != &nns_op_unary && node->type != &nns_op_binary)
        return NULL;
    const nns_binary_attributes *binary = node->attributes;
    if (node->type == &nns_op_binary && (binary->aligned || binary->exact))
        return NULL;
    const origin *leader = NULL;
    for (int i = 0; i < node->input_count; i++)
        leader = s->origins[node->inputs[i]].can_fuse ? &s->origins[node->inputs[i]] : leader;
    int rank = leader ? read_order(s, leader->order).rank : 0;
    for (int i = 0; leader && i < node->input_count; i++) {
        nns_rank known = s->ranks.of[node->inputs[i]];
        if (!(known.exact && known.least == rank) &&
            !is_line(&s->graph->values.items[node->inputs[i]], rank))
            return NULL;
    }
    return leader;
}

static nns_status add_transpose(nns_graph *graph, const nns_node *served, int x, int order,
                                int result, nns_error *err)
{
    nns_node node = {&nns_op_transpose, NULL, (int[]){x, order}, 2, &result, .output_count = 1};
    NNS_TRY(nns_layers_add(&node.layers, served, &graph->region, err));
    return nns_append_node(graph, node, err);
}

static void reorder_line(const nns_value *line, const nns_shape *order, nns_value *twin)
{
    int missing = order->rank - line->constant.shape.rank;
    twin->is_constant = true;
    twin->constant = line->constant;
    twin->constant.shape.rank = order->rank;
    for (int i = 0; i < order->rank; i++)
        twin->constant.shape.dims[order->dims[i]] =
            i < missing ? 1 : line->constant.shape.dims[i - missing];
    nns_retain(twin->constant.data);
}

/* Gives the node an operand that, transposed by `order`, is the one that it had. */
static nns_status undo_order(sinker *s, nns_node *node, int index, const nns_shape *order,
                             nns_error *err)
{
    nns_graph *graph = s->graph;
    int old = node->inputs[index], *operand = &node->inputs[index];
    nns_shape own =
        s->origins[old].is_known ? read_order(s, s->origins[old].order) : (nns_shape){0};
    if (nns_shape_equal(&own, order)) {
        *operand = s->origins[old].source;
        return NNS_OK;
    }
    NNS_TRY(nns_graph_add_twin(graph, old, operand, err));
    if (is_line(&graph->values.items[old], order->rank)) {
        reorder_line(&graph->values.items[old], order, &graph->values.items[*operand]);
        return NNS_OK;
    }
    int64_t inverse[NNS_MAX_RANK] = {0};
    for (int i = 0; i < order->rank; i++)
        inverse[order->dims[i]] = i;
    int list;
    NNS_TRY(nns_add_list(graph, inverse, order->rank, &list, err));
    return add_transpose(graph, node, old, list, *operand, err);
}

static nns_status visit(void *context, nns_node node, nns_error *err)
{
    sinker *s = context;
    nns_graph *graph = s->graph;
    const origin *leader = find_leader(s, &node);
    if (node.type == &nns_op_conv || node.type == &nns_op_conv_transpose ||
        (node.type == &nns_op_unary && s->is_convolved[node.inputs[0]]))
        s->is_convolved[node.outputs[0]] = true;
    if (node.type == &nns_op_transpose && read_order(s, node.inputs[1]).rank)
        s->origins[node.outputs[0]] =
            (origin){true, s->is_convolved[node.inputs[0]], node.inputs[0], node.inputs[1]};
    if (!leader)
        return NNS_APPEND(&graph->region, &graph->nodes, err, node);

    nns_shape order = read_order(s, leader->order);
    for (int i = 0; i < node.input_count; i++)
        NNS_TRY(undo_order(s, &node, i, &order, err));
    int result = node.outputs[0];
    NNS_TRY(nns_graph_add_twin(graph, result, &node.outputs[0], err));
    NNS_TRY(NNS_APPEND(&graph->region, &graph->nodes, err, node));
    s->origins[result] = (origin){true, true, node.outputs[0], leader->order};
    return add_transpose(graph, &node, node.outputs[0], leader->order, result, err);
}

static nns_status sink(nns_graph *graph, nns_region *scratch, nns_error *err)
{
    sinker s = {.graph = graph};
    NNS_TRY(nns_find_ranks(graph, scratch, &s.ranks, err));
    s.origins = NNS_NEW(scratch, origin, graph->values.count, err);
    NNS_NEED(s.origins, err);
    s.is_convolved = NNS_NEW(scratch, bool, graph->values.count, err);
    NNS_NEED(s.is_convolved, err);
    return nns_rebuild_nodes(graph, visit, &s, scratch, err);
}

nns_status nns_sink_transposes(nns_graph *graph, nns_error *err)
{
    nns_region scratch = {.budget = graph->region.budget};
    nns_status status = sink(graph, &scratch, err);
    nns_region_free(&scratch);
    return status;
}
