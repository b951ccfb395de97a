#include "formats/emit.h"

#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/range.h"
#include "ops/reshape.h"
#include "ops/stride.h"

nns_value *nns_emit(nns_builder *b, const nns_op_type *type, const void *attributes,
                    nns_value *const *inputs, size_t input_count)
{
    size_t outputs = type->outputs == NNS_MANY ? 1 : type->outputs;
    nns_value **results = nns_builder_emit(b, type, attributes, inputs, input_count, outputs);
    return results ? results[0] : NULL;
}

nns_value *nns_emit_integers(nns_builder *b, const int64_t *integers, size_t count)
{
    nns_value *vector = nns_builder_add_constant(b, NNS_INT64, &(nns_shape){1, {(int64_t)count}});
    if (vector)
        nns_tensor_write_integers(&vector->constant, 0, 1, (int64_t)count, integers);
    return vector;
}

nns_value *nns_emit_scalar(nns_builder *b, nns_dtype dtype, double number)
{
    nns_value *scalar = nns_builder_add_constant(b, dtype, &(nns_shape){0});
    if (scalar)
        nns_tensor_set_real(&scalar->constant, 0, number);
    return scalar;
}

nns_value *nns_emit_attribute(nns_builder *b, const nns_attribute *numbers, nns_dtype dtype,
                              const nns_shape *shape)
{
    size_t count;
    nns_error ignored;
    if (nns_shape_size(shape, dtype, &count, NULL, &ignored) != NNS_OK || count != numbers->count)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "%zu values cannot have the shape %s", numbers->count,
                         nns_shape_format(shape).text);
    nns_value *value = nns_builder_add_constant(b, dtype, shape);
    if (!value)
        return NULL;
    if (numbers->kind == NNS_ATTRIBUTE_INTEGER || numbers->kind == NNS_ATTRIBUTE_BOOL)
        nns_tensor_write_integers(&value->constant, 0, 1, (int64_t)count, numbers->integers);
    else
        nns_tensor_write_reals(&value->constant, 0, 1, (int64_t)count, numbers->reals);
    return value;
}

nns_value *nns_emit_index_list(nns_builder *b, nns_value *const *parts, size_t count)
{
    nns_value **vectors = NNS_SCRATCH_NEW(b, nns_value *, count);
    if (!vectors)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        parts[i]->reads_as_shape++;
        vectors[i] = nns_emit_cast(b, nns_emit_as_vector(b, parts[i]), NNS_INT64);
    }
    return nns_emit_concat(b, vectors, count, 0);
}

nns_value *nns_emit_unary(nns_builder *b, nns_function function, nns_value *x, double alpha,
                          double beta)
{
    nns_unary_attributes attributes = {function, alpha, beta};
    return NNS_EMIT(b, &nns_op_unary, &attributes, x);
}

nns_value *nns_emit_affine(nns_builder *b, nns_value *x, double scale, double offset)
{
    return scale == 1 && offset == 0 ? x : nns_emit_unary(b, NNS_AFFINE, x, scale, offset);
}

nns_value *nns_emit_binary(nns_builder *b, nns_function function, nns_value *x, nns_value *y)
{
    return nns_emit_aligned(b, function, x, y, -1);
}

nns_value *nns_emit_aligned(nns_builder *b, nns_function function, nns_value *x, nns_value *y,
                            int64_t axis)
{
    nns_binary_attributes attributes = {function, .aligned = axis != -1, .axis = nns_max(axis, 0)};
    return NNS_EMIT(b, &nns_op_binary, &attributes, x, y);
}

nns_value *nns_emit_plus(nns_builder *b, nns_value *x, nns_value *term)
{
    return term ? nns_emit_binary(b, NNS_ADD, x, term) : x;
}

nns_value *nns_emit_where(nns_builder *b, nns_value *condition, nns_value *then,
                          nns_value *otherwise)
{
    return NNS_EMIT(b, &nns_op_where, NULL, condition, then, otherwise);
}

nns_value *nns_emit_reduce(nns_builder *b, nns_reduction reduction, nns_value *x, nns_value *axes,
                           bool keep_dims)
{
    nns_reduce_attributes attributes = {reduction, keep_dims};
    return NNS_EMIT(b, &nns_op_reduce, &attributes, x, axes);
}

nns_value *nns_emit_cast(nns_builder *b, nns_value *x, nns_dtype dtype)
{
    return NNS_EMIT(b, &nns_op_cast, &(nns_cast_attributes){dtype}, x);
}

nns_value *nns_emit_concat(nns_builder *b, nns_value *const *parts, size_t count, int64_t axis)
{
    return nns_emit(b, &nns_op_concat, &(nns_axis_attributes){axis}, parts, count);
}

nns_value *nns_emit_gather(nns_builder *b, nns_value *x, nns_value *indices, int64_t axis)
{
    return NNS_EMIT(b, &nns_op_gather, &(nns_gather_attributes){axis}, x, indices);
}

