/* Resizing, and moving blocks of pixels into channels or into the batch. */
#include "formats/positions.h"
#include "formats/tflite/lowering.h"
#include "ops/gather.h"
#include "ops/reshape.h"
#include "ops/resize.h"
#include "ops/stride.h"

#define MOST_BLOCK_AXES 3

static nns_resize_attributes read_resize(nns_tflite_lowering *l, nns_filter filter)
{
    bool aligns = nns_tflite_integer(l, "align_corners");
    nns_resize_attributes attributes = {.filter = filter};
    if (nns_tflite_integer(l, "half_pixel_centers"))
        attributes.mapping =
            filter == NNS_FILTER_LINEAR ? NNS_RESIZE_HALF_PIXEL : NNS_RESIZE_SHIFTED;
    if (aligns && attributes.mapping)
        NNS_TFLITE_REFUSE(l, "both align_corners and half_pixel_centers");
    if (aligns) {
        attributes.mapping = NNS_RESIZE_ALIGN_CORNERS;
        attributes.rounding = NNS_RESIZE_HALF_UP;
    }
    return attributes;
}

static nns_value *resize(nns_tflite_lowering *l)
{
    nns_resize_attributes attributes = read_resize(l, (nns_filter)l->variant);
    return NNS_EMIT(l->b, &nns_op_resize, &attributes, l->inputs[0], nns_tflite_list(l, 1), NULL,
                    NNS_INTEGERS(l->b, 1, 2));
}

/* Only floats have a kernel for it. Other types are gathered, by coordinates that are resized. */
static nns_value *resize_nearest(nns_tflite_lowering *l)
{
    if (nns_tflite_input_type(l, 0) == NNS_FP32)
        return resize(l);
    nns_builder *b = l->b;
    nns_resize_attributes attributes = read_resize(l, NNS_FILTER_NEAREST);
    nns_value *x = l->inputs[0], *sizes = nns_tflite_list(l, 1);
    for (int axis = 2; axis >= 1; axis--) {
        nns_value *cells = nns_emit_count_up(b, nns_emit_length(b, x, axis));
        nns_value *sources = NNS_EMIT(b, &nns_op_resize, &attributes, cells,
                                      nns_emit_range_of(b, sizes, axis - 1, axis));
        x = nns_emit_gather(b, x, sources, axis);
    }
    return x;
}

/* One axis of x as two, of which one size may be -1. */
static nns_value *split_axis(nns_builder *b, nns_value *x, int rank, int axis, int64_t outer,
                             int64_t inner)
{
    int64_t sizes[NNS_MAX_RANK] = {0};
    sizes[axis] = outer;
    sizes[axis + 1] = inner;
    return NNS_EMIT(b, &nns_op_reshape, NULL, nns_emit_unsqueeze(b, x, axis),
                    nns_emit_integers(b, sizes, (size_t)rank + 1));
}

/* Between [batch, rows, a block's rows, columns, a block's columns, channels] and whole blocks. */
static nns_value *swap_middle_axes(nns_builder *b, nns_value *x)
{
    return nns_emit_transpose(b, x, NNS_INTEGERS(b, 0, 1, 3, 2, 4, 5));
}

static nns_value *space_to_depth(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    int64_t size = nns_tflite_bounded(l, "block_size", 1, INT32_MAX);
    nns_value *x = split_axis(b, split_axis(b, l->inputs[0], 4, 2, -1, size), 5, 1, -1, size);
    return nns_emit_flatten(b, swap_middle_axes(b, x), 3, 5);
}

static nns_value *depth_to_space(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    int64_t size = nns_tflite_bounded(l, "block_size", 1, INT32_MAX);
    nns_value *x = split_axis(b, split_axis(b, l->inputs[0], 4, 3, size, -1), 5, 4, size, -1);
    return nns_emit_flatten(b, nns_emit_flatten(b, swap_middle_axes(b, x), 3, 4), 1, 2);
}

