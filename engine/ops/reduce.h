#ifndef NNS_OPS_REDUCE_H
#define NNS_OPS_REDUCE_H

#include "ir/operator.h"

/* (x, axes?): with no axes, or an empty list, all of them. */
extern const nns_op_type nns_op_reduce;

typedef enum nns_reduction {
    NNS_REDUCE_SUM,
    NNS_REDUCE_MEAN,
    NNS_REDUCE_PRODUCT,
    NNS_REDUCE_MIN,
    NNS_REDUCE_MAX,
} nns_reduction;

typedef struct nns_reduce_attributes {
    nns_reduction reduction;
    bool keep_dims;
} nns_reduce_attributes;

/* (x): the index of the first largest, or smallest, element along an axis, as INT64. */
extern const nns_op_type nns_op_arg_extreme;

typedef struct nns_arg_extreme_attributes {
    int64_t axis;
    bool smallest;
    bool keep_dims;
    bool last; /* of equal elements, and not the first */
} nns_arg_extreme_attributes;

#endif