nns_value *nns_emit_flatten(nns_builder *b, nns_value *x, int64_t first, int64_t last)
{
    nns_flatten_attributes attributes = {first, last};
    return NNS_EMIT(b, &nns_op_flatten, &attributes, x);
}

nns_value *nns_emit_squeeze(nns_builder *b, nns_value *x, int64_t axis)
{
    nns_value *axes = NNS_INTEGERS(b, axis);
    return NNS_EMIT(b, &nns_op_squeeze, NULL, x, axes);
}

nns_value *nns_emit_unsqueeze(nns_builder *b, nns_value *x, int64_t axis)
{
    nns_value *axes = NNS_INTEGERS(b, axis);
    return NNS_EMIT(b, &nns_op_unsqueeze, NULL, x, axes);
}

nns_value *nns_emit_transpose(nns_builder *b, nns_value *x, nns_value *order)
{
    return NNS_EMIT(b, &nns_op_transpose, NULL, x, order);
}

nns_value *nns_emit_shape(nns_builder *b, nns_value *x)
{
    return NNS_EMIT(b, &nns_op_shape, NULL, x);
}

nns_value *nns_emit_range_of(nns_builder *b, nns_value *vector, int64_t start, int64_t end)
{
    return NNS_EMIT(b, &nns_op_slice, NULL, vector, NNS_INTEGERS(b, start), NNS_INTEGERS(b, end));
}

nns_value *nns_emit_reshape(nns_builder *b, nns_value *x, nns_value *shape)
{
    return NNS_EMIT(b, &nns_op_reshape, &(nns_reshape_attributes){.zero_is_size = true}, x, shape);
}

nns_value *nns_emit_shaped_like(nns_builder *b, nns_value *x, nns_value *like)
{
    return nns_emit_reshape(b, x, nns_emit_shape(b, like));
}

nns_value *nns_emit_expand(nns_builder *b, nns_value *x, nns_value *shape)
{
    return NNS_EMIT(b, &nns_op_expand, NULL, x, shape);
}

nns_value *nns_emit_expanded_like(nns_builder *b, nns_value *x, nns_value *like)
{
    return nns_emit_expand(b, x, nns_emit_shape(b, like));
}

nns_value *nns_emit_axes_of(nns_builder *b, nns_value *x)
{
    nns_value *rank = nns_emit_shape(b, nns_emit_shape(b, x));
    return NNS_EMIT(b, &nns_op_range, NULL, NNS_INTEGERS(b, 0), rank, NNS_INTEGERS(b, 1));
}

nns_value *nns_emit_reversed(nns_builder *b, nns_value *x, int64_t axis)
{
    nns_value *minus_one = NNS_INTEGERS(b, -1);
    return NNS_EMIT(b, &nns_op_slice, NULL, x, minus_one, NNS_INTEGERS(b, INT64_MIN),
                    NNS_INTEGERS(b, axis), minus_one);
}

nns_value *nns_emit_grouped(nns_builder *b, nns_value *x, int64_t groups)
{
    /* Splitting only the channels' axis checks that the groups divide it. */
    nns_value *cells = nns_emit_flatten(b, nns_emit_unsqueeze(b, x, -1), 2, -1);
    return NNS_EMIT(b, &nns_op_reshape, NULL, nns_emit_unsqueeze(b, cells, 1),
                    NNS_INTEGERS(b, 0, groups, -1, 0));
}

nns_value *nns_emit_as_vector(nns_builder *b, nns_value *x)
{
    if (x && x->constant.data && x->constant.shape.rank == 1)
        return x;
    return NNS_EMIT(b, &nns_op_reshape, NULL, x, NNS_INTEGERS(b, -1));
}

nns_value *nns_emit_as_matrix(nns_builder *b, nns_value *x, int64_t axis)
{
    /* With an axis of one cell at each end, neither group of axes is empty. */
    nns_value *framed = NNS_EMIT(b, &nns_op_unsqueeze, NULL, x, NNS_INTEGERS(b, 0, -1));
    return nns_emit_flatten(b, nns_emit_flatten(b, framed, 0, axis), 1, -1);
}

nns_value *nns_emit_item(nns_builder *b, nns_value *x, size_t index)
{
    return nns_emit_squeeze(b, nns_emit_range_of(b, x, (int64_t)index, (int64_t)index + 1), 0);
}

/* Keeps the batch axis, and rotates the others to the left. */
static nns_value *rotate_axes(nns_builder *b, nns_value *x, int count, int by)
{
    int64_t order[NNS_MAX_RANK] = {0};
    for (int i = 0; i < count; i++)
        order[1 + i] = 1 + (i + by) % count;
    return nns_emit_transpose(b, x, nns_emit_integers(b, order, 1 + count));
}

nns_value *nns_emit_channels_first(nns_builder *b, nns_value *x, int spatial_rank)
{
    return rotate_axes(b, x, spatial_rank + 1, spatial_rank);
}

nns_value *nns_emit_channels_last(nns_builder *b, nns_value *x, int spatial_rank)
{
    return rotate_axes(b, x, spatial_rank + 1, 1);
}
