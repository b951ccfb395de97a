/* From the text of a config.pbtxt to its meaning. A field that is left untaken has no effect. */
#include "service/model_config.h"

#include "util/fail.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A longer time than these 30 years is as good as never, and could overflow a deadline. */
#define LONGEST_US INT64_C(1000000000000000)

/* For proto3, an empty string is an absent one. */
static nns_status take_text(const proto_field *message, const char *name, proto_kind kind,
                            const char **text, nns_error *err)
{
    proto_field *field;
    TRY(proto_take_one(message, name, kind, &field, err));
    *text = field && *field->text ? field->text : NULL;
    return NNS_OK;
}

static nns_status take_count(const proto_field *message, const char *name, int *count,
                             nns_error *err)
{
    proto_field *field;
    int64_t value = 0;
    TRY(proto_take_one(message, name, PROTO_WORD, &field, err));
    TRY(proto_take_integer(field, 0, UINT32_MAX, &value, err));
    *count = value < INT_MAX ? (int)value : INT_MAX;
    return NNS_OK;
}

static nns_status take_microseconds(const proto_field *message, const char *name, uint64_t *ns,
                                    nns_error *err)
{
    proto_field *field;
    int64_t value = 0;
    TRY(proto_take_one(message, name, PROTO_WORD, &field, err));
    TRY(proto_take_integer(field, 0, INT64_MAX, &value, err));
    *ns = (uint64_t)(value < LONGEST_US ? value : LONGEST_US) * 1000;
    return NNS_OK;
}

/* Takes a switch that is in the position in which we always have it. */
static nns_status take_if(const proto_field *message, const char *name, bool ours, bool *value,
                          nns_error *err)
{
    proto_field *field;
    *value = false;
    TRY(proto_take_one(message, name, PROTO_WORD, &field, err));
    TRY(proto_take_bool(field, value, err));
    if (field)
        field->taken = *value == ours;
    return NNS_OK;
}

static nns_status take_shape(const proto_field *message, const char *name, nns_shape *shape,
                             nns_error *err)
{
    shape->rank = 0;
    for (proto_field *dim = proto_first(message, name); dim; dim = proto_next(dim)) {
        if (shape->rank == NNS_MAX_RANK)
            return proto_fail(dim, err, "expected at most %d dimensions", NNS_MAX_RANK);
        TRY(proto_take_integer(dim, -1, INT64_MAX, &shape->dims[shape->rank++], err));
    }
    return NNS_OK;
}

static bool leaves_folder(const char *path)
{
    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t size = strcspn(part, "/");
        if (size == 0 || (size == 2 && strncmp(part, "..", 2) == 0))
            return true;
        part += size;
    }
    return false;
}

static nns_status read_tensor(config_tensor *self, proto_field *field, nns_error *err)
{
    proto_field *reshape, *labels;
    bool unused;
    self->field = field;
    TRY(proto_take(field, PROTO_MESSAGE, err));
    TRY(take_text(field, "name", PROTO_STRING, &self->name, err));
    if (!self->name)
        return proto_fail(field, err, "expected a name");
    TRY(take_text(field, "data_type", PROTO_WORD, &self->data_type, err));
    TRY(take_text(field, "format", PROTO_WORD, &self->format, err));
    TRY(take_shape(field, "dims", &self->dims, err));
    TRY(proto_take_one(field, "reshape", PROTO_MESSAGE, &reshape, err));
    TRY(take_shape(reshape, "shape", &self->reshape, err));
    if (self->dims.rank == 0)
        self->dims.rank = NNS_RANK_UNKNOWN;
    if (!reshape)
        self->reshape.rank = NNS_RANK_UNKNOWN;

    TRY(proto_take_one(field, "label_filename", PROTO_STRING, &labels, err));
    if (labels && *labels->text) {
        self->label_filename = labels->text;
        labels->taken = self->has_labels = !leaves_folder(labels->text);
    }
    TRY(take_if(field, "optional", false, &self->optional, err));
    TRY(take_if(field, "is_shape_tensor", false, &unused, err));
    return take_if(field, "allow_ragged_batch", false, &unused, err);
}

static nns_status read_tensors(config_tensors *self, const proto_field *root, const char *name,
                               nns_error *err)
{
    self->items = calloc(proto_count(root, name) + 1, sizeof *self->items);
    if (!self->items)
        return fail_no_memory(err);
    for (proto_field *field = proto_first(root, name); field; field = proto_next(field))
        TRY(read_tensor(&self->items[self->count++], field, err));
    return NNS_OK;
}

