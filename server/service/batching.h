/* A model's terms of queueing and batching, from its section, its config.pbtxt and the settings. */
#ifndef SERVER_SERVICE_BATCHING_H
#define SERVER_SERVICE_BATCHING_H

#include "service/model_config.h"
#include "settings/settings.h"

/* Plain data. Zeroed, batching is off. */
typedef struct batching {
    int max_batch;
    uint64_t delay_ns;
} batching;

/*
 * While the model loads, outside the loop and the pool. A model that cannot be batched is logged,
 * and serves without, also if the budget has no room for the trial. Only malloc's failure fails it.
 */
nns_status batching_prepare(batching *self, nns_engine *engine, nns_model *model, const char *name,
                            const settings *chosen, const model_config *config, nns_error *err);

int max_queue_of(const char *name, const settings *chosen, const model_config *config);

#endif
