#include "ops/rules.h"

#include <string.h>

nns_tensor *nns_output_like_input(const nns_call *call)
{
    call->outputs[0]->dtype = call->inputs[0]->dtype;
    call->outputs[0]->shape = call->inputs[0]->shape;
    return call->outputs[0];
}

void nns_output_as(const nns_call *call, int output, nns_dtype dtype, nns_shape shape)
{
    call->outputs[output]->dtype = dtype;
    call->outputs[output]->shape = shape;
}

void *nns_tensor_clear(const nns_tensor *tensor)
{
    size_t bytes = nns_tensor_bytes(tensor);
    return bytes ? memset(tensor->data, 0, bytes) : tensor->data;
}

void nns_tensor_accumulate(const nns_tensor *to, int64_t at, const nns_tensor *from, int64_t index,
                           bool multiplies)
{
    if (nns_dtype_is_float(to->dtype)) {
        double a = nns_tensor_real(to, at), b = nns_tensor_real(from, index);
        nns_tensor_set_real(to, at, multiplies ? a * b : a + b);
    } else {
        uint64_t a = (uint64_t)nns_tensor_integer(to, at);
        uint64_t b = (uint64_t)nns_tensor_integer(from, index);
        nns_tensor_set_integer(to, at, (int64_t)(multiplies ? a * b : a + b));
    }
}

nns_cost nns_cost_of_output(const nns_call *call)
{
    return (nns_cost){.operations = nns_shape_count(&call->outputs[0]->shape)};
}

nns_cost nns_cost_of_input(const nns_call *call)
{
    return (nns_cost){.operations = nns_shape_count(&call->inputs[0]->shape)};
}

nns_axis_split nns_split_at(const nns_shape *shape, int axis)
{
    return (nns_axis_split){nns_shape_product(shape, 0, axis), shape->dims[axis],
                            nns_shape_product(shape, axis + 1, shape->rank)};
}

int nns_axis_of(int64_t axis, int rank)
{
    return (int)(axis < 0 ? axis + rank : axis);
}

nns_status nns_check_float(const nns_tensor *tensor, nns_error *err)
{
    if (!nns_dtype_is_float(tensor->dtype))
        return nns_fail(err, NNS_BAD_INPUT, "expected a floating-point tensor, but got %s",
                        nns_dtype_name(tensor->dtype));
    return NNS_OK;
}

nns_status nns_check_same_type(const nns_tensor *a, const nns_tensor *b, nns_error *err)
{
    if (a && b && a->dtype != b->dtype)
        return nns_fail(err, NNS_BAD_INPUT, "expected operands of one type, but got %s and %s",
                        nns_dtype_name(a->dtype), nns_dtype_name(b->dtype));
    return NNS_OK;
}

nns_status nns_check_integers(const nns_tensor *tensor, const char *what, nns_error *err)
{
    if (nns_dtype_is_float(tensor->dtype) || tensor->dtype == NNS_BOOL)
        return nns_fail(err, NNS_BAD_INPUT, "expected integers for the %s, but got %s", what,
                        nns_dtype_name(tensor->dtype));
    return NNS_OK;
}

nns_status nns_check_operand(const nns_tensor *tensor, const char *what, nns_dtype dtype,
                             nns_shape shape, nns_error *err)
{
    if (!tensor || (tensor->dtype == dtype && nns_shape_equal(&tensor->shape, &shape)))
        return NNS_OK;
    return nns_fail(err, NNS_BAD_INPUT, "expected %s %s for the %s, but got %s %s",
                    nns_dtype_name(dtype), nns_shape_format(&shape).text, what,
                    nns_dtype_name(tensor->dtype), nns_shape_format(&tensor->shape).text);
}

nns_status nns_check_single(const nns_tensor *tensor, const char *what, nns_error *err)
{
    if (tensor && nns_shape_count(&tensor->shape) != 1)
        return nns_fail(err, NNS_BAD_INPUT, "expected one value for the %s, but got shape %s", what,
                        nns_shape_format(&tensor->shape).text);
    return NNS_OK;
}

