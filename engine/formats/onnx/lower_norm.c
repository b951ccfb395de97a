/* Normalizations, softmax and dropout. */
#include "formats/formulas.h"
#include "formats/onnx/lowering.h"

#include "ops/normalize.h"
#include "ops/reduce.h"
#include "ops/softmax.h"

static nns_norm_attributes over(nns_onnx_lowering *l, int64_t axis)
{
    return (nns_norm_attributes){.axis = axis, .epsilon = nns_onnx_real(l, "epsilon", 1e-5F)};
}

static nns_value *batch_norm(nns_onnx_lowering *l)
{
    nns_onnx_use(l, "momentum");
    if (nns_onnx_flag(l, "training_mode", false) || !nns_onnx_flag(l, "is_test", l->opset >= 7))
        NNS_ONNX_REFUSE(l, "training");
    nns_norm_attributes attributes = over(l, 1);
    nns_value **inputs = nns_onnx_inputs(l);
    if (!inputs || nns_onnx_flag(l, "spatial", true))
        return nns_emit(l->b, &nns_op_batch_norm, &attributes, inputs, l->input_count);
    /* Each cell of each channel has statistics of its own. */
    nns_value *x = inputs[0];
    inputs[0] = nns_emit_flatten(l->b, x, 1, -1);
    return nns_emit_shaped_like(
        l->b, nns_emit(l->b, &nns_op_batch_norm, &attributes, inputs, l->input_count), x);
}

static nns_value *scale_channels(nns_onnx_lowering *l, nns_value *x)
{
    nns_value *scaled = nns_emit_aligned(l->b, NNS_MULTIPLY, x, nns_onnx_input(l, 1), 1);
    return nns_emit_aligned(l->b, NNS_ADD, scaled, nns_onnx_input(l, 2), 1);
}

static nns_value *instance_norm(nns_onnx_lowering *l)
{
    nns_norm_attributes attributes = over(l, 2);
    return scale_channels(l, NNS_EMIT(l->b, &nns_op_layer_norm, &attributes, nns_onnx_input(l, 0)));
}

/* The least precision of the statistics. Ours are never narrower than FP32 or than the input. */
static nns_dtype stash_type(nns_onnx_lowering *l)
{
    nns_dtype dtype = nns_onnx_dtype(l, "stash_type", NNS_FP32);
    if (nns_dtype_size(dtype) > nns_dtype_size(nns_onnx_type(l, 0)) || !nns_dtype_is_float(dtype))
        NNS_ONNX_REFUSE(l, "statistics in %s", nns_dtype_name(dtype));
    return dtype;
}

static nns_value *group_norm(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    stash_type(l);
    nns_norm_attributes attributes = over(l, 2);
    nns_value *x = nns_onnx_input(l, 0);
    nns_value *grouped = nns_emit_grouped(b, x, nns_onnx_bounded(l, "num_groups", 0, 1, INT32_MAX));
    nns_value *normal = NNS_EMIT(b, &nns_op_layer_norm, &attributes, grouped);
    /* At first, the scale and the bias were for each group. */
    return l->opset < 21 ? nns_emit_shaped_like(b, scale_channels(l, normal), x)
                         : scale_channels(l, nns_emit_shaped_like(b, normal, x));
}

static int64_t first_axis(nns_onnx_lowering *l, int64_t absent)
{
    int64_t axis = nns_onnx_bounded(l, "axis", absent, -NNS_MAX_RANK, NNS_MAX_RANK - 1);
    int rank = nns_onnx_rank(l, 0);
    return axis >= 0 && axis < rank ? axis - rank : axis;
}

static nns_value *axes_from(nns_builder *b, nns_value *x, int64_t axis)
{
    static const int64_t FROM_THE_END[NNS_MAX_RANK] = {-8, -7, -6, -5, -4, -3, -2, -1};
    if (axis < 0)
        return nns_emit_integers(b, FROM_THE_END + NNS_MAX_RANK + axis, (size_t)-axis);
    nns_value *parts[] = {NNS_INTEGERS(b, axis),
                          nns_emit_range_of(b, nns_emit_axes_of(b, x), axis + 1, NNS_MAX_RANK)};
    return nns_emit_concat(b, parts, NNS_COUNT(parts), 0);
}

/* Whether an input is omitted, or is known to span the axes from `axis` on without broadcasting. */
static bool spans_axes(const nns_onnx_lowering *l, size_t index, int64_t axis)
{
    if (!nns_onnx_has_input(l, index))
        return true;
    const nns_shape *shape = &l->stored[index]->declared.shape;
    bool spans = axis < 0 && shape->rank == -axis;
    for (int i = 0; spans && i < shape->rank; i++)
        spans = shape->dims[i] > 1;
    return spans;
}

static nns_value *layer_norm(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_norm_attributes attributes = over(l, first_axis(l, -1));
    nns_value *x = nns_onnx_input(l, 0), *scale = nns_onnx_input(l, 1),
              *bias = nns_onnx_input(l, 2);
    l->types[1] = l->types[2] = stash_type(l);
    if (l->output_count > 1) {
        nns_value *axes = axes_from(b, x, attributes.axis);
        nns_value *mean = nns_emit_reduce(b, NNS_REDUCE_MEAN, x, axes, true);
        nns_value *centred = nns_emit_binary(b, NNS_SUBTRACT, x, mean);
        nns_dtype dtype = nns_onnx_working_type(l->types[1]);
        l->results[1] = nns_emit_cast(b, mean, dtype);
        l->results[2] =
            nns_emit_cast(b, nns_emit_inverse_rms(b, centred, axes, attributes.epsilon), dtype);
    }
    if (spans_axes(l, 1, attributes.axis) && spans_axes(l, 2, attributes.axis))
        return NNS_EMIT(b, &nns_op_layer_norm, &attributes, x, scale, bias);
    nns_value *y =
        nns_emit_binary(b, NNS_MULTIPLY, NNS_EMIT(b, &nns_op_layer_norm, &attributes, x), scale);
    return nns_emit_plus(b, y, bias);
}

