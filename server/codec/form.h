/*
 * multipart/form-data, as `curl -F` and browsers send it. libmicrohttpd's reader would copy the
 * files, and on the loop; here they are used where they lie.
 */
#ifndef SERVER_CODEC_FORM_H
#define SERVER_CODEC_FORM_H

#include "codec/request.h"

/* `content_type` may be NULL. */
bool form_is_in(const buffer *body, const char *content_type);

/* `request` is zeroed. Release it with infer_request_free, also after a failure. */
nns_status form_decode(infer_request *request, nns_engine *engine, const nns_model_info *model,
                       const buffer *body, const char *content_type, nns_error *err);

#endif
