/* Decimal digits, eight at a time in a 64-bit word whose lowest byte is the first. */
#ifndef SERVER_UTIL_DIGITS_H
#define SERVER_UTIL_DIGITS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum {
    WORD_DIGITS = 8,
    WORD_BASE = 100000000,
    LAST_WHOLE_POWER = 19, /* of ten, in 64 bits */
    LAST_POWER = 59,
};

extern const uint64_t whole_powers_of_ten[LAST_WHOLE_POWER + 1];
extern const double powers_of_ten[LAST_POWER + 1];

ALWAYS_INLINE double times_power_of_ten(double value, int64_t exponent)
{
    return exponent < 0 ? value / powers_of_ten[-exponent] : value * powers_of_ten[exponent];
}

ALWAYS_INLINE bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

ALWAYS_INLINE uint64_t load_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Each byte that is a digit becomes its value, and every other something larger. */
ALWAYS_INLINE uint64_t load_digits(const char *at)
{
    return load_word(at) ^ EACH_BYTE('0');
}

ALWAYS_INLINE void store_digits(char *at, uint64_t digits)
{
    uint64_t word = digits | EACH_BYTE('0');
    memcpy(at, &word, sizeof word);
}

/* How many bytes come before the first that is not 0. There must be one. */
ALWAYS_INLINE unsigned first_set_byte(uint64_t word)
{
    return (unsigned)__builtin_ctzll(word) / 8;
}

/* The number that eight digits spell: neighbours join into pairs, then fours, then one. */
ALWAYS_INLINE uint64_t join_digits(uint64_t digits)
{
    uint64_t pairs = (digits * (10 << 8 | 1)) >> 8 & UINT64_C(0x00FF00FF00FF00FF);
    uint64_t fours = (pairs * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000FFFF0000FFFF);
    return (fours * (UINT64_C(10000) << 32 | 1)) >> 32;
}

/* The reverse, for a number below WORD_BASE. A product and a shift divide every part at once. */
ALWAYS_INLINE uint64_t split_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 5243) >> 19 & UINT64_C(0x0000007F0000007F);
    uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103) >> 10 & UINT64_C(0x000F000F000F000F);
    return tens | (pairs - tens * 10) << 8;
}

#endif
