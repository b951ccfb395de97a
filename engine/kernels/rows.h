/* Drivers for kernels that normalize each row of a matrix. */
#ifndef NNS_KERNELS_ROWS_H
#define NNS_KERNELS_ROWS_H

#include "kernels/elementwise.h"

/* Data: the input, then the output. */
typedef struct nns_softmax_problem {
    const nns_kernels *kernels;
    nns_rows rows; /* without addresses */
    bool logarithm;
} nns_softmax_problem;

nns_kernel_function nns_run_softmax;

/* Data: the input; the scale and the bias, which may be NULL; then the epilogue's operands. */
#define NNS_LAYER_NORM_OUTPUT 3

typedef struct nns_layer_norm_problem {
    const nns_kernels *kernels;
    nns_rows rows; /* without addresses */
    float epsilon;
    nns_epilogue epilogue; /* all in its chain */
} nns_layer_norm_problem;

nns_kernel_function nns_run_layer_norm;

#endif
