/* Finds the highest scores in each row of a tensor. */
#ifndef SERVER_CODEC_RANKING_H
#define SERVER_CODEC_RANKING_H

#include "util/buffer.h"

typedef struct ranked {
    double score;
    size_t index;
} ranked;

typedef struct ranking {
    const nns_tensor *scores;
    size_t rows, classes;
    size_t count; /* of the best in each row */
    buffer room;
} ranking;

/*
 * With `has_rows` the first dimension counts them, and the rest are classes. `engine` may be NULL.
 * Release `self` with ranking_free, also after a failure.
 */
nns_status ranking_start(ranking *self, nns_engine *engine, const nns_named_tensor *output,
                         bool has_rows, size_t most, nns_error *err);

/* Best first, until the next call. Among equals the lower index wins, and NaN comes last. */
const ranked *ranking_of_row(ranking *self, size_t row);

void ranking_free(ranking *self);

#endif
