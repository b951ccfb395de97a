/* Loads and warms the repository's models, one after another, off the loop and outside the pool. */
#ifndef SERVER_SERVICE_LOADER_H
#define SERVER_SERVICE_LOADER_H

#include "service/repository.h"

#include <stdatomic.h>

typedef struct loader {
    nns_engine *engine;
    const settings *settings;
    /* Both are called on the loop. `on_model` comes once a model is in place, ready or not. */
    void (*on_model)(struct loader *loader, const served_model *served);
    void (*on_end)(struct loader *loader); /* optional */

    /* The loader's own. */
    uv_work_t work;
    atomic_bool cancelled;
    served_model *current;
    nns_model *model; /* built aside, until the loop puts it in place */
    batching batching;
    nns_error outcome;
} loader;

/* Keep `self` for as long as the loop runs. */
void loader_start(loader *self, uv_loop_t *loop, repository *models);

/* Makes the model that is now loading the last. */
void loader_cancel(loader *self);

/* Logs the file and the cause, for a model that is not ready. */
void loader_log_failure(const served_model *served);

#endif
