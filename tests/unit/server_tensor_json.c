/* Arrays that are long enough for the quick readers. The C library is the oracle. */
#include "codec/tensor_json.h"
#include "support/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define ROOM "                                                                                "

static nns_engine *engine;
static nns_error err;
static unsigned short seed[3] = {1};

static void start_engine(void)
{
    ASSERT_OK(nns_engine_create(&(nns_engine_options){.threads = 1}, &engine, &err));
}

/* From a copy with nothing after it, so that a sanitizer sees any read past the end. */
static nns_status read_text(const buffer *text, nns_tensor *tensor)
{
    char *copy = memcpy(malloc(text->size), text->data, text->size);
    nns_status status = tensor_json_read(engine, copy, text->size, tensor, &err);
    free(copy);
    return status;
}

static float any_float(void)
{
    return (float)ldexp(erand48(seed) - 0.5, (int)(nrand48(seed) % 60) - 30);
}

static void write_hard_number(buffer *text)
{
    float value = nrand48(seed) % 8 ? any_float() : ldexpf(any_float(), -110);
    long double tie = ((long double)value + nextafterf(value, INFINITY)) / 2;
    long double near_tie = tie * (1 + ldexpl(erand48(seed) - 0.5, -(int)(nrand48(seed) % 70)));
    const char *const formats[] = {"%.*Lg", "%.*Lf", "%.*Le", "%.*LE"};
    buffer_printf(text, formats[nrand48(seed) % 4], (int)(nrand48(seed) % 35),
                  nrand48(seed) % 2 ? tie : near_tie);
}

static void write_short_number(buffer *text)
{
    buffer_printf(text, "%.*f", (int)(nrand48(seed) % 8), any_float());
}

static void assert_read_as_strtof(void (*write_number)(buffer *), const char *comma, int count)
{
    buffer text = {0};
    for (int i = 0; i < count; i++) {
        buffer_puts(&text, i ? comma : "[");
        write_number(&text);
    }
    buffer_puts(&text, "]");
    nns_tensor tensor = {NNS_FP32, {1, {count}}, NULL};
    ASSERT_OK(read_text(&text, &tensor));

    char *at = text.data + 1, *end;
    for (int i = 0; i < count; i++, at = end + strlen(comma)) {
        float expected = strtof(at, &end), found = ((float *)tensor.data)[i];
        if (found != expected || !signbit(found) != !signbit(expected))
            ck_abort_msg("%.*s was read as %a, not %a", (int)(end - at), at, found, expected);
    }
    nns_free(tensor.data);
    buffer_free(&text);
}

START_TEST(floats_are_rounded_correctly)
{
    start_engine();
    const char *const commas[] = {",", ", ", " , ", ",\r\n\t\t", ",\n                  "};
    for (size_t i = 0; i < COUNT_OF(commas); i++) {
        assert_read_as_strtof(write_hard_number, commas[i], 40000);
        assert_read_as_strtof(write_short_number, commas[i], 20000);
    }
    nns_engine_destroy(engine);
}

/* Reads [0,WORD,0] with room after it, or with none, where only the general reader works. */
static bool read_word(const char *word, nns_dtype dtype, const char *room, double *value)
{
    buffer text = {0};
    buffer_printf(&text, "[0,%s,0%s]", word, room);
    nns_tensor tensor = {dtype, {1, {3}}, NULL};
    bool is_read = read_text(&text, &tensor) == NNS_OK;
    *value = 0;
    if (is_read)
        nns_tensor_read_reals(&tensor, 1, 1, 1, value);
    nns_free(tensor.data);
    buffer_free(&text);
    return is_read;
}

START_TEST(any_word_is_judged_alike_wherever_it_stands)
{
    start_engine();
    const char letters[] = "0000111223456789...--+eE:/ \xB0\xFF";
    const nns_dtype dtypes[] = {NNS_FP32,  NNS_FP32,  NNS_FP32,   NNS_BOOL, NNS_INT8,
                                NNS_UINT8, NNS_INT16, NNS_UINT64, NNS_INT64};
    for (int i = 0; i < 200000; i++) {
        char word[16] = "";
        for (long length = nrand48(seed) % 12; length > 0; length--)
            word[length - 1] = letters[nrand48(seed) % (sizeof letters - 1)];
        nns_dtype dtype = dtypes[i % COUNT_OF(dtypes)];
        double quick, general;
        if (read_word(word, dtype, ROOM, &quick) != read_word(word, dtype, "", &general) ||
            quick != general)
            ck_abort_msg("\"%s\" as %s is both %g and %g", word, nns_dtype_name(dtype), quick,
                         general);
    }
    nns_engine_destroy(engine);
}

START_TEST(narrow_floats_are_rounded_once)
{
    const struct {
        nns_dtype dtype;
        const char *word;
        double value;
    } rows[] = {
        {NNS_FP16, "2049", 2048},
        {NNS_FP16, "2049.00000000000000000001", 2050},
        {NNS_FP16, "-2050.99999999999999999999", -2050},
        {NNS_FP16, "65519.99999999999999999999", 65504},
        {NNS_BF16, "259", 260},
        {NNS_BF16, "-257.00000000000000000001", -258},
    };
    start_engine();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        double value;
        ck_assert(read_word(rows[i].word, rows[i].dtype, ROOM, &value));
        ck_assert_double_eq(value, rows[i].value);
    }
    nns_engine_destroy(engine);
}

