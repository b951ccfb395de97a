/*
 * Overlapping windows of bytes need not be laid out as rows. The lines under them are copied once,
 * with their padding, and the product in quads reads each window there as a run for each line.
 */
#ifndef NNS_KERNELS_INTEGER_PATCH_H
#define NNS_KERNELS_INTEGER_PATCH_H

#include "kernels/integer_product.h"
#include "kernels/integer_quads.h"

#define NNS_MOST_PATCH_ROWS 256

/* The rows of a tile, which are whole lines whose patch fits `room` bytes; or 0 if it has none. */
int64_t nns_integer_patch_rows(const nns_integer_product *product, int64_t room);

/* Copies the patch to where the rows would go, and tells `gemm` how to read it. */
void nns_gather_integer_patch(const nns_kernels *kernels, const nns_gathering *rows,
                              int32_t *starts, nns_quad_gemm *gemm);

#endif
