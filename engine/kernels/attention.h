/* Attention, a few queries at a time, so that their scores never leave the cache. */
#ifndef NNS_KERNELS_ATTENTION_H
#define NNS_KERNELS_ATTENTION_H

#include "kernels/batches.h"

/* The operands, in the data and in the strides. Mask and scale may be NULL. */
enum {
    NNS_ATTENTION_OUTPUT,
    NNS_ATTENTION_QUERIES,
    NNS_ATTENTION_PACKED_KEYS,
    NNS_ATTENTION_PACKED_VALUES,
    NNS_ATTENTION_MASK,
    NNS_ATTENTION_SCALE, /* one float, with no strides */
    NNS_ATTENTION_OPERANDS,
};

/* A worker's scratch must hold one query's scores. */
#define NNS_ATTENTION_MAX_KEYS ((int64_t)(NNS_SCRATCH_BYTES / sizeof(float)))

/* Every operand has column stride 1. */
typedef struct nns_attention_problem {
    const nns_kernels *kernels;
    nns_batches batches;
    nns_batch_axis queries;
    int64_t depth, keys, columns;
    bool nan_gives_zero;
} nns_attention_problem;

nns_kernel_function nns_run_attention;

#endif
