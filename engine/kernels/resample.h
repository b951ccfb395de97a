/* Resizing of RGB bytes in two passes, one along each axis, with weights in fixed point. */
#ifndef NNS_KERNELS_RESAMPLE_H
#define NNS_KERNELS_RESAMPLE_H

#include "base/pixels.h"
#include "kernels/kernels.h"

/* Pillow's precision, so that the pixels are Pillow's. */
#define NNS_WEIGHT_BITS 22
#define NNS_LOW_WEIGHT_BITS 11

/* The weights of two neighbours. Each is split, as a vector multiplies only 16 bits. */
typedef struct nns_weight_pair {
    int16_t high[2], low[2];
} nns_weight_pair;

/* The inputs of one output, in pairs from input 2 `first` on. One past the end weighs 0. */
typedef struct nns_resample_window {
    int32_t first, count;
    const nns_weight_pair *weights;
} nns_resample_window;

typedef struct nns_resample_pass {
    nns_pixel_rows in, out;
    const nns_resample_window *windows; /* for each row of `out` if `is_down`, else each column */
    bool is_down;
} nns_resample_pass;

/* Its operands are the result, the input, and room for what lies between two passes. */
typedef struct nns_resample_problem {
    const nns_kernels *kernels;
    nns_resample_pass passes[2]; /* without data */
    int pass_count;
    /* The last pass writes at `offset` in the result. Any rest has the colour `fill`. */
    int64_t offset, result_pixels;
    uint8_t fill[NNS_RGB];
} nns_resample_problem;

/* Fills the result's margins, and gives the passes their data. */
void nns_resample_begin(const nns_resample_problem *problem, void *const *data,
                        nns_resample_pass *passes);

nns_kernel_function nns_run_resample;

#endif
