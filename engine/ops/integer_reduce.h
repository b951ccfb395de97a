#ifndef NNS_OPS_INTEGER_REDUCE_H
#define NNS_OPS_INTEGER_REDUCE_H

#include "ops/reduce.h"

/*
 * (x, axes), of 8 or 16 bits, with TFLite's roundings. The axes may repeat, and an empty list names
 * none. A minimum or a maximum is not rescaled.
 */
extern const nns_op_type nns_op_integer_reduce;

typedef struct nns_integer_reduce_attributes {
    nns_reduce_attributes reduce;
    double scale, output_scale;
    int32_t zero, output_zero;
} nns_integer_reduce_attributes;

#endif
