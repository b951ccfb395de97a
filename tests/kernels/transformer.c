/* Cases for what transformers need beside products: masks, reductions, and spelled-out layers. */
#include "kernels/cases.h"

#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/softmax.h"
#include "ops/stride.h"

#include <math.h>

static nns_shape thinned(sketch *s, nns_shape shape)
{
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = pick(s, 0, 2) ? shape.dims[i] : 1;
    return shape;
}

/* An input with its axes in any order in memory. */
static const value *shuffled(sketch *s, nns_dtype dtype, nns_shape shape)
{
    nns_shape order = {.rank = shape.rank}, stored = shape;
    bool shuffles = pick(s, 0, 1);
    for (int i = 0; i < shape.rank; i++) {
        int64_t other = shuffles ? pick(s, 0, i) : i;
        order.dims[i] = order.dims[other];
        order.dims[other] = i;
    }
    for (int i = 0; i < shape.rank; i++)
        stored.dims[order.dims[i]] = shape.dims[i];
    const value *x = typed_input(s, dtype, stored);
    /* Few different values, so that some are equal and some are 0. */
    for (int64_t i = 0; i < nns_shape_count(&stored); i++)
        if (dtype == NNS_BOOL || !pick(s, 0, 2))
            nns_tensor_set_integer(&x->tensor, i, pick(s, 0, 1));
    return shape.rank ? OP(s, nns_op_transpose, NULL, x, integers(s, order)) : x;
}

static void spoil_one(sketch *s, double special)
{
    const nns_tensor *latest = &s->inputs.items[s->inputs.count - 1]->tensor;
    nns_tensor_set_real(latest, pick(s, 0, nns_shape_count(&latest->shape) - 1), special);
}

const value *comparison(sketch *s, bool typical)
{
    static const nns_dtype types[] = {NNS_FP32, NNS_INT32, NNS_INT64, NNS_BOOL};
    if (typical)
        return binary(s, NNS_EQUAL, typed_input(s, NNS_INT32, SHAPE(2048, 1)),
                      typed_input(s, NNS_INT32, SHAPE(257)));
    nns_dtype dtype = types[pick(s, 0, 3)];
    nns_shape shape = random_shape(s, 0);
    const value *a = shuffled(s, dtype, thinned(s, shape));
    const value *b = shuffled(s, dtype, thinned(s, shape));
    if (dtype == NNS_BOOL)
        return unary(s, NNS_NOT, 0, 0, binary(s, (nns_function)pick(s, NNS_AND, NNS_XOR), a, b));
    if (dtype == NNS_FP32)
        spoil_one(s, NAN);
    else if (pick(s, 0, 1))
        return binary(s, (nns_function)pick(s, NNS_ADD, NNS_MULTIPLY), a, b);
    return binary(s, (nns_function)pick(s, NNS_EQUAL, NNS_GREATER_EQUAL), a, b);
}

const value *cast(sketch *s, bool typical)
{
    static const nns_dtype from[] = {NNS_BOOL, NNS_UINT8, NNS_INT32, NNS_INT64, NNS_FP32, NNS_FP64};
    static const nns_dtype to[] = {NNS_FP32, NNS_FP32, NNS_BOOL, NNS_INT32, NNS_INT64, NNS_FP64};
    const value *x =
        shuffled(s, from[typical ? 0 : pick(s, 0, 5)], typical ? SHAPE(65536) : random_shape(s, 0));
    return OP(s, nns_op_cast, &(nns_cast_attributes){to[typical ? 0 : pick(s, 0, 5)]}, x);
}

const value *where(sketch *s, bool typical)
{
    static const nns_dtype types[] = {NNS_FP32, NNS_INT8, NNS_FP16, NNS_INT64};
    nns_dtype dtype = types[typical ? 0 : pick(s, 0, 3)];
    nns_shape shape = typical ? SHAPE(12, 128, 128) : random_shape(s, 0);
    const value *condition = shuffled(s, NNS_BOOL, thinned(s, shape));
    const value *a = shuffled(s, dtype, shape);
    return OP(s, nns_op_where, NULL, condition, a, shuffled(s, dtype, thinned(s, shape)));
}

static const value *number(sketch *s, double x)
{
    const value *constant = weights(s, (nns_shape){0}, 1);
    nns_tensor_set_real(&constant->tensor, 0, x);
    return constant;
}

