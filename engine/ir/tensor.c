/* Element types and shapes. */
#include "ir/tensor.h"

#include <stdio.h>
#include <string.h>

#define MAX_TENSOR_BYTES ((int64_t)1 << 46)

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [NNS_DTYPE_UNKNOWN] = {"UNKNOWN", 0},
    [NNS_BOOL] = {"BOOL", 1},
    [NNS_UINT8] = {"UINT8", 1},
    [NNS_UINT16] = {"UINT16", 2},
    [NNS_UINT32] = {"UINT32", 4},
    [NNS_UINT64] = {"UINT64", 8},
    [NNS_INT8] = {"INT8", 1},
    [NNS_INT16] = {"INT16", 2},
    [NNS_INT32] = {"INT32", 4},
    [NNS_INT64] = {"INT64", 8},
    [NNS_FP16] = {"FP16", 2},
    [NNS_BF16] = {"BF16", 2},
    [NNS_FP32] = {"FP32", 4},
    [NNS_FP64] = {"FP64", 8},
};

const char *nns_dtype_name(nns_dtype dtype)
{
    return dtypes[(size_t)dtype < NNS_COUNT(dtypes) ? dtype : NNS_DTYPE_UNKNOWN].name;
}

nns_dtype nns_dtype_from_name(const char *name)
{
    for (size_t i = 0; i < NNS_COUNT(dtypes); i++)
        if (strcmp(dtypes[i].name, name) == 0)
            return (nns_dtype)i;
    return NNS_DTYPE_UNKNOWN;
}

size_t nns_dtype_size(nns_dtype dtype)
{
    return (size_t)dtype < NNS_COUNT(dtypes) ? dtypes[dtype].size : 0;
}

bool nns_dtype_is_float(nns_dtype dtype)
{
    return dtype == NNS_FP16 || dtype == NNS_BF16 || dtype == NNS_FP32 || dtype == NNS_FP64;
}

nns_status nns_shape_size(const nns_shape *shape, nns_dtype dtype, size_t *count, size_t *bytes,
                          nns_error *err)
{
    if (shape->rank < 0 || shape->rank > NNS_MAX_RANK)
        return nns_fail(err, NNS_BAD_INPUT, "rank %d is not between 0 and %d", shape->rank,
                        NNS_MAX_RANK);
    size_t element_size = nns_dtype_size(dtype);
    if (!element_size)
        return nns_fail(err, NNS_BAD_INPUT, "the element type is unknown");

    /* An empty axis counts as 1 here: the strides of an empty tensor must not overflow either. */
    int64_t extent = (int64_t)element_size;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] < 0)
            return nns_fail(err, NNS_BAD_INPUT, "shape %s has a negative dimension",
                            nns_shape_format(shape).text);
        extent = nns_multiply_saturating(extent, nns_max(shape->dims[i], 1));
    }
    if (extent > MAX_TENSOR_BYTES)
        return nns_fail(err, NNS_TOO_LARGE, "shape %s is too large for a tensor",
                        nns_shape_format(shape).text);
    size_t elements = (size_t)nns_shape_count(shape);
    if (count)
        *count = elements;
    if (bytes)
        *bytes = elements * element_size;
    return NNS_OK;
}

nns_shape_text nns_shape_format(const nns_shape *shape)
{
    if (shape->rank == NNS_RANK_OMITTED)
        return (nns_shape_text){"null"};
    if (shape->rank < 0 || shape->rank > NNS_MAX_RANK)
        return (nns_shape_text){"unknown"};
    nns_shape_text result = {"["};
    size_t length = 1;
    for (int i = 0; i < shape->rank; i++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   i ? ", " : "", shape->dims[i]);
    result.text[length] = ']';
    return result;
}

int64_t nns_shape_product(const nns_shape *shape, int first, int end)
{
    int64_t product = 1;
    for (int i = first; i < end; i++)
        product *= shape->dims[i];
    return product;
}

int64_t nns_shape_count(const nns_shape *shape)
{
    return nns_shape_product(shape, 0, shape->rank);
}

bool nns_shape_equal(const nns_shape *a, const nns_shape *b)
{
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i])
            return false;
    return true;
}

bool nns_shape_is_concrete(const nns_shape *shape)
{
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 0)
            return false;
    return shape->rank >= 0;
}

bool nns_shape_fits(const nns_shape *declared, const nns_shape *shape, bool dims_are_hints)
{
    if (declared->rank < 0)
        return true;
    for (int i = 0; i < declared->rank && i < shape->rank && !dims_are_hints; i++)
        if (declared->dims[i] >= 0 && declared->dims[i] != shape->dims[i])
            return false;
    return declared->rank == shape->rank;
}

void nns_shape_strides(const nns_shape *shape, int64_t *strides)
{
    int64_t stride = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= shape->dims[i];
    }
}

bool nns_index_next(int64_t *index, const int64_t *dims, int rank)
{
    for (int i = rank - 1; i >= 0; i--) {
        if (++index[i] < dims[i])
            return true;
        index[i] = 0;
    }
    return false;
}

int64_t nns_index_offset(const int64_t *index, const int64_t *strides, int rank)
{
    int64_t offset = 0;
    for (int i = 0; i < rank; i++)
        offset += index[i] * strides[i];
    return offset;
}

nns_status nns_axis_resolve(int64_t axis, int rank, int *resolved, nns_error *err)
{
    if (axis < -rank || axis >= rank)
        return nns_fail(err, NNS_BAD_INPUT, "a tensor of rank %d has no axis %" PRId64, rank, axis);
    *resolved = (int)(axis < 0 ? axis + rank : axis);
    return NNS_OK;
}

size_t nns_tensor_bytes(const nns_tensor *tensor)
{
    return (size_t)nns_shape_count(&tensor->shape) * nns_dtype_size(tensor->dtype);
}

void nns_tensor_copy(const nns_tensor *to, int64_t to_first, const nns_tensor *from,
                     int64_t from_first, int64_t count)
{
    int64_t size = (int64_t)nns_dtype_size(to->dtype);
    if (count)
        memcpy((char *)to->data + to_first * size, (const char *)from->data + from_first * size,
               (size_t)(count * size));
}
