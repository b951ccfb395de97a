/* Bodies of TensorFlow Serving's and KServe v1's :predict, whose nested lists give the shapes. */
#ifndef SERVER_CODEC_PREDICT_H
#define SERVER_CODEC_PREDICT_H

#include "codec/request.h"

/* `request` is zeroed. Release it with infer_request_free, also after a failure. */
nns_status predict_request_decode(infer_request *request, nns_engine *engine,
                                  const nns_model_info *model, const buffer *body, nns_error *err);

/* Reads one JSON value as the request's input at `index`, which is the model's `declared`. */
nns_status predict_read_input(infer_request *request, size_t index, nns_engine *engine,
                              const nns_tensor_info *declared, json_span value, nns_error *err);

nns_status predict_response_encode(const infer_response *response, buffer *out, nns_error *err);

#endif
