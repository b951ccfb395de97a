/* Tells which kind of body has come, and answers in the kind that was asked for. */
#ifndef SERVER_CODEC_BODY_H
#define SERVER_CODEC_BODY_H

#include "codec/infer.h"

/* What the request says of its body. Zeroed, the bytes speak for themselves. */
typedef struct body_kind {
    const char *json_size;    /* the value of INFER_JSON_SIZE_HEADER, or NULL */
    const char *content_type; /* or NULL */
    bool is_predict;          /* its JSON is TensorFlow Serving's */
} body_kind;

/* Release `request` with infer_request_free, also after a failure. */
nns_status body_decode(infer_request *request, nns_engine *engine, const nns_model_info *model,
                       const buffer *body, body_kind kind, nns_error *err);

/* Sets `json_size` as infer_response_encode does. */
nns_status body_encode_answer(const infer_response *response, buffer *out, size_t *json_size,
                              nns_error *err);

#endif