static nns_value *rms_norm(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    stash_type(l);
    nns_norm_attributes attributes = over(l, first_axis(l, -1));
    nns_value *x = nns_onnx_input(l, 0);
    nns_value *factor =
        nns_emit_inverse_rms(b, x, axes_from(b, x, attributes.axis), attributes.epsilon);
    nns_value *normal = nns_emit_binary(b, NNS_MULTIPLY, x, factor);
    if (nns_onnx_type(l, 0) != nns_onnx_type(l, 1))
        normal = nns_emit_cast(b, normal, nns_onnx_type(l, 1));
    return nns_emit_binary(b, NNS_MULTIPLY, normal, nns_onnx_input(l, 1));
}

static nns_value *mean_variance_norm(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = nns_onnx_input(l, 0), *axes = nns_onnx_list(l, 1, "axes");
    if (!axes)
        axes = NNS_INTEGERS(b, 0, 2, 3);
    nns_value *centred =
        nns_emit_binary(b, NNS_SUBTRACT, x, nns_emit_reduce(b, NNS_REDUCE_MEAN, x, axes, true));
    nns_value *deviation =
        nns_emit_unary(b, NNS_SQRT, nns_emit_mean_square(b, centred, axes), 0, 0);
    return nns_emit_binary(b, NNS_DIVIDE, centred,
                           nns_emit_affine(b, deviation, 1, nns_onnx_real(l, "epsilon", 1e-9F)));
}

static nns_value *lp_norm(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    bool squares = nns_onnx_bounded(l, "p", 2, 1, 2) == 2;
    nns_value *x = nns_onnx_input(l, 0);
    nns_value *terms =
        squares ? nns_emit_binary(b, NNS_MULTIPLY, x, x) : nns_emit_unary(b, NNS_ABS, x, 0, 0);
    int64_t axis = nns_onnx_integer(l, "axis", -1);
    nns_value *sum = nns_emit_reduce(b, NNS_REDUCE_SUM, terms, NNS_INTEGERS(b, axis), true);
    nns_value *norm = squares ? nns_emit_unary(b, NNS_SQRT, sum, 0, 0) : sum;
    /* A line of zeros is divided by one. */
    return nns_emit_binary(
        b, NNS_DIVIDE, x,
        nns_emit_binary(b, NNS_ADD, norm, nns_emit_unary(b, NNS_NOT, norm, 0, 0)));
}

/* Before opset 13, all the axes from `axis` on count as one. */
static nns_value *softmax(nns_onnx_lowering *l)
{
    nns_softmax_attributes attributes = {.axis = first_axis(l, l->opset < 13 ? 1 : -1),
                                         .logarithm = l->variant};
    nns_value *x = nns_onnx_input(l, 0);
    if (l->opset >= 13 || attributes.axis == -1)
        return NNS_EMIT(l->b, &nns_op_softmax, &attributes, x);
    nns_value *rows = nns_emit_flatten(l->b, x, attributes.axis, -1);
    attributes.axis = -1;
    return nns_emit_shaped_like(l->b, NNS_EMIT(l->b, &nns_op_softmax, &attributes, rows), x);
}

static bool is_absent_or_false(const nns_onnx_lowering *l, size_t index)
{
    const nns_tensor *flag = nns_onnx_constant(l, index);
    if (!flag)
        return !nns_onnx_has_input(l, index);
    return nns_shape_count(&flag->shape) == 1 && nns_tensor_real(flag, 0) == 0;
}

static nns_value *dropout(nns_onnx_lowering *l)
{
    nns_onnx_use(l, "ratio");
    nns_onnx_use(l, "seed");
    if (!is_absent_or_false(l, 2) || !nns_onnx_flag(l, "is_test", l->opset >= 7))
        NNS_ONNX_REFUSE(l, "training");
    nns_value *x = nns_onnx_input(l, 0);
    if (l->opset < 10)
        l->types[1] = l->types[0];
    if (nns_onnx_wants(l, 1)) {
        nns_value *kept = nns_emit_scalar(l->b, l->opset < 10 ? nns_onnx_type(l, 0) : NNS_BOOL, 1);
        l->results[1] = nns_emit_expanded_like(l->b, kept, x);
    }
    return x;
}

const nns_onnx_rule nns_onnx_norm_rules[] = {
    {"BatchNormalization", 6, batch_norm, 0, 5, 5, "03333"},
    {"InstanceNormalization", 1, instance_norm, 0, 3, 3, "0"},
    {"GroupNormalization", 18, group_norm, 0, 3, 3, "0"},
    {"LayerNormalization", 1, layer_norm, 0, 2, 3, "0ff"},
    {"RMSNormalization", 23, rms_norm, 0, 2, 2, "1"},
    {"MeanVarianceNormalization", 9, mean_variance_norm, 0, 1, 1, "0"},
    {"LpNormalization", 1, lp_norm, 0, 1, 1, "0"},
    {"Softmax", 1, softmax, false, 1, 1, "0"},
    {"LogSoftmax", 1, softmax, true, 1, 1, "0"},
    {"Dropout", 6, dropout, 0, 1, 3, "0b"},
    {0},
};
