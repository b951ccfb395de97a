#ifndef NNS_OPS_DYNAMIC_RANGE_H
#define NNS_OPS_DYNAMIC_RANGE_H

#include "ir/operator.h"

/*
 * (x) to two scalars: the FP32 scale and the UINT8 zero with which 256 levels span x and 0.
 * If x is all 0, the scale is 1.
 */
extern const nns_op_type nns_op_dynamic_range;

#endif
