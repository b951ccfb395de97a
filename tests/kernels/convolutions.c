/* Cases for float convolutions, plain and transposed. */
#include "kernels/cases.h"

#include <math.h>

static const value *filter(sketch *s, const nns_op_type *type, nns_window window, int64_t groups,
                           nns_shape shape)
{
    bool transposed = type == &nns_op_conv_transpose;
    int64_t grouped = shape.dims[1] * groups, outputs = transposed ? grouped : shape.dims[0];
    const value *x = random_images(s, transposed ? shape.dims[0] : grouped);
    const value *w = weights(s, shape, sqrt((double)outputs / (double)nns_shape_count(&shape)));
    nns_conv_attributes attributes = {.window = window, .groups = groups};
    attributes.output_padding[1] = transposed ? pick(s, 0, window.strides[1] - 1) : 0;
    const value *bias = pick(s, 0, 1) ? weights(s, SHAPE(outputs), 1) : NULL;
    return with_epilogue(s, OP(s, *type, &attributes, x, w, bias), 1);
}

static const value *typical_conv(sketch *s, nns_shape shape, int64_t channels, int64_t size,
                                 int64_t stride, int64_t groups)
{
    return channels_last(s,
                         relu(s, conv(s, images(s, shape, false), channels, size, stride, groups)));
}

const value *pointwise_conv(sketch *s, bool typical)
{
    if (typical)
        return typical_conv(s, SHAPE(1, 32, 28, 28), 192, 1, 1, 1);
    int64_t groups = pick(s, 0, 3) ? 1 : 3, outputs = groups * size_up_to(s, 150);
    return filter(s, &nns_op_conv, square_window(1, 0), groups,
                  SHAPE(outputs, 1 + size_up_to(s, 70), 1, 1));
}

const value *general_conv(sketch *s, bool typical)
{
    if (typical)
        return typical_conv(s, SHAPE(1, 64, 56, 56), 64, 3, 2, 1);
    int64_t groups = pick(s, 0, 3) ? 1 : 2, outputs = groups * (1 + size_up_to(s, 50));
    int64_t inputs = size_up_to(s, 120), height = pick(s, 1, 4);
    return filter(s, &nns_op_conv, random_window(s), groups,
                  SHAPE(outputs, inputs, height, pick(s, 1, 5)));
}

/* Enough channels and pixels for the transforms to pay, and at times for several blocks of each. */
const value *winograd_conv(sketch *s, bool typical)
{
    static const int64_t windows[][2] = {{3, 3}, {3, 3}, {3, 3}, {5, 5}, {3, 5},
                                         {1, 3}, {1, 5}, {7, 1}, {5, 1}, {1, 7}};
    if (typical)
        return typical_conv(s, SHAPE(1, 64, 28, 28), 64, 3, 1, 1);
    if (!pick(s, 0, 15)) /* more patches than are transformed at once */
        return typical_conv(s, SHAPE(2, 16, 85, 87), 16, 3, 1, 1);
    if (!pick(s, 0, 4)) /* four patches or fewer */
        return typical_conv(s, SHAPE(1, pick(s, 60, 290), pick(s, 4, 8), pick(s, 7, 8)),
                            pick(s, 40, 100), 3, 1, 1);
    const int64_t *size = windows[pick(s, 0, NNS_COUNT(windows) - 1)];
    nns_conv_attributes attributes = {square_window(1, 0), .groups = pick(s, 0, 4) ? 1 : 2};
    for (int i = 0; i < 2; i++) {
        attributes.window.pads_before[i] = pick(s, 0, 7) ? pick(s, 0, size[i] / 2) : 7;
        attributes.window.pads_after[i] = pick(s, 0, size[i] / 2);
    }
    int64_t inputs = pick(s, 0, 7) ? pick(s, 36, 60) : pick(s, 120, 150);
    int64_t outputs = attributes.groups * pick(s, 20, 60), batch = pick(s, 1, 2);
    bool column = size[1] == 1 && pick(s, 0, 1);
    int64_t height = column ? pick(s, 50, 400) : pick(s, 8, 18),
            width = column ? 1 : pick(s, 8, 24);
    const value *x = images(s, SHAPE(batch, attributes.groups * inputs, height, width), true);
    const value *w = weights(s, SHAPE(outputs, inputs, size[0], size[1]),
                             1 / sqrt((double)(inputs * size[0] * size[1])));
    const value *bias = pick(s, 0, 1) ? weights(s, SHAPE(outputs), 1) : NULL;
    return with_epilogue(s, OP(s, nns_op_conv, &attributes, x, w, bias), 1);
}

const value *depthwise_conv(sketch *s, bool typical)
{
    if (typical)
        return typical_conv(s, SHAPE(1, 144, 28, 28), 144, 3, 1, 144);
    int64_t channels = 1 + size_up_to(s, 50), height = pick(s, 1, 5);
    int64_t width = pick(s, 0, 4) ? 1 + 2 * pick(s, 1, 3) : pick(s, 1, 9);
    return filter(s, &nns_op_conv, random_window(s), channels, SHAPE(channels, 1, height, width));
}

static const value *upsample(sketch *s, const value *x, int64_t channels, int64_t size,
                             int64_t stride)
{
    int64_t inputs = x->tensor.shape.dims[1];
    nns_conv_attributes attributes = {square_window(stride, (size - stride) / 2), .groups = 1};
    const value *w = weights(s, SHAPE(inputs, channels, size, size), 1 / sqrt((double)inputs));
    x = OP(s, nns_op_conv_transpose, &attributes, x, w, weights(s, SHAPE(channels), 1));
    return channels_last(s, unary(s, pick(s, 0, 1) ? NNS_CLAMP : NNS_TANH, 0, 1, x));
}

const value *transposed_abutting(sketch *s, bool typical)
{
    const value *x =
        typical ? images(s, SHAPE(1, 24, 80, 80), false) : random_images(s, size_up_to(s, 40));
    int64_t stride = typical ? 2 : pick(s, 1, 3);
    return upsample(s, x, typical ? 24 : size_up_to(s, 40), stride, stride);
}

const value *transposed_conv(sketch *s, bool typical)
{
    if (typical)
        return upsample(s, images(s, SHAPE(1, 32, 40, 40), false), 32, 4, 2);
    int64_t groups = pick(s, 1, 2), inputs = groups * size_up_to(s, 30);
    int64_t outputs = size_up_to(s, 30), height = pick(s, 1, 4);
    return filter(s, &nns_op_conv_transpose, random_window(s), groups,
                  SHAPE(inputs, outputs, height, pick(s, 1, 4)));
}
