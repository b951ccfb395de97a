#include "ops/quantize.h"

#include "ops/integer_map.h"
#include "ops/rules.h"

nns_integer_output nns_integer_output_of(nns_dtype dtype, int32_t zero)
{
    int bits = (int)nns_clamp((int64_t)nns_dtype_size(dtype), 1, 4) * CHAR_BIT;
    int64_t low = dtype == NNS_UINT8 || dtype == NNS_UINT16 ? 0 : -((int64_t)1 << (bits - 1));
    return (nns_integer_output){dtype, zero, (int32_t)low,
                                (int32_t)(low + ((int64_t)1 << bits) - 1)};
}

nns_status nns_check_quantized(nns_dtype dtype, const char *what, nns_error *err)
{
    if (dtype == NNS_INT8 || dtype == NNS_UINT8 || dtype == NNS_INT16 || dtype == NNS_UINT16 ||
        dtype == NNS_INT32)
        return NNS_OK;
    return nns_fail(err, NNS_BAD_INPUT, "expected integers of 8, 16 or 32 bits for %s, but got %s",
                    what, nns_dtype_name(dtype));
}

nns_status nns_check_activations(nns_dtype dtype, nns_error *err)
{
    if (dtype == NNS_INT8 || dtype == NNS_UINT8 || dtype == NNS_INT16)
        return NNS_OK;
    return nns_fail(err, NNS_BAD_INPUT, "expected INT8, UINT8 or INT16, but got %s",
                    nns_dtype_name(dtype));
}

/* x as blocks around the axis, and how far apart the scales of its neighbours lie. */
typedef struct scale_places {
    nns_axis_split x;
    int64_t block, outer_stride, block_stride, inner_stride;
} scale_places;

static nns_status place_scales(const nns_call *call, scale_places *places, nns_error *err)
{
    const nns_quantize_attributes *attributes = call->attributes;
    const nns_shape *x = &call->inputs[0]->shape, *scales = &call->inputs[1]->shape;
    *places = (scale_places){.x = {1, 1, nns_shape_count(x)}, .block = 1};
    if (nns_shape_count(scales) == 1 && (attributes->block_size <= 0 || !scales->rank))
        return NNS_OK;
    int axis;
    NNS_TRY(nns_axis_resolve(attributes->axis, x->rank, &axis, err));
    nns_shape expected = {1, {x->dims[axis]}};
    places->x = nns_split_at(x, axis);
    places->block_stride = 1;
    if (attributes->block_size > 0) {
        expected = *x;
        expected.dims[axis] = nns_divide_up(x->dims[axis], attributes->block_size);
        *places = (scale_places){places->x, attributes->block_size,
                                 expected.dims[axis] * places->x.inner, places->x.inner, 1};
    }
    if (!nns_shape_equal(scales, &expected))
        return nns_fail(err, NNS_BAD_INPUT, "expected scales of shape %s for %s, but got %s",
                        nns_shape_format(&expected).text, nns_shape_format(x).text,
                        nns_shape_format(scales).text);
    return NNS_OK;
}

static nns_status check_scales(const nns_call *call, nns_error *err)
{
    const nns_tensor *scale = call->inputs[1], *zero = call->inputs[2];
    scale_places places;
    NNS_TRY(nns_check_float(scale, err));
    NNS_TRY(place_scales(call, &places, err));
    if (!zero)
        return NNS_OK;
    int64_t zeros = nns_shape_count(&zero->shape);
    if (zeros != 1 && zeros != nns_shape_count(&scale->shape))
        return nns_fail(err, NNS_BAD_INPUT, "scales of shape %s do not fit zero points of shape %s",
                        nns_shape_format(&scale->shape).text, nns_shape_format(&zero->shape).text);
    return nns_check_integers(zero, "zero points", err);
}

/* Some neighbouring elements of x, with the scale and the zero of each. */
typedef struct run {
    int64_t first, count;
    double scales[NNS_CHUNK];
    int64_t zeros[NNS_CHUNK];
} run;

typedef void run_function(const nns_call *call, const run *r);

static void read_run(const nns_call *call, int64_t scale, int64_t stride, run *r)
{
    const nns_tensor *zero = call->inputs[2] ? call->inputs[2] : &(nns_tensor){0};
    bool one_zero = nns_shape_count(&zero->shape) == 1;
    nns_tensor_read_reals(call->inputs[1], scale, stride, r->count, r->scales);
    nns_tensor_read_integers(zero, one_zero ? 0 : scale, one_zero ? 0 : stride, r->count, r->zeros);
    for (int64_t i = 0; i < r->count; i++)
        r->zeros[i] = nns_clamp(r->zeros[i], INT32_MIN, INT32_MAX);
}

static nns_status for_each_run(const nns_call *call, run_function *function, nns_error *err)
{
    scale_places p;
    NNS_TRY(place_scales(call, &p, err));
    /* Scales along the last axis make its cells the runs, which would otherwise be one long. */
    if (p.x.inner == 1 && p.block == 1)
        p = (scale_places){{p.x.outer, 1, p.x.length}, 1, p.outer_stride, 0, p.block_stride};
    run r = {0};
    for (int64_t line = 0; line < p.x.outer * p.x.length; line++) {
        int64_t scale =
            line / p.x.length * p.outer_stride + line % p.x.length / p.block * p.block_stride;
        for (int64_t at = 0; at < p.x.inner; at += r.count, r.first += r.count) {
            r.count = nns_min(NNS_CHUNK, p.x.inner - at);
            read_run(call, scale + at * p.inner_stride, p.inner_stride, &r);
            function(call, &r);
        }
    }
    return NNS_OK;
}

