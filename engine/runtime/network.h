/* Gives the loader of a composed network the models that it names, and holds on to them. */
#ifndef NNS_RUNTIME_NETWORK_H
#define NNS_RUNTIME_NETWORK_H

#include "runtime/model.h"

/* Imports the model's files, of any format. Without `options` it finds no new parts. */
nns_status nns_model_import(nns_model *model, nns_reading *reading, const nns_load_options *options,
                            nns_error *err);

void nns_model_release_parts(nns_model *model);

#endif
