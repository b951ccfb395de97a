/* Convolutions, matrix products and pools of quantized tensors. */
#include "formats/tflite/integers.h"

#include "ops/gather.h"
#include "ops/integer_pool.h"
#include "ops/integer_product.h"
#include "ops/reshape.h"
#include "ops/stride.h"

/* An integer product whose operands are being gathered. */
typedef struct product {
    nns_integer_product_attributes attributes;
    nns_value *operands[NNS_INTEGER_OPERANDS];
} product;

/* Which of the file's inputs are which. The weights are always input 1. */
typedef struct roles {
    size_t x, bias;
    int channel_axis; /* of the weights */
} roles;

static const nns_quantization *weight_scales(nns_tflite_lowering *l, int channel_axis)
{
    const nns_tensor_info *weights = &nns_tflite_input_tensor(l, 1)->info;
    const nns_quantization *q = weights->quantization;
    if (!q)
        NNS_TFLITE_REJECT(l, "tensor '%s' has no scale", weights->name);
    else if (q->count > 1 && q->axis != channel_axis)
        NNS_TFLITE_REJECT(l, "tensor '%s' has its scales along axis %d, but its channels along %d",
                          weights->name, q->axis, channel_axis);
    return nns_tflite_stopped(l) ? NULL : q;
}

/* Sums of INT16 have 64 bits, unless the bias, or the option that stands in for one, has 32. */
static nns_rescaling rescaling_rule(const nns_tflite_lowering *l, roles of)
{
    bool narrow = nns_tflite_input_tensor(l, of.bias)
                      ? nns_tflite_input_type(l, of.bias) == NNS_INT32
                      : nns_tflite_integer(l, "quantized_bias_type") == NNS_TFLITE_INT32;
    return nns_tflite_input_type(l, of.x) == NNS_INT16 && !narrow ? NNS_RESCALE_SHORT
                                                                  : NNS_RESCALE_TWICE;
}

/* All but x, the weights and the bias. With one scale, some products round it to FP32 first. */
static product scale_product(nns_tflite_lowering *l, roles of, bool rounds_one_scale)
{
    nns_tflite_coding x = nns_tflite_input_coding(l, of.x), out = nns_tflite_output_coding(l);
    nns_integer_output output = nns_tflite_fused_output(l);
    product p = {.attributes = {.rule = rescaling_rule(l, of),
                                .dtype = out.dtype,
                                .clamps = true,
                                .low = output.low,
                                .high = output.high}};
    const nns_quantization *q = weight_scales(l, of.channel_axis);
    int64_t count = q ? (int64_t)q->count : 0;
    nns_value *multipliers = nns_tflite_new_table(l, NNS_FP64, count);
    nns_value *zeros = nns_tflite_new_table(l, nns_tflite_input_type(l, 1), count);
    if (!multipliers || !zeros)
        return p;
    for (int64_t i = 0; i < count; i++) {
        double scale = (double)x.scale * q->scales[i];
        scale = rounds_one_scale && count == 1 ? (float)scale : scale;
        nns_tensor_set_real(&multipliers->constant, i, scale / out.scale);
        nns_tensor_set_integer(&zeros->constant, i, q->zero_points[i]);
    }
    p.operands[NNS_INTEGER_MULTIPLIER] = multipliers;
    p.operands[NNS_INTEGER_WEIGHT_ZERO] = zeros;
    p.operands[NNS_INTEGER_X_ZERO] = nns_emit_scalar(l->b, x.dtype, x.zero);
    p.operands[NNS_INTEGER_OUTPUT_ZERO] = nns_emit_scalar(l->b, out.dtype, out.zero);
    return p;
}

static nns_value *emit_product(nns_tflite_lowering *l, const nns_op_type *type, product *p,
                               nns_value *x, nns_value *weights)
{
    p->operands[NNS_INTEGER_X] = x;
    p->operands[NNS_INTEGER_WEIGHTS] = weights;
    return nns_tflite_stopped(l)
               ? NULL
               : nns_emit(l->b, type, &p->attributes, p->operands, NNS_INTEGER_OPERANDS);
}

/* The variant is the weights' axis of output channels. */
static nns_value *lower_conv(nns_tflite_lowering *l)
{
    bool is_unsigned = nns_tflite_input_type(l, 0) == NNS_UINT8;
    product p = scale_product(l, (roles){0, 2, l->variant}, is_unsigned);
    nns_tflite_conv conv = nns_tflite_conv_operands(l);
    p.attributes.conv = conv.attributes;
    p.operands[NNS_INTEGER_BIAS] = conv.bias;
    return nns_emit_channels_last(
        l->b, emit_product(l, &nns_op_integer_conv, &p, conv.x, conv.weights), 2);
}

