/*
 * LinearAttention, as a loop over the tokens. Several heads of values, or several of queries, may
 * share a head of keys, so the state is [batch, key heads, value heads of each, key, value].
 */
#include "formats/onnx/lowering.h"

#include "ops/matmul.h"
#include "ops/reshape.h"

enum {
    QUERY,
    KEY,
    VALUE,
    PAST_STATE,
    DECAY,
    BETA
};

typedef struct heads {
    int64_t keys, values_each, queries_each;
} heads;

/* [batch, tokens, key heads, value heads of each, rows, columns], or NULL where omitted. */
typedef struct sequences {
    nns_value *query, *key, *value, *decay, *beta;
} sequences;

static heads read_heads(nns_onnx_lowering *l)
{
    int64_t keys = nns_onnx_bounded(l, "kv_num_heads", 0, 1, INT32_MAX);
    int64_t queries = nns_onnx_bounded(l, "q_num_heads", 0, 1, INT32_MAX);
    int64_t values = nns_onnx_bounded(l, "v_num_heads", 0, 0, INT32_MAX);
    if (queries % keys || values % keys || (values && queries != keys))
        NNS_ONNX_REJECT(l, "its heads of queries and values do not fit %" PRId64 " of keys", keys);
    return (heads){keys, values ? values / keys : 1, queries / keys};
}

static nns_value *by_head(nns_builder *b, nns_value *x, const heads *h, int64_t each, int64_t rows,
                          int64_t columns)
{
    return x ? NNS_EMIT(b, &nns_op_reshape, NULL, x,
                        NNS_INTEGERS(b, 0, 0, h->keys, each, rows, columns))
             : NULL;
}

static sequences read_sequences(nns_onnx_lowering *l, const heads *h)
{
    nns_builder *b = l->b;
    int rule = NNS_ONNX_CHOICE(l, "update_rule", "gated_delta", "delta", "gated", "linear");
    nns_value *decay = nns_onnx_input(l, DECAY), *beta = nns_onnx_input(l, BETA);
    if (!l->refusal && rule != !decay + 2 * !beta)
        NNS_ONNX_REJECT(l, "its inputs decay and beta do not fit its update_rule");
    if (decay)
        decay = nns_emit_unary(b, NNS_EXP, decay, 0, 0);
    if (beta)
        beta = nns_emit_expand(b, beta, NNS_INTEGERS(b, h->keys * h->values_each));
    return (sequences){
        by_head(b, nns_onnx_input(l, QUERY), h, 1, h->queries_each, -1),
        by_head(b, nns_onnx_input(l, KEY), h, 1, 1, -1),
        by_head(b, nns_onnx_input(l, VALUE), h, h->values_each, 1, -1),
        by_head(b, decay, h, h->values_each, -1, 1),
        by_head(b, beta, h, h->values_each, 1, 1),
    };
}

static nns_value *width_of(nns_builder *b, nns_value *x)
{
    return nns_emit_range_of(b, nns_emit_shape(b, x), -1, NNS_MAX_RANK);
}

static nns_value *first_state(nns_onnx_lowering *l, const heads *h, const sequences *s)
{
    nns_builder *b = l->b;
    nns_value *dims[] = {nns_emit_range_of(b, nns_emit_shape(b, s->key), 0, 1),
                         NNS_INTEGERS(b, h->keys, h->values_each), width_of(b, s->key),
                         width_of(b, s->value)};
    nns_value *shape = nns_emit_concat(b, dims, NNS_COUNT(dims), 0);
    nns_value *past = nns_onnx_input(l, PAST_STATE);
    if (!past)
        return nns_emit_expand(b, nns_emit_scalar(b, NNS_FP32, 0), shape);
    l->types[1] = l->types[2] = l->stored[PAST_STATE]->declared.dtype;
    return NNS_EMIT(b, &nns_op_reshape, NULL, past, shape);
}

static nns_value *next_state(nns_builder *b, const sequences *s, nns_value *token, nns_value *state)
{
    nns_value *key = nns_emit_gather(b, s->key, token, 1),
              *news = nns_emit_gather(b, s->value, token, 1);
    if (s->decay)
        state = nns_emit_binary(b, NNS_MULTIPLY, state, nns_emit_gather(b, s->decay, token, 1));
    if (s->beta) {
        news =
            nns_emit_binary(b, NNS_SUBTRACT, news, NNS_EMIT(b, &nns_op_matmul, NULL, key, state));
        news = nns_emit_binary(b, NNS_MULTIPLY, news, nns_emit_gather(b, s->beta, token, 1));
    }
    nns_matmul_attributes outer = {.transpose_a = true};
    return nns_emit_binary(b, NNS_ADD, state, NNS_EMIT(b, &nns_op_matmul, &outer, key, news));
}

/* Gives the last state, each token's output and, if it is wanted, each token's state. */
static nns_value **run_tokens(nns_onnx_lowering *l, const sequences *s, nns_value *initial)
{
    nns_builder *b = l->b;
    nns_value *count = nns_emit_range_of(b, nns_emit_shape(b, s->query), 1, 2);
    nns_builder_enter(b);
    nns_value *token = nns_builder_add_argument(b, &(nns_tensor_info){.dtype = NNS_INT64});
    nns_value *before = nns_builder_add_argument(b, &(nns_tensor_info){.dtype = NNS_FP32});
    nns_value *after = next_state(b, s, token, before);
    nns_value *output =
        NNS_EMIT(b, &nns_op_matmul, NULL, nns_emit_gather(b, s->query, token, 1), after);
    nns_value *results[] = {nns_emit_scalar(b, NNS_BOOL, 1), after, output, after};
    nns_loop_draft loop = {
        count,
        .initial = &initial,
        .carried_count = 1,
        .body = nns_builder_leave(b, results, NNS_COUNT(results) - !nns_onnx_wants(l, 2)),
        .ignores_condition = true,
        .body_iteration = token,
        .body_carried = &before};
    return nns_builder_emit_loop(b, &loop);
}

static nns_value *batch_first(nns_builder *b, nns_value *stacked)
{
    return nns_emit_transpose(b, stacked, NNS_INTEGERS(b, 1, 0, 2, 3, 4, 5));
}

static nns_value *linear_attention(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_onnx_use(l, "chunk_size"); /* a hint, which changes no result */
    double scale = nns_onnx_real(l, "scale", 0);
    heads h = read_heads(l);
    sequences s = read_sequences(l, &h);
    nns_value **results = run_tokens(l, &s, first_state(l, &h, &s));
    if (!results)
        return NULL;
    l->results[1] = nns_emit_flatten(b, results[0], 1, 2);
    if (nns_onnx_wants(l, 2))
        l->results[2] = nns_emit_flatten(b, batch_first(b, results[2]), 2, 3);
    nns_value *output = nns_emit_flatten(b, batch_first(b, results[1]), 2, -1);
    if (scale != 0)
        return nns_emit_affine(b, output, scale, 0);
    nns_value *width = nns_emit_cast(b, width_of(b, s.key), NNS_FP32);
    return nns_emit_binary(b, NNS_MULTIPLY, output, nns_emit_unary(b, NNS_RSQRT, width, 0, 0));
}

const nns_onnx_rule nns_onnx_linear_attention_rules[] = {
    {"LinearAttention", 27, linear_attention, 0, 3, 6, "000"},
    {0},
};
