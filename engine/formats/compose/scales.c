/* Between steps, quantized integers keep the real numbers that they stand for. */
#include "formats/compose/step.h"
#include "ops/quantize.h"

static nns_value *convert(nns_builder *b, const nns_op_type *type,
                          nns_quantize_attributes attributes, nns_value *x,
                          const nns_quantization *quantization)
{
    nns_shape each = {1, {(int64_t)quantization->count}};
    nns_dtype integers = type == &nns_op_quantize ? attributes.dtype : x->declared.dtype;
    nns_value *scales = nns_builder_add_constant(b, NNS_FP32, &each);
    nns_value *zeros = nns_builder_add_constant(b, integers, &each);
    if (!scales || !zeros)
        return NULL;
    nns_tensor_copy(&scales->constant, 0,
                    &(nns_tensor){NNS_FP32, each, (void *)quantization->scales}, 0, each.dims[0]);
    nns_tensor_write_integers(&zeros->constant, 0, 1, each.dims[0], quantization->zero_points);
    attributes.axis = quantization->axis;
    return NNS_EMIT(b, type, &attributes, x, scales, zeros);
}

nns_value *nns_step_real_input(nns_step *s, size_t index)
{
    const nns_tensor_info *info = &s->inputs.items[index]->info;
    if (!nns_is_quantized(info))
        return s->values[index];
    return convert(s->b, &nns_op_dequantize, (nns_quantize_attributes){.dtype = NNS_FP32},
                   s->values[index], info->quantization);
}

static bool have_same_scale(const nns_tensor_info *a, const nns_tensor_info *b)
{
    const nns_quantization *p = a->quantization, *q = b->quantization;
    bool same =
        a->dtype == b->dtype && p->count == q->count && (p->count == 1 || p->axis == q->axis);
    for (size_t i = 0; same && i < p->count; i++)
        same = p->scales[i] == q->scales[i] && p->zero_points[i] == q->zero_points[i];
    return same;
}

nns_value *nns_step_input_as(nns_step *s, size_t index, const nns_tensor_info *declared,
                             bool ties_away)
{
    const nns_tensor_info *given = &s->inputs.items[index]->info;
    if (!nns_is_quantized(declared))
        return declared->dtype == NNS_FP32 ? nns_step_real_input(s, index) : s->values[index];
    if (nns_is_quantized(given) ? have_same_scale(given, declared) : given->dtype != NNS_FP32)
        return s->values[index];
    nns_quantize_attributes attributes = {.dtype = declared->dtype, .ties_away = ties_away};
    return convert(s->b, &nns_op_quantize, attributes, nns_step_real_input(s, index),
                   declared->quantization);
}
