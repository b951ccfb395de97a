/* The attention operators of the com.microsoft domain, as ONNX Runtime runs them on a CPU. */
#include "formats/onnx/heads.h"

#include "ops/concat.h"
#include "ops/matmul.h"
#include "ops/reshape.h"
#include "ops/stride.h"

/* Queries, keys and values are heads. The rest may be NULL. */
typedef struct operands {
    nns_value *queries, *keys, *values;
    nns_value *past_keys, *past_values;
    nns_value *padding, *bias;
} operands;

static nns_value *choose(nns_builder *b, nns_value *condition, nns_value *then, int64_t otherwise)
{
    return nns_emit_where(b, condition, then, NNS_INTEGERS(b, otherwise));
}

/*
 * With one axis, the mask counts each sequence's keys. With more, it has a 1 for each key to keep.
 * Its rank may not be known yet, so both readings are one formula.
 */
static nns_value *kept_keys(nns_builder *b, nns_value *mask, nns_value *keys)
{
    nns_value *rank = nns_emit_length(b, nns_emit_shape(b, mask), 0);
    nns_value *has_flags = nns_heads_compare(b, NNS_GREATER, rank, 1);
    nns_value *dims[4] = {nns_emit_length(b, keys, 0)};
    dims[1] = NNS_INTEGERS(b, 1);
    dims[2] = choose(b, has_flags, NNS_INTEGERS(b, -1), 1);
    dims[3] = choose(b, has_flags, nns_emit_length(b, mask, -1), 1);
    nns_value *shape = nns_emit_concat(b, dims, NNS_COUNT(dims), 0);
    mask = NNS_EMIT(b, &nns_op_reshape, NULL, nns_emit_cast(b, mask, NNS_INT64), shape);
    nns_value *has_counts = nns_emit_unary(b, NNS_NOT, has_flags, 0, 0);
    return nns_emit_binary(b, NNS_GREATER, mask,
                           choose(b, has_counts, nns_heads_positions(b, keys, 2), 0));
}

static nns_value *earlier_keys(nns_builder *b, const operands *o)
{
    nns_value *offset = o->past_keys ? nns_emit_length(b, o->past_keys, 2) : NNS_INTEGERS(b, 0);
    nns_value *lags = nns_heads_lags(b, o->queries, o->keys, offset);
    /* A single query sees every key, even of another sequence. */
    nns_value *single = nns_heads_compare(b, NNS_EQUAL, nns_emit_length(b, o->queries, 2), 1);
    return nns_emit_binary(b, NNS_OR, nns_heads_compare(b, NNS_GREATER_EQUAL, lags, 0), single);
}

/* Leaves the past and the new together in `keys` and `values`. */
static nns_value *attend(nns_onnx_lowering *l, operands *o)
{
    nns_builder *b = l->b;
    nns_dtype dtype = nns_onnx_type(l, 0);
    o->keys = nns_heads_append(b, o->past_keys, o->keys);
    o->values = nns_heads_append(b, o->past_values, o->values);
    nns_value *scores =
        nns_heads_scores(b, o->queries, o->keys, dtype, nns_onnx_real(l, "scale", 0));
    scores = nns_emit_plus(b, scores, o->bias);
    double penalty = nns_onnx_real(l, "mask_filter_value", -10000);
    if (o->padding) {
        nns_value *kept = kept_keys(b, o->padding, o->keys), *zero = nns_emit_scalar(b, dtype, 0);
        scores = nns_emit_binary(b, NNS_ADD, scores,
                                 nns_emit_where(b, kept, zero, nns_emit_scalar(b, dtype, penalty)));
    }
    if (nns_onnx_flag(l, "unidirectional", false))
        scores = nns_heads_hide(b, scores, earlier_keys(b, o), dtype);
    return nns_heads_join(
        b, NNS_EMIT(b, &nns_op_matmul, NULL, nns_heads_softmax(b, scores), o->values));
}

static void refuse_shared_cache(nns_onnx_lowering *l, size_t first_input)
{
    for (size_t i = first_input; i < l->input_count; i++)
        if (l->stored[i])
            NNS_ONNX_REFUSE(l, "a cache that past and present share");
}

