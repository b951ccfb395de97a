#include "codec/infer.h"

#include "codec/file_input.h"
#include "codec/member.h"
#include "codec/tensor_json.h"
#include "codec/tensor_names.h"
#include "util/fail.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

typedef struct decoder {
    infer_request *request;
    nns_engine *engine;
    const nns_model_info *model;
    const char *binary; /* the raw bytes that no input has taken yet */
    size_t binary_size;
    nns_error *err;
} decoder;

static nns_status read_name(const json_t *item, const char **name, nns_error *err)
{
    if (!json_is_object(item))
        return nns_fail(err, NNS_BAD_INPUT, "expected an object, got %s", member_kind_name(item));
    json_t *value;
    TRY(member_required(item, "name", JSON_STRING, &value, err));
    *name = json_string_value(value);
    return NNS_OK;
}

static nns_status read_datatype(const json_t *input, nns_dtype *dtype, nns_error *err)
{
    json_t *name;
    TRY(member_required(input, "datatype", JSON_STRING, &name, err));
    *dtype = nns_dtype_from_name(json_string_value(name));
    if (*dtype != NNS_DTYPE_UNKNOWN)
        return NNS_OK;
    return nns_fail(err, NNS_BAD_INPUT,
                    "expected \"datatype\" to be BOOL, UINT8/16/32/64, INT8/16/32/64, FP16/32/64 "
                    "or BF16, or BYTES for an image, got \"%.40s\"",
                    json_string_value(name));
}

static nns_status read_shape(const json_t *input, nns_shape *shape, nns_error *err)
{
    json_t *dims;
    TRY(member_required(input, "shape", JSON_ARRAY, &dims, err));
    if (json_array_size(dims) > NNS_MAX_RANK)
        return nns_fail(err, NNS_BAD_INPUT, "expected at most %d dimensions, got %zu", NNS_MAX_RANK,
                        json_array_size(dims));

    shape->rank = (int)json_array_size(dims);
    for (int i = 0; i < shape->rank; i++) {
        const json_t *dim = json_array_get(dims, (size_t)i);
        if (!member_to_whole(dim, &shape->dims[i]))
            return nns_fail(err, NNS_BAD_INPUT, "expected shape[%d] to be a whole number, got %s",
                            i, member_kind_name(dim));
    }
    return NNS_OK;
}

static nns_status check_booleans(const uint8_t *bytes, size_t count, nns_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] > 1)
            return nns_fail(err, NNS_BAD_INPUT, "data[%zu]: expected byte 0 or 1, got %d", i,
                            bytes[i]);
    }
    return NNS_OK;
}

static nns_status take_bytes(decoder *self, uint64_t size, const char **bytes)
{
    *bytes = self->binary;
    if (size > self->binary_size)
        return nns_fail(self->err, NNS_BAD_INPUT,
                        "expected %" PRIu64 " bytes after the JSON, got %zu", size,
                        self->binary_size);
    self->binary += size;
    self->binary_size -= size;
    return NNS_OK;
}

static nns_status take_binary(decoder *self, size_t index, json_int_t declared_size)
{
    nns_tensor *tensor = &self->request->inputs[index].tensor;
    size_t size;
    TRY(nns_shape_size(&tensor->shape, tensor->dtype, NULL, &size, self->err));
    if (declared_size != (json_int_t)size)
        return nns_fail(self->err, NNS_BAD_INPUT, "expected %zu bytes for %s %s, got %lld", size,
                        nns_dtype_name(tensor->dtype), nns_shape_format(&tensor->shape).text,
                        declared_size);

    const char *bytes;
    TRY(take_bytes(self, size, &bytes));
    tensor->data = (char *)bytes;
    if ((uintptr_t)bytes % nns_dtype_size(tensor->dtype) != 0) {
        void *aligned = nns_engine_alloc(self->engine, size, self->err);
        if (!aligned)
            return self->err->status;
        tensor->data = self->request->allocations[index] = memcpy(aligned, bytes, size);
        self->request->allocated_bytes += size;
    }
    return tensor->dtype == NNS_BOOL ? check_booleans(tensor->data, size, self->err) : NNS_OK;
}

