#include "util/number.h"

#include "util/digits.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    LAST_EXACT_POWER = 22,         /* of ten, in a double */
    LONGEST_NARROW_TIE = 12,       /* in significant bits */
    EXPONENT_CEILING = 1000000000, /* far past any value, and far from overflow */
};

const double powers_of_ten[LAST_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14,
    1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27, 1e28, 1e29,
    1e30, 1e31, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37, 1e38, 1e39, 1e40, 1e41, 1e42, 1e43, 1e44,
    1e45, 1e46, 1e47, 1e48, 1e49, 1e50, 1e51, 1e52, 1e53, 1e54, 1e55, 1e56, 1e57, 1e58, 1e59,
};

const uint64_t whole_powers_of_ten[LAST_WHOLE_POWER + 1] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

/* Takes in a run of digits, as if it were whole; those that do not fit raise the exponent. */
static inline const char *scan_digits(const char *at, decimal *number)
{
    uint64_t digits = number->digits;
    for (; is_digit(*at) && digits < UINT64_MAX / 10; at++)
        digits = digits * 10 + (uint64_t)(*at - '0');

    for (; is_digit(*at); at++) {
        uint64_t digit = (uint64_t)(*at - '0');
        if (!number->inexact && digits == UINT64_MAX / 10 && digit <= UINT64_MAX % 10) {
            digits = digits * 10 + digit;
        } else {
            number->exponent++;
            number->inexact |= digit != 0;
        }
    }
    number->digits = digits;
    return at;
}

static const char *scan_exponent(const char *at, decimal *number)
{
    bool negative = *at == '-';
    at += negative || *at == '+';
    if (!is_digit(*at))
        return NULL;

    int64_t exponent = 0;
    for (; is_digit(*at); at++) {
        if (exponent < EXPONENT_CEILING)
            exponent = exponent * 10 + (*at - '0');
    }
    number->exponent += negative ? -exponent : exponent;
    return at;
}

const char *decimal_scan(const char *text, decimal *number)
{
    *number = (decimal){.text = text, .negative = *text == '-'};
    const char *at = text + number->negative;
    if (!is_digit(at[0]) || (at[0] == '0' && is_digit(at[1])))
        return NULL;
    at = scan_digits(at, number);

    if (*at == '.') {
        const char *fraction = at + 1;
        at = scan_digits(fraction, number);
        if (at == fraction)
            return NULL;
        number->exponent -= at - fraction;
    }
    return *at == 'e' || *at == 'E' ? scan_exponent(at + 1, number) : at;
}

/* Whether an error of a few units in the last place could change how `value` rounds to a float. */
static bool is_near_float_tie(double value)
{
    const uint64_t tie = UINT64_C(1) << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
    const uint64_t margin = 8;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits & (2 * tie - 1)) - (tie - margin) <= 2 * margin;
}

float decimal_to_float(const decimal *number)
{
    if (llabs(number->exponent) <= LAST_POWER) {
        /* Three roundings, in 29 more bits than the result has. */
        double near = times_power_of_ten((double)number->digits, number->exponent);
        if (near == 0 || (near >= FLT_MIN && near <= FLT_MAX && !is_near_float_tie(near)))
            return (float)copysign(near, -(int)number->negative);
    }
    return strtof(number->text, NULL);
}

/* With 63 bits or more in the quotient and a last one for any remainder, there is one rounding. */
static double nearest_quotient(uint64_t dividend, uint64_t divisor)
{
    int shift = 63 + __builtin_clzll(dividend) - __builtin_clzll(divisor);
    unsigned __int128 scaled = (unsigned __int128)dividend << shift;
    uint64_t quotient = (uint64_t)(scaled / divisor);
    return ldexp((double)(quotient | (quotient * divisor != (uint64_t)scaled)), -shift);
}

double decimal_to_double(const decimal *number)
{
    uint64_t digits = number->digits;
    int64_t exponent = number->exponent;
    double value;
    if (digits >> DBL_MANT_DIG == 0 && llabs(exponent) <= LAST_EXACT_POWER)
        value = times_power_of_ten((double)digits, exponent); /* both operands are exact */
    else if (!number->inexact && exponent <= 0 && exponent >= -LAST_WHOLE_POWER)
        value = nearest_quotient(digits, whole_powers_of_ten[-exponent]);
    else
        return strtod(number->text, NULL);
    return copysign(value, -(int)number->negative);
}

static double read_rounding(const char *text, int direction)
{
    int usual = fegetround();
    fesetround(direction);
    double value = strtod(text, NULL);
    fesetround(usual);
    return value;
}

double decimal_break_tie(const decimal *number, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (bits << (64 - DBL_MANT_DIG + LONGEST_NARROW_TIE) != 0)
        return value;
    double below = read_rounding(number->text, FE_DOWNWARD);
    return below != value ? below : read_rounding(number->text, FE_UPWARD);
}

bool decimal_to_whole(const decimal *number, uint64_t *magnitude)
{
    uint64_t value = number->digits;
    for (int64_t exponent = number->exponent; value != 0 && exponent < 0; exponent++) {
        if (value % 10 != 0)
            return false;
        value /= 10;
    }
    for (int64_t exponent = number->exponent; value != 0 && exponent > 0; exponent--) {
        if (__builtin_mul_overflow(value, 10, &value))
            return false;
    }
    *magnitude = value;
    return !number->inexact;
}
