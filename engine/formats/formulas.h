/* More words for lowerings: the operators that several formats have, and the engine spells out. */
#ifndef NNS_FORMATS_FORMULAS_H
#define NNS_FORMATS_FORMULAS_H

#include "formats/emit.h"

/* `alpha` must be positive. */
nns_value *nns_emit_celu(nns_builder *b, nns_value *x, double alpha);
nns_value *nns_emit_softsign(nns_builder *b, nns_value *x);

/* These two keep the axes. The second is 1 / sqrt(mean square + epsilon). */
nns_value *nns_emit_mean_square(nns_builder *b, nns_value *x, nns_value *axes);
nns_value *nns_emit_inverse_rms(nns_builder *b, nns_value *x, nns_value *axes, double epsilon);

/* x over its length along an axis, or over `least` where that is more. */
nns_value *nns_emit_unit_length(nns_builder *b, nns_value *x, int64_t axis, double least);

/* x where the number of the diagonal compares so with `k`, and zeros of its type elsewhere. */
nns_value *nns_emit_triangle(nns_builder *b, nns_value *x, nns_dtype dtype, nns_function comparison,
                             nns_value *k);

/* From [axes, 2], the cells before and after each axis, to the list that nns_op_pad takes. */
nns_value *nns_emit_edges(nns_builder *b, nns_value *pairs);

/* FP32: a scalar, or a vector if there are several. */
nns_value *nns_emit_scales(nns_builder *b, const nns_quantization *q);

/* Between FP32 and the integers that `info`, which has a quantization, describes. */
nns_value *nns_emit_dequantize(nns_builder *b, nns_value *x, const nns_tensor_info *info);
nns_value *nns_emit_quantize(nns_builder *b, nns_value *x, const nns_tensor_info *info,
                             bool ties_away);

#endif
