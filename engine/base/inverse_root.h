#ifndef NNS_BASE_INVERSE_ROOT_H
#define NNS_BASE_INVERSE_ROOT_H

#include "base/fixed_point.h"

/* 1 / sqrt(x) as TFLite has it, to the bit. The fraction may be below 2^30. Below 2, x counts as 1.
 */
nns_multiplier nns_inverse_root(int32_t x);

#endif
