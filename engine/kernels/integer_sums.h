/* What the drivers of integer products, Winograd's and depthwise convolution share. */
#ifndef NNS_KERNELS_INTEGER_SUMS_H
#define NNS_KERNELS_INTEGER_SUMS_H

#include "kernels/integer_product.h"

/* Sums of this many products of a 16-bit and a 9-bit number fit 32 bits. */
#define NNS_PART_DEPTH 256

/* What a driver knows once the data is there. */
typedef struct nns_sums_call {
    const nns_integer_product *product;
    void *const *data;
    nns_integer_source x;
    nns_rescale rescale;
    int64_t x_bytes, out_bytes;
} nns_sums_call;

nns_sums_call nns_start_sums(const nns_integer_product *product, void *const *data);
void nns_run_sums_epilogue(const nns_sums_call *call, nns_range rows, nns_range columns);

/* A rectangle of one output image. */
typedef struct nns_summed_cells {
    int64_t image;
    nns_range ys, xs, channels; /* the last starts at a whole vector */
    const int32_t *sums;        /* whole vectors for each cell */
} nns_summed_cells;

void nns_finish_cells(const nns_sums_call *call, const nns_summed_cells *cells);

/* The size of the fewest equal parts of `whole` that have at most `most`. */
static inline int64_t nns_even_part(int64_t whole, int64_t most)
{
    return nns_divide_up(whole, nns_divide_up(whole, most));
}

#endif
