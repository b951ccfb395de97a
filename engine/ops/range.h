#ifndef NNS_OPS_RANGE_H
#define NNS_OPS_RANGE_H

#include "ir/operator.h"

/* (start, limit, step), each one element of one type: start + i step, while short of the limit. */
extern const nns_op_type nns_op_range;

#endif
