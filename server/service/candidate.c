#include "service/candidate.h"

#include "service/batch_trial.h"
#include "service/model_labels.h"
#include "service/warm_up.h"
#include "util/fail.h"
#include "util/log.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static nns_status check_cancelled(const candidate *self, nns_error *err)
{
    return atomic_load(self->cancelled) ? nns_fail(err, NNS_CANCELLED, "the server is stopping")
                                        : NNS_OK;
}

static nns_status watch(candidate *self, const char *path, nns_error *err)
{
    TRY(check_cancelled(self, err));
    TRY(file_set_add(self->watched, path, err));
    return file_set_add(&self->files, path, err);
}

static nns_status note_file(void *context, const char *path, nns_error *err)
{
    candidate *self = context;
    TRY(watch(self, path, err));
    return file_set_add(&self->read, path, err);
}

static nns_status find_part(void *context, const char *name, nns_model **part, nns_error *err)
{
    candidate *self = context;
    return self->find_part(self, name, part, err);
}

static nns_status read_config(candidate *self, nns_error *err)
{
    const finding *found = self->found;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" MODEL_CONFIG_FILE, found->folder);
    TRY(watch(self, found->folder, err));
    TRY(file_set_add(&self->read, path, err));

    nns_status status = model_config_read(&self->config, found->folder, err);
    if (status == NNS_OK && !model_config_serves(&self->config, found->version, 0))
        status = nns_fail(err, NNS_BAD_MODEL,
                          "the version_policy of " MODEL_CONFIG_FILE " names no version here");
    if (status != NNS_BAD_MODEL || !self->may_ignore_config)
        return status;
    model_config_free(&self->config);
    nns_fail(&self->config.fault, status, "%s; the file is ignored", err->message);
    log_warning("model '%s' version %s: %s", found->name, found->version,
                self->config.fault.message);
    return NNS_OK;
}

static nns_status read_files(candidate *self, nns_error *err)
{
    const finding *found = self->found;
    TRY(watch(self, found->path, err));
    if (found->folder)
        TRY(read_config(self, err));
    char *path = model_config_locate(&self->config, found->path);
    if (!path)
        return fail_no_memory(err);
    nns_load_options options = {note_file, find_part, self};
    nns_status status = nns_model_load_with(self->engine, path, &options, &self->model, err);
    free(path);
    return status;
}

/*
 * A model that fails the trial serves unbatched, also if the budget has no room for the trial. But
 * a budget that traffic has filled for a moment must not end the batching that helps to empty it.
 */
static nns_status settle_batching(candidate *self, nns_error *err)
{
    batching wanted = batching_of(self->found->name, self->settings, &self->config);
    if (wanted.max_batch == 0)
        return NNS_OK;
    nns_status status = batch_trial_run(self->engine, self->model, self->cancelled, err);
    TRY(check_cancelled(self, err));
    if (status == NNS_NO_MEMORY && (err->refused_bytes == 0 || self->was_batched))
        return nns_fail_within(err, "trying a batch");
    if (status == NNS_OK)
        self->batching = wanted;
    else
        log_warning("model '%s': batching is refused, so requests run one by one: %s",
                    self->found->name, err->message);
    return NNS_OK;
}

static nns_status prepare(candidate *self, nns_error *err)
{
    nns_status status = read_files(self, err);
    TRY(check_cancelled(self, err));
    if (file_set_look(&self->read).visible != self->read.stamp.visible)
        return nns_fail(err, NNS_CHANGED, "its files changed while they were read");
    TRY(status);
    TRY(nns_model_check_runnable(self->model, err));
    TRY(model_config_fit(&self->config, self->found->name, self->found->version,
                         nns_model_describe(self->model), err));
    signature *fitted = self->config.signature;
    TRY(model_labels_read(fitted, &self->config, self->found, note_file, self, err));
    TRY(parts_pass_labels(self->models, &fitted->shown, &fitted->labels, err));
    return settle_batching(self, err);
}

nns_status candidate_build(candidate *self, nns_error *err)
{
    nns_status status = prepare(self, err);
    if (status != NNS_OK) {
        model_config_free(&self->config);
        if (status != NNS_UNSUPPORTED) {
            nns_model_release(self->model);
            self->model = NULL;
        }
        return status;
    }
    /* Some good models refuse made-up input, so a failure here only warns. */
    nns_error failure;
    status = warm_up(self->engine, self->model, self->predecessor, self->cancelled, &failure);
    TRY(check_cancelled(self, err));
    if (status != NNS_OK)
        log_warning("model '%s' version %s: the warm-up on made-up input failed: %s",
                    self->found->name, self->found->version, failure.message);
    return NNS_OK;
}

void candidate_free(candidate *self)
{
    file_set_free(&self->files);
    file_set_free(&self->read);
    sought_parts_free(&self->parts);
    model_config_free(&self->config);
    nns_model_release(self->model);
}
