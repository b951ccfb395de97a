/* Quantized operators whose results depend on many elements: softmax, reductions and resizing. */
#include "formats/tflite/integers.h"

#include "base/fixed_functions.h"
#include "ops/integer_reduce.h"
#include "ops/integer_resize.h"
#include "ops/integer_rows.h"
#include "ops/quantize.h"

/* Log softmax gives no less than -16, and its sums must not wrap. */
#define LEAST_EXPONENT (-17 * (1 << NNS_EXPONENT_BITS))

/* The table of exponents is optional. Distances whose exponent might not fit count as infinite. */
static void tabulate_bytes(double scale, int32_t *exponentials, int32_t *exponents)
{
    nns_multiplier m = nns_multiplier_of(ldexp(scale, NNS_EXPONENT_BITS));
    double farthest = ldexp(31, NNS_EXPONENT_BITS - m.exponent);
    for (int32_t distance = 0; distance <= UINT8_MAX; distance++) {
        int32_t exponent = distance > farthest ? INT32_MIN : nns_rescale_twice(-distance, m);
        exponentials[distance] = distance > farthest ? 0 : nns_fixed_exp(exponent);
        if (exponents)
            exponents[distance] = (int32_t)nns_max(exponent, LEAST_EXPONENT);
    }
}

static double inverse_of_one_plus(double x)
{
    return 1 / (1 + x);
}

/* The exponential's curve spans -10 to 0, and the reciprocal's 0 to 1. */
static void tabulate_shorts(double scale, int32_t *exponentials, int16_t *reciprocal)
{
    const double step = 1.0 / UINT16_MAX;
    int16_t knots[NNS_KNOTS];
    nns_tflite_place_knots(&(nns_tflite_curve){exp, 10 * step, 2 * step, INT16_MAX, false}, knots);
    nns_tflite_place_knots(
        &(nns_tflite_curve){inverse_of_one_plus, step, 2 * step, INT16_MIN, false}, reciprocal);
    nns_multiplier m = nns_multiplier_of(scale / (10.0 / UINT16_MAX));
    int32_t place = INT16_MAX;
    for (int32_t distance = 0; distance <= UINT16_MAX; distance++) {
        if (place > INT16_MIN)
            place = (int32_t)nns_max(INT16_MAX + nns_rescale_twice(-distance, m), INT16_MIN);
        exponentials[distance] = nns_interpolate_knots(knots, place) * (1 << 16);
    }
}

/* TFLite goes by the output's type, whatever scale and zero point the file gives it. */
static nns_integer_softmax describe_softmax(nns_tflite_lowering *l, nns_dtype from)
{
    nns_dtype to = nns_tflite_output_type(l, 0);
    if (to != from && (to != NNS_INT16 || l->variant))
        NNS_TFLITE_REJECT(l, "it cannot make %s of %s", nns_dtype_name(to), nns_dtype_name(from));
    if (from == NNS_INT16 && l->variant)
        NNS_TFLITE_REFUSE(l, "an input of type INT16");
    nns_integer_softmax how = {NNS_SOFTMAX_SERIES, nns_integer_output_of(to, 0)};
    if (l->variant) {
        how.method = NNS_SOFTMAX_LOGARITHM;
        how.output.zero = how.output.high;
        nns_tflite_expect_output(l, 1.0 / 16, how.output.zero);
    } else if (from == NNS_INT16) {
        how.method = NNS_SOFTMAX_KNOTS;
        how.output.low = 0;
        nns_tflite_expect_output(l, 1.0 / 32768, 0);
    } else {
        how.output.zero = how.output.low;
        if (to == NNS_INT8)
            nns_tflite_expect_output(l, 1.0 / 256, INT8_MIN);
    }
    return how;
}

/* The variant says whether it gives logarithms. */
static nns_value *lower_softmax(nns_tflite_lowering *l)
{
    nns_tflite_coding x = nns_tflite_input_coding(l, 0);
    nns_integer_softmax how = describe_softmax(l, x.dtype);
    double beta = l->variant ? 1 : nns_tflite_real(l, "beta");
    if (!(beta >= 0))
        NNS_TFLITE_REJECT(l, "its beta is %g, but must not be negative", beta);
    int32_t count = nns_tflite_value_count(x.dtype);
    nns_value *extra = NULL;
    if (how.method == NNS_SOFTMAX_KNOTS)
        extra = nns_tflite_new_table(l, NNS_INT16, NNS_KNOTS);
    else if (how.method == NNS_SOFTMAX_LOGARITHM)
        extra = nns_tflite_new_table(l, NNS_INT32, count);
    nns_value *exponentials = nns_tflite_new_table(l, NNS_INT32, count);
    if (!exponentials)
        return NULL;
    void *extra_data = extra ? extra->constant.data : NULL;
    if (how.method == NNS_SOFTMAX_KNOTS)
        tabulate_shorts(x.scale * (float)beta, exponentials->constant.data, extra_data);
    else
        tabulate_bytes(x.scale * beta, exponentials->constant.data, extra_data);
    return NNS_EMIT(l->b, &nns_op_integer_softmax, &how, nns_tflite_input(l, 0), exponentials,
                    extra);
}

