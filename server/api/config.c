/* Triton's model configuration extension: what is in force, with or without a config.pbtxt. */
#include "api/call.h"

#include "codec/file_input.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Any batch is taken, but the field needs a number, and clients keep below it. */
#define NOMINAL_MAX_BATCH_SIZE 256

#define NS_PER_US 1000

static int max_batch_size_of(const served_model *served)
{
    int stated = served->config.max_batch_size, merged = served->batching.max_batch;
    if (stated == 0 && served->config.lists_dims)
        return 0;
    if (stated > 0 || merged > 0)
        return merged > 0 ? merged : stated;
    return served->config.has_batch ? NOMINAL_MAX_BATCH_SIZE : 0;
}

/* Replies show no paths, and the file may have been written for Windows. */
static json_t *json_of_file_name(const char *path)
{
    const char *name = basename(path ? path : ""), *backslash = strrchr(name, '\\');
    return json_of_text(backslash ? backslash + 1 : name);
}

static bool is_path(const char *text)
{
    static const char *const starts[] = {"/*",    "./*",    "../*",   "~/*",    "$*/*",  "?:[/\\]*",
                                         "\\\\*", "file:*", "s3://*", "gs://*", "as://*"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (fnmatch(starts[i], text, FNM_NOESCAPE) == 0)
            return true;
    }
    return false;
}

static json_t *json_of_dims(const nns_shape *shape, bool has_batch)
{
    json_t *dims = shape->rank < 0 ? json_pack("[i]", -1) : json_array();
    for (int i = has_batch; i < shape->rank; i++)
        dims = json_with_item(dims, json_integer(shape->dims[i]));
    return dims;
}

static json_t *describe_tensor(const nns_tensor_info *info, const config_tensor *listed,
                               bool is_input, bool has_batch)
{
    const char *type = info->dtype == NNS_DTYPE_UNKNOWN ? "INVALID" : nns_dtype_name(info->dtype);
    json_t *dims = json_of_dims(info->is_file ? &FILE_SHAPE : &info->shape, has_batch);
    json_t *tensor =
        json_pack("{so ss+ so sb}", "name", json_of_text(info->name), "data_type", "TYPE_",
                  info->is_file ? "STRING" : type, "dims", dims, "is_shape_tensor", false);
    if (listed && listed->reshape.rank >= 0)
        tensor = json_with_member(
            tensor, "reshape", json_pack("{so}", "shape", json_of_dims(&listed->reshape, false)));
    if (!is_input)
        return json_with_member(tensor, "label_filename",
                                json_of_file_name(listed ? listed->label_filename : NULL));
    const char *format = listed && listed->format ? listed->format : "FORMAT_NONE";
    tensor = json_with_member(tensor, "format", json_of_text(format));
    tensor = json_with_member(tensor, "allow_ragged_batch", json_false());
    return json_with_member(tensor, "optional", json_false());
}

static json_t *describe_tensors(const nns_tensor_info *infos, size_t count,
                                const config_tensors *listed, bool is_input, bool has_batch)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = json_with_item(list,
                              describe_tensor(&infos[i], config_tensor_named(listed, infos[i].name),
                                              is_input, has_batch));
    return list;
}

static json_t *version_policy(const model_config *config)
{
    if (config->latest_versions > 0)
        return json_pack("{s{si}}", "latest", "num_versions", config->latest_versions);
    if (!config->specific_versions)
        return json_pack("{s{}}", "all");
    json_t *versions = json_array();
    for (const proto_field *item = config->specific_versions; item; item = proto_next(item))
        versions = json_with_item(versions, json_integer(strtoll(item->text, NULL, 0)));
    return json_pack("{s{so}}", "specific", "versions", versions);
}

/* They mean nothing to us, but models are published with notes for their clients there. */
static json_t *parameters(const model_config *config)
{
    json_t *map = json_object();
    for (const proto_field *entry = proto_first(config->root, "parameters"); entry;
         entry = proto_next(entry)) {
        const proto_field *key = proto_first(entry, "key");
        const proto_field *value = proto_first(proto_first(entry, "value"), "string_value");
        if (value && is_path(value->text))
            continue;
        json_t *member = json_pack("{so}", "string_value", json_of_text(value ? value->text : ""));
        map = json_with_member(map, key ? key->text : "", member);
    }
    return map;
}

static json_t *with_scheduler(json_t *object, const call *self, const nns_model_info *model)
{
    const served_model *served = self->served;
    const model_config *config = &served->config;
    if (model->variable_count > 0) {
        uint64_t idle_ns = config->sequence_idle_ns ? config->sequence_idle_ns
                                                    : self->api->settings->sequence_idle_ns;
        return json_with_member(object, "sequence_batching",
                                json_pack("{sI s[] s[]}", "max_sequence_idle_microseconds",
                                          (json_int_t)(idle_ns / NS_PER_US), "control_input",
                                          "state"));
    }
    if (served->batching.max_batch == 0)
        return object;
    /* clang-format off */
    return json_with_member(object, "dynamic_batching", json_pack(
        "{s[] sI sb s{ss sI sb si}}",
        "preferred_batch_size",
        "max_queue_delay_microseconds", (json_int_t)(served->batching.delay_ns / NS_PER_US),
        "preserve_ordering", false,
        "default_queue_policy",
            "timeout_action", "REJECT",
            "default_timeout_microseconds", (json_int_t)(config->queue_timeout_ns / NS_PER_US),
            "allow_timeout_override", true,
            "max_queue_size", max_queue_of(served->name, self->api->settings, config)));
    /* clang-format on */
}

void handle_model_config(const call *self)
{
    const served_model *served = self->served;
    if (!served->ready) {
        call_fail_not_ready(self);
        return;
    }
    const model_config *config = &served->config;
    const nns_model_info *model = model_config_shown(config, nns_model_describe(served->model));
    bool is_onnx = strcmp(model->format, "onnx") == 0;
    int max_batch_size = max_batch_size_of(served);
    bool has_batch = max_batch_size > 0;
    /* clang-format off */
    json_t *described = json_pack(
        "{so ss ss so si so so s[] s[] s[{so ss si s[]}] so so s[]}",
        "name", json_of_text(served->name),
        "platform", is_onnx ? "onnxruntime_onnx" : model->format,
        "backend", is_onnx ? "onnxruntime" : model->format,
        "version_policy", version_policy(config),
        "max_batch_size", max_batch_size,
        "input", describe_tensors(model->inputs, model->input_count, &config->inputs, true, has_batch),
        "output", describe_tensors(model->outputs, model->output_count, &config->outputs, false,
                                   has_batch),
        "batch_input",
        "batch_output",
        "instance_group", "name", json_of_text(served->name), "kind", "KIND_CPU",
            "count", nns_engine_settings(self->api->engine).threads, "gpus",
        "default_model_filename", json_of_file_name(config->model_filename),
        "parameters", parameters(config),
        "model_warmup");
    /* clang-format on */
    call_reply_json(self, with_scheduler(described, self, model));
}
