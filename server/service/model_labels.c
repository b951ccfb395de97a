#include "service/model_labels.h"

#include "codec/tensor_names.h"
#include "util/fail.h"
#include "util/log.h"
#include "util/whole_file.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct search {
    const finding *found;
    const char *folders[2]; /* the nearer first; NULL for none */
    nns_file_note *note;
    void *context;
    label_sets *sets;
} search;

/* NNS_NOT_FOUND if there is none. */
static nns_status read_set(const char *path, label_set *set, nns_error *err)
{
    buffer contents = {0};
    int failure = whole_file_read_regular(path, LABELS_MAX_BYTES, &contents);
    nns_status status;
    if (failure == ENOENT)
        status = nns_fail(err, NNS_NOT_FOUND, "it is missing");
    else if (failure == ENOMEM)
        status = fail_no_memory(err);
    else if (failure == WHOLE_FILE_IRREGULAR || contents.size > LABELS_MAX_BYTES)
        status =
            nns_fail(err, NNS_BAD_MODEL, "expected a file of at most %d bytes", LABELS_MAX_BYTES);
    else if (failure)
        status = nns_fail(err, NNS_BAD_MODEL, "cannot read it: %s", strerrordesc_np(failure));
    else
        status = label_set_parse(set, &contents, err);
    buffer_free(&contents);
    return status;
}

static nns_status read_nearest(const search *self, const char *name, label_set *set, nns_error *err)
{
    nns_status status = nns_fail(err, NNS_NOT_FOUND, "it is missing");
    for (size_t i = 0; i < COUNT_OF(self->folders) && status == NNS_NOT_FOUND; i++) {
        char path[PATH_MAX];
        if (!self->folders[i] ||
            snprintf(path, sizeof path, "%s/%s", self->folders[i], name) >= PATH_MAX)
            continue;
        if (self->note)
            TRY(self->note(self->context, path, err));
        status = read_set(path, set, err);
    }
    return status;
}

static nns_status add_set(const search *self, const char *name, const char *output, nns_error *err)
{
    label_set set = {.output = output};
    nns_status status = read_nearest(self, name, &set, err);
    if (status == NNS_NOT_FOUND && !output)
        return NNS_OK;
    if (status == NNS_BAD_MODEL || status == NNS_NOT_FOUND) {
        nns_fail(&set.fault, status, "%s: %s", label_set_source(&set), err->message);
        log_warning("model '%s' version %s: %s: %s; serving without these labels",
                    self->found->name, self->found->version, name, err->message);
    } else {
        TRY(status);
    }
    self->sets->items[self->sets->count++] = set;
    return NNS_OK;
}

/* A loose file shares its folder with other models, unless its name says that it needs none. */
static bool is_named_by_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return fnmatch("@(net.json|model.*)", slash ? slash + 1 : path, FNM_EXTMATCH) == 0;
}

nns_status model_labels_read(signature *shown, const model_config *config, const finding *found,
                             nns_file_note *note, void *context, nns_error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", found->path);
    search self = {found, {path, found->folder}, note, context, &shown->labels};
    if (!found->folder)
        self.folders[0] = is_named_by_folder(path) ? dirname(path) : NULL;

    const nns_model_info *model = &shown->shown;
    shown->labels.items = calloc(config->outputs.count + 1, sizeof *shown->labels.items);
    if (!shown->labels.items)
        return fail_no_memory(err);
    for (size_t i = 0; i < config->outputs.count; i++) {
        const config_tensor *listed = &config->outputs.items[i];
        const nns_tensor_info *output =
            tensor_named(model->outputs, model->output_count, listed->name);
        if (output && listed->has_labels)
            TRY(add_set(&self, listed->label_filename, output->name, err));
    }
    return add_set(&self, LABELS_FILE, NULL, err);
}

/* Of a config.pbtxt, a command takes only the names of the labels' files. */
static nns_status read_own_labels(const finding *found, const nns_model *model, signature **read,
                                  nns_error *err)
{
    model_config none = {0}, listed = {0};
    nns_status status = found->folder ? model_config_read(&listed, found->folder, err) : NNS_OK;
    if (status != NNS_OK)
        model_config_free(&listed);
    if (status != NNS_NO_MEMORY)
        status =
            model_config_fit(&none, found->name, found->version, nns_model_describe(model), err);
    if (status == NNS_OK)
        status = model_labels_read(none.signature, &listed, found, NULL, NULL, err);
    *read = signature_retain(none.signature);
    model_config_free(&none);
    model_config_free(&listed);
    return status;
}

nns_status model_labels_read_unserved(const finding *found, const nns_model *model,
                                      signature **read, nns_error *err)
{
    const nns_model_info *info = nns_model_describe(model);
    nns_status status = read_own_labels(found, model, read, err);
    for (size_t i = 0; status == NNS_OK && i < info->part_count; i++) {
        findings part = {0};
        signature *of_part = NULL;
        status = discover_part(&part, &info->parts[i], err);
        if (status == NNS_OK)
            status = model_labels_read_unserved(part.items, info->parts[i].model, &of_part, err);
        if (status == NNS_OK)
            status = label_sets_inherit(&(*read)->labels, &of_part->labels, err);
        signature_release(of_part);
        findings_free(&part);
    }
    return status;
}
