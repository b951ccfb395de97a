/* The protobuf messages of Paddle 1 and 2. Failures stay in the reader's `err`. */
#ifndef NNS_FORMATS_PADDLE_PROGRAM_DESC_H
#define NNS_FORMATS_PADDLE_PROGRAM_DESC_H

#include "formats/paddle/program.h"
#include "formats/protobuf.h"

/* Fills a zeroed `program`, in the reader's region. */
void nns_paddle_parse_program(nns_proto message, nns_paddle_program *program);

/* Sets the type and the shape. More than NNS_MAX_RANK dimensions give an unknown rank. */
void nns_paddle_parse_tensor_desc(nns_proto message, nns_tensor_info *info);

#endif