static nns_shape read_block(nns_tflite_lowering *l)
{
    const nns_tensor *stored = nns_tflite_constant(l, 1);
    int64_t count = stored ? nns_shape_count(&stored->shape) : 0;
    nns_tflite_list(l, 1);
    nns_shape block = {0};
    if (count < 1 || count > MOST_BLOCK_AXES)
        NNS_TFLITE_REFUSE(l, "a block that is computed, or has not 1 to %d axes", MOST_BLOCK_AXES);
    for (; !l->refusal && block.rank < nns_min(count, MOST_BLOCK_AXES); block.rank++)
        block.dims[block.rank] = nns_builder_bounded(
            l->b, "block_shape", nns_tensor_integer(stored, block.rank), 1, INT32_MAX);
    return block;
}

static nns_value *block_axes(nns_builder *b, int count)
{
    return nns_emit_integers(b, (int64_t[MOST_BLOCK_AXES]){1, 2, 3}, (size_t)count);
}

/* From [batch, rows, a block's rows, ..., channels] to [a block's rows, ..., batch, rows, ...]. */
static nns_value *move_blocks(nns_builder *b, nns_value *x, int axes, bool back)
{
    int64_t order[NNS_MAX_RANK];
    int rank = 2 * axes + 2;
    for (int from = 0; from < rank; from++) {
        int to = from && from % 2 == 0 ? from / 2 - 1 : axes + (from + 1) / 2;
        order[back ? from : to] = back ? to : from;
    }
    return nns_emit_transpose(b, x, nns_emit_integers(b, order, (size_t)rank));
}

static nns_value *space_to_batch(nns_tflite_lowering *l)
{
    nns_shape block = read_block(l);
    nns_pad_attributes zeros = {NNS_PAD_CONSTANT, nns_tflite_stored_zero(l)};
    nns_value *x = NNS_EMIT(l->b, &nns_op_pad, &zeros, l->inputs[0], nns_tflite_edges(l, 2), NULL,
                            block_axes(l->b, block.rank));
    for (int i = 0; i < block.rank; i++)
        x = split_axis(l->b, x, block.rank + 2 + i, 1 + 2 * i, -1, block.dims[i]);
    return nns_emit_flatten(l->b, move_blocks(l->b, x, block.rank, false), 0, block.rank);
}

static nns_value *crop(nns_builder *b, nns_value *x, nns_value *edges, int axes)
{
    nns_value *sizes = nns_emit_range_of(b, nns_emit_shape(b, x), 1, 1 + axes);
    nns_value *ends =
        nns_emit_binary(b, NNS_SUBTRACT, sizes, nns_emit_range_of(b, edges, axes, INT64_MAX));
    return NNS_EMIT(b, &nns_op_slice, NULL, x, nns_emit_range_of(b, edges, 0, axes), ends,
                    block_axes(b, axes));
}

static nns_value *batch_to_space(nns_tflite_lowering *l)
{
    nns_shape block = read_block(l);
    nns_value *x = l->inputs[0];
    for (int i = 0; i < block.rank; i++)
        x = split_axis(l->b, x, block.rank + 2 + i, i, block.dims[i], -1);
    x = move_blocks(l->b, x, block.rank, true);
    for (int i = 0; i < block.rank; i++)
        x = nns_emit_flatten(l->b, x, 1 + i, 2 + i);
    return crop(l->b, x, nns_tflite_edges(l, 2), block.rank);
}

const nns_tflite_rule nns_tflite_blend_rules[] = {
    {NNS_TFLITE_RESIZE_BILINEAR, resize, NNS_FILTER_LINEAR, 2, 2, "0"},
    {0},
};

const nns_tflite_rule nns_tflite_image_rules[] = {
    {NNS_TFLITE_RESIZE_NEAREST_NEIGHBOR, resize_nearest, NNS_FILTER_NEAREST, 2, 2, "0"},
    {NNS_TFLITE_SPACE_TO_DEPTH, space_to_depth, 0, 1, 1, "0"},
    {NNS_TFLITE_DEPTH_TO_SPACE, depth_to_space, 0, 1, 1, "0"},
    {NNS_TFLITE_SPACE_TO_BATCH_ND, space_to_batch, 0, 3, 3, "0"},
    {NNS_TFLITE_BATCH_TO_SPACE_ND, batch_to_space, 0, 3, 3, "0"},
    {0},
};
