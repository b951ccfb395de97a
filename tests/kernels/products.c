/* Cases for float matrix products. */
#include "kernels/cases.h"

#include "ops/matmul.h"

#include <math.h>

static nns_shape matrices(sketch *s, nns_shape batch, int64_t rows, int64_t columns,
                          bool transposed)
{
    for (int i = 0; i < batch.rank; i++)
        batch.dims[i] = pick(s, 0, 3) ? batch.dims[i] : 1;
    batch.dims[batch.rank++] = transposed ? columns : rows;
    batch.dims[batch.rank++] = transposed ? rows : columns;
    return batch;
}

const value *float_dense(sketch *s, bool typical)
{
    nns_matmul_attributes attributes = {0};
    if (typical) {
        const value *x = input(s, SHAPE(128, 384));
        return OP(s, nns_op_matmul, &attributes, x, weights(s, SHAPE(384, 384), 0.1));
    }
    attributes = (nns_matmul_attributes){!pick(s, 0, 3), pick(s, 0, 1), 0};
    int64_t rows = pick(s, 0, 2) ? size_up_to(s, 130) : 1, depth = size_up_to(s, 1800);
    int64_t columns = rows == 1 ? pick(s, 1, 300) : size_up_to(s, 300);
    nns_shape batch = {rows > 1 && pick(s, 0, 1), {2}};
    const value *a = input(s, matrices(s, batch, rows, depth, attributes.transpose_a));
    const value *b = weights(s, matrices(s, (nns_shape){0}, depth, columns, attributes.transpose_b),
                             1 / sqrt((double)depth));
    const value *bias = pick(s, 0, 1) ? weights(s, SHAPE(columns), 1) : NULL;
    return with_epilogue(s, OP(s, nns_op_matmul, &attributes, a, b, bias), batch.rank + 1);
}

static const value *product_of_inputs(sketch *s, bool typical, nns_dtype dtype)
{
    nns_matmul_attributes attributes = {!typical && pick(s, 0, 1), typical || pick(s, 0, 1), 0};
    int64_t rows = typical ? 128 : size_up_to(s, 150), depth = typical ? 32 : size_up_to(s, 50);
    int64_t columns = typical ? 128 : size_up_to(s, 150);
    nns_shape a_batch = {typical ? 0 : (int)pick(s, 0, 2), {2, 2}};
    nns_shape b_batch = {typical ? 0 : (int)pick(s, 0, 2), {2, 2}};
    const value *a =
        typed_input(s, dtype, matrices(s, a_batch, rows, depth, attributes.transpose_a));
    const value *b =
        typed_input(s, dtype, matrices(s, b_batch, depth, columns, attributes.transpose_b));
    const value *product = OP(s, nns_op_matmul, &attributes, a, b);
    return typical || dtype != NNS_FP32 ? product
                                        : with_epilogue(s, product, product->tensor.shape.rank - 1);
}

const value *float_product(sketch *s, bool typical)
{
    return product_of_inputs(s, typical, NNS_FP32);
}

const value *double_product(sketch *s, bool typical)
{
    return product_of_inputs(s, typical, NNS_FP64);
}
