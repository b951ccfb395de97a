/* The operators of com.microsoft that multiply by quantized weights. */
#include "formats/onnx/quantized.h"

#include "ops/dynamic_range.h"
#include "ops/quantize.h"
#include "ops/reshape.h"
#include "ops/stride.h"

/* Whether the operator can take it as a bias: the file shows that it is the same for each row. */
static bool is_one_row(const nns_onnx_lowering *l, size_t input)
{
    int rank = nns_onnx_rank(l, input);
    return rank == 0 || rank == 1 || (rank == 2 && l->stored[input]->declared.shape.dims[0] == 1);
}

static nns_value *gemm(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_integer_product_attributes attributes = {
        .matmul = {nns_onnx_flag(l, "transA", false), nns_onnx_flag(l, "transB", false)}};
    nns_onnx_quantized weights = {3, 4, 5, !attributes.matmul.transpose_b};
    nns_value *scale = nns_emit_affine(b, nns_onnx_single_scale(l, NNS_ONNX_TRIPLE(0)),
                                       nns_onnx_real(l, "alpha", 1), 0);
    scale = nns_emit_binary(b, NNS_MULTIPLY, scale, nns_onnx_scale(l, weights));
    nns_value *operands[NNS_INTEGER_OPERANDS] = {
        [NNS_INTEGER_X] = nns_onnx_input(l, 0),
        [NNS_INTEGER_WEIGHTS] = nns_onnx_input(l, 3),
        [NNS_INTEGER_X_ZERO] = nns_onnx_input(l, 2),
        [NNS_INTEGER_WEIGHT_ZERO] = nns_onnx_input(l, 5),
    };
    nns_value *c = nns_onnx_input(l, 6);
    bool fuses = !c || is_one_row(l, 6);
    if (fuses) {
        attributes.rule = NNS_RESCALE_FLOAT;
        attributes.dtype = NNS_FP32;
        operands[NNS_INTEGER_BIAS] = c;
        operands[NNS_INTEGER_MULTIPLIER] = scale;
    }
    nns_value *y = nns_emit(b, &nns_op_integer_matmul, &attributes, operands, NNS_COUNT(operands));
    if (!fuses)
        y = nns_emit_binary(b, NNS_MULTIPLY, nns_emit_cast(b, nns_emit_plus(b, y, c), NNS_FP32),
                            scale);
    if (!nns_onnx_input(l, 8)) {
        l->types[0] = NNS_FP32;
        return y;
    }
    return nns_onnx_quantize(l, y, NNS_ONNX_RESULT_BY(7));
}

/* x is its integers, scale and zero point. */
static nns_value *float_product(nns_onnx_lowering *l, nns_value *const *x,
                                nns_onnx_quantized weights, size_t bias)
{
    nns_builder *b = l->b;
    nns_value *scale = nns_emit_binary(b, NNS_MULTIPLY, x[1], nns_onnx_scale(l, weights));
    nns_value *sums = NNS_EMIT(
        b, &nns_op_integer_matmul, &(nns_integer_product_attributes){.dtype = NNS_FP32}, x[0],
        nns_onnx_input(l, weights.integers), NULL, x[2], nns_onnx_input(l, weights.zero));
    return nns_emit_plus(b, nns_emit_binary(b, NNS_MULTIPLY, sums, scale), nns_onnx_input(l, bias));
}

static nns_value *integers_to_float(nns_onnx_lowering *l)
{
    nns_value *x[] = {nns_onnx_input(l, 0), nns_onnx_scale(l, (nns_onnx_quantized){0, 2, 4, -1}),
                      nns_onnx_input(l, 4)};
    return float_product(l, x, (nns_onnx_quantized){1, 3, 5, -1}, 6);
}

static nns_value *dynamic_matmul(nns_onnx_lowering *l)
{
    nns_value *x = nns_onnx_input(l, 0);
    nns_value **range = NNS_EMIT_ALL(l->b, &nns_op_dynamic_range, NULL, x);
    if (!range)
        return NULL;
    x = NNS_EMIT(l->b, &nns_op_quantize, NULL, x, range[0], range[1]);
    return float_product(l, (nns_value *[]){x, range[0], range[1]},
                         (nns_onnx_quantized){1, 2, 3, -1}, 4);
}

static nns_value *attention(nns_onnx_lowering *l)
{
    nns_value *inputs[] = {nns_onnx_dequantize(l, (nns_onnx_quantized){0, 3, 6, -1}), NULL,
                           nns_onnx_input(l, 2), nns_onnx_input(l, 5), nns_onnx_input(l, 8)};
    inputs[1] = nns_onnx_dequantize(l, (nns_onnx_quantized){1, 4, 7, 1});
    return nns_onnx_lower_as(l, l->node->domain, "Attention", inputs, NNS_COUNT(inputs));
}

/* The scales and zero points broadcast. */
static nns_value *as_reals(nns_builder *b, nns_value *integers, nns_value *scales, nns_value *zeros)
{
    nns_value *x = nns_emit_cast(b, integers, NNS_FP32);
    x = nns_emit_binary(b, NNS_SUBTRACT, x, nns_emit_cast(b, zeros, NNS_FP32));
    return nns_emit_binary(b, NNS_MULTIPLY, x, scales);
}

