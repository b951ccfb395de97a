/* Operators that pick, repeat or pad elements. */
#include "formats/formulas.h"
#include "formats/paddle/lowering.h"

#include "ops/gather.h"
#include "ops/reshape.h"
#include "ops/scatter.h"
#include "ops/stride.h"

static nns_value *equals(nns_builder *b, nns_value *integers, int64_t number)
{
    return nns_emit_binary(b, NNS_EQUAL, integers, NNS_INTEGERS(b, number));
}

/* x[i] is written as the range from i to i + 1. For an i of -1, that must reach the end. */
static nns_value *open_end_of_last(nns_paddle_lowering *l, nns_value *starts, nns_value *ends)
{
    nns_builder *b = l->b;
    nns_value *is_last = nns_emit_binary(b, NNS_AND, equals(b, starts, -1), equals(b, ends, 0));
    return nns_emit_where(b, is_last, NNS_INTEGERS(b, INT64_MAX), ends);
}

static nns_value *cut(nns_paddle_lowering *l, nns_value *x, nns_value *steps, const char *dropping)
{
    nns_builder *b = l->b;
    nns_value *starts = nns_paddle_list(l, "StartsTensor", "StartsTensorList", "starts");
    nns_value *ends = nns_paddle_list(l, "EndsTensor", "EndsTensorList", "ends");
    nns_attribute dropped = nns_paddle_integers(l, dropping);
    if (dropped.count && ends && !ends->constant.data)
        ends = open_end_of_last(l, starts, ends);
    nns_value *y = NNS_EMIT(b, &nns_op_slice, NULL, x, starts, ends,
                            nns_paddle_list(l, NULL, NULL, "axes"), steps);
    if (!dropped.count)
        return y;
    return NNS_EMIT(b, &nns_op_squeeze, NULL, y,
                    nns_emit_integers(b, dropped.integers, dropped.count));
}

static nns_value *slice(nns_paddle_lowering *l)
{
    bool is_strided = l->variant;
    nns_value *steps =
        is_strided ? nns_paddle_list(l, "StridesTensor", "StridesTensorList", "strides") : NULL;
    return cut(l, nns_paddle_input(l, "Input"), steps, "decrease_axis");
}

/* Slices a tensor of x's own element numbers, to learn which ones to write. */
static nns_value *set_value(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    if (nns_paddle_integers(l, "none_axes").count)
        NNS_PADDLE_REFUSE(l, "None among the indices");
    nns_value *x = nns_paddle_input(l, "Input"), *value = nns_paddle_input(l, "ValueTensor");
    if (!value)
        value = nns_paddle_listed_values(l, nns_paddle_type_of(x));
    nns_value *flat = nns_emit_as_vector(b, x), *shape = nns_emit_shape(b, x);
    nns_value *places = nns_emit_count_up(b, nns_emit_shape(b, flat));
    places = NNS_EMIT(b, &nns_op_reshape, NULL, places, shape);
    nns_value *steps = nns_paddle_list(l, "StepsTensorList", NULL, "steps");
    places = cut(l, places, steps, "decrease_axes");
    value = nns_emit_expanded_like(b, value, places);
    places = nns_emit_as_vector(b, places);
    flat = nns_emit_replace(b, flat, places, nns_emit_as_vector(b, value));
    return NNS_EMIT(b, &nns_op_reshape, NULL, flat, shape);
}

static nns_value *flip(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_attribute axes = nns_paddle_integers(l, "axis");
    nns_value *x = nns_paddle_input(l, "X");
    for (size_t i = 0; i < axes.count; i++)
        x = nns_emit_reversed(b, x, axes.integers[i]);
    return x;
}

static nns_value *gather(nns_paddle_lowering *l)
{
    nns_value *indices = nns_paddle_input(l, "Index");
    /* Paddle reads a column of indices as a vector. */
    if (indices->declared.shape.rank == 2)
        indices = nns_emit_squeeze(l->b, indices, 1);
    return nns_emit_gather(l->b, nns_paddle_input(l, "X"), indices,
                           nns_paddle_axis(l, "Axis", "axis"));
}

static nns_value *index_select(nns_paddle_lowering *l)
{
    return nns_emit_gather(l->b, nns_paddle_input(l, "X"),
                           nns_emit_as_vector(l->b, nns_paddle_input(l, "Index")),
                           nns_paddle_integer(l, "dim", 0));
}

static nns_value *lookup_table(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *table = nns_paddle_input(l, "W");
    nns_value *ids = nns_paddle_input(l, "Ids");
    bool ids_end_in_one = l->variant;
    if (ids_end_in_one)
        ids = nns_emit_squeeze(b, ids, -1);
    nns_value *rows = nns_emit_gather(b, table, ids, 0);
    int64_t padding = nns_paddle_integer(l, "padding_idx", -1);
    if (padding == -1)
        return rows;
    nns_value *column = nns_emit_unsqueeze(b, nns_emit_cast(b, ids, NNS_INT64), -1);
    return nns_emit_where(b, equals(b, column, padding),
                          nns_emit_scalar(b, nns_paddle_type_of(table), 0), rows);
}

static nns_value *tile(nns_paddle_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_tile, NULL, nns_paddle_input(l, "X"),
                    nns_paddle_list(l, "RepeatTimes", "repeat_times_tensor", "repeat_times"));
}