static nns_value *lower_l2_normalization(nns_tflite_lowering *l)
{
    nns_tflite_coding x = nns_tflite_input_coding(l, 0);
    if (x.dtype == NNS_INT16)
        NNS_TFLITE_REFUSE(l, "an input of type INT16");
    if (nns_tflite_integer(l, "fused_activation_function"))
        NNS_TFLITE_REFUSE(l, "a fused activation");
    nns_tflite_expect_output(l, 1.0 / 128, x.dtype == NNS_UINT8 ? 128 : 0);
    return NNS_EMIT(l->b, &nns_op_integer_unit_rows, &(nns_integer_unit_rows_attributes){x.zero},
                    nns_tflite_input(l, 0));
}

static nns_value *lower_reduce(nns_tflite_lowering *l)
{
    nns_tflite_coding x = nns_tflite_input_coding(l, 0), out = nns_tflite_output_coding(l);
    nns_integer_reduce_attributes attributes = {
        .reduce = {(nns_reduction)l->variant, nns_tflite_integer(l, "keep_dims")},
        .scale = x.scale,
        .zero = x.zero,
        .output_scale = out.scale,
        .output_zero = out.zero,
    };
    nns_value *input = nns_tflite_input(l, 0);
    return NNS_EMIT(l->b, &nns_op_integer_reduce, &attributes, input, nns_tflite_list(l, 1));
}

/* The variant says whether it takes the nearest cell. */
static nns_value *lower_resize(nns_tflite_lowering *l)
{
    bool is_unsigned = nns_tflite_input_coding(l, 0).dtype == NNS_UINT8;
    nns_integer_resizing how = {
        .method = l->variant    ? NNS_RESIZE_NEAREST_CELL
                  : is_unsigned ? NNS_RESIZE_IN_FLOATS
                                : NNS_RESIZE_IN_INTEGERS,
        .aligns_corners = nns_tflite_integer(l, "align_corners"),
        .half_pixel = nns_tflite_integer(l, "half_pixel_centers"),
    };
    if (how.aligns_corners && how.half_pixel && !l->variant)
        NNS_TFLITE_REJECT(l, "align_corners and half_pixel_centers exclude each other");
    nns_value *x = nns_emit_channels_first(l->b, nns_tflite_input(l, 0), 2);
    nns_value *y = NNS_EMIT(l->b, &nns_op_integer_resize, &how, x, nns_tflite_list(l, 1));
    return nns_emit_channels_last(l->b, y, 2);
}

const nns_tflite_rule nns_tflite_integer_row_rules[] = {
    {NNS_TFLITE_SOFTMAX, lower_softmax, false, 1, 1, "*"},
    {NNS_TFLITE_LOG_SOFTMAX, lower_softmax, true, 1, 1, "0"},
    {NNS_TFLITE_L2_NORMALIZATION, lower_l2_normalization, 0, 1, 1, "0"},
    {NNS_TFLITE_SUM, lower_reduce, NNS_REDUCE_SUM, 2, 2, "0"},
    {NNS_TFLITE_MEAN, lower_reduce, NNS_REDUCE_MEAN, 2, 2, "0"},
    {NNS_TFLITE_REDUCE_PROD, lower_reduce, NNS_REDUCE_PRODUCT, 2, 2, "0"},
    {NNS_TFLITE_REDUCE_MIN, lower_reduce, NNS_REDUCE_MIN, 2, 2, "0"},
    {NNS_TFLITE_REDUCE_MAX, lower_reduce, NNS_REDUCE_MAX, 2, 2, "0"},
    {NNS_TFLITE_RESIZE_BILINEAR, lower_resize, false, 2, 2, "0"},
    {NNS_TFLITE_RESIZE_NEAREST_NEIGHBOR, lower_resize, true, 2, 2, "0"},
    {0},
};