static nns_value *lower_dense(nns_tflite_lowering *l)
{
    if (nns_tflite_integer(l, "weights_format"))
        NNS_TFLITE_REFUSE(l, "shuffled weights");
    product p = scale_product(l, (roles){0, 2, 0}, true);
    p.attributes.matmul.transpose_b = true;
    p.operands[NNS_INTEGER_BIAS] = nns_tflite_input(l, 2);
    nns_value *x = nns_tflite_dense_input(l);
    return emit_product(l, &nns_op_integer_matmul, &p, x, nns_tflite_input(l, 1));
}

static nns_value *lower_matmul(nns_tflite_lowering *l)
{
    bool transposed = nns_tflite_integer(l, "adj_y");
    int columns = nns_tflite_input_tensor(l, 1)->shape.rank - 1 - transposed;
    product p = {.attributes.rule = NNS_RESCALE_NONE};
    if (nns_tflite_output_type(l, 0) == NNS_INT32) {
        for (size_t i = 0; i < 2; i++) {
            nns_tflite_coding factor = nns_tflite_input_coding(l, i);
            p.operands[NNS_INTEGER_X_ZERO + i] = nns_emit_scalar(l->b, factor.dtype, factor.zero);
        }
    } else {
        p = scale_product(l, (roles){0, 2, columns}, true);
    }
    p.attributes.matmul = (nns_matmul_attributes){.transpose_a = nns_tflite_integer(l, "adj_x"),
                                                  .transpose_b = transposed};
    nns_value *x = nns_tflite_input(l, 0);
    return emit_product(l, &nns_op_integer_matmul, &p, x, nns_tflite_input(l, 1));
}

/*
 * ---- Transposed convolution ----
 * The cells that lie a stride apart, a phase, all meet the same taps. So each phase is a plain
 * convolution, and all of them together are one with more channels.
 */

#define SCALING_BYTES 16 /* of one channel's bias and multiplier */

typedef struct phases {
    int64_t channels, inputs;
    int64_t sizes[2], strides[2];
    int64_t taps[2]; /* of one phase */
    bool is_same;
} phases;

/* From [channels, height, width, inputs] to [phases * channels, inputs, taps, taps]. */
static nns_value *weights_by_phase(nns_tflite_lowering *l, const phases *p)
{
    nns_builder *b = l->b;
    const int64_t *s = p->strides, *t = p->taps;
    const nns_quantization *q = nns_tflite_input_tensor(l, 1)->info.quantization;
    for (size_t i = 1; i < q->count; i++)
        if (q->zero_points[i] != q->zero_points[0])
            NNS_TFLITE_REFUSE(l, "weights with several zero points");
    int64_t of_one = nns_multiply_saturating(p->inputs, nns_multiply_saturating(t[0], t[1]));
    int64_t outputs = nns_multiply_saturating(p->channels, s[0] * s[1]);
    nns_tflite_charge(l,
                      nns_multiply_saturating(outputs, nns_add_saturating(of_one, SCALING_BYTES)));
    nns_pad_attributes nothing = {.value = (double)q->zero_points[0]};
    nns_value *pads =
        NNS_INTEGERS(b, 0, 0, 0, 0, 0, t[0] * s[0] - p->sizes[0], t[1] * s[1] - p->sizes[1], 0);
    nns_value *w = NNS_EMIT(b, &nns_op_pad, &nothing, nns_tflite_input(l, 1), pads);
    w = nns_emit_reshape(b, w, NNS_INTEGERS(b, p->channels, t[0], s[0], t[1], s[1], p->inputs));
    w = nns_emit_reversed(b, nns_emit_reversed(b, w, 1), 3);
    return nns_emit_flatten(b, nns_emit_transpose(b, w, NNS_INTEGERS(b, 2, 4, 0, 5, 1, 3)), 0, 2);
}

static nns_value *for_each_phase(nns_builder *b, const phases *p, nns_value *each)
{
    if (!each || (each->constant.data && nns_shape_count(&each->constant.shape) == 1))
        return each;
    return NNS_EMIT(b, &nns_op_tile, NULL, each, NNS_INTEGERS(b, p->strides[0] * p->strides[1]));
}

/* From [batch, phases * channels, rows, columns] to an image. */
static nns_value *interleave(nns_builder *b, const phases *p, nns_value *y)
{
    nns_reshape_attributes copies = {0};
    y = nns_emit_channels_last(b, y, 2);
    y = NNS_EMIT(b, &nns_op_reshape, &copies, y,
                 NNS_INTEGERS(b, 0, 0, 0, p->strides[0], p->strides[1], p->channels));
    y = nns_emit_transpose(b, y, NNS_INTEGERS(b, 0, 1, 3, 2, 4, 5));
    return nns_emit_flatten(b, nns_emit_flatten(b, y, 3, 4), 1, 2);
}

