/* What the clients of TensorFlow Serving and KServe v1 ask before they predict. */
#include "api/call.h"

#include "codec/file_input.h"

#include <stdio.h>
#include <string.h>

static const char *state_of(const served_model *served)
{
    if (served->ready)
        return "AVAILABLE";
    return served->loading ? "LOADING" : served->is_leaving ? "UNLOADING" : "END";
}

static json_t *version_status(const served_model *served)
{
    bool has_failed = !served->ready && !served->loading && !served_is_withdrawn(served);
    return json_pack("{ss ss s{ss so}}", "version", served->version, "state", state_of(served),
                     "status", "error_code", has_failed ? "UNKNOWN" : "OK", "error_message",
                     json_of_text(has_failed ? served->why_not_ready.message : ""));
}

/* Each kind of client finds its own members. */
void handle_v1_status(const call *self)
{
    const char *name = self->served->name;
    json_t *versions = json_array();
    for (const served_model *served = repository_first_version(self->api->models, name); served;
         served = served_next_version(served)) {
        if (!self->names_version || served == self->served)
            versions = json_with_item(versions, version_status(served));
    }
    call_reply_json(self, json_pack("{so so sb}", "model_version_status", versions, "name",
                                    json_of_text(name), "ready", self->served->ready));
}

void handle_v1_list(const call *self)
{
    json_t *names = json_array();
    const char *last = "";
    for (const served_model *served = TAILQ_FIRST(self->api->models); served;
         served = TAILQ_NEXT(served, link)) {
        if (served->ready && strcmp(served->name, last) != 0) {
            last = served->name;
            names = json_with_item(names, json_of_text(last));
        }
    }
    call_reply_json(self, json_pack("{so}", "models", names));
}

static const char *type_name(const nns_tensor_info *info)
{
    static const char *const renamed[] = {
        [NNS_DTYPE_UNKNOWN] = "INVALID", [NNS_FP16] = "HALF",
        [NNS_BF16] = "BFLOAT16",         [NNS_FP32] = "FLOAT",
        [NNS_FP64] = "DOUBLE",
    };
    if (info->is_file)
        return "STRING";
    return renamed[info->dtype] ? renamed[info->dtype] : nns_dtype_name(info->dtype);
}

/* Protobuf's JSON has 64-bit integers as strings. */
static json_t *tensor_shape(nns_shape shape)
{
    json_t *dims = json_array();
    for (int i = 0; i < shape.rank; i++) {
        char size[24];
        snprintf(size, sizeof size, "%lld", (long long)shape.dims[i]);
        dims = json_with_item(dims, json_pack("{ss ss}", "size", size, "name", ""));
    }
    return json_pack("{so sb}", "dim", dims, "unknown_rank", shape.rank < 0);
}

static json_t *tensor_map(const nns_tensor_info *infos, size_t count)
{
    json_t *map = json_object();
    for (const nns_tensor_info *info = infos; info < infos + count; info++) {
        json_t *shape = tensor_shape(info->is_file ? FILE_SHAPE : info->shape);
        map = json_with_member(map, info->name,
                               json_pack("{ss+ so so}", "dtype", "DT_", type_name(info),
                                         "tensor_shape", shape, "name", json_of_text(info->name)));
    }
    return map;
}

void handle_v1_metadata(const call *self)
{
    const served_model *served = self->served;
    if (!served->ready) {
        call_fail_not_ready(self);
        return;
    }
    const nns_model_info *model = &served->config.signature->shown;
    /* clang-format off */
    call_reply_json(self, json_pack(
        "{s{so ss ss} s{s{s{s{so so ss}}}}}",
        "model_spec",
            "name", json_of_text(served->name), "signature_name", "", "version", served->version,
        "metadata", "signature_def", "signature_def", "serving_default",
            "inputs", tensor_map(model->inputs, model->input_count),
            "outputs", tensor_map(model->outputs, model->output_count),
            "method_name", "tensorflow/serving/predict"));
    /* clang-format on */
}
