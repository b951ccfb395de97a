/* Elementwise operators on quantized tensors that rescale, and do no more than arithmetic. */
#include "formats/formulas.h"
#include "formats/tflite/integers.h"

#include "base/fixed_functions.h"
#include "ops/integer_arithmetic.h"
#include "ops/lookup.h"

typedef nns_integer_arithmetic_attributes arithmetic;

/* An operator's two inputs. */
typedef struct pair {
    nns_tflite_coding a, b;
} pair;

static pair read_pair(nns_tflite_lowering *l)
{
    pair p = {.a = nns_tflite_input_coding(l, 0)};
    p.b = nns_tflite_input_coding(l, 1);
    if (p.a.dtype != p.b.dtype)
        NNS_TFLITE_REJECT(l, "its inputs must have one type, but have %s and %s",
                          nns_dtype_name(p.a.dtype), nns_dtype_name(p.b.dtype));
    return p;
}

static arithmetic arithmetic_of(const pair *p, double multiplier, nns_integer_output output)
{
    return (arithmetic){
        NNS_RESCALE_TWICE, {p->a.zero, p->b.zero}, .multiplier = multiplier, .output = output};
}

static nns_value *emit_pair(nns_tflite_lowering *l, const nns_op_type *type, const arithmetic *how)
{
    nns_value *a = nns_tflite_input(l, 0);
    return NNS_EMIT(l->b, type, how, a, nns_tflite_input(l, 1));
}

/* ---- Of one input ---- */

/* Bytes are quicker to look up than to rescale, so the operator makes a table, which folds. */
static nns_value *emit_single(nns_tflite_lowering *l, const nns_op_type *type,
                              const arithmetic *how, nns_value *constant)
{
    nns_dtype dtype = nns_tflite_input_type(l, 0);
    nns_value *operands[] = {nns_tflite_input(l, 0), constant}, *x = operands[0];
    size_t count = (size_t)type->min_inputs;
    if (nns_dtype_size(dtype) > 1 || nns_dtype_size(how->output.dtype) > 1)
        return nns_emit(l->b, type, how, operands, count);
    operands[0] = nns_tflite_new_table(l, dtype, nns_tflite_value_count(dtype));
    for (int i = 0; operands[0] && i <= UINT8_MAX; i++)
        nns_tensor_set_integer(&operands[0]->constant, i, nns_integer_output_of(dtype, 0).low + i);
    return NNS_EMIT(l->b, &nns_op_lookup, NULL, x, nns_emit(l->b, type, how, operands, count));
}

static nns_value *requantize(nns_tflite_lowering *l, int32_t zero, double multiplier,
                             nns_tflite_bounds bounds)
{
    arithmetic how = {NNS_RESCALE_TWICE,
                      {zero},
                      .multiplier = multiplier,
                      .output = nns_tflite_output_within(l, bounds)};
    return emit_single(l, &nns_op_requantize, &how, NULL);
}

static nns_value *quantize_floats(nns_tflite_lowering *l)
{
    const nns_tensor_info *out = &nns_tflite_output_tensor(l, 0)->info;
    size_t each = sizeof(float) + nns_dtype_size(out->dtype);
    nns_tflite_charge(l, (int64_t)(out->quantization->count * each));
    return nns_emit_quantize(l->b, nns_tflite_dequantized(l, 0), out, true);
}

static nns_value *lower_quantize(nns_tflite_lowering *l)
{
    if (nns_dtype_is_float(nns_tflite_input_type(l, 0)) &&
        nns_tflite_is_quantized(nns_tflite_output_tensor(l, 0)))
        return quantize_floats(l);
    nns_tflite_coding x = nns_tflite_coding_of(l, nns_tflite_input_tensor(l, 0));
    double multiplier = (double)x.scale / nns_tflite_output_coding(l).scale;
    return requantize(l, x.zero, multiplier, NNS_TFLITE_UNBOUNDED);
}

static nns_value *lower_relu(nns_tflite_lowering *l)
{
    nns_tflite_coding x = nns_tflite_input_coding(l, 0);
    nns_tflite_bounds bounds = {l->op->code->builtin == NNS_TFLITE_RELU_N1_TO_1 ? -1 : 0,
                                l->variant ? l->variant : (double)INFINITY};
    return requantize(l, x.zero, x.scale / nns_tflite_output_coding(l).scale, bounds);
}

static arithmetic describe_prelu(nns_tflite_lowering *l, const pair *p)
{
    float scale = nns_tflite_output_coding(l).scale;
    arithmetic how = arithmetic_of(p, p->a.scale * p->b.scale / scale,
                                   nns_tflite_output_within(l, NNS_TFLITE_UNBOUNDED));
    how.operand_multipliers[0] = p->a.scale / scale;
    return how;
}

