/* Functions of each element of one tensor. */
#include "formats/formulas.h"
#include "formats/paddle/lowering.h"

#include <math.h>

/* From here on, log(1 + exp x) is x to a float's precision, so Paddle's switch changes nothing. */
#define SOFTPLUS_LINEAR_FROM 15

static nns_value *x_of(nns_paddle_lowering *l)
{
    return nns_paddle_input(l, "X");
}

static nns_value *of_x(nns_paddle_lowering *l, nns_function function, double alpha, double beta)
{
    return nns_emit_unary(l->b, function, x_of(l), alpha, beta);
}

static nns_value *number(nns_paddle_lowering *l, double value)
{
    return nns_emit_scalar(l->b, nns_paddle_type_of(x_of(l)), value);
}

/* x where `tested` is above the threshold, and `otherwise` elsewhere. */
static nns_value *x_above(nns_paddle_lowering *l, nns_value *tested, double threshold,
                          nns_value *otherwise)
{
    nns_value *above = nns_emit_binary(l->b, NNS_GREATER, tested, number(l, threshold));
    return nns_emit_where(l->b, above, x_of(l), otherwise);
}

static nns_value *plain(nns_paddle_lowering *l)
{
    return of_x(l, l->variant, 0, 0);
}

static nns_value *relu(nns_paddle_lowering *l)
{
    return of_x(l, NNS_CLAMP, 0, INFINITY);
}

static nns_value *relu6(nns_paddle_lowering *l)
{
    return of_x(l, NNS_CLAMP, 0, nns_paddle_real(l, "threshold", 6));
}

static nns_value *brelu(nns_paddle_lowering *l)
{
    return of_x(l, NNS_CLAMP, nns_paddle_real(l, "t_min", 0), nns_paddle_real(l, "t_max", 24));
}

static nns_value *leaky_relu(nns_paddle_lowering *l)
{
    return of_x(l, NNS_LEAKY_RELU, nns_paddle_real(l, "alpha", 0.02), 0);
}

static nns_value *thresholded_relu(nns_paddle_lowering *l)
{
    return x_above(l, x_of(l), nns_paddle_real(l, "threshold", 1),
                   number(l, nns_paddle_real(l, "value", 0)));
}

static nns_value *prelu(nns_paddle_lowering *l)
{
    enum {
        ALL,
        CHANNEL,
        ELEMENT
    };
    int mode = NNS_PADDLE_CHOICE(l, "mode", "all", "channel", "element");
    nns_value *slopes = nns_paddle_input(l, "Alpha");
    if (mode != CHANNEL)
        return nns_emit_binary(l->b, NNS_PRELU, x_of(l), slopes);
    return nns_emit_aligned(l->b, NNS_PRELU, x_of(l), nns_emit_as_vector(l->b, slopes),
                            nns_paddle_is_channels_last(l, "data_format") ? -1 : 1);
}

static nns_value *hard_sigmoid(nns_paddle_lowering *l)
{
    return of_x(l, NNS_HARD_SIGMOID, nns_paddle_real(l, "slope", 0.2),
                nns_paddle_real(l, "offset", 0.5));
}

static nns_value *hard_swish(nns_paddle_lowering *l)
{
    double threshold = nns_paddle_real(l, "threshold", 6);
    if (!(threshold > 0))
        NNS_PADDLE_REFUSE(l, "a threshold that is not positive");
    nns_value *y =
        of_x(l, NNS_HARD_SWISH, 1 / threshold, nns_paddle_real(l, "offset", 3) / threshold);
    return nns_emit_affine(l->b, y, threshold / nns_paddle_real(l, "scale", 6), 0);
}

static nns_value *swish(nns_paddle_lowering *l)
{
    return of_x(l, NNS_SWISH, nns_paddle_real(l, "beta", 1), 0);
}

static nns_value *gelu(nns_paddle_lowering *l)
{
    return of_x(l, nns_paddle_flag(l, "approximate", false) ? NNS_GELU_TANH : NNS_GELU, 0, 0);
}

static nns_value *elu(nns_paddle_lowering *l)
{
    return of_x(l, NNS_ELU, nns_paddle_real(l, "alpha", 1), 1);
}

static nns_value *selu(nns_paddle_lowering *l)
{
    double scale = nns_paddle_real(l, "scale", 1.0507009873554805);
    return of_x(l, NNS_ELU, scale * nns_paddle_real(l, "alpha", 1.6732632423543772), scale);
}

static nns_value *celu(nns_paddle_lowering *l)
{
    double alpha = nns_paddle_real(l, "alpha", 1);
    if (!(alpha > 0))
        NNS_PADDLE_REFUSE(l, "an alpha that is not positive");
    return nns_emit_celu(l->b, x_of(l), alpha);
}

static nns_value *softplus(nns_paddle_lowering *l)
{
    double beta = nns_paddle_real(l, "beta", 1);
    double threshold = nns_paddle_real(l, "threshold", 20);
    nns_value *scaled = nns_emit_affine(l->b, x_of(l), beta, 0);
    nns_value *curve =
        nns_emit_affine(l->b, nns_emit_unary(l->b, NNS_SOFTPLUS, scaled, 0, 0), 1 / beta, 0);
    return threshold >= SOFTPLUS_LINEAR_FROM ? curve : x_above(l, scaled, threshold, curve);
}

