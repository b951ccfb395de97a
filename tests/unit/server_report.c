/* Reports written from made-up data, so that every character of them is known. */
#include "report/writers.h"
#include "support/unit.h"
#include "util/figure.h"
#include "util/table.h"
#include "util/text.h"

START_TEST(only_printable_text_passes)
{
    text_init();
    buffer out = {0};
    text_append_printable(&out, "a\x1b[2J\n层\xff\xc2\x9b\xe2\x80");
    ck_assert_str_eq(out.data, "a\\x1b[2J\\x0a层\\xff\\xc2\\x9b\\xe2\\x80");
    buffer_free(&out);
}

START_TEST(figures_read_well)
{
    ck_assert_str_eq(figure_count(999).text, "999");
    ck_assert_str_eq(figure_count(INT64_MAX).text, "9,223,372,036,854,775,807");
    ck_assert_str_eq(figure_count(NNS_COST_UNKNOWN).text, "unknown");
    ck_assert_str_eq(figure_bytes(1023).text, "1023 B");
    ck_assert_str_eq(figure_bytes(3 << 19).text, "1.50 MiB");
    ck_assert_str_eq(figure_duration(12345678).text, "12.3 ms");
}

START_TEST(a_table_lines_up_wide_characters_and_wraps_at_spaces)
{
    text_init();
    const table_column columns[] = {
        {.heading = "Name"},
        {.heading = "List", .wrap_width = 5},
        {.heading = "N", .align_right = true},
    };
    const char *const cells[] = {"卷积层", "aa bb cc", "1", "b", "", "100"};
    table rows = table_begin(columns, COUNT_OF(columns));
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        table_cell(&rows, cells[i]);
    buffer out = {0};
    table_end(&rows, &out);
    ck_assert_str_eq(out.data, "Name    List     N\n"
                               "------  -----  ---\n"
                               "卷积层  aa bb    1\n"
                               "        cc\n"
                               "b              100\n");
    buffer_free(&out);
}

static const nns_tensor_info operands[] = {
    {"x", NNS_FP32, .shape = {2, {1, 3}}},
    {NULL, NNS_DTYPE_UNKNOWN, .shape = {.rank = NNS_RANK_OMITTED}},
    {"scalar", NNS_FP32, .shape = {.rank = 0}},
    {"y", NNS_FP32, .shape = {.rank = NNS_RANK_UNKNOWN}},
};
static const nns_layer_summary inner = {.name = "inner", .type = "relu"};
static const nns_layer_summary outer = {
    .name = "=outer",
    .type = "loop",
    .inputs = operands,
    .input_count = COUNT_OF(operands),
    .macs = NNS_COST_UNKNOWN,
    .layers = &inner,
    .layer_count = 1,
};
static const nns_summary nested = {.model.format = "paddle", .layers = &outer, .layer_count = 1};

START_TEST(every_form_tells_omitted_scalar_and_unknown_apart)
{
    buffer out = {0};
    summary_write_json(&out, "m", &nested, 1);
    summary_write_text(&out, "m", &nested, 1);
    summary_write_csv(&out, &nested, 1);
    ck_assert(strstr(out.data, "\"input_shapes\":[[1,3],null,[],\"unknown\"]"));
    ck_assert(strstr(out.data, "\"macs\":null"));
    ck_assert(strstr(out.data, "=outer  loop  [1,3] null [] unknown"));
    ck_assert(strstr(out.data, "1,\"'=outer\",\"loop\",\"[[1,3],null,[],\"\"unknown\"\"]\""));
    ck_assert(!strstr(out.data, "inner"));
    buffer_free(&out);
}

START_TEST(depth_opens_nested_networks)
{
    buffer out = {0};
    summary_write_json(&out, "m", &nested, 2);
    summary_write_text(&out, "m", &nested, 2);
    summary_write_csv(&out, &nested, 2);
    ck_assert(strstr(out.data, "\"layers\":[{\"name\":\"inner\""));
    ck_assert(strstr(out.data, "\n  inner  relu"));
    ck_assert(strstr(out.data, "\n2,\"inner\",\"relu\""));
    buffer_free(&out);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        only_printable_text_passes,
        figures_read_well,
        a_table_lines_up_wide_characters_and_wraps_at_spaces,
        every_form_tells_omitted_scalar_and_unknown_apart,
        depth_opens_nested_networks,
        NULL,
    };
    return suite_of("server reports", tests);
}