/* The first expand repeats, as tile does. */
static nns_value *expand(nns_paddle_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_tile, NULL, nns_paddle_input(l, "X"),
                    nns_paddle_list(l, "ExpandTimes", "expand_times_tensor", "expand_times"));
}

static nns_value *expand_to(nns_paddle_lowering *l, nns_value *shape)
{
    nns_expand_attributes attributes = {.minus_one_keeps = true};
    return NNS_EMIT(l->b, &nns_op_expand, &attributes, nns_paddle_input(l, "X"), shape);
}

static nns_value *expand_v2(nns_paddle_lowering *l)
{
    return expand_to(l, nns_paddle_list(l, "Shape", "expand_shapes_tensor", "shape"));
}

static nns_value *expand_as(nns_paddle_lowering *l)
{
    nns_value *like = nns_paddle_input(l, "Y");
    nns_value *shape =
        like ? nns_emit_shape(l->b, like) : nns_paddle_list(l, NULL, NULL, "target_shape");
    return expand_to(l, shape);
}

/* `pairs` is a matrix with a row for each axis of X: the cells before it, and those after. */
static nns_value *emit_pad(nns_paddle_lowering *l, const nns_pad_attributes *attributes,
                           nns_value *pairs)
{
    return NNS_EMIT(l->b, &nns_op_pad, attributes, nns_paddle_input(l, "X"),
                    nns_emit_edges(l->b, pairs));
}

static nns_value *read_pairs(nns_paddle_lowering *l, int64_t count)
{
    return NNS_EMIT(l->b, &nns_op_reshape, NULL, nns_paddle_list(l, "Paddings", NULL, "paddings"),
                    NNS_INTEGERS(l->b, count, 2));
}

/* Adds rows of zeros for the batch and the channels. */
static nns_value *pairs_of_all_axes(nns_paddle_lowering *l, nns_value *spatial)
{
    int64_t after = nns_paddle_is_channels_last(l, "data_format");
    return NNS_EMIT(l->b, &nns_op_pad, NULL, spatial, NNS_INTEGERS(l->b, 2 - after, 0, after, 0));
}

static nns_value *pad(nns_paddle_lowering *l)
{
    nns_pad_attributes attributes = {NNS_PAD_CONSTANT, nns_paddle_real(l, "pad_value", 0)};
    return emit_pad(l, &attributes, read_pairs(l, -1));
}

static nns_value *pad2d(nns_paddle_lowering *l)
{
    static const nns_pad_mode modes[] = {NNS_PAD_CONSTANT, NNS_PAD_REFLECT, NNS_PAD_EDGE};
    nns_pad_attributes attributes = {
        .mode = modes[NNS_PADDLE_CHOICE(l, "mode", "constant", "reflect", "edge")],
        .value = nns_paddle_real(l, "pad_value", 0),
    };
    return emit_pad(l, &attributes, pairs_of_all_axes(l, read_pairs(l, 2)));
}

static nns_value *pad3d(nns_paddle_lowering *l)
{
    static const nns_pad_mode modes[] = {NNS_PAD_CONSTANT, NNS_PAD_REFLECT, NNS_PAD_EDGE,
                                         NNS_PAD_WRAP};
    nns_pad_attributes attributes = {
        .mode = modes[NNS_PADDLE_CHOICE(l, "mode", "constant", "reflect", "replicate", "circular")],
        .value = nns_paddle_real(l, "value", 0),
    };
    /* Its pairs start with the last axis. */
    nns_value *pairs = nns_emit_gather(l->b, read_pairs(l, 3), NNS_INTEGERS(l->b, 2, 1, 0), 0);
    return emit_pad(l, &attributes, pairs_of_all_axes(l, pairs));
}

#define SLICE_INPUTS "Input", "?StartsTensor", "?EndsTensor", "*StartsTensorList", "*EndsTensorList"

const nns_paddle_rule nns_paddle_index_rules[] = {
    {"slice", slice, false, {SLICE_INPUTS}, "Out"},
    {"strided_slice", slice, true, {SLICE_INPUTS, "?StridesTensor", "*StridesTensorList"}, "Out"},
    {"set_value", set_value, 0, {SLICE_INPUTS, "*StepsTensorList", "?ValueTensor"}, "Out"},
    {"flip", flip, 0, {"X"}, "Out"},
    {"gather", gather, 0, {"X", "Index", "?Axis"}, "Out"},
    {"index_select", index_select, 0, {"X", "Index"}, "Out"},
    {"lookup_table", lookup_table, true, {"W", "Ids"}, "Out"},
    {"lookup_table_v2", lookup_table, false, {"W", "Ids"}, "Out"},
    {"tile", tile, 0, {"X", "?RepeatTimes", "*repeat_times_tensor"}, "Out"},
    {"expand", expand, 0, {"X", "?ExpandTimes", "*expand_times_tensor"}, "Out"},
    {"expand_v2", expand_v2, 0, {"X", "?Shape", "*expand_shapes_tensor"}, "Out"},
    {"expand_as_v2", expand_as, 0, {"X", "?Y"}, "Out"},
    {"pad", pad, 0, {"X"}, "Out"},
    {"pad2d", pad2d, 0, {"X", "?Paddings"}, "Out"},
    {"pad3d", pad3d, 0, {"X", "?Paddings"}, "Out"},
    {0},
};
