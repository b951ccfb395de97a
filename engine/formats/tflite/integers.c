#include "formats/tflite/integers.h"

#include "base/fixed_functions.h"
#include "ops/quantize.h"

#define TOLERANCE 1e-3 /* TFLite's own, wherever it expects a certain scale */

static const nns_tflite_coding STAND_IN = {NNS_INT8, 1, 0};

nns_tflite_coding nns_tflite_coding_of(nns_tflite_lowering *l, const nns_tflite_tensor *tensor)
{
    const nns_quantization *q = tensor->info.quantization;
    if (q && q->count == 1)
        return (nns_tflite_coding){tensor->info.dtype, q->scales[0], (int32_t)q->zero_points[0]};
    NNS_TFLITE_REJECT(l, "tensor '%s' must be integers with one scale, but is %s with %zu",
                      tensor->info.name, nns_dtype_name(tensor->info.dtype), q ? q->count : 0);
    return STAND_IN;
}

nns_tflite_coding nns_tflite_input_coding(nns_tflite_lowering *l, size_t index)
{
    const nns_tflite_tensor *tensor = nns_tflite_input_tensor(l, index);
    nns_tflite_coding coding = nns_tflite_coding_of(l, tensor);
    if (coding.dtype == NNS_INT8 || coding.dtype == NNS_UINT8 || coding.dtype == NNS_INT16)
        return coding;
    NNS_TFLITE_REFUSE(l, "a quantized input of type %s", nns_dtype_name(coding.dtype));
    return STAND_IN;
}

nns_tflite_coding nns_tflite_output_coding(nns_tflite_lowering *l)
{
    nns_tflite_coding coding = nns_tflite_coding_of(l, nns_tflite_output_tensor(l, 0));
    if (nns_dtype_size(coding.dtype) <= sizeof(int16_t) || coding.dtype == NNS_INT32)
        return coding;
    NNS_TFLITE_REFUSE(l, "a quantized output of type %s", nns_dtype_name(coding.dtype));
    return STAND_IN;
}

nns_integer_output nns_tflite_output_within(nns_tflite_lowering *l, nns_tflite_bounds bounds)
{
    nns_tflite_coding out = nns_tflite_output_coding(l);
    nns_integer_output whole = nns_integer_output_of(out.dtype, out.zero), within = whole;
    within.low = nns_integer_result(&whole, nns_round_real((float)bounds.low / out.scale, true));
    within.high = nns_integer_result(&whole, nns_round_real((float)bounds.high / out.scale, true));
    return within;
}

nns_integer_output nns_tflite_fused_output(nns_tflite_lowering *l)
{
    return nns_tflite_output_within(l, nns_tflite_fused_bounds(l));
}

void nns_tflite_expect_output(nns_tflite_lowering *l, double scale, int32_t zero)
{
    nns_tflite_coding out = nns_tflite_output_coding(l);
    if (out.zero != zero || fabs(out.scale - scale) > TOLERANCE * scale)
        NNS_TFLITE_REJECT(l, "tensor '%s' must have scale %g and zero point %d, but has %g and %d",
                          nns_tflite_output_tensor(l, 0)->info.name, scale, zero, (double)out.scale,
                          out.zero);
}

bool nns_tflite_is_power_of_two(float scale, int *exponent)
{
    float logarithm = logf(scale) * (1 / logf(2));
    *exponent = (int)lroundf(logarithm);
    return fabsf(logarithm - (float)*exponent) < TOLERANCE;
}

void nns_tflite_charge(nns_tflite_lowering *l, int64_t bytes)
{
    if (bytes > l->loader->weight_bytes_left)
        NNS_TFLITE_REJECT(l, "it makes the weights far larger than the file");
    else
        l->loader->weight_bytes_left -= bytes;
}

nns_value *nns_tflite_new_table(nns_tflite_lowering *l, nns_dtype dtype, int64_t count)
{
    nns_tflite_charge(l, count * (int64_t)nns_dtype_size(dtype));
    if (nns_tflite_stopped(l))
        return NULL;
    return nns_builder_add_constant(l->b, dtype, &(nns_shape){1, {count}});
}

static double narrow(const nns_tflite_curve *curve, double x)
{
    return curve->is_single ? (float)x : x;
}

/* The real number of an INT16, or the distance from the least to the greatest. */
static double real_of(const nns_tflite_curve *curve, double scale, int32_t steps)
{
    return narrow(curve, scale * steps);
}

static double steps_at(const nns_tflite_curve *c, double x)
{
    double span = real_of(c, c->out_scale, INT16_MAX) - real_of(c, c->out_scale, INT16_MIN);
    double steps_in_one = narrow(c, (UINT16_MAX + 1) / narrow(c, span));
    double y = c->function(narrow(c, x));
    y = isinf(y) ? real_of(c, c->out_scale, y < 0 ? INT16_MIN : INT16_MAX) : y;
    return narrow(c, y * steps_in_one);
}

static int16_t saturate(double steps)
{
    return (int16_t)nns_clamp(nns_round_real(steps, true), INT16_MIN, INT16_MAX);
}

/* Each knot moves by half of what the chord after it misses in the middle. */
void nns_tflite_place_knots(const nns_tflite_curve *c, int16_t *knots)
{
    double first = real_of(c, c->in_scale, INT16_MIN - c->in_zero);
    double last = real_of(c, c->in_scale, INT16_MAX - c->in_zero);
    double step = narrow(c, last - first) / (NNS_KNOTS - 1);
    for (int i = 0; i < NNS_KNOTS - 1; i++) {
        double x = narrow(c, first + narrow(c, i * step));
        double here = round(steps_at(c, x)), next = steps_at(c, first + narrow(c, (i + 1) * step));
        double miss = round(narrow(c, next + here) / 2) - round(steps_at(c, x + step / 2));
        knots[i] = saturate(isfinite(miss) ? here - round(miss / 2) : here);
    }
    knots[NNS_KNOTS - 1] = saturate(steps_at(c, last));
}
