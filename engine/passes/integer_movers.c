/* Quantizing keeps the order of numbers, so it can trade places with whatever only picks some. */
#include "ops/concat.h"
#include "ops/gather.h"
#include "ops/pool.h"
#include "ops/reshape.h"
#include "ops/stride.h"
#include "passes/integers.h"

enum {
    PAD_VALUE = 2,
    ZERO = 2,
};

static bool pads_with_zero(const nns_matcher *m, const nns_node *node)
{
    const nns_pad_attributes *attributes = node->attributes;
    double value = attributes->value;
    return (node->inputs[PAD_VALUE] == NNS_NONE ||
            nns_is_scalar(m, node->inputs[PAD_VALUE], NNS_MAX_RANK, &value)) &&
           value == 0;
}

bool nns_only_moves(const nns_matcher *m, const nns_node *node)
{
    static const nns_op_type *const types[] = {
        &nns_op_identity,  &nns_op_reshape, &nns_op_flatten, &nns_op_squeeze, &nns_op_unsqueeze,
        &nns_op_transpose, &nns_op_slice,   &nns_op_split,   &nns_op_concat,  &nns_op_gather,
    };
    for (size_t i = 0; i < NNS_COUNT(types); i++)
        if (node->type == types[i])
            return true;
    if (node->type == &nns_op_pool)
        return !((const nns_pool_attributes *)node->attributes)->average;
    return node->type == &nns_op_pad && pads_with_zero(m, node);
}

int nns_data_input_count(const nns_node *mover)
{
    return mover->type == &nns_op_concat ? mover->input_count : 1;
}

/* Gives a copy of a mover inputs of its own, with these for data. `zero` stands for a real 0. */
static nns_status feed(nns_matcher *m, nns_node *mover, const int *integers, int zero,
                       nns_error *err)
{
    mover->inputs = nns_region_copy(&m->graph->region, mover->inputs,
                                    (size_t)mover->input_count * sizeof *mover->inputs, err);
    NNS_NEED(mover->inputs, err);
    for (int i = 0; i < nns_data_input_count(mover); i++)
        mover->inputs[i] = integers[i];
    if (mover->type == &nns_op_pad)
        mover->inputs[PAD_VALUE] = zero;
    return NNS_OK;
}

nns_status nns_move_integers(nns_matcher *m, nns_node *node, const nns_node *mover,
                             const int *integers, nns_error *err)
{
    nns_node moved = *mover;
    moved.outputs = node->outputs;
    NNS_TRY(feed(m, &moved, integers, node->inputs[ZERO], err));
    *node = moved;
    return NNS_OK;
}

/* Where the axis of several scales lies after a transpose. False unless its order is known. */
static bool follow_axis(const nns_matcher *m, const nns_node *node, int64_t *axis)
{
    const nns_tensor *order = &m->graph->values.items[node->inputs[1]].constant;
    int64_t rank = order->data ? nns_shape_count(&order->shape) : 0;
    for (int64_t i = 0; i < rank && rank <= NNS_MAX_RANK; i++)
        if (nns_tensor_integer(order, i) == (*axis < 0 ? *axis + rank : *axis)) {
            *axis = i;
            return true;
        }
    return false;
}

/* A node like `model` that makes `*output` of `integers`, and from now on is its writer. */
static nns_status add_dequantize(nns_matcher *m, const nns_node *model, int integers, int *output,
                                 nns_error *err)
{
    nns_node *node = nns_region_copy(&m->scratch, model, sizeof *model, err);
    NNS_NEED(node, err);
    int inputs[] = {integers, model->inputs[1], model->inputs[ZERO]};
    node->inputs = nns_region_copy(&m->graph->region, inputs, sizeof inputs, err);
    NNS_NEED(node->inputs, err);
    node->outputs = output;
    m->writers[*output] = node;
    return NNS_OK;
}

nns_status nns_delay_dequantize(nns_matcher *m, nns_node *node, nns_error *err)
{
    nns_scaling x;
    if (!nns_only_moves(m, node) || nns_data_input_count(node) > 1 ||
        !nns_read_scaling(m, nns_written_by(m, node->inputs[0], &nns_op_dequantize),
                          node->type == &nns_op_transpose, &x))
        return NNS_OK;
    nns_quantize_attributes attributes = *(const nns_quantize_attributes *)x.node->attributes;
    if (x.count > 1 && !follow_axis(m, node, &attributes.axis))
        return NNS_OK;
    nns_node moved = *node, dequantize = *x.node;
    dequantize.attributes = nns_region_copy(&m->graph->region, &attributes, sizeof attributes, err);
    NNS_NEED(dequantize.attributes, err);
    NNS_TRY(feed(m, &moved, x.node->inputs, x.node->inputs[ZERO], err));
    moved.outputs = NNS_NEW(&m->graph->region, int, node->output_count, err);
    NNS_NEED(moved.outputs, err);
    NNS_TRY(NNS_APPEND(&m->scratch, &m->nodes, err, moved));
    for (int i = 0; i < moved.output_count; i++) {
        NNS_TRY(nns_graph_add_value(m->graph, "", &moved.outputs[i], err));
        NNS_TRY(add_dequantize(m, &dequantize, moved.outputs[i], &node->outputs[i], err));
        if (i > 0)
            NNS_TRY(NNS_APPEND(&m->scratch, &m->nodes, err, *m->writers[node->outputs[i]]));
    }
    *node = *m->writers[node->outputs[0]];
    return NNS_OK;
}
