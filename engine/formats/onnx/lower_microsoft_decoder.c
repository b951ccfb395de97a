/* The com.microsoft operators of language models: rotary positions, and grouped queries. */
#include "formats/onnx/heads.h"

#include "ops/matmul.h"
#include "ops/reshape.h"
#include "ops/scatter.h"
#include "ops/stride.h"

/* From the two tables at `first_input`, for positions that are laid out as the heads' first axes.
 */
static nns_rotation look_up_rotation(nns_onnx_lowering *l, size_t first_input, nns_value *positions,
                                     const char *interleaved)
{
    nns_builder *b = l->b;
    nns_value *cosines = nns_onnx_required_input(l, first_input);
    positions = nns_emit_within(b, "position", positions, 0, NULL);
    nns_rotation rotation = {.interleaved = nns_onnx_flag(l, interleaved, false)};
    rotation.cosines = nns_emit_gather(b, cosines, positions, 0);
    rotation.sines = nns_emit_gather(b, nns_onnx_required_input(l, first_input + 1), positions, 0);
    rotation.channels = nns_emit_affine(b, nns_emit_length(b, cosines, 1), 2, 0);
    return rotation;
}

/* ---- RotaryEmbedding ---- */

/* [batch or 1, positions]. A single number is the first position of every sequence. */
static nns_value *listed_positions(nns_builder *b, nns_value *given, nns_value *length)
{
    nns_value *count = nns_emit_shape(b, nns_emit_as_vector(b, given));
    nns_value *is_start = nns_heads_compare(b, NNS_EQUAL, count, 1);
    nns_value *dims[] = {NNS_INTEGERS(b, -1), nns_emit_where(b, is_start, count, length)};
    nns_value *rows = nns_emit_reshape(b, given, nns_emit_concat(b, dims, NNS_COUNT(dims), 0));
    nns_value *steps = nns_emit_count_up(b, length);
    return nns_emit_binary(b, NNS_ADD, rows,
                           nns_emit_where(b, is_start, steps, NNS_INTEGERS(b, 0)));
}

/*
 * x is [batch, heads, positions, channels] or [batch, positions, heads * channels], and its rank
 * may not be known. So both are read as [batch, heads or 1, positions, 1 or heads, channels].
 */
static nns_value *rotary_embedding(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    if (nns_onnx_flag(l, "is_packed_batching", false) || nns_onnx_real(l, "scale", 1) != 1)
        NNS_ONNX_REFUSE(l, "packed batches, or a scale");
    int64_t heads = nns_onnx_bounded(l, "num_heads", 0, 0, INT32_MAX);
    int64_t turned = nns_onnx_bounded(l, "rotary_embedding_dim", 0, 0, heads ? INT32_MAX : 0);
    nns_value *x = nns_onnx_input(l, 0), *length = nns_emit_length(b, x, -2);
    nns_value *channels = nns_emit_length(b, x, -1);
    nns_value *is_split =
        nns_heads_compare(b, NNS_EQUAL, nns_emit_shape(b, nns_emit_shape(b, x)), 4);
    nns_value *head_size =
        turned ? nns_emit_binary(b, NNS_DIVIDE, channels, NNS_INTEGERS(b, heads))
               : nns_emit_affine(b, nns_emit_length(b, nns_onnx_input(l, 2), 1), 2, 0);
    head_size = nns_emit_where(b, is_split, channels, head_size);
    nns_value *dims[] = {nns_emit_length(b, x, 0), NNS_INTEGERS(b, -1), length,
                         nns_emit_binary(b, NNS_DIVIDE, channels, head_size), head_size};
    nns_value *both = nns_emit_reshape(b, x, nns_emit_concat(b, dims, NNS_COUNT(dims), 0));

    nns_value *positions = listed_positions(b, nns_onnx_input(l, 1), length);
    positions = NNS_EMIT(b, &nns_op_unsqueeze, NULL, positions, NNS_INTEGERS(b, 1, 3));
    positions = nns_emit_expand(b, positions, dims[3]);
    nns_rotation rotation =
        look_up_rotation(l, 2, nns_emit_flatten(b, positions, 2, 3), "interleaved");
    if (turned) {
        rotation.channels = NNS_INTEGERS(b, turned);
        nns_value *first = NNS_INTEGERS(b, 0), *pairs = NNS_INTEGERS(b, turned / 2);
        rotation.cosines = nns_heads_channels(b, rotation.cosines, first, pairs);
        rotation.sines = nns_heads_channels(b, rotation.sines, first, pairs);
    }
    return nns_emit_shaped_like(b, nns_heads_rotate(b, nns_emit_flatten(b, both, 2, 3), &rotation),
                                x);
}

