/* Infer bodies of every datatype, and damaged ones, with no model behind them. */
#include "codec/infer.h"
#include "support/unit.h"

static const nns_model_info no_model;

static nns_engine *create_engine(void)
{
    nns_engine *engine;
    nns_error err;
    ASSERT_OK(nns_engine_create(&(nns_engine_options){.threads = 1}, &engine, &err));
    return engine;
}

/* Answers a body with its own inputs. */
static nns_status echo(nns_engine *engine, const buffer *body, buffer *out, nns_error *err)
{
    infer_request request;
    nns_status status = infer_request_decode(&request, engine, &no_model, body, NULL, err);
    if (status == NNS_OK) {
        infer_response response = {"m", "1", &request,
                                   .result = {request.inputs, request.input_count, NULL}};
        size_t json_size;
        status = infer_response_encode(&response, out, &json_size, err);
    }
    infer_request_free(&request);
    return status;
}

typedef struct example {
    const char *datatype, *shape, *data;
    const char *expected; /* the data that is printed, or words of the error */
} example;

static void assert_echo(nns_engine *engine, const example *row, nns_status expected)
{
    buffer body = {0}, out = {0};
    nns_error err = {0};
    buffer_printf(&body,
                  "{\"inputs\":[{\"data\":%s,\"name\":\"x\",\"datatype\":\"%s\",\"shape\":%s}]}",
                  row->data, row->datatype, row->shape);
    ck_assert_msg(echo(engine, &body, &out, &err) == expected, "%s: %s", body.data, err.message);
    const char *text = expected == NNS_OK ? buffer_text(&out) : err.message;
    ck_assert_msg(strstr(text, row->expected), "%s lacks %s", text, row->expected);
    buffer_free(&body);
    buffer_free(&out);
}

START_TEST(every_datatype_keeps_its_extremes)
{
    const example rows[] = {
        {"BOOL", "[4]", "[true,false,1,0]", "[true,false,true,false]"},
        {"UINT8", "[3]", "[-0,255,2.0]", "[0,255,2]"},
        {"UINT16", "[2]", "[0,65535]", "[0,65535]"},
        {"UINT32", "[2]", "[0,4294967295]", "[0,4294967295]"},
        {"UINT64", "[1]", "[18446744073709551615]", "[18446744073709551615]"},
        {"INT8", "[2]", "[-128,127]", "[-128,127]"},
        {"INT16", "[2]", "[-32768,32767]", "[-32768,32767]"},
        {"INT32", "[2]", "[-2147483648,2147483647]", "[-2147483648,2147483647]"},
        {"INT64", "[2]", "[-9223372036854775808,9223372036854775807]",
         "[-9223372036854775808,9223372036854775807]"},
        {"FP16", "[3]", "[65504,0.1,-Infinity]", "[65504.0,0.099975586,-Infinity]"},
        {"BF16", "[2]", "[257,NaN]", "[256.0,NaN]"},
        {"FP32", "[4]", "[NaN,Infinity,-Infinity,-0]", "[NaN,Infinity,-Infinity,-0.0]"},
        {"FP64", "[2]", "[0.30000000000000004,1e300]", "[0.30000000000000004,1e+300]"},
        {"INT8", "[]", "[7]", "\"shape\":[],\"data\":[7]"},
        {"INT8", "[2,0]", "[[],[]]", "\"data\":[]"},
        {"INT8", "[1,2,2]", "[ [1 ,2],\r\n\t[3, 4] ]", "[1,2,3,4]"},
    };
    nns_engine *engine = create_engine();
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_echo(engine, &rows[i], NNS_OK);
    nns_engine_destroy(engine);
}

START_TEST(a_bad_element_is_refused_with_its_index)
{
    const example rows[] = {
        {"BOOL", "[2]", "[true,2]", "data[1]: expected true or false, got '2'"},
        {"UINT8", "[2]", "[1,256]", "data[1]: expected a whole number from 0 to 255, got '256'"},
        {"UINT8", "[1]", "[-1]", "got '-1'"},
        {"INT8", "[1]", "[-129]", "from -128 to 127, got '-129'"},
        {"INT8", "[1]", "[128]", "got '128'"},
        {"INT32", "[1]", "[1.5]", "got '1.5'"},
        {"INT32", "[1]", "[NaN]", "got 'NaN'"},
        {"INT64", "[1]", "[9223372036854775808]", "got '9223372036854775808'"},
        {"FP16", "[1]", "[65520]", "a number that fits FP16"},
        {"FP32", "[1]", "[1e39]", "a number that fits FP32, got '1e39'"},
        {"FP64", "[1]", "[-1e309]", "a number that fits FP64"},
        {"FP32", "[1]", "[\"1]\"]", "got '\"1'"},
        {"FP32", "[1]", "[null]", "got 'null'"},
        {"FP32", "[1]", "[1f]", "got '1f'"},
        {"FP32", "[2]", "[1 2]", "data[1]: expected a comma"},
        {"FP32", "[1]", "[1,]",
         "data[1]: expected an element, since JSON allows no trailing comma"},
        {"FP32", "[2]", "[1,2,3]", "expected 2 elements for shape [2], got 3"},
        {"FP32", "[1000000000000]", "[1]", "expected 1000000000000 elements"},
        {"FP32", "[2,3]", "[[1,2],[3,4],[5,6]]", "list of 2 elements does not fit shape [2, 3]"},
        {"FP32", "[1]", "[[[[[[[[[1]]]]]]]]]", "nested more than 8 deep"},
    };
    nns_engine *engine = create_engine();
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_echo(engine, &rows[i], NNS_BAD_INPUT);
    nns_engine_destroy(engine);
}

START_TEST(no_damage_to_a_body_does_harm)
{
    const char *whole = "{\"id\":\"\\\"[\",\"inputs\":[{\"name\":\"x\",\"shape\":[2,2],\"data\":"
                        "[[1.5,NaN],[-3e2,4]],\"datatype\":\"FP32\"},{\"name\":\"y\",\"shape\":[],"
                        "\"datatype\":\"BOOL\",\"data\":[true]}],\"outputs\":[{\"name\":\"x\"}]}";
    const char damage[] = "[]{}\",:\\9- \xff"; /* and its NUL */
    nns_engine *engine = create_engine();
    size_t idle_bytes = nns_engine_memory_used(engine);
    nns_error err;
    for (size_t at = 0; whole[at] != '\0'; at++) {
        buffer body = {0}, out = {0};
        buffer_append(&body, whole, at);
        ck_assert_int_eq(echo(engine, &body, &out, &err), NNS_BAD_INPUT);

        buffer_puts(&body, whole + at);
        ASSERT_OK(echo(engine, &body, &out, &err));
        for (size_t i = 0; i < sizeof damage; i++) {
            body.data[at] = damage[i];
            nns_status status = echo(engine, &body, &out, &err);
            ck_assert(status == NNS_OK || status == NNS_BAD_INPUT);
        }
        buffer_free(&body);
        buffer_free(&out);
    }
    ck_assert_uint_eq(nns_engine_memory_used(engine), idle_bytes);
    nns_engine_destroy(engine);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        every_datatype_keeps_its_extremes,
        a_bad_element_is_refused_with_its_index,
        no_damage_to_a_body_does_harm,
        NULL,
    };
    return suite_of("server codec", tests);
}
