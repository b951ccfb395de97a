/* What the lowerings of attention share. Heads are [batch, heads, positions, channels]. */
#ifndef NNS_FORMATS_ONNX_HEADS_H
#define NNS_FORMATS_ONNX_HEADS_H

#include "formats/onnx/lowering.h"
#include "formats/positions.h"

/* The numbers of the cells along an axis. */
nns_value *nns_heads_positions(nns_builder *b, nns_value *x, int64_t axis);

/* x itself. A run in which it has another rank fails. */
nns_value *nns_heads_of_rank(nns_builder *b, nns_value *x, int rank);

/* From [batch, positions, heads * channels], and back. */
nns_value *nns_heads_split(nns_builder *b, nns_value *x, int64_t heads);
nns_value *nns_heads_join(nns_builder *b, nns_value *x);

/* `past` may be NULL. */
nns_value *nns_heads_append(nns_builder *b, nns_value *past, nns_value *x);

/* Each query times each key, times the scale. A scale of 0 stands for 1 / sqrt channels. */
nns_value *nns_heads_scores(nns_builder *b, nns_value *queries, nns_value *keys, nns_dtype dtype,
                            double scale);

/* How far each key lies behind each query, if the first query stands at `offset`. */
nns_value *nns_heads_lags(nns_builder *b, nns_value *queries, nns_value *keys, nns_value *offset);

nns_value *nns_heads_compare(nns_builder *b, nns_function function, nns_value *integers,
                             int64_t bound);

/* The scores where they are allowed, and elsewhere minus infinity. */
nns_value *nns_heads_hide(nns_builder *b, nns_value *scores, nns_value *allowed, nns_dtype dtype);

nns_value *nns_heads_softmax(nns_builder *b, nns_value *scores);

/* Repeats each head for every head of the queries in its group. */
nns_value *nns_heads_repeat(nns_builder *b, nns_value *x, nns_value *queries);

/* Bounds the scores smoothly, if the cap is positive. */
nns_value *nns_heads_cap(nns_builder *b, nns_value *scores, double cap);

/* A stretch of the last axis. */
nns_value *nns_heads_channels(nns_builder *b, nns_value *x, nns_value *start, nns_value *end);

typedef struct nns_rotation {
    nns_value *cosines, *sines; /* of each pair of channels; they broadcast over the other axes */
    nns_value *channels;        /* how many are turned; NULL for all */
    bool interleaved;           /* a pair is two neighbours, and not one of each half */
} nns_rotation;

nns_value *nns_heads_rotate(nns_builder *b, nns_value *x, const nns_rotation *rotation);

#endif
