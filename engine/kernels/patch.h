/*
 * Convolution over few channels, whose runs are too short to be worth a pointer each. The input
 * under some output cells is copied, with its padding, into a patch. Every window then has the same
 * shape there, and one table of offsets finds its terms, whether the channels come first or last.
 */
#ifndef NNS_KERNELS_PATCH_H
#define NNS_KERNELS_PATCH_H

#include "kernels/kernels.h"

typedef struct nns_patch {
    int64_t planes, cell_floats; /* one of them is the channels, and the other 1 */
    int64_t down, across;        /* the most output cells that it serves */
} nns_patch;

bool nns_patch_suits(const nns_image_window *window);

/* For a window that suits, over dense images. */
nns_patch nns_patch_for(const nns_image_window *window, bool channels_first);

/* `gemm->a` is the first image, and `row` the output cell that `gemm` starts at. */
void nns_patch_multiply(const nns_kernels *kernels, const nns_patch *patch,
                        const nns_image_window *window, int64_t row, const nns_gemm *gemm);

#endif
