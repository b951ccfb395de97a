#include "formats/formulas.h"

#include "formats/positions.h"
#include "ops/quantize.h"

#include <math.h>
#include <string.h>

nns_value *nns_emit_celu(nns_builder *b, nns_value *x, double alpha)
{
    return nns_emit_unary(b, NNS_ELU, nns_emit_affine(b, x, 1 / alpha, 0), alpha, alpha);
}

nns_value *nns_emit_softsign(nns_builder *b, nns_value *x)
{
    nns_value *divisor = nns_emit_affine(b, nns_emit_unary(b, NNS_ABS, x, 0, 0), 1, 1);
    return nns_emit_binary(b, NNS_DIVIDE, x, divisor);
}

nns_value *nns_emit_mean_square(nns_builder *b, nns_value *x, nns_value *axes)
{
    return nns_emit_reduce(b, NNS_REDUCE_MEAN, nns_emit_binary(b, NNS_MULTIPLY, x, x), axes, true);
}

nns_value *nns_emit_inverse_rms(nns_builder *b, nns_value *x, nns_value *axes, double epsilon)
{
    nns_value *mean = nns_emit_affine(b, nns_emit_mean_square(b, x, axes), 1, epsilon);
    return nns_emit_unary(b, NNS_RSQRT, mean, 0, 0);
}

nns_value *nns_emit_unit_length(nns_builder *b, nns_value *x, int64_t axis, double least)
{
    nns_value *squares = nns_emit_binary(b, NNS_MULTIPLY, x, x);
    nns_value *sums = nns_emit_reduce(b, NNS_REDUCE_SUM, squares, NNS_INTEGERS(b, axis), true);
    nns_value *lengths = nns_emit_unary(b, NNS_SQRT, sums, 0, 0);
    return nns_emit_binary(b, NNS_DIVIDE, x,
                           nns_emit_unary(b, NNS_CLAMP, lengths, least, INFINITY));
}

nns_value *nns_emit_triangle(nns_builder *b, nns_value *x, nns_dtype dtype, nns_function comparison,
                             nns_value *k)
{
    nns_value *is_kept = nns_emit_binary(b, comparison, nns_emit_diagonals(b, x), k);
    return nns_emit_where(b, is_kept, x, nns_emit_scalar(b, dtype, 0));
}

nns_value *nns_emit_edges(nns_builder *b, nns_value *pairs)
{
    return nns_emit_as_vector(b, nns_emit_transpose(b, pairs, NNS_INTEGERS(b, 1, 0)));
}

nns_value *nns_emit_scales(nns_builder *b, const nns_quantization *q)
{
    nns_value *scales =
        nns_builder_add_constant(b, NNS_FP32, &(nns_shape){q->count > 1, {(int64_t)q->count}});
    if (scales)
        memcpy(scales->constant.data, q->scales, q->count * sizeof *q->scales);
    return scales;
}

static nns_value *convert(nns_builder *b, const nns_op_type *type,
                          nns_quantize_attributes attributes, nns_value *x,
                          const nns_tensor_info *info)
{
    const nns_quantization *q = info->quantization;
    nns_value *scales = nns_emit_scales(b, q);
    nns_value *zeros =
        scales ? nns_builder_add_constant(b, info->dtype, &scales->constant.shape) : NULL;
    if (!zeros)
        return NULL;
    nns_tensor_write_integers(&zeros->constant, 0, 1, (int64_t)q->count, q->zero_points);
    attributes.axis = q->axis;
    return NNS_EMIT(b, type, &attributes, x, scales, zeros);
}

nns_value *nns_emit_dequantize(nns_builder *b, nns_value *x, const nns_tensor_info *info)
{
    return convert(b, &nns_op_dequantize, (nns_quantize_attributes){.dtype = NNS_FP32}, x, info);
}

nns_value *nns_emit_quantize(nns_builder *b, nns_value *x, const nns_tensor_info *info,
                             bool ties_away)
{
    nns_quantize_attributes attributes = {.dtype = info->dtype, .ties_away = ties_away};
    return convert(b, &nns_op_quantize, attributes, x, info);
}
