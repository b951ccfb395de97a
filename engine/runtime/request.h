/* Checks what a caller asks of a model, and puts it in the executor's terms. */
#ifndef NNS_RUNTIME_REQUEST_H
#define NNS_RUNTIME_REQUEST_H

#include "runtime/executor.h"
#include "runtime/model.h"

#include <stdalign.h>

/* A request, ready to be executed any number of times. It must stay in place. */
typedef struct nns_binding {
    nns_execution execution;
    nns_region region;
    nns_region *converted;  /* holds the inputs that had to be quantized */
    nns_reading *rereading; /* if the request needs values that the model's program has erased */
    alignas(16) char region_start[2048];
} nns_binding;

/* With `probes`, the observer is shown every value. Unbind even if this fails. */
nns_status nns_bind(nns_binding *binding, nns_model *model, const nns_request *request, bool probes,
                    nns_error *err);
void nns_unbind(nns_binding *binding);

/* What open dimensions count as. A batch is 1. */
typedef struct nns_trial {
    int64_t side;             /* in an input of four axes */
    int64_t length;           /* in any other */
    bool first_open_is_batch; /* wherever it lies, as in a recurrent state; else only axis 0 is */
} nns_trial;

/*
 * A tensor without data for each of the model's inputs: as `shapes` gives it, or else as declared,
 * with open dimensions filled in. `assumed` marks the inputs that needed that.
 */
nns_status nns_model_input_shapes(const nns_model *model, const nns_named_shape *shapes,
                                  size_t shape_count, const nns_trial *trial,
                                  nns_named_tensor *inputs, bool *assumed, nns_error *err);

#endif
