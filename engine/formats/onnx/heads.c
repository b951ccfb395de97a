#include "formats/onnx/heads.h"

#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/range.h"
#include "ops/reshape.h"
#include "ops/softmax.h"
#include "ops/stride.h"

#include <math.h>

nns_value *nns_heads_length(nns_builder *b, nns_value *x, int64_t axis)
{
    nns_value *shape = nns_emit_shape(b, x);
    return nns_emit_gather(b, shape, NNS_INTEGERS(b, axis), 0);
}

nns_value *nns_heads_positions(nns_builder *b, nns_value *x, int64_t axis)
{
    nns_value *length = nns_heads_length(b, x, axis), *zero = NNS_INTEGERS(b, 0);
    return NNS_EMIT(b, &nns_op_range, NULL, zero, length, NNS_INTEGERS(b, 1));
}

nns_value *nns_heads_of_rank(nns_builder *b, nns_value *x, int rank)
{
    static const int64_t IN_ORDER[] = {0, 1, 2, 3};
    return NNS_EMIT(b, &nns_op_transpose, NULL, x, nns_emit_integers(b, IN_ORDER, (size_t)rank));
}

static nns_value *swap_heads_and_positions(nns_builder *b, nns_value *x)
{
    return NNS_EMIT(b, &nns_op_transpose, NULL, x, NNS_INTEGERS(b, 0, 2, 1, 3));
}

nns_value *nns_heads_split(nns_builder *b, nns_value *x, int64_t heads)
{
    x = nns_heads_of_rank(b, x, 3);
    return swap_heads_and_positions(
        b, NNS_EMIT(b, &nns_op_reshape, NULL, x, NNS_INTEGERS(b, 0, 0, heads, -1)));
}

nns_value *nns_heads_join(nns_builder *b, nns_value *x)
{
    return nns_emit_flatten(b, swap_heads_and_positions(b, x), 2, 3);
}

nns_value *nns_heads_append(nns_builder *b, nns_value *past, nns_value *x)
{
    return past ? nns_emit_concat(b, (nns_value *[]){past, x}, 2, 2) : x;
}

nns_value *nns_heads_scores(nns_builder *b, nns_value *queries, nns_value *keys, nns_dtype dtype,
                            double scale)
{
    nns_value *products =
        NNS_EMIT(b, &nns_op_matmul, &(nns_matmul_attributes){.transpose_b = true}, queries, keys);
    if (scale != 0)
        return nns_emit_affine(b, products, scale, 0);
    nns_value *channels = nns_emit_cast(b, nns_heads_length(b, queries, 3), dtype);
    return nns_emit_binary(b, NNS_MULTIPLY, products, nns_emit_unary(b, NNS_RSQRT, channels, 0, 0));
}

nns_value *nns_heads_lags(nns_builder *b, nns_value *queries, nns_value *keys, nns_value *offset)
{
    nns_value *column = nns_emit_unsqueeze(b, nns_heads_positions(b, queries, 2), 1);
    column = nns_emit_binary(b, NNS_ADD, column, offset);
    return nns_emit_binary(b, NNS_SUBTRACT, column, nns_heads_positions(b, keys, 2));
}

nns_value *nns_heads_compare(nns_builder *b, nns_function function, nns_value *integers,
                             int64_t bound)
{
    return nns_emit_binary(b, function, integers, NNS_INTEGERS(b, bound));
}

nns_value *nns_heads_hide(nns_builder *b, nns_value *scores, nns_value *allowed, nns_dtype dtype)
{
    return NNS_EMIT(b, &nns_op_where, NULL, allowed, scores, nns_emit_scalar(b, dtype, -INFINITY));
}

nns_value *nns_heads_softmax(nns_builder *b, nns_value *scores)
{
    return NNS_EMIT(b, &nns_op_softmax, &(nns_softmax_attributes){.axis = -1}, scores);
}