/* From [directions, inputs, gates], with a scale for each direction or for each of its gates. */
static nns_value *cell_weights(nns_onnx_lowering *l, size_t integers, size_t scale)
{
    nns_builder *b = l->b;
    nns_value *each[2], *shape = NNS_INTEGERS(b, 0, 1, -1);
    for (size_t i = 0; i < NNS_COUNT(each); i++)
        each[i] = NNS_EMIT(b, &nns_op_reshape, NULL, nns_onnx_required_input(l, scale + i), shape);
    nns_value *reals = as_reals(b, nns_onnx_input(l, integers), each[0], each[1]);
    return nns_emit_transpose(b, reals, NNS_INTEGERS(b, 0, 2, 1));
}

static nns_value *lstm(nns_onnx_lowering *l)
{
    nns_value *inputs[8];
    for (size_t i = 0; i < NNS_COUNT(inputs); i++)
        inputs[i] = i == 1 || i == 2 ? cell_weights(l, i, 6 + 2 * i) : nns_onnx_input(l, i);
    return nns_onnx_lower_as(l, NNS_ONNX_DOMAIN, "LSTM", inputs, NNS_COUNT(inputs));
}

/* The first `count` fields of each row of bytes, whose low bits come first. */
static nns_value *fields_of(nns_builder *b, nns_value *bytes, int64_t bits, int64_t rows,
                            int64_t count)
{
    int64_t per_byte = CHAR_BIT / bits;
    nns_value *shifts = nns_builder_add_constant(b, NNS_UINT8, &(nns_shape){1, {per_byte}});
    for (int64_t i = 0; shifts && i < per_byte; i++)
        nns_tensor_set_integer(&shifts->constant, i, i * bits);
    nns_value *x =
        nns_emit_reshape(b, bytes, NNS_INTEGERS(b, rows, nns_divide_up(count, per_byte), 1));
    x = nns_emit_binary(b, NNS_SHIFT_RIGHT, x, shifts);
    x = nns_emit_binary(b, NNS_BIT_AND, x, nns_emit_scalar(b, NNS_UINT8, (1 << bits) - 1));
    return NNS_EMIT(b, &nns_op_slice, NULL, nns_emit_flatten(b, x, 1, 2), NNS_INTEGERS(b, 0, 0),
                    NNS_INTEGERS(b, rows, count));
}

static nns_value *few_bits(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    int64_t depth = nns_onnx_bounded(l, "K", 0, 1, INT32_MAX);
    int64_t columns = nns_onnx_bounded(l, "N", 0, 1, INT32_MAX);
    int64_t block = nns_onnx_bounded(l, "block_size", 0, 1, INT32_MAX);
    int64_t bits = nns_onnx_bounded(l, "bits", 4, 1, CHAR_BIT),
            blocks = nns_divide_up(depth, block);
    nns_onnx_use(l, "accuracy_level"); /* which only permits less */
    if (CHAR_BIT % bits)
        NNS_ONNX_REFUSE(l, "%" PRId64 " bits", bits);
    if (nns_onnx_input(l, 4))
        NNS_ONNX_REFUSE(l, "g_idx");
    if (nns_onnx_integer(l, "weight_prepacked", 0))
        NNS_ONNX_REFUSE(l, "weight_prepacked");

    nns_value *by_block = NNS_INTEGERS(b, columns, blocks, 1), *zeros = nns_onnx_input(l, 3);
    if (zeros && nns_onnx_type(l, 3) == NNS_UINT8)
        zeros = fields_of(b, zeros, bits, columns, blocks);
    zeros = zeros ? nns_emit_reshape(b, zeros, by_block)
                  : nns_emit_scalar(b, NNS_FP32, 1 << (bits - 1));
    nns_value *x = fields_of(b, nns_onnx_input(l, 1), bits, columns, blocks * block);
    x = nns_emit_reshape(b, x, NNS_INTEGERS(b, columns, blocks, block));
    x = as_reals(b, x, nns_emit_reshape(b, nns_onnx_input(l, 2), by_block), zeros);
    x = NNS_EMIT(b, &nns_op_slice, NULL, nns_emit_flatten(b, x, 1, 2), NNS_INTEGERS(b, 0, 0),
                 NNS_INTEGERS(b, columns, depth));
    return NNS_EMIT(b, &nns_op_matmul, &(nns_matmul_attributes){.transpose_b = true},
                    nns_onnx_input(l, 0), x, nns_onnx_input(l, 5));
}

const nns_onnx_rule nns_onnx_quantized_product_rules[] = {
    {"com.microsoft.QGemm", 1, gemm, 0, 6, 9, "8"},
    {"com.microsoft.MatMulIntegerToFloat", 1, integers_to_float, 0, 4, 7, "2"},
    {"com.microsoft.DynamicQuantizeMatMul", 1, dynamic_matmul, 0, 3, 5, "0"},
    {"com.microsoft.QAttention", 1, attention, 0, 5, 9, "22"},
    {"com.microsoft.DynamicQuantizeLSTM", 1, lstm, 0, 3, 12, "000"},
    {"com.microsoft.MatMulNBits", 1, few_bits, 0, 3, 6, "0"},
    {0},
};
