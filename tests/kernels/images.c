/* Cases for pooling and resizing floats. */
#include "kernels/cases.h"

#include "ops/resize.h"

static const value *pool(sketch *s, bool typical, bool average)
{
    nns_pool_attributes attributes = {average, square_window(2, 1), {3, 3}, .adaptive = false};
    if (typical)
        return channels_last(
            s, OP(s, nns_op_pool, &attributes, images(s, SHAPE(1, 64, 56, 56), false)));
    attributes.window = random_window(s);
    for (int i = 0; i < 2; i++)
        attributes.size[i] = pick(s, 1, 4);
    attributes.rounding = (nns_pool_rounding)pick(s, NNS_POOL_FLOOR, NNS_POOL_TRUNCATE);
    attributes.counts_padding = pick(s, 0, 1);
    attributes.adaptive = !pick(s, 0, 2);
    return OP(s, nns_op_pool, &attributes, random_images(s, size_up_to(s, 220)));
}

const value *max_pool(sketch *s, bool typical)
{
    return pool(s, typical, false);
}

const value *average_pool(sketch *s, bool typical)
{
    return pool(s, typical, true);
}

static const value *resize(sketch *s, bool typical, bool linear)
{
    nns_resize_attributes attributes = {.rank = 2, .filter = (nns_filter)linear};
    attributes.mapping = (nns_resize_mapping)pick(s, 0, NNS_RESIZE_ALIGN_CORNERS);
    attributes.rounding = (nns_resize_rounding)pick(s, 0, NNS_RESIZE_CEIL);
    const value *x =
        typical ? images(s, SHAPE(1, 96, 20, 20), false) : random_images(s, size_up_to(s, 40));
    int64_t height = typical ? 40 : pick(s, 1, 20), width = typical ? 40 : pick(s, 1, 50);
    return channels_last(s,
                         OP(s, nns_op_resize, &attributes, x, integers(s, SHAPE(height, width))));
}

const value *nearest_resize(sketch *s, bool typical)
{
    return resize(s, typical, false);
}

const value *bilinear_resize(sketch *s, bool typical)
{
    return resize(s, typical, true);
}
