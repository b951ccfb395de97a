/* Attention and RotaryEmbedding, spelled out. A pass recognises the attention again. */
#include "formats/onnx/heads.h"

#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/reshape.h"

#include <math.h>

enum {
    QUERIES,
    KEYS,
    VALUES,
    MASK,
    PAST_KEYS,
    PAST_VALUES,
    KEY_COUNTS,
};

/* Only an input of three axes needs to be told its number of heads. Else this gives 0. */
static int64_t heads_to_split(nns_onnx_lowering *l, const char *attribute)
{
    int64_t heads = nns_onnx_bounded(l, attribute, 0, 0, INT32_MAX);
    return nns_onnx_rank(l, 0) == 4 ? 0 : heads;
}

static nns_value *as_heads(nns_onnx_lowering *l, size_t input, int64_t heads)
{
    nns_value *x = nns_onnx_input(l, input);
    return heads ? nns_heads_split(l->b, x, heads) : nns_heads_of_rank(l->b, x, 4);
}

/* A mask may be shorter than the keys, and then hides the rest. */
static nns_value *lengthen_mask(nns_builder *b, nns_value *mask, nns_dtype dtype, nns_value *keys)
{
    nns_value *length = nns_emit_length(b, keys, 2);
    nns_value *parts[] = {nns_emit_range_of(b, nns_emit_shape(b, mask), 0, -1), NULL};
    parts[1] = nns_emit_binary(b, NNS_SUBTRACT, length, nns_emit_length(b, mask, -1));
    nns_value *hidden = nns_emit_scalar(b, dtype, dtype == NNS_BOOL ? 0 : -INFINITY);
    nns_value *rest = nns_emit_expand(b, hidden, nns_emit_concat(b, parts, 2, 0));
    return nns_emit_concat(b, (nns_value *[]){mask, rest}, 2, -1);
}

static nns_value *and_also(nns_builder *b, nns_value *allowed, nns_value *also)
{
    return allowed ? nns_emit_binary(b, NNS_AND, allowed, also) : also;
}

/* Which keys each query may see, by their positions alone. NULL if it may see all. */
static nns_value *visible_keys(nns_onnx_lowering *l, nns_value *queries, nns_value *keys)
{
    nns_builder *b = l->b;
    int64_t behind = nns_onnx_bounded(l, "left_window_size", -1, -1, INT64_MAX);
    int64_t ahead = nns_onnx_bounded(l, "right_window_size", -1, -1, INT64_MAX);
    if (nns_onnx_flag(l, "is_causal", false))
        ahead = 0;
    nns_value *past = nns_onnx_input(l, PAST_KEYS), *counts = nns_onnx_input(l, KEY_COUNTS);
    nns_value *allowed = NULL;
    if (counts) {
        counts = NNS_EMIT(b, &nns_op_reshape, NULL, counts, NNS_INTEGERS(b, -1, 1, 1, 1));
        allowed = nns_emit_binary(b, NNS_LESS, nns_heads_positions(b, keys, 2), counts);
    }
    if (behind < 0 && ahead < 0)
        return allowed;
    nns_value *offset =
        past     ? nns_emit_length(b, past, 2)
        : counts ? nns_emit_binary(b, NNS_SUBTRACT, counts, nns_emit_length(b, queries, 2))
                 : NNS_INTEGERS(b, 0);
    nns_value *lags = nns_heads_lags(b, queries, keys, offset);
    if (behind >= 0)
        allowed = and_also(b, allowed, nns_heads_compare(b, NNS_LESS_EQUAL, lags, behind));
    if (ahead >= 0)
        allowed = and_also(b, allowed, nns_heads_compare(b, NNS_GREATER_EQUAL, lags, -ahead));
    return allowed;
}

/* What the mask and the positions add to the scores. NULL if that is nothing. */
static nns_value *bias_of_scores(nns_onnx_lowering *l, nns_value *queries, nns_value *keys)
{
    nns_builder *b = l->b;
    nns_dtype dtype = nns_onnx_type(l, QUERIES), mask_type = nns_onnx_type(l, MASK);
    nns_value *bias = nns_onnx_input(l, MASK), *visible = visible_keys(l, queries, keys);
    if (bias && mask_type != NNS_BOOL && mask_type != dtype)
        bias = nns_emit_cast(b, bias, mask_type = dtype);
    if (bias && l->opset >= 24)
        bias = lengthen_mask(b, bias, mask_type, keys);
    if (bias && mask_type == NNS_BOOL) {
        visible = and_also(b, visible, bias);
        bias = NULL;
    }
    return visible ? nns_heads_hide(b, bias ? bias : nns_emit_scalar(b, dtype, 0), visible, dtype)
                   : bias;
}

