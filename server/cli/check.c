#include "access/access.h"
#include "cli/site.h"
#include "util/fail.h"
#include "util/text.h"

#include <stdio.h>

typedef struct checking {
    loader_order order;
    loader *loader;
} checking;

static void report_ready(const served_model *served)
{
    buffer name = {0};
    text_append_printable(&name, served->name);
    printf("model '%s' version %s is ready\n", buffer_text(&name), served->version);
    buffer_free(&name);
}

static void on_loaded(loader_order *order)
{
    loader_stop(CONTAINER_OF(order, checking, order)->loader, NULL, NULL);
}

static nns_status check(site *self, nns_error *err)
{
    if (repository_count(&self->models) == 0 && self->settings->models)
        return nns_fail(err, NNS_NOT_FOUND, "%s holds no model", self->settings->models);
    TRY(access_check(self->settings, err));
    setlinebuf(stdout); /* in one log, its lines keep their place among the errors */
    puts("the settings are valid");

    site_warn_of_idle_settings(self);

    checking all = {.order = {.kind = ORDER_START, .done = on_loaded}};
    self->loading.on_ready = report_ready;
    nns_status status = loader_start(&self->loop, &self->loading, &all.loader, err);
    if (status == NNS_OK)
        loader_submit(all.loader, &all.order);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    if (status != NNS_OK)
        return status;

    size_t count = repository_count(&self->models);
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
