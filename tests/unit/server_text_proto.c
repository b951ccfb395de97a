#include "support/unit.h"
#include "util/buffer.h"
#include "util/text_proto.h"

#include <stdlib.h>

static nns_error err;

/* From a copy of the exact size, so that the sanitizer sees a read past the end. */
static nns_status parse(const char *text, size_t size, proto_field **root)
{
    char *copy = malloc(size + !size);
    nns_status status = text_proto_parse(memcpy(copy, text, size), size, root, &err);
    free(copy);
    return status;
}

static nns_status check(const char *text)
{
    proto_field *root;
    nns_status status = parse(text, strlen(text), &root);
    free(root);
    return status;
}

static void dump(const proto_field *message, buffer *out)
{
    for (const proto_field *field = message->first; field; field = field->next) {
        buffer_printf(out, "%s@%d%c%s", field->name, field->line, "{\"="[field->kind],
                      field -> text);
        dump(field, out);
        buffer_puts(out, ";");
    }
}

static const char SAMPLE[] = "a: [1, - 2.5e+3,] # b: 1\r\n"
                             "c <d: 'x#' \"'\\\"\" ; e[]>,\r"
                             "c: [{}, {f: \"\\t\\101\\x4a\\u00e9\\u5c42\\U0001F600\"}]\n";

START_TEST(reads_every_form_of_field)
{
    proto_field *root;
    buffer out = {0};
    ASSERT_OK(parse(SAMPLE, strlen(SAMPLE), &root));
    dump(root, &out);
    ck_assert_str_eq(buffer_text(&out), "a@1=1;a@1=-2.5e+3;c@2{d@2\"x#'\";;c@3{;"
                                        "c@3{f@3\"\tAJ\u00e9\u5c42\U0001F600;;");
    ck_assert_uint_eq(proto_count(root, "c"), 3);
    buffer_free(&out);
    free(root);
}
END_TEST

START_TEST(a_cut_text_is_read_or_refused_with_its_line)
{
    for (size_t size = 0; size < sizeof SAMPLE; size++) {
        proto_field *root;
        ck_assert(parse(SAMPLE, size, &root) == NNS_OK || strncmp(err.message, "line ", 5) == 0);
        free(root);
    }
}
END_TEST

START_TEST(a_failure_gives_its_cause)
{
    ASSERT_FAILS(check("a = 1"), NNS_BAD_MODEL, "expected ':' after a field's name, got '='");
    ASSERT_FAILS(check("a { b: 1 >"), NNS_BAD_MODEL, "expected a field's name, got '>'");
    ASSERT_FAILS(check("\na: [1 2]"), NNS_BAD_MODEL, "line 2: expected ',' or ']', got '2'");
    ASSERT_FAILS(check("a: [[1]]"), NNS_BAD_MODEL, "expected a value, got '['");
    ASSERT_FAILS(check("a:"), NNS_BAD_MODEL, "got the end of the file");
    ASSERT_FAILS(check("a: \x1b"), NNS_BAD_MODEL, "got the byte 0x1b");
    ASSERT_FAILS(check("a: 'b\n'"), NNS_BAD_MODEL, "line 1: a string lacks its closing '");
    static const char *const escapes[] = {"a:'\\q'",   "a:'\\0'",         "a:'\\777'",
                                          "a:'\\u12'", "a:'\\U00110000'", "a:'\\"};
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        ASSERT_FAILS(check(escapes[i]), NNS_BAD_MODEL, "expected an escape");
}
END_TEST

static nns_status check_repeated(const char *head, const char *opening, const char *closing,
                                 size_t count, const char *tail)
{
    buffer text = {0};
    buffer_puts(&text, head);
    for (size_t i = 0; i < 2 * count; i++)
        buffer_puts(&text, i < count ? opening : closing);
    buffer_puts(&text, tail);
    nns_status status = check(buffer_text(&text));
    buffer_free(&text);
    return status;
}

START_TEST(both_sides_of_each_limit)
{
    ASSERT_OK(check_repeated("", "a{", "}", TEXT_PROTO_MAX_DEPTH, ""));
    ASSERT_FAILS(check_repeated("", "a{", "}", TEXT_PROTO_MAX_DEPTH + 1, ""), NNS_BAD_MODEL,
                 "at most 32 levels");
    /* No text has more fields for its size than this. */
    size_t items = TEXT_PROTO_MAX_BYTES / 2 - 2;
    ASSERT_OK(check_repeated("a[", "1,", "", items, "1]"));
    ASSERT_FAILS(check_repeated("a[", "1,", "", items, "1] "), NNS_BAD_MODEL, "262144 bytes");
}
END_TEST

START_TEST(values_are_taken_by_their_type)
{
    static const char text[] = "never: 18446744073709551615 half: 0.5 on: True word: yes s: '1'";
    proto_field *root;
    int64_t number = 0;
    bool on = false;
    ASSERT_OK(parse(text, strlen(text), &root));
    ASSERT_OK(proto_take_integer(proto_first(root, "never"), 0, INT64_MAX, &number, &err));
    ASSERT_OK(proto_take_bool(proto_first(root, "on"), &on, &err));
    ck_assert(number == INT64_MAX && on && proto_first(root, "on")->taken);
    ASSERT_FAILS(proto_take_integer(proto_first(root, "half"), 0, 9, &number, &err), NNS_BAD_MODEL,
                 "half: expected a whole number from 0 to 9, got 0.5");
    ASSERT_FAILS(proto_take_integer(proto_first(root, "s"), 0, 9, &number, &err), NNS_BAD_MODEL,
                 "expected a value without quotes, got \"1\"");
    ASSERT_FAILS(proto_take_bool(proto_first(root, "word"), &on, &err), NNS_BAD_MODEL,
                 "expected true or false, got yes");
    free(root);
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("text_proto",
                    (const TTest *[]){reads_every_form_of_field,
                                      a_cut_text_is_read_or_refused_with_its_line,
                                      a_failure_gives_its_cause, both_sides_of_each_limit,
                                      values_are_taken_by_their_type, NULL});
}
