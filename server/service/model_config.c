#include "service/model_config.h"

#include <stdlib.h>

nns_status model_config_read(model_config *self, const char *folder, nns_error *err)
{
    (void)folder;
    (void)err;
    *self = (model_config){0};
    return NNS_OK;
}

void model_config_free(model_config *self)
{
    free(self->model_filename);
    free(self->ignored);
    *self = (model_config){0};
}

bool model_config_serves(const model_config *self, const char *version, size_t newer_count)
{
    (void)self;
    (void)version;
    (void)newer_count;
    return true;
}

nns_status model_config_check(const model_config *self, const nns_model_info *model, nns_error *err)
{
    (void)self;
    (void)model;
    (void)err;
    return NNS_OK;
}
