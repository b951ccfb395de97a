#include "codec/predict.h"

#include "codec/file_input.h"
#include "codec/tensor_json.h"
#include "codec/tensor_names.h"
#include "util/fail.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_NAME 8192
#define DATATYPE_KEY "\"datatype\""

typedef struct decoder {
    infer_request *request;
    nns_engine *engine;
    const nns_model_info *model;
    json_span *values; /* for each of the model's inputs, in the object that was read last */
    buffer *columns;   /* for each: a list of its values in all the instances */
    nns_error *err;
} decoder;

nns_status predict_read_input(infer_request *request, size_t index, nns_engine *engine,
                              const nns_tensor_info *declared, json_span value, nns_error *err)
{
    nns_named_tensor *input = &request->inputs[index];
    *input = (nns_named_tensor){declared->name, {.dtype = declared->dtype}};
    nns_status status =
        declared->is_file
            ? file_input_read_json(engine, value, &input->tensor, err)
            : tensor_json_read_nested(engine, value.at, json_span_size(value), &input->tensor, err);
    if (infer_request_own_data(request, index, status, err) != NNS_OK)
        return nns_fail_within(err, "input '%.200s'", declared->name);
    return NNS_OK;
}

static nns_status read_input(const decoder *self, size_t index, json_span value)
{
    return predict_read_input(self->request, index, self->engine, &self->model->inputs[index],
                              value, self->err);
}

static nns_status refuse_text(const decoder *self, const char *expected, json_span rest)
{
    size_t size = json_span_size(rest);
    return nns_fail(self->err, NNS_BAD_INPUT, "expected %s, got '%.*s'", expected,
                    size < 20 ? (int)size : 20, rest.at);
}

static nns_status expect(const decoder *self, json_span *rest, const char *token,
                         const char *expected)
{
    return json_take(rest, token) ? NNS_OK : refuse_text(self, expected, *rest);
}

/* Names come again in every instance, so jansson is only asked to undo escapes. */
static nns_status take_name(const decoder *self, json_span *rest, size_t *position)
{
    TRY(expect(self, rest, "\"", "the name of an input"));
    json_span quoted = {rest->at - 1, json_skip_string(rest->at - 1, rest->end)};
    size_t size = json_span_size(quoted);
    rest->at = quoted.end;
    TRY(expect(self, rest, ":", "a colon after a name"));
    if (size > LONGEST_NAME)
        return refuse_text(self, "a shorter name", quoted);
    if (strcspn(quoted.at + 1, "\\\"") == size - strlen("\"\"")) {
        char name[LONGEST_NAME];
        *(char *)mempcpy(name, quoted.at + 1, size - strlen("\"\"")) = '\0';
        return tensor_find_input(self->model, name, position, self->err);
    }
    json_t *name;
    TRY(nns_json_parse(quoted.at, size, JSON_DECODE_ANY, &name, NULL, self->err));
    nns_status status =
        name ? tensor_find_input(self->model, json_string_value(name), position, self->err)
             : refuse_text(self, "a valid string", quoted);
    json_decref(name);
    return status;
}

/* Fills `values` from an object that has each input once. */
static nns_status take_object(const decoder *self, json_span *rest)
{
    const nns_model_info *model = self->model;
    memset(self->values, 0, model->input_count * sizeof *self->values);
    TRY(expect(self, rest, "{", "an object with a member for each input"));
    for (bool is_first = true; !json_take(rest, "}"); is_first = false) {
        size_t position = 0;
        if (!is_first)
            TRY(expect(self, rest, ",", "a comma or }"));
        TRY(take_name(self, rest, &position));
        if (self->values[position].at)
            return nns_fail(self->err, NNS_BAD_INPUT, "input '%.200s' is given twice",
                            model->inputs[position].name);
        if (!json_take_value(rest, &self->values[position]))
            return refuse_text(self, "a value", *rest);
    }
    for (size_t i = 0; i < model->input_count; i++) {
        if (!self->values[i].at)
            return nns_fail(
                self->err, NNS_BAD_INPUT, "input '%.200s' is missing; the model's inputs are %s",
                model->inputs[i].name, tensor_list_names(model->inputs, model->input_count).text);
    }
    return NNS_OK;
}

static nns_status read_named_columns(const decoder *self, json_span text)
{
    TRY(take_object(self, &text));
    for (size_t i = 0; i < self->model->input_count; i++)
        TRY(read_input(self, i, self->values[i]));
    return NNS_OK;
}

