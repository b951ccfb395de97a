/*
 * Decodes a request, and encodes an answer that gives its inputs back. The input is two bytes of
 * the choices below, then the JSON, form or image, and after a border the binary tensors.
 */
#include "fuzz/support/target.h"

#include "codec/body.h"
#include "codec/classes.h"
#include "codec/tensor_json.h"
#include "http/coding.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    TELLS_JSON_SIZE = 1,
    IS_ALIGNED = 2,
    HAS_STATE = 4,
    IS_PACKED = 8,
    TYPE_SHIFT = 4, /* the high bits are the type of a raw input, or the coding */
};

enum {
    IS_PREDICT = 1 << 8,
    IS_FORM = 2 << 8,
    TAKES_FILE = 4 << 8,
    TAKES_TWO = 8 << 8,
    ASKS_FOR_TOP = 16 << 8,
};

#define FORM_TYPE "multipart/form-data; boundary=edge"
#define MOST_INFLATED_BYTES 40000

static double element(const nns_tensor *tensor, size_t index)
{
    double real;
    nns_tensor_read_reals(tensor, (int64_t)index, 1, 1, &real);
    return real;
}

static void check_round_trip(const nns_tensor *tensor)
{
    size_t count, size = nns_dtype_size(tensor->dtype);
    nns_error err;
    buffer text = {0};
    nns_tensor read = {tensor->dtype, tensor->shape, NULL};
    FUZZ_REQUIRE(nns_shape_size(&tensor->shape, tensor->dtype, &count, NULL, &err) == NNS_OK,
                 "a decoded tensor has no valid size: %s", err.message);
    tensor_json_write(&text, tensor, count);
    FUZZ_REQUIRE(tensor_json_read(fuzz_engine(0), text.data, text.size, &read, &err) == NNS_OK,
                 "cannot read what was printed: %s", err.message);
    for (size_t i = 0; i < count; i++)
        FUZZ_REQUIRE(!memcmp((char *)tensor->data + i * size, (char *)read.data + i * size, size) ||
                         (isnan(element(tensor, i)) && isnan(element(&read, i))),
                     "%a was printed, and read as %a", element(tensor, i), element(&read, i));
    nns_free(read.data);
    buffer_free(&text);
}

/* How far reading may round a number. */
static double tolerance(nns_dtype dtype, double number)
{
    if (dtype == NNS_FP16)
        return fmax(fabs(number) * 0x1p-11, 0x1p-25);
    if (dtype == NNS_BF16)
        return fmax(fabs(number) * 0x1p-8, 0x1p-134);
    return dtype == NNS_FP32 ? fmax(fabs(number) * 0x1p-24, 0x1p-150) : 0;
}

/* An object, as :predict has them, holds the input's numbers under its name. */
static void compare_numbers(const json_t *data, const nns_named_tensor *input, size_t *next)
{
    const nns_tensor *tensor = &input->tensor;
    data = json_is_object(data) ? json_object_get(data, input->name) : data;
    for (size_t i = 0; i < json_array_size(data); i++)
        compare_numbers(json_array_get(data, i), input, next);
    if (json_is_array(data))
        return;
    double ours = element(tensor, (*next)++), theirs = json_number_value(data);
    FUZZ_REQUIRE(!json_is_number(data) || isinf(ours) ||
                     fabs(ours - theirs) <= tolerance(tensor->dtype, theirs),
                 "jansson reads %a where we read %a", theirs, ours);
}

static json_t *parse_with_jansson(const char *text, size_t size, json_error_t *error)
{
    return json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, error);
}

/* The numbers in `data` have a reader of our own. */
static void compare_with_jansson(const infer_request *request, bool has_file, fuzz_bytes json)
{
    json_t *root = parse_with_jansson((const char *)json.data, json.size, NULL);
    const json_t *inputs =
        json_object_get(root, request->answer == ANSWER_ROWS ? "instances" : "inputs");
    for (size_t i = 0; root && request->envelope.root && i < request->input_count; i++) {
        const nns_named_tensor *input = &request->inputs[i];
        if (has_file && input->tensor.dtype == NNS_UINT8)
            continue;
        if (request->answer != ANSWER_TENSORS)
            compare_numbers(inputs, input, &(size_t){0});
        else if (envelope_data(&request->envelope, i))
            compare_numbers(json_object_get(json_array_get(inputs, i), "data"), input,
                            &(size_t){0});
    }
    json_decref(root);
}

