/* The sizes, images, windows and epilogues that cases of every family draw. */
#include "kernels/cases.h"

#include "ops/stride.h"

int64_t size_up_to(sketch *s, int64_t most)
{
    return pick(s, 1, pick(s, 0, 3) ? nns_min(most, 26) : most);
}

nns_shape random_shape(sketch *s, int least_rank)
{
    nns_shape shape = {.rank = (int)pick(s, least_rank, 4)};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i == shape.rank - 1 && shape.rank < 4 ? size_up_to(s, 1200) : pick(s, 1, 9);
    return shape;
}

const value *images(sketch *s, nns_shape shape, bool may_be_strided)
{
    int64_t channels = shape.dims[1], extra = may_be_strided && !pick(s, 0, 2) ? pick(s, 1, 5) : 0;
    const value *x = input(s, SHAPE(shape.dims[0], shape.dims[2], shape.dims[3], channels + extra));
    x = OP(s, nns_op_transpose, NULL, x, integers(s, SHAPE(0, 3, 1, 2)));
    return OP(s, nns_op_slice, NULL, x, integers(s, SHAPE(extra)),
              integers(s, SHAPE(extra + channels)), integers(s, SHAPE(1)));
}

const value *random_images(sketch *s, int64_t channels)
{
    int64_t batch = pick(s, 1, 2), height = pick(s, 1, 12);
    return images(s, SHAPE(batch, channels, height, size_up_to(s, 40)), true);
}

const value *channels_last(sketch *s, const value *x)
{
    return x ? OP(s, nns_op_transpose, NULL, x, integers(s, SHAPE(0, 2, 3, 1))) : NULL;
}

nns_window random_window(sketch *s)
{
    nns_window window = {.rank = 2,
                         .padding = pick(s, 0, 5) ? NNS_PADDING_EXPLICIT : NNS_PADDING_SAME};
    for (int i = 0; i < 2; i++) {
        window.strides[i] = pick(s, 0, 7) ? pick(s, 1, 2) : 3;
        window.dilations[i] = pick(s, 0, 4) ? 1 : pick(s, 2, 3);
        window.pads_before[i] = pick(s, 0, 3);
        window.pads_after[i] = pick(s, 0, 3);
    }
    return window;
}

const value *with_epilogue(sketch *s, const value *x, int row_axis)
{
    if (!x)
        return NULL;
    nns_shape row = x->tensor.shape;
    for (int i = 0; i < row.rank; i++)
        row.dims[i] = i == row_axis ? row.dims[i] : 1;
    if (pick(s, 0, 1))
        x = binary(s, NNS_ADD, x, input(s, pick(s, 0, 3) ? x->tensor.shape : row));
    switch (pick(s, 0, 5)) {
    case 0:
        return unary(s, NNS_CLAMP, 0, 0.75, x);
    case 1:
        return unary(s, NNS_HARD_SWISH, 1, 0.5, x);
    case 2:
        return binary(s, NNS_MULTIPLY, x, unary(s, NNS_SIGMOID, 0, 0, x));
    case 3:
        return binary(s, NNS_PRELU, unary(s, NNS_CLAMP, -1, 1, x), weights(s, row, 1));
    default:
        return x;
    }
}
