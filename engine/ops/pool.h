#ifndef NNS_OPS_POOL_H
#define NNS_OPS_POOL_H

#include "ops/window.h"

/* (x) */
extern const nns_op_type nns_op_pool;

/* (x): where each maximum first lies in the whole of x, as INT64; -1 for a window of padding. */
extern const nns_op_type nns_op_pool_places;

typedef enum nns_pool_rounding {
    NNS_POOL_FLOOR,
    NNS_POOL_CEIL,
    NNS_POOL_CEIL_INSIDE, /* but no last window that starts past the input */
    NNS_POOL_TRUNCATE, /* as floor, but a window that overhangs by less than a stride still fits */
} nns_pool_rounding;

typedef struct nns_pool_attributes {
    bool average; /* else the maximum */
    nns_window window;
    int64_t size[NNS_MAX_SPATIAL];
    nns_pool_rounding rounding;
    bool sums;            /* an average is not divided */
    bool counts_padding;  /* an average also divides by the padded cells in its window */
    bool mirrors_padding; /* in that count, as many cells lie after an axis as before it */
    bool adaptive; /* `size` is the output's, and only the window's rank counts; all 1 is global */
    bool column_major; /* places count through an image with its first axis fastest */
} nns_pool_attributes;

#endif