static nns_status read_version_policy(model_config *self, nns_error *err)
{
    proto_field *policy, *latest, *all, *specific;
    TRY(proto_take_one(self->root, "version_policy", PROTO_MESSAGE, &policy, err));
    TRY(proto_take_one(policy, "latest", PROTO_MESSAGE, &latest, err));
    TRY(proto_take_one(policy, "all", PROTO_MESSAGE, &all, err));
    TRY(proto_take_one(policy, "specific", PROTO_MESSAGE, &specific, err));
    if (!!latest + !!all + !!specific > 1)
        return proto_fail(policy, err, "expected one of latest, all and specific, got several");

    TRY(take_count(latest, "num_versions", &self->latest_versions, err));
    self->specific_versions = proto_first(specific, "versions");
    int64_t number;
    for (proto_field *item = proto_first(specific, "versions"); item; item = proto_next(item))
        TRY(proto_take_integer(item, 0, INT64_MAX, &number, err));
    /* One that would serve nothing is taken for a slip. */
    if (policy)
        policy->taken = all || self->latest_versions > 0 || self->specific_versions;
    return NNS_OK;
}

static nns_status read_queue_policy(model_config *self, const proto_field *batching, nns_error *err)
{
    proto_field *policy, *action;
    bool unused;
    TRY(proto_take_one(batching, "default_queue_policy", PROTO_MESSAGE, &policy, err));
    TRY(take_count(policy, "max_queue_size", &self->max_queue, err));
    TRY(take_if(policy, "allow_timeout_override", true, &unused, err));
    TRY(proto_take_one(policy, "timeout_action", PROTO_WORD, &action, err));
    /* With DELAY, a late request is still answered. */
    if (action && strcmp(action->text, "REJECT") != 0 && strcmp(action->text, "0") != 0) {
        action->taken = false;
        return NNS_OK;
    }
    return take_microseconds(policy, "default_timeout_microseconds", &self->queue_timeout_ns, err);
}

static nns_status read_scheduling(model_config *self, nns_error *err)
{
    proto_field *batching, *sequences;
    bool unused;
    TRY(take_count(self->root, "max_batch_size", &self->max_batch_size, err));
    TRY(proto_take_one(self->root, "dynamic_batching", PROTO_MESSAGE, &batching, err));
    self->dynamic_batching = batching != NULL;
    TRY(take_microseconds(batching, "max_queue_delay_microseconds", &self->batch_delay_ns, err));
    TRY(take_if(batching, "preserve_ordering", false, &unused, err));
    TRY(read_queue_policy(self, batching, err));
    TRY(proto_take_one(self->root, "sequence_batching", PROTO_MESSAGE, &sequences, err));
    return take_microseconds(sequences, "max_sequence_idle_microseconds", &self->sequence_idle_ns,
                             err);
}

static nns_status read_identity(model_config *self, nns_error *err)
{
    const char *unused;
    TRY(take_text(self->root, "name", PROTO_STRING, &unused, err));
    TRY(take_text(self->root, "platform", PROTO_STRING, &unused, err));
    TRY(take_text(self->root, "backend", PROTO_STRING, &unused, err));
    TRY(take_text(self->root, "default_model_filename", PROTO_STRING, &self->model_filename, err));
    if (self->model_filename && leaves_folder(self->model_filename))
        return proto_fail(proto_first(self->root, "default_model_filename"), err,
                          "expected a name within the version's folder");
    return NNS_OK;
}

static nns_status read_fields(model_config *self, nns_error *err)
{
    TRY(read_identity(self, err));
    TRY(read_version_policy(self, err));
    TRY(read_scheduling(self, err));
    TRY(read_tensors(&self->inputs, self->root, "input", err));
    return read_tensors(&self->outputs, self->root, "output", err);
}

nns_status model_config_parse(model_config *self, const char *text, size_t size, nns_error *err)
{
    *self = (model_config){0};
    if (text_proto_parse(text, size, &self->root, err) != NNS_OK ||
        read_fields(self, err) != NNS_OK)
        return nns_fail_within(err, MODEL_CONFIG_FILE);
    return NNS_OK;
}

void model_config_free(model_config *self)
{
    free(self->root);
    free(self->inputs.items);
    free(self->outputs.items);
    signature_release(self->signature);
    *self = (model_config){0};
}

bool model_config_serves(const model_config *self, const char *version, size_t newer_count)
{
    for (const proto_field *item = self->specific_versions; item; item = proto_next(item)) {
        if (strtoll(item->text, NULL, 0) == strtoll(version, NULL, 10))
            return true;
    }
    return !self->specific_versions &&
           (self->latest_versions == 0 || newer_count < (size_t)self->latest_versions);
}

const config_tensor *config_tensor_named(const config_tensors *tensors, const char *name)
{
    for (size_t i = 0; i < tensors->count; i++) {
        if (strcmp(tensors->items[i].name, name) == 0)
            return &tensors->items[i];
    }
    return NULL;
}
