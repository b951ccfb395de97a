/*
 * Runs convolutions and pools that feed each other a few lines at a time. What passes between them
 * is only a ring of the latest lines, in a worker's scratch, and never leaves the cache.
 */
#ifndef NNS_KERNELS_PIPELINE_H
#define NNS_KERNELS_PIPELINE_H

#include "kernels/kernels.h"

#define NNS_MAX_STAGES 6

/* A kernel that can make its output by lines. Its operand 0 is the input. */
typedef struct nns_stage {
    enum {
        NNS_STAGE_PRODUCT,
        NNS_STAGE_DEPTHWISE,
        NNS_STAGE_POOL,
    } kind;
    const void *problem;
    nns_image_window window; /* with the input's channels */
    int64_t images, out_channels, weights;
    int output;     /* which of its operands */
    bool leads;     /* it cannot read a ring */
    int first_data; /* where its operands start among the pipeline's */

    /* Set by nns_pipeline_lay_out. */
    int64_t step; /* the most lines that it makes at once */
    int64_t ring_lines, ring_offset;
} nns_stage;

/* Data: each stage's own in turn, with NULL for what lies in a ring. */
typedef struct nns_pipeline {
    int count;
    nns_stage stages[NNS_MAX_STAGES];
    int64_t least_band; /* lines for one worker, which repeats some work of the band above */
} nns_pipeline;

/* False if the kernel cannot be a stage. */
bool nns_stage_of(nns_kernel_function *run, const void *problem, nns_stage *stage);

/* Whether one reads the other's output as it was made: dense, and in the same shape. */
bool nns_stage_feeds(const nns_stage *from, const nns_stage *to);

/* False if these stages are better run apart. */
bool nns_pipeline_lay_out(nns_pipeline *pipeline);

nns_kernel_function nns_run_pipeline;

#endif
