/* Functions of one quantized number. Each is worked out at load for every input there can be. */
#include "formats/tflite/integers.h"

#include "base/fixed_functions.h"
#include "base/inverse_root.h"
#include "formats/tflite/gate_functions.h"
#include "ops/lookup.h"
#include "ops/quantize.h"

typedef struct table {
    nns_tflite_coding in, out;
    nns_integer_output output;
    int32_t count;
    nns_value *entries; /* NULL once the lowering has stopped */
} table;

static table start_table(nns_tflite_lowering *l)
{
    table t = {.in = nns_tflite_input_coding(l, 0)};
    t.out = nns_tflite_output_coding(l);
    t.output = nns_integer_output_of(t.out.dtype, t.out.zero);
    t.count = nns_tflite_value_count(t.in.dtype);
    t.entries = nns_tflite_new_table(l, t.out.dtype, t.count);
    return t;
}

static nns_value *look_up(nns_tflite_lowering *l, const table *t)
{
    return NNS_EMIT(l->b, &nns_op_lookup, NULL, nns_tflite_input(l, 0), t->entries);
}

/* `scaled` takes the input less its zero, and gives the output less its own. */
static nns_value *tabulate(nns_tflite_lowering *l, const table *t,
                           int64_t (*scaled)(const table *t, const void *context, int32_t x),
                           const void *context)
{
    int32_t first = nns_integer_output_of(t->in.dtype, 0).low - t->in.zero;
    for (int32_t i = 0; t->entries && i < t->count; i++)
        nns_tensor_set_integer(&t->entries->constant, i,
                               nns_integer_result(&t->output, scaled(t, context, first + i)));
    return look_up(l, t);
}

/* ---- By a function of real numbers, which computes in FP32 ---- */

#define SINGLE(name, formula)                                                                      \
    static double name(double wide)                                                                \
    {                                                                                              \
        float x = (float)wide;                                                                     \
        return formula;                                                                            \
    }

#define GELU_SLOPE ((float)(M_2_SQRTPI * M_SQRT1_2))

SINGLE(logistic, 1 / (1 + expf(-x)))
SINGLE(hyperbolic_tangent, tanhf(x))
SINGLE(exponential, expf(x))
SINGLE(logarithm, x > 0 ? logf(x) : -INFINITY)
SINGLE(root, x > 0 ? sqrtf(x) : 0)
SINGLE(inverse_root, x > 0 ? 1 / sqrtf(x) : INFINITY)
SINGLE(sine, sinf(x))
SINGLE(cosine, cosf(x))
SINGLE(elu, x < 0 ? expm1f(x) : x)
SINGLE(gelu, 0.5F * x * erfcf(x * (float)-M_SQRT1_2))
SINGLE(gelu_tanh, 0.5F * x * (1 + tanhf(GELU_SLOPE * (x + 0.044715F * x * x * x))))
SINGLE(hard_swish, fminf(fmaxf(x + 3, 0), 6) * x / 6)

static int64_t rounded(const table *t, const void *context, int32_t x)
{
    const nns_tflite_curve *curve = context;
    float y = (float)curve->function(t->in.scale * (float)x);
    return nns_round_real(y * (1 / t->out.scale), true);
}

static nns_value *round_each(nns_tflite_lowering *l, double (*function)(double))
{
    table t = start_table(l);
    return tabulate(l, &t, rounded, &(nns_tflite_curve){.function = function});
}

static int64_t interpolated(const table *t, const void *knots, int32_t x)
{
    return nns_interpolate_knots(knots, x + t->in.zero);
}

/* For the functions that TFLite has for INT16. */
static nns_value *round_or_interpolate(nns_tflite_lowering *l, double (*function)(double))
{
    if (nns_tflite_input_type(l, 0) != NNS_INT16)
        return round_each(l, function);
    table t = start_table(l);
    int16_t knots[NNS_KNOTS];
    nns_tflite_place_knots(&(nns_tflite_curve){function, t.in.scale, t.out.scale, t.in.zero, true},
                           knots);
    return tabulate(l, &t, interpolated, knots);
}

static nns_value *lower_real(nns_tflite_lowering *l)
{
    switch (l->op->code->builtin) {
    case NNS_TFLITE_EXP:
        return round_or_interpolate(l, exponential);
    case NNS_TFLITE_LOG:
        return round_or_interpolate(l, logarithm);
    case NNS_TFLITE_GELU:
        return round_or_interpolate(l, nns_tflite_integer(l, "approximate") ? gelu_tanh : gelu);
    case NNS_TFLITE_SQRT:
        return round_each(l, root);
    case NNS_TFLITE_SIN:
        return round_each(l, sine);
    case NNS_TFLITE_COS:
        return round_each(l, cosine);
    default:
        return round_each(l, elu);
    }
}

