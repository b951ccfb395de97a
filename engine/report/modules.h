/* Which module of the original network each layer came from. */
#ifndef NNS_REPORT_MODULES_H
#define NNS_REPORT_MODULES_H

#include "formats/formats.h"

/* A path keeps this many of its parts. */
#define NNS_MAX_MODULE_DEPTH 16

/* Maps the name of each value that a layer writes to that layer's index. */
nns_status nns_index_writers(const nns_import *import, nns_region *region, nns_names *writers,
                             nns_error *err);

/* NNS_NONE if no layer writes the operand. */
int nns_writer_of(const nns_names *writers, const nns_layer_operand *operand);

/* For each layer a path such as "encoder/layer.0/attention", or NULL. They are made in `region`. */
nns_status nns_find_modules(const nns_import *import, nns_region *region, const char ***paths,
                            nns_error *err);

#endif
