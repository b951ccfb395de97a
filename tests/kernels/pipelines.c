/* Convolutions that read patches, and those that run together line by line. */
#include "kernels/cases.h"

#include <math.h>

static const value *convolve(sketch *s, const value *x, nns_conv_attributes attributes,
                             int64_t outputs, int64_t height, int64_t width)
{
    int64_t inputs = x->tensor.shape.dims[1] / attributes.groups;
    const value *w = weights(s, SHAPE(outputs, inputs, height, width),
                             2 / sqrt((double)(inputs * height * width)));
    const value *bias = weights(s, SHAPE(outputs), 0.5);
    return with_epilogue(s, OP(s, nns_op_conv, &attributes, x, w, bias), 1);
}

static const value *few_channels(sketch *s, nns_shape shape)
{
    return pick(s, 0, 1) ? input(s, shape) : images(s, shape, false);
}

const value *patch_conv(sketch *s, bool typical)
{
    if (typical)
        return relu(s, conv(s, input(s, SHAPE(1, 3, 224, 224)), 32, 3, 2, 1));
    int64_t batch = pick(s, 1, 2), channels = pick(s, 1, 5), height = pick(s, 1, 20);
    const value *x = few_channels(s, SHAPE(batch, channels, height, size_up_to(s, 700)));
    nns_conv_attributes attributes = {random_window(s), .groups = 1};
    attributes.window.dilations[0] = attributes.window.dilations[1] = 1;
    int64_t outputs = size_up_to(s, 70), rows = pick(s, 1, 7);
    return convolve(s, x, attributes, outputs, rows, pick(s, 2, 7));
}

static const value *random_stage(sketch *s, const value *x)
{
    nns_conv_attributes attributes = {square_window(1, 0), .groups = 1};
    int64_t kind = pick(s, 0, 5), size = pick(s, 0, 2) ? 3 : pick(s, 1, 5);
    if (kind < 3)
        return convolve(s, x, attributes, pick(s, 17, 40), 1, 1);
    attributes.window = pick(s, 0, 1) ? square_window(1, size / 2) : random_window(s);
    attributes.groups = x->tensor.shape.dims[1];
    if (kind < 5)
        return convolve(s, x, attributes, attributes.groups, size, size);
    nns_pool_attributes pool = {.window = attributes.window, .size = {size, size}};
    pool.average = pick(s, 0, 1);
    pool.adaptive = !pick(s, 0, 3);
    for (int i = 0; i < 2; i++) {
        /* The maximum of only padding is the lowest float, which later stages would overflow. */
        pool.window.pads_before[i] %= size;
        pool.window.pads_after[i] %= size;
        pool.size[i] = pool.adaptive ? pick(s, 30, 70) : size;
    }
    return OP(s, nns_op_pool, &pool, x);
}

const value *pipeline(sketch *s, bool typical)
{
    if (typical) {
        const value *x = images(s, SHAPE(1, 24, 56, 56), false);
        const value *wide = relu(s, conv(s, relu(s, conv(s, x, 144, 1, 1, 1)), 144, 3, 1, 144));
        return binary(s, NNS_ADD, conv(s, wide, 24, 1, 1, 1), x);
    }
    /* Narrow images take several lines at a time, which wrap around their rings. */
    int64_t batch = pick(s, 1, 2), width = pick(s, 0, 1) ? pick(s, 9, 30) : pick(s, 31, 70);
    int64_t height = 3000 / batch / width + pick(s, 1, 20);
    const value *x = pick(s, 0, 2)
                         ? images(s, SHAPE(batch, pick(s, 17, 24), height, width), true)
                         : conv(s, few_channels(s, SHAPE(batch, 3, height, width)), 20, 3, 1, 1);
    for (int64_t stages = pick(s, 2, 7); x && stages; stages--) {
        if (!pick(s, 0, 15))
            keep(s, x);
        x = random_stage(s, x);
    }
    return x;
}
