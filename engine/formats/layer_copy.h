/* Deep copies for the layer table, which outlives the file's descriptors. */
#ifndef NNS_FORMATS_LAYER_COPY_H
#define NNS_FORMATS_LAYER_COPY_H

#include "formats/builder.h"

/* Gives a layer the draft's type, attributes and refusal, but no name or operands yet. */
nns_status nns_layer_copy_draft(nns_region *region, const nns_layer_draft *draft, nns_layer *layer,
                                nns_error *err);

nns_status nns_layer_copy_operand(nns_region *region, const nns_tensor_info *declared,
                                  const char *value, nns_layer_operand *operand, nns_error *err);

#endif
