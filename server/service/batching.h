/* Dynamic batching: whether a model may have it, and on what terms. */
#ifndef SERVER_SERVICE_BATCHING_H
#define SERVER_SERVICE_BATCHING_H

#include "service/model_config.h"
#include "settings/settings.h"

/* Plain data. Zeroed, batching is off. */
typedef struct batching {
    int max_batch;
    uint64_t delay_ns;
} batching;

/* While the model loads, outside the loop and the pool. A failure keeps it from being ready. */
nns_status batching_prepare(batching *self, nns_engine *engine, nns_model *model, const char *name,
                            const settings *chosen, const model_config *config, nns_error *err);

#endif
