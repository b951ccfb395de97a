/* Model files end here: every format becomes a net and a layer table. */
#ifndef NNS_FORMATS_FORMATS_H
#define NNS_FORMATS_FORMATS_H

#include "base/files.h"
#include "ir/layer.h"
#include "ir/net.h"

typedef struct nns_import {
    const char *format;
    /*
     * Complete. Its inputs and outputs match those below by position. The variables follow: as
     * inputs; as outputs with their next values; and as outputs again with their initial values.
     */
    const nns_net *net;
    const nns_tensor_info *inputs;
    size_t input_count;
    const nns_tensor_info *outputs;
    size_t output_count;
    size_t variable_count;
    bool dims_are_hints; /* so a request may differ from an input's fixed dimensions */
    bool ties_away;      /* how the format quantizes: see ops/quantize.h */
    const nns_layer *const *layers;
    size_t layer_count;
} nns_import;

/* Resolves a model file, a Paddle prefix or a folder to the program's folder and file name. */
nns_status nns_format_locate(nns_region *region, const char *path, const char **folder,
                             const char **program, nns_error *err);

/*
 * Tells the format from the program's content, and loads it. The result lives in `region` and
 * keeps nothing of the file's descriptors. The same bytes always give the same net.
 */
nns_status nns_format_import(nns_region *region, nns_files *files, const char *program,
                             nns_import *import, nns_error *err);

#endif
