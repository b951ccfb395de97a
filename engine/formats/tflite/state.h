/* Variables of both kinds: resources, and tensors that are marked as such. */
#ifndef NNS_FORMATS_TFLITE_STATE_H
#define NNS_FORMATS_TFLITE_STATE_H

#include "formats/tflite/lowering.h"

/* Around the lowering of the model's own subgraph. The first fills the loader's `variables`. */
void nns_tflite_begin_state(nns_tflite_loader *loader);
void nns_tflite_end_state(nns_tflite_loader *loader);

/* A constant of that tensor's type and shape, filled with its zero point. */
nns_value *nns_tflite_real_zeros(nns_tflite_loader *loader, const nns_tflite_tensor *like);

/* Where a variable tensor's value is held; NULL for any other. */
nns_value **nns_tflite_variable_of(nns_tflite_loader *loader, const nns_tflite_tensor *tensor);

/* After a refusal, which drops what was emitted: no variable holds any of that. */
void nns_tflite_forget_emitted(nns_tflite_loader *loader);

/* If that input is a variable tensor, it holds these elements from now on, in its own shape. */
void nns_tflite_update_variable(nns_tflite_lowering *l, size_t index, nns_value *next);

#endif
