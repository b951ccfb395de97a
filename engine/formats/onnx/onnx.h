#ifndef NNS_FORMATS_ONNX_ONNX_H
#define NNS_FORMATS_ONNX_ONNX_H

#include "formats/builder.h"

void nns_onnx_load(nns_builder *b, nns_files *files, const char *model_file);

#endif
