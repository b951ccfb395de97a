/* Functions in 32-bit fixed point, to the bit as TFLite has them. "Qn" has n bits after the point.
 */
#ifndef NNS_BASE_FIXED_FUNCTIONS_H
#define NNS_BASE_FIXED_FUNCTIONS_H

#include "base/fixed_point.h"

#define NNS_EXPONENT_BITS 26 /* after the point, in what exp takes and log gives */

/* exp x in Q31, for an x that is not positive. */
int32_t nns_fixed_exp(int32_t x);

/* log x, for an x of at least 1 that has `bits` after the point. */
int32_t nns_fixed_log(int32_t x, int bits);

/* 1 / x, for a positive integer. The exponent may be below -31. */
nns_multiplier nns_fixed_reciprocal(int64_t x);

/* The place of the highest bit of a positive number. */
static inline int nns_highest_bit(int64_t x)
{
    return 63 - __builtin_clzll((uint64_t)x);
}

/* A function of an INT16, from its values at every 128th. */
#define NNS_KNOTS 513

static inline int16_t nns_interpolate_knots(const int16_t *knots, int32_t x)
{
    const int16_t *knot = knots + ((x - INT16_MIN) >> 7);
    int16_t slope = (int16_t)(knot[1] - knot[0]);
    return (int16_t)(knot[0] + ((slope * (x & 127) + 64) >> 7));
}

#endif
