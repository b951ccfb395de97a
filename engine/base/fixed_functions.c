#include "base/fixed_functions.h"

#define FOURTH_ROOT_OF_2 1.189207115002721

static int32_t fixed(double real, int bits)
{
    return (int32_t)llrint(real * (double)((int64_t)1 << bits));
}

static int32_t times(int32_t a, int32_t b)
{
    return nns_high_product(a, b);
}

static int32_t raise_by(int32_t x, int bits)
{
    return (int32_t)nns_clamp(x * ((int64_t)1 << bits), INT32_MIN, INT32_MAX);
}

/* For a sum that is not negative. */
static int32_t mean_of(int32_t a, int32_t b)
{
    return (int32_t)(((int64_t)a + b + 1) / 2);
}

/* From -1/4 up to 0, in Q31: four terms of Taylor's series about -1/8. */
static int32_t exp_near_zero(int32_t a)
{
    int32_t centre = fixed(exp(-1.0 / 8), 31), x = a + fixed(1.0 / 8, 31), square = times(x, x);
    int32_t higher = nns_shift_rounding(times(square, square), 2) + times(square, x);
    int32_t terms = nns_shift_rounding(times(higher, fixed(1.0 / 3, 31)) + square, 1);
    return centre + times(centre, x + terms);
}

/* Each whole power of two in x, from 1/4 up, is one more factor. */
int32_t nns_fixed_exp(int32_t x)
{
    if (x == 0)
        return INT32_MAX;
    int32_t quarter = 1 << (NNS_EXPONENT_BITS - 2), part = (x & (quarter - 1)) - quarter;
    int32_t result = exp_near_zero(raise_by(part, 31 - NNS_EXPONENT_BITS));
    for (int bit = NNS_EXPONENT_BITS - 2; bit < 31; bit++)
        if ((part - x) >> bit & 1)
            result = times(result, fixed(exp(-ldexp(1, bit - NNS_EXPONENT_BITS)), 31));
    return result;
}

/* 1 / (1 + x) in Q31, for x from 0 to 1: three steps of Newton's method, in Q29. */
static int32_t inverse_of_one_plus(int32_t x)
{
    int32_t half = mean_of(x, INT32_MAX);
    int32_t guess = fixed(48.0 / 17, 29) + times(half, fixed(-32.0 / 17, 29));
    for (int i = 0; i < 3; i++)
        guess += raise_by(times(guess, (1 << 29) - times(half, guess)), 2);
    return raise_by(guess, 1);
}

nns_multiplier nns_fixed_reciprocal(int64_t x)
{
    int highest = nns_highest_bit(x);
    int32_t below_highest = (int32_t)((uint64_t)x << (63 - highest) >> 32 & INT32_MAX);
    return (nns_multiplier){inverse_of_one_plus(below_highest), -highest};
}

/* x is r 2^power, with r near 2^(-1/4). A ratio of two polynomials gives the rest. */
int32_t nns_fixed_log(int32_t x, int bits)
{
    const int point = NNS_EXPONENT_BITS - 1;
    int32_t root_half = fixed(M_SQRT1_2, 31), centre = fixed(1 / FOURTH_ROOT_OF_2, 31);
    int highest = nns_highest_bit(x), lowered = nns_highest_bit(times(x, root_half));
    int32_t r = (int32_t)nns_min(raise_by(times(raise_by(x, 30 - highest), root_half), 1),
                                 raise_by(x, 30 - lowered));
    int32_t power = fixed(fmax(highest + 0.25, lowered + 0.75) - bits, point);

    int32_t q = 2 * (r - centre), square = times(q, q);
    int32_t numerator =
        times(q, r) + times(times(q, square), fixed(11.0 / 240 * FOURTH_ROOT_OF_2, 31));
    int32_t factor = fixed(2 / FOURTH_ROOT_OF_2 - FOURTH_ROOT_OF_2, 31) + q +
                     times(fixed(FOURTH_ROOT_OF_2 / 20, 31), square);
    int32_t above_one =
        times(mean_of(r, centre), factor) + times(fixed(FOURTH_ROOT_OF_2 / 4, 31), q);
    int32_t rest = times(nns_shift_rounding(numerator, 31 - point), inverse_of_one_plus(above_one));
    return raise_by(times(power, fixed(M_LN2, 31)) + rest, 1);
}
