/* Operators that read or write the places which a tensor names. Negative indices wrap. */
#ifndef NNS_OPS_SCATTER_H
#define NNS_OPS_SCATTER_H

#include "ops/reduce.h"

typedef struct nns_addressing {
    /*
     * Tuples lie along the indices' last axis, and each names a block by x's axes from `axis` on;
     * both tensors share the axes before those. Otherwise each index names one element: it stands
     * for its own coordinate on `axis`.
     */
    bool tuples;
    int64_t axis;
} nns_addressing;

/* (x, indices), with nns_addressing as its attributes. */
extern const nns_op_type nns_op_pick;

/* (x, indices, updates) to (x with the updates in the places that pick would read, work space). */
extern const nns_op_type nns_op_scatter;

typedef struct nns_scatter_attributes {
    nns_addressing addressing;
    bool reduces; /* x's element and all its updates; else the last update wins */
    nns_reduction reduction;
} nns_scatter_attributes;

#endif
