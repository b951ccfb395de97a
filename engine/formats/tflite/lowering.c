/* How a lowering reads its operands and options. */
#include "formats/tflite/lowering.h"
#include "formats/formulas.h"

#include "ops/elementwise.h"

#include <math.h>

const nns_tflite_tensor *nns_tflite_input_tensor(const nns_tflite_lowering *l, size_t index)
{
    return nns_tflite_tensor_at(l->frame->subgraph, l->op->inputs, index);
}

const nns_tflite_tensor *nns_tflite_output_tensor(const nns_tflite_lowering *l, size_t index)
{
    return nns_tflite_tensor_at(l->frame->subgraph, l->op->outputs, index);
}

const nns_tflite_tensor *nns_tflite_intermediate(const nns_tflite_lowering *l, size_t index)
{
    return nns_tflite_tensor_at(l->frame->subgraph, l->op->intermediates, index);
}

static nns_dtype type_of(const nns_tflite_tensor *tensor)
{
    return tensor ? tensor->info.dtype : NNS_DTYPE_UNKNOWN;
}

nns_dtype nns_tflite_input_type(const nns_tflite_lowering *l, size_t index)
{
    return type_of(nns_tflite_input_tensor(l, index));
}

nns_dtype nns_tflite_output_type(const nns_tflite_lowering *l, size_t index)
{
    return type_of(nns_tflite_output_tensor(l, index));
}

static nns_value *stored_input(const nns_tflite_lowering *l, size_t index)
{
    return index < l->input_count ? l->inputs[index] : NULL;
}

nns_value *nns_tflite_input(nns_tflite_lowering *l, size_t index)
{
    const nns_tflite_tensor *tensor = nns_tflite_input_tensor(l, index);
    return tensor && l->domain == NNS_TFLITE_PLAIN && nns_tflite_is_quantized(tensor)
               ? nns_tflite_dequantized(l, index)
               : stored_input(l, index);
}

nns_value *nns_tflite_list(nns_tflite_lowering *l, size_t index)
{
    nns_value *list = stored_input(l, index);
    if (list)
        list->reads_as_shape++;
    return list;
}

nns_value *nns_tflite_dequantized(nns_tflite_lowering *l, size_t index)
{
    nns_value *x = stored_input(l, index);
    if (!x)
        return NULL;
    nns_tensor_info info = nns_tflite_input_tensor(l, index)->info;
    if (!info.quantization)
        return info.dtype == NNS_FP32 ? x : nns_emit_cast(l->b, x, NNS_FP32);
    /* The first dynamic-range models called their signed weights UINT8. */
    if (l->domain == NNS_TFLITE_PLAIN && info.dtype == NNS_UINT8 &&
        !info.quantization->zero_points[0]) {
        info.dtype = NNS_INT8;
        x = NNS_EMIT(l->b, &nns_op_bit_cast, &(nns_cast_attributes){info.dtype}, x);
    }
    return nns_emit_dequantize(l->b, x, &info);
}

const nns_tensor *nns_tflite_constant(const nns_tflite_lowering *l, size_t index)
{
    const nns_value *value = stored_input(l, index);
    return value && value->constant.data ? &value->constant : NULL;
}

int64_t nns_tflite_fixed_integer(nns_tflite_lowering *l, size_t index, const char *what)
{
    const nns_tensor *stored = nns_tflite_constant(l, index);
    nns_tflite_list(l, index);
    if (!stored)
        NNS_TFLITE_REFUSE(l, "a computed %s", what);
    else if (nns_shape_count(&stored->shape) != 1 || nns_dtype_is_float(stored->dtype))
        NNS_TFLITE_REJECT(l, "expected one integer as its %s, but got %s %s", what,
                          nns_dtype_name(stored->dtype), nns_shape_format(&stored->shape).text);
    return !stored || nns_tflite_stopped(l) ? 0 : nns_tensor_integer(stored, 0);
}

nns_value *nns_tflite_take_results(nns_tflite_lowering *l, nns_value *const *results)
{
    for (size_t i = 0; results && i < l->output_count; i++)
        l->results[i] = results[i];
    return l->results[0];
}

nns_value *nns_tflite_as_output(nns_tflite_lowering *l, size_t index, nns_value *x)
{
    return nns_emit_cast(l->b, x, nns_tflite_output_type(l, index));
}

bool nns_tflite_is_rescaled(const nns_tflite_lowering *l, size_t index)
{
    const nns_tflite_tensor *input = nns_tflite_input_tensor(l, index);
    const nns_quantization *from = input->info.quantization;
    const nns_quantization *to = nns_tflite_output_tensor(l, 0)->info.quantization;
    return nns_tflite_is_quantized(input) && to &&
           (from->scales[0] != to->scales[0] || from->zero_points[0] != to->zero_points[0]);
}

double nns_tflite_stored_zero(const nns_tflite_lowering *l)
{
    const nns_quantization *q = nns_tflite_output_tensor(l, 0)->info.quantization;
    return q ? (double)q->zero_points[0] : 0;
}

nns_value *nns_tflite_edges(nns_tflite_lowering *l, size_t index)
{
    return nns_emit_edges(l->b, nns_emit_cast(l->b, nns_tflite_list(l, index), NNS_INT64));
}

/* ---- Options ---- */

int64_t nns_tflite_integer(const nns_tflite_lowering *l, const char *name)
{
    const nns_attribute *option = nns_tflite_find_option(l->op, name);
    return option ? option->integers[0] : 0;
}

double nns_tflite_real(const nns_tflite_lowering *l, const char *name)
{
    const nns_attribute *option = nns_tflite_find_option(l->op, name);
    return option ? option->reals[0] : 0;
}

int64_t nns_tflite_bounded(nns_tflite_lowering *l, const char *name, int64_t least, int64_t most)
{
    return nns_builder_bounded(l->b, name, nns_tflite_integer(l, name), least, most);
}

nns_tflite_bounds nns_tflite_fused_bounds(nns_tflite_lowering *l)
{
    static const nns_tflite_bounds BOUNDS[] = {
        [NNS_TFLITE_FUSED_NONE] = {-INFINITY, INFINITY},
        [NNS_TFLITE_FUSED_RELU] = {0, INFINITY},
        [NNS_TFLITE_FUSED_RELU_N1_TO_1] = {-1, 1},
        [NNS_TFLITE_FUSED_RELU6] = {0, 6},
    };
    int64_t fused = nns_tflite_integer(l, "fused_activation_function");
    if (fused < (int64_t)NNS_COUNT(BOUNDS))
        return BOUNDS[fused];
    NNS_TFLITE_REFUSE(l, "the fused activation %s",
                      *nns_tflite_find_option(l->op, "fused_activation_function")->strings);
    return BOUNDS[NNS_TFLITE_FUSED_NONE];
}

nns_value *nns_tflite_activate(nns_tflite_lowering *l, nns_value *x)
{
    nns_tflite_bounds bounds = nns_tflite_fused_bounds(l);
    return isinf(bounds.low) ? x : nns_emit_unary(l->b, NNS_CLAMP, x, bounds.low, bounds.high);
}
