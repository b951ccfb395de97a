/*
 * An array of tensors of any shapes, packed into one INT64 vector so that branches and loops carry
 * it like any other value. An empty vector is an empty array.
 */
#ifndef NNS_OPS_ARRAY_H
#define NNS_OPS_ARRAY_H

#include "ir/operator.h"

/* (array, index, x): with x in place of an item, or after the last. */
extern const nns_op_type nns_op_array_write;

/* (array): as INT64 [1]. */
extern const nns_op_type nns_op_array_length;

/*
 * These two give an item, counted from the end if its index is negative; or, with no index, all the
 * items joined. (array, index?) gives the shape of that, and (array, that shape, index?) the
 * tensor.
 */
extern const nns_op_type nns_op_array_measure, nns_op_array_take;

typedef struct nns_array_attributes {
    nns_dtype dtype; /* of the items */
    int64_t axis;
    bool stacks; /* the axis is a new one */
} nns_array_attributes;

#endif