static int64_t head_count(nns_onnx_lowering *l)
{
    return nns_onnx_bounded(l, "num_heads", 0, 1, INT32_MAX);
}

static nns_value *attention(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    refuse_shared_cache(l, 6);
    if (nns_onnx_flag(l, "past_present_share_buffer", false))
        NNS_ONNX_REFUSE(l, "past_present_share_buffer");
    if (nns_onnx_flag(l, "do_rotary", false) || nns_onnx_integer(l, "rotary_embedding_dim", 0))
        NNS_ONNX_REFUSE(l, "do_rotary");
    nns_value *inputs[] = {nns_onnx_input(l, 0), nns_onnx_input(l, 1), nns_onnx_input(l, 2)};
    nns_value *projected[] = {nns_emit(b, &nns_op_matmul, NULL, inputs, NNS_COUNT(inputs)), NULL};
    projected[1] = nns_onnx_list(l, l->input_count, "qkv_hidden_sizes");
    nns_value **parts =
        nns_builder_emit(b, &nns_op_split, &(nns_axis_attributes){-1}, projected, 2, 3);
    if (!parts)
        return NULL;
    int64_t heads = head_count(l);
    operands o = {.padding = nns_onnx_input(l, 3), .bias = nns_onnx_input(l, 5)};
    o.queries = nns_heads_split(b, parts[0], heads);
    o.keys = nns_heads_split(b, parts[1], heads);
    o.values = nns_heads_split(b, parts[2], heads);
    nns_value *past = nns_onnx_input(l, 4);
    if (past) {
        o.past_keys = nns_emit_gather(b, past, nns_emit_scalar(b, NNS_INT64, 0), 0);
        o.past_values = nns_emit_gather(b, past, nns_emit_scalar(b, NNS_INT64, 1), 0);
    }
    nns_value *y = attend(l, &o);
    if (nns_onnx_wants(l, 1)) {
        nns_value *keys = nns_emit_unsqueeze(b, o.keys, 0);
        l->results[1] =
            nns_emit_concat(b, (nns_value *[]){keys, nns_emit_unsqueeze(b, o.values, 0)}, 2, 0);
    }
    return y;
}

/* Adds the next stretch of the bias, from `*start` on, and splits the input into heads. */
static nns_value *biased_heads(nns_onnx_lowering *l, size_t input, nns_value **start)
{
    nns_builder *b = l->b;
    nns_value *x = nns_onnx_input(l, input), *bias = nns_onnx_input(l, 3);
    if (input > 0 && nns_onnx_rank(l, input) == 4) /* heads from a cache, which have their bias */
        return nns_heads_of_rank(b, x, 4);
    if (bias) {
        nns_value *end = nns_emit_binary(b, NNS_ADD, *start, nns_emit_length(b, x, -1));
        x = nns_emit_binary(b, NNS_ADD, x, NNS_EMIT(b, &nns_op_slice, NULL, bias, *start, end));
        *start = end;
    }
    return nns_heads_split(b, x, head_count(l));
}

static nns_value *multi_head_attention(nns_onnx_lowering *l)
{
    refuse_shared_cache(l, 8);
    if (!nns_onnx_input(l, 1) || !nns_onnx_input(l, 2)) {
        NNS_ONNX_REFUSE(l, "keys or values packed into another input");
        return NULL;
    }
    operands o = {
        .padding = nns_onnx_input(l, 4),
        .bias = nns_onnx_input(l, 5),
        .past_keys = nns_onnx_input(l, 6),
        .past_values = nns_onnx_input(l, 7),
    };
    nns_value *start = NNS_INTEGERS(l->b, 0);
    o.queries = biased_heads(l, 0, &start);
    o.keys = biased_heads(l, 1, &start);
    o.values = biased_heads(l, 2, &start);
    nns_value *y = attend(l, &o);
    l->results[1] = o.keys;
    l->results[2] = o.values;
    return y;
}

const nns_onnx_rule nns_onnx_microsoft_attention_rules[] = {
    {"com.microsoft.Attention", 1, attention, 0, 2, 7, "00"},
    {"com.microsoft.MultiHeadAttention", 1, multi_head_attention, 0, 1, 10, "0000"},
    {0},
};
