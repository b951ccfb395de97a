/* The C library is the oracle for every conversion. */
#include "support/unit.h"
#include "util/macros.h"
#include "util/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A prime, so that the sample meets every exponent with all kinds of mantissa. */
enum {
    BITS_STRIDE = 20011,
    INFINITY_BITS = 0x7F800000,
};

static float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static decimal scanned(const char *text)
{
    decimal number;
    if (decimal_scan(text, &number) != text + strlen(text))
        ck_abort_msg("%s was not scanned whole", text);
    return number;
}

/* Aborts only on failure: Check logs every assertion that passes. */
static void assert_reads_as_libc(const char *text)
{
    decimal number = scanned(text);
    float narrow = decimal_to_float(&number);
    double wide = decimal_to_double(&number);
    if (narrow != strtof(text, NULL) || wide != strtod(text, NULL) ||
        !signbit(narrow) != (*text != '-') || !signbit(wide) != (*text != '-'))
        ck_abort_msg("%s was read as %a and %a", text, narrow, wide);
}

START_TEST(reads_floats_at_any_precision)
{
    char text[64];
    for (uint32_t bits = 0; bits < INFINITY_BITS; bits += BITS_STRIDE) {
        snprintf(text, sizeof text, "%.*g", 1 + (int)(bits % 24),
                 bits % 2 ? -float_of(bits) : float_of(bits));
        assert_reads_as_libc(text);
    }
}

START_TEST(reads_ties_between_floats_and_their_neighbours)
{
    char text[160];
    for (uint32_t bits = 0; bits < INFINITY_BITS - 1; bits += 7 * BITS_STRIDE) {
        double tie = ((double)float_of(bits) + float_of(bits + 1)) / 2;
        const double values[] = {tie, nextafter(tie, 0), nextafter(tie, INFINITY)};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            snprintf(text, sizeof text, "%.17g", values[i]);
            assert_reads_as_libc(text);
            snprintf(text, sizeof text, "%.120g", values[i]);
            assert_reads_as_libc(text);
        }
    }
}

START_TEST(reads_ties_between_doubles_and_their_neighbours)
{
    char text[64];
    unsigned short seed[3] = {1};
    for (int i = 0; i < 50000; i++) {
        /* An odd number of 54 bits is a tie, and so is its half, which is five times a tenth. */
        unsigned long long tie = (unsigned long long)ldexp(1 + erand48(seed), 53) | 1;
        snprintf(text, sizeof text, "%llue-1", tie * 5 + (unsigned)(i % 3) - 1);
        assert_reads_as_libc(text);
        snprintf(text, sizeof text, "%.*g", 16 + i % 4, ldexp(erand48(seed) / 3, i % 80 - 16));
        assert_reads_as_libc(text);
    }
}