/* The variant is the slope below 0, unless an option gives that. */
static nns_value *lower_leaky(nns_tflite_lowering *l)
{
    float slope = l->variant ? (float)l->variant : (float)nns_tflite_real(l, "alpha");
    pair p = {nns_tflite_input_coding(l, 0), {.scale = fabsf(slope)}};
    arithmetic how = describe_prelu(l, &p);
    return emit_single(l, &nns_op_integer_prelu, &how,
                       nns_emit_scalar(l->b, NNS_INT8, slope < 0 ? -1 : 1));
}

/* ---- Of two ---- */

static nns_value *lower_prelu(nns_tflite_lowering *l)
{
    pair p = read_pair(l);
    arithmetic how = describe_prelu(l, &p);
    return emit_pair(l, &nns_op_integer_prelu, &how);
}

/* a + sign b, at a scale that leaves room for the sum, which is returned as the multiplier. */
static arithmetic common_scale(const pair *p, int headroom, int sign)
{
    double common = 2.0 * fmaxf(p->a.scale, p->b.scale);
    arithmetic how = arithmetic_of(p, ldexp(common, -headroom), (nns_integer_output){0});
    how.headroom = headroom;
    how.operand_multipliers[0] = p->a.scale / common;
    how.operand_multipliers[1] = sign * (p->b.scale / common);
    return how;
}

/* Where scales are powers of two, one INT16 operand may just be shifted to the other's. */
static void shift_if_possible(const nns_tflite_lowering *l, const pair *p, float scale,
                              arithmetic *how)
{
    int a, b, out;
    if (p->a.dtype != NNS_INT16 || !l->op->options_table.position ||
        !nns_tflite_integer(l, "pot_scale_int16") || !nns_tflite_is_power_of_two(p->a.scale, &a) ||
        !nns_tflite_is_power_of_two(p->b.scale, &b) || !nns_tflite_is_power_of_two(scale, &out) ||
        nns_max(a, b) != out)
        return;
    /* With one bit of headroom, the first of the two roundings has nothing to round. */
    how->headroom = 1;
    how->operand_multipliers[0] = ldexp(1, a - out - 1);
    how->operand_multipliers[1] = ldexp(l->variant, b - out - 1);
    how->multiplier = 1;
}

/* The variant is the second operand's sign. */
static nns_value *lower_add(nns_tflite_lowering *l)
{
    pair p = read_pair(l);
    float scale = nns_tflite_output_coding(l).scale;
    arithmetic how = common_scale(&p, p.a.dtype == NNS_INT16 ? 15 : 20, l->variant);
    how.multiplier /= scale;
    how.output = nns_tflite_fused_output(l);
    shift_if_possible(l, &p, scale, &how);
    return emit_pair(l, &nns_op_integer_add, &how);
}

static nns_value *lower_multiply(nns_tflite_lowering *l)
{
    pair p = read_pair(l);
    float multiplier = p.a.scale * p.b.scale / nns_tflite_output_coding(l).scale;
    arithmetic how = arithmetic_of(&p, multiplier, nns_tflite_fused_output(l));
    return emit_pair(l, &nns_op_integer_multiply, &how);
}

static nns_value *lower_squared_difference(nns_tflite_lowering *l)
{
    pair p = read_pair(l);
    arithmetic subtract = common_scale(&p, p.a.dtype == NNS_INT16 ? 0 : 7, -1);
    double scale = subtract.multiplier * subtract.multiplier / nns_tflite_output_coding(l).scale;
    arithmetic square = {NNS_RESCALE_TWICE, .multiplier = scale,
                         .output = nns_tflite_output_within(l, NNS_TFLITE_UNBOUNDED)};
    subtract.multiplier = 1;
    subtract.output = nns_integer_output_of(NNS_INT32, 0);
    nns_value *difference = emit_pair(l, &nns_op_integer_add, &subtract);
    return NNS_EMIT(l->b, &nns_op_integer_multiply, &square, difference, difference);
}

/* These two take the integers as they are, whatever their scales. */
static nns_value *lower_extreme(nns_tflite_lowering *l)
{
    arithmetic how = {NNS_RESCALE_TWICE, .output = nns_integer_output_of(read_pair(l).a.dtype, 0)};
    return emit_pair(l, l->variant ? &nns_op_integer_maximum : &nns_op_integer_minimum, &how);
}

/*
 * TFLite compares the real numbers of bytes, with 8 bits after the point. Its three kernels for
 * INT16 compare the integers, whatever their scales. The other three compare real numbers here.
 */
