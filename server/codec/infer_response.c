#include "codec/infer.h"

#include "codec/classes.h"
#include "codec/tensor_json.h"
#include "util/fail.h"

static output_form form_of(const infer_request *request, size_t output)
{
    return output < request->output_count ? request->output_forms[output]
                                          : (output_form){.is_binary = request->binary_by_default};
}

static void write_head(const infer_response *self, buffer *out)
{
    json_t *head = json_pack("{so ss}", "model_name", json_of_text(self->model_name),
                             "model_version", self->model_version);
    /* Not with json_pack's "s*", which leaves out a string that it has no memory for. */
    if (self->request->id)
        head = json_with_member(head, "id", json_string(self->request->id));
    json_write_unclosed(out, head);
}

/* Takes over `description`. The data is written later, and its size is added to `binary_size`. */
static void announce_binary(buffer *out, json_t *description, size_t bytes, size_t *binary_size)
{
    json_t *parameters = json_pack("{sI}", "binary_data_size", (json_int_t)bytes);
    json_write(out, json_with_member(description, "parameters", parameters));
    *binary_size += bytes;
}

static nns_status write_classes(const infer_response *self, size_t index, buffer *out,
                                size_t *binary_size, nns_error *err)
{
    output_form form = form_of(self->request, index);
    buffer data = {.engine = out->engine};
    nns_shape shape;
    nns_status status = classes_write_strings(self, index, &data, &shape, err);
    if (status == NNS_OK) {
        json_t *description =
            json_pack("{so ss so}", "name", json_of_text(self->result.outputs[index].name),
                      "datatype", "BYTES", "shape", json_of_shape(&shape));
        if (form.is_binary) {
            announce_binary(out, description, data.size, binary_size);
        } else {
            json_write_unclosed(out, description);
            buffer_puts(out, ",\"data\":[");
            buffer_append(out, data.data, data.size);
            buffer_puts(out, "]}");
        }
    }
    buffer_free(&data);
    return status;
}

static nns_status write_output(const infer_response *self, size_t index, buffer *out,
                               size_t *binary_size, nns_error *err)
{
    output_form form = form_of(self->request, index);
    if (form.classes > 0)
        return write_classes(self, index, out, binary_size, err);

    const nns_named_tensor *output = &self->result.outputs[index];
    const nns_tensor *tensor = &output->tensor;
    size_t count, bytes;
    TRY(nns_shape_size(&tensor->shape, tensor->dtype, &count, &bytes, err));

    nns_tensor_info info = {output->name, tensor->dtype, .shape = tensor->shape};
    json_t *description = json_of_tensor_info(&info);
    if (form.is_binary) {
        announce_binary(out, description, bytes, binary_size);
    } else {
        json_write_unclosed(out, description);
        buffer_puts(out, ",\"data\":");
        tensor_json_write(out, tensor, count);
        buffer_puts(out, "}");
    }
    return NNS_OK;
}

static nns_status write_binary_data(const infer_response *self, buffer *out, nns_error *err)
{
    for (size_t i = 0; i < self->result.output_count; i++) {
        const nns_tensor *tensor = &self->result.outputs[i].tensor;
        output_form form = form_of(self->request, i);
        size_t bytes;
        TRY(nns_shape_size(&tensor->shape, tensor->dtype, NULL, &bytes, err));
        if (form.is_binary && form.classes > 0)
            TRY(classes_write_strings(self, i, out, &(nns_shape){0}, err));
        else if (form.is_binary)
            buffer_append(out, tensor->data, bytes);
    }
    return NNS_OK;
}

nns_status infer_response_encode(const infer_response *self, buffer *out, size_t *json_size,
                                 nns_error *err)
{
    bool any_binary = false;
    size_t binary_size = 0;
    write_head(self, out);
    buffer_puts(out, ",\"outputs\":[");
    for (size_t i = 0; i < self->result.output_count; i++) {
        any_binary |= form_of(self->request, i).is_binary;
        buffer_puts(out, i > 0 ? "," : "");
        TRY(write_output(self, i, out, &binary_size, err));
    }
    buffer_puts(out, any_binary ? "]}" : "]}\n");

    *json_size = any_binary ? out->size : 0;
    if (any_binary && buffer_reserve(out, binary_size))
        TRY(write_binary_data(self, out, err));
    return buffer_check(out, err);
}
