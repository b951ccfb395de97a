/* Between reals and integers, and the products of integers. */
#include "formats/onnx/quantized.h"

#include "ops/dynamic_range.h"
#include "ops/quantize.h"

#include <string.h>

static nns_quantize_attributes read_granularity(nns_onnx_lowering *l)
{
    return (nns_quantize_attributes){
        .axis = nns_onnx_integer(l, "axis", 1),
        .block_size = nns_onnx_bounded(l, "block_size", 0, 0, INT32_MAX),
    };
}

static nns_onnx_quantized operand_of(size_t integers, const nns_quantize_attributes *attributes)
{
    return (nns_onnx_quantized){integers, 1, 2,
                                attributes->block_size ? NNS_ONNX_BY_BLOCKS : attributes->axis};
}

/* A type's code of 0 is as good as none. */
static nns_dtype optional_dtype(nns_onnx_lowering *l, const char *name, nns_dtype absent)
{
    return nns_onnx_integer(l, name, 0) ? nns_onnx_dtype(l, name, absent) : absent;
}

static void read_quantized_type(nns_onnx_lowering *l, nns_quantize_attributes *attributes)
{
    const char *foreign = NULL;
    nns_onnx_dtype_of_code(nns_onnx_integer(l, "output_dtype", 0), &foreign);
    attributes->bits = nns_onnx_packed_bits(foreign, &attributes->dtype);
    if (attributes->bits)
        return;
    attributes->bits = nns_onnx_input_bits(l, 2);
    attributes->dtype = optional_dtype(l, "output_dtype", l->types[0] ? l->types[0] : NNS_UINT8);
}

static nns_value *quantize(nns_onnx_lowering *l)
{
    nns_quantize_attributes attributes = read_granularity(l);
    read_quantized_type(l, &attributes);
    l->types[0] = attributes.dtype;
    l->keeps_shape = true;
    l->takes_packed = attributes.bits;
    nns_onnx_use(l, "saturate"); /* which concerns floats of eight bits */
    if (nns_onnx_working_type(optional_dtype(l, "precision", NNS_FP32)) != NNS_FP32)
        NNS_ONNX_REFUSE(l, "a precision other than a float's");
    nns_onnx_quantized y = operand_of(NNS_ONNX_RESULT, &attributes);
    nns_value *x = nns_onnx_input(l, 0), *scale = nns_onnx_scale(l, y);
    if (nns_onnx_type(l, 1) == NNS_INT32)
        scale = nns_emit_cast(l->b, scale, NNS_FP32);
    return NNS_EMIT(l->b, &nns_op_quantize, &attributes, x, scale, nns_onnx_zero(l, y));
}

static nns_value *dequantize(nns_onnx_lowering *l)
{
    nns_quantize_attributes attributes = read_granularity(l);
    l->types[0] = optional_dtype(l, "output_dtype", l->types[0]);
    attributes.dtype = nns_onnx_working_type(l->types[0]);
    l->keeps_shape = true;
    l->takes_packed = nns_onnx_input_bits(l, 0) || nns_onnx_input_bits(l, 2);
    nns_onnx_quantized x = operand_of(0, &attributes);
    nns_value *scale = nns_onnx_scale(l, x);
    return NNS_EMIT(l->b, &nns_op_dequantize, &attributes, nns_onnx_input(l, 0), scale,
                    nns_onnx_zero(l, x));
}

static nns_value *quantize_dynamically(nns_onnx_lowering *l)
{
    nns_value *x = nns_onnx_input(l, 0);
    nns_value **range = NNS_EMIT_ALL(l->b, &nns_op_dynamic_range, NULL, x);
    if (!range)
        return NULL;
    l->types[0] = l->types[2] = NNS_UINT8;
    l->results[1] = range[0];
    l->results[2] = range[1];
    return NNS_EMIT(l->b, &nns_op_quantize, NULL, x, range[0], range[1]);
}

