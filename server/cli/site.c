#include "cli/site.h"

#include "service/discover.h"
#include "util/fail.h"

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

static nns_status find_models(const invocation *given, repository *models, nns_error *err)
{
    for (size_t i = 0; i < given->model_count; i++)
        TRY(discover_argument(models, given->models[i], err));
    return given->settings.models ? discover_folder(models, given->settings.models, err) : NNS_OK;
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
    nns_status status = find_models(given, &self.models, err);
    if (status == NNS_OK)
        status = function(&self, err);
    repository_free(&self.models);
    uv_loop_close(&self.loop);
    return status;
}
