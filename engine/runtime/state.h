/*
 * A model's graph is pure. Each variable is a hidden input and a hidden output of it, and a state
 * holds their tensors from one run to the next.
 */
#ifndef NNS_RUNTIME_STATE_H
#define NNS_RUNTIME_STATE_H

#include "runtime/model.h"

/* One allocation, with the data after the ports. */
struct nns_state {
    nns_model *model; /* retained; NULL in the model's own initial state */
    nns_port variables[];
};

/* Sets the model's `initial_state`, from its described graph, which must still have its weights. */
nns_status nns_state_compute_initial(nns_model *model, nns_error *err);

/* Copies a tensor for each variable. */
nns_status nns_state_create(nns_model *model, const nns_named_tensor *variables, nns_state **state,
                            nns_error *err);

#endif
