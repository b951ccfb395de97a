/* Operators that find elements by their values. Indices and counts are INT64. */
#ifndef NNS_OPS_SEARCH_H
#define NNS_OPS_SEARCH_H

#include "ir/operator.h"

/* (x, k) to (values, indices, work space): in order, equals by index, with NaN as the largest. */
extern const nns_op_type nns_op_top_k;

typedef struct nns_top_k_attributes {
    int64_t axis;
    bool smallest;
} nns_top_k_attributes;

/* (x) to (coordinates [rank, bound], count [1]). A scalar counts as a vector. */
extern const nns_op_type nns_op_nonzero;

/*
 * (x) to (firsts [bound], sizes [bound], groups, count [1], work space). Groups the equal slices
 * along an axis: each group's first slice and size, and each slice's group.
 */
extern const nns_op_type nns_op_unique;

typedef struct nns_unique_attributes {
    int64_t axis;
    bool sorted; /* groups are numbered by value, not by first appearance */
} nns_unique_attributes;

/*
 * (boxes [batch, n, 4], scores [batch, classes, n], most per class, most overlap?, least score?) to
 * (rows of batch, class and box [bound, 3], count [1], work space). Takes boxes by falling score,
 * except those whose intersection over union with one already taken is more than the most.
 */
extern const nns_op_type nns_op_suppress;

typedef struct nns_suppress_attributes {
    bool centered; /* a box is its center and its size, not two opposite corners */
} nns_suppress_attributes;

#endif
