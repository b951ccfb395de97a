/* Provides an operand in the form that an operator wants. */
#include "requantize/draft.h"

#include "requantize/flat_writer.h"

#include <float.h>
#include <math.h>

#define UNCHANGED ((nns_form){.dtype = NNS_DTYPE_UNKNOWN})
#define DENSE_WEIGHTS ((nns_form){.dtype = NNS_INT8})
#define BIAS_OF_ONE_USE ((nns_form){.dtype = NNS_INT64})

bool nns_form_equal(nns_form a, nns_form b)
{
    return a.dtype == b.dtype && a.scale == b.scale && a.zero_point == b.zero_point;
}

nns_form nns_form_in_file(const nns_operand *operand)
{
    const nns_quantization *q = operand->meaning;
    return (nns_form){operand->file->info.dtype, q ? q->scales[0] : 0, q ? q->zero_points[0] : 0};
}

static nns_status describe(nns_draft *draft, const nns_operand *like, nns_form form,
                           nns_draft_tensor *tensor)
{
    *tensor = (nns_draft_tensor){.origin = like->file, .dtype = form.dtype};
    if (form.scale == 0)
        return NNS_OK;
    const nns_form *kept = nns_region_copy(draft->region, &form, sizeof form, draft->err);
    NNS_NEED(kept, draft->err);
    tensor->quantization = (nns_quantization){1, 0, &kept->scale, &kept->zero_point};
    return NNS_OK;
}

static nns_status add_tensor(nns_draft_subgraph *subgraph, const nns_operand *namesake,
                             nns_draft_tensor tensor, int32_t *index)
{
    nns_draft *draft = subgraph->draft;
    *index = (int32_t)subgraph->tensors.count;
    tensor.name = nns_region_format(
        draft->region, draft->err, "%.200s/%s_%d", namesake->file->info.name,
        nns_dtype_name(tensor.dtype ? tensor.dtype : namesake->file->info.dtype), *index);
    NNS_NEED(tensor.name, draft->err);
    return NNS_APPEND(draft->region, &subgraph->tensors, draft->err, tensor);
}

/* ---- Constants ---- */

/* The first form that is asked for takes the constant's own place. */
static nns_status place_constant(nns_draft_subgraph *subgraph, nns_operand *operand, nns_form form,
                                 nns_draft_tensor tensor, int32_t *index)
{
    if (operand->has_home) {
        NNS_TRY(add_tensor(subgraph, operand, tensor, index));
        operand->copy = *index;
        operand->copy_form = form;
        return NNS_OK;
    }
    operand->has_home = true;
    operand->home = form;
    *index = operand->index;
    subgraph->tensors.items[*index] = tensor;
    return NNS_OK;
}

static nns_status make_room(nns_draft *draft, int64_t count, nns_draft_tensor *tensor,
                            nns_tensor *room)
{
    tensor->size = (size_t)count * nns_dtype_size(tensor->dtype);
    draft->data_bytes += tensor->size;
    if (draft->data_bytes > NNS_FLAT_MAX_BYTES)
        return nns_fail(draft->err, NNS_UNSUPPORTED, "the new constants would pass 2 GiB");
    *room = (nns_tensor){tensor->dtype,
                         .data = nns_region_array(draft->region, tensor->size, 1, draft->err)};
    NNS_NEED(room->data, draft->err);
    tensor->data = room->data;
    return NNS_OK;
}

/* Free `elements->data` with nns_free, also after a failure. */
static nns_status read_constant(nns_draft *draft, const nns_tflite_tensor *constant,
                                nns_tensor *elements)
{
    *elements = (nns_tensor){constant->info.dtype, .shape = constant->shape};
    elements->data = nns_alloc(draft->region->budget, nns_tensor_bytes(elements), draft->err);
    NNS_NEED(elements->data, draft->err);
    if (nns_tflite_read_elements(draft->model, constant, elements->data, draft->err) != NNS_OK)
        return nns_fail_within(draft->err, "tensor '%s'", constant->info.name);
    return NNS_OK;
}

