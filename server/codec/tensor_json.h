/* A tensor's `data` array, straight between text and elements. */
#ifndef SERVER_CODEC_TENSOR_JSON_H
#define SERVER_CODEC_TENSOR_JSON_H

#include "util/buffer.h"

/*
 * Reads `size` bytes, from a "[" to its "]", flat or nested, as the type and shape in `tensor`.
 * Sets `tensor->data`, which the caller frees with nns_free, also after a failure.
 */
nns_status tensor_json_read(nns_engine *engine, const char *text, size_t size, nns_tensor *tensor,
                            nns_error *err);

/* The same for any one value, whose nesting gives the shape. */
nns_status tensor_json_read_nested(nns_engine *engine, const char *text, size_t size,
                                   nns_tensor *tensor, nns_error *err);

/* Writes `count` elements as one flat array. */
void tensor_json_write(buffer *out, const nns_tensor *tensor, size_t count);

/* Writes lists within lists, or a scalar alone. */
void tensor_json_write_nested(buffer *out, const nns_tensor *tensor);

/* One item along the first dimension, as a view. */
nns_tensor tensor_row(const nns_tensor *tensor, int64_t row);

#endif
