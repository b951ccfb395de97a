/*
 * Winograd's convolution. Along each axis, a patch of the input and the window's taps become values
 * at a few points; each point is one matrix product over the channels, and the products give a
 * patch of the output. A 3x3 window then takes 36 multiplications for 16 pixels, in place of 144.
 *
 * The weights are transformed on every run, a little at a time, from the form that the direct
 * convolution reads. Kept, they would be four times as large, and no faster to fetch than to make.
 */
#ifndef NNS_KERNELS_WINOGRAD_H
#define NNS_KERNELS_WINOGRAD_H

#include "kernels/product.h"

/* X(points, taps) for each way to transform an axis. A patch gives points - taps + 1 outputs. */
#define NNS_WINOGRAD_FORMS(X) X(1, 1) X(4, 3) X(6, 3) X(8, 3) X(6, 5) X(8, 5) X(8, 7)

/* Data: as for a product, with room for the transformed input first. */
typedef struct nns_winograd {
    nns_product product;
    nns_winograd_form y, x;
    int64_t down, across, patches;         /* in one image, and in all */
    int64_t block_channels, block_patches; /* what a worker's scratch holds of one panel */
    int64_t band_patches;                  /* how many are transformed ahead of their products */
    int64_t patch_floats;                  /* from one patch's block of channels to the next */
    bool in_registers;                     /* the weights are transformed there */
} nns_winograd;

/* Whether the product is faster this way. The number of images has no say in it. */
bool nns_winograd_choose(const nns_product *product, nns_winograd *winograd);

/* The room that the transformed input needs. */
int64_t nns_winograd_floats(const nns_winograd *winograd);

nns_kernel_function nns_run_winograd;

#endif