/* The fast path takes FP32 and one scale. `real` is the side that has floats. */
static nns_status select_map(nns_selection *s, const nns_tensor *real, nns_integer_map map,
                             nns_error *err)
{
    const nns_tensor *scale = s->call->inputs[1], *zero = s->call->inputs[2];
    nns_integer_map_problem problem = {.map = map,
                                       .scale_in_data = !scale->data || (zero && !zero->data),
                                       .zero_dtype = zero ? zero->dtype : NNS_DTYPE_UNKNOWN};
    if (real->dtype != NNS_FP32 || scale->dtype != NNS_FP32 ||
        nns_shape_count(&scale->shape) != 1 ||
        (problem.scale_in_data && nns_dtype_size(problem.zero_dtype) > 2))
        return nns_select_reference(s, err);
    if (!problem.scale_in_data) {
        problem.map.factors[2] = (float)nns_tensor_real(scale, 0);
        problem.map.zeros[0] =
            zero ? (int32_t)nns_clamp(nns_tensor_integer(zero, 0), INT32_MIN, INT32_MAX) : 0;
        problem.map.output.zero = problem.map.zeros[0];
    }
    return nns_select_integer_map(s, &problem, err);
}

/* ---- Quantize ---- */

static nns_integer_output quantized_range(const nns_call *call)
{
    int bits = ((const nns_quantize_attributes *)call->attributes)->bits;
    nns_integer_output range = nns_integer_output_of(call->outputs[0]->dtype, 0);
    int spare = (int)nns_dtype_size(range.dtype) * CHAR_BIT - bits;
    if (bits > 0 && spare > 0) {
        range.low >>= spare;
        range.high >>= spare;
    }
    return range;
}

static nns_status quantize_shape(const nns_call *call, nns_error *err)
{
    nns_dtype dtype = ((const nns_quantize_attributes *)call->attributes)->dtype;
    if (dtype == NNS_DTYPE_UNKNOWN)
        dtype = call->inputs[2] ? call->inputs[2]->dtype : NNS_UINT8;
    nns_output_like_input(call)->dtype = dtype;
    NNS_TRY(nns_check_quantized(dtype, "the result", err));
    return check_scales(call, err);
}

static void quantize_run(const nns_call *call, const run *r)
{
    bool ties_away = ((const nns_quantize_attributes *)call->attributes)->ties_away;
    nns_integer_output output = quantized_range(call);
    double reals[NNS_CHUNK];
    int64_t integers[NNS_CHUNK];
    nns_tensor_read_reals(call->inputs[0], r->first, 1, r->count, reals);
    for (int64_t i = 0; i < r->count; i++) {
        float quotient = (float)reals[i] / (float)r->scales[i];
        output.zero = (int32_t)r->zeros[i];
        integers[i] = nns_integer_result(&output, nns_round_real(quotient, ties_away));
    }
    nns_tensor_write_integers(call->outputs[0], r->first, 1, r->count, integers);
}

static nns_status quantize_reference(const nns_call *call, nns_error *err)
{
    return for_each_run(call, quantize_run, err);
}

static nns_status quantize_select(nns_selection *s, nns_error *err)
{
    const nns_quantize_attributes *attributes = s->call->attributes;
    nns_integer_map map = {NNS_MAP_QUANTIZE, .ties_away = attributes->ties_away,
                           .output = quantized_range(s->call)};
    return select_map(s, s->call->inputs[0], map, err);
}

const nns_op_type nns_op_quantize = {
    .name = "quantize",
    .attributes_size = sizeof(nns_quantize_attributes),
    .min_inputs = 2,
    .max_inputs = 3,
    .outputs = 1,
    .shape = quantize_shape,
    .cost = nns_cost_of_output,
    .reference = quantize_reference,
    .select = quantize_select,
};

/* ---- Dequantize ---- */

static nns_status dequantize_shape(const nns_call *call, nns_error *err)
{
    nns_dtype dtype = ((const nns_quantize_attributes *)call->attributes)->dtype;
    nns_tensor *out = nns_output_like_input(call);
    out->dtype = dtype == NNS_DTYPE_UNKNOWN ? call->inputs[1]->dtype : dtype;
    NNS_TRY(nns_check_quantized(call->inputs[0]->dtype, "the input", err));
    NNS_TRY(nns_check_float(out, err));
    return check_scales(call, err);
}

static void dequantize_run(const nns_call *call, const run *r)
{
    double reals[NNS_CHUNK];
    int64_t integers[NNS_CHUNK];
    nns_tensor_read_integers(call->inputs[0], r->first, 1, r->count, integers);
    for (int64_t i = 0; i < r->count; i++)
        reals[i] = (double)(integers[i] - r->zeros[i]) * r->scales[i];
    nns_tensor_write_reals(call->outputs[0], r->first, 1, r->count, reals);
}

static nns_status dequantize_reference(const nns_call *call, nns_error *err)
{
    return for_each_run(call, dequantize_run, err);
}

static nns_status dequantize_select(nns_selection *s, nns_error *err)
{
    /* A difference of 32-bit integers may not fit 32 bits. */
    if (s->call->inputs[0]->dtype == NNS_INT32 && s->call->inputs[2])
        return nns_select_reference(s, err);
    return select_map(s, s->call->outputs[0], (nns_integer_map){.function = NNS_MAP_DEQUANTIZE},
                      err);
}

const nns_op_type nns_op_dequantize = {
    .name = "dequantize",
    .attributes_size = sizeof(nns_quantize_attributes),
    .min_inputs = 2,
    .max_inputs = 3,
    .outputs = 1,
    .shape = dequantize_shape,
    .cost = nns_cost_of_output,
    .reference = dequantize_reference,
    .select = dequantize_select,
};
