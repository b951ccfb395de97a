#include "service/batching.h"

nns_status batching_prepare(batching *self, nns_engine *engine, nns_model *model, const char *name,
                            const settings *chosen, const model_config *config, nns_error *err)
{
    (void)engine;
    (void)model;
    (void)name;
    (void)chosen;
    (void)config;
    (void)err;
    *self = (batching){0};
    return NNS_OK;
}
