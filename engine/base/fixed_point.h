/* Scaling integers by a real number, with the roundings that quantized formats define. */
#ifndef NNS_BASE_FIXED_POINT_H
#define NNS_BASE_FIXED_POINT_H

#include "base/integers.h"

#include <math.h>
#include <nnservd.h>

typedef enum nns_rescaling {
    NNS_RESCALE_NONE,
    NNS_RESCALE_FLOAT, /* in FP32, and halves go to the even neighbour: ONNX */
    NNS_RESCALE_TWICE, /* nns_rescale_twice: TFLite, where sums have 32 bits */
    NNS_RESCALE_SHORT, /* nns_rescale_short: TFLite, where sums have 64 bits */
} nns_rescaling;

/* What an integer operator makes of a scaled result: it adds the zero, and clamps. */
typedef struct nns_integer_output {
    nns_dtype dtype;
    int32_t zero, low, high;
} nns_integer_output;

static inline int32_t nns_integer_result(const nns_integer_output *output, int64_t scaled)
{
    int64_t zero = output->zero;
    return (int32_t)(nns_clamp(scaled, output->low - zero, output->high - zero) + zero);
}

/* Halves go to the even neighbour, or away from zero. NaN gives 0, and the rest at most 2^40. */
static inline int64_t nns_round_real(double real, bool ties_away)
{
    double bounded = isnan(real) ? 0 : real < -0x1p40 ? -0x1p40 : real > 0x1p40 ? 0x1p40 : real;
    return ties_away ? llround(bounded) : llrint(bounded);
}

/* fraction 2^(exponent - 31), where the fraction is 0 or has its highest bit at 2^30. */
typedef struct nns_multiplier {
    int32_t fraction;
    int exponent; /* from -31 to 30 */
} nns_multiplier;

/* What is not above 2^-32 in size, or is NaN, counts as 0; what is 2^30 or more, as just below. */
static inline nns_multiplier nns_multiplier_of(double real)
{
    int exponent;
    if (!(fabs(real) > 0))
        return (nns_multiplier){0, 0};
    int64_t fraction = llround(ldexp(frexp(fmin(fabs(real), 0x1p31), &exponent), 31));
    if (fraction > INT32_MAX) {
        fraction /= 2;
        exponent++;
    }
    if (exponent < -31)
        return (nns_multiplier){0, 0};
    if (exponent > 30) {
        fraction = INT32_MAX;
        exponent = 30;
    }
    return (nns_multiplier){(int32_t)(real < 0 ? -fraction : fraction), exponent};
}

/* a b / 2^31, with halves rounded up. It saturates. */
static inline int32_t nns_high_product(int32_t a, int32_t b)
{
    return (int32_t)nns_min(((int64_t)a * b + (1 << 30)) >> 31, INT32_MAX);
}

/* x / 2^bits, with halves rounded away from zero. `bits` is from 0 to 62. */
static inline int32_t nns_shift_rounding(int32_t x, int bits)
{
    return bits ? (int32_t)((x + ((int64_t)1 << (bits - 1)) - (x < 0)) >> bits) : x;
}

/* Rounds after the fraction and again after the exponent. A positive exponent may wrap x. */
static inline int32_t nns_rescale_twice(int32_t x, nns_multiplier m)
{
    int32_t raised = (int32_t)((uint32_t)x << nns_max(m.exponent, 0));
    return nns_shift_rounding(nns_high_product(raised, m.fraction), (int)nns_max(-m.exponent, 0));
}

static inline int32_t nns_short_fraction(nns_multiplier m)
{
    return (int32_t)nns_min(((int64_t)m.fraction + (1 << 15)) >> 16, INT16_MAX);
}

/* Cuts the fraction to 16 bits and rounds once, halves up. x counts as no more than 2^47. */
static inline int64_t nns_rescale_short(int64_t x, nns_multiplier m)
{
    const int64_t most = (int64_t)1 << 47;
    int64_t product = nns_clamp(x, -most, most) * nns_short_fraction(m);
    if (m.exponent >= 15)
        return nns_clamp(product, -most, most) * ((int64_t)1 << (m.exponent - 15));
    return (product + ((int64_t)1 << (14 - m.exponent))) >> (15 - m.exponent);
}

#endif
