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

/* What is asked for. The model has yet to pass its trial. */
batching batching_of(const char *name, const settings *chosen, const model_config *config);

int max_queue_of(const char *name, const settings *chosen, const model_config *config);

#endif
