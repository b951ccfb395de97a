/*
 * What the lowerings of quantized operators share. An operand's scale and zero point are further
 * inputs of its node.
 */
#ifndef NNS_FORMATS_ONNX_QUANTIZED_H
#define NNS_FORMATS_ONNX_QUANTIZED_H

#include "formats/onnx/lowering.h"
#include "ops/integer_product.h"

#define NNS_ONNX_RESULT SIZE_MAX
#define NNS_ONNX_BY_BLOCKS INT64_MIN

/* Which inputs these are. The integers may be NNS_ONNX_RESULT, and the zero may be omitted. */
typedef struct nns_onnx_quantized {
    size_t integers, scale, zero;
    int64_t axis; /* of several scales, or NNS_ONNX_BY_BLOCKS */
} nns_onnx_quantized;

/* The common order: the scale and then the zero point follow their tensor. */
#define NNS_ONNX_TRIPLE(first) ((nns_onnx_quantized){first, (first) + 1, (first) + 2, 1})
#define NNS_ONNX_RESULT_BY(scale) ((nns_onnx_quantized){NNS_ONNX_RESULT, scale, (scale) + 1, 1})

/* Checks what the file stores of an operand, describes the tensor by it, and gives its scale. */
nns_value *nns_onnx_scale(nns_onnx_lowering *l, nns_onnx_quantized operand);

/* The same, as a scalar: only one scale is implemented. */
nns_value *nns_onnx_single_scale(nns_onnx_lowering *l, nns_onnx_quantized operand);

/* Never omitted, since it is what tells passes the type of the integers. */
nns_value *nns_onnx_zero(nns_onnx_lowering *l, nns_onnx_quantized operand);

nns_value *nns_onnx_dequantize(nns_onnx_lowering *l, nns_onnx_quantized operand);
nns_value *nns_onnx_quantize(nns_onnx_lowering *l, nns_value *x, nns_onnx_quantized result);

#endif
