/* Operators that read, write or choose elements by their coordinates. */
#include "formats/formulas.h"
#include "formats/positions.h"
#include "formats/tflite/lowering.h"
#include "ops/cumulate.h"
#include "ops/elementwise.h"
#include "ops/scatter.h"
#include "ops/stride.h"

#include <float.h>

static int declared_rank(const nns_tflite_lowering *l, size_t index)
{
    return nns_tflite_input_tensor(l, index)->shape.rank;
}

/* Swaps the axes from `first` up to `middle` with those from there up to `end`. */
static nns_value *swap_axes(nns_builder *b, nns_value *x, int rank, int first, int middle, int end)
{
    int64_t order[NNS_MAX_RANK];
    for (int i = 0; i < rank; i++)
        order[i] = i < first || i >= end ? i : first + (i - first + middle - first) % (end - first);
    return nns_emit_transpose(b, x, nns_emit_integers(b, order, (size_t)rank));
}

/* With the axis moved up to the shared ones, each index is a tuple of one. */
static nns_value *gather_in_batches(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    int rank = declared_rank(l, 0), index_rank = declared_rank(l, 1);
    int axis = (int)nns_tflite_bounded(l, "axis", -rank, rank - 1);
    int shared = (int)nns_tflite_bounded(l, "batch_dims", -index_rank, index_rank);
    axis += axis < 0 ? rank : 0;
    shared += shared < 0 ? index_rank : 0;
    int result_rank = rank - 1 + index_rank - shared;
    if (shared > axis || result_rank > NNS_MAX_RANK)
        NNS_TFLITE_REFUSE(l, "axis %d and batch_dims %d at these ranks", axis, shared);
    if (nns_tflite_stopped(l))
        return NULL;
    nns_value *x = swap_axes(b, l->inputs[0], rank, shared, axis, axis + 1);
    nns_value *picked = NNS_EMIT(b, &nns_op_pick, &((nns_addressing){true, shared}), x,
                                 nns_emit_unsqueeze(b, nns_tflite_list(l, 1), -1));
    return swap_axes(b, picked, result_rank, shared, index_rank, index_rank + axis - shared);
}

static nns_value *gather(nns_tflite_lowering *l)
{
    if (nns_tflite_integer(l, "batch_dims"))
        return gather_in_batches(l);
    return nns_emit_gather(l->b, l->inputs[0], nns_tflite_list(l, 1),
                           nns_tflite_integer(l, "axis"));
}

static nns_value *gather_tuples(nns_tflite_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_pick, &(nns_addressing){.tuples = true}, l->inputs[0],
                    nns_tflite_list(l, 1));
}

/* A quantized table stays small: only the rows that are read become floats. */
static nns_value *look_up(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    const nns_tensor_info *table = &nns_tflite_input_tensor(l, 1)->info;
    nns_value *ids = nns_tflite_list(l, 0), *rows = nns_emit_gather(b, l->inputs[1], ids, 0);
    if (nns_tflite_output_type(l, 0) == table->dtype)
        return rows;
    const nns_quantization *q = table->quantization;
    if (!q || q->axis || nns_tflite_output_type(l, 0) != NNS_FP32) {
        NNS_TFLITE_REFUSE(l, "a table of another type than its output, and no scale for each row");
        return NULL;
    }
    /* TFLite takes the rows as signed, and reads no zero point. */
    if (table->dtype == NNS_UINT8)
        rows = NNS_EMIT(b, &nns_op_bit_cast, &(nns_cast_attributes){NNS_INT8}, rows);
    nns_value *scales = nns_emit_scales(b, q);
    scales = q->count > 1 ? nns_emit_gather(b, scales, ids, 0) : scales;
    return nns_emit_aligned(b, NNS_MULTIPLY, nns_emit_cast(b, rows, NNS_FP32), scales,
                            q->count > 1 ? 0 : -1);
}

static nns_value *scatter_tuples(nns_tflite_lowering *l)
{
    nns_value *zero = nns_emit_scalar(l->b, nns_tflite_input_type(l, 1), 0);
    nns_scatter_attributes sums = {{.tuples = true}, true, NNS_REDUCE_SUM};
    return NNS_EMIT(l->b, &nns_op_scatter, &sums,
                    nns_emit_expand(l->b, zero, nns_tflite_list(l, 2)), nns_tflite_list(l, 0),
                    l->inputs[1]);
}

