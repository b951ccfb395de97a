#ifndef NNS_FORMATS_TFLITE_TFLITE_H
#define NNS_FORMATS_TFLITE_TFLITE_H

#include "formats/builder.h"

void nns_tflite_load(nns_builder *b, nns_files *files, const char *model_file);

#endif
