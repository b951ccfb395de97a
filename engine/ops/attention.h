#ifndef NNS_OPS_ATTENTION_H
#define NNS_OPS_ATTENTION_H

#include "ir/operator.h"

/*
 * (queries, keys, values, mask?, scale?): softmax(scale queries keys + mask) values, along the last
 * axis. The first three are stacks of matrices, and everything broadcasts as in NumPy. The scale is
 * one number of any float type.
 */
extern const nns_op_type nns_op_attention;

typedef struct nns_attention_attributes {
    bool transpose_keys; /* they are [keys, depth], not [depth, keys] */
    bool nan_gives_zero; /* where the softmax is NaN, as for a query whose every key is masked */
} nns_attention_attributes;

#endif
