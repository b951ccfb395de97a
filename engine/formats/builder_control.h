#ifndef NNS_FORMATS_BUILDER_CONTROL_H
#define NNS_FORMATS_BUILDER_CONTROL_H

#include "formats/builder.h"

/* As nns_op_create, for any emitted operator: a branch or a loop gains what its bodies capture. */
nns_status nns_builder_create_op(nns_builder *b, const nns_op *description, nns_op **op);

#endif
