/*
 * An ONNX file in memory, less the raw bytes of its large tensors. Those go from the file straight
 * to their place, so that loading never holds a second copy of the weights.
 */
#ifndef NNS_FORMATS_ONNX_OUTLINE_H
#define NNS_FORMATS_ONNX_OUTLINE_H

#include "base/files.h"

/* The fields on the ways from a model to a tensor's raw bytes. */
enum {
    NNS_ONNX_MODEL_GRAPH = 7,
    NNS_ONNX_GRAPH_NODE = 1,
    NNS_ONNX_GRAPH_INITIALIZER = 5,
    NNS_ONNX_NODE_ATTRIBUTE = 5,
    NNS_ONNX_ATTRIBUTE_TENSOR = 5,
    NNS_ONNX_ATTRIBUTE_GRAPH = 6,
    NNS_ONNX_TENSOR_RAW = 9,
};

typedef struct nns_onnx_outline {
    nns_file file;
    nns_budget *budget;
    uint8_t *bytes; /* as many as the file has, each at its own offset */
    size_t charged;
} nns_onnx_outline;

/* Close it unless this fails. */
nns_status nns_onnx_outline_open(nns_onnx_outline *outline, nns_files *files, const char *name,
                                 nns_budget *budget, nns_error *err);
void nns_onnx_outline_close(nns_onnx_outline *outline);

/* Copies a tensor's raw bytes, given by their place in the outline. */
nns_status nns_onnx_outline_read(const nns_onnx_outline *outline, const uint8_t *raw, size_t size,
                                 void *destination, nns_error *err);

#endif
