#include "service/model_labels.h"

#include "codec/tensor_names.h"
#include "util/fail.h"
#include "util/log.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct search {
    const finding *found;
    const char *folders[2]; /* the nearer first; NULL for none */
    nns_file_note *note;
    void *context;
    label_sets *sets;
} search;

static nns_status fail_to_read(nns_error *err)
{
    return errno == ENOMEM ? fail_no_memory(err)
                           : nns_fail(err, NNS_BAD_MODEL, "cannot read it: %m");
}

/* NNS_NOT_FOUND if there is none. */
static nns_status read_whole(const char *path, buffer *contents, nns_error *err)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return errno == ENOENT || errno == ENOTDIR ? nns_fail(err, NNS_NOT_FOUND, "it is missing")
                                                   : fail_to_read(err);
    if (!S_ISREG(about.st_mode) || about.st_size > LABELS_MAX_BYTES)
        return nns_fail(err, NNS_BAD_MODEL, "expected a file of at most %d bytes",
                        LABELS_MAX_BYTES);
    char *room = buffer_reserve(contents, (size_t)about.st_size);
    if (!room)
        return fail_no_memory(err);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_to_read(err);
    buffer_commit(contents, fread(room, 1, (size_t)about.st_size, file));
    nns_status status = ferror(file) ? fail_to_read(err) : NNS_OK;
    fclose(file);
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
        buffer contents = {0};
        status = read_whole(path, &contents, err);
        if (status == NNS_OK)
            status = label_set_parse(set, &contents, err);
        buffer_free(&contents);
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
