/* Operators that give the same elements, in the same order, another shape. */
#ifndef NNS_OPS_RESHAPE_H
#define NNS_OPS_RESHAPE_H

#include "ir/operator.h"

/* (x) */
extern const nns_op_type nns_op_identity;

/* (x, shape): one -1 is inferred, and 0 copies x's dimension at that place. */
extern const nns_op_type nns_op_reshape;

typedef struct nns_reshape_attributes {
    bool zero_is_size; /* and copies nothing */
} nns_reshape_attributes;

/* (x): merges the axes from `first` to `last`. */
extern const nns_op_type nns_op_flatten;

typedef struct nns_flatten_attributes {
    int64_t first, last;
} nns_flatten_attributes;

/* (x, axes?): drops those of the axes that have one cell; with no axes, any that has. */
extern const nns_op_type nns_op_squeeze;

typedef struct nns_squeeze_attributes {
    bool strict; /* each of the axes must have one cell */
} nns_squeeze_attributes;

/* (x, axes): the new axes, by their places in the result. */
extern const nns_op_type nns_op_unsqueeze;

/* (x): its shape, as INT64. */
extern const nns_op_type nns_op_shape;

#endif
