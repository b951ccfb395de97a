/* Operators that measure, regroup or reorder a tensor's axes, and that make tensors of a shape. */
#include "formats/onnx/lowering.h"
#include "formats/positions.h"

#include "ops/concat.h"
#include "ops/range.h"
#include "ops/reduce.h"
#include "ops/reshape.h"

static nns_value *identity(nns_onnx_lowering *l)
{
    return nns_onnx_input(l, 0);
}

static nns_value *shape(nns_onnx_lowering *l)
{
    int64_t start = nns_onnx_integer(l, "start", 0), end = nns_onnx_integer(l, "end", NNS_MAX_RANK);
    nns_value *dims = nns_emit_shape(l->b, nns_onnx_input(l, 0));
    return start == 0 && end == NNS_MAX_RANK ? dims : nns_emit_range_of(l->b, dims, start, end);
}

static nns_value *size(nns_onnx_lowering *l)
{
    nns_value *dims = nns_emit_shape(l->b, nns_onnx_input(l, 0));
    return nns_emit_reduce(l->b, NNS_REDUCE_PRODUCT, dims, NULL, false);
}

static nns_value *reshape(nns_onnx_lowering *l)
{
    nns_reshape_attributes attributes = {.zero_is_size = nns_onnx_flag(l, "allowzero", false)};
    return NNS_EMIT(l->b, &nns_op_reshape, &attributes, nns_onnx_input(l, 0),
                    nns_onnx_required_list(l, 1, "shape"));
}

static nns_value *flatten(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    int64_t axis = nns_onnx_bounded(l, "axis", 1, -NNS_MAX_RANK, NNS_MAX_RANK);
    nns_value *x = nns_onnx_input(l, 0);
    /* The axes that as_matrix adds, one at each end, move a negative axis by two. */
    return nns_emit_as_matrix(b, x, axis < 0 ? axis - 2 : axis);
}

static nns_value *squeeze(nns_onnx_lowering *l)
{
    nns_squeeze_attributes attributes = {.strict = true};
    return NNS_EMIT(l->b, &nns_op_squeeze, &attributes, nns_onnx_input(l, 0),
                    nns_onnx_list(l, 1, "axes"));
}

static nns_value *unsqueeze(nns_onnx_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_unsqueeze, NULL, nns_onnx_input(l, 0),
                    nns_onnx_required_list(l, 1, "axes"));
}

static nns_value *transpose(nns_onnx_lowering *l)
{
    nns_value *x = nns_onnx_input(l, 0), *order = nns_onnx_list(l, 1, "perm");
    if (!order)
        order = nns_emit_reversed(l->b, nns_emit_axes_of(l->b, x), 0);
    return nns_emit_transpose(l->b, x, order);
}

static nns_value *concat(nns_onnx_lowering *l)
{
    int64_t axis = nns_onnx_required_integer(l, "axis");
    return nns_emit_concat(l->b, nns_onnx_inputs(l), l->input_count, axis);
}

/* Equal parts, rounded up, and a last one with what they leave. */
static nns_value *uneven_sizes(nns_builder *b, nns_value *x, int64_t axis, int64_t parts)
{
    nns_value *length = nns_emit_length(b, x, axis);
    nns_value *each = nns_emit_binary(
        b, NNS_DIVIDE, nns_emit_affine(b, length, 1, (double)(parts - 1)), NNS_INTEGERS(b, parts));
    nns_value *sizes[] = {nns_emit_expand(b, each, NNS_INTEGERS(b, parts - 1)),
                          NNS_INTEGERS(b, -1)};
    return nns_emit_concat(b, sizes, NNS_COUNT(sizes), 0);
}

static nns_value *split(nns_onnx_lowering *l)
{
    nns_axis_attributes attributes = {nns_onnx_integer(l, "axis", 0)};
    int64_t parts = (int64_t)l->output_count;
    nns_value *inputs[] = {nns_onnx_input(l, 0), nns_onnx_list(l, 1, "split")};
    if (!inputs[1] && nns_onnx_use(l, "num_outputs"))
        inputs[1] = uneven_sizes(l->b, inputs[0], attributes.axis,
                                 nns_onnx_bounded(l, "num_outputs", 0, parts, parts));
    return nns_onnx_take_results(l, nns_builder_emit(l->b, &nns_op_split, &attributes, inputs,
                                                     NNS_COUNT(inputs), l->output_count));
}

/* The cells of a block are the slower part of a channel's number, or in mode CRD the faster. */
typedef struct blocks {
    int64_t size;
    bool channels_first;
    nns_value *image;
} blocks;

