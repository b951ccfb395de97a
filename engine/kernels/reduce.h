/* The driver for reductions whose terms lie one stride apart. */
#ifndef NNS_KERNELS_REDUCE_H
#define NNS_KERNELS_REDUCE_H

#include "kernels/batches.h"

/* Data and strides: the output, then the input. */
typedef struct nns_reduce_problem {
    const nns_kernels *kernels;
    nns_function function; /* NNS_ADD, NNS_MINIMUM or NNS_MAXIMUM */
    float divisor;
    int64_t terms, term_stride; /* unless that is 1, both column strides of the grid must be */
    nns_grid grid;              /* over the results */
} nns_reduce_problem;

/* Sets the grid, from the results' axes in the output's order in memory. */
void nns_reduce_tile(nns_reduce_problem *problem, nns_batches axes);

nns_kernel_function nns_run_reduce;

#endif