START_TEST(reads_extremes)
{
    const char *const texts[] = {
        "-0",
        "-0.0e5",
        "0e999999999999999999999",
        "1e-999999999999999999999",
        "1E+400",
        "3.4028235e38",
        "3.4028236e38",
        "1e-45",
        "7e-46",
        "4.9e-324",
        "9007199254740993",
        "18446744073709551615",
        "184467440737095516160",
        "1844674407370955161605",
        "0.000000000000000000000000000000000000000000000000000000000000000000000125e70",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_reads_as_libc(texts[i]);
}

START_TEST(refuses_what_json_refuses)
{
    const char *const texts[] = {"", "-", "+1", ".5", "1.", "1.e3", "01", "-01", "1e", "1e+", "e1"};
    decimal number;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(!decimal_scan(texts[i], &number), "\"%s\" was accepted", texts[i]);
}

START_TEST(finds_whole_numbers_however_they_are_written)
{
    const struct {
        const char *text;
        uint64_t magnitude;
    } whole[] = {
        {"-12", 12},
        {"12.000000000000000000000000", 12},
        {"1.2e1", 12},
        {"1200e-2", 12},
        {"0e-999999", 0},
        {"18446744073709551615", UINT64_MAX},
        {"1e19", 10000000000000000000U},
    };
    const char *const others[] = {
        "1.5",
        "1e-1",
        "18446744073709551616",
        "184467440737095516150",
        "2e19",
        "1.00000000000000000000000001",
    };
    uint64_t magnitude;
    for (size_t i = 0; i < COUNT_OF(whole); i++) {
        decimal number = scanned(whole[i].text);
        ck_assert(decimal_to_whole(&number, &magnitude));
        ck_assert_uint_eq(magnitude, whole[i].magnitude);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        decimal number = scanned(others[i]);
        ck_assert_msg(!decimal_to_whole(&number, &magnitude), "%s was accepted", others[i]);
    }
}

static void assert_round_trip(float value)
{
    char text[NUMBER_MAX_TEXT + 1];
    *print_float(text, value) = '\0';
    decimal number = scanned(text);
    if (strtof(text, NULL) != value || (float)strtod(text, NULL) != value ||
        decimal_to_float(&number) != value)
        ck_abort_msg("%a was printed as %s", value, text);
}

START_TEST(printed_floats_read_back)
{
    for (uint32_t bits = 0; bits < INFINITY_BITS; bits += BITS_STRIDE)
        assert_round_trip(float_of(bits));
    for (int exponent = FLT_MIN_EXP - FLT_MANT_DIG; exponent < FLT_MAX_EXP; exponent++) {
        assert_round_trip(ldexpf(1, exponent));
        assert_round_trip(-nextafterf(ldexpf(1, exponent), 0));
    }
}

START_TEST(printed_floats_have_no_digit_to_spare)
{
    char text[NUMBER_MAX_TEXT + 1], shorter[320];
    /* From 2^24 on, fewer digits can fall on a tie, which is never printed. */
    for (uint32_t bits = 1; float_of(bits) < 0x1p24F; bits += BITS_STRIDE) {
        *print_float(text, float_of(bits)) = '\0';
        uint64_t digits = scanned(text).digits;
        while (digits % 10 == 0)
            digits /= 10;
        int count = (int)(print_unsigned(shorter, digits) - shorter);
        snprintf(shorter, sizeof shorter, "%.*g", count - 1, float_of(bits));
        if (count > 1 && strtof(shorter, NULL) == float_of(bits))
            ck_abort_msg("%s could be %s", text, shorter);
    }
}

#define ASSERT_PRINTS(printer, value, expected)                                                    \
    do {                                                                                           \
        char text[NUMBER_MAX_TEXT + 1];                                                            \
        *printer(text, value) = '\0';                                                              \
        ck_assert_str_eq(text, expected);                                                          \
    } while (0)

START_TEST(prints_few_digits)
{
    const char *const texts[] = {
        "0.1",   "-1.0",   "100.0", "0.0001",       "1e-5",  "-0.0", "0.33333334", "16777216.0",
        "1.5e9", "1.2e-7", "1e-45", "3.4028235e38", "12.75", "NaN",  "Infinity",   "-Infinity",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ASSERT_PRINTS(print_float, strtof(texts[i], NULL), texts[i]);

    ASSERT_PRINTS(print_double, 0.1, "0.1");
    ASSERT_PRINTS(print_double, 0.1 + 0.2, "0.30000000000000004");
    ASSERT_PRINTS(print_double, 3, "3.0");
    ASSERT_PRINTS(print_double, -DBL_MAX, "-1.7976931348623157e+308");
    ASSERT_PRINTS(print_signed, 0, "0");
    ASSERT_PRINTS(print_signed, INT64_MIN, "-9223372036854775808");
    ASSERT_PRINTS(print_unsigned, UINT64_MAX, "18446744073709551615");
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        reads_floats_at_any_precision,
        reads_ties_between_floats_and_their_neighbours,
        reads_ties_between_doubles_and_their_neighbours,
        reads_extremes,
        refuses_what_json_refuses,
        finds_whole_numbers_however_they_are_written,
        printed_floats_read_back,
        printed_floats_have_no_digit_to_spare,
        prints_few_digits,
        NULL,
    };
    return suite_of("server numbers", tests);
}
