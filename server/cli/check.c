#include "cli/site.h"
#include "service/loader.h"
#include "util/log.h"
#include "util/text.h"

#include <stdio.h>

static void report_model(loader *loading, const served_model *served)
{
    (void)loading;
    if (!served->ready) {
        loader_log_failure(served);
        return;
    }
    buffer name = {0};
    text_append_printable(&name, served->name);
    printf("model '%s' version %s is ready\n", buffer_text(&name), served->version);
    buffer_free(&name);
}

static nns_status check(site *self, nns_error *err)
{
    size_t count = repository_count(&self->models);
    if (count == 0 && self->settings->models)
        return nns_fail(err, NNS_NOT_FOUND, "%s holds no model", self->settings->models);
    setlinebuf(stdout); /* in one log, its lines keep their place among the errors */
    puts("the settings are valid");

    loader loading = {.engine = self->engine, .settings = self->settings, .on_model = report_model};
    loader_start(&loading, &self->loop, &self->models);
    uv_run(&self->loop, UV_RUN_DEFAULT);

    size_t failed = count - repository_count_ready(&self->models);
    if (failed > 0)
        return nns_fail(err, NNS_BAD_MODEL, "%zu of %zu model%s cannot be served", failed, count,
                        text_plural(count));
    return NNS_OK;
}

nns_status run_check(const invocation *given, nns_engine *engine, nns_error *err)
{
    return site_run(given, engine, check, err);
}
