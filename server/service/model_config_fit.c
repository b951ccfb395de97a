/* A config.pbtxt beside the model that it describes. */
#include "service/model_config.h"

#include "codec/tensor_names.h"
#include "util/fail.h"
#include "util/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What Triton completes a file with. */
#define DEFAULT_MAX_BATCH_SIZE 4

#define LONGEST_LIST_OF_IGNORED 1000

/* The inputs, or the outputs. */
typedef struct side {
    const model_config *config;
    const config_tensors *listed;
    const nns_tensor_info *declared;
    size_t declared_count;
    bool dims_are_hints;
    nns_tensor_info *shown;
    reshapings *reshaped;
} side;

static nns_status with_batch(const side *self, const config_tensor *listed, nns_shape dims,
                             nns_shape *shape, nns_error *err)
{
    int batch = self->config->max_batch_size > 0;
    if (dims.rank + batch > NNS_MAX_RANK)
        return proto_fail(listed->field, err, "expected at most %d dimensions with the batch",
                          NNS_MAX_RANK);
    *shape = (nns_shape){dims.rank + batch, {-1}};
    memcpy(shape->dims + batch, dims.dims, (size_t)dims.rank * sizeof *dims.dims);
    return NNS_OK;
}

static bool agrees(const side *self, const nns_shape *shape, const nns_shape *declared)
{
    bool same = declared->rank < 0 || declared->rank == shape->rank;
    for (int i = 0; same && i < declared->rank && !self->dims_are_hints; i++) {
        bool is_batch = i == 0 && self->config->max_batch_size > 0;
        int64_t dim = is_batch ? self->config->max_batch_size : shape->dims[i];
        same = dim < 0 || declared->dims[i] < 0 ||
               (dim == declared->dims[i] && (!is_batch || dim == 1));
    }
    return same;
}

static nns_status fit_shape(const side *self, const config_tensor *listed, nns_tensor_info *shown,
                            nns_error *err)
{
    reshaping shapes = {.name = shown->name};
    TRY(with_batch(self, listed, listed->dims, &shapes.for_clients, err));
    shapes.for_model = shapes.for_clients;
    /* Triton has no scalars: they are written as [1]. */
    bool is_scalar = shown->shape.rank == 0 && listed->dims.rank == 1 && listed->dims.dims[0] == 1;
    bool is_reshaped = listed->reshape.rank >= 0 || is_scalar;
    if (is_reshaped) {
        nns_shape target = listed->reshape.rank >= 0 ? listed->reshape : shown->shape;
        TRY(with_batch(self, listed, target, &shapes.for_model, err));
        if (!reshaping_keeps_elements(&shapes))
            return proto_fail(listed->field, err, "'%.200s' cannot be reshaped from %s to %s",
                              shown->name, nns_shape_format(&listed->dims).text,
                              nns_shape_format(&target).text);
    }
    if (!agrees(self, &shapes.for_model, &shown->shape))
        return proto_fail(listed->field, err,
                          "'%.200s' has shape %s with max_batch_size %d, but %s in the model",
                          shown->name, nns_shape_format(&shapes.for_model).text,
                          self->config->max_batch_size, nns_shape_format(&shown->shape).text);
    if (is_reshaped)
        self->reshaped->items[self->reshaped->count++] = shapes;
    shown->shape = shapes.for_clients;
    return NNS_OK;
}

static nns_status fit_tensor(const side *self, const config_tensor *listed, nns_tensor_info *shown,
                             nns_error *err)
{
    char data_type[32];
    snprintf(data_type, sizeof data_type, "TYPE_%s",
             shown->is_file ? "STRING" : nns_dtype_name(shown->dtype));
    if (listed->data_type && shown->dtype != NNS_DTYPE_UNKNOWN &&
        strcmp(listed->data_type, data_type) != 0)
        return proto_fail(listed->field, err, "'%.200s' is %.40s, but %s in the model", shown->name,
                          listed->data_type, data_type);
    return listed->dims.rank < 0 || shown->is_file ? NNS_OK : fit_shape(self, listed, shown, err);
}

