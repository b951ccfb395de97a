/* Attention and RotaryEmbedding, spelled out. A pass recognises the attention again. */
#include "formats/onnx/heads.h"

#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/reshape.h"
#include "ops/stride.h"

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

/* Repeats each head for every head of the queries in its group. */
static nns_value *for_each_query_head(nns_builder *b, nns_value *x, nns_value *queries)
{
    nns_value *heads = nns_heads_length(b, queries, 1);
    nns_value *group = nns_emit_binary(b, NNS_DIVIDE, heads, nns_heads_length(b, x, 1));
    nns_value *repeats = nns_emit_concat(b, (nns_value *[]){group, NNS_INTEGERS(b, 1, 1)}, 2, 0);
    x = NNS_EMIT(b, &nns_op_expand, NULL, nns_emit_unsqueeze(b, x, 2), repeats);
    return nns_heads_of_rank(b, nns_emit_flatten(b, x, 1, 2), 4);
}

/* A mask may be shorter than the keys, and then hides the rest. */
static nns_value *lengthen_mask(nns_builder *b, nns_value *mask, nns_dtype dtype, nns_value *keys)
{
    nns_value *length = nns_heads_length(b, keys, 2);
    nns_value *parts[] = {nns_emit_range_of(b, nns_emit_shape(b, mask), 0, -1), NULL};
    parts[1] = nns_emit_binary(b, NNS_SUBTRACT, length, nns_heads_length(b, mask, -1));
    nns_value *hidden = nns_emit_scalar(b, dtype, dtype == NNS_BOOL ? 0 : -INFINITY);
    nns_value *rest = NNS_EMIT(b, &nns_op_expand, NULL, hidden, nns_emit_concat(b, parts, 2, 0));
    return nns_emit_concat(b, (nns_value *[]){mask, rest}, 2, -1);
}

static nns_value *apply_mask(nns_onnx_lowering *l, nns_value *scores, nns_value *keys)
{
    nns_value *mask = nns_onnx_input(l, MASK);
    if (!mask)
        return scores;
    nns_dtype dtype = nns_onnx_type(l, QUERIES), mask_type = nns_onnx_type(l, MASK);
    if (mask_type != NNS_BOOL && mask_type != dtype)
        mask = nns_emit_cast(l->b, mask, mask_type = dtype);
    if (l->opset >= 24)
        mask = lengthen_mask(l->b, mask, mask_type, keys);
    return mask_type == NNS_BOOL ? nns_heads_hide(l->b, scores, mask, dtype)
                                 : nns_emit_binary(l->b, NNS_ADD, scores, mask);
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
        past     ? nns_heads_length(b, past, 2)
        : counts ? nns_emit_binary(b, NNS_SUBTRACT, counts, nns_heads_length(b, queries, 2))
                 : NNS_INTEGERS(b, 0);
    nns_value *lags = nns_heads_lags(b, queries, keys, offset);
    if (behind >= 0)
        allowed = and_also(b, allowed, nns_heads_compare(b, NNS_LESS_EQUAL, lags, behind));
    if (ahead >= 0)
        allowed = and_also(b, allowed, nns_heads_compare(b, NNS_GREATER_EQUAL, lags, -ahead));
    return allowed;
}

static nns_value *cap_softly(nns_builder *b, nns_value *scores, double cap)
{
    if (cap <= 0)
        return scores;
    return nns_emit_affine(
        b, nns_emit_unary(b, NNS_TANH, nns_emit_affine(b, scores, 1 / cap, 0), 0, 0), cap, 0);
}

