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
    int depth; /* how deep the lists and networks of a net.json nest; 0 for other formats */
} nns_import;

#define NNS_NETWORK_FILE "net.json"
#define NNS_MAX_NETWORK_DEPTH 16

/* A model that a network names. It outlives the network. */
typedef struct nns_found_part {
    size_t index; /* the same for each mention of it */
    nns_model *model;
    const nns_import *import;
    const struct nns_graph *graph;
    const nns_tensor *initial_state; /* one for each variable */
} nns_found_part;

/* Embed it in the finder's own state. */
typedef struct nns_part_source {
    nns_status (*find)(struct nns_part_source *source, const char *name, nns_found_part *part,
                       nns_error *err);
} nns_part_source;

/* Resolves a model file, a Paddle prefix or a folder to the program's folder and file name. */
nns_status nns_format_locate(nns_region *region, const char *path, const char **folder,
                             const char **program, nns_error *err);

/* The path of the model that the network at `network` calls `name`, among those beside it. */
nns_status nns_format_locate_part(nns_region *region, const char *network, const char *name,
                                  const char **path, nns_error *err);

/*
 * Tells the format from the program's content, and loads it. The result lives in `region` and
 * keeps nothing of the file's descriptors. The same bytes always give the same net.
 */
nns_status nns_format_import(nns_region *region, nns_files *files, const char *program,
                             nns_part_source *parts, nns_import *import, nns_error *err);

#endif