nns_status nns_read_integer(const nns_tensor *tensor, const char *what, int64_t *value,
                            nns_error *err)
{
    if (!tensor)
        return NNS_OK;
    NNS_TRY(nns_check_integers(tensor, what, err));
    NNS_TRY(nns_check_single(tensor, what, err));
    *value = nns_tensor_integer(tensor, 0);
    return NNS_OK;
}

nns_status nns_read_indices(const nns_tensor *indices, int64_t first, int64_t count,
                            const nns_shape *shape, int axis, int64_t *resolved, nns_error *err)
{
    int64_t length = shape->dims[axis];
    nns_tensor_read_integers(indices, first, 1, count, resolved);
    for (int64_t i = 0; i < count; i++) {
        if (resolved[i] < -length || resolved[i] >= length)
            return nns_fail(err, NNS_BAD_INPUT, "index %" PRId64 " is outside axis %d of shape %s",
                            resolved[i], axis, nns_shape_format(shape).text);
        resolved[i] += resolved[i] < 0 ? length : 0;
    }
    return NNS_OK;
}

nns_status nns_read_index(const nns_tensor *indices, int64_t at, const nns_shape *shape, int axis,
                          int64_t *index, nns_error *err)
{
    return nns_read_indices(indices, at, 1, shape, axis, index, err);
}

nns_status nns_read_list(const nns_tensor *tensor, const char *what, nns_shape *list,
                         nns_error *err)
{
    *list = (nns_shape){0};
    if (!tensor)
        return NNS_OK;
    NNS_TRY(nns_check_integers(tensor, what, err));
    int64_t count = nns_shape_count(&tensor->shape);
    if (count > NNS_MAX_RANK)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected at most %d values for the %s, but got %" PRId64, NNS_MAX_RANK,
                        what, count);
    list->rank = (int)count;
    nns_tensor_read_integers(tensor, 0, 1, count, list->dims);
    return NNS_OK;
}

nns_status nns_read_axes(const nns_tensor *tensor, int rank, unsigned *axes, nns_error *err)
{
    nns_shape list;
    NNS_TRY(nns_read_list(tensor, "axes", &list, err));
    *axes = 0;
    for (int i = 0; i < list.rank; i++) {
        int axis;
        NNS_TRY(nns_axis_resolve(list.dims[i], rank, &axis, err));
        if (*axes >> axis & 1)
            return nns_fail(err, NNS_BAD_INPUT, "the axes %s name axis %d twice",
                            nns_shape_format(&list).text, axis);
        *axes |= 1U << axis;
    }
    return NNS_OK;
}

nns_status nns_broadcast(const nns_shape *a, const nns_shape *b, nns_shape *result, nns_error *err)
{
    nns_shape joined = {.rank = (int)nns_max(a->rank, b->rank)};
    for (int back = 1; back <= joined.rank; back++) {
        int64_t from_a = back <= a->rank ? a->dims[a->rank - back] : 1;
        int64_t from_b = back <= b->rank ? b->dims[b->rank - back] : 1;
        if (from_a != from_b && from_a != 1 && from_b != 1)
            return nns_fail(err, NNS_BAD_INPUT, "shapes %s and %s do not broadcast",
                            nns_shape_format(a).text, nns_shape_format(b).text);
        joined.dims[joined.rank - back] = from_a == 1 ? from_b : from_a;
    }
    *result = joined;
    return NNS_OK;
}

void nns_broadcast_strides(const nns_shape *operand, int first_axis, int rank, int64_t *strides)
{
    int64_t own[NNS_MAX_RANK];
    nns_shape_strides(operand, own);
    for (int axis = 0; axis < rank; axis++) {
        int i = axis - first_axis;
        strides[axis] = i >= 0 && i < operand->rank && operand->dims[i] != 1 ? own[i] : 0;
    }
}