/* The softmax. A query that sees no key gives each of them no weight. */
static nns_value *weigh(nns_onnx_lowering *l, nns_value *scores)
{
    nns_builder *b = l->b;
    nns_dtype dtype = nns_onnx_type(l, QUERIES);
    nns_dtype precision = nns_onnx_dtype(l, "softmax_precision", dtype);
    bool widens = precision == NNS_FP64 && dtype != NNS_FP64;
    nns_value *weights = nns_heads_softmax(b, widens ? nns_emit_cast(b, scores, NNS_FP64) : scores);
    if (widens)
        weights = nns_emit_cast(b, weights, dtype);
    nns_value *blind = nns_emit_binary(b, NNS_NOT_EQUAL, weights, weights);
    return NNS_EMIT(b, &nns_op_where, NULL, blind, nns_emit_scalar(b, dtype, 0), weights);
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
    stages[0] = nns_heads_scores(b, queries, for_each_query_head(b, keys, queries), dtype, scale);
    if (scale == 0 && nns_onnx_use(l, "scale"))
        stages[0] = nns_emit_affine(b, stages[0], 0, 0);
    stages[1] = cap_softly(b, stages[0], nns_onnx_real(l, "softcap", 0));
    stages[2] = apply_mask(l, stages[1], keys);
    nns_value *visible = visible_keys(l, queries, keys);
    if (visible)
        stages[2] = nns_heads_hide(b, stages[2], visible, dtype);
    stages[3] = weigh(l, stages[2]);
    l->results[3] = stages[nns_onnx_bounded(l, "qk_matmul_output_mode", 0, 0, 3)];

    nns_value *y =
        NNS_EMIT(b, &nns_op_matmul, NULL, stages[3], for_each_query_head(b, values, queries));
    return heads ? nns_heads_join(b, y) : y;
}

/* ---- RotaryEmbedding ---- */

static nns_value *channels(nns_builder *b, nns_value *x, int64_t start, int64_t end)
{
    nns_value *starts = NNS_INTEGERS(b, start), *ends = NNS_INTEGERS(b, end);
    return NNS_EMIT(b, &nns_op_slice, NULL, x, starts, ends, NNS_INTEGERS(b, 3));
}

/* The cosines or the sines, for every head. */
static nns_value *angles(nns_onnx_lowering *l, size_t input)
{
    nns_value *table = nns_onnx_input(l, input), *positions = nns_onnx_input(l, 3);
    nns_value *rows = positions ? nns_emit_gather(l->b, table, positions, 0) : table;
    return nns_emit_unsqueeze(l->b, nns_heads_of_rank(l->b, rows, 3), 1);
}

/* cosine x, plus or minus sine y */
static nns_value *mix(nns_builder *b, nns_value *const *cosine_and_sine, nns_value *x,
                      nns_function sign, nns_value *y, int64_t pair_axis)
{
    x = nns_emit_binary(b, NNS_MULTIPLY, x, cosine_and_sine[0]);
    y = nns_emit_binary(b, NNS_MULTIPLY, y, cosine_and_sine[1]);
    return nns_emit_unsqueeze(b, nns_emit_binary(b, sign, x, y), pair_axis);
}

static nns_value *rotary_embedding(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    int64_t heads = heads_to_split(l, "num_heads");
    int64_t turned = nns_onnx_bounded(l, "rotary_embedding_dim", 0, 0, INT32_MAX);
    bool interleaved = nns_onnx_flag(l, "interleaved", false);
    nns_value *x = as_heads(l, 0, heads), *tables[2];
    for (size_t i = 0; i < 2; i++)
        tables[i] = angles(l, 1 + i);

    int64_t pair_axis = interleaved ? 4 : 3;
    nns_value *shape = NNS_INTEGERS(b, 0, 0, 0, interleaved ? -1 : 2, interleaved ? 2 : -1);
    nns_value *pairs =
        NNS_EMIT(b, &nns_op_reshape, NULL, turned ? channels(b, x, 0, turned) : x, shape);
    nns_value *real = nns_emit_gather(b, pairs, nns_emit_scalar(b, NNS_INT64, 0), pair_axis);
    nns_value *imaginary = nns_emit_gather(b, pairs, nns_emit_scalar(b, NNS_INT64, 1), pair_axis);
    nns_value *parts[2] = {mix(b, tables, real, NNS_SUBTRACT, imaginary, pair_axis)};
    parts[1] = mix(b, tables, imaginary, NNS_ADD, real, pair_axis);
    nns_value *y = nns_emit_flatten(b, nns_emit_concat(b, parts, 2, pair_axis), 3, 4);
    if (turned)
        y = nns_emit_concat(b, (nns_value *[]){y, channels(b, x, turned, INT64_MAX)}, 2, 3);
    return heads ? nns_heads_join(b, y) : y;
}

const nns_onnx_rule nns_onnx_attention_rules[] = {
    {"Attention", 23, attention, 0, 3, 7, "0020"},
    {"RotaryEmbedding", 23, rotary_embedding, 0, 3, 4, "0"},
    {0},
};