const value *power(sketch *s, bool typical)
{
    const value *x = input(s, typical ? SHAPE(65536) : random_shape(s, 1));
    return binary(s, NNS_POWER, x, number(s, (double)pick(s, 2, typical ? 2 : 4)));
}

static const value *reduce(sketch *s, nns_reduction kind, const value *x, nns_shape axes, bool keep)
{
    nns_reduce_attributes attributes = {kind, keep};
    return OP(s, nns_op_reduce, &attributes, x, integers(s, axes));
}

const value *reduction(sketch *s, bool typical)
{
    static const nns_reduction kinds[] = {NNS_REDUCE_SUM, NNS_REDUCE_MEAN, NNS_REDUCE_MIN,
                                          NNS_REDUCE_MAX};
    if (typical)
        return reduce(s, NNS_REDUCE_MEAN, images(s, SHAPE(1, 96, 40, 40), false), SHAPE(2, 3),
                      true);
    const value *x = pick(s, 0, 2) ? shuffled(s, NNS_FP32, random_shape(s, 0))
                                   : random_images(s, size_up_to(s, 100));
    if (!pick(s, 0, 4))
        spoil_one(s, pick(s, 0, 1) ? NAN : INFINITY);
    nns_shape axes = {0};
    for (int i = 0; i < x->tensor.shape.rank; i++)
        if (pick(s, 0, 1))
            axes.dims[axes.rank++] = i;
    nns_reduction kind = kinds[pick(s, 0, 3)];
    return reduce(s, kind, x, axes, pick(s, 0, 1));
}

const value *single_index(sketch *s, bool typical)
{
    const value *x = shuffled(s, NNS_FP32, typical ? SHAPE(64, 128, 64) : random_shape(s, 1));
    int64_t axis = pick(s, 0, x->tensor.shape.rank - 1), length = x->tensor.shape.dims[axis];
    const value *index = integers(s, SHAPE(pick(s, -length, length - 1)));
    return relu(s, OP(s, nns_op_gather, &(nns_gather_attributes){axis}, x, index));
}

const value *pad(sketch *s, bool typical)
{
    nns_pad_attributes attributes = {(nns_pad_mode)pick(s, 0, NNS_PAD_SYMMETRIC), .value = 7};
    const value *x = typical ? images(s, SHAPE(1, 32, 56, 56), false)
                             : shuffled(s, pick(s, 0, 1) ? NNS_FP32 : NNS_INT8, random_shape(s, 1));
    const nns_shape *shape = &x->tensor.shape;
    nns_shape margins = {.rank = 2 * shape->rank};
    for (int i = 0; i < margins.rank; i++) {
        int64_t size = shape->dims[i % shape->rank];
        margins.dims[i] = pick(s, 0, 15) ? pick(s, 0, nns_min(size - 1, 3)) : pick(s, -1, 4);
    }
    return OP(s, nns_op_pad, &attributes, x, integers(s, margins));
}

const value *spelled_layer_norm(sketch *s, bool typical)
{
    nns_shape shape = typical ? SHAPE(128, 384) : random_shape(s, 1);
    nns_shape last = SHAPE(-1), row = SHAPE(shape.dims[shape.rank - 1]);
    const value *x = input(s, shape);
    x = binary(s, NNS_SUBTRACT, x, reduce(s, NNS_REDUCE_MEAN, x, last, true));
    const value *squares =
        pick(s, 0, 1) ? binary(s, NNS_MULTIPLY, x, x) : binary(s, NNS_POWER, x, number(s, 2));
    /* Now and then over another axis, which makes it no layer norm. */
    const value *variance =
        reduce(s, NNS_REDUCE_MEAN, squares, typical || pick(s, 0, 5) ? last : SHAPE(0), true);
    variance = binary(s, NNS_ADD, variance, number(s, 0.01));
    x = pick(s, 0, 1) ? binary(s, NNS_DIVIDE, x, unary(s, NNS_SQRT, 0, 0, variance))
                      : binary(s, NNS_MULTIPLY, unary(s, NNS_RSQRT, 0, 0, variance), x);
    return with_epilogue(s, binary(s, NNS_MULTIPLY, x, weights(s, row, 1)), shape.rank - 1);
}