/* ---- In fixed point ---- */

/* The variant says whether it is tanh. */
static nns_value *lower_sigmoid(nns_tflite_lowering *l)
{
    if (nns_tflite_input_type(l, 0) != NNS_INT16)
        return round_each(l, l->variant ? hyperbolic_tangent : logistic);
    nns_tflite_expect_output(l, 1.0 / 32768, 0);
    table t = start_table(l);
    int exponent, shift = 0;
    double multiplier = t.in.scale * 3.0 * (1 << NNS_TFLITE_GATE_BITS);
    if (nns_tflite_is_power_of_two(t.in.scale, &exponent) &&
        (exponent == -NNS_TFLITE_GATE_BITS || exponent == l->variant - NNS_TFLITE_GATE_BITS))
        multiplier = 3 << (exponent + NNS_TFLITE_GATE_BITS);
    for (; multiplier <= INT16_MAX / 2.0 && shift <= 30; shift++)
        multiplier *= 2;
    if (t.entries)
        nns_tflite_tabulate_knots(l->variant, (int32_t)fmin(multiplier, INT32_MAX), shift,
                                  t.entries->constant.data);
    return look_up(l, &t);
}

#define ROOT_BITS 20

static int64_t fixed_inverse_root(const table *t, const void *context, int32_t x)
{
    (void)context;
    if (x <= 0)
        return INT32_MAX;
    nns_multiplier inverse = nns_inverse_root(x);
    nns_multiplier m = nns_multiplier_of(1.0 / (sqrtf(t->in.scale) * t->out.scale));
    inverse.exponent += ROOT_BITS;
    m.exponent -= ROOT_BITS;
    return nns_rescale_twice(nns_rescale_twice(1, inverse), m);
}

static nns_value *lower_inverse_root(nns_tflite_lowering *l)
{
    if (nns_tflite_input_type(l, 0) == NNS_INT16)
        return round_or_interpolate(l, inverse_root);
    table t = start_table(l);
    return tabulate(l, &t, fixed_inverse_root, NULL);
}

static int32_t times_short(int32_t x, nns_multiplier m)
{
    return (x * nns_short_fraction(m) + (1 << 14)) >> 15;
}

static int32_t raise_short(int32_t x, int bits)
{
    return (int32_t)nns_clamp(x * ((int64_t)1 << bits), INT16_MIN, INT16_MAX);
}

/* In 16 bits: x at the output's scale, times a gate that is x / 3 moved from [-1, 1] to [0, 1]. */
static int64_t fixed_hard_swish(const table *t, const void *context, int32_t x)
{
    (void)context;
    int32_t fine = x * 128;
    nns_multiplier to_output = nns_multiplier_of(t->in.scale / 128 / t->out.scale);
    nns_multiplier to_gate = nns_multiplier_of(t->in.scale / 128 / (3.0F / 32768));
    int32_t gate =
        to_gate.exponent > 0
            ? raise_short(times_short(raise_short(fine, to_gate.exponent - 1), to_gate), 1)
            : nns_shift_rounding(times_short(fine, to_gate), -to_gate.exponent);
    int32_t y = (gate - INT16_MIN) / 2 * times_short(fine, to_output) / (1 << 15);
    return to_output.exponent > 0 ? raise_short(y, to_output.exponent)
                                  : nns_shift_rounding(y, -to_output.exponent);
}

static nns_value *lower_hard_swish(nns_tflite_lowering *l)
{
    if (nns_tflite_input_type(l, 0) == NNS_INT16)
        return round_each(l, hard_swish);
    table t = start_table(l);
    return tabulate(l, &t, fixed_hard_swish, NULL);
}

const nns_tflite_rule nns_tflite_integer_table_rules[] = {
    {NNS_TFLITE_LOGISTIC, lower_sigmoid, false, 1, 1, "0"},
    {NNS_TFLITE_TANH, lower_sigmoid, true, 1, 1, "0"},
    {NNS_TFLITE_HARD_SWISH, lower_hard_swish, 0, 1, 1, "0"},
    {NNS_TFLITE_RSQRT, lower_inverse_root, 0, 1, 1, "0"},
    {NNS_TFLITE_EXP, lower_real, 0, 1, 1, "0"},
    {NNS_TFLITE_LOG, lower_real, 0, 1, 1, "0"},
    {NNS_TFLITE_GELU, lower_real, 0, 1, 1, "0"},
    {NNS_TFLITE_ELU, lower_real, 0, 1, 1, "0"},
    {NNS_TFLITE_SQRT, lower_real, 0, 1, 1, "0"},
    {NNS_TFLITE_SIN, lower_real, 0, 1, 1, "0"},
    {NNS_TFLITE_COS, lower_real, 0, 1, 1, "0"},
    {0},
};
