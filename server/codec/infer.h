/* Infer bodies of the Open Inference Protocol, with its binary tensor extension. */
#ifndef SERVER_CODEC_INFER_H
#define SERVER_CODEC_INFER_H

#include "codec/request.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "binary tensors are little-endian, and are used as they come"
#endif

/* Says how many bytes of a body are JSON, when raw tensors follow them. */
#define INFER_JSON_SIZE_HEADER "Inference-Header-Content-Length"

/*
 * `json_size` is the value of INFER_JSON_SIZE_HEADER, or NULL. Release `self` with
 * infer_request_free, also after a failure.
 */
nns_status infer_request_decode(infer_request *self, nns_engine *engine,
                                const nns_model_info *model, const buffer *body,
                                const char *json_size, nns_error *err);

/* Sets `json_size` to the value for INFER_JSON_SIZE_HEADER, or to 0 if all of it is JSON. */
nns_status infer_response_encode(const infer_response *self, buffer *out, size_t *json_size,
                                 nns_error *err);

#endif