static nns_value *lower_comparison(nns_tflite_lowering *l)
{
    pair p = read_pair(l);
    nns_function function = (nns_function)l->variant;
    arithmetic how = common_scale(&p, p.a.dtype == NNS_INT16 ? 15 : 8, -1);
    how.multiplier = 1;
    how.output = nns_integer_output_of(NNS_INT8, 0);
    if (p.a.dtype != NNS_INT16) {
        how.operand_multipliers[0] = p.a.scale;
        how.operand_multipliers[1] = -p.b.scale;
    } else if (function == NNS_EQUAL || function == NNS_LESS || function == NNS_GREATER_EQUAL) {
        how.operand_multipliers[0] = 0.5;
        how.operand_multipliers[1] = -0.5;
    }
    nns_value *difference = emit_pair(l, &nns_op_integer_add, &how);
    return nns_emit_binary(l->b, function, difference, nns_emit_scalar(l->b, NNS_INT8, 0));
}

/* A division by 0 saturates. */
static int64_t quotient(int32_t a, int32_t b, nns_multiplier m)
{
    if (!a || !b)
        return a * (int64_t)INT16_MAX;
    a = b < 0 ? -a : a;
    nns_multiplier inverse = nns_fixed_reciprocal(b < 0 ? -b : b);
    int headroom = 31 - nns_highest_bit(a < 0 ? -2 * a - 1 : 2 * a);
    int32_t raised = nns_high_product((int32_t)(a * ((int64_t)1 << headroom)), inverse.fraction);
    int shift = headroom - m.exponent - inverse.exponent;
    return nns_shift_rounding(nns_high_product(raised, m.fraction), (int)nns_clamp(shift, 0, 62));
}

/* The two bytes make one index into a table of every quotient. */
static nns_value *lower_divide(nns_tflite_lowering *l)
{
    pair p = read_pair(l);
    if (p.a.dtype == NNS_INT16)
        NNS_TFLITE_REFUSE(l, "inputs of type INT16");
    nns_multiplier m =
        nns_multiplier_of(p.a.scale / (p.b.scale * nns_tflite_output_coding(l).scale));
    nns_integer_output output = nns_tflite_fused_output(l);
    int32_t least = nns_integer_output_of(p.a.dtype, 0).low;
    nns_value *table = nns_tflite_new_table(l, output.dtype, nns_tflite_value_count(NNS_INT16));
    for (int32_t i = 0; table && i <= UINT16_MAX; i++) {
        int64_t scaled = quotient(i / 256 + least - p.a.zero, i % 256 + least - p.b.zero, m);
        nns_tensor_set_integer(&table->constant, i, nns_integer_result(&output, scaled));
    }
    arithmetic join = {NNS_RESCALE_TWICE,
                       {least, least},
                       0,
                       {256, 1},
                       1,
                       nns_integer_output_of(NNS_INT16, INT16_MIN)};
    return NNS_EMIT(l->b, &nns_op_lookup, NULL, emit_pair(l, &nns_op_integer_add, &join), table);
}

const nns_tflite_rule nns_tflite_integer_arithmetic_rules[] = {
    {NNS_TFLITE_QUANTIZE, lower_quantize, 0, 1, 1, "*"},
    {NNS_TFLITE_RELU, lower_relu, 0, 1, 1, "0"},
    {NNS_TFLITE_RELU6, lower_relu, 6, 1, 1, "0"},
    {NNS_TFLITE_RELU_N1_TO_1, lower_relu, 1, 1, 1, "0"},
    {NNS_TFLITE_RELU_0_TO_1, lower_relu, 1, 1, 1, "0"},
    {NNS_TFLITE_LEAKY_RELU, lower_leaky, 0, 1, 1, "0"},
    {NNS_TFLITE_ABS, lower_leaky, -1, 1, 1, "0"},
    {NNS_TFLITE_PRELU, lower_prelu, 0, 2, 2, "0"},
    {NNS_TFLITE_ADD, lower_add, 1, 2, 2, "0"},
    {NNS_TFLITE_SUB, lower_add, -1, 2, 2, "0"},
    {NNS_TFLITE_MUL, lower_multiply, 0, 2, 2, "*"},
    {NNS_TFLITE_DIV, lower_divide, 0, 2, 2, "0"},
    {NNS_TFLITE_SQUARED_DIFFERENCE, lower_squared_difference, 0, 2, 2, "0"},
    {NNS_TFLITE_MINIMUM, lower_extreme, false, 2, 2, "0"},
    {NNS_TFLITE_MAXIMUM, lower_extreme, true, 2, 2, "0"},
    {NNS_TFLITE_EQUAL, lower_comparison, NNS_EQUAL, 2, 2, "b"},
    {NNS_TFLITE_NOT_EQUAL, lower_comparison, NNS_NOT_EQUAL, 2, 2, "b"},
    {NNS_TFLITE_LESS, lower_comparison, NNS_LESS, 2, 2, "b"},
    {NNS_TFLITE_LESS_EQUAL, lower_comparison, NNS_LESS_EQUAL, 2, 2, "b"},
    {NNS_TFLITE_GREATER, lower_comparison, NNS_GREATER, 2, 2, "b"},
    {NNS_TFLITE_GREATER_EQUAL, lower_comparison, NNS_GREATER_EQUAL, 2, 2, "b"},
    {0},
};