static nns_value *sparse_to_dense(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *tuples = nns_tflite_list(l, 0);
    if (declared_rank(l, 0) < 2)
        tuples = nns_emit_reshape(b, tuples, NNS_INTEGERS(b, -1, 1));
    nns_value *values = nns_emit_expand(b, l->inputs[2], nns_emit_length(b, tuples, 0));
    return NNS_EMIT(b, &nns_op_scatter, &(nns_scatter_attributes){.addressing.tuples = true},
                    nns_emit_expand(b, l->inputs[3], nns_tflite_list(l, 1)), tuples, values);
}

static double empty_segment(const nns_tflite_lowering *l)
{
    bool is_float = nns_dtype_is_float(nns_tflite_input_type(l, 0));
    if (l->variant == NNS_REDUCE_MIN)
        return is_float ? FLT_MAX : (double)INT32_MAX;
    if (l->variant == NNS_REDUCE_MAX)
        return is_float ? -FLT_MAX : (double)INT32_MIN;
    return l->variant == NNS_REDUCE_PRODUCT;
}

/* Rows with a negative number go to a segment past the last, which is then cut off. */
static nns_value *reduce_segments(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *ids = nns_emit_cast(b, nns_tflite_list(l, 1), NNS_INT64), *count;
    if (l->input_count > 2) {
        count = nns_emit_index_list(b, &l->inputs[2], 1);
    } else {
        count = nns_emit_affine(b, nns_emit_reduce(b, NNS_REDUCE_MAX, ids, NULL, true), 1, 1);
    }
    nns_value *sizes[] = {nns_emit_affine(b, count, 1, 1), nns_emit_shape(b, l->inputs[0])};
    sizes[1] = nns_emit_range_of(b, sizes[1], declared_rank(l, 1), NNS_MAX_RANK);
    nns_value *empty = nns_emit_scalar(b, nns_tflite_input_type(l, 0), empty_segment(l));
    empty = nns_emit_expand(b, empty, nns_emit_concat(b, sizes, NNS_COUNT(sizes), 0));
    ids = nns_emit_binary(b, NNS_MAXIMUM, nns_emit_unsqueeze(b, ids, -1), NNS_INTEGERS(b, -1));
    nns_scatter_attributes attributes = {{.tuples = true}, true, (nns_reduction)l->variant};
    nns_value *segments = NNS_EMIT(b, &nns_op_scatter, &attributes, empty, ids, l->inputs[0]);
    return nns_emit_first(b, segments, count, 0);
}

/* By flat indices, so that in a loop no shape depends on where the slice starts. */
static nns_value *update_slice(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = l->inputs[0], *flat = nns_emit_as_vector(b, x), *update = l->inputs[1];
    nns_value *shape = nns_emit_shape(b, x), *sizes = nns_emit_shape(b, update);
    nns_value *zeros = nns_emit_affine(b, shape, 0, 0);
    nns_value *starts = nns_emit_index_list(b, &l->inputs[2], 1);
    starts =
        nns_emit_binary(b, NNS_MINIMUM, starts, nns_emit_binary(b, NNS_SUBTRACT, shape, sizes));
    starts = nns_emit_binary(b, NNS_MAXIMUM, starts, zeros);
    nns_cumulate_attributes inner = {NNS_CUMULATE_PRODUCT, .exclusive = true, .reverse = true};
    nns_value *strides = NNS_EMIT(b, &nns_op_cumulate, &inner, shape, NNS_INTEGERS(b, 0));
    nns_value *offset = nns_emit_reduce(
        b, NNS_REDUCE_SUM, nns_emit_binary(b, NNS_MULTIPLY, starts, strides), NULL, false);
    nns_value *places = nns_emit_count_up(b, nns_emit_shape(b, flat));
    places = NNS_EMIT(b, &nns_op_slice, NULL, nns_emit_reshape(b, places, shape), zeros, sizes);
    places = nns_emit_binary(b, NNS_ADD, nns_emit_as_vector(b, places), offset);
    return nns_emit_reshape(b, nns_emit_replace(b, flat, places, nns_emit_as_vector(b, update)),
                            shape);
}

static nns_value *one_hot(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    int64_t axis = nns_tflite_integer(l, "axis");
    nns_value *indices = nns_emit_unsqueeze(b, nns_emit_cast(b, l->inputs[0], NNS_INT64), axis);
    nns_value *classes = nns_emit_count_up(b, nns_emit_index_list(b, &l->inputs[1], 1));
    nns_value *is_hot =
        nns_emit_binary(b, NNS_EQUAL, indices, nns_emit_along(b, classes, indices, axis));
    return nns_emit_where(b, is_hot, l->inputs[2], l->inputs[3]);
}

