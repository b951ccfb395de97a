/* Functions of each element of one tensor. */
#include "formats/formulas.h"
#include "formats/onnx/lowering.h"

#include <float.h>
#include <math.h>

static nns_value *of_x(nns_onnx_lowering *l, nns_function function, double alpha, double beta)
{
    return nns_emit_unary(l->b, function, nns_onnx_input(l, 0), alpha, beta);
}

static nns_value *plain(nns_onnx_lowering *l)
{
    return of_x(l, l->variant, 0, 0);
}

static nns_value *negate(nns_onnx_lowering *l)
{
    return of_x(l, NNS_AFFINE, -1, -0.0);
}

static nns_value *bitwise_not(nns_onnx_lowering *l)
{
    return of_x(l, NNS_AFFINE, -1, -1);
}

static nns_value *relu(nns_onnx_lowering *l)
{
    return of_x(l, NNS_CLAMP, 0, INFINITY);
}

static nns_value *leaky_relu(nns_onnx_lowering *l)
{
    return of_x(l, NNS_LEAKY_RELU, nns_onnx_real(l, "alpha", 0.01F), 0);
}

static nns_value *elu(nns_onnx_lowering *l)
{
    return of_x(l, NNS_ELU, nns_onnx_real(l, "alpha", 1), 1);
}

static nns_value *selu(nns_onnx_lowering *l)
{
    double gamma = nns_onnx_real(l, "gamma", 1.05070102F);
    return of_x(l, NNS_ELU, gamma * nns_onnx_real(l, "alpha", 1.67326319F), gamma);
}

static nns_value *celu(nns_onnx_lowering *l)
{
    double alpha = nns_onnx_real(l, "alpha", 1);
    if (!(alpha > 0))
        NNS_ONNX_REFUSE(l, "an alpha that is not positive");
    return nns_emit_celu(l->b, nns_onnx_input(l, 0), alpha);
}

static nns_value *hard_sigmoid(nns_onnx_lowering *l)
{
    return of_x(l, NNS_HARD_SIGMOID, nns_onnx_real(l, "alpha", 0.2F),
                nns_onnx_real(l, "beta", 0.5));
}

static nns_value *hard_swish(nns_onnx_lowering *l)
{
    return of_x(l, NNS_HARD_SWISH, 1.0 / 6, 0.5);
}

/* The gated forms have a second input, which multiplies the first's activation. */
static nns_value *gate(nns_onnx_lowering *l, nns_value *activated)
{
    nns_value *linear = nns_onnx_input(l, 1);
    return linear ? nns_emit_binary(l->b, NNS_MULTIPLY, activated, linear) : activated;
}

static nns_value *swish(nns_onnx_lowering *l)
{
    return gate(l, of_x(l, NNS_SWISH, nns_onnx_real(l, "alpha", 1), 0));
}

static nns_value *gelu(nns_onnx_lowering *l)
{
    bool approximate = NNS_ONNX_CHOICE(l, "approximate", "none", "tanh");
    return gate(l, of_x(l, approximate ? NNS_GELU_TANH : NNS_GELU, 0, 0));
}

static nns_value *softsign(nns_onnx_lowering *l)
{
    return nns_emit_softsign(l->b, nns_onnx_input(l, 0));
}

static nns_value *compare(nns_onnx_lowering *l, nns_function function, nns_value *x, double bound)
{
    nns_dtype dtype = nns_onnx_type(l, 0);
    if (!nns_dtype_is_float(dtype))
        x = nns_emit_cast(l->b, x, dtype = NNS_FP64);
    return nns_emit_binary(l->b, function, x, nns_emit_scalar(l->b, dtype, bound));
}

static nns_value *zero(nns_onnx_lowering *l)
{
    return nns_emit_scalar(l->b, nns_onnx_type(l, 0), 0);
}

static nns_value *thresholded_relu(nns_onnx_lowering *l)
{
    nns_value *x = nns_onnx_input(l, 0);
    nns_value *above = compare(l, NNS_GREATER, x, nns_onnx_real(l, "alpha", 1));
    return nns_emit_where(l->b, above, x, zero(l));
}

static nns_value *shrink(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    double bound = nns_onnx_real(l, "lambd", 0.5), bias = nns_onnx_real(l, "bias", 0);
    nns_value *x = nns_onnx_input(l, 0);
    nns_value *upper = nns_emit_where(b, compare(l, NNS_GREATER, x, bound),
                                      nns_emit_affine(b, x, 1, -bias), zero(l));
    return nns_emit_where(b, compare(l, NNS_LESS, x, -bound), nns_emit_affine(b, x, 1, bias),
                          upper);
}

static nns_value *is_nan(nns_onnx_lowering *l)
{
    nns_value *x = nns_onnx_input(l, 0);
    return nns_emit_binary(l->b, NNS_NOT_EQUAL, x, x);
}

static nns_value *is_infinite(nns_onnx_lowering *l)
{
    bool positive = nns_onnx_flag(l, "detect_positive", true);
    bool negative = nns_onnx_flag(l, "detect_negative", true);
    nns_value *x = positive && negative ? of_x(l, NNS_ABS, 0, 0) : nns_onnx_input(l, 0);
    return compare(l, NNS_EQUAL, x, positive ? INFINITY : negative ? -INFINITY : NAN);
}

