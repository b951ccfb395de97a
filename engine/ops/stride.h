/* Operators whose result is their input read with other strides: views, in an optimized plan. */
#ifndef NNS_OPS_STRIDE_H
#define NNS_OPS_STRIDE_H

#include "ir/operator.h"

/* (x, permutation) */
extern const nns_op_type nns_op_transpose;

/*
 * (x, its axes' labels, the result's). A label that x has twice takes the diagonal, and one that
 * only one side has is an axis of one cell. NNS_OTHER_AXES stands for all that x's labels leave.
 */
extern const nns_op_type nns_op_arrange;

#define NNS_OTHER_AXES (-1)

/* (x, starts, ends, axes?, steps?): bounds wrap when negative, then clamp, as Python's do. */
extern const nns_op_type nns_op_slice;

typedef struct nns_slice_attributes {
    /* Going backwards, a start before the axis is its first cell, and the largest end is no end. */
    bool eager_backwards;
} nns_slice_attributes;

/* (x, shape): x broadcast against the shape. Of a scalar, a fill. */
extern const nns_op_type nns_op_expand;

typedef struct nns_expand_attributes {
    bool minus_one_keeps; /* x's size on that axis */
} nns_expand_attributes;

#endif