const value *spelled_softmax(sketch *s, bool typical)
{
    const value *x = input(s, typical ? SHAPE(12, 128, 128) : random_shape(s, 1));
    nns_shape axis = SHAPE(typical ? -1 : pick(s, 0, x->tensor.shape.rank - 1));
    x = unary(s, NNS_EXP, 0, 0,
              binary(s, NNS_SUBTRACT, x, reduce(s, NNS_REDUCE_MAX, x, axis, true)));
    return binary(s, NNS_DIVIDE, x,
                  reduce(s, NNS_REDUCE_SUM, x, typical || pick(s, 0, 5) ? axis : SHAPE(0), true));
}

static const value *at_times_scaled(sketch *s, const value *x)
{
    switch (pick(s, 0, 5)) {
    case 0:
        return binary(s, NNS_MULTIPLY, number(s, 1.5), x);
    case 1:
        return binary(s, NNS_DIVIDE, x, number(s, -2));
    case 2:
        return unary(s, NNS_AFFINE, 0.7, 0, x);
    default:
        return x;
    }
}

static const value *at_times_masked(sketch *s, const value *scores)
{
    static const double fillers[] = {-INFINITY, -3e38, -INFINITY, -2};
    nns_shape shape = thinned(s, scores->tensor.shape);
    int64_t way = pick(s, 0, 5);
    if (way < 2) {
        const value *mask = shuffled(s, NNS_FP32, shape);
        spoil_one(s, -INFINITY);
        return way ? binary(s, NNS_ADD, scores, mask) : binary(s, NNS_ADD, mask, scores);
    }
    if (way > 3)
        return scores;
    const value *mask = shuffled(s, NNS_BOOL, shape), *filler = number(s, fillers[pick(s, 0, 3)]);
    return way == 2 ? OP(s, nns_op_where, NULL, mask, scores, filler)
                    : OP(s, nns_op_where, NULL, mask, filler, scores);
}

static const value *matrices(sketch *s, nns_dtype dtype, nns_shape batch, int64_t rows,
                             int64_t columns)
{
    batch = thinned(s, batch);
    batch.dims[batch.rank++] = rows;
    batch.dims[batch.rank++] = columns;
    return shuffled(s, dtype, batch);
}

/* In float64 it is the attention operator's own reference that is checked. */
static const value *attention(sketch *s, bool typical, nns_dtype dtype)
{
    nns_shape batch = {typical ? 1 : (int)pick(s, 0, 2), {typical ? 12 : 2, 3}};
    int64_t most = dtype == NNS_FP32 ? 130 : 9;
    int64_t queries = typical ? most : size_up_to(s, most),
            keys = typical ? most : size_up_to(s, most);
    int64_t depth = typical ? 32 : size_up_to(s, 40), columns = typical ? 32 : size_up_to(s, 300);
    nns_matmul_attributes first = {.transpose_b = pick(s, 0, 1)};
    const value *q = matrices(s, dtype, batch, queries, depth);
    const value *k = first.transpose_b ? matrices(s, dtype, batch, keys, depth)
                                       : matrices(s, dtype, batch, depth, keys);
    const value *v = matrices(s, dtype, batch, keys, columns), *x;
    if (dtype == NNS_FP32) {
        q = at_times_scaled(s, q);
        x = at_times_scaled(s, OP(s, nns_op_matmul, &first, q, at_times_scaled(s, k)));
        x = at_times_masked(s, at_times_masked(s, x));
    } else {
        x = unary(s, NNS_AFFINE, 0.5, 0, OP(s, nns_op_matmul, &first, q, k));
        x = binary(s, NNS_ADD, x, shuffled(s, dtype, thinned(s, x->tensor.shape)));
    }
    x = OP(s, nns_op_softmax, &(nns_softmax_attributes){.axis = -1}, x);
    if (dtype == NNS_FP32 && pick(s, 0, 1))
        x = OP(s, nns_op_where, NULL, binary(s, NNS_NOT_EQUAL, x, x), number(s, 0), x);
    return OP(s, nns_op_matmul, &(nns_matmul_attributes){0}, x, v);
}

const value *float_attention(sketch *s, bool typical)
{
    return attention(s, typical, NNS_FP32);
}

const value *double_attention(sketch *s, bool typical)
{
    return attention(s, typical, NNS_FP64);
}
