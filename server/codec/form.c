#include "codec/form.h"

#include "codec/file_input.h"
#include "codec/predict.h"
#include "codec/tensor_names.h"
#include "util/fail.h"
#include "util/text.h"

#include <stdio.h>
#include <string.h>

#define MEDIA_TYPE "multipart/form-data"
#define LINE_END "\r\n"
#define BLANK_LINE "\r\n\r\n"
#define DASHES "--"
#define DISPOSITION LINE_END "Content-Disposition:"

enum {
    LONGEST_BOUNDARY = 70, /* by RFC 2046 */
    LONGEST_HEAD = 4096,
    MOST_FIELDS = 256,
};

typedef struct form {
    json_span rest; /* from the end of a delimiter */
    char delimiter[sizeof LINE_END DASHES + LONGEST_BOUNDARY];
    size_t field_count;
} form;

typedef struct field {
    char name[LONGEST_HEAD];
    bool is_file;
    json_span value;
} field;

bool form_is_in(const buffer *body, const char *content_type)
{
    const char *text = buffer_text(body);
    return content_type && strncasecmp(content_type, MEDIA_TYPE, strlen(MEDIA_TYPE)) == 0 &&
           strncmp(text + strspn(text, LINE_END), DASHES, strlen(DASHES)) == 0;
}

/* Copies the value of "; KEY=VALUE" in a header's line, without its quotes. */
static bool read_parameter(const char *header, const char *key, char *value, size_t room)
{
    for (const char *at = header; *(at += strcspn(at, ";\r")) == ';';) {
        at += 1 + strspn(at + 1, " \t");
        size_t key_size = strcspn(at, "=;\r");
        bool is_wanted = key_size == strlen(key) && strncasecmp(at, key, key_size) == 0;
        at += key_size + (at[key_size] == '=');
        bool is_quoted = *at == '"';
        size_t size = strcspn(at += is_quoted, is_quoted ? "\"\r" : "; \t\r");
        if (is_wanted)
            return (size_t)snprintf(value, room, "%.*s", (int)size, at) < room;
        at += size;
    }
    return false;
}

static const char *find(json_span text, const char *wanted)
{
    return memmem(text.at, json_span_size(text), wanted, strlen(wanted));
}

static nns_status open_form(form *self, const buffer *body, const char *content_type,
                            nns_error *err)
{
    *self = (form){{body->data, body->data + body->size}, LINE_END DASHES, 0};
    char *boundary = self->delimiter + strlen(LINE_END DASHES);
    if (!read_parameter(content_type, "boundary", boundary, LONGEST_BOUNDARY + 1) || !*boundary)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected the form's Content-Type to have a boundary of 1 to %d bytes; "
                        "let the client set that header",
                        LONGEST_BOUNDARY);
    if (!json_take(&self->rest, self->delimiter + strlen(LINE_END)))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected the form to start with the boundary of its Content-Type");
    return NNS_OK;
}

static bool has_ended(const form *self)
{
    return strncmp(self->rest.at, DASHES, strlen(DASHES)) == 0;
}

static nns_status take_field(form *self, field *taken, nns_error *err)
{
    json_span part = {self->rest.at, find(self->rest, self->delimiter)};
    if (!part.end)
        return nns_fail(err, NNS_BAD_INPUT, "the form is cut short: it lacks its last boundary");
    if (++self->field_count > MOST_FIELDS)
        return nns_fail(err, NNS_BAD_INPUT, "expected a form of at most %d fields, got more",
                        MOST_FIELDS);
    self->rest.at = part.end + strlen(self->delimiter);

    const char *head_end = find(part, BLANK_LINE);
    char head[LONGEST_HEAD + 1] = "";
    if (head_end && head_end - part.at <= LONGEST_HEAD)
        memcpy(head, part.at, (size_t)(head_end - part.at));
    const char *line = strcasestr(head, DISPOSITION);
    line = line ? line + strlen(DISPOSITION) : "";
    taken->is_file = read_parameter(line, "filename", taken->name, sizeof taken->name);
    if (!head_end || !read_parameter(line, "name", taken->name, sizeof taken->name))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected field %zu of the form to have a name, in at most %d bytes of "
                        "headers",
                        self->field_count, LONGEST_HEAD);
    taken->value = (json_span){head_end + strlen(BLANK_LINE), part.end};
    return NNS_OK;
}

/* Its name does not matter, and neither do the buttons and tokens that a page sends with it. */
static nns_status read_only_image(form *self, const nns_tensor_info *declared,
                                  infer_request *request, nns_error *err)
{
    size_t files = 0;
    json_span image = {0};
    for (field next = {0}; !has_ended(self); files += next.is_file) {
        TRY(take_field(self, &next, err));
        if (next.is_file || self->field_count == 1)
            image = next.value;
    }
    if (files != 1 && self->field_count != 1)
        return nns_fail(err, NNS_BAD_INPUT, "expected a form with one file, got %zu", files);
    request->inputs[0] =
        (nns_named_tensor){declared->name, file_input_at(image.at, json_span_size(image))};
    return NNS_OK;
}

static json_span trimmed(json_span text)
{
    json_take(&text, BYTE_ORDER_MARK);
    while (text.end > text.at && strchr(JSON_SPACES, text.end[-1]))
        text.end--;
    return text;
}

static nns_status read_named_fields(form *self, nns_engine *engine, const nns_model_info *model,
                                    infer_request *request, nns_error *err)
{
    for (request->input_count = 0; !has_ended(self);) {
        field next = {0};
        size_t position;
        TRY(take_field(self, &next, err));
        TRY(tensor_find_input(model, next.name, &position, err));
        const nns_tensor_info *declared = &model->inputs[position];
        for (size_t i = 0; i < request->input_count; i++) {
            if (request->inputs[i].name == declared->name)
                return nns_fail(err, NNS_BAD_INPUT, "input '%.200s' is given twice", next.name);
        }
        size_t index = request->input_count++;
        if (declared->is_file)
            request->inputs[index] = (nns_named_tensor){
                declared->name, file_input_at(next.value.at, json_span_size(next.value))};
        else
            TRY(predict_read_input(request, index, engine, declared, trimmed(next.value), err));
    }
    return NNS_OK;
}

nns_status form_decode(infer_request *request, nns_engine *engine, const nns_model_info *model,
                       const buffer *body, const char *content_type, nns_error *err)
{
    form reading;
    TRY(open_form(&reading, body, content_type, err));
    TRY(infer_request_make_inputs(request, model->input_count, err));
    return model->input_count == 1 ? read_only_image(&reading, model->inputs, request, err)
                                   : read_named_fields(&reading, engine, model, request, err);
}
