#include "passes/ranks.h"

#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/reduce.h"
#include "ops/reshape.h"
#include "ops/softmax.h"
#include "ops/stride.h"

static bool keeps_rank(const nns_node *node)
{
    static const nns_op_type *const types[] = {
        &nns_op_unary,    &nns_op_cast,     &nns_op_softmax,    &nns_op_layer_norm,
        &nns_op_identity, &nns_op_slice,    &nns_op_split,      &nns_op_pool,
        &nns_op_pad,      &nns_op_quantize, &nns_op_dequantize,
    };
    for (size_t i = 0; i < NNS_COUNT(types); i++)
        if (node->type == types[i])
            return true;
    return node->type == &nns_op_reduce &&
           ((const nns_reduce_attributes *)node->attributes)->keep_dims;
}

static nns_rank widest(const nns_ranks *ranks, const int *values, int count)
{
    nns_rank rank = {0, true};
    for (int i = 0; i < count; i++) {
        nns_rank other = ranks->of[values[i]];
        rank = (nns_rank){(int)nns_max(rank.least, other.least), rank.exact && other.exact};
    }
    return rank;
}

static nns_rank rank_of_product(const nns_ranks *ranks, const nns_node *node)
{
    nns_rank a = ranks->of[node->inputs[0]], b = ranks->of[node->inputs[1]];
    if (((const nns_matmul_attributes *)node->attributes)->flatten_a_from > 0 || b.least < 2)
        return (nns_rank){0};
    if (a.least >= 2)
        return widest(ranks, node->inputs, 2);
    return (nns_rank){b.least - 1, false};
}

static nns_rank rank_once_flat(nns_rank x, const nns_flatten_attributes *merged)
{
    if (!x.exact || merged->first < 0 || merged->last < merged->first || merged->last >= x.least)
        return (nns_rank){0};
    return (nns_rank){x.least - (int)(merged->last - merged->first), true};
}

/* For operators whose second input is a list with an entry for each axis that they touch. */
static nns_rank rank_by_list(const nns_ranks *ranks, const nns_node *node)
{
    const nns_tensor *list = &ranks->tensors[node->inputs[1]];
    if (list->dtype == NNS_DTYPE_UNKNOWN || nns_shape_count(&list->shape) == 0)
        return (nns_rank){0};
    nns_rank x = ranks->of[node->inputs[0]];
    int count = (int)nns_min(nns_shape_count(&list->shape), NNS_MAX_RANK);
    if (node->type == &nns_op_transpose || node->type == &nns_op_reshape)
        return (nns_rank){count, true};
    if (node->type == &nns_op_unsqueeze)
        return (nns_rank){(int)nns_min(x.least + count, NNS_MAX_RANK), x.exact};
    if (node->type == &nns_op_expand)
        return (nns_rank){(int)nns_max(x.least, count), x.exact};
    if (node->type == &nns_op_squeeze)
        return (nns_rank){(int)nns_max(x.least - count, 0), false};
    return (nns_rank){0};
}

static nns_rank rank_of_result(const nns_ranks *ranks, const nns_node *node)
{
    const nns_op_type *type = node->type;
    if (keeps_rank(node))
        return ranks->of[node->inputs[0]];
    if (type == &nns_op_binary || type == &nns_op_where)
        return widest(ranks, node->inputs, node->input_count);
    if (type == &nns_op_matmul)
        return rank_of_product(ranks, node);
    if (type == &nns_op_conv || type == &nns_op_conv_transpose)
        return (nns_rank){((const nns_conv_attributes *)node->attributes)->window.rank + 2, true};
    if (type == &nns_op_concat) {
        for (int i = 0; i < node->input_count; i++)
            if (ranks->of[node->inputs[i]].exact)
                return ranks->of[node->inputs[i]];
        return widest(ranks, node->inputs, node->input_count);
    }
    if (type == &nns_op_flatten)
        return rank_once_flat(ranks->of[node->inputs[0]], node->attributes);
    if (type == &nns_op_gather) {
        nns_rank x = ranks->of[node->inputs[0]], indices = ranks->of[node->inputs[1]];
        return (nns_rank){(int)nns_clamp(x.least - 1 + indices.least, 0, NNS_MAX_RANK),
                          x.exact && indices.exact};
    }
    bool has_list = node->input_count == 2 && node->inputs[1] != NNS_NONE;
    return has_list ? rank_by_list(ranks, node) : (nns_rank){0};
}

static bool can_infer(const nns_shapes *shapes, size_t n)
{
    const nns_node *node = &shapes->graph->nodes.items[n];
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] != NNS_NONE &&
            shapes->tensors[node->inputs[i]].dtype == NNS_DTYPE_UNKNOWN)
            return false;
    return nns_shapes_awaited(shapes, n) == NNS_NONE;
}

nns_status nns_find_ranks(const nns_graph *graph, nns_region *scratch, nns_ranks *ranks,
                          nns_error *err)
{
    nns_shapes shapes;
    NNS_TRY(nns_shapes_start(&shapes, graph, scratch, err));
    *ranks = (nns_ranks){NNS_NEW(scratch, nns_rank, graph->values.count, err), shapes.tensors};
    NNS_NEED(ranks->of, err);
    for (size_t i = 0; i < graph->values.count; i++)
        if (graph->values.items[i].is_constant)
            ranks->of[i] = (nns_rank){shapes.tensors[i].shape.rank, true};
        else if (graph->values.items[i].has_rank)
            ranks->of[i] = (nns_rank){graph->values.items[i].rank, true};

    for (size_t n = 0; n < graph->nodes.count; n++) {
        const nns_node *node = &graph->nodes.items[n];
        if (node->type == &nns_op_shape && ranks->of[node->inputs[0]].exact) {
            nns_shape length = {1, {ranks->of[node->inputs[0]].least}};
            shapes.tensors[node->outputs[0]] = (nns_tensor){NNS_INT64, length, NULL};
        } else if (can_infer(&shapes, n)) {
            /* Any other failure is for the run that reaches this node to report. */
            nns_status status = nns_shapes_infer(&shapes, n, err);
            if (nns_is_memory_failure(status))
                return status;
        }
        for (int i = 0; i < node->output_count; i++) {
            const nns_tensor *known = &shapes.tensors[node->outputs[i]];
            ranks->of[node->outputs[i]] = known->dtype == NNS_DTYPE_UNKNOWN
                                              ? rank_of_result(ranks, node)
                                              : (nns_rank){known->shape.rank, true};
        }
    }
    return NNS_OK;
}
