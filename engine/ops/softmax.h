#ifndef NNS_OPS_SOFTMAX_H
#define NNS_OPS_SOFTMAX_H

#include "ir/operator.h"

/* (x) */
extern const nns_op_type nns_op_softmax;

typedef struct nns_softmax_attributes {
    int64_t axis;
    bool logarithm;
} nns_softmax_attributes;

/* For each element: to find the largest, subtract it, exponentiate, add and scale. */
#define NNS_SOFTMAX_OPERATIONS 5

#endif
