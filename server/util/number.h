/* JSON numbers to and from machine numbers: exact, and several times quicker than the C library. */
#ifndef SERVER_UTIL_NUMBER_H
#define SERVER_UTIL_NUMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* digits * 10^exponent */
typedef struct decimal {
    const char *text; /* where it was read */
    uint64_t digits;
    int64_t exponent;
    bool negative;
    bool inexact; /* there were more digits than fit, and not only zeros */
} decimal;

/*
 * Reads a number in JSON's grammar and returns its end, or NULL. Something that is no part of a
 * number must follow it in memory.
 */
const char *decimal_scan(const char *text, decimal *number);

/* The nearest value, ties to even; infinite past the type's range. */
float decimal_to_float(const decimal *number);
double decimal_to_double(const decimal *number);

/* From the nearest double: one that is a tie of FP16 or BF16 only if the number itself is. */
double decimal_break_tie(const decimal *number, double value);

/* The magnitude. False if it is not whole, or past 64 bits. */
bool decimal_to_whole(const decimal *number, uint64_t *magnitude);

/*
 * Printers write at most this many bytes and return the end. A real reads back as the same value
 * and has a point or an exponent, or is NaN, Infinity or -Infinity.
 */
#define NUMBER_MAX_TEXT 32

char *print_unsigned(char *out, uint64_t value);
char *print_signed(char *out, int64_t value);
char *print_float(char *out, float value);
char *print_double(char *out, double value);

/* Puts a comma after each. Much quicker than one at a time. */
char *print_floats(char *out, const float *values, size_t count);

#endif
