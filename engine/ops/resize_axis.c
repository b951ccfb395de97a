#include "ops/resize_axis.h"

#include "ops/rules.h"

#include <math.h>

enum {
    X,
    SIZES,
    SCALES,
    AXES,
    REGION
};

/* Where places come from a division, a half may miss by this much and still be a tie. */
#define TIE_TOLERANCE 1e-6

static int64_t count_of(const nns_call *call, int input)
{
    return call->inputs[input] ? nns_shape_count(&call->inputs[input]->shape) : 0;
}

static nns_status list_axes(const nns_call *call, nns_shape *list, nns_error *err)
{
    const nns_shape *shape = &call->inputs[X]->shape;
    int last = ((const nns_resize_attributes *)call->attributes)->rank;
    if (last > shape->rank)
        return nns_fail(err, NNS_BAD_INPUT, "cannot resize the last %d axes of shape %s", last,
                        nns_shape_format(shape).text);
    unsigned distinct;
    NNS_TRY(nns_read_axes(call->inputs[AXES], shape->rank, &distinct, err));
    NNS_TRY(nns_read_list(call->inputs[AXES], "axes", list, err));
    list->rank = distinct ? list->rank : last > 0 ? last : shape->rank;
    for (int i = 0; i < list->rank; i++)
        list->dims[i] =
            distinct ? nns_axis_of(list->dims[i], shape->rank) : shape->rank - list->rank + i;
    return NNS_OK;
}

static nns_status check_counts(const nns_call *call, int axes, nns_error *err)
{
    const nns_resize_attributes *attributes = call->attributes;
    int64_t sizes = count_of(call, SIZES), given = sizes ? sizes : count_of(call, SCALES);
    if (given != axes && !(attributes->rank > 0 && !sizes && given == 1))
        return nns_fail(err, NNS_BAD_INPUT, "expected %d sizes or scales, but got %" PRId64, axes,
                        given);
    if (attributes->mapping == NNS_RESIZE_REGION && count_of(call, REGION) != 2 * axes)
        return nns_fail(err, NNS_BAD_INPUT, "expected a region of %d numbers, but got %" PRId64,
                        2 * axes, count_of(call, REGION));
    return NNS_OK;
}

static float common_scale(const nns_call *call, const nns_shape *list)
{
    bool covers = ((const nns_resize_attributes *)call->attributes)->fit == NNS_RESIZE_COVER;
    float common = NAN;
    for (int i = 0; i < list->rank; i++) {
        float scale = (float)nns_tensor_real(call->inputs[SIZES], i) /
                      (float)call->inputs[X]->shape.dims[list->dims[i]];
        common = covers ? fmaxf(common, scale) : fminf(common, scale);
    }
    return common;
}

/* For the axis that is number i in the list. */
static nns_status size_axis(const nns_call *call, const nns_shape *list, int i,
                            nns_resize_axis *axis, nns_error *err)
{
    const nns_resize_attributes *attributes = call->attributes;
    bool has_sizes = count_of(call, SIZES);
    float input = (float)axis->input;
    double size;
    if (!has_sizes) {
        axis->scale =
            (float)nns_tensor_real(call->inputs[SCALES], count_of(call, SCALES) == 1 ? 0 : i);
        size = floorf(input * axis->scale);
    } else if (attributes->fit == NNS_RESIZE_STRETCH) {
        size = nns_tensor_real(call->inputs[SIZES], i);
        axis->scale = (float)size / input;
    } else {
        axis->scale = common_scale(call, list);
        size = roundf(input * axis->scale);
    }
    /* An empty batch stays empty. */
    if (!(axis->input ? size >= 1 && size <= INT32_MAX : size == 0 && attributes->rank <= 0))
        return nns_fail(err, NNS_BAD_INPUT, "cannot resize %" PRId64 " cells to %g", axis->input,
                        size);
    axis->output = (int64_t)size;
    bool inverts = attributes->ratio == NNS_RESIZE_RATIO_OF_SCALE && !has_sizes;
    axis->ratio = inverts ? (float)(1.0 / axis->scale) : input / (float)size;
    for (int end = 0; end < 2 && attributes->mapping == NNS_RESIZE_REGION; end++)
        axis->region[end] = (float)nns_tensor_real(call->inputs[REGION], end * list->rank + i);
    return NNS_OK;
}

