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
    const int32_t *scales;
    nns_integer_output output;
    int64_t x_bytes, out_bytes;
} nns_sums_call;

void nns_start_sums(nns_sums_call *call, const nns_integer_product *product, void *const *data);

/* For these rows and columns of the output, whose scales start at column `packed`. */
static inline nns_rescale nns_rescale_of(const nns_sums_call *call, nns_range rows,
                                         nns_range columns, int64_t packed, int32_t *sums)
{
    const nns_integer_product *p = call->product;
    const int64_t stride = p->epilogue.row_strides[0];
    char *out = call->data[NNS_SUMS_OUTPUT];
    return (nns_rescale){.rows = rows.end - rows.first,
                         .columns = columns.end - columns.first,
                         .sums = sums,
                         .parts = p->long_sums,
                         .high_parts = 0,
                         .scales = call->scales + packed * NNS_SCALE_VECTORS,
                         .ending = p->ending,
                         .has_outliers = p->has_outliers,
                         .rule = p->rule,
                         .output = call->output,
                         .out = out + (rows.first * stride + columns.first) * call->out_bytes,
                         .out_stride = stride};
}

void nns_run_sums_epilogue(const nns_sums_call *call, nns_range rows, nns_range columns);

/* A rectangle of one output image. */
typedef struct nns_summed_cells {
    int64_t image;
    nns_range ys, xs, channels; /* the last starts at a whole vector */
    int32_t *sums;              /* whole vectors for each cell */
} nns_summed_cells;

void nns_finish_cells(const nns_sums_call *call, const nns_summed_cells *cells);

#endif
