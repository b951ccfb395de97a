#include "ops/pool.h"

#include "kernels/integer_rows.h"
#include "ops/integer_pool.h"
#include "ops/quantize.h"
#include "ops/rules.h"
#include "ops/select.h"

#include <float.h>
#include <math.h>

static nns_window_axes place_adaptive(const nns_pool_attributes *attributes, const nns_shape *input)
{
    nns_window_axes axes;
    for (int at = 0; at < NNS_MAX_SPATIAL; at++) {
        int i = at - (NNS_MAX_SPATIAL + 2 - input->rank);
        axes.at[at] = (nns_window_axis){.input = i < 0 ? 1 : input->dims[2 + i],
                                        .output = i < 0 ? 1 : attributes->size[i],
                                        .size = 1,
                                        .dilation = 1};
    }
    return axes;
}

static nns_window_axes place(const nns_call *call)
{
    const nns_pool_attributes *attributes = call->attributes;
    if (attributes->adaptive)
        return place_adaptive(attributes, &call->inputs[0]->shape);
    nns_window_axes axes =
        nns_window_place(&attributes->window, attributes->size, &call->inputs[0]->shape);
    for (int i = 0; i < NNS_MAX_SPATIAL && attributes->rounding != NNS_POOL_FLOOR; i++) {
        nns_window_axis *axis = &axes.at[i];
        int64_t slack = attributes->rounding == NNS_POOL_TRUNCATE ? 0 : axis->stride - 1;
        axis->output = (nns_window_room(axis) + slack) / axis->stride + 1;
        if (attributes->rounding == NNS_POOL_CEIL_INSIDE)
            axis->output -= nns_window_origin(axis, axis->output - 1) >= axis->input;
    }
    return axes;
}

static nns_pool_span span_at(const nns_pool_attributes *attributes, const nns_window_axis *axis,
                             int64_t cell)
{
    if (attributes->adaptive) {
        int64_t first = cell * axis->input / axis->output;
        int64_t count = nns_divide_up((cell + 1) * axis->input, axis->output) - first;
        return (nns_pool_span){first, count, attributes->sums ? 1 : (float)count};
    }
    int64_t origin = nns_window_origin(axis, cell);
    nns_range taps = nns_window_taps(axis, cell), counted = taps;
    int64_t pad_after = attributes->mirrors_padding ? axis->pad_before : axis->pad_after;
    if (attributes->counts_padding)
        counted = nns_range_inside(origin + axis->pad_before, axis->dilation, axis->size,
                                   axis->pad_before + axis->input + pad_after);
    int64_t count = taps.end - taps.first;
    return (nns_pool_span){count ? origin + taps.first * axis->dilation : 0, count,
                           attributes->sums ? 1 : (float)(counted.end - counted.first)};
}

static nns_status pool_shape(const nns_call *call, nns_error *err)
{
    const nns_pool_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0];
    nns_window window = attributes->window;
    if (attributes->adaptive)
        window = nns_window_for(
            &(nns_window){window.rank, .strides = {1, 1, 1}, .dilations = {1, 1, 1}}, &x->shape);
    NNS_TRY(nns_window_check(&window, attributes->size, &x->shape, err));
    nns_window_axes axes = place(call);
    return nns_window_output(&axes, x, x->shape.dims[1], call->outputs[0], err);
}

static nns_cost pool_cost(const nns_call *call)
{
    const nns_pool_attributes *attributes = call->attributes;
    if (attributes->adaptive)
        return nns_cost_of_input(call);
    nns_cost cost = nns_cost_of_output(call);
    for (int i = 0; i < attributes->window.rank; i++)
        cost.operations = nns_multiply_saturating(cost.operations, attributes->size[i]);
    return cost;
}

typedef struct pooled {
    double value;
    int64_t place; /* of the first maximum */
} pooled;

/* `at` is the output's plane, and then its cell. */
static pooled pool_cell(const nns_call *call, const nns_window_axes *axes, const int64_t *at)
{
    const nns_pool_attributes *attributes = call->attributes;
    int64_t first[NNS_MAX_SPATIAL], counts[NNS_MAX_SPATIAL], tap[NNS_MAX_SPATIAL] = {0};
    double divisor = 1;
    for (int i = 0; i < NNS_MAX_SPATIAL; i++) {
        nns_pool_span span = span_at(attributes, &axes->at[i], at[1 + i]);
        first[i] = span.first;
        counts[i] = span.count;
        divisor *= span.divisor;
    }
    if (!counts[0] || !counts[1] || !counts[2])
        return (pooled){attributes->average ? 0 / divisor : -FLT_MAX, NNS_NONE};

    double sum = 0;
    pooled largest = {-INFINITY, NNS_NONE};
    do {
        int64_t source = at[0];
        for (int i = 0; i < NNS_MAX_SPATIAL; i++)
            source = source * axes->at[i].input + first[i] + tap[i] * axes->at[i].dilation;
        double x = nns_tensor_real(call->inputs[0], source);
        sum += x;
        if (largest.place == NNS_NONE || !(largest.value >= x))
            largest = (pooled){x, source};
    } while (nns_index_next(tap, counts, NNS_MAX_SPATIAL));
    return attributes->average ? (pooled){sum / divisor, NNS_NONE} : largest;
}

static int64_t column_major(const nns_window_axes *axes, int64_t place)
{
    int64_t within = 0, cells = 1;
    for (int i = NNS_MAX_SPATIAL - 1; i >= 0; i--) {
        within = within * axes->at[i].input + place % axes->at[i].input;
        place /= axes->at[i].input;
        cells *= axes->at[i].input;
    }
    return place * cells + within;
}

