/* Health and metadata, which the loop answers at once under any load. */
#include "api/call.h"

#include "codec/file_input.h"

#include <string.h>

void handle_server_metadata(const call *self)
{
    call_reply_json(self,
                    json_pack("{ss ss s[ssssssss]}", "name", "nnservd", "version", NNS_VERSION,
                              "extensions", "binary_tensor_data", "model_summary", "model_profile",
                              "sequence", "model_repository", "model_configuration", "statistics",
                              "classification"));
}

void handle_live(const call *self)
{
    call_reply_json(self, json_pack("{sb}", "live", true));
}

void handle_ready(const call *self)
{
    if (self->api->draining)
        call_fail(self, HTTP_UNAVAILABLE, "the server is not ready: it is stopping");
    else if (!self->api->loaded)
        call_fail(self, HTTP_BAD_REQUEST, "the server is not ready: models are still loading");
    else if (repository_count_ready(self->api->models) == 0)
        call_fail(self, HTTP_BAD_REQUEST, "the server is not ready: no model is");
    else
        call_reply_json(self, json_pack("{sb}", "ready", true));
}

void handle_model_ready(const call *self)
{
    if (self->served->ready)
        call_reply_json(
            self, json_pack("{so sb}", "name", json_of_text(self->served->name), "ready", true));
    else /* a probe gets 400 whatever the cause, as from Triton */
        call_fail(self, HTTP_BAD_REQUEST, "version %s is not ready: %s", self->served->version,
                  self->served->why_not_ready.message);
}

static json_t *ready_versions(const repository *models, const char *name)
{
    json_t *versions = json_array();
    for (const served_model *served = TAILQ_FIRST(models); served;
         served = TAILQ_NEXT(served, link)) {
        if (served->ready && strcmp(served->name, name) == 0)
            versions = json_with_item(versions, json_string(served->version));
    }
    return versions;
}

static json_t *declared_file(const nns_tensor_info *info)
{
    return json_pack("{so ss so}", "name", json_of_text(info->name), "datatype", FILE_DATATYPE,
                     "shape", json_of_shape(&FILE_SHAPE));
}

/* The protocol wants a list for every shape, so one of unknown rank shows as [-1]. */
static json_t *declared_tensors(const nns_tensor_info *infos, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        nns_tensor_info info = infos[i];
        if (info.shape.rank < 0)
            info.shape = (nns_shape){1, {-1}};
        list =
            json_with_item(list, info.is_file ? declared_file(&info) : json_of_tensor_info(&info));
    }
    return list;
}

void handle_model_metadata(const call *self)
{
    const served_model *served = self->served;
    if (!served->model) {
        call_fail_not_ready(self);
        return;
    }
    const nns_model_info *info =
        model_config_shown(&served->config, nns_model_describe(served->model));
    /* clang-format off */
    call_reply_json(self, json_pack(
        "{so so ss so so so*}",
        "name", json_of_text(served->name),
        "versions", ready_versions(self->api->models, served->name),
        "platform", info->format,
        "inputs", declared_tensors(info->inputs, info->input_count),
        "outputs", declared_tensors(info->outputs, info->output_count),
        "stateful", info->variable_count ? json_true() : NULL));
    /* clang-format on */
}
