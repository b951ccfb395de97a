#include "ops/resize.h"

#include "kernels/image.h"
#include "ops/resize_axis.h"
#include "ops/rules.h"
#include "ops/select.h"

#include <math.h>

static nns_status resize_shape(const nns_call *call, nns_error *err)
{
    nns_resize_axis axes[NNS_MAX_RANK];
    NNS_TRY(nns_resize_read_axes(call, axes, err));
    nns_shape *shape = &nns_output_like_input(call)->shape;
    for (int i = 0; i < shape->rank; i++)
        shape->dims[i] = axes[i].output;
    return NNS_OK;
}

/* How much wider than usual the filter is. */
static double spread_of(const nns_resize_attributes *attributes, const nns_resize_axis *axis)
{
    return attributes->antialias && axis->scale < 1 ? 1.0 / axis->scale : 1;
}

#define KEPT_WEIGHTS 32

/* The input cells that make one output cell, along one axis. None if it lies outside. */
typedef struct footprint {
    nns_range cells;
    double place, spread, total_weight;
    double weights[KEPT_WEIGHTS]; /* the first ones; a wider filter's others are made again */
} footprint;

static double weight_of(const nns_resize_attributes *attributes, const footprint *f, int64_t cell)
{
    return nns_filter_weight(attributes->filter, attributes->cubic_slope,
                             ((double)cell - f->place) / f->spread);
}

static void place_footprint(footprint *f, const nns_resize_attributes *attributes,
                            const nns_resize_axis *axis, int64_t cell)
{
    f->place = nns_resize_place(attributes, axis, cell);
    if (attributes->mapping == NNS_RESIZE_REGION &&
        !(f->place >= 0 && f->place <= (double)(axis->input - 1))) {
        f->cells = (nns_range){0};
        return;
    }
    if (!axis->changes || attributes->filter == NNS_FILTER_NEAREST) {
        int64_t nearest = nns_resize_nearest(attributes, axis, f->place);
        f->cells = (nns_range){nearest, nearest + 1};
        return;
    }
    f->spread = spread_of(attributes, axis);
    double reach = attributes->filter * f->spread;
    f->cells = (nns_range){(int64_t)floor(f->place - reach) + 1, (int64_t)ceil(f->place + reach)};
    if (attributes->excludes_outside) {
        f->cells.first = nns_clamp(f->cells.first, 0, axis->input - 1);
        f->cells.end = nns_clamp(f->cells.end, f->cells.first + 1, axis->input);
    }
    f->total_weight = 0;
    for (int64_t i = 0; i < f->cells.end - f->cells.first; i++) {
        double weight = weight_of(attributes, f, f->cells.first + i);
        f->total_weight += weight;
        if (i < KEPT_WEIGHTS)
            f->weights[i] = weight;
    }
}

/* Blends along the axes from `axis` on, within the block of the input that `block` numbers. */
static double blend(const nns_call *call, const footprint *footprints, int axis, int64_t block)
{
    const nns_tensor *x = call->inputs[0];
    const footprint *f = &footprints[axis];
    int64_t size = x->shape.dims[axis], count = f->cells.end - f->cells.first;
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t cell = f->cells.first + i, at = block * size + nns_clamp(cell, 0, size - 1);
        double part =
            axis + 1 < x->shape.rank ? blend(call, footprints, axis + 1, at) : nns_real_at(x, at);
        if (count == 1)
            return part;
        sum += part * (i < KEPT_WEIGHTS ? f->weights[i] : weight_of(call->attributes, f, cell));
    }
    return sum / f->total_weight;
}

/* Integers are truncated under the plain linear filter. The others round, and can overshoot. */
static double fit_type(const nns_resize_attributes *attributes, nns_dtype dtype, double value)
{
    if (nns_dtype_is_float(dtype) ||
        (attributes->filter == NNS_FILTER_LINEAR && !attributes->antialias))
        return value;
    double span = exp2(CHAR_BIT * (double)nns_dtype_size(dtype));
    double least = dtype >= NNS_INT8 ? -span / 2 : 0;
    return fmin(fmax(round(value), least), least + span - 1);
}

static void make_cell(const nns_call *call, const footprint *footprints, int64_t index)
{
    const nns_resize_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0], *out = call->outputs[0];
    int64_t nearest = 0;
    bool is_inside = true;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        is_inside &= footprints[axis].cells.first < footprints[axis].cells.end;
        nearest = nearest * x->shape.dims[axis] + footprints[axis].cells.first;
    }
    if (!is_inside)
        nns_tensor_set_real(out, index, attributes->outside);
    else if (attributes->filter == NNS_FILTER_NEAREST || x->shape.rank == 0)
        nns_tensor_copy(out, index, x, nearest, 1);
    else
        nns_tensor_set_real(out, index,
                            fit_type(attributes, x->dtype, blend(call, footprints, 0, 0)));
}

