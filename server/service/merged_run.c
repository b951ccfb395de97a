#include "service/merged_run.h"

#include "codec/tensor_names.h"
#include "service/tensor_bytes.h"
#include "util/fail.h"

#include <stdlib.h>
#include <string.h>

/* Only the model's own outputs were tried at load: an inner tensor may mix or transpose items. */
size_t merged_run_items(const operation *member)
{
    const nns_model_info *model = nns_model_describe(member->model);
    const nns_request *request = &member->input;
    if (request->input_count != model->input_count || request->output_count > model->output_count)
        return 0;
    for (size_t i = 0; i < request->output_count; i++) {
        if (!tensor_named(model->outputs, model->output_count, request->outputs[i]))
            return 0;
    }
    int64_t items = 0;
    for (size_t i = 0; i < request->input_count; i++) {
        const nns_shape *shape = &request->inputs[i].tensor.shape;
        if (shape->rank == 0 || (i > 0 && shape->dims[0] != items))
            return 0;
        items = shape->dims[0];
    }
    return (size_t)items;
}

/* Requests mostly list their inputs in the same order, so the search starts at `likely`. */
static const nns_tensor *find_input(const nns_request *request, const char *name, size_t likely)
{
    for (size_t i = 0; i < request->input_count; i++) {
        const nns_named_tensor *input = &request->inputs[(likely + i) % request->input_count];
        if (strcmp(input->name, name) == 0)
            return &input->tensor;
    }
    return NULL;
}

static bool have_like_items(const nns_tensor *one, const nns_tensor *other)
{
    return one->dtype == other->dtype && one->shape.rank == other->shape.rank &&
           memcmp(one->shape.dims + 1, other->shape.dims + 1,
                  (size_t)(one->shape.rank - 1) * sizeof(int64_t)) == 0;
}

bool merged_run_can_share(const operation *member, const operation *other)
{
    const nns_request *left = &member->input, *right = &other->input;
    if (member->model != other->model || left->output_count != right->output_count)
        return false;
    for (size_t i = 0; i < left->input_count; i++) {
        const nns_tensor *match = find_input(right, left->inputs[i].name, i);
        if (!match || !have_like_items(&left->inputs[i].tensor, match))
            return false;
    }
    for (size_t i = 0; i < left->output_count; i++) {
        if (strcmp(left->outputs[i], right->outputs[i]) != 0 ||
            (left->dequantize && left->dequantize[i]) !=
                (right->dequantize && right->dequantize[i]))
            return false;
    }
    return true;
}

static int64_t items_of(const operation *member)
{
    return member->input.inputs[0].tensor.shape.dims[0];
}

static nns_status join_input(merged_run *self, size_t index, nns_error *err)
{
    nns_named_tensor *joined = &self->inputs[index];
    *joined = self->first->input.inputs[index];
    joined->tensor.shape.dims[0] = self->items;
    size_t bytes;
    TRY(nns_shape_size(&joined->tensor.shape, joined->tensor.dtype, NULL, &bytes, err));
    char *at = joined->tensor.data = nns_engine_alloc(self->first->engine, bytes, err);
    if (!at)
        return err->status;
    self->input_count++;
    for (const operation *next = self->first; next && bytes > 0; next = next->next_in_batch)
        at = mempcpy(at, find_input(&next->input, joined->name, index)->data,
                     bytes / (size_t)self->items * (size_t)items_of(next));
    return NNS_OK;
}

static bool nobody_waits(void *context)
{
    const merged_run *self = context;
    for (const operation *next = self->first; next; next = next->next_in_batch) {
        if (!operation_is_overdue(next))
            return false;
    }
    return true;
}

nns_status merged_run_start(merged_run *self, const operation *first, nns_worker *worker,
                            nns_error *err)
{
    uint64_t start_ns = nns_now_ns();
    nns_request request = first->input;
    *self = (merged_run){
        .first = first,
        .inputs = calloc(request.input_count, sizeof *self->inputs),
        .slices = calloc(nns_model_describe(first->model)->output_count + 1, sizeof *self->slices),
    };
    if (!self->inputs || !self->slices)
        return fail_no_memory(err);
    for (const operation *next = first; next; next = next->next_in_batch)
        self->items += items_of(next);
    for (size_t i = 0; i < request.input_count; i++)
        TRY(join_input(self, i, err));

    request.inputs = self->inputs;
    request.live = first->live;
    request.cancelled = nobody_waits;
    request.context = self;
    TRY(nns_model_run(first->model, worker, &request, &self->result, err));
    self->compute_ns = nns_now_ns() - start_ns;
    for (size_t i = 0; i < self->result.output_count; i++) {
        const nns_named_tensor *output = &self->result.outputs[i];
        if (output->tensor.shape.rank == 0 || output->tensor.shape.dims[0] != self->items)
            return nns_fail(err, NNS_UNSUPPORTED, "output '%s' has no batch axis", output->name);
    }
    return NNS_OK;
}

nns_status merged_run_answer(merged_run *self, operation *member, nns_error *err)
{
    size_t skipped = (size_t)self->answered_items;
    self->answered_items += items_of(member);
    if (operation_is_overdue(member))
        return nns_fail(err, NNS_CANCELLED, "the request was cancelled");
    for (size_t i = 0; i < self->result.output_count; i++) {
        self->slices[i] = self->result.outputs[i];
        nns_tensor *slice = &self->slices[i].tensor;
        size_t bytes = tensor_bytes(slice);
        if (bytes > 0)
            slice->data = (char *)slice->data + bytes / (size_t)self->items * skipped;
        slice->shape.dims[0] = items_of(member);
    }
    member->compute_ns = self->compute_ns;
    nns_result own = {.outputs = self->slices, .output_count = self->result.output_count};
    return operation_answer(member, &own, err);
}

void merged_run_free(merged_run *self)
{
    for (size_t i = 0; i < self->input_count; i++)
        nns_free(self->inputs[i].tensor.data);
    free(self->inputs);
    free(self->slices);
}
