/* Between real numbers and the integers that stand for them: real = scale (integer - zero). */
#ifndef NNS_OPS_QUANTIZE_H
#define NNS_OPS_QUANTIZE_H

#include "base/fixed_point.h"
#include "ir/operator.h"

/*
 * (x, scale, zero?). The last two have one element, or one for each cell of the axis; or, with a
 * block size, x's shape but for one cell for each block of the axis. NaN quantizes to the zero.
 */
extern const nns_op_type nns_op_quantize, nns_op_dequantize;

typedef struct nns_quantize_attributes {
    nns_dtype dtype; /* of the result; if unknown, the zero's (or UINT8), or else the scale's */
    int64_t axis;
    int64_t block_size;
    bool ties_away; /* from zero, as in TFLite; else to the even neighbour, as in ONNX */
    int bits;       /* if not 0, the result saturates to so few */
} nns_quantize_attributes;

/* Clamps to the type alone, which has at most 32 bits. */
nns_integer_output nns_integer_output_of(nns_dtype dtype, int32_t zero);

/* Refuses what is no integer type of at most 32 bits, UINT32 too. `what` names it in the message.
 */
nns_status nns_check_quantized(nns_dtype dtype, const char *what, nns_error *err);

/* Refuses all but INT8, UINT8 and INT16. */
nns_status nns_check_activations(nns_dtype dtype, nns_error *err);

#endif
