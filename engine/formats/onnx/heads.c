#include "formats/onnx/heads.h"

#include "ops/matmul.h"
#include "ops/reshape.h"
#include "ops/softmax.h"
#include "ops/stride.h"

#include <math.h>

nns_value *nns_heads_positions(nns_builder *b, nns_value *x, int64_t axis)
{
    return nns_emit_count_up(b, nns_emit_length(b, x, axis));
}

nns_value *nns_heads_of_rank(nns_builder *b, nns_value *x, int rank)
{
    static const int64_t IN_ORDER[] = {0, 1, 2, 3};
    return nns_emit_transpose(b, x, nns_emit_integers(b, IN_ORDER, (size_t)rank));
}

static nns_value *swap_heads_and_positions(nns_builder *b, nns_value *x)
{
    return nns_emit_transpose(b, x, NNS_INTEGERS(b, 0, 2, 1, 3));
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
    nns_value *channels = nns_emit_cast(b, nns_emit_length(b, queries, 3), dtype);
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
    return nns_emit_where(b, allowed, scores, nns_emit_scalar(b, dtype, -INFINITY));
}

nns_value *nns_heads_softmax(nns_builder *b, nns_value *scores)
{
    return NNS_EMIT(b, &nns_op_softmax, &(nns_softmax_attributes){.axis = -1}, scores);
}

nns_value *nns_heads_repeat(nns_builder *b, nns_value *x, nns_value *queries)
{
    nns_value *heads = nns_emit_length(b, queries, 1);
    nns_value *group = nns_emit_binary(b, NNS_DIVIDE, heads, nns_emit_length(b, x, 1));
    nns_value *repeats = nns_emit_concat(b, (nns_value *[]){group, NNS_INTEGERS(b, 1, 1)}, 2, 0);
    x = nns_emit_expand(b, nns_emit_unsqueeze(b, x, 2), repeats);
    return nns_heads_of_rank(b, nns_emit_flatten(b, x, 1, 2), 4);
}

nns_value *nns_heads_cap(nns_builder *b, nns_value *scores, double cap)
{
    if (cap <= 0)
        return scores;
    return nns_emit_affine(
        b, nns_emit_unary(b, NNS_TANH, nns_emit_affine(b, scores, 1 / cap, 0), 0, 0), cap, 0);
}

nns_value *nns_heads_channels(nns_builder *b, nns_value *x, nns_value *start, nns_value *end)
{
    return NNS_EMIT(b, &nns_op_slice, NULL, x, start, end, NNS_INTEGERS(b, -1));
}

/* cosine x, plus or minus sine y */
static nns_value *mix(nns_builder *b, const nns_rotation *rotation, nns_value *x, nns_function sign,
                      nns_value *y)
{
    x = nns_emit_binary(b, NNS_MULTIPLY, x, rotation->cosines);
    return nns_emit_binary(b, sign, x, nns_emit_binary(b, NNS_MULTIPLY, y, rotation->sines));
}

nns_value *nns_heads_rotate(nns_builder *b, nns_value *x, const nns_rotation *rotation)
{
    bool interleaved = rotation->interleaved;
    int64_t pair_axis = interleaved ? 4 : 3;
    nns_value *turned =
        rotation->channels ? nns_heads_channels(b, x, NNS_INTEGERS(b, 0), rotation->channels) : x;
    nns_value *shape = NNS_INTEGERS(b, 0, 0, 0, interleaved ? -1 : 2, interleaved ? 2 : -1);
    nns_value *pairs = NNS_EMIT(b, &nns_op_reshape, NULL, turned, shape);
    nns_value *real = nns_emit_gather(b, pairs, nns_emit_scalar(b, NNS_INT64, 0), pair_axis);
    nns_value *imaginary = nns_emit_gather(b, pairs, nns_emit_scalar(b, NNS_INT64, 1), pair_axis);
    nns_value *parts[2];
    parts[0] = nns_emit_unsqueeze(b, mix(b, rotation, real, NNS_SUBTRACT, imaginary), pair_axis);
    parts[1] = nns_emit_unsqueeze(b, mix(b, rotation, imaginary, NNS_ADD, real), pair_axis);
    parts[0] = nns_emit_flatten(b, nns_emit_concat(b, parts, 2, pair_axis), 3, 4);
    if (!rotation->channels)
        return parts[0];
    parts[1] = nns_heads_channels(b, x, rotation->channels, NNS_INTEGERS(b, INT64_MAX));
    return nns_emit_concat(b, parts, 2, 3);
}