/* Reads a bound into a double, unless it comes at run time or a double would round it. */
static bool read_bound(const nns_onnx_lowering *l, size_t index, double *bound)
{
    const nns_tensor *given = nns_onnx_constant(l, index);
    if (!given || nns_shape_count(&given->shape) != 1 || !nns_dtype_is_float(given->dtype))
        return !nns_onnx_has_input(l, index);
    *bound = nns_tensor_real(given, 0);
    return true;
}

static nns_value *clip(nns_onnx_lowering *l)
{
    double most = nns_onnx_type(l, 0) == NNS_FP32 ? FLT_MAX : DBL_MAX;
    double low = nns_onnx_real(l, "min", -most), high = nns_onnx_real(l, "max", most);
    if (read_bound(l, 1, &low) && read_bound(l, 2, &high))
        return of_x(l, NNS_CLAMP, low, high);
    nns_value *x = nns_onnx_input(l, 0);
    for (size_t i = 1; i <= 2; i++) {
        nns_value *bound = nns_onnx_scalar_input(l, i);
        if (bound)
            x = nns_emit_binary(l->b, i == 1 ? NNS_MAXIMUM : NNS_MINIMUM, x, bound);
    }
    return x;
}

const nns_onnx_rule nns_onnx_activation_rules[] = {
    {"Relu", 1, relu, 0, 1, 1, "0"},
    {"LeakyRelu", 1, leaky_relu, 0, 1, 1, "0"},
    {"ThresholdedRelu", 1, thresholded_relu, 0, 1, 1, "0"},
    {"Elu", 1, elu, 0, 1, 1, "0"},
    {"Selu", 6, selu, 0, 1, 1, "0"},
    {"Celu", 12, celu, 0, 1, 1, "0"},
    {"Sigmoid", 1, plain, NNS_SIGMOID, 1, 1, "0"},
    {"HardSigmoid", 1, hard_sigmoid, 0, 1, 1, "0"},
    {"Swish", 24, swish, 0, 1, 1, "0"},
    {"SwiGLU", 28, swish, 0, 2, 2, "0"},
    {"HardSwish", 14, hard_swish, 0, 1, 1, "0"},
    {"Gelu", 20, gelu, 0, 1, 1, "0"},
    {"GeGLU", 29, gelu, 0, 2, 2, "0"},
    {"Softplus", 1, plain, NNS_SOFTPLUS, 1, 1, "0"},
    {"Softsign", 1, softsign, 0, 1, 1, "0"},
    {"Mish", 18, plain, NNS_MISH, 1, 1, "0"},
    {"Shrink", 9, shrink, 0, 1, 1, "0"},
    {"Clip", 1, clip, 0, 1, 3, "0"},
    {0},
};

const nns_onnx_rule nns_onnx_function_rules[] = {
    {"Neg", 1, negate, 0, 1, 1, "0"},
    {"Abs", 1, plain, NNS_ABS, 1, 1, "0"},
    {"Sign", 9, plain, NNS_SIGN, 1, 1, "0"},
    {"Floor", 1, plain, NNS_FLOOR, 1, 1, "0"},
    {"Ceil", 1, plain, NNS_CEIL, 1, 1, "0"},
    {"Round", 11, plain, NNS_ROUND, 1, 1, "0"},
    {"Reciprocal", 1, plain, NNS_RECIPROCAL, 1, 1, "0"},
    {"Sqrt", 1, plain, NNS_SQRT, 1, 1, "0"},
    {"Exp", 1, plain, NNS_EXP, 1, 1, "0"},
    {"Expm1", 29, plain, NNS_EXPM1, 1, 1, "0"},
    {"Log", 1, plain, NNS_LOG, 1, 1, "0"},
    {"Log1p", 29, plain, NNS_LOG1P, 1, 1, "0"},
    {"Erf", 9, plain, NNS_ERF, 1, 1, "0"},
    {"Sin", 7, plain, NNS_SIN, 1, 1, "0"},
    {"Cos", 7, plain, NNS_COS, 1, 1, "0"},
    {"Tan", 7, plain, NNS_TAN, 1, 1, "0"},
    {"Asin", 7, plain, NNS_ASIN, 1, 1, "0"},
    {"Acos", 7, plain, NNS_ACOS, 1, 1, "0"},
    {"Atan", 7, plain, NNS_ATAN, 1, 1, "0"},
    {"Sinh", 9, plain, NNS_SINH, 1, 1, "0"},
    {"Cosh", 9, plain, NNS_COSH, 1, 1, "0"},
    {"Tanh", 1, plain, NNS_TANH, 1, 1, "0"},
    {"Asinh", 9, plain, NNS_ASINH, 1, 1, "0"},
    {"Acosh", 9, plain, NNS_ACOSH, 1, 1, "0"},
    {"Atanh", 9, plain, NNS_ATANH, 1, 1, "0"},
    {"Not", 1, plain, NNS_NOT, 1, 1, "0"},
    {"BitwiseNot", 18, bitwise_not, 0, 1, 1, "0"},
    {"IsNaN", 9, is_nan, 0, 1, 1, "b"},
    {"IsInf", 10, is_infinite, 0, 1, 1, "b"},
    {0},
};
