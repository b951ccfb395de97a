/* Operators that reshape, reorder, join and part tensors. */
#include "formats/paddle/lowering.h"

#include "ops/concat.h"
#include "ops/reshape.h"

static nns_value *assign(nns_paddle_lowering *l)
{
    return nns_paddle_input(l, "X");
}

static nns_value *shape(nns_paddle_lowering *l)
{
    return nns_emit_cast(l->b, nns_emit_shape(l->b, nns_paddle_input(l, "Input")), l->variant);
}

static nns_value *size(nns_paddle_lowering *l)
{
    nns_value *elements = nns_emit_as_vector(l->b, nns_paddle_input(l, "Input"));
    return nns_emit_squeeze(l->b, nns_emit_shape(l->b, elements), 0);
}

static nns_value *reshape(nns_paddle_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_reshape, NULL, nns_paddle_input(l, "X"),
                    nns_paddle_list(l, "ShapeTensor", "Shape", "shape"));
}

static nns_value *flatten(nns_paddle_lowering *l)
{
    return nns_emit_as_matrix(l->b, nns_paddle_input(l, "X"),
                              nns_paddle_bounded(l, "axis", 1, 0, NNS_MAX_RANK));
}

static nns_value *flatten_range(nns_paddle_lowering *l)
{
    return nns_emit_flatten(l->b, nns_paddle_input(l, "X"), nns_paddle_integer(l, "start_axis", 1),
                            nns_paddle_integer(l, "stop_axis", 1));
}

static nns_value *squeeze(nns_paddle_lowering *l)
{
    nns_value *axes = nns_paddle_list(l, NULL, NULL, "axes");
    bool is_empty = axes && axes->constant.data && nns_shape_count(&axes->constant.shape) == 0;
    return NNS_EMIT(l->b, &nns_op_squeeze, NULL, nns_paddle_input(l, "X"), is_empty ? NULL : axes);
}

/* Negative if the file does not tell. */
static int64_t count_new_axes(nns_paddle_lowering *l)
{
    nns_value_list tensors = nns_paddle_inputs(l, "AxesTensorList");
    if (!tensors.count)
        tensors = nns_paddle_inputs(l, "AxesTensor");
    if (tensors.count != 1)
        return (int64_t)(tensors.count ? tensors.count : nns_paddle_integers(l, "axes").count);
    const nns_value *only = tensors.items[0];
    if (only->constant.data)
        return nns_shape_count(&only->constant.shape);
    if (only->declared.shape.rank == 1)
        return only->declared.shape.dims[0];
    return nns_paddle_input(l, "AxesTensorList") ? 1 : -1;
}

/* Paddle inserts the axes one after another, so each counts the earlier ones but no later one. */
static nns_value *unsqueeze(nns_paddle_lowering *l)
{
    int64_t count = count_new_axes(l);
    if (count < 0 || count > NNS_MAX_RANK) {
        NNS_PADDLE_REFUSE(l, "an open number of axes, or more than %d", NNS_MAX_RANK);
        return NULL;
    }
    nns_value *axes = nns_paddle_list(l, "AxesTensorList", "AxesTensor", "axes");
    nns_value *x = nns_paddle_input(l, "X");
    for (int64_t i = 0; i < count; i++)
        x = NNS_EMIT(l->b, &nns_op_unsqueeze, NULL, x,
                     count == 1 ? axes : nns_emit_range_of(l->b, axes, i, i + 1));
    return x;
}

static nns_value *transpose(nns_paddle_lowering *l)
{
    return nns_emit_transpose(l->b, nns_paddle_input(l, "X"),
                              nns_paddle_list(l, NULL, NULL, "axis"));
}

static nns_value *concat(nns_paddle_lowering *l)
{
    nns_value_list parts = nns_paddle_inputs(l, "X");
    /* Older Paddle gave [1] where it now gives a scalar, and its files join such results. */
    for (size_t i = 0; i < parts.count; i++)
        if (nns_shape_equal(&parts.items[i]->declared.shape, &(nns_shape){1, {1}}))
            parts.items[i] = nns_emit_as_vector(l->b, parts.items[i]);
    return nns_emit_concat(l->b, parts.items, parts.count,
                           nns_paddle_axis(l, "AxisTensor", "axis"));
}

static nns_value *stack(nns_paddle_lowering *l)
{
    int64_t axis = nns_paddle_integer(l, "axis", 0);
    nns_value_list parts = nns_paddle_inputs(l, "X");
    for (size_t i = 0; i < parts.count; i++)
        parts.items[i] = nns_emit_unsqueeze(l->b, parts.items[i], axis);
    return nns_emit_concat(l->b, parts.items, parts.count, axis);
}

static void split_into_results(nns_paddle_lowering *l, int64_t axis, nns_value *sizes)
{
    nns_value *inputs[] = {nns_paddle_input(l, "X"), sizes};
    nns_value **parts = nns_builder_emit(l->b, &nns_op_split, &(nns_axis_attributes){axis}, inputs,
                                         NNS_COUNT(inputs), l->output_count);
    nns_paddle_give(l, parts, l->output_count);
}

static nns_value *split(nns_paddle_lowering *l)
{
    int64_t equal_parts = nns_paddle_integer(l, "num", 0);
    if (equal_parts > 0 && (size_t)equal_parts != l->output_count)
        NNS_PADDLE_REJECT(l, "it makes %" PRId64 " parts for %zu outputs", equal_parts,
                          l->output_count);
    nns_value *sizes =
        equal_parts > 0 ? NULL : nns_paddle_list(l, "SectionsTensorList", NULL, "sections");
    split_into_results(l, nns_paddle_axis(l, "AxisTensor", "axis"), sizes);
    return l->results[0];
}

