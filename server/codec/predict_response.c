#include "codec/predict.h"

#include "codec/tensor_json.h"
#include "util/fail.h"

#define WHOLE (-1)

/* An object with a member for each output: one row of it, or the WHOLE. */
static void write_named(buffer *out, const nns_result *result, int64_t row)
{
    buffer_puts(out, "{");
    for (size_t i = 0; i < result->output_count; i++) {
        const nns_named_tensor *output = &result->outputs[i];
        nns_tensor part = row == WHOLE ? output->tensor : tensor_row(&output->tensor, row);
        buffer_puts(out, i > 0 ? "," : "");
        json_write(out, json_of_text(output->name));
        buffer_puts(out, ":");
        tensor_json_write_nested(out, &part);
    }
    buffer_puts(out, "}");
}

static nns_status write_rows(buffer *out, const nns_result *result, nns_error *err)
{
    int64_t rows = 0;
    for (size_t i = 0; i < result->output_count; i++) {
        const nns_shape *shape = &result->outputs[i].tensor.shape;
        if (shape->rank == 0 || (i > 0 && shape->dims[0] != rows))
            return nns_fail(err, NNS_BAD_INPUT,
                            "\"instances\" needs outputs with the same first dimension, but "
                            "'%.200s' has shape %s; send \"inputs\" instead",
                            result->outputs[i].name, nns_shape_format(shape).text);
        rows = shape->dims[0];
    }
    buffer_puts(out, "[");
    for (int64_t row = 0; row < rows && out->status == NNS_OK; row++) {
        buffer_puts(out, row > 0 ? "," : "");
        write_named(out, result, row);
    }
    buffer_puts(out, "]");
    return NNS_OK;
}

nns_status predict_response_encode(const infer_response *response, buffer *out, nns_error *err)
{
    const nns_result *result = &response->result;
    bool has_rows = response->request->answer == ANSWER_ROWS;
    buffer_puts(out, has_rows ? "{\"predictions\":" : "{\"outputs\":");
    if (result->output_count == 1)
        tensor_json_write_nested(out, &result->outputs[0].tensor);
    else if (has_rows)
        TRY(write_rows(out, result, err));
    else
        write_named(out, result, WHOLE);
    buffer_puts(out, "}\n");
    return buffer_check(out, err);
}
