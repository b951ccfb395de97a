/* OpenBLAS, on one thread: the product for float64, and for CPUs that we have no kernels for. */
#ifndef NNS_KERNELS_BLAS_H
#define NNS_KERNELS_BLAS_H

#include "kernels/batches.h"

/* Sets the table's matrix product, and OpenBLAS's thread count. */
void nns_blas_fill(nns_kernels *kernels);

/* Dense matrices whose sizes fit an int. Data and strides: a, b, then the output. */
typedef struct nns_double_product {
    int64_t rows, depth, columns;
    bool transpose_a, transpose_b;
    nns_batches batches;
} nns_double_product;

nns_kernel_function nns_run_double_product;

#endif
