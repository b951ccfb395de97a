/* Activations and arithmetic on tensors that are not quantized, and conversions of any. */
#include "formats/tflite/lowering.h"
#include "ops/elementwise.h"
#include "ops/softmax.h"

#include <math.h>

static nns_value *unary(nns_tflite_lowering *l)
{
    return nns_emit_unary(l->b, (nns_function)l->variant, nns_tflite_input(l, 0), 0, 0);
}

static nns_value *activation(nns_tflite_lowering *l)
{
    static const nns_unary_attributes FUNCTIONS[NNS_TFLITE_BUILTIN_COUNT] = {
        [NNS_TFLITE_RELU] = {NNS_CLAMP, 0, INFINITY},
        [NNS_TFLITE_RELU6] = {NNS_CLAMP, 0, 6},
        [NNS_TFLITE_RELU_N1_TO_1] = {NNS_CLAMP, -1, 1},
        [NNS_TFLITE_RELU_0_TO_1] = {NNS_CLAMP, 0, 1},
        [NNS_TFLITE_HARD_SWISH] = {NNS_HARD_SWISH, 1.0 / 6, 0.5},
        [NNS_TFLITE_ELU] = {NNS_ELU, 1, 1},
        [NNS_TFLITE_NEG] = {NNS_AFFINE, -1, 0},
    };
    return NNS_EMIT(l->b, &nns_op_unary, &FUNCTIONS[l->op->code->builtin], nns_tflite_input(l, 0));
}

static nns_value *leaky_relu(nns_tflite_lowering *l)
{
    double slope = nns_tflite_real(l, "alpha");
    return nns_emit_unary(l->b, NNS_LEAKY_RELU, nns_tflite_input(l, 0), slope, 0);
}

static nns_value *gelu(nns_tflite_lowering *l)
{
    l->variant = nns_tflite_integer(l, "approximate") ? NNS_GELU_TANH : NNS_GELU;
    return unary(l);
}

static nns_value *softmax(nns_tflite_lowering *l)
{
    nns_softmax_attributes attributes = {-1, .logarithm = l->variant};
    double beta = attributes.logarithm ? 1 : nns_tflite_real(l, "beta");
    return NNS_EMIT(l->b, &nns_op_softmax, &attributes,
                    nns_emit_affine(l->b, nns_tflite_input(l, 0), beta, 0));
}

static nns_value *binary(nns_tflite_lowering *l)
{
    nns_value *x = nns_tflite_input(l, 0);
    return nns_tflite_activate(
        l, nns_emit_binary(l->b, (nns_function)l->variant, x, nns_tflite_input(l, 1)));
}

static nns_value *square(nns_tflite_lowering *l)
{
    nns_value *x = l->input_count == 2 ? binary(l) : nns_tflite_input(l, 0);
    return nns_emit_binary(l->b, NNS_MULTIPLY, x, x);
}

static nns_value *add_all(nns_tflite_lowering *l)
{
    nns_value *sum = nns_tflite_input(l, 0);
    for (size_t i = 1; i < l->input_count; i++)
        sum = nns_emit_plus(l->b, sum, nns_tflite_input(l, i));
    return sum;
}

/* Left of the axis, a half turn is added toward y's side. At the origin the angle is 0. */
static nns_value *angle(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    nns_dtype dtype = nns_tflite_input_type(l, 0);
    nns_value *y = nns_tflite_input(l, 0), *x = nns_tflite_input(l, 1);
    nns_value *zero = nns_emit_scalar(b, dtype, 0),
              *half_turn = nns_emit_scalar(b, dtype, acos(-1));
    nns_value *is_level = nns_emit_binary(b, NNS_EQUAL, y, zero);
    nns_value *slope = nns_emit_where(b, is_level, y, nns_emit_binary(b, NNS_DIVIDE, y, x));
    nns_value *right = nns_emit_unary(b, NNS_ATAN, slope, 0, 0);
    nns_value *is_below = nns_emit_binary(b, NNS_LESS, y, zero);
    nns_value *turn = nns_emit_where(b, is_below, nns_emit_affine(b, half_turn, -1, 0), half_turn);
    nns_value *left = nns_emit_binary(b, NNS_ADD, right, turn);
    return nns_emit_where(b, nns_emit_binary(b, NNS_LESS, x, zero), left, right);
}

/* clang-format off */
#define UNARY(name, function) {NNS_TFLITE_##name, unary, function, 1, 1, "0"}
#define BINARY(name, function) {NNS_TFLITE_##name, binary, function, 2, 2, "0"}
#define PREDICATE(name, function) {NNS_TFLITE_##name, binary, function, 2, 2, "b"}
/* clang-format on */

