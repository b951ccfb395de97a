/* Operators that move or mask elements by their coordinates. */
#include "formats/formulas.h"
#include "formats/onnx/lowering.h"

#include "formats/positions.h"
#include "ops/scatter.h"

enum {
    ELEMENTS,
    TUPLES
};

static nns_value *pick(nns_onnx_lowering *l)
{
    nns_addressing addressing = {.tuples = l->variant == TUPLES};
    addressing.axis = nns_onnx_integer(l, addressing.tuples ? "batch_dims" : "axis", 0);
    return NNS_EMIT(l->b, &nns_op_pick, &addressing, nns_onnx_input(l, 0), nns_onnx_input(l, 1));
}

static nns_value *scatter(nns_onnx_lowering *l)
{
    int choice = NNS_ONNX_CHOICE(l, "reduction", "none", "add", "mean", "mul", "min", "max");
    static const nns_reduction reductions[] = {NNS_REDUCE_SUM, NNS_REDUCE_MEAN, NNS_REDUCE_PRODUCT,
                                               NNS_REDUCE_MIN, NNS_REDUCE_MAX};
    nns_scatter_attributes attributes = {
        .addressing = {l->variant == TUPLES,
                       l->variant == TUPLES ? 0 : nns_onnx_integer(l, "axis", 0)},
        .reduces = choice > 0,
        .reduction = reductions[nns_max(choice - 1, 0)],
    };
    return NNS_EMIT(l->b, &nns_op_scatter, &attributes, nns_onnx_input(l, 0), nns_onnx_input(l, 1),
                    nns_onnx_input(l, 2));
}

/* Writes each sequence of a batch into its cache, from that sequence's own position on. */
static nns_value *tensor_scatter(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    int64_t axis = nns_onnx_integer(l, "axis", -2);
    nns_value *cache = nns_onnx_input(l, 0), *update = nns_onnx_input(l, 1);
    nns_value *places = nns_emit_positions(b, update, axis), *starts = nns_onnx_input(l, 2);
    if (starts)
        places = nns_emit_binary(b, NNS_ADD, places, nns_emit_along(b, starts, update, 0));
    if (NNS_ONNX_CHOICE(l, "mode", "linear", "circular"))
        places = nns_emit_binary(b, NNS_MODULO, places, nns_emit_length(b, cache, axis));
    return NNS_EMIT(b, &nns_op_scatter, &(nns_scatter_attributes){.addressing.axis = axis}, cache,
                    nns_emit_expanded_like(b, places, update), update);
}

static nns_value *reverse_sequence(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    int64_t time = nns_onnx_bounded(l, "time_axis", 0, 0, 1);
    if (nns_onnx_bounded(l, "batch_axis", 1, 0, 1) == time)
        NNS_ONNX_REJECT(l, "batch_axis and time_axis are the same");
    nns_value *x = nns_onnx_input(l, 0);
    return nns_emit_reversed_sequences(b, x, nns_onnx_input(l, 1), time, 1 - time);
}

/* An index outside the depth marks nothing. */
static nns_value *one_hot(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    int64_t axis = nns_onnx_integer(l, "axis", -1);
    nns_value *depth =
        nns_emit_cast(b, nns_emit_as_vector(b, nns_onnx_scalar_input(l, 1)), NNS_INT64);
    depth = nns_emit_within(b, "depth", depth, 1, NULL);
    nns_value *indices =
        nns_emit_unsqueeze(b, nns_emit_cast(b, nns_onnx_input(l, 0), NNS_INT64), axis);
    nns_value *from_end = nns_emit_binary(b, NNS_LESS, indices, NNS_INTEGERS(b, 0));
    indices = nns_emit_where(b, from_end, nns_emit_binary(b, NNS_ADD, indices, depth), indices);
    nns_value *classes = nns_emit_along(b, nns_emit_count_up(b, depth), indices, axis);
    nns_value *values = nns_emit_reshape(b, nns_onnx_input(l, 2), NNS_INTEGERS(b, 2));
    return nns_emit_where(b, nns_emit_binary(b, NNS_EQUAL, classes, indices),
                          nns_emit_range_of(b, values, 1, 2), nns_emit_range_of(b, values, 0, 1));
}

static nns_value *triangle(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = nns_onnx_input(l, 0), *k = nns_onnx_scalar_input(l, 1);
    nns_function side = nns_onnx_flag(l, "upper", true) ? NNS_GREATER_EQUAL : NNS_LESS_EQUAL;
    return nns_emit_triangle(b, x, nns_onnx_type(l, 0), side, k ? k : NNS_INTEGERS(b, 0));
}

static nns_value *eye_like(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    l->types[0] = nns_onnx_dtype(l, "dtype", l->types[0]);
    nns_value *k = NNS_INTEGERS(b, nns_onnx_integer(l, "k", 0));
    nns_value *marks =
        nns_emit_binary(b, NNS_EQUAL, nns_emit_diagonals(b, nns_onnx_input(l, 0)), k);
    return nns_emit_cast(b, marks, nns_onnx_working_type(l->types[0]));
}

/* Before opset 13, the axes from `axis` on count as one. */
static nns_value *hardmax(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    bool merges = l->opset < 13;
    int64_t axis = nns_onnx_integer(l, "axis", merges ? 1 : -1);
    nns_value *x = nns_onnx_input(l, 0), *lines = merges ? nns_emit_flatten(b, x, axis, -1) : x;
    nns_arg_extreme_attributes largest = {merges ? -1 : axis, .keep_dims = true};
    nns_value *marks = nns_emit_binary(b, NNS_EQUAL, nns_emit_positions(b, lines, largest.axis),
                                       NNS_EMIT(b, &nns_op_arg_extreme, &largest, lines));
    return nns_emit_shaped_like(b, nns_emit_cast(b, marks, nns_onnx_type(l, 0)), x);
}

const nns_onnx_rule nns_onnx_scatter_rules[] = {
    {"GatherElements", 11, pick, ELEMENTS, 2, 2, "0"},
    {"GatherND", 11, pick, TUPLES, 2, 2, "0"},
    {"Scatter", 9, scatter, ELEMENTS, 3, 3, "0"},
    {"ScatterElements", 11, scatter, ELEMENTS, 3, 3, "0"},
    {"ScatterND", 11, scatter, TUPLES, 3, 3, "0"},
    {"TensorScatter", 24, tensor_scatter, 0, 2, 3, "0"},
    {"ReverseSequence", 10, reverse_sequence, 0, 2, 2, "0"},
    {"OneHot", 9, one_hot, 0, 3, 3, "2"},
    {"Trilu", 14, triangle, 0, 1, 2, "0"},
    {"com.microsoft.Trilu", 1, triangle, 0, 1, 2, "0"},
    {"EyeLike", 9, eye_like, 0, 1, 1, "0"},
    {"Hardmax", 1, hardmax, 0, 1, 1, "0"},
    {0},
};
