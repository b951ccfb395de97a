#ifndef NNS_BASE_INTEGERS_H
#define NNS_BASE_INTEGERS_H

#include <stdint.h>

#define NNS_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t nns_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t nns_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t nns_clamp(int64_t value, int64_t low, int64_t high)
{
    return nns_min(nns_max(value, low), high);
}

/* For a positive divisor. Rounds toward positive infinity, for negative values too. */
static inline int64_t nns_divide_up(int64_t value, int64_t divisor)
{
    return value / divisor + (value % divisor > 0);
}

static inline int64_t nns_round_up(int64_t value, int64_t multiple)
{
    return nns_divide_up(value, multiple) * multiple;
}

/* Divides `number` by `base`, and gives the rest. A tiny tensor has only tile 0, and no division.
 */
static inline int64_t nns_take_digit(int64_t *number, int64_t base)
{
    int64_t digit = *number;
    *number = digit < base ? 0 : digit / base;
    return digit - *number * base;
}

/* For counts that are not negative. They stop at INT64_MAX, which no size check accepts. */
static inline int64_t nns_multiply_saturating(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static inline int64_t nns_add_saturating(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

#endif