/* An element of BYTES starts with its length. */
static nns_status take_binary_file(decoder *self, nns_tensor *file, json_int_t declared_size)
{
    uint32_t length;
    const char *bytes;
    if (declared_size >= (json_int_t)sizeof length) {
        TRY(take_bytes(self, (uint64_t)declared_size, &bytes));
        memcpy(&length, bytes, sizeof length);
        *file = file_input_at(bytes + sizeof length, length);
        if ((uint64_t)declared_size - sizeof length == length)
            return NNS_OK;
    }
    return nns_fail(self->err, NNS_BAD_INPUT,
                    "expected its %lld bytes to be a length of 4 bytes, and then an image of that "
                    "length",
                    declared_size);
}

/* A name that the model lacks passes, so that it is the mistake which is reported. */
static bool gives_file(const decoder *self, const json_t *input, const char *name)
{
    const char *datatype = json_string_value(json_object_get(input, "datatype"));
    if (!datatype || strcmp(datatype, FILE_DATATYPE) != 0)
        return false;
    const nns_tensor_info *declared =
        tensor_named(self->model->inputs, self->model->input_count, name);
    return declared ? declared->is_file : model_takes_files(self->model);
}

static nns_status check_one_file(const nns_shape *shape, nns_error *err)
{
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] != 1)
            return nns_fail(err, NNS_BAD_INPUT,
                            "expected shape [1], for one image in each request, got %s",
                            nns_shape_format(shape).text);
    }
    return NNS_OK;
}

static nns_status read_tensor(decoder *self, const json_t *input, size_t index)
{
    infer_request *request = self->request;
    nns_tensor *tensor = &request->inputs[index].tensor;
    nns_error *err = self->err;
    json_t *binary_size, *data;
    bool is_file = gives_file(self, input, request->inputs[index].name);
    if (!is_file)
        TRY(read_datatype(input, &tensor->dtype, err));
    TRY(read_shape(input, &tensor->shape, err));
    if (is_file)
        TRY(check_one_file(&tensor->shape, err));
    TRY(member_parameter(input, "binary_data_size", JSON_INTEGER, &binary_size, err));

    const data_span *span = envelope_data(&request->envelope, index);
    if (binary_size && span)
        return nns_fail(err, NNS_BAD_INPUT, "expected \"data\" or \"binary_data_size\", got both");
    if (binary_size)
        return is_file ? take_binary_file(self, tensor, json_integer_value(binary_size))
                       : take_binary(self, index, json_integer_value(binary_size));
    TRY(member_required(input, "data", JSON_ARRAY, &data, err));
    if (!span)
        return nns_fail(err, NNS_BAD_INPUT, "write the keys \"inputs\" and \"data\" unescaped");

    nns_status status = is_file ? file_input_read_json(self->engine, span->text, tensor, err)
                                : tensor_json_read(self->engine, span->text.at,
                                                   json_span_size(span->text), tensor, err);
    return infer_request_own_data(request, index, status, err);
}

static nns_status read_inputs(decoder *self)
{
    infer_request *request = self->request;
    nns_error *err = self->err;
    json_t *inputs;
    if (!json_object_get(request->envelope.root, "inputs") &&
        json_object_get(request->envelope.root, "instances"))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected \"inputs\", got \"instances\", which go to "
                        "/v1/models/NAME:predict");
    TRY(member_required(request->envelope.root, "inputs", JSON_ARRAY, &inputs, err));
    TRY(infer_request_make_inputs(request, json_array_size(inputs), err));

    for (size_t i = 0; i < request->input_count; i++) {
        const json_t *input = json_array_get(inputs, i);
        if (read_name(input, &request->inputs[i].name, err) != NNS_OK)
            return nns_fail_within(err, "inputs[%zu]", i);
        if (read_tensor(self, input, i) != NNS_OK)
            return nns_fail_within(err, "input '%.200s'", request->inputs[i].name);
    }
    if (self->binary_size > 0)
        return nns_fail(err, NNS_BAD_INPUT, "%zu bytes after the JSON belong to no input",
                        self->binary_size);
    return NNS_OK;
}

static nns_status read_class_count(const json_t *output, size_t *count, nns_error *err)
{
    const json_t *given = json_object_get(json_object_get(output, "parameters"), "classification");
    int64_t number = 0;
    if (given && !json_is_null(given) && (!member_to_whole(given, &number) || number < 0))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected \"classification\" to be a whole number from 0, got %s",
                        number < 0 ? "a negative number" : member_kind_name(given));
    *count = (size_t)number;
    return NNS_OK;
}

