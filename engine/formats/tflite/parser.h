/* What the parts of nns_tflite_parse share. Failures stay in the file's `err`. */
#ifndef NNS_FORMATS_TFLITE_PARSER_H
#define NNS_FORMATS_TFLITE_PARSER_H

#include "formats/tflite/model.h"

typedef struct nns_tflite_parser {
    nns_tflite_model *model;
    nns_flat_file *file;
    nns_region *region;
    nns_names tensor_names;
} nns_tflite_parser;

#define NNS_TFLITE_NEW(p, type, count)                                                             \
    (nns_flat_failed((p)->file) ? NULL : NNS_NEW((p)->region, type, count, (p)->file->err))

/* The subgraph's operators and interface have been read, and its tensors are zeroed but `is_used`.
 */
void nns_tflite_parse_tensors(nns_tflite_parser *p, nns_tflite_subgraph *subgraph,
                              nns_flat_vector tables);

void nns_tflite_parse_options(nns_tflite_parser *p, nns_tflite_operator *op);

#endif
