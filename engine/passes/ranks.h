/* What can be told of each value before any input's shape is known. */
#ifndef NNS_PASSES_RANKS_H
#define NNS_PASSES_RANKS_H

#include "ir/shapes.h"

typedef struct nns_rank {
    int least;
    bool exact;
} nns_rank;

/* Both go by value. */
typedef struct nns_ranks {
    nns_rank *of;
    /* With a type only where the whole shape is known: constants, and arithmetic on shapes. */
    const nns_tensor *tensors;
} nns_ranks;

/* The ranks hold for every run that succeeds. */
nns_status nns_find_ranks(const nns_graph *graph, nns_region *scratch, nns_ranks *ranks,
                          nns_error *err);

#endif
