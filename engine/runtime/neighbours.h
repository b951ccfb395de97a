/* Where nobody serves a network's parts, they are loaded from beside its folder, each once. */
#ifndef NNS_RUNTIME_NEIGHBOURS_H
#define NNS_RUNTIME_NEIGHBOURS_H

#include <nnservd.h>

/* As nns_model_load_with, for options that find no parts. */
nns_status nns_load_among_neighbours(nns_engine *engine, const char *path,
                                     const nns_load_options *options, nns_model **model,
                                     nns_error *err);

#endif
