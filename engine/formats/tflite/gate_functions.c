#include "formats/tflite/gate_functions.h"

#include "base/fixed_point.h"

#include <stdlib.h>

/* ---- By series, in 16-bit numbers. Those without a remark have 15 bits after the point. ---- */

#define ONE INT16_MAX
#define POWERS 7 /* of two, from 1/4 to 16 */

typedef struct series {
    int bits;
    int32_t centre;          /* exp(-1/8) */
    int32_t factors[POWERS]; /* exp(-2^n) */
} series;

static int32_t fixed(double real, int bits)
{
    return (int32_t)lround(ldexp(real, bits));
}

static int32_t saturate(int32_t x)
{
    return (int32_t)nns_clamp(x, INT16_MIN, INT16_MAX);
}

static int32_t times(int32_t a, int32_t b)
{
    return saturate((a * b + (1 << 14)) >> 15);
}

/* From -1/4 up to 0: four terms of Taylor's series about -1/8. */
static int32_t exp_near_zero(const series *s, int32_t a)
{
    int32_t x = a + (1 << 12), square = times(x, x);
    int32_t higher = nns_shift_rounding(times(square, square), 2) + times(square, x);
    int32_t terms = nns_shift_rounding(times(higher, (1 << 15) / 3 + 1) + square, 1);
    return saturate(s->centre + times(s->centre, x + terms));
}

/* `x` is not positive, and has `s->bits`. Each whole power of two in it is one more factor. */
static int32_t exp_of(const series *s, int32_t x)
{
    if (x == 0 || x < -(32 << s->bits))
        return x == 0 ? ONE : 0;
    int32_t quarter = 1 << (s->bits - 2), part = (x & (quarter - 1)) - quarter;
    int32_t result = exp_near_zero(s, part * (1 << (15 - s->bits)));
    for (int i = 0; i < POWERS; i++)
        if ((part - x) & (quarter << i))
            result = times(result, s->factors[i]);
    return result;
}

/* 2 / (1 + x), with 13 bits, by three steps of Newton's method. */
static int32_t twice_reciprocal(int32_t x)
{
    int32_t half = (x + ONE + 1) / 2;
    int32_t guess = fixed(48.0 / 17, 13) + times(half, fixed(-32.0 / 17, 13));
    for (int i = 0; i < 3; i++)
        guess += saturate(4 * times(guess, (1 << 13) - times(half, guess)));
    return guess;
}

static int32_t by_series(const series *s, bool is_tanh, int32_t x)
{
    if (x == 0)
        return is_tanh ? 0 : 1 << 14;
    int32_t reciprocal = twice_reciprocal(exp_of(s, -abs(x)));
    int32_t y = saturate(is_tanh ? 4 * (reciprocal - (1 << 13)) : 2 * reciprocal);
    return x > 0 ? y : (is_tanh ? 0 : ONE) - y;
}

static void tabulate_series(nns_tflite_gate_function function, int16_t *table)
{
    /* tanh takes the exponential of twice its input. */
    series s = {function.bits - function.is_tanh, .centre = fixed(exp(-1.0 / 8), 15)};
    for (int i = 0; i < POWERS; i++)
        s.factors[i] = fixed(exp(-ldexp(1, i - 2)), 15);
    for (int32_t x = INT16_MIN; x <= INT16_MAX; x++)
        *table++ = (int16_t)by_series(&s, function.is_tanh, x);
}

/* ---- Between knots of the logistic function, which lie 1/24 apart and have 16 bits ---- */

#define KNOTS 256

static double logistic_at(double knot)
{
    return 65536 / (1 + exp(-knot / 24));
}

/* Each is raised by half of what the chords beside it sag. */
static void place_knots(int32_t *knots)
{
    for (int i = 0; i < KNOTS; i++) {
        double bend = logistic_at(i - 1) - 2 * logistic_at(i) + logistic_at(i + 1);
        knots[i] = i < KNOTS - 1 ? (int32_t)lround(logistic_at(i) - bend / 16) : UINT16_MAX;
    }
}

/* `place` has 12 bits, and is three times the input. */
static int32_t interpolate(const int32_t *knots, bool is_tanh, int32_t place)
{
    int bits = is_tanh ? 8 : 9; /* between two knots; tanh x is 2 logistic(2 x) - 1 */
    int32_t knot = abs(place) >> bits, share = abs(place) & ((1 << bits) - 1);
    int32_t y = knot < KNOTS - 1 ? (knots[knot] << bits) + share * (knots[knot + 1] - knots[knot])
                                 : (UINT16_MAX - !is_tanh) << bits;
    int32_t half = 1 << (15 + bits), from_half = place >= 0 ? y - half : half - y - 1;
    return is_tanh ? (from_half + (1 << 7)) >> 8 : (half + from_half + (1 << 9)) >> 10;
}

void nns_tflite_tabulate_knots(bool is_tanh, int32_t multiplier, int shift, int16_t *table)
{
    int32_t knots[KNOTS];
    place_knots(knots);
    for (int64_t x = INT16_MIN; x <= INT16_MAX; x++) {
        int64_t place = (x * multiplier + ((int64_t)1 << shift >> 1)) >> shift;
        *table++ =
            (int16_t)interpolate(knots, is_tanh, (int32_t)nns_clamp(place, -INT32_MAX, INT32_MAX));
    }
}

void nns_tflite_tabulate(nns_tflite_gate_function function, int16_t *table)
{
    int spare = function.bits - NNS_TFLITE_GATE_BITS;
    if (function.interpolates)
        nns_tflite_tabulate_knots(function.is_tanh, 3 << nns_max(-spare, 0), (int)nns_max(spare, 0),
                                  table);
    else
        tabulate_series(function, table);
}
