/* The elementwise operators of one operand. */
#include "ops/elementwise.h"

#include "ops/chain.h"
#include "ops/map.h"
#include "ops/rules.h"

#include <math.h>
#include <string.h>

/* ---- Unary ---- */

/* Written so that NaN passes through. */
static double clamp(double x, double low, double high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

static double softplus(double x)
{
    return x > 40 ? x : log1p(exp(x));
}

double nns_unary_real(const nns_unary_attributes *attributes, double x)
{
    double alpha = attributes->alpha, beta = attributes->beta;
    switch (attributes->function) {
    case NNS_AFFINE:
        return alpha * x + beta;
    case NNS_CLAMP:
        return clamp(x, alpha, beta);
    case NNS_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case NNS_HARD_SIGMOID:
        return clamp(alpha * x + beta, 0, 1);
    case NNS_HARD_SWISH:
        return x * clamp(alpha * x + beta, 0, 1);
    case NNS_SIGMOID:
        return 1 / (1 + exp(-x));
    case NNS_SWISH:
        return x / (1 + exp(-alpha * x));
    case NNS_TANH:
        return tanh(x);
    case NNS_GELU:
        return x * erfc(-x * M_SQRT1_2) / 2;
    case NNS_GELU_TANH:
        return x * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x))) / 2;
    case NNS_ELU:
        return x < 0 ? alpha * expm1(x) : beta * x;
    case NNS_SOFTPLUS:
        return softplus(x);
    case NNS_MISH:
        return x * tanh(softplus(x));
    case NNS_SOFTSIGN:
        return x / (1 + fabs(x));
    case NNS_THRESHOLD:
        return x > alpha ? x : 0;
    case NNS_EXP:
        return exp(x);
    case NNS_LOG:
        return log(x);
    case NNS_ERF:
        return erf(x);
    case NNS_SIN:
        return sin(x);
    case NNS_COS:
        return cos(x);
    case NNS_TAN:
        return tan(x);
    case NNS_ASIN:
        return asin(x);
    case NNS_ACOS:
        return acos(x);
    case NNS_ATAN:
        return atan(x);
    case NNS_SINH:
        return sinh(x);
    case NNS_COSH:
        return cosh(x);
    case NNS_ASINH:
        return asinh(x);
    case NNS_ACOSH:
        return acosh(x);
    case NNS_ATANH:
        return atanh(x);
    case NNS_EXPM1:
        return expm1(x);
    case NNS_LOG1P:
        return log1p(x);
    case NNS_SQRT:
        return sqrt(x);
    case NNS_RSQRT:
        return 1 / sqrt(x);
    case NNS_RECIPROCAL:
        return 1 / x;
    case NNS_ABS:
        return fabs(x);
    case NNS_FLOOR:
        return floor(x);
    case NNS_CEIL:
        return ceil(x);
    case NNS_ROUND:
        return nearbyint(x);
    case NNS_SIGN:
        return x == 0 || isnan(x) ? x : copysign(1, x);
    default:
        return x == 0;
    }
}

static bool is_integer(double x)
{
    return x == trunc(x) && fabs(x) < 0x1p63;
}

/* A double holds only 53 bits, so what can be done in integers is. False for the rest. */
static bool unary_integer(const nns_unary_attributes *attributes, bool is_signed, int64_t *x)
{
    double alpha = attributes->alpha, beta = attributes->beta;
    double real = is_signed ? (double)*x : (double)(uint64_t)*x;
    if (attributes->function == NNS_AFFINE && is_integer(alpha) && is_integer(beta)) {
        *x = (int64_t)((uint64_t)(int64_t)alpha * (uint64_t)*x + (uint64_t)(int64_t)beta);
        return true;
    }
    if (attributes->function == NNS_ABS && real < 0)
        *x = (int64_t)(0 - (uint64_t)*x);
    return attributes->function == NNS_ABS || nns_unary_real(attributes, real) == real;
}

static nns_status unary_shape(const nns_call *call, nns_error *err)
{
    (void)err;
    nns_output_like_input(call);
    return NNS_OK;
}

