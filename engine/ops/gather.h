/* Operators that pick each element of their result from somewhere in their input. */
#ifndef NNS_OPS_GATHER_H
#define NNS_OPS_GATHER_H

#include "ir/operator.h"

/* (x, indices): the indices' axes take the place of `axis`. Negative indices count from the end. */
extern const nns_op_type nns_op_gather;

typedef struct nns_gather_attributes {
    int64_t axis;
} nns_gather_attributes;

/* (x, repeats): the shorter of x's shape and the repeats gets leading 1s. */
extern const nns_op_type nns_op_tile;

/*
 * (x, pads, value?, axes?): the cells before each axis, then the cells after each. Negative ones
 * crop, ahead of any padding. A value of x's type takes the place of the attribute's.
 */
extern const nns_op_type nns_op_pad;

typedef enum nns_pad_mode {
    NNS_PAD_CONSTANT,
    NNS_PAD_EDGE,
    NNS_PAD_REFLECT,
    NNS_PAD_WRAP,
    NNS_PAD_SYMMETRIC, /* as reflect, but the outer cells repeat */
} nns_pad_mode;

/* The cell that stands at `place`, which may be outside the axis; -1 for the constant. */
int64_t nns_padded_cell(nns_pad_mode mode, int64_t place, int64_t size);

typedef struct nns_pad_attributes {
    nns_pad_mode mode;
    double value;
} nns_pad_attributes;

#endif
