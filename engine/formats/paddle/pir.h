/* Paddle 3's JSON programs, read into the same description as the older format's. */
#ifndef NNS_FORMATS_PADDLE_PIR_H
#define NNS_FORMATS_PADDLE_PIR_H

#include "formats/builder.h"
#include "formats/paddle/program.h"

#include <jansson.h>

/*
 * Fills a zeroed `program`, in the builder's scratch region. Inputs and parameters have names in
 * the file; any other value is called by its number, as "%7", and a list's members as "%7[0]".
 */
void nns_paddle_parse_pir(nns_builder *b, const uint8_t *bytes, size_t size,
                          nns_paddle_program *program);

/* The steps of that. A string is copied; anything else fails the load, and gives "". */
const char *nns_pir_string(nns_builder *b, const json_t *string, const char *what);
void nns_pir_parse_attributes(nns_builder *b, const json_t *attributes, nns_paddle_op *op);

/* The variables of each operand or result: one, the members of a list, or none if omitted. */
typedef NNS_LIST(nns_name_list) nns_pir_values;

/* Gives the operator its rule, its slots, and the keys of its attributes. */
void nns_pir_apply_signature(nns_builder *b, nns_paddle_op *op, const nns_pir_values *operands,
                             const nns_pir_values *results);

#endif
