/* The driver for elementwise work that chains cannot do, since not all of it is on floats. */
#ifndef NNS_KERNELS_MAP_H
#define NNS_KERNELS_MAP_H

#include "kernels/batches.h"

/* Data, strides and element sizes: the output, whose column stride is 1, then the inputs. */
typedef struct nns_map_problem {
    nns_map_function *function;
    int operand_count;
    int64_t element_bytes[1 + NNS_MAP_MAX_INPUTS];
    nns_grid grid;
} nns_map_problem;

nns_kernel_function nns_run_map;

#endif
