/* Elementwise operators of several tensors, and conversions. */
#include "formats/onnx/lowering.h"

#include "ops/elementwise.h"

static nns_value *of_both(nns_onnx_lowering *l, nns_function function)
{
    return nns_emit_binary(l->b, function, nns_onnx_input(l, 0), nns_onnx_input(l, 1));
}

static nns_value *plain(nns_onnx_lowering *l)
{
    return of_both(l, l->variant);
}

static nns_value *modulo(nns_onnx_lowering *l)
{
    return of_both(l, nns_onnx_bounded(l, "fmod", 0, 0, 1) ? NNS_REMAINDER : NNS_MODULO);
}

static nns_value *shift(nns_onnx_lowering *l)
{
    if (!nns_onnx_use(l, "direction"))
        NNS_ONNX_REJECT(l, "it lacks the attribute direction");
    return of_both(l, NNS_ONNX_CHOICE(l, "direction", "LEFT", "RIGHT") ? NNS_SHIFT_RIGHT
                                                                       : NNS_SHIFT_LEFT);
}

/* The powers that exporters write for norms and activations have vector kernels. NULL for others.
 */
static nns_value *simple_power(nns_onnx_lowering *l, nns_value *x)
{
    const nns_tensor *exponent = nns_onnx_constant(l, 1);
    if (!exponent || nns_shape_count(&exponent->shape) != 1 ||
        exponent->shape.rank > nns_max(nns_onnx_rank(l, 0), 0))
        return NULL;
    double power = nns_tensor_real(exponent, 0);
    if (power == 0.5)
        return nns_emit_unary(l->b, NNS_SQRT, x, 0, 0);
    if (power != 2 && power != 3)
        return NULL;
    nns_value *square = nns_emit_binary(l->b, NNS_MULTIPLY, x, x);
    return power == 2 ? square : nns_emit_binary(l->b, NNS_MULTIPLY, square, x);
}

static nns_value *power(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = nns_onnx_input(l, 0), *simple = simple_power(l, x);
    if (simple)
        return simple;
    nns_dtype base = nns_onnx_type(l, 0), exponent = nns_onnx_type(l, 1);
    if (base == exponent)
        return of_both(l, NNS_POWER);
    nns_dtype common =
        nns_dtype_is_float(base) || nns_dtype_is_float(exponent) ? NNS_FP64 : NNS_INT64;
    nns_value *y = nns_emit_cast(b, nns_onnx_input(l, 1), common);
    return nns_emit_cast(b, nns_emit_binary(b, NNS_POWER, nns_emit_cast(b, x, common), y), base);
}

static nns_value *fold(nns_onnx_lowering *l)
{
    nns_value *result = nns_onnx_input(l, 0);
    for (size_t i = 1; i < l->input_count; i++)
        result = nns_emit_binary(l->b, l->variant, result, nns_onnx_required_input(l, i));
    return result;
}

static nns_value *mean(nns_onnx_lowering *l)
{
    return nns_emit_affine(l->b, fold(l), 1 / (double)l->input_count, 0);
}

static nns_value *where(nns_onnx_lowering *l)
{
    return nns_emit_where(l->b, nns_onnx_input(l, 0), nns_onnx_input(l, 1), nns_onnx_input(l, 2));
}

static nns_dtype target_type(nns_onnx_lowering *l)
{
    nns_onnx_required_integer(l, "to");
    return l->types[0] = nns_onnx_dtype(l, "to", NNS_FP32);
}

/* Rounding to half precision is the purpose of such a cast, so its result is truly narrow. */
static nns_value *in_own_type(nns_value *result, nns_dtype dtype)
{
    if (result)
        result->declared.dtype = dtype;
    return result;
}

static nns_value *convert(nns_onnx_lowering *l, nns_dtype dtype)
{
    /* These only concern types of eight bits and fewer, which are refused. */
    nns_onnx_use(l, "saturate");
    nns_onnx_use(l, "round_mode");
    nns_value *x = nns_onnx_input(l, 0);
    if (dtype == l->stored[0]->declared.dtype || dtype == nns_onnx_type(l, 0) || !dtype)
        return x;
    return in_own_type(nns_emit_cast(l->b, x, dtype), dtype);
}

static nns_value *cast(nns_onnx_lowering *l)
{
    return convert(l, target_type(l));
}

static nns_value *cast_like(nns_onnx_lowering *l)
{
    return convert(l, l->types[0]);
}

static nns_value *bit_cast(nns_onnx_lowering *l)
{
    nns_cast_attributes attributes = {target_type(l)};
    return in_own_type(NNS_EMIT(l->b, &nns_op_bit_cast, &attributes, l->stored[0]),
                       attributes.dtype);
}

const nns_onnx_rule nns_onnx_arithmetic_rules[] = {
    {"Add", 1, plain, NNS_ADD, 2, 2, "0"},
    {"Sub", 1, plain, NNS_SUBTRACT, 2, 2, "0"},
    {"Mul", 1, plain, NNS_MULTIPLY, 2, 2, "0"},
    {"Div", 1, plain, NNS_DIVIDE, 2, 2, "0"},
    {"Mod", 10, modulo, 0, 2, 2, "0"},
    {"Pow", 1, power, 0, 2, 2, "0"},
    {"PRelu", 7, plain, NNS_PRELU, 2, 2, "0"},
    {"Sum", 1, fold, NNS_ADD, 1, NNS_MANY, "0"},
    {"Mean", 1, mean, NNS_ADD, 1, NNS_MANY, "0"},
    {"Min", 1, fold, NNS_MINIMUM, 1, NNS_MANY, "0"},
    {"Max", 1, fold, NNS_MAXIMUM, 1, NNS_MANY, "0"},
    {"Cast", 6, cast, 0, 1, 1, "0"},
    {"CastLike", 15, cast_like, 0, 2, 2, "1"},
    {"BitCast", 26, bit_cast, 0, 1, 1, "0"},
    {0},
};

const nns_onnx_rule nns_onnx_logic_rules[] = {
    {"Equal", 1, plain, NNS_EQUAL, 2, 2, "b"},
    {"Less", 1, plain, NNS_LESS, 2, 2, "b"},
    {"LessOrEqual", 12, plain, NNS_LESS_EQUAL, 2, 2, "b"},
    {"Greater", 1, plain, NNS_GREATER, 2, 2, "b"},
    {"GreaterOrEqual", 12, plain, NNS_GREATER_EQUAL, 2, 2, "b"},
    {"And", 1, plain, NNS_AND, 2, 2, "b"},
    {"Or", 1, plain, NNS_OR, 2, 2, "b"},
    {"Xor", 1, plain, NNS_XOR, 2, 2, "b"},
    {"Where", 9, where, 0, 3, 3, "1"},
    {"BitwiseAnd", 18, plain, NNS_BIT_AND, 2, 2, "0"},
    {"BitwiseOr", 18, plain, NNS_BIT_OR, 2, 2, "0"},
    {"BitwiseXor", 18, plain, NNS_BIT_XOR, 2, 2, "0"},
    {"BitShift", 11, shift, 0, 2, 2, "0"},
    {0},
};