/* Cuts off the padding of the convolution that would take an image of these sizes back to x. */
static nns_value *crop(nns_builder *b, const phases *p, nns_value *image, nns_value *sizes)
{
    nns_value *starts = NNS_INTEGERS(b, 0, 0);
    if (p->is_same) {
        nns_value *last = nns_emit_binary(b, NNS_SUBTRACT, sizes, NNS_INTEGERS(b, 1));
        last = nns_emit_binary(b, NNS_MODULO, last, nns_emit_integers(b, p->strides, 2));
        nns_value *reach = NNS_INTEGERS(b, p->sizes[0] - 1, p->sizes[1] - 1);
        starts =
            nns_emit_binary(b, NNS_MAXIMUM, nns_emit_binary(b, NNS_SUBTRACT, reach, last), starts);
        starts = nns_emit_binary(b, NNS_DIVIDE, starts, NNS_INTEGERS(b, 2));
    }
    nns_value *ends = nns_emit_binary(b, NNS_ADD, starts, sizes);
    image = NNS_EMIT(b, &nns_op_slice, &(nns_slice_attributes){0}, image, starts, ends,
                     NNS_INTEGERS(b, 1, 2));
    /* A slice would pass over sizes that are too large. This refuses them. */
    nns_value *parts[] = {nns_emit_range_of(b, nns_emit_shape(b, image), 0, 1), sizes,
                          NNS_INTEGERS(b, p->channels)};
    return nns_emit_reshape(b, image, nns_emit_concat(b, parts, NNS_COUNT(parts), 0));
}

static nns_value *lower_transposed(nns_tflite_lowering *l)
{
    const nns_tflite_tensor *filter = nns_tflite_input_tensor(l, 1);
    const int64_t *dims = filter->shape.dims;
    if (filter->shape.rank != 4 || dims[0] < 1 || dims[1] < 1 || dims[2] < 1 || dims[3] < 1)
        NNS_TFLITE_REJECT(l, "tensor '%s' must be filters with 4 axes, but has shape %s",
                          filter->info.name, nns_shape_format(&filter->shape).text);
    product p = scale_product(l, (roles){2, 3, 0}, nns_tflite_input_type(l, 2) == NNS_UINT8);
    phases ph = {dims[0],
                 dims[3],
                 {dims[1], dims[2]},
                 .is_same = nns_tflite_bounded(l, "padding", 0, 1) == NNS_TFLITE_PADDING_SAME};
    p.attributes.conv = (nns_conv_attributes){{2, {1, 1}, .dilations = {1, 1}}, .groups = 1};
    for (int i = 0; i < 2; i++) {
        ph.strides[i] = nns_tflite_bounded(l, i ? "stride_w" : "stride_h", 1, INT16_MAX);
        ph.taps[i] = nns_divide_up(ph.sizes[i], ph.strides[i]);
        /* Without padding, all but one cell of a stride may lie beyond the last tap. */
        bool has_room = ph.is_same || (ph.sizes[i] - 1) % ph.strides[i] == 0;
        p.attributes.conv.window.pads_before[i] = ph.taps[i] - 1;
        p.attributes.conv.window.pads_after[i] = ph.taps[i] - has_room;
    }
    if (nns_tflite_stopped(l))
        return NULL;
    p.operands[NNS_INTEGER_BIAS] = for_each_phase(l->b, &ph, nns_tflite_input(l, 3));
    for (int i = NNS_INTEGER_WEIGHT_ZERO; i <= NNS_INTEGER_MULTIPLIER; i++)
        p.operands[i] = for_each_phase(l->b, &ph, p.operands[i]);
    nns_value *x = nns_emit_channels_first(l->b, nns_tflite_input(l, 2), 2);
    nns_value *y = emit_product(l, &nns_op_integer_conv, &p, x, weights_by_phase(l, &ph));
    nns_value *shape = nns_emit_cast(l->b, nns_tflite_list(l, 0), NNS_INT64);
    return crop(l->b, &ph, interleave(l->b, &ph, y), nns_emit_range_of(l->b, shape, 1, 3));
}

static nns_value *lower_pool(nns_tflite_lowering *l)
{
    nns_integer_output output = nns_tflite_fused_output(l);
    nns_integer_pool_attributes attributes = {nns_tflite_pool_attributes(l), output.low,
                                              output.high};
    nns_value *x = nns_emit_channels_first(l->b, nns_tflite_input(l, 0), 2);
    return nns_emit_channels_last(l->b, NNS_EMIT(l->b, &nns_op_integer_pool, &attributes, x), 2);
}

const nns_tflite_rule nns_tflite_integer_product_rules[] = {
    {NNS_TFLITE_CONV_2D, lower_conv, 0, 2, 3, "0"},
    {NNS_TFLITE_DEPTHWISE_CONV_2D, lower_conv, 3, 2, 3, "0"},
    {NNS_TFLITE_TRANSPOSE_CONV, lower_transposed, 0, 3, 4, "2"},
    {NNS_TFLITE_FULLY_CONNECTED, lower_dense, 0, 2, 3, "*"},
    {NNS_TFLITE_BATCH_MATMUL, lower_matmul, 0, 2, 2, "*"},
    {NNS_TFLITE_AVERAGE_POOL_2D, lower_pool, 0, 1, 1, "0"},
    {NNS_TFLITE_MAX_POOL_2D, lower_pool, 0, 1, 1, "0"},
    {0},
};