const nns_tflite_rule nns_tflite_function_rules[] = {
    {NNS_TFLITE_RELU, activation, 0, 1, 1, "0"},
    {NNS_TFLITE_RELU6, activation, 0, 1, 1, "0"},
    {NNS_TFLITE_RELU_N1_TO_1, activation, 0, 1, 1, "0"},
    {NNS_TFLITE_RELU_0_TO_1, activation, 0, 1, 1, "0"},
    {NNS_TFLITE_HARD_SWISH, activation, 0, 1, 1, "0"},
    {NNS_TFLITE_ELU, activation, 0, 1, 1, "0"},
    {NNS_TFLITE_NEG, activation, 0, 1, 1, "0"},
    {NNS_TFLITE_LEAKY_RELU, leaky_relu, 0, 1, 1, "0"},
    {NNS_TFLITE_GELU, gelu, 0, 1, 1, "0"},
    {NNS_TFLITE_SOFTMAX, softmax, false, 1, 1, "0"},
    {NNS_TFLITE_LOG_SOFTMAX, softmax, true, 1, 1, "0"},
    UNARY(LOGISTIC, NNS_SIGMOID),
    UNARY(TANH, NNS_TANH),
    UNARY(EXP, NNS_EXP),
    UNARY(LOG, NNS_LOG),
    UNARY(SIN, NNS_SIN),
    UNARY(COS, NNS_COS),
    UNARY(SQRT, NNS_SQRT),
    UNARY(RSQRT, NNS_RSQRT),
    UNARY(ABS, NNS_ABS),
    UNARY(FLOOR, NNS_FLOOR),
    UNARY(CEIL, NNS_CEIL),
    UNARY(ROUND, NNS_ROUND),
    UNARY(SIGN, NNS_SIGN),
    UNARY(LOGICAL_NOT, NNS_NOT),
    BINARY(ADD, NNS_ADD),
    BINARY(SUB, NNS_SUBTRACT),
    BINARY(MUL, NNS_MULTIPLY),
    BINARY(DIV, NNS_DIVIDE),
    BINARY(POW, NNS_POWER),
    BINARY(MINIMUM, NNS_MINIMUM),
    BINARY(MAXIMUM, NNS_MAXIMUM),
    BINARY(PRELU, NNS_PRELU),
    BINARY(BITWISE_XOR, NNS_BIT_XOR),
    BINARY(RIGHT_SHIFT, NNS_SHIFT_RIGHT),
    PREDICATE(EQUAL, NNS_EQUAL),
    PREDICATE(NOT_EQUAL, NNS_NOT_EQUAL),
    PREDICATE(LESS, NNS_LESS),
    PREDICATE(LESS_EQUAL, NNS_LESS_EQUAL),
    PREDICATE(GREATER, NNS_GREATER),
    PREDICATE(GREATER_EQUAL, NNS_GREATER_EQUAL),
    PREDICATE(LOGICAL_AND, NNS_AND),
    PREDICATE(LOGICAL_OR, NNS_OR),
    {NNS_TFLITE_SQUARE, square, 0, 1, 1, "0"},
    {NNS_TFLITE_SQUARED_DIFFERENCE, square, NNS_SUBTRACT, 2, 2, "0"},
    {NNS_TFLITE_ADD_N, add_all, 0, 1, NNS_MANY, "0"},
    {NNS_TFLITE_ATAN2, angle, 0, 2, 2, "0"},
    {0},
};

static nns_value *dequantize(nns_tflite_lowering *l)
{
    const nns_tensor_info *x = &nns_tflite_input_tensor(l, 0)->info;
    if (!x->quantization && !nns_dtype_is_float(x->dtype))
        NNS_TFLITE_REJECT(l, "tensor '%s' has no scale", x->name);
    return nns_tflite_dequantized(l, 0);
}

/* Sparse weights are made dense as they are read. */
static nns_value *densify(nns_tflite_lowering *l)
{
    return l->inputs[0];
}

static nns_value *cast(nns_tflite_lowering *l)
{
    return nns_emit_cast(l->b, l->inputs[0], nns_tflite_output_type(l, 0));
}

static nns_value *bit_cast(nns_tflite_lowering *l)
{
    nns_cast_attributes attributes = {nns_tflite_output_type(l, 0)};
    if (nns_dtype_size(attributes.dtype) != nns_dtype_size(nns_tflite_input_type(l, 0)))
        NNS_TFLITE_REFUSE(l, "types of different widths");
    return NNS_EMIT(l->b, &nns_op_bit_cast, &attributes, l->inputs[0]);
}

const nns_tflite_rule nns_tflite_conversion_rules[] = {
    {NNS_TFLITE_DEQUANTIZE, dequantize, 0, 1, 1, "f"},
    {NNS_TFLITE_DENSIFY, densify, 0, 1, 1, "0"},
    {NNS_TFLITE_CAST, cast, 0, 1, 1, "*"},
    {NNS_TFLITE_BITCAST, bit_cast, 0, 1, 1, "*"},
    /* Like the casts, these work on the integers themselves, whatever their scales. */
    BINARY(FLOOR_DIV, NNS_FLOOR_DIVIDE),
    BINARY(FLOOR_MOD, NNS_MODULO),
    {0},
};