/* Shows what is listed, in that order, and with `and_the_rest` what is not. */
static nns_status fit_side(const side *self, bool and_the_rest, size_t *count, nns_error *err)
{
    *count = 0;
    for (size_t i = 0; i < self->listed->count; i++) {
        const config_tensor *listed = &self->listed->items[i];
        const nns_tensor_info *declared =
            tensor_named(self->declared, self->declared_count, listed->name);
        if (!declared && listed->optional)
            continue;
        if (!declared)
            return proto_fail(
                listed->field, err, "the model has none named '%.200s'%s", listed->name,
                tensor_nearest(self->declared, self->declared_count, listed->name).hint);
        if (tensor_named(self->shown, *count, listed->name))
            return proto_fail(listed->field, err, "'%.200s' is listed twice", listed->name);
        self->shown[*count] = *declared;
        TRY(fit_tensor(self, listed, &self->shown[(*count)++], err));
    }
    for (size_t i = 0; and_the_rest && i < self->declared_count; i++) {
        if (!config_tensor_named(self->listed, self->declared[i].name))
            self->shown[(*count)++] = self->declared[i];
    }
    return NNS_OK;
}

static nns_status allocate_side(side *self, const nns_tensor_info **shown, nns_error *err)
{
    *shown = self->shown = calloc(self->declared_count + 1, sizeof *self->shown);
    self->reshaped->items = calloc(self->declared_count + 1, sizeof *self->reshaped->items);
    return self->shown && self->reshaped->items ? NNS_OK : fail_no_memory(err);
}

static nns_status fit_signature(model_config *self, const char *prefix, const nns_model_info *model,
                                nns_error *err)
{
    signature *fitted = self->signature = signature_retain(calloc(1, sizeof *fitted));
    if (!fitted)
        return fail_no_memory(err);
    nns_model_info *shown = &fitted->shown;
    bool hints = model->dims_are_hints;
    side inputs = {self,  &self->inputs, model->inputs,  model->input_count,
                   hints, NULL,          &fitted->inputs};
    side outputs = {self,  &self->outputs, model->outputs,  model->output_count,
                    hints, NULL,           &fitted->outputs};
    *shown = *model;
    shown->outputs = NULL;
    TRY(allocate_side(&inputs, &shown->inputs, err));
    TRY(allocate_side(&outputs, &shown->outputs, err));

    nns_error conflict;
    if (fit_side(&inputs, true, &shown->input_count, &conflict) == NNS_OK &&
        fit_side(&outputs, self->outputs.count == 0, &shown->output_count, &conflict) == NNS_OK) {
        fitted->chooses_outputs = self->outputs.count > 0 && shown->output_count > 0;
        return NNS_OK;
    }
    log_warning("%s: %s; serving the model's own inputs and outputs", prefix, conflict.message);
    self->inputs.count = self->outputs.count = fitted->inputs.count = fitted->outputs.count = 0;
    TRY(fit_side(&inputs, true, &shown->input_count, err));
    return fit_side(&outputs, true, &shown->output_count, err);
}

static bool all_start_open(const nns_tensor_info *infos, size_t count, int least_rank)
{
    for (size_t i = 0; i < count; i++) {
        const nns_shape *shape = &infos[i].shape;
        if (infos[i].is_file ||
            (shape->rank >= 0 && (shape->rank < least_rank || shape->dims[0] >= 0)))
            return false;
    }
    return true;
}

static bool lists_dims(const config_tensors *tensors)
{
    for (size_t i = 0; i < tensors->count; i++) {
        if (tensors->items[i].dims.rank >= 0)
            return true;
    }
    return false;
}

static void leave_untaken(const proto_field *message, const char *name)
{
    proto_field *field = proto_first(message, name);
    if (field)
        field->taken = false;
}

