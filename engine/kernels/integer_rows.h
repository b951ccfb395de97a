/* Drivers for kernels that work on whole rows of a quantized tensor. */
#ifndef NNS_KERNELS_INTEGER_ROWS_H
#define NNS_KERNELS_INTEGER_ROWS_H

#include "kernels/image.h"
#include "kernels/reduce.h"

/* Data: the operator's inputs, then the output. */
typedef struct nns_integer_softmax_problem {
    const nns_kernels *kernels;
    nns_integer_softmax how;
    nns_integer_rows rows; /* without addresses */
} nns_integer_softmax_problem;

nns_kernel_function nns_run_integer_softmax;

/* Data: the output, then the input, which have one type. */
typedef struct nns_integer_reduce_problem {
    nns_reduce_problem terms;
    nns_integer_reduction how;
} nns_integer_reduce_problem;

nns_kernel_function nns_run_integer_reduce;

/* Data, here and for resize: the input, then the output. */
typedef struct nns_integer_pool_problem {
    nns_pool_problem pool;
    nns_integer_output output;
} nns_integer_pool_problem;

nns_kernel_function nns_run_integer_pool;

typedef struct nns_integer_resize_problem {
    const nns_kernels *kernels;
    int64_t images;
    nns_integer_resize_row row; /* without addresses or place */
} nns_integer_resize_problem;

nns_kernel_function nns_run_integer_resize;

#endif