static nns_status pool_cells(const nns_call *call, bool gives_places,
                             const nns_integer_output *rounded, nns_error *err)
{
    bool transposes = ((const nns_pool_attributes *)call->attributes)->column_major;
    const nns_tensor *out = call->outputs[0];
    nns_window_axes axes = place(call);
    int64_t dims[] = {nns_shape_product(&out->shape, 0, 2), axes.at[0].output, axes.at[1].output,
                      axes.at[2].output};
    int64_t at[4] = {0}, index = 0;
    do {
        NNS_TRY(nns_check_now_and_then(call, index, err));
        pooled found = pool_cell(call, &axes, at);
        if (transposes && found.place != NNS_NONE)
            found.place = column_major(&axes, found.place);
        if (gives_places)
            nns_tensor_set_integer(out, index++, found.place);
        else if (rounded)
            nns_tensor_set_integer(out, index++,
                                   nns_integer_result(rounded, nns_round_real(found.value, true)));
        else
            nns_tensor_set_real(out, index++, found.value);
    } while (nns_index_next(at, dims, 4));
    return NNS_OK;
}

static nns_status pool_reference(const nns_call *call, nns_error *err)
{
    return pool_cells(call, false, NULL, err);
}

static const nns_pool_span *spans_of(nns_selection *s, const nns_window_axis *axis, nns_error *err)
{
    nns_pool_span *spans = NNS_NEW(s->region, nns_pool_span, axis->output, err);
    for (int64_t cell = 0; spans && cell < axis->output; cell++)
        spans[cell] = span_at(s->call->attributes, axis, cell);
    return spans;
}

static nns_status select_spans(nns_selection *s, nns_pool_problem *problem, nns_view *views,
                               nns_error *err)
{
    nns_window_axes axes = place(s->call);
    *problem = (nns_pool_problem){
        .images = {nns_select_width(s, s->call->inputs[0]->shape.dims[1]),
                   s->call->inputs[0]->shape.dims[0],
                   {.y = axes.at[1], .x = axes.at[2]}},
        .average = ((const nns_pool_attributes *)s->call->attributes)->average,
    };
    NNS_TRY(nns_select_images(s, views, &problem->images.window, err));
    problem->ys = spans_of(s, &axes.at[1], err);
    NNS_NEED(problem->ys, err);
    problem->xs = spans_of(s, &axes.at[2], err);
    NNS_NEED(problem->xs, err);
    return NNS_OK;
}

static nns_status select_integers(nns_selection *s, nns_integer_output bounds, nns_error *err)
{
    const nns_pool_attributes *attributes = s->call->attributes;
    if (s->call->inputs[0]->shape.rank != 4 || attributes->adaptive ||
        nns_multiply_saturating(attributes->size[0], attributes->size[1]) > INT16_MAX)
        return nns_select_reference(s, err);
    nns_integer_pool_problem problem = {.output = bounds};
    nns_view views[2];
    NNS_TRY(select_spans(s, &problem.pool, views, err));
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, attributes->average ? "int_average" : "int_max", err),
        NNS_KERNEL(nns_run_integer_pool, problem),
        .operands = views,
        .operand_count = 2,
    };
    return nns_select_kernel(s, &choice, err);
}

static nns_status pool_select(nns_selection *s, nns_error *err)
{
    const nns_tensor *x = s->call->inputs[0];
    bool average = ((const nns_pool_attributes *)s->call->attributes)->average;
    if (!average && (x->dtype == NNS_INT8 || x->dtype == NNS_UINT8 || x->dtype == NNS_INT16))
        return select_integers(s, nns_integer_output_of(x->dtype, 0), err);
    if (x->dtype != NNS_FP32 || x->shape.rank > 4)
        return nns_select_reference(s, err);
    nns_pool_problem problem;
    nns_view views[2];
    NNS_TRY(select_spans(s, &problem, views, err));
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, problem.average ? "f32_average" : "f32_max", err),
        NNS_KERNEL(nns_run_pool, problem),
        .operands = views,
        .operand_count = 2,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_pool = {
    .name = "pool",
    .attributes_size = sizeof(nns_pool_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = pool_shape,
    .cost = pool_cost,
    .reference = pool_reference,
    .select = pool_select,
};

static nns_status places_shape(const nns_call *call, nns_error *err)
{
    NNS_TRY(pool_shape(call, err));
    call->outputs[0]->dtype = NNS_INT64;
    return NNS_OK;
}

static nns_status places_reference(const nns_call *call, nns_error *err)
{
    return pool_cells(call, true, NULL, err);
}

const nns_op_type nns_op_pool_places = {
    .name = "pool_places",
    .attributes_size = sizeof(nns_pool_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = places_shape,
    .cost = pool_cost,
    .reference = places_reference,
};

/* ---- Of quantized tensors, whose attributes begin with a pool's ---- */

static nns_status integer_shape(const nns_call *call, nns_error *err)
{
    NNS_TRY(nns_check_activations(call->inputs[0]->dtype, err));
    return pool_shape(call, err);
}

static nns_integer_output bounds_of(const nns_call *call)
{
    const nns_integer_pool_attributes *attributes = call->attributes;
    return (nns_integer_output){call->inputs[0]->dtype, 0, attributes->low, attributes->high};
}

static nns_status integer_reference(const nns_call *call, nns_error *err)
{
    nns_integer_output bounds = bounds_of(call);
    return pool_cells(call, false, &bounds, err);
}

static nns_status integer_select(nns_selection *s, nns_error *err)
{
    return select_integers(s, bounds_of(s->call), err);
}

const nns_op_type nns_op_integer_pool = {
    .name = "integer_pool",
    .attributes_size = sizeof(nns_integer_pool_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = integer_shape,
    .cost = pool_cost,
    .reference = integer_reference,
    .select = integer_select,
};