static void fit_scheduling(model_config *self, const nns_model_info *shown)
{
    bool is_stated = self->max_batch_size > 0;
    self->lists_dims = lists_dims(&self->inputs) || lists_dims(&self->outputs);
    bool may_guess = !self->lists_dims && shown->input_count > 0 && shown->variable_count == 0;
    /* An input's only dimension is more often a length than a batch. */
    self->has_batch = (is_stated || may_guess) &&
                      all_start_open(shown->inputs, shown->input_count, is_stated ? 1 : 2) &&
                      all_start_open(shown->outputs, shown->output_count, 1);
    if (is_stated && !self->has_batch) {
        leave_untaken(self->root, "max_batch_size");
        self->max_batch_size = 0;
    }
    if (self->dynamic_batching && self->has_batch && !is_stated)
        self->max_batch_size = DEFAULT_MAX_BATCH_SIZE;
    if (self->dynamic_batching && !self->has_batch) {
        leave_untaken(self->root, "dynamic_batching");
        self->dynamic_batching = false;
        self->batch_delay_ns = self->queue_timeout_ns = 0;
        self->max_queue = 0;
    }
    if (shown->variable_count == 0)
        leave_untaken(self->root, "sequence_batching");
}

static void fit_identity(const model_config *self, const char *name, const nns_model_info *model)
{
    proto_field *field = proto_first(self->root, "name");
    if (field && *field->text)
        field->taken = strcmp(field->text, name) == 0;
    static const char *const back_ends[] = {"platform", "backend"};
    for (size_t i = 0; i < COUNT_OF(back_ends); i++) {
        field = proto_first(self->root, back_ends[i]);
        if (field && *field->text)
            field->taken = strstr(field->text, model->format) != NULL;
    }
}

/* Adds ", PATH (line N)" for each path at which a field is untaken. */
static void list_ignored(const proto_field *message, const char *path, buffer *list)
{
    for (const proto_field *field = message->first; field; field = field->next) {
        char entry[256];
        snprintf(entry, sizeof entry, "%.180s%.60s%s", path, field->name,
                 field->taken ? "." : " (line ");
        if (field->taken)
            list_ignored(field, entry, list);
        else if (list->size <= LONGEST_LIST_OF_IGNORED && !strstr(buffer_text(list), entry))
            buffer_printf(list, "%s%d)", entry, field->line);
    }
}

static void warn_of_ignored(const model_config *self, const char *prefix)
{
    buffer list = {0};
    list_ignored(self->root, ", ", &list);
    if (list.size > 0)
        log_warning("%s: these have no effect: %s%s", prefix, buffer_text(&list) + strlen(", "),
                    list.size > LONGEST_LIST_OF_IGNORED ? ", ..." : "");
    buffer_free(&list);
}

/* Triton itself supplies those that sequence_batching and batch_input name. */
static void warn_of_unlisted(const model_config *self, const char *prefix)
{
    const nns_model_info *shown = &self->signature->shown;
    for (size_t i = 0; self->inputs.count > 0 && i < shown->input_count; i++) {
        if (!config_tensor_named(&self->inputs, shown->inputs[i].name)) {
            log_warning("%s: it does not list the input '%.200s', which every request must give",
                        prefix, shown->inputs[i].name);
            return;
        }
    }
}

nns_status model_config_fit(model_config *self, const char *name, const char *version,
                            const nns_model_info *model, nns_error *err)
{
    char prefix[400];
    snprintf(prefix, sizeof prefix, "model '%.255s' version %.40s: " MODEL_CONFIG_FILE, name,
             version);
    if (fit_signature(self, prefix, model, err) != NNS_OK) {
        signature_release(self->signature);
        self->signature = NULL;
        return err->status;
    }
    fit_scheduling(self, &self->signature->shown);
    self->signature->has_batch = self->has_batch;
    if (self->root) {
        fit_identity(self, name, model);
        warn_of_unlisted(self, prefix);
        warn_of_ignored(self, prefix);
    }
    return NNS_OK;
}

const nns_model_info *model_config_shown(const model_config *self, const nns_model_info *model)
{
    return self->signature ? &self->signature->shown : model;
}
