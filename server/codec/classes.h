/* Answers with an output's best classes and their labels: `top`, and Triton's `classification`. */
#ifndef SERVER_CODEC_CLASSES_H
#define SERVER_CODEC_CLASSES_H

#include "codec/request.h"

/* Has a decoded request ask for the `top` classes of one output. `labels` may be NULL. */
nns_status classes_ask_for_top(infer_request *request, size_t top, const nns_model_info *model,
                               const label_sets *labels, nns_error *err);

nns_status classes_write_top(const infer_response *response, buffer *out, nns_error *err);

/* Writes the elements that stand for an output, in its form: binary, or JSON without brackets. */
nns_status classes_write_strings(const infer_response *response, size_t output, buffer *out,
                                 nns_shape *shape, nns_error *err);

#endif
