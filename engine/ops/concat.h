#ifndef NNS_OPS_CONCAT_H
#define NNS_OPS_CONCAT_H

#include "ir/operator.h"

/* (x...) */
extern const nns_op_type nns_op_concat;

/* (x, sizes?) to many: equal parts without sizes, and one size of -1 is inferred. */
extern const nns_op_type nns_op_split;

typedef struct nns_axis_attributes {
    int64_t axis;
} nns_axis_attributes;

#endif
