/*
 * The quantized operators of com.microsoft that are no products. Each is its float operator between
 * a dequantize and a quantize, which the passes turn into integer kernels as they do anywhere.
 */
#include "formats/onnx/quantized.h"

#include <string.h>

/* The node's type, less its prefix, is the float operator. */
static nns_value *in_floats(nns_onnx_lowering *l, nns_value **inputs, size_t count)
{
    return nns_onnx_lower_as(l, NNS_ONNX_DOMAIN, l->node->type + strlen("QLinear"), inputs, count);
}

/* The variant counts the operands. */
static nns_value *elementwise(nns_onnx_lowering *l)
{
    size_t count = (size_t)l->variant;
    nns_value *reals[2];
    for (size_t i = 0; i < count; i++)
        reals[i] = nns_onnx_dequantize(l, NNS_ONNX_TRIPLE(3 * i));
    return nns_onnx_quantize(l, in_floats(l, reals, count), NNS_ONNX_RESULT_BY(3 * count));
}

static nns_value *softmax(nns_onnx_lowering *l)
{
    l->opset = nns_onnx_required_integer(l, "opset");
    /* Whatever the opset, the axis defaults to the last. */
    if (!nns_onnx_use(l, "axis"))
        l->opset = NNS_ONNX_NEWEST_OPSET;
    nns_value *x = nns_onnx_dequantize(l, NNS_ONNX_TRIPLE(0));
    return nns_onnx_quantize(l, in_floats(l, &x, 1), NNS_ONNX_RESULT_BY(3));
}

static nns_value *where(nns_onnx_lowering *l)
{
    nns_value *inputs[3] = {nns_onnx_input(l, 0), nns_onnx_dequantize(l, NNS_ONNX_TRIPLE(1))};
    inputs[2] = nns_onnx_dequantize(l, NNS_ONNX_TRIPLE(4));
    return nns_onnx_quantize(l, in_floats(l, inputs, NNS_COUNT(inputs)), NNS_ONNX_RESULT_BY(7));
}

static nns_value *concat(nns_onnx_lowering *l)
{
    size_t count = (l->input_count - 2) / 3;
    if (l->input_count != 2 + 3 * count)
        NNS_ONNX_REJECT(l, "each of its tensors must have a scale and a zero point");
    nns_value **parts = NNS_SCRATCH_NEW(l->b, nns_value *, count);
    for (size_t i = 0; parts && i < count; i++)
        parts[i] = nns_onnx_dequantize(l, NNS_ONNX_TRIPLE(2 + 3 * i));
    return nns_onnx_quantize(l, in_floats(l, parts, count), NNS_ONNX_RESULT_BY(0));
}

/* Where the file tells no rank, they are taken for pictures; a run with any other rank fails. */
static int spatial_rank(nns_onnx_lowering *l)
{
    int64_t rank = nns_onnx_rank(l, 0) != NNS_RANK_UNKNOWN ? nns_onnx_rank(l, 0) - 2 : 2;
    if (l->variant)
        rank = (int64_t)nns_onnx_integers(l, "kernel_shape").count;
    return (int)nns_clamp(rank, 1, NNS_MAX_SPATIAL);
}

/* The variant tells whether it has a window. */
static nns_value *average(nns_onnx_lowering *l)
{
    bool channels_last = nns_onnx_flag(l, "channels_last", false);
    nns_value *x = nns_onnx_dequantize(l, NNS_ONNX_TRIPLE(0));
    if (channels_last)
        x = nns_emit_channels_first(l->b, x, spatial_rank(l));
    nns_value *y = nns_onnx_quantize(l, in_floats(l, &x, 1), NNS_ONNX_RESULT_BY(3));
    return channels_last ? nns_emit_channels_last(l->b, y, spatial_rank(l)) : y;
}

static nns_value *maximum(nns_onnx_lowering *l)
{
    nns_value *x = nns_emit_channels_first(l->b, nns_onnx_input(l, 0), spatial_rank(l));
    nns_value *y = nns_onnx_lower_as(l, NNS_ONNX_DOMAIN, "MaxPool", &x, 1);
    return nns_emit_channels_last(l->b, y, spatial_rank(l));
}

const nns_onnx_rule nns_onnx_quantized_element_rules[] = {
    {"com.microsoft.QLinearAdd", 1, elementwise, 2, 2, 8, "0"},
    {"com.microsoft.QLinearMul", 1, elementwise, 2, 2, 8, "0"},
    {"com.microsoft.QLinearSigmoid", 1, elementwise, 1, 2, 5, "0"},
    {"com.microsoft.QLinearLeakyRelu", 1, elementwise, 1, 2, 5, "0"},
    {"com.microsoft.QLinearSoftmax", 1, softmax, 0, 2, 5, "0"},
    {"com.microsoft.QLinearWhere", 1, where, 0, 9, 9, "1"},
    {"com.microsoft.QLinearConcat", 1, concat, 0, 5, NNS_MANY, "1"},
    {"com.microsoft.QLinearAveragePool", 1, average, true, 2, 5, "0"},
    {"com.microsoft.QLinearGlobalAveragePool", 1, average, false, 2, 5, "0"},
    {"com.microsoft.NhwcMaxPool", 1, maximum, true, 1, 1, "0"},
    {0},
};