/* The first SELECT lays a vector of conditions along the first axis. */
static nns_value *select_elements(nns_tflite_lowering *l)
{
    nns_value *condition = l->inputs[0];
    if (l->op->code->builtin == NNS_TFLITE_SELECT && declared_rank(l, 0) == 1 &&
        declared_rank(l, 1) > 1)
        condition = nns_emit_along(l->b, condition, l->inputs[1], 0);
    return nns_emit_where(l->b, condition, l->inputs[1], l->inputs[2]);
}

static nns_value *reverse_sequences(nns_tflite_lowering *l)
{
    int64_t time = nns_tflite_bounded(l, "seq_dim", 0, NNS_MAX_RANK);
    int64_t batch = nns_tflite_bounded(l, "batch_dim", 0, NNS_MAX_RANK);
    if (time == batch)
        NNS_TFLITE_REJECT(l, "seq_dim and batch_dim are the same");
    nns_value *lengths = nns_emit_index_list(l->b, &l->inputs[1], 1);
    return nns_emit_reversed_sequences(l->b, l->inputs[0], lengths, time, batch);
}

/* Matrices with other elements on their diagonals. The first operator starts from zeros. */
static nns_value *set_diagonals(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *diagonals = l->inputs[l->input_count - 1], *x = l->inputs[0];
    if (l->input_count == 1) {
        nns_value *sizes[] = {nns_emit_shape(b, x), nns_emit_length(b, x, -1)};
        x = nns_emit_expand(b, nns_emit_scalar(b, nns_tflite_input_type(l, 0), 0),
                            nns_emit_concat(b, sizes, NNS_COUNT(sizes), 0));
    }
    nns_value *updates = nns_emit_unsqueeze(b, diagonals, -1);
    nns_value *columns = nns_emit_expanded_like(b, nns_emit_positions(b, updates, -2), updates);
    return NNS_EMIT(b, &nns_op_scatter, &(nns_scatter_attributes){.addressing.axis = -1}, x,
                    columns, updates);
}

const nns_tflite_rule nns_tflite_gather_rules[] = {
    {NNS_TFLITE_GATHER, gather, 0, 2, 2, "0"},
    {NNS_TFLITE_GATHER_ND, gather_tuples, 0, 2, 2, "0"},
    {NNS_TFLITE_EMBEDDING_LOOKUP, look_up, 0, 2, 2, "*"},
    {NNS_TFLITE_SCATTER_ND, scatter_tuples, 0, 3, 3, "1"},
    {NNS_TFLITE_SPARSE_TO_DENSE, sparse_to_dense, 0, 4, 4, "2"},
    {NNS_TFLITE_SEGMENT_SUM, reduce_segments, NNS_REDUCE_SUM, 2, 2, "0"},
    {NNS_TFLITE_UNSORTED_SEGMENT_SUM, reduce_segments, NNS_REDUCE_SUM, 3, 3, "0"},
    {NNS_TFLITE_UNSORTED_SEGMENT_PROD, reduce_segments, NNS_REDUCE_PRODUCT, 3, 3, "0"},
    {NNS_TFLITE_UNSORTED_SEGMENT_MIN, reduce_segments, NNS_REDUCE_MIN, 3, 3, "0"},
    {NNS_TFLITE_UNSORTED_SEGMENT_MAX, reduce_segments, NNS_REDUCE_MAX, 3, 3, "0"},
    {NNS_TFLITE_DYNAMIC_UPDATE_SLICE, update_slice, 0, 3, 3, "0"},
    {NNS_TFLITE_ONE_HOT, one_hot, 0, 4, 4, "2"},
    {NNS_TFLITE_SELECT, select_elements, 0, 3, 3, "1"},
    {NNS_TFLITE_SELECT_V2, select_elements, 0, 3, 3, "1"},
    {NNS_TFLITE_REVERSE_SEQUENCE, reverse_sequences, 0, 2, 2, "0"},
    {NNS_TFLITE_MATRIX_DIAG, set_diagonals, 0, 1, 1, "0"},
    {NNS_TFLITE_MATRIX_SET_DIAG, set_diagonals, 0, 2, 2, "0"},
    {0},
};