enum {
    PLANES = 3,
    ROWS = 20,
    COLUMNS = 3,
    COUNT = PLANES * ROWS * COLUMNS
};

/* Counts from 0. The row that would start at `moved` starts one element later. */
static void write_planes(buffer *text, const char *space, int moved)
{
    buffer_puts(text, "[[[0");
    for (int i = 1; i < COUNT; i++) {
        bool starts_row = i == moved + 1 || (i % COLUMNS == 0 && i != moved);
        const char *format = i % (ROWS * COLUMNS) == 0 ? "]],%s[[%d"
                             : starts_row              ? "],%s[%d"
                                                       : ",%s%d";
        buffer_printf(text, format, space, i);
    }
    buffer_puts(text, "]]]");
}

START_TEST(every_row_is_checked)
{
    start_engine();
    for (int moved = 0; moved < COUNT; moved += COLUMNS) {
        bool is_ragged = moved % (ROWS * COLUMNS) != 0;
        buffer text = {0};
        write_planes(&text, moved % 2 ? "" : "\n            ", is_ragged ? moved : COUNT);
        nns_tensor tensor = {NNS_INT32, {3, {PLANES, ROWS, COLUMNS}}, NULL};
        ck_assert_int_eq(read_text(&text, &tensor), is_ragged ? NNS_BAD_INPUT : NNS_OK);

        char expected[64];
        snprintf(expected, sizeof expected, "data[%d]: a nested list of 4 ", moved - COLUMNS);
        ck_assert_msg(!is_ragged || strstr(err.message, expected), "%s", err.message);
        for (int i = 0; i < COUNT && !is_ragged; i++)
            ck_assert_int_eq(((int32_t *)tensor.data)[i], i);
        nns_free(tensor.data);
        buffer_free(&text);
    }
    nns_engine_destroy(engine);
}

START_TEST(a_wrong_count_or_bracket_is_refused)
{
    const struct {
        const char *text, *message;
    } rows[] = {
        {"[1,2,3,4,5,6,7" ROOM "]", "expected 4 elements for shape [2, 2], got 7"},
        {"[[1,2],[3,4],[5,6],[7,8]" ROOM "]", "got 8"},
        {"[[1,2],[3,4],[" ROOM "]]", "list of 0 elements"},
        {"[1,2,3," ROOM "]", "data[3]: expected an element, since JSON allows no trailing comma"},
        {"[1,2],[3,4" ROOM "]", "goes on after its closing bracket"},
        {"[[1,2],[3,4" ROOM "]", "lacks its closing bracket"},
    };
    start_engine();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        buffer text = {0};
        buffer_puts(&text, rows[i].text);
        nns_tensor tensor = {NNS_FP32, {2, {2, 2}}, NULL};
        ck_assert_int_eq(read_text(&text, &tensor), NNS_BAD_INPUT);
        ck_assert_msg(strstr(err.message, rows[i].message), "%s", err.message);
        nns_free(tensor.data);
        buffer_free(&text);
    }
    nns_engine_destroy(engine);
}

/* Each later row starts to look like the gap, and spaces lie wherever the gap would end. */
START_TEST(a_long_gap_is_not_compared_anew_for_every_row)
{
    enum {
        SPACES = 32 << 20,
        LATER_ROWS = 1 << 20
    };
    start_engine();
    buffer text = {0};
    buffer_printf(&text, "[[[0]       ,[%*s0]       ]", SPACES, "");
    for (int i = 0; i < LATER_ROWS; i++)
        buffer_puts(&text, ",[[7]       ]");
    buffer_printf(&text, "%*s]", SPACES + 100, "");
    nns_tensor tensor = {NNS_UINT8, {2, {1 + LATER_ROWS / 2, 2}}, NULL};
    ASSERT_OK(read_text(&text, &tensor));
    ck_assert_int_eq(((uint8_t *)tensor.data)[1 + LATER_ROWS], 7);
    nns_free(tensor.data);
    buffer_free(&text);
    nns_engine_destroy(engine);
}

START_TEST(a_written_tensor_reads_back)
{
    enum {
        VALUES = 10007
    };
    static float values[VALUES] = {0, -0.0F, INFINITY, -INFINITY, 0x1p-149F};
    for (int i = 5; i < VALUES; i++)
        values[i] = any_float();
    start_engine();
    buffer text = {0};
    nns_tensor tensor = {NNS_FP32, {1, {VALUES}}, values};
    tensor_json_write(&text, &tensor, VALUES);
    ASSERT_OK(read_text(&text, &tensor));
    ck_assert_mem_eq(tensor.data, (void *)values, sizeof values);
    nns_free(tensor.data);
    buffer_free(&text);
    nns_engine_destroy(engine);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        floats_are_rounded_correctly,        any_word_is_judged_alike_wherever_it_stands,
        narrow_floats_are_rounded_once,      every_row_is_checked,
        a_wrong_count_or_bracket_is_refused, a_long_gap_is_not_compared_anew_for_every_row,
        a_written_tensor_reads_back,         NULL,
    };
    return suite_of("server tensors in JSON", tests);
}