static void store(const nns_tensor *to, int64_t index, double value)
{
    double most = to->dtype == NNS_INT16 ? INT16_MAX : 0x1p62;
    if (to->dtype == NNS_FP32)
        nns_tensor_set_real(to, index, value);
    else
        nns_tensor_set_integer(to, index, (int64_t)fmin(fmax(round(value), -most - 1), most));
}

/* Stores what each element stands for by `meaning`, times `factor`. */
static nns_status rescale(nns_draft *draft, const nns_tflite_tensor *constant,
                          const nns_quantization *meaning, double factor, nns_draft_tensor *tensor)
{
    const nns_shape *shape = &constant->shape;
    int64_t count = nns_shape_count(shape);
    nns_tensor from, to;
    NNS_TRY(make_room(draft, count, tensor, &to));
    if (!constant->data)
        return NNS_OK;
    nns_status status = read_constant(draft, constant, &from);
    int64_t run =
        meaning->axis < shape->rank ? nns_shape_product(shape, meaning->axis + 1, shape->rank) : 1;
    for (int64_t i = 0; status == NNS_OK && i < count; i++) {
        size_t channel = (size_t)(i / run) % meaning->count;
        double steps = nns_tensor_real(&from, i) - (double)meaning->zero_points[channel];
        store(&to, i, steps * meaning->scales[channel] * factor);
    }
    nns_free(from.data);
    return status;
}

static nns_status make_dense(nns_draft *draft, const nns_operand *weights, nns_draft_tensor *tensor)
{
    nns_tensor room = {0};
    tensor->dtype = weights->file->info.dtype;
    tensor->quantization = *weights->meaning;
    NNS_TRY(make_room(draft, nns_shape_count(&weights->constant->shape), tensor, &room));
    return nns_tflite_read_elements(draft->model, weights->constant, room.data, draft->err);
}

static nns_status provide_constant(nns_draft_subgraph *subgraph, nns_operand *operand,
                                   nns_form form, int32_t *index)
{
    nns_draft *draft = subgraph->draft;
    nns_draft_tensor tensor;
    NNS_TRY(describe(draft, operand, form, &tensor));
    if (nns_form_equal(form, DENSE_WEIGHTS)) {
        NNS_TRY(make_dense(draft, operand, &tensor));
    } else if (form.dtype) {
        double factor = form.scale ? 1.0 / form.scale : 1;
        NNS_TRY(rescale(draft, operand->constant, operand->meaning, factor, &tensor));
        draft->counts.constants++;
    }
    return place_constant(subgraph, operand, form, tensor, index);
}

/* ---- Biases ---- */

static nns_status describe_bias(nns_draft *draft, const nns_bias_use *use, nns_draft_tensor *tensor,
                                nns_quantization *of_weights)
{
    const nns_quantization *weights = use->weights->meaning;
    float *scales = NNS_NEW(draft->region, float, weights->count, draft->err);
    NNS_NEED(scales, draft->err);
    const int64_t *zeros = NNS_NEW(draft->region, int64_t, weights->count, draft->err);
    NNS_NEED(zeros, draft->err);
    *of_weights = (nns_quantization){weights->count, 0, weights->scales, zeros};
    if (tensor->dtype == NNS_FP32)
        return NNS_OK;
    for (size_t i = 0; i < weights->count; i++)
        scales[i] = fminf(fmaxf(use->input_form.scale * weights->scales[i], FLT_MIN), FLT_MAX);
    tensor->quantization = (nns_quantization){weights->count, 0, scales, zeros};
    return NNS_OK;
}

