#include "codec/request.h"

#include "util/fail.h"

#include <stdlib.h>

nns_status infer_request_make_inputs(infer_request *self, size_t count, nns_error *err)
{
    self->inputs = calloc(count + 1, sizeof *self->inputs);
    self->allocations = calloc(count + 1, sizeof *self->allocations);
    if (!self->inputs || !self->allocations)
        return fail_no_memory(err);
    self->input_count = count;
    return NNS_OK;
}

nns_status infer_request_make_outputs(infer_request *self, size_t count, nns_error *err)
{
    self->outputs = calloc(count, sizeof *self->outputs);
    self->output_forms = calloc(count, sizeof *self->output_forms);
    self->output_is_dequantized = calloc(count, sizeof *self->output_is_dequantized);
    if (!self->outputs || !self->output_forms || !self->output_is_dequantized)
        return fail_no_memory(err);
    self->output_count = count;
    for (size_t i = 0; i < count; i++)
        self->output_forms[i].is_binary = self->binary_by_default;
    return NNS_OK;
}

nns_status infer_request_own_data(infer_request *self, size_t input, nns_status status,
                                  nns_error *err)
{
    const nns_tensor *tensor = &self->inputs[input].tensor;
    self->allocations[input] = tensor->data;
    TRY(status);
    size_t bytes;
    TRY(nns_shape_size(&tensor->shape, tensor->dtype, NULL, &bytes, err));
    self->allocated_bytes += bytes;
    return NNS_OK;
}

void infer_request_free(infer_request *self)
{
    for (size_t i = 0; i < self->input_count; i++)
        nns_free(self->allocations[i]);
    free(self->allocations);
    free(self->inputs);
    free(self->outputs);
    free(self->output_forms);
    free(self->output_is_dequantized);
    envelope_free(&self->envelope);
}
