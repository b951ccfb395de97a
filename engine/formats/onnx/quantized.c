#include "formats/onnx/quantized.h"

#include "ops/quantize.h"

#include <math.h>

static const char *name_of(const nns_onnx_lowering *l, nns_onnx_quantized operand)
{
    return operand.integers == NNS_ONNX_RESULT ? l->node->outputs.items[0]
                                               : l->node->inputs.items[operand.integers];
}

static bool are_sound(nns_onnx_lowering *l, nns_onnx_quantized operand, const nns_tensor *scales)
{
    /* Quantizers to a few bits negate scales to gain a level, and give an empty block 0. */
    bool any_sign = l->takes_packed || operand.axis == NNS_ONNX_BY_BLOCKS;
    for (int64_t i = 0; i < nns_shape_count(&scales->shape); i++) {
        double scale = nns_tensor_real(scales, i);
        if (!isfinite(scale) || !(any_sign || scale > 0)) {
            NNS_ONNX_REJECT(l, "the tensor '%s' has a scale of %g", name_of(l, operand), scale);
            return false;
        }
    }
    return true;
}

/* The axis of several scales, if the file shows that they fit it; else NNS_NONE. */
static int checked_axis(nns_onnx_lowering *l, nns_onnx_quantized operand, int64_t count)
{
    const nns_value *like = l->stored[operand.integers == NNS_ONNX_RESULT ? 0 : operand.integers];
    const nns_shape *shape = like->constant.data ? &like->constant.shape : &like->declared.shape;
    if (operand.axis < -shape->rank || operand.axis >= shape->rank)
        return NNS_NONE;
    int axis = (int)(operand.axis < 0 ? operand.axis + shape->rank : operand.axis);
    if (like->constant.data && shape->dims[axis] != count)
        NNS_ONNX_REJECT(l, "the tensor '%s' has %" PRId64 " scales for %" PRId64 " channels",
                        name_of(l, operand), count, shape->dims[axis]);
    return shape->dims[axis] == count ? axis : NNS_NONE;
}

static const nns_quantization *describe(nns_builder *b, const nns_tensor *scales,
                                        const nns_tensor *zeros, int axis)
{
    int64_t count = nns_shape_count(&scales->shape);
    nns_quantization *made = NNS_NEW(b->region, nns_quantization, 1, b->err);
    float *reals = made ? NNS_NEW(b->region, float, count, b->err) : NULL;
    int64_t *integers = reals ? NNS_NEW(b->region, int64_t, count, b->err) : NULL;
    if (!integers)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        reals[i] = (float)nns_tensor_real(scales, i);
    if (zeros)
        nns_tensor_read_integers(zeros, 0, nns_shape_count(&zeros->shape) > 1, count, integers);
    *made = (nns_quantization){(size_t)count, axis, reals, integers};
    return made;
}

static void inspect(nns_onnx_lowering *l, nns_onnx_quantized operand, const nns_tensor *scales)
{
    int64_t count = nns_shape_count(&scales->shape);
    nns_onnx_spend(l->model, (size_t)count);
    /* Blocks have no place in a description, and the operator checks their shape. */
    if (nns_builder_failed(l->b) || !are_sound(l, operand, scales) || scales->shape.rank > 1 ||
        operand.axis == NNS_ONNX_BY_BLOCKS)
        return;
    int axis = count == 1 ? 0 : checked_axis(l, operand, count);
    const nns_tensor *zeros = nns_onnx_constant(l, operand.zero);
    int64_t zero_count = zeros ? nns_shape_count(&zeros->shape) : 1;
    bool zeros_fit =
        zeros ? zero_count == 1 || zero_count == count : !nns_onnx_input(l, operand.zero);
    const nns_quantization **description =
        operand.integers == NNS_ONNX_RESULT ? &l->quantization
                                            : &l->stored[operand.integers]->declared.quantization;
    if (!*description && count && zeros_fit && axis != NNS_NONE && !nns_builder_failed(l->b))
        *description = describe(l->b, scales, zeros, axis);
}

nns_value *nns_onnx_scale(nns_onnx_lowering *l, nns_onnx_quantized operand)
{
    bool is_result = operand.integers == NNS_ONNX_RESULT;
    nns_value *scale = nns_onnx_required_input(l, operand.scale);
    if (!scale || (!is_result && !nns_onnx_required_input(l, operand.integers)))
        return NULL;
    nns_dtype dtype = is_result ? l->types[0] : l->stored[operand.integers]->declared.dtype;
    const nns_value *zero = nns_onnx_input(l, operand.zero);
    if (dtype && zero && zero->declared.dtype && zero->declared.dtype != dtype)
        NNS_ONNX_REJECT(l, "the tensor '%s' is %s, but its zero point is %s", name_of(l, operand),
                        nns_dtype_name(dtype), nns_dtype_name(zero->declared.dtype));
    if (nns_onnx_constant(l, operand.scale))
        inspect(l, operand, nns_onnx_constant(l, operand.scale));
    return scale;
}

nns_value *nns_onnx_single_scale(nns_onnx_lowering *l, nns_onnx_quantized operand)
{
    const nns_tensor *scales = nns_onnx_constant(l, operand.scale);
    if (scales && nns_shape_count(&scales->shape) > 1) {
        NNS_ONNX_REFUSE(l, "several scales in its input %zu", operand.scale);
        return NULL;
    }
    return nns_onnx_scale(l, operand) ? nns_onnx_scalar_input(l, operand.scale) : NULL;
}

nns_value *nns_onnx_zero(nns_onnx_lowering *l, nns_onnx_quantized operand)
{
    nns_value *zero = nns_onnx_input(l, operand.zero);
    nns_dtype dtype =
        operand.integers == NNS_ONNX_RESULT ? l->types[0] : nns_onnx_type(l, operand.integers);
    return zero ? zero : nns_emit_scalar(l->b, dtype ? dtype : NNS_UINT8, 0);
}

nns_value *nns_onnx_dequantize(nns_onnx_lowering *l, nns_onnx_quantized operand)
{
    nns_value *scale = nns_onnx_scale(l, operand), *integers = nns_onnx_input(l, operand.integers);
    nns_value *reals =
        NNS_EMIT(l->b, &nns_op_dequantize, &(nns_quantize_attributes){.axis = operand.axis},
                 integers, scale, nns_onnx_zero(l, operand));
    if (reals)
        reals->declared.shape = integers->declared.shape;
    return reals;
}

nns_value *nns_onnx_quantize(nns_onnx_lowering *l, nns_value *x, nns_onnx_quantized result)
{
    nns_value *scale = nns_onnx_single_scale(l, result);
    return NNS_EMIT(l->b, &nns_op_quantize, &(nns_quantize_attributes){.dtype = l->types[0]}, x,
                    scale, nns_onnx_zero(l, result));
}