/* ---- GroupQueryAttention ---- */

enum {
    QUERY,
    KEY,
    VALUE,
    PAST_KEY,
    PAST_VALUE,
    LAST_POSITIONS,
    TOTAL_LENGTH,
    COSINES,
    SINES,
    FIRST_REFUSED_INPUT,
    GROUP_QUERY_INPUTS = 16
};

/* Each sequence of a batch has its own place in the cache. These are [batch, 1, 1, 1]. */
typedef struct sequences {
    nns_value *starts, *lasts; /* of the new tokens */
    nns_value *places;         /* [batch, 1, new tokens, 1] */
    nns_value *total;          /* a vector of one: the longest sequence's length */
} sequences;

static void read_heads(nns_onnx_lowering *l, nns_value **heads)
{
    nns_builder *b = l->b;
    int64_t counts[] = {nns_onnx_bounded(l, "num_heads", 0, 1, INT32_MAX), 0, 0};
    counts[KEY] = counts[VALUE] = nns_onnx_bounded(l, "kv_num_heads", 0, 1, INT32_MAX);
    bool is_packed = !nns_onnx_input(l, KEY);
    nns_value *all =
        is_packed ? nns_heads_split(b, nns_onnx_input(l, QUERY), counts[QUERY] + 2 * counts[KEY])
                  : NULL;
    for (int64_t i = QUERY, first = 0; i <= VALUE; first += counts[i++])
        heads[i] = is_packed ? NNS_EMIT(b, &nns_op_slice, NULL, all, NNS_INTEGERS(b, first),
                                        NNS_INTEGERS(b, first + counts[i]), NNS_INTEGERS(b, 1))
                             : nns_heads_split(b, nns_onnx_required_input(l, (size_t)i), counts[i]);
}

/* A first prompt starts at 0 and is padded on the right. Later tokens end their sequences. */
static sequences read_sequences(nns_onnx_lowering *l, nns_value *queries)
{
    nns_builder *b = l->b;
    nns_value *count = nns_emit_length(b, queries, 2);
    nns_value *total = nns_emit_cast(b, nns_onnx_required_input(l, TOTAL_LENGTH), NNS_INT64);
    nns_value *lasts = nns_emit_cast(b, nns_onnx_required_input(l, LAST_POSITIONS), NNS_INT64);
    sequences s = {.total = nns_emit_reshape(b, total, NNS_INTEGERS(b, 1))};
    s.lasts = nns_emit_reshape(b, lasts, NNS_INTEGERS(b, -1, 1, 1, 1));
    nns_value *cached = nns_emit_binary(b, NNS_SUBTRACT, nns_emit_affine(b, s.lasts, 1, 1), count);
    s.starts = nns_emit_where(b, nns_emit_binary(b, NNS_EQUAL, count, s.total), NNS_INTEGERS(b, 0),
                              cached);
    s.starts = nns_emit_within(b, "past length", s.starts, 0, NULL);
    s.places = nns_emit_binary(b, NNS_ADD, s.starts,
                               nns_emit_unsqueeze(b, nns_emit_count_up(b, count), 1));
    return s;
}

