#include "codec/signature.h"

#include "codec/body.h"
#include "codec/shape_advice.h"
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
    label_sets_free(&self->labels);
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

/* False, and no change, if `shape` does not match `from`. */
static bool reshape(nns_shape *shape, const nns_shape *from, const nns_shape *to)
{
    if (!shape_matches(shape, from))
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
    TRY(infer_request_make_outputs(request, shown->output_count, err));
    for (size_t i = 0; i < shown->output_count; i++)
        request->outputs[i] = shown->outputs[i].name;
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
            !shape_matches(shape, &shapes->for_model))
            return nns_fail(err, NNS_BAD_INPUT, "input '%.200s': expected shape %s, but got %s%s",
                            shapes->name, nns_shape_format(&shapes->for_clients).text,
                            nns_shape_format(shape).text,
                            shape_advise(shapes->name, shape, &shapes->for_clients).text);
    }
    if (self->chooses_outputs && request->output_count == 0)
        return choose_outputs(&self->shown, request, err);
    return NNS_OK;
}

nns_status signature_encode_response(const signature *self, const infer_response *response,
                                     buffer *out, size_t *json_size, nns_error *err)
{
    if (!self)
        return body_encode_answer(response, out, json_size, err);
    infer_response shown = *response;
    shown.labels = &self->labels;
    shown.has_batch = self->has_batch;
    if (self->outputs.count == 0)
        return body_encode_answer(&shown, out, json_size, err);

    nns_named_tensor *outputs = calloc(response->result.output_count, sizeof *outputs);
    if (!outputs)
        return fail_no_memory(err);
    for (size_t i = 0; i < response->result.output_count; i++) {
        outputs[i] = response->result.outputs[i];
        const reshaping *shapes = find(&self->outputs, outputs[i].name);
        if (shapes)
            reshape(&outputs[i].tensor.shape, &shapes->for_model, &shapes->for_clients);
    }
    shown.result.outputs = outputs;
    nns_status status = body_encode_answer(&shown, out, json_size, err);
    free(outputs);
    return status;
}
