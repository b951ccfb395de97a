/* The files of a Triton repository: the config.pbtxt, and the model that it names. */
#include "service/model_config.h"

#include "util/fail.h"
#include "util/whole_file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_FILENAME "model.onnx"

static bool join(char path[static PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool holds(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return join(path, folder, name) && access(path, F_OK) == 0;
}

/* The field that asks for a back end whose files are never ours, or NULL. */
static const proto_field *foreign_back_end(const model_config *self)
{
    static const char *const ours[] = {"",       "onnxruntime",  "onnxruntime_onnx",
                                       "paddle", "armnn_tflite", "tflite"};
    const proto_field *named[] = {proto_first(self->root, "backend"),
                                  proto_first(self->root, "platform")};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        bool is_ours = !named[i];
        for (size_t k = 0; !is_ours && k < COUNT_OF(ours); k++)
            is_ours = strcmp(named[i]->text, ours[k]) == 0;
        if (!is_ours)
            return named[i];
    }
    return NULL;
}

static nns_status refuse_back_end(const proto_field *field, nns_error *err)
{
    if (strcmp(field->text, "ensemble") == 0)
        proto_fail(field, err, "an ensemble is not served; call the models of its steps in turn");
    else
        proto_fail(field, err, "\"%.60s\" is not served; expected an ONNX, TFLite or Paddle model",
                   field->text);
    err->status = NNS_UNSUPPORTED;
    return nns_fail_within(err, MODEL_CONFIG_FILE);
}

static bool holds_model_of_ours(const char *folder)
{
    return nns_model_is_at(folder) || holds(folder, DEFAULT_FILENAME);
}

/* Whether the file names one that is there, and that may be ours. */
static bool holds_named(const model_config *self, const char *folder)
{
    const char *name = self->model_filename;
    return name && (!foreign_back_end(self) || nns_model_is_at(name)) && holds(folder, name);
}

/* In the folder, or in one within it. */
static bool finds_model(const model_config *self, const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return true; /* it may, and loading will tell */
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(entries));) {
        char path[PATH_MAX];
        if (strcmp(entry->d_name, "..") != 0 && join(path, folder, entry->d_name))
            found = holds_named(self, path) || holds_model_of_ours(path);
    }
    closedir(entries);
    return found;
}

static nns_status fail_to_read(int failure, nns_error *err)
{
    if (failure == ENOMEM)
        return fail_no_memory(err);
    if (failure == WHOLE_FILE_IRREGULAR)
        return nns_fail(err, NNS_BAD_MODEL, "expected " MODEL_CONFIG_FILE " to be a file");
    /* Only a cause that lasts is the file's own fault. */
    return nns_fail(err, failure == EACCES || failure == ELOOP ? NNS_BAD_MODEL : NNS_INTERNAL,
                    "cannot read " MODEL_CONFIG_FILE ": %s", strerrordesc_np(failure));
}

nns_status model_config_read(model_config *self, const char *folder, nns_error *err)
{
    *self = (model_config){0};
    char path[PATH_MAX];
    if (!join(path, folder, MODEL_CONFIG_FILE))
        return NNS_OK;
    buffer text = {0};
    int failure = whole_file_read_regular(path, TEXT_PROTO_MAX_BYTES, &text);
    if (failure == ENOENT) {
        buffer_free(&text);
        return NNS_OK;
    }
    nns_status status = failure ? fail_to_read(failure, err)
                                : model_config_parse(self, buffer_text(&text), text.size, err);
    buffer_free(&text);
    TRY(status);
    const proto_field *foreign = foreign_back_end(self);
    return foreign && !finds_model(self, folder) ? refuse_back_end(foreign, err) : NNS_OK;
}

/* A model of ours is served whatever the file asks for, and the warning then names that field. */
char *model_config_locate(model_config *self, const char *path)
{
    if (self->model_filename && !holds_named(self, path) && holds_model_of_ours(path)) {
        proto_first(self->root, "default_model_filename")->taken = false;
        self->model_filename = NULL;
    }
    const char *name = self->model_filename ? self->model_filename : DEFAULT_FILENAME;
    char named[PATH_MAX];
    bool is_named = (self->model_filename || holds(path, name)) && join(named, path, name);
    return strdup(is_named ? named : path);
}
