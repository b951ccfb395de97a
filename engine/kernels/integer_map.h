/* The driver for elementwise work on quantized tensors. */
#ifndef NNS_KERNELS_INTEGER_MAP_H
#define NNS_KERNELS_INTEGER_MAP_H

#include "kernels/batches.h"

/*
 * Data and strides: the output, then one or two operands. If `scale_in_data`, there is one, and
 * then an FP32 scale and the zero of whichever side has integers. A lookup has one, and then its
 * table.
 */
typedef struct nns_integer_map_problem {
    const nns_kernels *kernels;
    nns_integer_map map;
    int plane_count;
    nns_dtype dtypes[3];
    nns_grid grid;
    bool scale_in_data;
    nns_dtype zero_dtype; /* unknown if that is omitted */
} nns_integer_map_problem;

nns_kernel_function nns_run_integer_map;

/* A zero point of 8 or 16 bits. */
int32_t nns_read_zero(const void *data, nns_dtype dtype);

#endif