nns_status nns_resize_read_axes(const nns_call *call, nns_resize_axis *axes, nns_error *err)
{
    const nns_shape *shape = &call->inputs[X]->shape;
    nns_shape list;
    NNS_TRY(list_axes(call, &list, err));
    NNS_TRY(check_counts(call, list.rank, err));
    for (int i = 0; i < shape->rank; i++)
        axes[i] = (nns_resize_axis){shape->dims[i], shape->dims[i], 1, 1, .region = {0, 1}};
    bool keeps_shape = true;
    for (int i = 0; i < list.rank; i++) {
        nns_resize_axis *axis = &axes[list.dims[i]];
        NNS_TRY(size_axis(call, &list, i, axis, err));
        keeps_shape &= axis->output == axis->input;
    }
    /* Runtimes that divide return the input if no scale is far enough from 1 to change a size. */
    bool divides = ((const nns_resize_attributes *)call->attributes)->ratio == NNS_RESIZE_DIVIDE;
    for (int i = 0; i < shape->rank; i++)
        axes[i].changes = (axes[i].scale != 1 && !(divides && keeps_shape)) ||
                          axes[i].output != axes[i].input || axes[i].region[0] != 0 ||
                          axes[i].region[1] != 1;
    return NNS_OK;
}

static double place_by_ratio(nns_resize_mapping mapping, const nns_resize_axis *axis, int64_t cell)
{
    if (mapping == NNS_RESIZE_HALF_PIXEL)
        return axis->ratio * ((double)cell + 0.5) - 0.5;
    if (mapping == NNS_RESIZE_ALIGN_CORNERS)
        return (float)(axis->input - 1) / (float)nns_max(axis->output - 1, 1) * (float)cell;
    return axis->ratio * ((float)cell + (mapping == NNS_RESIZE_SHIFTED ? 0.5F : 0));
}

static float place_by_division(nns_resize_mapping mapping, const nns_resize_axis *axis, float cell)
{
    float input = (float)axis->input, output = (float)axis->output;
    float start = axis->region[0], end = axis->region[1];
    switch (mapping) {
    case NNS_RESIZE_HALF_PIXEL:
        return (cell + 0.5F) / axis->scale - 0.5F;
    case NNS_RESIZE_ALIGN_CORNERS:
        return cell * (input - 1) / fmaxf(output - 1, 1);
    case NNS_RESIZE_SHIFTED:
        return (cell + 0.5F) / axis->scale;
    case NNS_RESIZE_CENTERED:
        return (float)(input / 2 * (1 - output / (axis->scale * input)) +
                       (cell + 0.5) / axis->scale - 0.5);
    case NNS_RESIZE_REGION:
        return output > 1 ? start * (input - 1) + cell * (end - start) * (input - 1) / (output - 1)
                          : (start + end) / 2 * (input - 1);
    default:
        return cell / axis->scale;
    }
}

double nns_resize_place(const nns_resize_attributes *attributes, const nns_resize_axis *axis,
                        int64_t cell)
{
    if (!axis->changes || (axis->output == 1 && attributes->single_cell_at_zero))
        return (double)cell;
    if (attributes->ratio == NNS_RESIZE_DIVIDE || attributes->mapping > NNS_RESIZE_SHIFTED)
        return place_by_division(attributes->mapping, axis, (float)cell);
    return place_by_ratio(attributes->mapping, axis, cell);
}

int64_t nns_resize_nearest(const nns_resize_attributes *attributes, const nns_resize_axis *axis,
                           double place)
{
    nns_resize_rounding rounding = attributes->rounding;
    double half = attributes->ratio == NNS_RESIZE_DIVIDE ? 0.5 + TIE_TOLERANCE : 0.5;
    if (rounding == NNS_RESIZE_HALF_UP || rounding == NNS_RESIZE_HALF_DOWN)
        place += rounding == NNS_RESIZE_HALF_UP ? half : -half;
    bool up = rounding == NNS_RESIZE_HALF_DOWN || rounding == NNS_RESIZE_CEIL ||
              (rounding == NNS_RESIZE_CEIL_TO_SHRINK && axis->scale < 1);
    return (int64_t)fmin(fmax(up ? ceil(place) : place, 0), (double)(axis->input - 1));
}
