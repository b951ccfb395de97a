#include "util/number.h"

#include "util/digits.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FLOAT_DIGITS = 9,
    BATCH = 64,
    /* Outside these, a float is written with an exponent. */
    LEAST_PLAIN_EXPONENT = -4,
    MOST_PLAIN_EXPONENT = 8,
};

ALWAYS_INLINE int larger(int a, int b)
{
    return a > b ? a : b;
}

char *print_unsigned(char *out, uint64_t value)
{
    uint32_t words[3];
    int count = 0;
    for (; value >= WORD_BASE; value /= WORD_BASE)
        words[count++] = (uint32_t)(value % WORD_BASE);

    uint64_t first = split_digits((uint32_t)value);
    unsigned zeros = first_set_byte(first | UINT64_C(1) << 56);
    store_digits(out, first >> 8 * zeros);
    for (out += WORD_DIGITS - zeros; count > 0; out += WORD_DIGITS)
        store_digits(out, split_digits(words[--count]));
    return out;
}

char *print_signed(char *out, int64_t value)
{
    *out = '-';
    return print_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static char *print_special(char *out, double value)
{
    if (isnan(value))
        return stpcpy(out, "NaN");
    *out = '-';
    out += signbit(value) != 0;
    return value == 0 ? stpcpy(out, "0.0") : stpcpy(out, "Infinity");
}

/* A float on its way to text. */
typedef struct printed_float {
    double step; /* to the next float, in units of 10^exponent */
    uint32_t mantissa;
    bool is_lopsided; /* the neighbour below is half as far */
    int exponent;
    uint32_t digits;
    uint64_t later_digits; /* all but the first, one in each byte */
    int count;
} printed_float;

/* Chooses the unit so that the float's ties with its neighbours are from one to ten apart. */
ALWAYS_INLINE void choose_unit(printed_float *self, float value)
{
    const uint32_t hidden_bit = 1 << (FLT_MANT_DIG - 1);
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t fraction = bits % hidden_bit, biased = (uint8_t)(bits / hidden_bit);
    self->mantissa = fraction | (biased ? hidden_bit : 0);
    self->is_lopsided = (fraction == 0) & (biased > 1);

    int step_exponent = larger((int)biased, 1) - 150;
    /* log10(2) and log10(3/4), in 20 binary places. */
    self->exponent = (step_exponent * 315653 - self->is_lopsided * 131008) >> 20;
    uint64_t step_bits = (uint64_t)(step_exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1);
    double step;
    memcpy(&step, &step_bits, sizeof step);
    self->step = times_power_of_ten(step, -self->exponent);
}

/*
 * The fewest digits that lie strictly between the ties: a multiple of ten there is the only one,
 * and without it the nearest whole number is best. Doubles err by under 1e-7 here.
 */
ALWAYS_INLINE void choose_digits(printed_float *self)
{
    static const double steps_down[] = {0.5, 0.25};
    const double margin = 1e-6;
    double value = (int)self->mantissa * self->step;
    int lowest = (int)(value - self->step * steps_down[self->is_lopsided] + (1 + margin));
    int tens = (int)((unsigned)(int)(value + self->step * 0.5 - margin) / 10 * 10);
    const int choices[] = {larger((int)(value + 0.5), lowest), tens}; /* a branch is a coin toss */
    self->digits = (uint32_t)choices[tens >= lowest];
}

/* Leaves only the first digit in `digits`, and makes `exponent` that digit's. */
ALWAYS_INLINE void spell_digits(printed_float *self)
{
    uint32_t digits = self->digits;
    int exponent = self->exponent;
    for (; digits - 1 < WORD_BASE / 100 - 1; exponent--) /* only for subnormals */
        digits *= 10;
    int missing = (digits < WORD_BASE) + (digits < WORD_BASE / 10);
    digits *= (uint32_t)whole_powers_of_ten[missing];
    self->exponent = (exponent + FLOAT_DIGITS - 1 - missing) & -(digits != 0);
    self->digits = digits / WORD_BASE;
    self->later_digits = split_digits(digits % WORD_BASE);
    self->count =
        FLOAT_DIGITS - (int)((unsigned)(__builtin_clzll(self->later_digits << 1 | 1) + 1) / 8);
}

/* The stores overlap, so that none depends on a branch. */
ALWAYS_INLINE char *print_with_point(char *out, printed_float number, int exponent)
{
    int point = larger(exponent, 0), zeros = point - exponent;
    store_digits(out, 0);
    store_digits(out + zeros + 1, number.later_digits);
    out[zeros + (exponent < 0)] = (char)('0' + number.digits);
    store_digits(out + zeros + point + 2, number.later_digits >> 4 * point >> 4 * point);
    out[point + 1] = '.';
    return out + zeros + 1 + larger(number.count, exponent + 2);
}

ALWAYS_INLINE char *print_spelled(char *out, printed_float number, float value)
{
    bool is_plain =
        number.exponent >= LEAST_PLAIN_EXPONENT && number.exponent <= MOST_PLAIN_EXPONENT;
    if (!is_plain && !isfinite(value))
        return print_special(out, value);
    *out = '-';
    out += signbit(value) != 0;
    if (is_plain)
        return print_with_point(out, number, number.exponent);
    out = print_with_point(out, number, 0) - (number.count > 1 ? 0 : strlen(".0"));
    *out = 'e';
    return print_signed(out + 1, number.exponent);
}

/* Each step is a long chain of arithmetic. In a loop of its own, the CPU overlaps many floats. */
char *print_floats(char *out, const float *values, size_t count)
{
    printed_float batch[BATCH];
    for (size_t size; count > 0; values += size, count -= size) {
        size = count < BATCH ? count : BATCH;
        for (size_t i = 0; i < size; i++)
            choose_unit(&batch[i], values[i]);
        for (size_t i = 0; i < size; i++)
            choose_digits(&batch[i]);
        for (size_t i = 0; i < size; i++)
            spell_digits(&batch[i]);
        for (size_t i = 0; i < size; i++) {
            out = print_spelled(out, batch[i], values[i]);
            *out++ = ',';
        }
    }
    return out;
}

char *print_float(char *out, float value)
{
    return print_floats(out, &value, 1) - 1;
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