/* Each sequence's past, its new tokens, and then zeros. It is no shorter than the past's buffer. */
static nns_value *update_cache(nns_onnx_lowering *l, const sequences *s, nns_value *past,
                               nns_value *news)
{
    nns_builder *b = l->b;
    nns_value *zero = nns_emit_scalar(b, nns_onnx_type(l, QUERY), 0), *room = s->total;
    if (past) {
        room = nns_emit_binary(b, NNS_SUBTRACT, room, nns_emit_length(b, past, 2));
        room = nns_emit_binary(b, NNS_MAXIMUM, room, NNS_INTEGERS(b, 0));
        nns_value *is_kept =
            nns_emit_binary(b, NNS_LESS, nns_emit_positions(b, past, 2), s->starts);
        past = nns_emit_where(b, is_kept, past, zero);
    }
    nns_value *shape = nns_emit_shape(b, news);
    nns_value *zeros =
        nns_emit_expand(b, zero, nns_emit_replace(b, shape, NNS_INTEGERS(b, 2), room));
    nns_value *places = nns_emit_expand(b, s->places, shape);
    return NNS_EMIT(b, &nns_op_scatter, &(nns_scatter_attributes){.addressing.axis = 2},
                    nns_heads_append(b, past, zeros), places, news);
}

static nns_value *visible_keys(nns_onnx_lowering *l, const sequences *s, nns_value *keys)
{
    nns_builder *b = l->b;
    nns_value *columns = nns_heads_positions(b, keys, 2);
    nns_value *latest = nns_emit_binary(b, NNS_MINIMUM, s->places, s->lasts);
    nns_value *visible = nns_emit_binary(b, NNS_LESS_EQUAL, columns, latest);
    int64_t window = nns_onnx_bounded(l, "local_window_size", -1, -1, INT32_MAX);
    if (window < 0)
        return visible;
    nns_value *lags = nns_emit_binary(b, NNS_SUBTRACT, latest, columns);
    return nns_emit_binary(b, NNS_AND, visible, nns_heads_compare(b, NNS_LESS, lags, window));
}

static nns_value *group_query_attention(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    for (size_t i = FIRST_REFUSED_INPUT; i < l->input_count; i++)
        if (l->stored[i])
            NNS_ONNX_REFUSE(l, "its input %zu", i);
    if (nns_onnx_integer(l, "smooth_softmax", 0) == 1 || nns_onnx_flag(l, "qk_output", false))
        NNS_ONNX_REFUSE(l, "smooth_softmax or qk_output");
    nns_value *heads[VALUE + 1];
    read_heads(l, heads);
    sequences s = read_sequences(l, heads[QUERY]);
    nns_onnx_use(l, "rotary_interleaved");
    if (nns_onnx_flag(l, "do_rotary", false)) {
        nns_rotation rotation =
            look_up_rotation(l, COSINES, nns_emit_squeeze(b, s.places, 3), "rotary_interleaved");
        for (int i = QUERY; i <= KEY; i++)
            heads[i] = nns_heads_rotate(b, heads[i], &rotation);
    }
    for (size_t i = KEY; i <= VALUE; i++) {
        l->results[i] = update_cache(l, &s, nns_onnx_input(l, PAST_KEY + i - KEY), heads[i]);
        heads[i] = nns_heads_repeat(b, l->results[i], heads[QUERY]);
    }
    nns_dtype dtype = nns_onnx_type(l, QUERY);
    nns_value *scores =
        nns_heads_scores(b, heads[QUERY], heads[KEY], dtype, nns_onnx_real(l, "scale", 0));
    scores = nns_heads_cap(b, scores, nns_onnx_real(l, "softcap", 0));
    scores = nns_heads_hide(b, scores, visible_keys(l, &s, heads[KEY]), dtype);
    return nns_heads_join(
        b, NNS_EMIT(b, &nns_op_matmul, NULL, nns_heads_softmax(b, scores), heads[VALUE]));
}

const nns_onnx_rule nns_onnx_microsoft_decoder_rules[] = {
    {"com.microsoft.RotaryEmbedding", 1, rotary_embedding, 0, 4, 4, "0"},
    {"com.microsoft.GroupQueryAttention", 1, group_query_attention, 0, 1, GROUP_QUERY_INPUTS,
     "0000"},
    {0},
};
