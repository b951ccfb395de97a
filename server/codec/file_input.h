/* An input that takes an encoded image. Clients see BYTES [1], and the engine a UINT8 vector. */
#ifndef SERVER_CODEC_FILE_INPUT_H
#define SERVER_CODEC_FILE_INPUT_H

#include "codec/json_scan.h"

#include <nnservd.h>

#define FILE_DATATYPE "BYTES"
#define FILE_SHAPE ((nns_shape){1, {1}})

bool model_takes_files(const nns_model_info *model);

/* It borrows the bytes. */
nns_tensor file_input_at(const char *bytes, size_t size);

/* Moves past {"b64": if that comes next. */
bool file_input_take_wrapper(json_span *rest);

/*
 * Reads base64 or a data URL from one string, which may be within {"b64": ...} and within lists.
 * Sets `file->data`, which the caller frees with nns_free, also after a failure.
 */
nns_status file_input_read_json(nns_engine *engine, json_span text, nns_tensor *file,
                                nns_error *err);

#endif