/* TFLite lets a rescaled sum wrap at 32 bits. Half of that saturates the output just as well. */
static void limit_bias(const nns_bias_use *use, const nns_draft_tensor *bias)
{
    int64_t *values = (int64_t *)bias->data;
    for (size_t i = 0; i < bias->size / sizeof *values; i++) {
        double unit = bias->quantization.scales[i % bias->quantization.count];
        double most = 0x1p30 * use->output_scale / unit;
        values[i] = (int64_t)fmin(fmax((double)values[i], -most), most);
    }
}

/* Kernels add a bias to the sums as it is, so its unit is theirs, whatever scale it declares. */
nns_status nns_draft_provide_bias(nns_draft_subgraph *subgraph, const nns_bias_use *use,
                                  int32_t *index)
{
    static const float ONE = 1;
    static const int64_t ZERO = 0;
    nns_draft *draft = subgraph->draft;
    bool is_float = use->input_form.dtype == NNS_FP32;
    nns_draft_tensor tensor = {.dtype = is_float ? NNS_FP32 : NNS_INT64};
    nns_quantization of_weights, plain = {1, 0, &ONE, &ZERO};
    NNS_TRY(describe_bias(draft, use, &tensor, &of_weights));
    draft->counts.biases += !is_float;
    if (!use->bias) {
        nns_tensor zeros;
        tensor.is_vector = true;
        tensor.length = (int32_t)use->channels;
        NNS_TRY(make_room(draft, use->channels, &tensor, &zeros));
        return add_tensor(subgraph, use->weights, tensor, index);
    }
    tensor.origin = use->bias->file;
    double input_scale = use->input->meaning->scales[0];
    NNS_TRY(rescale(draft, use->bias->constant, is_float ? &of_weights : &plain,
                    is_float ? input_scale : input_scale / use->input_form.scale, &tensor));
    if (!is_float && use->output_scale)
        limit_bias(use, &tensor);
    return place_constant(subgraph, use->bias, BIAS_OF_ONE_USE, tensor, index);
}

/* ---- Activations ---- */

nns_status nns_draft_add_temporary(nns_draft_subgraph *subgraph, const nns_operand *like,
                                   nns_form form, nns_held *held)
{
    nns_draft_tensor tensor;
    held->form = form;
    NNS_TRY(describe(subgraph->draft, like, form, &tensor));
    return add_tensor(subgraph, like, tensor, &held->index);
}

/* The last of the operands is its output. */
static nns_status add_operator(nns_draft_subgraph *subgraph, int builtin, int version,
                               const int32_t *operands, size_t count)
{
    nns_draft *draft = subgraph->draft;
    const int32_t *kept =
        nns_region_copy(draft->region, operands, count * sizeof *kept, draft->err);
    NNS_NEED(kept, draft->err);
    nns_draft_operator op = {
        NULL, builtin, version, {kept, count - 1}, .outputs = {kept + count - 1, 1}};
    return NNS_APPEND(draft->region, &subgraph->operators, draft->err, op);
}

nns_status nns_draft_add_unary(nns_draft_subgraph *subgraph, int builtin, int version, int32_t from,
                               int32_t to)
{
    return add_operator(subgraph, builtin, version, (int32_t[]){from, to}, 2);
}

static nns_status add_bound(nns_draft_subgraph *subgraph, const nns_operand *like, int builtin,
                            double value, int32_t from, int32_t to)
{
    nns_draft_tensor bound = {.dtype = NNS_FP32};
    nns_tensor room;
    int32_t index;
    NNS_TRY(make_room(subgraph->draft, 1, &bound, &room));
    store(&room, 0, value);
    NNS_TRY(add_tensor(subgraph, like, bound, &index));
    return add_operator(subgraph, builtin, 1, (int32_t[]){from, index, to}, 3);
}

