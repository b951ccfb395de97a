/* Elementwise arithmetic on quantized tensors, each with one scale and one zero. */
#ifndef NNS_OPS_INTEGER_ARITHMETIC_H
#define NNS_OPS_INTEGER_ARITHMETIC_H

#include "base/fixed_point.h"
#include "ops/quantize.h"

/*
 * Operands are integers of at most 32 bits, and broadcast as in NumPy. With R(x, m) for x m by the
 * rule, and each operand less its zero, the output is made of:
 *
 *   requantize (a)       R(a, m)
 *   integer_multiply     R(a b, m)
 *   integer_add (a, b)   R(R(a 2^headroom, ma) + R(b 2^headroom, mb), m); a negative mb subtracts
 *   integer_prelu        R(a, ma), or R(a b, m) where a is negative
 *   integer_minimum      the less of a and b, and integer_maximum the greater
 *
 * Under NNS_RESCALE_FLOAT only the last R rounds to an integer. The last three take only TWICE.
 */
extern const nns_op_type nns_op_requantize, nns_op_integer_multiply, nns_op_integer_add;
extern const nns_op_type nns_op_integer_prelu, nns_op_integer_minimum, nns_op_integer_maximum;

typedef struct nns_integer_arithmetic_attributes {
    nns_rescaling rule; /* FLOAT or TWICE */
    int32_t zeros[2];
    int headroom;
    double operand_multipliers[2];
    double multiplier;
    nns_integer_output output;
} nns_integer_arithmetic_attributes;

#endif
