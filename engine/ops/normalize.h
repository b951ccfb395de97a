#ifndef NNS_OPS_NORMALIZE_H
#define NNS_OPS_NORMALIZE_H

#include "ir/operator.h"

/* (x, scale, bias, mean, variance), each of the four with one value for each index of `axis`. */
extern const nns_op_type nns_op_batch_norm;

/* (x, scale?, bias?), over the axes from `axis` on; scale and bias have that many elements. */
extern const nns_op_type nns_op_layer_norm;

typedef struct nns_norm_attributes {
    int64_t axis;
    double epsilon;
} nns_norm_attributes;

#endif
