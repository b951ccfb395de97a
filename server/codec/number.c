#include "codec/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LAST_EXACT_POWER = 22, /* of ten, in a double */
    LAST_POWER = 59,
    EXPONENT_CEILING = 1000000000, /* far past any value, and far from overflow */
};

static const double powers_of_ten[LAST_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14,
    1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27, 1e28, 1e29,
    1e30, 1e31, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37, 1e38, 1e39, 1e40, 1e41, 1e42, 1e43, 1e44,
    1e45, 1e46, 1e47, 1e48, 1e49, 1e50, 1e51, 1e52, 1e53, 1e54, 1e55, 1e56, 1e57, 1e58, 1e59,
};

static double times_power_of_ten(double value, int64_t exponent)
{
    return exponent < 0 ? value / powers_of_ten[-exponent] : value * powers_of_ten[exponent];
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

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

double decimal_to_double(const decimal *number)
{
    if (number->digits >> DBL_MANT_DIG || llabs(number->exponent) > LAST_EXACT_POWER)
        return strtod(number->text, NULL);
    /* Both operands are exact, so there is one rounding. */
    double value = times_power_of_ten((double)number->digits, number->exponent);
    return number->negative ? -value : value;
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

static int count_digits(uint64_t value)
{
    int count = 1;
    for (uint64_t bound = 10; count < 20 && value >= bound; bound *= 10)
        count++;
    return count;
}

/* Writes the last `count` digits of `*value`, with leading zeros, and leaves the rest there. */
static char *print_last_digits(char *out, uint64_t *value, int count)
{
    uint64_t rest = *value;
    for (int i = count - 1; i >= 0; i--, rest /= 10)
        out[i] = (char)('0' + rest % 10);
    *value = rest;
    return out + count;
}

char *print_unsigned(char *out, uint64_t value)
{
    return print_last_digits(out, &value, count_digits(value));
}

char *print_signed(char *out, int64_t value)
{
    *out = '-';
    return print_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static double float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/*
 * The fewest digits that lie strictly between a positive float's ties with its neighbours. Scaled
 * to nine or ten digits, those ties are at least five apart and doubles err by under 1e-6.
 */
static decimal shortest_decimal(float value)
{
    const double margin = 1e-5;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    double below = float_from_bits(bits - 1);
    double above = value == FLT_MAX ? 0x1p128 : float_from_bits(bits + 1);

    /* The binary exponent times log10(2), rounded down; the offset keeps the product positive. */
    int exponent = (int)(ilogbf(value) * 0.30102999566398120 + 100) - 100 - 8;
    double scale = times_power_of_ten(1, -exponent);
    uint64_t too_low = (uint64_t)((value + below) / 2 * scale + margin);
    uint64_t highest = (uint64_t)((value + above) / 2 * scale - margin);

    int dropped = 0;
    for (; highest / 10 > too_low / 10; dropped++) {
        highest /= 10;
        too_low /= 10;
    }
    uint64_t nearest = (uint64_t)(value * scale / powers_of_ten[dropped] + 0.5);
    nearest = nearest <= too_low ? too_low + 1 : nearest > highest ? highest : nearest;
    return (decimal){.digits = nearest, .exponent = exponent + dropped};
}

/* Writes `digits` with a point before the last `decimals` of them. */
static char *print_with_point(char *out, uint64_t digits, int count, int decimals)
{
    int whole = count > decimals ? count - decimals : 1;
    char *end = print_last_digits(out + whole + 1, &digits, decimals);
    *print_last_digits(out, &digits, whole) = '.';
    return decimals > 0 ? end : end - 1;
}

static char *print_special(char *out, double value)
{
    if (isnan(value))
        return stpcpy(out, "NaN");
    *out = '-';
    return stpcpy(out + (signbit(value) != 0), value == 0 ? "0.0" : "Infinity");
}

char *print_float(char *out, float value)
{
    if (value == 0 || !isfinite(value))
        return print_special(out, value);
    *out = '-';
    out += value < 0;

    decimal number = shortest_decimal(fabsf(value));
    int count = count_digits(number.digits);
    int exponent = (int)number.exponent;
    int leading_exponent = exponent + count - 1;
    if (leading_exponent < -4 || leading_exponent > 8) {
        out = print_with_point(out, number.digits, count, count - 1);
        *out = 'e';
        return print_signed(out + 1, leading_exponent);
    }
    if (exponent < 0)
        return print_with_point(out, number.digits, count, -exponent);
    return stpcpy(print_unsigned(out, number.digits * (uint64_t)powers_of_ten[exponent]), ".0");
}

char *print_double(char *out, double value)
{
    if (value == 0 || !isfinite(value))
        return print_special(out, value);
    int size = snprintf(out, NUMBER_MAX_TEXT, "%.*g", DBL_DIG, value);
    if (strtod(out, NULL) != value)
        size = snprintf(out, NUMBER_MAX_TEXT, "%.*g", DBL_DECIMAL_DIG, value);
    return strpbrk(out, ".e") ? out + size : stpcpy(out + size, ".0");
}
