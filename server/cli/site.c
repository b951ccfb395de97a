#include "cli/site.h"

#include "util/log.h"

#include <sys/resource.h>

/* Each connection takes a descriptor, and each model keeps its files open. */
static void raise_open_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

void site_warn_of_idle_settings(const site *self)
{
    settings_warn_of_mistaken_variables();
    if (file_set_look(&self->settings_file).visible != self->settings_file.stamp.visible)
        log_warning("the settings file has changed, but only a restart reads it again");
    for (size_t i = 0; i < self->settings->section_count; i++) {
        const model_section *section = &self->settings->sections[i];
        if (!repository_find(&self->models, section->name, NULL))
            log_warning("the section [model %s] in line %d of the settings names no model%s",
                        section->name, section->line,
                        repository_nearest(&self->models, section->name).hint);
    }
}

nns_status site_run(const invocation *given, nns_engine *engine,
                    nns_status (*function)(site *self, nns_error *err), nns_error *err)
{
    raise_open_file_limit();
    site self = {.settings = &given->settings, .engine = engine};
    int failure = uv_loop_init(&self.loop);
    if (failure)
        return nns_fail(err, NNS_INTERNAL, "cannot start the event loop: %s", uv_strerror(failure));

    repository_init(&self.models);
    self.loading = (loader_options){.engine = engine,
                                    .settings = self.settings,
                                    .arguments = given->models,
                                    .argument_count = given->model_count,
                                    .models = &self.models};
    nns_status status = rescan_prepare(&self.loading, err);
    if (status == NNS_OK && given->config)
        status = file_set_add(&self.settings_file, given->config, err);
    if (status == NNS_OK)
        status = function(&self, err);
    file_set_free(&self.settings_file);
    repository_free(&self.models);
    uv_loop_close(&self.loop);
    return status;
}
