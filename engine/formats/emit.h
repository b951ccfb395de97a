/* The words that lowerings are written in: each emits a few operators and returns the result. */
#ifndef NNS_FORMATS_EMIT_H
#define NNS_FORMATS_EMIT_H

#include "base/functions.h"
#include "formats/builder.h"
#include "ops/reduce.h"

/* An operator, of the inputs given last: its first result, or all of them. */
#define NNS_EMIT(b, type, attributes, ...)                                                         \
    nns_emit(b, type, attributes, (nns_value *[]){__VA_ARGS__},                                    \
             NNS_COUNT(((nns_value *[]){__VA_ARGS__})))

#define NNS_EMIT_ALL(b, type, attributes, ...)                                                     \
    nns_builder_emit(b, type, attributes, (nns_value *[]){__VA_ARGS__},                            \
                     NNS_COUNT(((nns_value *[]){__VA_ARGS__})), (type)->outputs)

nns_value *nns_emit(nns_builder *b, const nns_op_type *type, const void *attributes,
                    nns_value *const *inputs, size_t input_count);

/* A constant INT64 vector. */
#define NNS_INTEGERS(b, ...)                                                                       \
    nns_emit_integers(b, (int64_t[]){__VA_ARGS__}, NNS_COUNT(((int64_t[]){__VA_ARGS__})))

nns_value *nns_emit_integers(nns_builder *b, const int64_t *integers, size_t count);
nns_value *nns_emit_scalar(nns_builder *b, nns_dtype dtype, double number);

/* A constant of an attribute's numbers, which must be as many as the shape holds. */
nns_value *nns_emit_attribute(nns_builder *b, const nns_attribute *numbers, nns_dtype dtype,
                              const nns_shape *shape);

/* The elements of some integer tensors, of any types and ranks, as one INT64 vector. */
nns_value *nns_emit_index_list(nns_builder *b, nns_value *const *parts, size_t count);

nns_value *nns_emit_unary(nns_builder *b, nns_function function, nns_value *x, double alpha,
                          double beta);

/* scale * x + offset. Emits nothing if that is x. */
nns_value *nns_emit_affine(nns_builder *b, nns_value *x, double scale, double offset);

nns_value *nns_emit_binary(nns_builder *b, nns_function function, nns_value *x, nns_value *y);

/* The operand of lower rank starts at `axis` of the other. An axis of -1 broadcasts as NumPy. */
nns_value *nns_emit_aligned(nns_builder *b, nns_function function, nns_value *x, nns_value *y,
                            int64_t axis);

/* x + term, or x itself if the term is NULL. */
nns_value *nns_emit_plus(nns_builder *b, nns_value *x, nns_value *term);

nns_value *nns_emit_where(nns_builder *b, nns_value *condition, nns_value *then,
                          nns_value *otherwise);

/* Over all of x's axes if `axes` is NULL or empty. */
nns_value *nns_emit_reduce(nns_builder *b, nns_reduction reduction, nns_value *x, nns_value *axes,
                           bool keep_dims);

nns_value *nns_emit_cast(nns_builder *b, nns_value *x, nns_dtype dtype);
nns_value *nns_emit_concat(nns_builder *b, nns_value *const *parts, size_t count, int64_t axis);
nns_value *nns_emit_gather(nns_builder *b, nns_value *x, nns_value *indices, int64_t axis);
nns_value *nns_emit_flatten(nns_builder *b, nns_value *x, int64_t first, int64_t last);
nns_value *nns_emit_squeeze(nns_builder *b, nns_value *x, int64_t axis);
nns_value *nns_emit_unsqueeze(nns_builder *b, nns_value *x, int64_t axis);
nns_value *nns_emit_transpose(nns_builder *b, nns_value *x, nns_value *order);
nns_value *nns_emit_shape(nns_builder *b, nns_value *x);

/* A vector's elements from `start` up to `end`. */
nns_value *nns_emit_range_of(nns_builder *b, nns_value *vector, int64_t start, int64_t end);

/* x in a shape that is meant literally, or in that of `like`. */
nns_value *nns_emit_reshape(nns_builder *b, nns_value *x, nns_value *shape);
nns_value *nns_emit_shaped_like(nns_builder *b, nns_value *x, nns_value *like);

/* x broadcast with a shape, or with that of `like`. */
nns_value *nns_emit_expand(nns_builder *b, nns_value *x, nns_value *shape);
nns_value *nns_emit_expanded_like(nns_builder *b, nns_value *x, nns_value *like);

/* The numbers of x's axes: 0, 1 and so on. */
nns_value *nns_emit_axes_of(nns_builder *b, nns_value *x);

/* x backwards along an axis. */
nns_value *nns_emit_reversed(nns_builder *b, nns_value *x, int64_t axis);

/* [batch, channels, ...] as [batch, groups, channels of a group, cells]. */
nns_value *nns_emit_grouped(nns_builder *b, nns_value *x, int64_t groups);

/* The same elements with one axis, or with two: those before `axis`, and the rest. */
nns_value *nns_emit_as_vector(nns_builder *b, nns_value *x);
nns_value *nns_emit_as_matrix(nns_builder *b, nns_value *x, int64_t axis);

/* x[index], as a view. */
nns_value *nns_emit_item(nns_builder *b, nns_value *x, size_t index);

/* Between [batch, ..., channels] and the operators' own [batch, channels, ...]. */
nns_value *nns_emit_channels_first(nns_builder *b, nns_value *x, int spatial_rank);
nns_value *nns_emit_channels_last(nns_builder *b, nns_value *x, int spatial_rank);

#endif
