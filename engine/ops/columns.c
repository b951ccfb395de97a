#include "ops/columns.h"

#include "ops/interpolation.h"
#include "ops/rules.h"

/* A window on images. `dims` are its size and then its places, on three axes each. */
typedef struct geometry {
    nns_window_axes axes;
    int64_t dims[2 * NNS_MAX_SPATIAL];
    int64_t taps, places;
} geometry;

static nns_status lay_window(const nns_window *given, const nns_tensor *size,
                             const nns_shape *images, geometry *g, nns_error *err)
{
    nns_shape sizes;
    nns_window window = nns_window_for(given, images);
    NNS_TRY(nns_read_list(size, "window's size", &sizes, err));
    if (sizes.rank != window.rank)
        return nns_fail(err, NNS_BAD_INPUT, "expected a window of %d axes, but got the size %s",
                        window.rank, nns_shape_format(&sizes).text);
    NNS_TRY(nns_window_check(&window, sizes.dims, images, err));
    *g = (geometry){nns_window_place(&window, sizes.dims, images), .taps = 1, .places = 1};
    for (int i = 0; i < NNS_MAX_SPATIAL; i++) {
        g->dims[i] = g->axes.at[i].size;
        g->dims[NNS_MAX_SPATIAL + i] = g->axes.at[i].output;
        g->taps *= g->axes.at[i].size;
        g->places = nns_multiply_saturating(g->places, g->axes.at[i].output);
    }
    return NNS_OK;
}

/* The coordinate on axis i of the tap and place that `at` holds, as an index into `dims`. */
static int64_t cell_under(const geometry *g, const int64_t *at, int i)
{
    const nns_window_axis *axis = &g->axes.at[i];
    return nns_window_origin(axis, at[NNS_MAX_SPATIAL + i]) + at[i] * axis->dilation;
}

/* ---- Fold ---- */

static nns_status fold_shape(const nns_call *call, nns_error *err)
{
    const nns_shape *columns = &call->inputs[0]->shape;
    nns_shape size, images = {2, {1, 1}};
    NNS_TRY(nns_read_list(call->inputs[1], "image's size", &size, err));
    if (size.rank > NNS_MAX_SPATIAL)
        return nns_fail(err, NNS_UNSUPPORTED, "an image cannot have %d axes", size.rank);
    for (int i = 0; i < size.rank; i++)
        images.dims[images.rank++] = size.dims[i];
    NNS_TRY(nns_shape_size(&images, call->inputs[0]->dtype, NULL, NULL, err));
    geometry g;
    NNS_TRY(lay_window(call->attributes, call->inputs[2], &images, &g, err));
    if (columns->rank != 3 || columns->dims[1] % g.taps || columns->dims[2] != g.places)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected columns of %" PRId64 " taps at %" PRId64
                        " places, but got shape %s",
                        g.taps, g.places, nns_shape_format(columns).text);
    images.dims[0] = columns->dims[0];
    images.dims[1] = columns->dims[1] / g.taps;
    nns_output_like_input(call)->shape = images;
    return NNS_OK;
}

static nns_status fold_reference(const nns_call *call, nns_error *err)
{
    const nns_tensor *columns = call->inputs[0], *out = call->outputs[0];
    geometry g;
    NNS_TRY(lay_window(call->attributes, call->inputs[2], &out->shape, &g, err));
    nns_tensor_clear(out);
    int64_t at[2 * NNS_MAX_SPATIAL] = {0}, count = nns_shape_count(&columns->shape);
    for (int64_t from = 0, plane = 0; from < count; from++) {
        int64_t to = plane;
        for (int i = 0; i < NNS_MAX_SPATIAL && to != NNS_NONE; i++) {
            int64_t cell = cell_under(&g, at, i), cells = g.axes.at[i].input;
            to = cell >= 0 && cell < cells ? to * cells + cell : NNS_NONE;
        }
        if (to != NNS_NONE)
            nns_tensor_accumulate(out, to, columns, from, false);
        plane += !nns_index_next(at, g.dims, 2 * NNS_MAX_SPATIAL);
    }
    return NNS_OK;
}