/* Each input's text is gathered into one list, which the fast reader then takes in one go. */
static nns_status read_named_rows(const decoder *self, json_span text)
{
    size_t count = self->model->input_count, rows = 0;
    json_take(&text, "[");
    do {
        if (take_object(self, &text) != NNS_OK)
            return nns_fail_within(self->err, "instances[%zu]", rows);
        for (size_t i = 0; i < count; i++) {
            buffer_puts(&self->columns[i], rows > 0 ? "," : "[");
            buffer_append(&self->columns[i], self->values[i].at, json_span_size(self->values[i]));
        }
        rows++;
    } while (json_take(&text, ","));
    TRY(expect(self, &text, "]", "a comma or ] after an instance"));

    for (size_t i = 0; i < count; i++) {
        const nns_tensor_info *declared = &self->model->inputs[i];
        buffer *column = &self->columns[i];
        buffer_puts(column, "]");
        TRY(buffer_check(column, self->err));
        TRY(read_input(self, i, (json_span){column->data, column->data + column->size}));
        buffer_free(column);
        if (!declared->is_file && self->request->inputs[i].tensor.shape.dims[0] != (int64_t)rows)
            return nns_fail(self->err, NNS_BAD_INPUT,
                            "input '%.200s': expected one value in each instance", declared->name);
    }
    return NNS_OK;
}

static bool starts_with_names(const decoder *self, json_span text)
{
    if (self->request->answer == ANSWER_ROWS)
        json_take(&text, "[");
    bool takes_one_file = self->model->input_count == 1 && self->model->inputs[0].is_file;
    return !(takes_one_file && file_input_take_wrapper(&text)) && json_take(&text, "{");
}

static nns_status read_inputs(const decoder *self, json_span text)
{
    const nns_model_info *model = self->model;
    bool has_rows = self->request->answer == ANSWER_ROWS;
    if (has_rows && *text.at != '[')
        return refuse_text(self, "\"instances\" to be a list", text);
    if (!has_rows && json_first_leaf(text) == '{' && *text.at == '[' &&
        memmem(text.at, json_span_size(text), DATATYPE_KEY, strlen(DATATYPE_KEY)))
        return nns_fail(self->err, NNS_BAD_INPUT,
                        "expected nested lists, got tensors with a " DATATYPE_KEY
                        ", which go to /v2/models/NAME/infer");
    if (starts_with_names(self, text))
        return has_rows ? read_named_rows(self, text) : read_named_columns(self, text);
    if (model->input_count == 1)
        return read_input(self, 0, text);
    return nns_fail(self->err, NNS_BAD_INPUT,
                    "expected %s to be an object that names the inputs: %s",
                    has_rows ? "each instance" : "\"inputs\"",
                    tensor_list_names(model->inputs, model->input_count).text);
}

nns_status predict_request_decode(infer_request *request, nns_engine *engine,
                                  const nns_model_info *model, const buffer *body, nns_error *err)
{
    envelope *parsed = &request->envelope;
    TRY(envelope_parse(parsed, ENVELOPE_PREDICT, buffer_text(body), body->size, err));
    TRY(sequence_parameters_read(&request->sequence, parsed, model, err));
    bool has_rows = json_is_array(json_object_get(parsed->root, "instances"));
    bool has_columns = json_is_array(json_object_get(parsed->root, "inputs"));
    const data_span *tensors = envelope_data(parsed, 0);
    if (has_rows == has_columns || !tensors)
        return nns_fail(err, NNS_BAD_INPUT, "expected \"instances\" or \"inputs\", got %s",
                        has_rows && has_columns ? "both" : "neither");
    request->answer = has_rows ? ANSWER_ROWS : ANSWER_COLUMNS;

    size_t count = model->input_count;
    TRY(infer_request_make_inputs(request, count, err));
    decoder reading = {request,
                       engine,
                       model,
                       calloc(count + 1, sizeof *reading.values),
                       calloc(count + 1, sizeof *reading.columns),
                       err};
    for (size_t i = 0; reading.columns && i < count; i++)
        reading.columns[i].engine = engine;
    nns_status status = reading.values && reading.columns ? read_inputs(&reading, tensors->text)
                                                          : fail_no_memory(err);
    for (size_t i = 0; reading.columns && i < count; i++)
        buffer_free(&reading.columns[i]);
    free(reading.columns);
    free(reading.values);
    return status;
}