static void check_answer(const infer_request *request)
{
    infer_response response = {"model", "1", request,
                               .result = {request->inputs, request->input_count, NULL}};
    buffer out = {.engine = fuzz_engine(0)};
    size_t json_size;
    nns_error err = {0};
    if (fuzz_succeeded(body_encode_answer(&response, &out, &json_size, &err), &err)) {
        json_error_t error;
        json_t *root = parse_with_jansson(out.data, json_size ? json_size : out.size, &error);
        FUZZ_REQUIRE(root || strstr(out.data, "NaN") || strstr(out.data, "Infinity"),
                     "the answer is no JSON: %s", error.text);
        json_decref(root);
    }
    buffer_free(&out);
}

static void decode(unsigned choices, const buffer *body, fuzz_bytes json)
{
    nns_dtype dtype = NNS_BOOL + ((uint8_t)choices >> TYPE_SHIFT) % NNS_FP64;
    nns_tensor_info declared[] = {{"x", dtype, .shape = {2, {-1, 3}}},
                                  {"y", NNS_FP32, .shape = {1, {-1}}}};
    if (choices & TAKES_FILE)
        declared[0] = (nns_tensor_info){"x", NNS_UINT8, {1, {-1}}, .is_file = true};
    nns_model_info model = {.inputs = declared,
                            .input_count = choices & TAKES_TWO ? 2 : 1,
                            .outputs = declared,
                            .output_count = 1,
                            .variable_count = choices & HAS_STATE};
    char json_size[24];
    snprintf(json_size, sizeof json_size, "%zu", json.size);
    body_kind kind = {choices & TELLS_JSON_SIZE ? json_size : NULL,
                      choices & IS_FORM ? FORM_TYPE : NULL, choices & IS_PREDICT};

    infer_request request;
    nns_error err = {0};
    nns_status status = body_decode(&request, fuzz_engine(0), &model, body, kind, &err);
    if (status == NNS_OK && (choices & ASKS_FOR_TOP) && request.input_count > 0)
        status = classes_ask_for_top(&request, 3, &model, NULL, &err);
    if (fuzz_succeeded(status, &err)) {
        for (size_t i = 0; i < request.input_count; i++)
            check_round_trip(&request.inputs[i].tensor);
        compare_with_jansson(&request, choices & TAKES_FILE, json);
        check_answer(&request);
    }
    infer_request_free(&request);
}

static void require_same_after_packing(const buffer *plain, coding used)
{
    buffer copy = {0};
    buffer_append(&copy, plain->data, plain->size);
    nns_error err = {.message = "cannot deflate"};
    FUZZ_REQUIRE(coding_deflate(&copy, used) &&
                     coding_inflate(&copy, used, plain->size, &(bool){0}, &err) == NNS_OK,
                 "%s", err.message);
    FUZZ_REQUIRE(copy.size == plain->size &&
                     memcmp(buffer_text(&copy), buffer_text(plain), copy.size) == 0,
                 "a body changed in packing");
    buffer_free(&copy);
}

static void inflate_and_decode(unsigned choices, buffer *body)
{
    coding used = ((uint8_t)choices >> TYPE_SHIFT) % 2 ? CODING_DEFLATE : CODING_GZIP;
    nns_error err = {0};
    if (!fuzz_succeeded(coding_inflate(body, used, MOST_INFLATED_BYTES, &(bool){0}, &err), &err))
        return;
    FUZZ_REQUIRE(body->size <= MOST_INFLATED_BYTES, "a body grew to %zu bytes", body->size);
    require_same_after_packing(body, used);
    decode(choices, body, (fuzz_bytes){(const uint8_t *)buffer_text(body), body->size});
}

static void run(fuzz_bytes input)
{
    unsigned choices = fuzz_take_byte(&input);
    choices |= (unsigned)fuzz_take_byte(&input) << 8;
    fuzz_bytes json = fuzz_take_part(&input);
    buffer body = {.engine = fuzz_engine(0), .aligned_at = choices & IS_ALIGNED ? json.size : 0};
    buffer_append(&body, json.data, json.size);
    buffer_append(&body, input.data, input.size);
    if (choices & IS_PACKED)
        inflate_and_decode(choices, &body);
    else
        decode(choices, &body, json);
    buffer_free(&body);
    fuzz_require_empty_budget(fuzz_engine(0));
}

const fuzz_target fuzz_requests = {"requests", FUZZ_REQUEST, run};