static nns_status resize_reference(const nns_call *call, nns_error *err)
{
    const nns_shape *shape = &call->outputs[0]->shape;
    nns_resize_axis axes[NNS_MAX_RANK];
    NNS_TRY(nns_resize_read_axes(call, axes, err));
    footprint footprints[NNS_MAX_RANK] = {0};
    int64_t at[NNS_MAX_RANK] = {0}, index = 0;
    do {
        /* An axis has moved only if all after it have just started again. */
        for (int axis = shape->rank - 1; axis >= 0; axis--) {
            place_footprint(&footprints[axis], call->attributes, &axes[axis], at[axis]);
            if (at[axis])
                break;
        }
        make_cell(call, footprints, index++);
    } while (nns_index_next(at, shape->dims, shape->rank));
    return NNS_OK;
}

static nns_resize_tap tap_at(const nns_resize_attributes *attributes, const nns_resize_axis *axis,
                             int64_t cell)
{
    double place = nns_resize_place(attributes, axis, cell);
    if (attributes->filter == NNS_FILTER_NEAREST) {
        int64_t nearest = nns_resize_nearest(attributes, axis, place);
        return (nns_resize_tap){nearest, nearest, 0};
    }
    place = fmin(fmax(place, 0), (double)(axis->input - 1));
    int64_t low = (int64_t)place;
    return (nns_resize_tap){low, (int64_t)ceil(place), (float)(place - (double)low)};
}

static const nns_resize_tap *taps_of(nns_selection *s, const nns_resize_axis *axis,
                                     nns_window_axis *sizes, nns_error *err)
{
    sizes->input = axis->input;
    sizes->output = axis->output;
    nns_resize_tap *taps = NNS_NEW(s->region, nns_resize_tap, axis->output, err);
    for (int64_t cell = 0; taps && cell < axis->output; cell++)
        taps[cell] = tap_at(s->call->attributes, axis, cell);
    return taps;
}

/* The axis of the channels, which may also come last, if a fast kernel applies; else NNS_NONE. */
static int channel_axis(const nns_call *call, const nns_resize_axis *axes)
{
    const nns_resize_attributes *attributes = call->attributes;
    int rank = call->inputs[0]->shape.rank;
    if (call->inputs[0]->dtype != NNS_FP32 || rank < 3 || rank > 4 || axes[0].changes ||
        attributes->filter == NNS_FILTER_CUBIC || attributes->mapping == NNS_RESIZE_REGION)
        return NNS_NONE;
    for (int i = 1; i < rank; i++)
        if (spread_of(attributes, &axes[i]) != 1)
            return NNS_NONE;
    return !axes[1].changes ? 1 : !axes[rank - 1].changes ? rank - 1 : NNS_NONE;
}

static nns_status resize_select(nns_selection *s, nns_error *err)
{
    static const nns_resize_axis single_row = {.input = 1, .output = 1};
    const nns_resize_attributes *attributes = s->call->attributes;
    const nns_shape *x = &s->call->inputs[0]->shape;
    nns_resize_axis axes[NNS_MAX_RANK];
    NNS_TRY(nns_resize_read_axes(s->call, axes, err));
    int channels = channel_axis(s->call, axes);
    if (channels == NNS_NONE)
        return nns_select_reference(s, err);
    const nns_resize_axis *across = &axes[channels == 1 ? x->rank - 1 : x->rank - 2];
    nns_resize_problem problem = {
        .images = {.kernels = nns_select_width(s, x->dims[channels]), .count = x->dims[0]},
        .linear = attributes->filter == NNS_FILTER_LINEAR};
    nns_view views[2];
    NNS_TRY(nns_select_images_along(s, channels, views, &problem.images.window, err));
    problem.ys = taps_of(s, x->rank == 4 ? across - 1 : &single_row, &problem.images.window.y, err);
    NNS_NEED(problem.ys, err);
    problem.xs = taps_of(s, across, &problem.images.window.x, err);
    NNS_NEED(problem.xs, err);
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, problem.linear ? "f32_bilinear" : "f32_nearest", err),
        NNS_KERNEL(nns_run_resize, problem),
        .operands = views,
        .operand_count = 2,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_resize = {
    .name = "resize",
    .attributes_size = sizeof(nns_resize_attributes),
    .min_inputs = 1,
    .max_inputs = 5,
    .outputs = 1,
    .value_inputs = ~NNS_INPUT(0),
    .shape = resize_shape,
    .reference = resize_reference,
    .select = resize_select,
};
