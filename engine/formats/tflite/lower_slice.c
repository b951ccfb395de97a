/* Operators that cut tensors, or pad them. */
#include "formats/tflite/lowering.h"
#include "ops/concat.h"
#include "ops/gather.h"
#include "ops/reshape.h"
#include "ops/stride.h"

static nns_value *wide_list(nns_tflite_lowering *l, size_t index)
{
    return nns_emit_cast(l->b, nns_tflite_list(l, index), NNS_INT64);
}

static nns_value *slice(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *starts = wide_list(l, 1), *sizes = wide_list(l, 2);
    nns_value *ends = nns_emit_binary(b, NNS_ADD, starts, sizes);
    nns_value *is_open = nns_emit_binary(b, NNS_LESS, sizes, NNS_INTEGERS(b, 0));
    ends = nns_emit_where(b, is_open, NNS_INTEGERS(b, INT64_MAX), ends);
    return NNS_EMIT(b, &nns_op_slice, NULL, l->inputs[0], starts, ends);
}

/* ---- STRIDED_SLICE. With the new axes put in first, each entry but the ellipsis has an axis. */

typedef struct entries {
    int count;
    int ellipsis; /* its entry, or `count` */
} entries;

/* The entries in a mask: their numbers, or else their axes. NULL if there are none. */
static nns_value *list_entries(nns_builder *b, entries e, int64_t mask, bool as_axes)
{
    int64_t list[NNS_MAX_RANK];
    size_t count = 0;
    for (int i = 0; i < e.count; i++)
        if ((uint64_t)mask >> i & 1 && i != e.ellipsis)
            list[count++] = as_axes && i > e.ellipsis ? i - e.count : i;
    return count ? nns_emit_integers(b, list, count) : NULL;
}

/* `forced` for the entries in a mask, and `given` for the others. */
static nns_value *masked(nns_builder *b, entries e, int64_t mask, nns_value *forced,
                         nns_value *given)
{
    nns_value *flags = nns_builder_add_constant(b, NNS_BOOL, &(nns_shape){1, {e.count}});
    for (int i = 0; flags && i < e.count; i++)
        nns_tensor_set_integer(&flags->constant, i, (int64_t)((uint64_t)mask >> i & 1));
    return nns_emit_where(b, flags, forced, given);
}

static nns_value *cut_entries(nns_tflite_lowering *l, entries e, nns_value *x, int64_t cut,
                              int64_t shrunk)
{
    nns_builder *b = l->b;
    nns_value *starts = wide_list(l, 1), *ends = wide_list(l, 2), *steps = wide_list(l, 3);
    nns_value *which = list_entries(b, e, cut, false);
    if (!which)
        return x;
    nns_value *zero = NNS_INTEGERS(b, 0), *one = NNS_INTEGERS(b, 1);
    nns_value *least = NNS_INTEGERS(b, INT64_MIN), *most = NNS_INTEGERS(b, INT64_MAX);
    if (nns_tflite_integer(l, "offset"))
        ends = nns_emit_binary(b, NNS_ADD, starts, ends);
    steps = masked(b, e, shrunk, one, steps);
    nns_value *rises = nns_emit_binary(b, NNS_GREATER, steps, zero);
    starts = masked(b, e, nns_tflite_integer(l, "begin_mask"), nns_emit_where(b, rises, zero, most),
                    starts);
    ends = masked(b, e, nns_tflite_integer(l, "end_mask"), nns_emit_where(b, rises, most, least),
                  ends);
    nns_value *next = nns_emit_binary(b, NNS_ADD, starts, one);
    nns_value *is_last = nns_emit_binary(b, NNS_EQUAL, next, zero);
    ends = masked(b, e, shrunk, nns_emit_where(b, is_last, most, next), ends);
    nns_value *inputs[] = {x, starts, ends, list_entries(b, e, cut, true), steps};
    for (size_t i = 1; i < NNS_COUNT(inputs); i++)
        inputs[i] = i == 3 ? inputs[i] : nns_emit_gather(b, inputs[i], which, 0);
    return nns_emit(b, &nns_op_slice, NULL, inputs, NNS_COUNT(inputs));
}