nns_status nns_draft_add_clamp(nns_draft_subgraph *subgraph, const nns_operand *like,
                               nns_form range, nns_held *clamped)
{
    nns_held result = *clamped, raised;
    NNS_TRY(nns_draft_add_temporary(subgraph, like, NNS_FLOAT_FORM, clamped));
    NNS_TRY(nns_draft_add_temporary(subgraph, like, NNS_FLOAT_FORM, &raised));
    NNS_TRY(add_bound(subgraph, like, NNS_TFLITE_MAXIMUM, (double)range.scale * INT16_MIN,
                      clamped->index, raised.index));
    return add_bound(subgraph, like, NNS_TFLITE_MINIMUM, (double)range.scale * INT16_MAX,
                     raised.index, result.index);
}

static nns_status convert_at_once(nns_draft_subgraph *subgraph, nns_held from, nns_held to)
{
    if (to.form.dtype != NNS_FP32)
        return nns_draft_add_unary(subgraph, NNS_TFLITE_QUANTIZE, 2, from.index, to.index);
    return nns_draft_add_unary(subgraph, NNS_TFLITE_DEQUANTIZE, 3, from.index, to.index);
}

/* From integers, TFLite's QUANTIZE goes to int16 only from int16, and neither with a zero point. */
static bool needs_float_between(nns_form from, nns_form to)
{
    if (from.dtype == NNS_FP32 || to.dtype == NNS_FP32)
        return false;
    if (to.dtype == NNS_INT16)
        return from.dtype != NNS_INT16 || from.zero_point || to.zero_point;
    return to.dtype == NNS_UINT8;
}

nns_status nns_draft_convert(nns_draft_subgraph *subgraph, const nns_operand *like, nns_held from,
                             nns_held to)
{
    if (needs_float_between(from.form, to.form)) {
        nns_held real;
        NNS_TRY(nns_draft_add_temporary(subgraph, like, NNS_FLOAT_FORM, &real));
        NNS_TRY(convert_at_once(subgraph, from, real));
        from = real;
    }
    return convert_at_once(subgraph, from, to);
}

nns_status nns_draft_settle(nns_draft_subgraph *subgraph, nns_operand *operand, nns_form form)
{
    int32_t index;
    if (operand->constant)
        return provide_constant(subgraph, operand, form, &index);
    operand->has_home = true;
    operand->home = form;
    return describe(subgraph->draft, operand, form, &subgraph->tensors.items[operand->index]);
}

nns_status nns_draft_provide(nns_draft_subgraph *subgraph, nns_operand *operand, nns_form form,
                             int32_t *index)
{
    *index = operand->index;
    if (operand->has_home && nns_form_equal(form, operand->home))
        return NNS_OK;
    *index = operand->copy;
    /* A variable tensor may have changed since it was copied. */
    if (*index != NNS_NONE && nns_form_equal(form, operand->copy_form) &&
        !operand->file->is_variable)
        return NNS_OK;
    if (operand->constant)
        return provide_constant(subgraph, operand, form, index);
    nns_held copy;
    NNS_TRY(nns_draft_add_temporary(subgraph, operand, form, &copy));
    *index = operand->copy = copy.index;
    operand->copy_form = form;
    return nns_draft_convert(subgraph, operand, (nns_held){operand->index, operand->home}, copy);
}

nns_status nns_draft_provide_unchanged(nns_draft_subgraph *subgraph, nns_operand *operand,
                                       int32_t *index)
{
    if (!operand->constant)
        return nns_draft_provide(subgraph, operand,
                                 operand->is_widened ? nns_form_in_file(operand) : operand->home,
                                 index);
    return nns_draft_provide(subgraph, operand,
                             operand->constant == operand->file ? UNCHANGED : DENSE_WEIGHTS, index);
}

/* Int16 kernels take neither sparse nor 4-bit weights. */
nns_status nns_draft_provide_weights(nns_draft_subgraph *subgraph, nns_operand *weights,
                                     int32_t *index)
{
    if (weights->file->sparsity.position || weights->file->type == NNS_TFLITE_INT4)
        return nns_draft_provide(subgraph, weights, DENSE_WEIGHTS, index);
    return nns_draft_provide_unchanged(subgraph, weights, index);
}