static nns_value *mish(nns_paddle_lowering *l)
{
    if (nns_paddle_real(l, "threshold", 20) >= SOFTPLUS_LINEAR_FROM)
        return of_x(l, NNS_MISH, 0, 0);
    nns_value *gate = nns_emit_unary(l->b, NNS_TANH, softplus(l), 0, 0);
    return nns_emit_binary(l->b, NNS_MULTIPLY, x_of(l), gate);
}

static nns_value *logsigmoid(nns_paddle_lowering *l)
{
    nns_value *negated = nns_emit_unary(l->b, NNS_SOFTPLUS, of_x(l, NNS_AFFINE, -1, 0), 0, 0);
    return nns_emit_affine(l->b, negated, -1, 0);
}

static nns_value *softsign(nns_paddle_lowering *l)
{
    return nns_emit_softsign(l->b, x_of(l));
}

static nns_value *stanh(nns_paddle_lowering *l)
{
    nns_value *scaled = of_x(l, NNS_AFFINE, nns_paddle_real(l, "scale_a", 0.67), 0);
    return nns_emit_affine(l->b, nns_emit_unary(l->b, NNS_TANH, scaled, 0, 0),
                           nns_paddle_real(l, "scale_b", 1.7159), 0);
}

static nns_value *tanh_shrink(nns_paddle_lowering *l)
{
    return nns_emit_binary(l->b, NNS_SUBTRACT, x_of(l), of_x(l, NNS_TANH, 0, 0));
}

static nns_value *softshrink(nns_paddle_lowering *l)
{
    double lambda = nns_paddle_real(l, "lambda", 0.5);
    return nns_emit_binary(l->b, NNS_SUBTRACT, x_of(l), of_x(l, NNS_CLAMP, -lambda, lambda));
}

static nns_value *hard_shrink(nns_paddle_lowering *l)
{
    return x_above(l, of_x(l, NNS_ABS, 0, 0), nns_paddle_real(l, "threshold", 0.5), number(l, 0));
}

static nns_value *square(nns_paddle_lowering *l)
{
    return nns_emit_binary(l->b, NNS_MULTIPLY, x_of(l), x_of(l));
}

static nns_value *power(nns_paddle_lowering *l)
{
    nns_value *exponent = nns_paddle_scalar_input(l, "FactorTensor", nns_paddle_type_of(x_of(l)));
    if (!exponent)
        exponent = number(l, nns_paddle_real(l, "factor", 1));
    return nns_emit_binary(l->b, NNS_POWER, x_of(l), exponent);
}

static nns_value *log_to_base(nns_paddle_lowering *l)
{
    return nns_emit_affine(l->b, of_x(l, NNS_LOG, 0, 0), 1 / log(l->variant), 0);
}

#define X_TO_OUT {"X"}, "Out"

const nns_paddle_rule nns_paddle_activation_rules[] = {
    {"relu", relu, 0, X_TO_OUT},
    {"relu6", relu6, 0, X_TO_OUT},
    {"brelu", brelu, 0, X_TO_OUT},
    {"leaky_relu", leaky_relu, 0, X_TO_OUT},
    {"thresholded_relu", thresholded_relu, 0, X_TO_OUT},
    {"prelu", prelu, 0, {"X", "Alpha"}, "Out"},
    {"sigmoid", plain, NNS_SIGMOID, X_TO_OUT},
    {"hard_sigmoid", hard_sigmoid, 0, X_TO_OUT},
    {"logsigmoid", logsigmoid, 0, X_TO_OUT},
    {"swish", swish, 0, X_TO_OUT},
    {"silu", swish, 0, X_TO_OUT},
    {"hard_swish", hard_swish, 0, X_TO_OUT},
    {"gelu", gelu, 0, X_TO_OUT},
    {"elu", elu, 0, X_TO_OUT},
    {"selu", selu, 0, X_TO_OUT},
    {"celu", celu, 0, X_TO_OUT},
    {"softplus", softplus, 0, X_TO_OUT},
    {"mish", mish, 0, X_TO_OUT},
    {"softsign", softsign, 0, X_TO_OUT},
    {"tanh", plain, NNS_TANH, X_TO_OUT},
    {"stanh", stanh, 0, X_TO_OUT},
    {"tanh_shrink", tanh_shrink, 0, X_TO_OUT},
    {"softshrink", softshrink, 0, X_TO_OUT},
    {"hard_shrink", hard_shrink, 0, X_TO_OUT},
    {"square", square, 0, X_TO_OUT},
    {"pow", power, 0, {"X", "?FactorTensor"}, "Out"},
    {"sqrt", plain, NNS_SQRT, X_TO_OUT},
    {"rsqrt", plain, NNS_RSQRT, X_TO_OUT},
    {"reciprocal", plain, NNS_RECIPROCAL, X_TO_OUT},
    {"exp", plain, NNS_EXP, X_TO_OUT},
    {"log", plain, NNS_LOG, X_TO_OUT},
    {"log2", log_to_base, 2, X_TO_OUT},
    {"log10", log_to_base, 10, X_TO_OUT},
    {"erf", plain, NNS_ERF, X_TO_OUT},
    {"sin", plain, NNS_SIN, X_TO_OUT},
    {"cos", plain, NNS_COS, X_TO_OUT},
    {"abs", plain, NNS_ABS, X_TO_OUT},
    {"floor", plain, NNS_FLOOR, X_TO_OUT},
    {"ceil", plain, NNS_CEIL, X_TO_OUT},
    {"logical_not", plain, NNS_NOT, X_TO_OUT},
    {0},
};