static nns_status read_output(infer_request *request, const json_t *output, size_t index,
                              nns_error *err)
{
    json_t *binary, *dequantize;
    TRY(read_name(output, &request->outputs[index], err));
    TRY(member_parameter(output, "binary_data", JSON_TRUE, &binary, err));
    TRY(member_parameter(output, "dequantize", JSON_TRUE, &dequantize, err));
    TRY(read_class_count(output, &request->output_forms[index].classes, err));
    if (binary)
        request->output_forms[index].is_binary = json_is_true(binary);
    request->output_is_dequantized[index] = json_is_true(dequantize);
    return NNS_OK;
}

static nns_status read_outputs(infer_request *request, nns_error *err)
{
    json_t *outputs, *binary;
    TRY(member_parameter(request->envelope.root, "binary_data_output", JSON_TRUE, &binary, err));
    request->binary_by_default = json_is_true(binary);
    TRY(member_optional(request->envelope.root, "outputs", JSON_ARRAY, &outputs, err));
    if (json_array_size(outputs) == 0)
        return NNS_OK;

    TRY(infer_request_make_outputs(request, json_array_size(outputs), err));
    for (size_t i = 0; i < request->output_count; i++) {
        if (read_output(request, json_array_get(outputs, i), i, err) != NNS_OK)
            return nns_fail_within(err, "outputs[%zu]", i);
    }
    return NNS_OK;
}

/* Gives the one open dimension, if there is one, the size that `bytes` imply. */
static nns_status fit_shape(nns_tensor *tensor, size_t bytes, nns_error *err)
{
    const nns_shape declared = tensor->shape;
    int64_t *open = NULL;
    int open_count = 0;
    for (int i = 0; i < declared.rank; i++) {
        if (declared.dims[i] < 0) {
            open = &tensor->shape.dims[i];
            *open = 1;
            open_count++;
        }
    }
    if (open_count > 1 || declared.rank < 0)
        return nns_fail(err, NNS_BAD_INPUT, "a body without JSON cannot tell the sizes of shape %s",
                        nns_shape_format(&declared).text);

    size_t slice_bytes;
    TRY(nns_shape_size(&tensor->shape, tensor->dtype, NULL, &slice_bytes, err));
    if (open && slice_bytes > 0 && bytes > slice_bytes)
        *open = (int64_t)(bytes / slice_bytes);
    return NNS_OK;
}

/* With no JSON at all, the body is the data of the model's only input. */
static nns_status read_raw_input(decoder *self)
{
    const nns_model_info *model = self->model;
    nns_error *err = self->err;
    if (model->input_count != 1)
        return nns_fail(err, NNS_BAD_INPUT, "a body without JSON gives one input; expected %zu",
                        model->input_count);
    TRY(infer_request_make_inputs(self->request, 1, err));
    self->request->binary_by_default = true;

    const nns_tensor_info *declared = &model->inputs[0];
    nns_named_tensor *input = &self->request->inputs[0];
    *input = (nns_named_tensor){declared->name, {declared->dtype, declared->shape, NULL}};
    if (fit_shape(&input->tensor, self->binary_size, err) != NNS_OK ||
        take_binary(self, 0, (json_int_t)self->binary_size) != NNS_OK)
        return nns_fail_within(err, "input '%.200s'", input->name);
    return NNS_OK;
}

nns_status infer_request_decode(infer_request *self, nns_engine *engine,
                                const nns_model_info *model, const buffer *body,
                                const char *json_size, nns_error *err)
{
    *self = (infer_request){0};
    uint64_t json_bytes = body->size;
    if (json_size && (!text_to_count(json_size, &json_bytes) || json_bytes > body->size))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected " INFER_JSON_SIZE_HEADER " to be from 0 to the body's %zu bytes, "
                        "got \"%.40s\"",
                        body->size, json_size);

    const char *text = buffer_text(body);
    decoder reading = {self, engine, model, text + json_bytes, body->size - json_bytes, err};
    if (json_size && json_bytes == 0)
        return read_raw_input(&reading);

    json_t *id;
    TRY(envelope_parse(&self->envelope, ENVELOPE_INFER, text, json_bytes, err));
    TRY(member_optional(self->envelope.root, "id", JSON_STRING, &id, err));
    self->id = json_string_value(id);
    TRY(read_outputs(self, err));
    TRY(sequence_parameters_read(&self->sequence, &self->envelope, model, err));
    return read_inputs(&reading);
}
