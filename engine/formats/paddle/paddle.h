/* PaddlePaddle's saved inference models. */
#ifndef NNS_FORMATS_PADDLE_PADDLE_H
#define NNS_FORMATS_PADDLE_PADDLE_H

#include "formats/builder.h"
#include "formats/paddle/program.h"

/* Loads a ProgramDesc and its parameters. */
void nns_paddle_load(nns_builder *b, nns_files *files, const char *program_file);

/* The steps of that. Failures in the first name their file; the caller names it for the second. */
void nns_paddle_read_parameters(nns_builder *b, const nns_paddle_program *program, nns_files *files,
                                const char *program_file);
void nns_paddle_add_layer(nns_builder *b, const nns_paddle_program *program, nns_paddle_op *op);

#endif
