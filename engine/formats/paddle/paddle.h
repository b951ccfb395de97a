/* PaddlePaddle's saved inference models. */
#ifndef NNS_FORMATS_PADDLE_PADDLE_H
#define NNS_FORMATS_PADDLE_PADDLE_H

#include "formats/builder.h"
#include "formats/paddle/program.h"

/* Each loads a program and its parameters: a ProgramDesc, or Paddle 3's JSON. */
void nns_paddle_load(nns_builder *b, nns_files *files, const char *program_file);
void nns_paddle_load_pir(nns_builder *b, nns_files *files, const char *program_file);

/* The steps of that. Failures in the first name their file; the caller names it for the second. */
void nns_paddle_read_parameters(nns_builder *b, const nns_paddle_program *program, nns_files *files,
                                const char *program_file);
void nns_paddle_add_layer(nns_builder *b, const nns_paddle_program *program,
                          const nns_paddle_block *block, size_t index);

#endif
