/* Operators that normalize a quantized tensor of 8 or 16 bits along its last axis. */
#ifndef NNS_OPS_INTEGER_ROWS_H
#define NNS_OPS_INTEGER_ROWS_H

#include "base/integer_softmax.h"
#include "ir/operator.h"

/* Its operands are in base/integer_softmax.h, and its attributes are an nns_integer_softmax. */
extern const nns_op_type nns_op_integer_softmax;

/* (x) of 8 bits: each row, less its zero, divided by its length, with 7 bits after the point. */
extern const nns_op_type nns_op_integer_unit_rows;

typedef struct nns_integer_unit_rows_attributes {
    int32_t zero;
} nns_integer_unit_rows_attributes;

#endif
