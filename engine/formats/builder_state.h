/* Variables, which keep their value from one run to the next. See runtime/state.h. */
#ifndef NNS_FORMATS_BUILDER_STATE_H
#define NNS_FORMATS_BUILDER_STATE_H

#include "formats/builder.h"

/* By the end of the build the loader has set both, to values of the model's own net. */
typedef struct nns_variable {
    nns_value *current; /* at first, what the last run left */
    nns_value *initial; /* it must depend on no input */
    nns_value *stored;
} nns_variable;

/* A hidden input and output of the model. The input is bound to `declared`, if that is given. */
nns_variable *nns_builder_add_variable(nns_builder *b, const nns_tensor_info *declared);

/* Adds a body that always runs to the layer that is being emitted, and returns its results. */
nns_value **nns_builder_emit_body(nns_builder *b, const nns_net *body);

/* As nns_builder_add_constant, but every body can read it, so that it can be made once. */
nns_value *nns_builder_add_shared_constant(nns_builder *b, nns_dtype dtype, const nns_shape *shape);

/* For nns_builder_finish: puts the variables after the model's own inputs and outputs. */
nns_status nns_builder_declare_variables(nns_builder *b);

#endif