enum {
    MATMUL,
    CONV
};

/* `weights` is their input. */
static nns_value *emit_product(nns_onnx_lowering *l, nns_rescaling rule, size_t weights,
                               nns_value **operands)
{
    nns_builder *b = l->b;
    nns_integer_product_attributes attributes = {.rule = rule, .dtype = l->types[0]};
    operands[NNS_INTEGER_X] = nns_onnx_input(l, 0);
    operands[NNS_INTEGER_WEIGHTS] = nns_onnx_input(l, weights);
    if (l->variant == MATMUL)
        return nns_emit(b, &nns_op_integer_matmul, &attributes, operands, NNS_INTEGER_OPERANDS);
    attributes.conv = nns_onnx_conv_attributes(l, weights);
    int rank = attributes.conv.window.rank;
    bool channels_last =
        strcmp(l->node->domain, NNS_ONNX_DOMAIN) != 0 && nns_onnx_flag(l, "channels_last", false);
    if (channels_last)
        operands[NNS_INTEGER_X] = nns_emit_channels_first(b, operands[NNS_INTEGER_X], rank);
    nns_value *y = nns_emit(b, &nns_op_integer_conv, &attributes, operands, NNS_INTEGER_OPERANDS);
    return channels_last ? nns_emit_channels_last(b, y, rank) : y;
}

static nns_value *plain_product(nns_onnx_lowering *l)
{
    nns_value *operands[NNS_INTEGER_OPERANDS] = {[NNS_INTEGER_X_ZERO] = nns_onnx_input(l, 2),
                                                 [NNS_INTEGER_WEIGHT_ZERO] = nns_onnx_input(l, 3)};
    return emit_product(l, NNS_RESCALE_NONE, 1, operands);
}

static nns_value *scaled_product(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_onnx_quantized weights = {3, 4, 5, l->variant == CONV ? 0 : -1};
    nns_value *x_scale = nns_onnx_single_scale(l, NNS_ONNX_TRIPLE(0));
    nns_value *sum_scale = nns_emit_binary(b, NNS_MULTIPLY, x_scale, nns_onnx_scale(l, weights));
    nns_value *y_scale = nns_onnx_single_scale(l, NNS_ONNX_RESULT_BY(6));
    nns_value *operands[NNS_INTEGER_OPERANDS] = {
        [NNS_INTEGER_BIAS] = nns_onnx_input(l, 8),
        [NNS_INTEGER_X_ZERO] = nns_onnx_input(l, 2),
        [NNS_INTEGER_WEIGHT_ZERO] = nns_onnx_input(l, 5),
        [NNS_INTEGER_MULTIPLIER] = nns_emit_binary(b, NNS_DIVIDE, sum_scale, y_scale),
        [NNS_INTEGER_OUTPUT_ZERO] = nns_onnx_input(l, 7),
    };
    return emit_product(l, NNS_RESCALE_FLOAT, 3, operands);
}

const nns_onnx_rule nns_onnx_quantized_rules[] = {
    {"QuantizeLinear", 10, quantize, 0, 2, 3, "2"},
    {"DequantizeLinear", 10, dequantize, 0, 2, 3, "1"},
    {"DynamicQuantizeLinear", 11, quantize_dynamically, 0, 1, 1, "fff"},
    {"MatMulInteger", 10, plain_product, MATMUL, 2, 4, "i"},
    {"ConvInteger", 10, plain_product, CONV, 2, 4, "i"},
    {"QLinearMatMul", 10, scaled_product, MATMUL, 8, 8, "7"},
    {"QLinearConv", 10, scaled_product, CONV, 8, 9, "7"},
    {"com.microsoft.QuantizeLinear", 1, quantize, 0, 2, 3, "2"},
    {"com.microsoft.DequantizeLinear", 1, dequantize, 0, 2, 3, "1"},
    {"com.microsoft.QLinearConv", 1, scaled_product, CONV, 8, 9, "7"},
    {0},
};
