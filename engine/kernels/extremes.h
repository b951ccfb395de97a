/* Where the largest or the smallest element of each row lies. */
#ifndef NNS_KERNELS_EXTREMES_H
#define NNS_KERNELS_EXTREMES_H

#include "kernels/kernels.h"

/* Data: a dense INT64 for each row, then the rows. */
typedef struct nns_extremes_problem {
    nns_dtype dtype;
    int64_t count, length, stride;
    bool smallest, last; /* of equal elements, and not the first */
} nns_extremes_problem;

bool nns_extremes_take(nns_dtype dtype);
nns_kernel_function nns_run_extremes;

#endif