static nns_value *strided_slice(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    const nns_shape *starts = &nns_tflite_input_tensor(l, 1)->shape;
    if (starts->rank != 1 || starts->dims[0] < 0 || starts->dims[0] > NNS_MAX_RANK) {
        NNS_TFLITE_REFUSE(l, "starts of shape %s", nns_shape_format(starts).text);
        return NULL;
    }
    entries e = {(int)starts->dims[0], 0};
    while (e.ellipsis < e.count &&
           !((uint64_t)nns_tflite_integer(l, "ellipsis_mask") >> e.ellipsis & 1))
        e.ellipsis++;
    int64_t added = nns_tflite_integer(l, "new_axis_mask");
    int64_t shrunk = nns_tflite_integer(l, "shrink_axis_mask") & ~added;
    nns_value *x = l->inputs[0], *axes = list_entries(b, e, added, true);
    x = axes ? NNS_EMIT(b, &nns_op_unsqueeze, NULL, x, axes) : x;
    x = cut_entries(l, e, x, ~added, shrunk);
    axes = list_entries(b, e, shrunk, true);
    nns_squeeze_attributes strict = {true};
    return axes ? NNS_EMIT(b, &nns_op_squeeze, &strict, x, axes) : x;
}

static nns_value *reverse(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *axes = wide_list(l, 1), *back = nns_emit_affine(b, axes, 0, -1);
    nns_value *ends = nns_emit_binary(b, NNS_MINIMUM, back, NNS_INTEGERS(b, INT64_MIN));
    return NNS_EMIT(b, &nns_op_slice, NULL, l->inputs[0], back, ends, axes, back);
}

/* ---- Splits ---- */

static nns_value *split_along(nns_tflite_lowering *l, nns_value *x, nns_value *sizes, int64_t axis)
{
    nns_value *inputs[] = {x, sizes};
    return nns_tflite_take_results(l, nns_builder_emit(l->b, &nns_op_split,
                                                       &(nns_axis_attributes){axis}, inputs,
                                                       NNS_COUNT(inputs), l->output_count));
}

static nns_value *split(nns_tflite_lowering *l)
{
    return split_along(l, l->inputs[1], NULL, nns_tflite_fixed_integer(l, 0, "axis"));
}

static nns_value *split_by_sizes(nns_tflite_lowering *l)
{
    return split_along(l, l->inputs[0], nns_tflite_list(l, 1),
                       nns_tflite_fixed_integer(l, 2, "axis"));
}

static nns_value *unpack(nns_tflite_lowering *l)
{
    int64_t axis = nns_tflite_integer(l, "axis");
    nns_squeeze_attributes strict = {true};
    split_along(l, l->inputs[0], NULL, axis);
    for (size_t i = 0; i < l->output_count; i++)
        l->results[i] =
            NNS_EMIT(l->b, &nns_op_squeeze, &strict, l->results[i], NNS_INTEGERS(l->b, axis));
    return l->results[0];
}

/* ---- Padding ---- */

static nns_value *pad(nns_tflite_lowering *l)
{
    nns_pad_attributes attributes = {(nns_pad_mode)l->variant, nns_tflite_stored_zero(l)};
    if (nns_tflite_integer(l, "mode"))
        attributes.mode = NNS_PAD_SYMMETRIC;
    return NNS_EMIT(l->b, &nns_op_pad, &attributes, l->inputs[0], nns_tflite_edges(l, 1),
                    nns_tflite_input(l, 2));
}

const nns_tflite_rule nns_tflite_slice_rules[] = {
    {NNS_TFLITE_SLICE, slice, 0, 3, 3, "0"},
    {NNS_TFLITE_STRIDED_SLICE, strided_slice, 0, 4, 4, "0"},
    {NNS_TFLITE_REVERSE_V2, reverse, 0, 2, 2, "0"},
    {NNS_TFLITE_SPLIT, split, 0, 2, 2, "11+"},
    {NNS_TFLITE_SPLIT_V, split_by_sizes, 0, 3, 3, "00+"},
    {NNS_TFLITE_UNPACK, unpack, 0, 1, 1, "00+"},
    {NNS_TFLITE_PAD, pad, NNS_PAD_CONSTANT, 2, 3, "0"},
    {NNS_TFLITE_PADV2, pad, NNS_PAD_CONSTANT, 2, 3, "0"},
    {NNS_TFLITE_MIRROR_PAD, pad, NNS_PAD_REFLECT, 2, 2, "0"},
    {0},
};
