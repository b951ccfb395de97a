/* Drivers for kernels that normalize each row of a matrix. */
#ifndef NNS_KERNELS_ROWS_H
#define NNS_KERNELS_ROWS_H

#include "kernels/kernels.h"

/* Data: the input, the output, then for layer norm the scale and the bias, which may be NULL. */
typedef struct nns_rows_problem {
    const nns_kernels *kernels;
    nns_rows rows; /* without addresses */
    bool logarithm;
    float epsilon;
} nns_rows_problem;

nns_kernel_function nns_run_softmax;
nns_kernel_function nns_run_layer_norm;

#endif
