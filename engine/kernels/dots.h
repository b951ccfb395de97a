/* Integer dot products of a few rows, for recurrences, whose steps are too small to pack for. */
#ifndef NNS_KERNELS_DOTS_H
#define NNS_KERNELS_DOTS_H

#include "base/fixed_point.h"

#include <stdbool.h>

/* sums[row] = a's row times that of the weights: exact for INT8, and else in its low 32 bits. */
typedef struct nns_dots {
    int64_t rows, length;
    const int16_t *a;
    int64_t a_stride;    /* 0 for one vector */
    const void *weights; /* dense */
    bool wide;           /* they are INT16, not INT8 */
    int64_t *sums;
    /* If given, each sum gains any bias, wraps to 32 bits, and is scaled by nns_rescale_twice. */
    const nns_multiplier *multiplier;
    const int32_t *bias; /* only with a multiplier */
} nns_dots;

typedef void nns_dots_function(const nns_dots *dots);

/* The reference for the kernel table's. */
nns_dots_function nns_dots_plain;

#endif
