/* Convolutions. */
#include "formats/onnx/lowering.h"

#include "ops/conv.h"
#include "ops/gather.h"
#include "ops/stride.h"

#include <string.h>

/* Every attribute is optional, so this takes whatever tells. */
static int64_t spatial_rank(nns_onnx_lowering *l, size_t weights)
{
    static const char *const PER_AXIS[] = {"kernel_shape", "strides", "dilations"};
    for (size_t i = 0; i < NNS_COUNT(PER_AXIS); i++)
        if (nns_onnx_integers(l, PER_AXIS[i]).count)
            return (int64_t)nns_onnx_integers(l, PER_AXIS[i]).count;
    if (nns_onnx_integers(l, "pads").count)
        return (int64_t)nns_onnx_integers(l, "pads").count / 2;
    int rank = nns_onnx_rank(l, nns_onnx_rank(l, weights) != NNS_RANK_UNKNOWN ? weights : 0);
    if (rank != NNS_RANK_UNKNOWN)
        return rank - 2;
    NNS_ONNX_REFUSE(l, "computed weights without a kernel_shape");
    return 1;
}

nns_conv_attributes nns_onnx_conv_attributes(nns_onnx_lowering *l, size_t weights_input)
{
    nns_attribute sizes = nns_onnx_integers(l, "kernel_shape");
    const nns_tensor *weights = nns_onnx_constant(l, weights_input);
    if (weights && sizes.count &&
        ((size_t)weights->shape.rank != 2 + sizes.count ||
         memcmp(sizes.integers, weights->shape.dims + 2, sizes.count * sizeof(int64_t)) != 0))
        NNS_ONNX_REJECT(l, "the attribute kernel_shape does not fit weights of shape %s",
                        nns_shape_format(&weights->shape).text);
    return (nns_conv_attributes){.window = nns_onnx_window(l, spatial_rank(l, weights_input)),
                                 .groups = nns_onnx_bounded(l, "group", 1, 1, INT32_MAX)};
}

static nns_value *emit(nns_onnx_lowering *l, const nns_op_type *type,
                       nns_conv_attributes attributes)
{
    return NNS_EMIT(l->b, type, &attributes, nns_onnx_input(l, 0), nns_onnx_input(l, 1),
                    nns_onnx_input(l, 2));
}

static nns_value *conv(nns_onnx_lowering *l)
{
    return emit(l, &nns_op_conv, nns_onnx_conv_attributes(l, 1));
}

/* Some writers put the batch and the channels before the sizes. */
static void read_output_shape(nns_onnx_lowering *l, nns_conv_attributes *attributes)
{
    nns_attribute shape = nns_onnx_integers(l, "output_shape");
    size_t rank = (size_t)attributes->window.rank;
    if (!shape.count || l->refusal)
        return;
    if (shape.count != rank && shape.count != rank + 2) {
        NNS_ONNX_REJECT(l, "the attribute output_shape has %zu values, not %zu", shape.count, rank);
        return;
    }
    for (size_t i = 0; i < rank; i++)
        attributes->output_size[i] = nns_builder_bounded(
            l->b, shape.name, shape.integers[shape.count - rank + i], 1, INT32_MAX);
    if (attributes->window.padding == NNS_PADDING_EXPLICIT)
        attributes->window.padding = NNS_PADDING_SAME_LOWER;
}

static nns_value *conv_transpose(nns_onnx_lowering *l)
{
    nns_conv_attributes attributes = nns_onnx_conv_attributes(l, 1);
    nns_onnx_per_axis(l, "output_padding", attributes.window.rank, 0, attributes.output_padding);
    read_output_shape(l, &attributes);
    attributes.pads_to_size = attributes.window.padding != NNS_PADDING_EXPLICIT;
    return emit(l, &nns_op_conv_transpose, attributes);
}

/* Each channel's history, and then the input, as one signal that needs no padding. */
static nns_value *causal_conv(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    const nns_shape *weights = &l->stored[1]->declared.shape;
    if (weights->rank != 3 || !nns_shape_is_concrete(weights)) {
        NNS_ONNX_REFUSE(l, "weights of an unknown shape");
        return NULL;
    }
    int64_t dilation = nns_onnx_bounded(l, "dilation", 1, 1, INT32_MAX);
    int64_t history = (nns_clamp(weights->dims[2], 1, INT32_MAX) - 1) * dilation;
    nns_value *parts[] = {nns_onnx_input(l, 3), nns_onnx_input(l, 0)};
    nns_value *signal = parts[0] ? nns_emit_concat(b, parts, NNS_COUNT(parts), 2)
                                 : NNS_EMIT(b, &nns_op_pad, NULL, parts[1],
                                            NNS_INTEGERS(b, 0, 0, history, 0, 0, 0));
    l->results[1] = NNS_EMIT(b, &nns_op_slice, NULL, signal, NNS_INTEGERS(b, -history),
                             NNS_INTEGERS(b, history ? INT64_MAX : 0), NNS_INTEGERS(b, 2));
    /* One cell more than is wanted, so that an empty input still has room for the window. */
    nns_conv_attributes attributes = {{1, {1}, {dilation}, .pads_after = {1}},
                                      .groups = weights->dims[0]};
    nns_value *y =
        NNS_EMIT(b, &nns_op_conv, &attributes, signal, nns_onnx_input(l, 1), nns_onnx_input(l, 2));
    y = NNS_EMIT(b, &nns_op_slice, NULL, y, NNS_INTEGERS(b, 0), NNS_INTEGERS(b, -1),
                 NNS_INTEGERS(b, 2));
    bool activates = NNS_ONNX_CHOICE(l, "activation", "none", "silu", "swish");
    return activates ? nns_emit_unary(b, NNS_SWISH, y, 1, 0) : y;
}

const nns_onnx_rule nns_onnx_conv_rules[] = {
    {"Conv", 1, conv, 0, 2, 3, "0"},
    {"ConvTranspose", 1, conv_transpose, 0, 2, 3, "0"},
    {"CausalConvWithState", 27, causal_conv, 0, 2, 4, "00"},
    {0},
};