static nns_value *unstack(nns_paddle_lowering *l)
{
    int64_t axis = nns_paddle_integer(l, "axis", 0);
    nns_value *ones = nns_emit_expand(l->b, nns_emit_scalar(l->b, NNS_INT64, 1),
                                      NNS_INTEGERS(l->b, (int64_t)l->output_count));
    split_into_results(l, axis, ones);
    for (size_t i = 0; i < l->output_count; i++)
        l->results[i] = nns_emit_squeeze(l->b, l->results[i], axis);
    return l->results[0];
}

static nns_value *meshgrid(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value_list lines = nns_paddle_inputs(l, "X");
    if (lines.count != l->output_count || lines.count > NNS_MAX_RANK) {
        NNS_PADDLE_REFUSE(l, "%zu inputs for %zu outputs", lines.count, l->output_count);
        return NULL;
    }
    nns_value *lengths[NNS_MAX_RANK];
    for (size_t i = 0; i < lines.count; i++)
        lengths[i] = nns_emit_shape(b, nns_emit_as_vector(b, lines.items[i]));
    nns_value *grid = nns_emit_concat(b, lengths, lines.count, 0);
    int64_t column[NNS_MAX_RANK] = {-1, 1, 1, 1, 1, 1, 1, 1};
    for (size_t i = 0; i < lines.count; i++) {
        nns_value *line = NNS_EMIT(b, &nns_op_reshape, NULL, lines.items[i],
                                   nns_emit_integers(b, column, lines.count - i));
        l->results[i] = nns_emit_expand(b, line, grid);
    }
    return l->results[0];
}

/* Applies a rearrangement of [batch, channels, height, width] to X, in the file's layout. */
static nns_value *rearrange(nns_paddle_lowering *l, const char *factor,
                            nns_value *(*emit)(nns_builder *b, nns_value *x, int64_t factor))
{
    nns_value *x = nns_paddle_input(l, "X");
    int64_t by = nns_paddle_bounded(l, factor, 1, 1, INT32_MAX);
    if (!nns_paddle_is_channels_last(l, "data_format"))
        return emit(l->b, x, by);
    return nns_emit_channels_last(l->b, emit(l->b, nns_emit_channels_first(l->b, x, 2), by), 2);
}

static nns_value *interleave_groups(nns_builder *b, nns_value *x, int64_t groups)
{
    x = NNS_EMIT(b, &nns_op_reshape, NULL, nns_emit_unsqueeze(b, x, 1),
                 NNS_INTEGERS(b, 0, groups, -1, 0, 0));
    x = nns_emit_transpose(b, x, NNS_INTEGERS(b, 0, 2, 1, 3, 4));
    return nns_emit_flatten(b, x, 1, 2);
}

static nns_value *spread_channels(nns_builder *b, nns_value *x, int64_t side)
{
    x = NNS_EMIT(b, &nns_op_unsqueeze, NULL, x, NNS_INTEGERS(b, 2, 3));
    x = NNS_EMIT(b, &nns_op_reshape, NULL, x, NNS_INTEGERS(b, 0, -1, side, side, 0, 0));
    x = nns_emit_transpose(b, x, NNS_INTEGERS(b, 0, 1, 4, 2, 5, 3));
    return nns_emit_flatten(b, nns_emit_flatten(b, x, 4, 5), 2, 3);
}

static nns_value *shuffle_channel(nns_paddle_lowering *l)
{
    return rearrange(l, "group", interleave_groups);
}

static nns_value *channel_shuffle(nns_paddle_lowering *l)
{
    return rearrange(l, "groups", interleave_groups);
}

static nns_value *pixel_shuffle(nns_paddle_lowering *l)
{
    return rearrange(l, "upscale_factor", spread_channels);
}

const nns_paddle_rule nns_paddle_shape_rules[] = {
    {"assign", assign, 0, {"X"}, "Out"},
    {"shape", shape, NNS_INT32, {"Input"}, "Out"},
    {"shape64", shape, NNS_INT64, {"Input"}, "Out"},
    {"size", size, 0, {"Input"}, "Out"},
    {"meshgrid", meshgrid, 0, {"+X"}, "+Out"},
    {"reshape", reshape, 0, {"X", "?Shape", "*ShapeTensor"}, "Out"},
    {"reshape2", reshape, 0, {"X", "?Shape", "*ShapeTensor"}, "Out"},
    {"flatten", flatten, 0, {"X"}, "Out"},
    {"flatten2", flatten, 0, {"X"}, "Out"},
    {"flatten_contiguous_range", flatten_range, 0, {"X"}, "Out"},
    {"squeeze", squeeze, 0, {"X"}, "Out"},
    {"squeeze2", squeeze, 0, {"X"}, "Out"},
    {"unsqueeze", unsqueeze, 0, {"X", "?AxesTensor", "*AxesTensorList"}, "Out"},
    {"unsqueeze2", unsqueeze, 0, {"X", "?AxesTensor", "*AxesTensorList"}, "Out"},
    {"transpose", transpose, 0, {"X"}, "Out"},
    {"transpose2", transpose, 0, {"X"}, "Out"},
    {"concat", concat, 0, {"+X", "?AxisTensor"}, "Out"},
    {"stack", stack, 0, {"+X"}, "Y"},
    {"split", split, 0, {"X", "?AxisTensor", "*SectionsTensorList"}, "+Out"},
    {"unstack", unstack, 0, {"X"}, "+Y"},
    {"unbind", unstack, 0, {"X"}, "+Out"},
    {"shuffle_channel", shuffle_channel, 0, {"X"}, "Out"},
    {"channel_shuffle", channel_shuffle, 0, {"X"}, "Out"},
    {"pixel_shuffle", pixel_shuffle, 0, {"X"}, "Out"},
    {0},
};
