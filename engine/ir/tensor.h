/* Tensor helpers beyond the public ones. Their shapes have passed nns_shape_size. */
#ifndef NNS_IR_TENSOR_H
#define NNS_IR_TENSOR_H

#include "base/error.h"
#include "base/integers.h"

#include <inttypes.h>

/* The product of dims[first] to dims[end - 1]. */
int64_t nns_shape_product(const nns_shape *shape, int first, int end);
int64_t nns_shape_count(const nns_shape *shape);
bool nns_shape_equal(const nns_shape *a, const nns_shape *b);

/* Whether the rank and every dimension are known. */
bool nns_shape_is_concrete(const nns_shape *shape);

/* Whether `shape` has the declared rank, and the fixed dimensions unless those are only hints. */
bool nns_shape_fits(const nns_shape *declared, const nns_shape *shape, bool dims_are_hints);

/* Row-major strides, in elements. */
void nns_shape_strides(const nns_shape *shape, int64_t *strides);

/* Steps `index` through dims[0] to dims[rank - 1], row-major. False once it wraps to zeros. */
bool nns_index_next(int64_t *index, const int64_t *dims, int rank);
int64_t nns_index_offset(const int64_t *index, const int64_t *strides, int rank);

/* Counts a negative axis from the end. */
nns_status nns_axis_resolve(int64_t axis, int rank, int *resolved, nns_error *err);

size_t nns_tensor_bytes(const nns_tensor *tensor);

/* Between tensors of one type. */
void nns_tensor_copy(const nns_tensor *to, int64_t to_first, const nns_tensor *from,
                     int64_t from_first, int64_t count);

/* As nns_tensor_read_reals. Reals are truncated and saturate; integers wrap. */
void nns_tensor_read_integers(const nns_tensor *tensor, int64_t first, int64_t stride,
                              int64_t count, int64_t *integers);
void nns_tensor_write_integers(const nns_tensor *tensor, int64_t first, int64_t stride,
                               int64_t count, const int64_t *integers);

double nns_tensor_real(const nns_tensor *tensor, int64_t index);
int64_t nns_tensor_integer(const nns_tensor *tensor, int64_t index);
void nns_tensor_set_real(const nns_tensor *tensor, int64_t index, double value);
void nns_tensor_set_integer(const nns_tensor *tensor, int64_t index, int64_t value);

#endif
