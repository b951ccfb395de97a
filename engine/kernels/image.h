/* Drivers that make channels-last images one output row at a time. */
#ifndef NNS_KERNELS_IMAGE_H
#define NNS_KERNELS_IMAGE_H

#include "kernels/elementwise.h"

typedef struct nns_images {
    const nns_kernels *kernels;
    int64_t count;
    nns_image_window window;
} nns_images;

/* Data: the input, the packed weights, the output, then the epilogue's other operands. */
typedef struct nns_depthwise_problem {
    nns_images images;
    nns_epilogue epilogue; /* without a residual */
} nns_depthwise_problem;

nns_kernel_function nns_run_depthwise;

/*
 * A transposed convolution: each input row times a row of taps, added into the output. Data as for
 * depthwise. The weights are a packed matrix for each group and row of taps, whose columns are each
 * tap's output channels; then the bias.
 */
typedef struct nns_scatter_problem {
    nns_images images; /* with the input channels of one group */
    int64_t groups, group_outputs;
    nns_epilogue epilogue; /* all in its chain */
} nns_scatter_problem;

#define NNS_SCATTER_MAX_COLUMNS ((int64_t)(NNS_SCRATCH_BYTES / sizeof(float)))

nns_kernel_function nns_run_scatter;

/* Data, here and for resize: the input, then the output. */
typedef struct nns_pool_problem {
    nns_images images;
    bool average;
    const nns_pool_span *ys, *xs;
} nns_pool_problem;

nns_kernel_function nns_run_pool;

typedef struct nns_resize_problem {
    nns_images images;
    bool linear;
    const nns_resize_tap *ys, *xs;
} nns_resize_problem;

nns_kernel_function nns_run_resize;

#endif