static nns_status unary_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *in = call->inputs[0], *out = call->outputs[0];
    bool integers = !nns_dtype_is_float(in->dtype);
    int64_t total = nns_shape_count(&in->shape);
    for (int64_t first = 0; first < total; first += NNS_CHUNK) {
        int64_t count = nns_min(NNS_CHUNK, total - first);
        double x[NNS_CHUNK];
        nns_tensor_read_reals(in, first, 1, count, x);
        for (int64_t i = 0; i < count; i++)
            x[i] = nns_unary_real(call->attributes, x[i]);
        nns_tensor_write_reals(out, first, 1, count, x);
        for (int64_t i = first; integers && i < first + count; i++) {
            int64_t exact = nns_tensor_integer(in, i);
            if (unary_integer(call->attributes, in->dtype != NNS_UINT64, &exact))
                nns_tensor_set_integer(out, i, exact);
        }
    }
    return NNS_OK;
}

const nns_op_type nns_op_unary = {
    .name = "unary",
    .attributes_size = sizeof(nns_unary_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = unary_shape,
    .cost = nns_cost_of_output,
    .reference = unary_reference,
    .select = nns_select_chain,
};

/* ---- Cast ---- */

static nns_status cast_shape(const nns_call *call, nns_error *err)
{
    (void)err;
    nns_output_like_input(call)->dtype = ((const nns_cast_attributes *)call->attributes)->dtype;
    return NNS_OK;
}

static nns_status cast_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *in = call->inputs[0], *out = call->outputs[0];
    bool through_reals = nns_dtype_is_float(in->dtype) ||
                         (in->dtype == NNS_UINT64 && nns_dtype_is_float(out->dtype));
    int64_t total = nns_shape_count(&in->shape);
    for (int64_t first = 0; first < total; first += NNS_CHUNK) {
        int64_t count = nns_min(NNS_CHUNK, total - first), integers[NNS_CHUNK];
        double reals[NNS_CHUNK];
        if (through_reals) {
            nns_tensor_read_reals(in, first, 1, count, reals);
            nns_tensor_write_reals(out, first, 1, count, reals);
        } else {
            nns_tensor_read_integers(in, first, 1, count, integers);
            nns_tensor_write_integers(out, first, 1, count, integers);
        }
    }
    return NNS_OK;
}

static nns_status cast_select(nns_selection *s, nns_error *err)
{
    nns_dtype from = s->call->inputs[0]->dtype, to = s->call->outputs[0]->dtype;
    if (from != to)
        return nns_select_map(s, s->kernels->cast_map(from, to), err);
    nns_view view;
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &view, err));
    nns_select_alias(s, 0, &view);
    return NNS_OK;
}

const nns_op_type nns_op_cast = {
    .name = "cast",
    .attributes_size = sizeof(nns_cast_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = cast_shape,
    .reference = cast_reference,
    .select = cast_select,
};

/* ---- Bit cast ---- */

static nns_status bit_cast_shape(const nns_call *call, nns_error *err)
{
    NNS_TRY(cast_shape(call, err));
    nns_dtype from = call->inputs[0]->dtype, to = call->outputs[0]->dtype;
    if (nns_dtype_size(from) != nns_dtype_size(to))
        return nns_fail(err, NNS_BAD_INPUT, "%s and %s differ in width", nns_dtype_name(from),
                        nns_dtype_name(to));
    return NNS_OK;
}

static nns_status bit_cast_reference(const nns_call *call, nns_error *err)
{
    const nns_tensor *out = call->outputs[0];
    if (out->dtype == NNS_BOOL)
        return cast_reference(call, err);
    memcpy(out->data, call->inputs[0]->data, nns_tensor_bytes(out));
    return NNS_OK;
}

const nns_op_type nns_op_bit_cast = {
    .name = "bit_cast",
    .attributes_size = sizeof(nns_cast_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = bit_cast_shape,
    .reference = bit_cast_reference,
};
