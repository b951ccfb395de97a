/* What `serve` and `check` both start from: a loop, and the models that the user named. */
#ifndef SERVER_CLI_SITE_H
#define SERVER_CLI_SITE_H

#include "cli/command.h"
#include "service/file_set.h"
#include "service/loader.h"

typedef struct site {
    const settings *settings;
    file_set settings_file; /* as it was at the start; empty without one */
    nns_engine *engine;
    uv_loop_t loop;
    repository models;      /* found, not yet loaded */
    loader_options loading; /* all but its `sequences` and `on_ready` */
} site;

/* Sets up a site for `function`, which must leave the loop with nothing to do. */
nns_status site_run(const invocation *given, nns_engine *engine,
                    nns_status (*function)(site *self, nns_error *err), nns_error *err);

/* Of settings that have no effect. */
void site_warn_of_idle_settings(const site *self);

#endif
