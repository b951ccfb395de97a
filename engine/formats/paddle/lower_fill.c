/* Operators that make tensors from their attributes. */
#include "formats/paddle/lowering.h"

#include "ops/range.h"

#include <stdlib.h>

/* str_value has all the digits, where `value` is only a float. */
static nns_value *read_filler(nns_paddle_lowering *l, nns_dtype dtype, const nns_shape *shape)
{
    const char *text = nns_paddle_string(l, "str_value", "");
    double real = 0;
    nns_attribute filler = {.kind = NNS_ATTRIBUTE_FLOAT64, .count = 1, .reals = &real};
    if (text[0]) {
        char *end;
        real = strtod(text, &end);
        if (*end)
            NNS_PADDLE_REJECT(l, "the attribute str_value is '%s', not a number", text);
    } else {
        nns_attribute given = nns_paddle_numbers(l, "value");
        filler = given.count ? given : filler;
    }
    return nns_emit_attribute(l->b, &filler, dtype, shape);
}

static nns_value *fill(nns_paddle_lowering *l, nns_dtype dtype, nns_value *shape)
{
    nns_value *filler = nns_paddle_scalar_input(l, "ValueTensor", dtype);
    if (filler)
        return nns_emit_expand(l->b, filler, shape);
    /* One element stays a constant, which other lowerings can take an axis from. */
    const nns_tensor *dims = shape && shape->constant.data ? &shape->constant : NULL;
    int64_t rank = dims ? dims->shape.dims[0] : -1;
    if (rank == 0 || (rank == 1 && nns_tensor_integer(dims, 0) == 1))
        return read_filler(l, dtype, &(nns_shape){(int)rank, {rank}});
    return nns_emit_expand(l->b, read_filler(l, dtype, &(nns_shape){0}), shape);
}

static nns_value *fill_constant(nns_paddle_lowering *l)
{
    return fill(l, nns_paddle_dtype(l, "dtype", NNS_FP32),
                nns_paddle_list(l, "ShapeTensor", "ShapeTensorList", "shape"));
}

static nns_value *fill_batch_size_like(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *dims = nns_paddle_list(l, NULL, NULL, "shape");
    int64_t rank = (int64_t)nns_paddle_integers(l, "shape").count;
    int64_t from = nns_paddle_bounded(l, "input_dim_idx", 0, 0, NNS_MAX_RANK - 1);
    int64_t to = nns_paddle_bounded(l, "output_dim_idx", 0, 0, rank - 1);
    nns_value *parts[] = {nns_emit_range_of(b, dims, 0, to),
                          nns_emit_length(b, nns_paddle_input(l, "Input"), from),
                          nns_emit_range_of(b, dims, to + 1, rank)};
    return fill(l, nns_paddle_dtype(l, "dtype", NNS_FP32),
                nns_emit_concat(b, parts, NNS_COUNT(parts), 0));
}

static nns_value *fill_like(nns_paddle_lowering *l)
{
    nns_value *x = nns_paddle_input(l, "X");
    return fill(l, nns_paddle_dtype(l, "dtype", nns_paddle_type_of(x)), nns_emit_shape(l->b, x));
}

static nns_value *full_int_array(nns_paddle_lowering *l)
{
    nns_attribute values = nns_paddle_integers(l, "value");
    return nns_emit_attribute(l->b, &values, nns_paddle_dtype(l, "dtype", NNS_INT64),
                              &(nns_shape){1, {(int64_t)values.count}});
}

nns_value *nns_paddle_listed_values(nns_paddle_lowering *l, nns_dtype dtype)
{
    static const char *const holders[] = {"values",       "fp32_values",  "fp64_values",
                                          "int32_values", "int64_values", "bool_values"};
    nns_attribute values = {0};
    for (size_t i = 0; i < NNS_COUNT(holders) && !values.count; i++) {
        values = nns_paddle_numbers(l, holders[i]);
        /* Like weights, these are data: a summary does not show them. */
        nns_paddle_attribute *holder = nns_paddle_find_attribute(l->op, holders[i]);
        if (holder)
            holder->was_used = false;
    }
    nns_attribute dims = nns_paddle_integers(l, "shape");
    if (dims.count > NNS_MAX_RANK) {
        NNS_PADDLE_REFUSE(l, "more than %d axes", NNS_MAX_RANK);
        return NULL;
    }
    nns_shape shape = {.rank = (int)dims.count};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = dims.integers[i];
    return nns_emit_attribute(l->b, &values, dtype, &shape);
}

static nns_value *assign_value(nns_paddle_lowering *l)
{
    return nns_paddle_listed_values(l, nns_paddle_dtype(l, "dtype", NNS_FP32));
}

static nns_value *range(nns_paddle_lowering *l)
{
    static const char *const slots[] = {"Start", "End", "Step"};
    nns_dtype dtype =
        nns_paddle_dtype(l, "dtype", nns_paddle_type_of(nns_paddle_input(l, "Start")));
    nns_value *bounds[NNS_COUNT(slots)];
    for (size_t i = 0; i < NNS_COUNT(slots); i++)
        bounds[i] = nns_paddle_scalar_input(l, slots[i], dtype);
    return nns_emit(l->b, &nns_op_range, NULL, bounds, NNS_COUNT(bounds));
}

const nns_paddle_rule nns_paddle_fill_rules[] = {
    {"fill_constant",
     fill_constant,
     0,
     {"?ValueTensor", "?ShapeTensor", "*ShapeTensorList"},
     "Out"},
    {"fill_constant_batch_size_like", fill_batch_size_like, 0, {"Input"}, "Out"},
    {"fill_any_like", fill_like, 0, {"X", "?ValueTensor"}, "Out"},
    {"full_int_array", full_int_array, 0, {NULL}, "Out"},
    {"fill_zeros_like", fill_like, 0, {"X"}, "Out"},
    {"assign_value", assign_value, 0, {NULL}, "Out"},
    {"range", range, 0, {"Start", "End", "Step"}, "Out"},
    {0},
};