const nns_op_type nns_op_fold = {
    .name = "fold",
    .attributes_size = sizeof(nns_window),
    .min_inputs = 3,
    .max_inputs = 3,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1) | NNS_INPUT(2),
    .shape = fold_shape,
    .cost = nns_cost_of_input,
    .reference = fold_reference,
};

/* ---- Deform ---- */

static nns_status check_field(const nns_call *call, const geometry *g, int input, int per_tap,
                              const char *what, nns_error *err)
{
    const nns_tensor *field = call->inputs[input];
    int64_t groups = ((const nns_deform_attributes *)call->attributes)->groups;
    nns_tensor expected;
    NNS_TRY(nns_window_output(&g->axes, call->inputs[0],
                              nns_multiply_saturating(groups, g->taps * per_tap), &expected, err));
    if (field && !nns_shape_equal(&field->shape, &expected.shape))
        return nns_fail(err, NNS_BAD_INPUT, "expected %s of shape %s, but got %s", what,
                        nns_shape_format(&expected.shape).text,
                        nns_shape_format(&field->shape).text);
    return NNS_OK;
}

static nns_status deform_shape(const nns_call *call, nns_error *err)
{
    const nns_deform_attributes *attributes = call->attributes;
    const nns_shape *x = &call->inputs[0]->shape;
    geometry g;
    NNS_TRY(nns_check_float(call->inputs[0], err));
    NNS_TRY(lay_window(&attributes->window, call->inputs[1], x, &g, err));
    if (attributes->groups < 1 || x->dims[1] % attributes->groups)
        return nns_fail(err, NNS_BAD_INPUT,
                        "%" PRId64 " channels do not make %" PRId64 " groups of offsets",
                        x->dims[1], attributes->groups);
    NNS_TRY(check_field(call, &g, 2, x->rank - 2, "offsets", err));
    NNS_TRY(check_field(call, &g, 3, 1, "a mask", err));
    nns_output_like_input(call)->shape =
        (nns_shape){3, {x->dims[0], nns_multiply_saturating(x->dims[1], g.taps), g.places}};
    return NNS_OK;
}

/* `group` counts through the whole batch. */
static void deform_group(const nns_call *call, const geometry *g, int64_t group, int64_t channels)
{
    const nns_tensor *x = call->inputs[0], *offsets = call->inputs[2], *mask = call->inputs[3];
    int axes = x->shape.rank - 2;
    int64_t cells = nns_shape_product(&x->shape, 2, x->shape.rank), at[2 * NNS_MAX_SPATIAL] = {0};
    int64_t count = g->taps * g->places;
    for (int64_t i = 0; i < count; i++, nns_index_next(at, g->dims, 2 * NNS_MAX_SPATIAL)) {
        int64_t tap = group * g->taps + i / g->places, place = i % g->places;
        float point[NNS_MAX_SPATIAL];
        for (int axis = 0; axis < axes; axis++)
            point[axis] = (float)cell_under(g, at, NNS_MAX_SPATIAL - axes + axis) +
                          (float)nns_tensor_real(offsets, (tap * axes + axis) * g->places + place);
        nns_stencil stencil;
        nns_stencil_place(&stencil, &x->shape, point, NNS_FILTER_LINEAR, NNS_PAD_CONSTANT);
        double scale = mask ? nns_tensor_real(mask, group * count + i) : 1;
        for (int64_t plane = group * channels; plane < (group + 1) * channels; plane++)
            nns_tensor_set_real(call->outputs[0], plane * count + i,
                                scale * nns_stencil_apply(&stencil, x, plane * cells));
    }
}

static nns_status deform_reference(const nns_call *call, nns_error *err)
{
    const nns_deform_attributes *attributes = call->attributes;
    const nns_shape *x = &call->inputs[0]->shape;
    geometry g;
    NNS_TRY(lay_window(&attributes->window, call->inputs[1], x, &g, err));
    for (int64_t group = 0; group < x->dims[0] * attributes->groups; group++)
        deform_group(call, &g, group, x->dims[1] / attributes->groups);
    return NNS_OK;
}

const nns_op_type nns_op_deform = {
    .name = "deform",
    .attributes_size = sizeof(nns_deform_attributes),
    .min_inputs = 3,
    .max_inputs = 4,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1),
    .shape = deform_shape,
    .cost = nns_cost_of_output,
    .reference = deform_reference,
};
