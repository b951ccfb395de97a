/* Orders elements of any type, in place and in n log n time. */
#ifndef NNS_OPS_RANKING_H
#define NNS_OPS_RANKING_H

#include "ir/tensor.h"

/* Keys compare as their elements do. Both zeros have one key, and every NaN has the largest. */
uint64_t nns_order_key(const nns_tensor *tensor, int64_t index);

typedef struct nns_ranked {
    uint64_t key;
    int64_t index;
} nns_ranked;

/* Keeps the first `capacity` of what it is offered: by key, then by `compare`, then by index. */
typedef struct nns_ranking {
    nns_ranked *items;
    int64_t capacity, count;
    int (*compare)(const void *context, int64_t a, int64_t b); /* optional; of two indices */
    const void *context;
} nns_ranking;

/* Shapes an output as work space for `capacity` items, and starts a ranking in it. */
void nns_ranking_space(nns_tensor *space, int64_t capacity);
nns_ranking nns_ranking_start(const nns_tensor *space);

void nns_ranking_offer(nns_ranking *ranking, uint64_t key, int64_t index);

/* Offers `count` elements that lie `stride` apart, with indices from 0. */
void nns_ranking_offer_line(nns_ranking *ranking, const nns_tensor *tensor, int64_t first,
                            int64_t stride, int64_t count, bool descending);

/* Puts `items` in order. Nothing more can be offered. */
void nns_ranking_finish(nns_ranking *ranking);

#endif