static blocks read_blocks(nns_onnx_lowering *l)
{
    /* This transposition moves nothing, but checks that there are four axes. */
    nns_value *image =
        nns_emit_transpose(l->b, nns_onnx_input(l, 0), NNS_INTEGERS(l->b, 0, 1, 2, 3));
    return (blocks){nns_onnx_bounded(l, "blocksize", 0, 1, INT32_MAX),
                    NNS_ONNX_CHOICE(l, "mode", "DCR", "CRD"), image};
}

static nns_value *depth_to_space(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    blocks k = read_blocks(l);
    nns_value *x = NNS_EMIT(b, &nns_op_unsqueeze, NULL, k.image, NNS_INTEGERS(b, 1, 2));
    x = NNS_EMIT(b, &nns_op_reshape, NULL, x,
                 k.channels_first ? NNS_INTEGERS(b, 0, -1, k.size, k.size, 0, 0)
                                  : NNS_INTEGERS(b, 0, k.size, k.size, -1, 0, 0));
    x = nns_emit_transpose(b, x,
                           k.channels_first ? NNS_INTEGERS(b, 0, 1, 4, 2, 5, 3)
                                            : NNS_INTEGERS(b, 0, 3, 4, 1, 5, 2));
    return nns_emit_flatten(b, nns_emit_flatten(b, x, 4, 5), 2, 3);
}

static nns_value *space_to_depth(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    blocks k = read_blocks(l);
    nns_value *x = NNS_EMIT(b, &nns_op_reshape, NULL, nns_emit_unsqueeze(b, k.image, 3),
                            NNS_INTEGERS(b, 0, 0, -1, k.size, 0));
    x = NNS_EMIT(b, &nns_op_reshape, NULL, x, NNS_INTEGERS(b, 0, 0, 0, 0, -1, k.size));
    x = nns_emit_transpose(b, x,
                           k.channels_first ? NNS_INTEGERS(b, 0, 1, 3, 5, 2, 4)
                                            : NNS_INTEGERS(b, 0, 3, 5, 1, 2, 4));
    return nns_emit_flatten(b, x, 1, 3);
}

static nns_value *read_filler(nns_onnx_lowering *l)
{
    const nns_onnx_attribute *value = nns_onnx_use(l, "value");
    if (!value)
        return nns_emit_scalar(l->b, NNS_FP32, 0);
    if (!value->tensor) {
        NNS_ONNX_REJECT(l, "the attribute value must be a tensor");
        return NULL;
    }
    if (value->tensor->info.foreign) {
        NNS_ONNX_REFUSE(l, "%s", value->tensor->info.foreign);
        return NULL;
    }
    l->types[0] = value->tensor->info.declared.dtype;
    nns_value *filler = nns_onnx_read_tensor(l->model, value->tensor, NULL);
    filler = NNS_EMIT(l->b, &nns_op_reshape, NULL, filler, nns_emit_integers(l->b, NULL, 0));
    return nns_emit_cast(l->b, filler, nns_onnx_working_type(l->types[0]));
}

static nns_value *constant_of_shape(nns_onnx_lowering *l)
{
    return nns_emit_expand(l->b, read_filler(l), nns_onnx_list(l, 0, NULL));
}

static nns_value *range(nns_onnx_lowering *l)
{
    nns_onnx_use(l, "stash_type"); /* each element is computed afresh, so no error builds up */
    return NNS_EMIT(l->b, &nns_op_range, NULL, nns_onnx_list(l, 0, NULL), nns_onnx_list(l, 1, NULL),
                    nns_onnx_list(l, 2, NULL));
}

const nns_onnx_rule nns_onnx_shape_rules[] = {
    {"Identity", 1, identity, 0, 1, 1, "0"},
    {"Shape", 1, shape, 0, 1, 1, "l"},
    {"Size", 1, size, 0, 1, 1, "l"},
    {"Reshape", 1, reshape, 0, 1, 2, "0"},
    {"Flatten", 1, flatten, 0, 1, 1, "0"},
    {"Squeeze", 1, squeeze, 0, 1, 2, "0"},
    {"Unsqueeze", 1, unsqueeze, 0, 1, 2, "0"},
    {"Transpose", 1, transpose, 0, 1, 1, "0"},
    {"Concat", 4, concat, 0, 1, NNS_MANY, "0"},
    {"Split", 2, split, 0, 1, 2, "0+"},
    {"DepthToSpace", 1, depth_to_space, 0, 1, 1, "0"},
    {"SpaceToDepth", 1, space_to_depth, 0, 1, 1, "0"},
    {"ConstantOfShape", 9, constant_of_shape, 0, 1, 1, "f"},
    {"Range", 11, range, 0, 3, 3, "0"},
    {0},
};
