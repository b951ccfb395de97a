/*
 * Readers for numbers as programs write them, with no branch on a sign or a length. They return
 * the number's end, or NULL for whatever they are not sure of: decimal_scan then decides. They may
 * stop within a number, so the caller checks that a separator follows.
 */
#ifndef SERVER_CODEC_PLAIN_NUMBER_H
#define SERVER_CODEC_PLAIN_NUMBER_H

#include "util/digits.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    PLAIN_NUMBER_REACH = 48,     /* they may look at this many bytes, whatever those hold */
    LARGEST_PLAIN_EXPONENT = 30, /* with seven whole digits, still finite as a float */
};

typedef uint8_t u8x16 __attribute__((vector_size(16)));
typedef int8_t i8x16 __attribute__((vector_size(16)));
typedef uint16_t u16x8 __attribute__((vector_size(16)));
typedef uint32_t u32x4 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16)));
typedef uint64_t u64x2 __attribute__((vector_size(16)));
typedef double f64x2 __attribute__((vector_size(16)));
typedef double f64x4 __attribute__((vector_size(32)));

/* A number's first eight bytes. */
typedef struct number_head {
    size_t negative;
    uint64_t digits; /* with 0 for a sign */
    uint64_t ends;   /* the top bit of each other byte that is no digit */
} number_head;

/* False unless the whole part is valid, and ends within the eight. */
ALWAYS_INLINE bool read_head(const char *at, number_head *head)
{
    uint64_t digits = load_digits(at);
    /* The ends do not wait for the sign, since the next number waits for them. */
    head->ends = ((digits + EACH_BYTE(0x80 - 10)) | digits) & EACH_BYTE(0x80) << 8;
    head->negative = *at == '-';
    head->digits = digits - head->negative * ('-' ^ '0');
    uint64_t first = load_digits(at + head->negative);
    bool has_leading_zero = (first & 0xF0FF) == 0;
    return head->ends && (uint8_t)first <= 9 && !has_leading_zero;
}

/* The number that the digits before the first of `ends` spell. */
ALWAYS_INLINE int32_t join_before(uint64_t digits, uint64_t ends)
{
    return (int32_t)join_digits(digits << (64 + 7 - __builtin_ctzll(ends)));
}

ALWAYS_INLINE u8x16 load_bytes(const void *at)
{
    u8x16 bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* A bit for each of 16 bytes that is no digit. */
ALWAYS_INLINE uint32_t find_non_digits(const char *at)
{
    i8x16 others = (i8x16)(load_bytes(at) + (0x80 - '0')) > INT8_MIN + 9;
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)others);
#else
    u64x2 bits = (u64x2)others & UINT64_C(0x8040201008040201);
    return (uint32_t)(bits[0] * EACH_BYTE(1) >> 56 | bits[1] * EACH_BYTE(1) >> 56 << 8);
#endif
}

/* What the first 16 of up to 32 digits after a point are worth. */
ALWAYS_INLINE double join_fraction(const char *at, size_t count)
{
    static const uint64_t window[] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, 0, 0};
    u8x16 digits = load_bytes(at) & 0x0F & load_bytes((const char *)window + 32 - count);
    u16x8 pairs = (u16x8)digits * (10 << 8 | 1) >> 8;
    u32x4 halves = (u32x4)(pairs * (u16x8){100, 1, 100, 1, 100, 1, 100, 1});
    f64x4 fours = __builtin_convertvector((i32x4)((halves + (halves << 16)) >> 16), f64x4);
    f64x2 sums = (f64x2){fours[0], fours[1]} * (f64x2){1e-4, 1e-8} +
                 (f64x2){fours[2], fours[3]} * (f64x2){1e-12, 1e-16};
    return sums[0] + sums[1];
}

ALWAYS_INLINE bool is_exponent_mark(char c)
{
    return (c | 0x20) == 'e';
}

/* One or two digits after an "e". */
ALWAYS_INLINE const char *read_scale(const char *at, double *scale)
{
    bool negative = *at == '-';
    at += negative | (*at == '+');
    if (!is_digit(*at))
        return NULL;
    int exponent = *at++ - '0';
    if (is_digit(*at))
        exponent = exponent * 10 + (*at++ - '0');
    if (exponent > (negative ? LAST_POWER : LARGEST_PLAIN_EXPONENT))
        return NULL;
    *scale = times_power_of_ten(1, negative ? -exponent : exponent);
    return at;
}

/*
 * What follows a point. Doubles bound the number from both sides, with a margin over their ten
 * roundings. If both bounds round to the same float, so does the number.
 */
ALWAYS_INLINE const char *read_fraction(const char *at, int32_t whole, float *magnitude)
{
    static const double left_out[] = {0, 1e-16};
    const double margin = 0x1p-48;
    uint32_t ends = find_non_digits(at) | find_non_digits(at + 16) << 16;
    if (ends == 0 || ends & 1)
        return NULL;
    size_t count = (size_t)__builtin_ctz(ends);
    double near = whole + join_fraction(at, count), scale;
    double least = near * (1 - margin), most = near * (1 + margin) + left_out[(count - 1) / 16];
    at += count;
    if (is_exponent_mark(*at)) {
        if (!(at = read_scale(at + 1, &scale)))
            return NULL;
        least *= scale;
        most *= scale;
    }
    *magnitude = (float)least;
    return *magnitude < (float)most ? NULL : at;
}

/* The digits and the power of ten are exact as floats, so there is one rounding. */
ALWAYS_INLINE float join_around_point(const number_head *head, uint64_t later_ends, size_t decimals)
{
    static const float powers[WORD_DIGITS] = {1e0F, 1e1F, 1e2F, 1e3F, 1e4F, 1e5F, 1e6F, 1e7F};
    uint64_t up_to_point = head->ends ^ (head->ends - 1);
    uint64_t digits = (head->digits << 8 & up_to_point) | (head->digits & ~up_to_point);
    return (float)join_before(digits, later_ends) / powers[decimals];
}

ALWAYS_INLINE const char *plain_float(const char *at, float *value)
{
    static const float signs[] = {1, -1};
    number_head head;
    if (!read_head(at, &head))
        return NULL;
    const char *end = at + first_set_byte(head.ends);
    uint64_t later_ends = head.ends & (head.ends - 1);
    float magnitude;
    if (*end != '.') {
        magnitude = (float)join_before(head.digits, head.ends);
    } else if (later_ends && !is_exponent_mark(at[first_set_byte(later_ends)])) {
        const char *fraction = end + 1;
        end = at + first_set_byte(later_ends);
        if (end == fraction)
            return NULL;
        magnitude = join_around_point(&head, later_ends, (size_t)(end - fraction));
    } else if (!(end = read_fraction(end + 1, join_before(head.digits, head.ends), &magnitude))) {
        return NULL;
    }
    *value = magnitude * signs[head.negative];
    return end;
}

ALWAYS_INLINE const char *plain_whole(const char *at, int64_t *value)
{
    number_head head;
    if (!read_head(at, &head))
        return NULL;
    *value = join_before(head.digits, head.ends) * (1 - 2 * (int64_t)head.negative);
    return at + first_set_byte(head.ends);
}

#endif
