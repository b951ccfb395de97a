#include "codec/signature.h"

#include "util/fail.h"

#include <stdlib.h>
#include <string.h>

signature *signature_retain(signature *self)
{
    if (self)
        self->references++;
    return self;
}

void signature_release(signature *self)
{
    if (!self || --self->references > 0)
        return;
    free((void *)self->shown.inputs);
    free((void *)self->shown.outputs);
    free(self->inputs.items);
    free(self->outputs.items);
    free(self);
}

/* The product of the fixed dimensions, or -1 if that overflows. */
static int64_t measure(const nns_shape *shape, int *open_count)
{
    int64_t product = 1;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] < 0)
            ++*open_count;
        else if (__builtin_mul_overflow(product, shape->dims[i], &product))
            return -1;
    }
    return product;
}

bool reshaping_keeps_elements(const reshaping *self)
{
    int open_for_clients = 0, open_for_model = 0;
    int64_t elements = measure(&self->for_clients, &open_for_clients);
    return elements >= 0 && elements == measure(&self->for_model, &open_for_model) &&
           open_for_clients == open_for_model;
}

static bool matches(const nns_shape *shape, const nns_shape *pattern)
{
    bool same = shape->rank == pattern->rank;
    for (int i = 0; same && i < shape->rank; i++)
        same = pattern->dims[i] < 0 || pattern->dims[i] == shape->dims[i];
    return same;
}

/* False, and no change, if `shape` does not match `from`. */
static bool reshape(nns_shape *shape, const nns_shape *from, const nns_shape *to)
{
    if (!matches(shape, from))
        return false;
    nns_shape result = *to;
    for (int i = 0, source = 0; i < to->rank; i++) {
        if (to->dims[i] >= 0)
            continue;
        while (from->dims[source] >= 0)
            source++;
        result.dims[i] = shape->dims[source++];
    }
    *shape = result;
    return true;
}

static const reshaping *find(const reshapings *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    }
    return NULL;
}

static nns_status choose_outputs(const nns_model_info *shown, infer_request *request,
                                 nns_error *err)
{
    size_t count = request->output_count = shown->output_count;
    request->outputs = calloc(count, sizeof *request->outputs);
    request->output_is_binary = calloc(count, sizeof *request->output_is_binary);
    request->output_is_dequantized = calloc(count, sizeof *request->output_is_dequantized);
    if (!request->outputs || !request->output_is_binary || !request->output_is_dequantized)
        return fail_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        request->outputs[i] = shown->outputs[i].name;
        request->output_is_binary[i] = request->binary_by_default;
    }
    return NNS_OK;
}

nns_status signature_adapt_request(const signature *self, infer_request *request, nns_error *err)
{
    if (!self)
        return NNS_OK;
    for (size_t i = 0; i < request->input_count; i++) {
        const reshaping *shapes = find(&self->inputs, request->inputs[i].name);
        nns_shape *shape = &request->inputs[i].tensor.shape;
        if (shapes && !reshape(shape, &shapes->for_clients, &shapes->for_model) &&
            !matches(shape, &shapes->for_model))
            return nns_fail(err, NNS_BAD_INPUT, "input '%.200s': expected shape %s, but got %s",
                            shapes->name, nns_shape_format(&shapes->for_clients).text,
                            nns_shape_format(shape).text);
    }
    if (self->chooses_outputs && request->output_count == 0)
        return choose_outputs(&self->shown, request, err);
    return NNS_OK;
}

nns_status signature_encode_response(const signature *self, const infer_response *response,
                                     buffer *out, size_t *json_size, nns_error *err)
{
    if (!self || self->outputs.count == 0)
        return infer_response_encode(response, out, json_size, err);

    nns_named_tensor *outputs = calloc(response->result.output_count, sizeof *outputs);
    if (!outputs)
        return fail_no_memory(err);
    for (size_t i = 0; i < response->result.output_count; i++) {
        outputs[i] = response->result.outputs[i];
        const reshaping *shapes = find(&self->outputs, outputs[i].name);
        if (shapes)
            reshape(&outputs[i].tensor.shape, &shapes->for_model, &shapes->for_clients);
    }
    infer_response reshaped = *response;
    reshaped.result.outputs = outputs;
    nns_status status = infer_response_encode(&reshaped, out, json_size, err);
    free(outputs);
    return status;
}
