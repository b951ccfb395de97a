/*
 * Exact convolution of bytes by 3x3 windows at stride 1, as Winograd's F(4x4, 3x3): a square of 16
 * outputs takes 36 multiplications for each pair of channels, in place of 144.
 *
 * The transforms of inputs and weights have small whole coefficients, so their results fit 16 bits.
 * That of the sums wraps, and gives 576 times the answer. The 9 in that has an inverse modulo 2^32,
 * and the 64 leaves 26 bits. Weights are packed in pairs, and transformed on every run.
 */
#ifndef NNS_KERNELS_INTEGER_WINOGRAD_H
#define NNS_KERNELS_INTEGER_WINOGRAD_H

#include "kernels/kernels.h"

#define NNS_SQUARE_SIDE 4
#define NNS_SQUARE_POINTS 36

/* The most that a column's positive weights, or its negative ones, may sum to in size. */
#define NNS_WINOGRAD_MOST_WEIGHT ((((int64_t)1 << 25) - 1) / UINT8_MAX)

/* Whether it is the faster for so many input channels, unless the images are tiny. */
bool nns_integer_winograd_takes(const nns_kernels *kernels, int64_t channels);

/* A rectangle of the output, which starts at a square. A block is two vectors of channels. */
typedef struct nns_integer_winograd {
    nns_integer_source image;
    const nns_image_window *window;
    nns_range ys, xs;
    bool short_weights;
    int16_t *inputs;  /* a vector for each block, point and square */
    int16_t *weights; /* room for a panel of one block at each point */
    int32_t *totals;  /* room for two vectors for each point and square */
    int32_t *sums;    /* a panel's vectors for each cell */
} nns_integer_winograd;

#endif