static nns_value *weigh(nns_onnx_lowering *l, nns_value *scores)
{
    nns_builder *b = l->b;
    nns_dtype dtype = nns_onnx_type(l, QUERIES);
    if (nns_onnx_dtype(l, "softmax_precision", dtype) != NNS_FP64 || dtype == NNS_FP64)
        return nns_heads_softmax(b, scores);
    return nns_emit_cast(b, nns_heads_softmax(b, nns_emit_cast(b, scores, NNS_FP64)), dtype);
}

/* A query that may see no key gets zeros. Only the bias tells, so a NaN in the scores stays. */
static nns_value *clear_blind_rows(nns_onnx_lowering *l, nns_value *rows, nns_value *bias)
{
    if (!bias)
        return rows;
    nns_builder *b = l->b;
    nns_dtype dtype = nns_onnx_type(l, QUERIES);
    nns_value *best = nns_emit_reduce(b, NNS_REDUCE_MAX, bias, NNS_INTEGERS(b, -1), true);
    nns_value *blind = nns_emit_binary(b, NNS_EQUAL, best, nns_emit_scalar(b, dtype, -INFINITY));
    return nns_emit_where(b, blind, nns_emit_scalar(b, dtype, 0), rows);
}

static nns_value *attention(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_dtype dtype = nns_onnx_type(l, QUERIES);
    nns_value *past_keys = nns_onnx_input(l, PAST_KEYS),
              *past_values = nns_onnx_input(l, PAST_VALUES);
    if (!past_keys != !past_values || (past_keys && nns_onnx_input(l, KEY_COUNTS)))
        NNS_ONNX_REJECT(l, "past_key and past_value go together, and without nonpad_kv_seqlen");
    int64_t heads = heads_to_split(l, "q_num_heads"), key_heads = heads_to_split(l, "kv_num_heads");
    nns_value *queries = as_heads(l, QUERIES, heads);
    nns_value *keys = nns_heads_append(b, past_keys, as_heads(l, KEYS, key_heads));
    nns_value *values = nns_heads_append(b, past_values, as_heads(l, VALUES, key_heads));
    l->results[1] = keys;
    l->results[2] = values;

    /* The last output is one of these. */
    nns_value *stages[4];
    double scale = nns_onnx_real(l, "scale", 0);
    stages[0] = nns_heads_scores(b, queries, nns_heads_repeat(b, keys, queries), dtype, scale);
    if (scale == 0 && nns_onnx_use(l, "scale"))
        stages[0] = nns_emit_affine(b, stages[0], 0, 0);
    stages[1] = nns_heads_cap(b, stages[0], nns_onnx_real(l, "softcap", 0));
    nns_value *bias = bias_of_scores(l, queries, keys);
    stages[2] = nns_emit_plus(b, stages[1], bias);
    nns_value *weights = weigh(l, stages[2]);
    stages[3] = nns_onnx_wants(l, 3) ? clear_blind_rows(l, weights, bias) : NULL;
    l->results[3] = stages[nns_onnx_bounded(l, "qk_matmul_output_mode", 0, 0, 3)];

    nns_value *y = NNS_EMIT(b, &nns_op_matmul, NULL, weights, nns_heads_repeat(b, values, queries));
    y = clear_blind_rows(l, y, bias);
    return heads ? nns_heads_join(b, y) : y;
}

/* ---- RotaryEmbedding ---- */

/* The cosines or the sines, for every head. */
static nns_value *angles(nns_onnx_lowering *l, size_t input)
{
    nns_value *table = nns_onnx_input(l, input), *positions = nns_onnx_input(l, 3);
    nns_value *rows = positions ? nns_emit_gather(l->b, table, positions, 0) : table;
    return nns_emit_unsqueeze(l->b, nns_heads_of_rank(l->b, rows, 3), 1);
}

static nns_value *rotary_embedding(nns_onnx_lowering *l)
{
    int64_t heads = heads_to_split(l, "num_heads");
    nns_rotation rotation = {.interleaved = nns_onnx_flag(l, "interleaved", false)};
    int64_t turned = nns_onnx_bounded(l, "rotary_embedding_dim", 0, 0, INT32_MAX);
    rotation.channels = turned ? NNS_INTEGERS(l->b, turned) : NULL;
    rotation.cosines = angles(l, 1);
    rotation.sines = angles(l, 2);
    nns_value *y = nns_heads_rotate(l->b, as_heads(l, 0, heads), &rotation);
    return heads ? nns_heads_join(l->b, y) : y;
}

const nns_onnx_rule nns_onnx_attention_rules[] = {
    {"Attention", 23, attention, 0, 3, 7, "0020"},
    {"RotaryEmbedding", 23, rotary_embedding, 0, 3, 4, "0"},
    {0},
};
