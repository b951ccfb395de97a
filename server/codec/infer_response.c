#include "codec/infer.h"

#include "codec/tensor_json.h"
#include "util/fail.h"

static bool is_binary(const infer_request *request, size_t output)
{
    return output < request->output_count ? request->output_is_binary[output]
                                          : request->binary_by_default;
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

/* Adds the size of a binary output's data, which is written later, to `binary_size`. */
static nns_status write_output(const nns_named_tensor *output, bool binary, buffer *out,
                               size_t *binary_size, nns_error *err)
{
    const nns_tensor *tensor = &output->tensor;
    size_t count, bytes;
    TRY(nns_shape_size(&tensor->shape, tensor->dtype, &count, &bytes, err));

    nns_tensor_info info = {output->name, tensor->dtype, .shape = tensor->shape};
    json_t *description = json_of_tensor_info(&info);
    if (binary) {
        json_t *parameters = json_pack("{sI}", "binary_data_size", (json_int_t)bytes);
        json_write(out, json_with_member(description, "parameters", parameters));
        *binary_size += bytes;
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
        size_t bytes;
        TRY(nns_shape_size(&tensor->shape, tensor->dtype, NULL, &bytes, err));
        if (is_binary(self->request, i))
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
        bool binary = is_binary(self->request, i);
        any_binary |= binary;
        buffer_puts(out, i > 0 ? "," : "");
        TRY(write_output(&self->result.outputs[i], binary, out, &binary_size, err));
    }
    buffer_puts(out, any_binary ? "]}" : "]}\n");

    *json_size = any_binary ? out->size : 0;
    if (any_binary && buffer_reserve(out, binary_size))
        TRY(write_binary_data(self, out, err));
    return buffer_check(out, err);
}
