/* Drivers for elementwise work: on whole tensors, and on the tiles of another kernel. */
#ifndef NNS_KERNELS_ELEMENTWISE_H
#define NNS_KERNELS_ELEMENTWISE_H

#include "kernels/batches.h"

/* Data and strides: the output, then the chain's operands. */
typedef struct nns_chain_problem {
    const nns_kernels *kernels;
    nns_chain chain;
    nns_grid grid;
} nns_chain_problem;

nns_kernel_function nns_run_chain;

/* Data and strides: the destination, then the source. */
typedef struct nns_copy_problem {
    const nns_kernels *kernels;
    int64_t element_bytes;
    bool transposes;
    nns_grid grid;
} nns_copy_problem;

/* `axes` are in the destination's order in memory. They are rearranged, and kept. */
nns_copy_problem nns_copy_problem_for(const nns_kernels *kernels, int64_t element_bytes,
                                      nns_batches axes);
nns_kernel_function nns_run_copy;

/* A copy whose source is one element, with no strides. Data: the destination. */
typedef struct nns_fill_problem {
    nns_copy_problem copy;
    _Alignas(int64_t) char element[sizeof(int64_t)];
} nns_fill_problem;

nns_kernel_function nns_run_fill;

/* `count` elements of `bytes` each. */
void nns_copy_row(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count,
                  int64_t bytes);

/*
 * What follows a product or convolution, whose output is a matrix with a row for each pixel. The
 * residual and the activation are applied in registers, and the chain while the tile is in cache.
 * Operand 0 of the chain is the output itself.
 */
typedef struct nns_epilogue {
    int residual; /* an operand, or 0 for none */
    nns_activation activation;
    nns_chain chain;
    int64_t row_strides[NNS_CHAIN_MAX_OPERANDS];
    int64_t column_strides[NNS_CHAIN_MAX_OPERANDS];
} nns_epilogue;

/* `operands` has the addresses of the chain's operands. */
void nns_epilogue_run_chain(const nns_kernels *kernels, const nns_epilogue *epilogue,
                            void *const *operands, nns_range rows, nns_range columns);

/* The same for rows of the output that lie at `out`, and not in operand 0. */
void nns_epilogue_run_chain_at(const nns_kernels *kernels, const nns_epilogue *epilogue,
                               void *const *operands, nns_range rows, nns_range columns,
                               float *out);

#endif
