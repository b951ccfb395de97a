/* Between steps, quantized integers keep the real numbers that they stand for. */
#include "formats/compose/step.h"
#include "formats/formulas.h"

nns_value *nns_step_real_input(nns_step *s, size_t index)
{
    const nns_tensor_info *info = &s->inputs.items[index]->info;
    if (!nns_is_quantized(info))
        return s->values[index];
    return nns_emit_dequantize(s->b, s->values[index], info);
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
    return nns_emit_quantize(s->b, nns_step_real_input(s, index), declared, ties_away);
}
