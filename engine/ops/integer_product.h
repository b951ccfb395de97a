/* Convolution and matrix product of quantized tensors. Sums are exact, and rounded by a rule. */
#ifndef NNS_OPS_INTEGER_PRODUCT_H
#define NNS_OPS_INTEGER_PRODUCT_H

#include "base/fixed_point.h"
#include "ops/conv.h"
#include "ops/matmul.h"

/*
 * output zero + multiplier (bias + the sum of (x - x's zero) (weight - the weights' zero)).
 * Shapes are as for nns_op_conv and nns_op_matmul, and padding counts as x's zero.
 */
extern const nns_op_type nns_op_integer_conv, nns_op_integer_matmul;

/* All after the weights are optional. "Each" is one element, or one for each output channel. */
enum {
    NNS_INTEGER_X,           /* INT8, UINT8, INT16 or UINT16 */
    NNS_INTEGER_WEIGHTS,     /* likewise */
    NNS_INTEGER_BIAS,        /* each; INT32 or INT64 */
    NNS_INTEGER_X_ZERO,      /* one integer; for a matrix product, also one for each row */
    NNS_INTEGER_WEIGHT_ZERO, /* each; integers */
    NNS_INTEGER_MULTIPLIER,  /* each; FP32 or FP64 */
    NNS_INTEGER_OUTPUT_ZERO, /* one integer */
    NNS_INTEGER_OPERANDS,
};

typedef struct nns_integer_product_attributes {
    nns_conv_attributes conv;
    nns_matmul_attributes matmul;
    /*
     * Sums have 64 bits under SHORT, and under FLOAT with a 16-bit operand; others wrap to 32. NONE
     * gives INT32, or those numbers as FP32. Fast kernels need one zero for x, which is 8-bit
     * or else INT16 with a zero of 0; and 8-bit weights, or for a matrix product also INT16 with a
     * zero of 0.
     */
    nns_rescaling rule;
    /* Of the result. FLOAT can give FP32, unrounded. If unknown, the output zero's, or UINT8. */
    nns_dtype dtype;
    bool clamps; /* an integer result, to these as well as to its type */
    int32_t low, high;
} nns_integer_product_attributes;

#endif
