#include "ops/resize.h"

#include "kernels/image.h"
#include "ops/rules.h"
#include "ops/select.h"

#include <math.h>

/* The scale of resized axis i, or 0 where sizes are given. */
static float scale_of(const nns_call *call, int i)
{
    const nns_tensor *scales = call->inputs[2];
    if (call->inputs[1])
        return 0;
    return (float)nns_tensor_real(scales, nns_shape_count(&scales->shape) == 1 ? 0 : i);
}

static nns_status resize_shape(const nns_call *call, nns_error *err)
{
    int rank = ((const nns_resize_attributes *)call->attributes)->rank;
    const nns_tensor *sizes = call->inputs[1], *given = sizes ? sizes : call->inputs[2];
    nns_shape *shape = &nns_output_like_input(call)->shape;
    if (rank < 1 || rank > shape->rank ||
        !nns_shape_product(shape, shape->rank - rank, shape->rank))
        return nns_fail(err, NNS_BAD_INPUT, "cannot resize the last %d axes of shape %s", rank,
                        nns_shape_format(shape).text);
    int64_t count = given ? nns_shape_count(&given->shape) : 0;
    if (count != rank && (sizes || count != 1))
        return nns_fail(err, NNS_BAD_INPUT, "expected %d sizes or scales, but got %" PRId64, rank,
                        count);
    for (int i = 0; i < rank; i++) {
        int64_t *dim = &shape->dims[shape->rank - rank + i];
        double size = sizes ? nns_tensor_real(sizes, i) : floorf((float)*dim * scale_of(call, i));
        if (!(size >= 1 && size <= INT32_MAX))
            return nns_fail(err, NNS_BAD_INPUT, "cannot resize %" PRId64 " cells to %g", *dim,
                            size);
        *dim = (int64_t)size;
    }
    return NNS_OK;
}

/* In single precision, as the formats' runtimes do it: the nearest cell depends on the rounding. */
static nns_resize_tap tap_at(const nns_call *call, int axis, int64_t cell)
{
    const nns_resize_attributes *attributes = call->attributes;
    const nns_shape *shape = &call->inputs[0]->shape;
    int i = axis - (shape->rank - attributes->rank);
    if (i < 0)
        return (nns_resize_tap){cell, cell, 0};
    int64_t input = shape->dims[axis], output = call->outputs[0]->shape.dims[axis];
    float scale = attributes->ratio_from_scales ? scale_of(call, i) : 0;
    float ratio = scale ? (float)(1.0 / scale) : (float)input / (float)output;
    bool corners = attributes->mapping == NNS_RESIZE_ALIGN_CORNERS;
    if (output == 1 && (corners || attributes->single_cell_at_zero))
        ratio = 0;
    else if (corners)
        ratio = (float)(input - 1) / (float)(output - 1);

    double place = attributes->mapping == NNS_RESIZE_HALF_PIXEL
                       ? fmax(ratio * ((double)cell + 0.5) - 0.5, 0)
                       : ratio * (float)cell;
    if (!attributes->linear && attributes->rounds)
        place += 0.5;
    int64_t low = (int64_t)fmin(place, (double)(input - 1));
    if (!attributes->linear || low == input - 1)
        return (nns_resize_tap){low, low, 0};
    return (nns_resize_tap){low, low + 1, (float)(place - (double)low)};
}

/* Blends along the axes from `axis` on, within the block of the input that `block` numbers. */
static double blend(const nns_tensor *x, const nns_resize_tap *taps, int axis, int64_t block)
{
    if (axis == x->shape.rank)
        return nns_tensor_real(x, block);
    const nns_resize_tap *tap = &taps[axis];
    block *= x->shape.dims[axis];
    double low = blend(x, taps, axis + 1, block + tap->low);
    if (tap->low == tap->high)
        return low;
    return low * (1.0 - tap->weight) + blend(x, taps, axis + 1, block + tap->high) * tap->weight;
}

static nns_status resize_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *x = call->inputs[0], *out = call->outputs[0];
    int64_t at[NNS_MAX_RANK] = {0}, index = 0;
    do {
        nns_resize_tap taps[NNS_MAX_RANK] = {0};
        int64_t nearest = 0;
        for (int axis = 0; axis < x->shape.rank; axis++) {
            taps[axis] = tap_at(call, axis, at[axis]);
            nearest = nearest * x->shape.dims[axis] + taps[axis].low;
        }
        if (((const nns_resize_attributes *)call->attributes)->linear)
            nns_tensor_set_real(out, index++, blend(x, taps, 0, 0));
        else
            nns_tensor_copy(out, index++, x, nearest, 1);
    } while (nns_index_next(at, out->shape.dims, out->shape.rank));
    return NNS_OK;
}

static const nns_resize_tap *taps_of(nns_selection *s, int axis, nns_window_axis *sizes,
                                     nns_error *err)
{
    sizes->input = s->call->inputs[0]->shape.dims[axis];
    sizes->output = s->call->outputs[0]->shape.dims[axis];
    nns_resize_tap *taps = NNS_NEW(s->region, nns_resize_tap, sizes->output, err);
    for (int64_t cell = 0; taps && cell < sizes->output; cell++)
        taps[cell] = tap_at(s->call, axis, cell);
    return taps;
}

static nns_status resize_select(nns_selection *s, nns_error *err)
{
    const nns_resize_attributes *attributes = s->call->attributes;
    const nns_tensor *x = s->call->inputs[0];
    if (x->dtype != NNS_FP32 || x->shape.rank != 4 || attributes->rank > 2)
        return nns_select_reference(s, err);
    nns_resize_problem problem = {.images = {.kernels = s->kernels, .count = x->shape.dims[0]},
                                  .linear = attributes->linear};
    nns_view views[2];
    NNS_TRY(nns_select_images(s, views, &problem.images.window, err));
    problem.ys = taps_of(s, 2, &problem.images.window.y, err);
    NNS_NEED(problem.ys, err);
    problem.xs = taps_of(s, 3, &problem.images.window.x, err);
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
    .max_inputs = 3,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1) | NNS_INPUT(2),
    .shape = resize_shape,
    .reference = resize_reference,
    .select = resize_select,
};
