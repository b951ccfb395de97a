/* Cases for the integer products, and for elementwise work on quantized tensors. */
#include "kernels/cases.h"

#include "kernels/integer_winograd.h"
#include "ops/integer_arithmetic.h"
#include "ops/integer_product.h"
#include "ops/stride.h"

const value *spread(sketch *s, const value *v)
{
    nns_integer_output range = nns_integer_output_of(v->tensor.dtype, 0);
    int64_t style = pick(s, 0, 9);
    for (int64_t i = 0; i < nns_shape_count(&v->tensor.shape); i++)
        nns_tensor_set_integer(&v->tensor, i,
                               style > 1 ? pick(s, range.low, range.high)
                                         : (style ? range.low : range.high));
    return v;
}

const value *stored(sketch *s, nns_dtype dtype, nns_shape shape)
{
    value *v = NNS_NEW(&s->region, value, 1, &s->err);
    must(v ? NNS_OK : NNS_NO_MEMORY, &s->err);
    *v = (value){nns_region_format(&s->region, &s->err, "c%d", s->named++), {dtype, shape, NULL}};
    must(nns_net_add_constant(s->net, v->name, &v->tensor, true, &s->err), &s->err);
    return v;
}

static const value *scalar_of(sketch *s, nns_dtype dtype, int64_t number)
{
    const value *v = stored(s, dtype, (nns_shape){0});
    nns_tensor_set_integer(&v->tensor, 0, number);
    return v;
}

/* Mostly a constant. */
static const value *parameter(sketch *s, nns_dtype dtype, nns_shape shape)
{
    return pick(s, 0, 5) ? stored(s, dtype, shape) : typed_input(s, dtype, shape);
}

/*
 * Uniform bytes would all be too heavy for quads that saturate. These are mostly light, and lean to
 * one side; some sum to just what 16 bits hold against inputs of 255, or to just more.
 */
static const value *byte_weights(sketch *s, nns_shape shape)
{
    static const int64_t ends[] = {-128, -65, -64, -33, -32, 32, 33, 64, 65, 127};
    const value *w = stored(s, pick(s, 0, 2) ? NNS_INT8 : NNS_UINT8, shape);
    if (!pick(s, 0, 3))
        return spread(s, w);
    int64_t usual = ends[pick(s, 2, 7)], rarity = (int64_t)1 << pick(s, 5, 12);
    bool varies = pick(s, 0, 1);
    for (int64_t i = 0; i < nns_shape_count(&shape); i++) {
        int64_t weight = varies ? usual * pick(s, -64, 64) / 64 : usual;
        weight = pick(s, 0, rarity) ? weight : ends[pick(s, 0, NNS_COUNT(ends) - 1)];
        nns_tensor_set_integer(&w->tensor, i, weight + (w->tensor.dtype == NNS_UINT8 ? 128 : 0));
    }
    return w;
}

static nns_dtype byte_type(sketch *s)
{
    return pick(s, 0, 1) ? NNS_INT8 : NNS_UINT8;
}

nns_dtype activation_type(sketch *s)
{
    return pick(s, 0, 2) ? byte_type(s) : NNS_INT16;
}

const value *integer_images(sketch *s, nns_dtype dtype, nns_shape shape, int64_t extra)
{
    const int64_t *dims = shape.dims;
    const value *x =
        spread(s, typed_input(s, dtype, SHAPE(dims[0], dims[2], dims[3], dims[1] + extra)));
    x = OP(s, nns_op_transpose, NULL, x, integers(s, SHAPE(0, 3, 1, 2)));
    return OP(s, nns_op_slice, NULL, x, integers(s, SHAPE(extra)),
              integers(s, SHAPE(extra + dims[1])), integers(s, SHAPE(1)));
}

const value *random_integer_images(sketch *s, nns_dtype dtype, int64_t channels)
{
    int64_t batch = pick(s, 1, 2), height = pick(s, 1, 14), width = size_up_to(s, 90);
    return integer_images(s, dtype, SHAPE(batch, channels, height, width),
                          pick(s, 0, 2) ? 0 : pick(s, 1, 5));
}

/* Scales that spread the results over their type, with a few channels far off in each direction. */
static void add_scales(sketch *s, const value **in, int64_t channels, double typical_sum,
                       nns_dtype result, bool long_bias)
{
    nns_shape each = SHAPE(channels), one = {0};
    const value *multipliers =
        parameter(s, pick(s, 0, 1) ? NNS_FP32 : NNS_FP64, pick(s, 0, 3) ? each : one);
    const value *biases = parameter(s, long_bias ? NNS_INT64 : NNS_INT32, each);
    double spread_to = nns_dtype_size(result) == 1 ? 60 : 15000;
    int64_t rarity =
        pick(s, 0, 2) ? 4 * channels : 7; /* one far channel changes a layer's kernel */
    for (int64_t i = 0; i < channels; i++) {
        int far = pick(s, 0, rarity) ? 0 : (int)pick(s, -12, 24);
        double sum = ldexp(typical_sum, far);
        double multiplier = spread_to / sum * (double)pick(s, 1, 2048) / 1024;
        if (i < nns_shape_count(&multipliers->tensor.shape))
            nns_tensor_set_real(&multipliers->tensor, i,
                                pick(s, 0, 5) ? multiplier : exp2(round(log2(multiplier))));
        nns_tensor_set_integer(&biases->tensor, i,
                               (int64_t)(sum * (double)pick(s, -100000, 100000) / 1e5));
    }
    in[NNS_INTEGER_MULTIPLIER] = multipliers;
    in[NNS_INTEGER_BIAS] = pick(s, 0, 4) ? biases : NULL;
}

static const value *product(sketch *s, const nns_op_type *type,
                            nns_integer_product_attributes attributes, const value *x,
                            const value *w, int64_t channels)
{
    bool is_short = x->tensor.dtype == NNS_INT16;
    const value *in[NNS_INTEGER_OPERANDS] = {x, w};
    if (attributes.dtype != NNS_FP32) {
        attributes.rule = (nns_rescaling)pick(s, NNS_RESCALE_NONE, NNS_RESCALE_SHORT);
        attributes.dtype = pick(s, 0, 4) ? x->tensor.dtype : activation_type(s);
        attributes.clamps = !pick(s, 0, 2);
        attributes.high = (int32_t)pick(s, 50, 300);
        const value *zero = spread(s, parameter(s, byte_type(s), (nns_shape){0}));
        attributes.low = (int32_t)(nns_tensor_integer(&zero->tensor, 0) + pick(s, -1, 1));
        in[NNS_INTEGER_OUTPUT_ZERO] = zero;
    }
    if (!is_short && pick(s, 0, 4))
        in[NNS_INTEGER_X_ZERO] = spread(s, parameter(s, x->tensor.dtype, (nns_shape){0}));
    if (!pick(s, 0, 3))
        in[NNS_INTEGER_WEIGHT_ZERO] =
            spread(s, stored(s, w->tensor.dtype, SHAPE(pick(s, 0, 1) ? channels : 1)));
    else if (w->tensor.dtype == NNS_UINT8 && pick(s, 0, 3))
        in[NNS_INTEGER_WEIGHT_ZERO] = scalar_of(s, NNS_UINT8, 128);
    double depth = (double)nns_shape_count(&w->tensor.shape) / (double)channels;
    add_scales(s, in, channels, sqrt(depth) * (is_short ? 2e6 : 1e4), attributes.dtype, is_short);
    return add_op(s, type, &attributes, in, NNS_INTEGER_OPERANDS, 1);
}

/* As TFLite has it. */
static const value *typical_product(sketch *s, const nns_op_type *type,
                                    nns_integer_product_attributes attributes, const value *x,
                                    nns_shape filter)
{
    const value *multiplier = stored(s, NNS_FP64, SHAPE(1));
    nns_tensor_set_real(&multiplier->tensor, 0, 3e-4);
    attributes.rule = NNS_RESCALE_TWICE;
    attributes.dtype = NNS_INT8;
    const value *w = stored(s, NNS_INT8, filter);
    for (int64_t i = 0; i < nns_shape_count(&filter); i++)
        nns_tensor_set_integer(&w->tensor, i, pick(s, -24, 24) + pick(s, -24, 24));
    const value *y =
        OP(s, *type, &attributes, x, w, NULL, scalar_of(s, NNS_INT8, -128), NULL, multiplier);
    return filter.rank == 2 ? y : channels_last(s, y);
}

static const value *dense(sketch *s, nns_integer_product_attributes attributes)
{
    int64_t rows = pick(s, 0, 2) ? size_up_to(s, 220) : 1, columns = size_up_to(s, 300);
    int64_t depth = size_up_to(s, rows * columns < 300 ? 9000 : 600);
    bool transposed = attributes.matmul.transpose_b = pick(s, 0, 1);
    const value *x = spread(s, typed_input(s, activation_type(s), SHAPE(rows, depth)));
    const value *w = byte_weights(s, transposed ? SHAPE(columns, depth) : SHAPE(depth, columns));
    return product(s, &nns_op_integer_matmul, attributes, x, w, columns);
}

/* About large enough for the crossed product, with weights too heavy for quads that saturate. */
static const value *heavy_dense(sketch *s)
{
    int64_t rows = pick(s, 47, 56), depth = 2 * pick(s, 23, 40), columns = pick(s, 47, 80);
    const value *x = spread(s, typed_input(s, byte_type(s), SHAPE(rows, depth)));
    const value *w = spread(s, stored(s, byte_type(s), SHAPE(depth, columns)));
    const value *x_zero = spread(s, stored(s, x->tensor.dtype, (nns_shape){0}));
    return OP(s, nns_op_integer_matmul, &(nns_integer_product_attributes){0}, x, w, NULL, x_zero,
              pick(s, 0, 1) ? NULL : spread(s, stored(s, w->tensor.dtype, SHAPE(columns))));
}

const value *integer_dense(sketch *s, bool typical)
{
    nns_integer_product_attributes attributes = {0};
    if (!typical)
        return pick(s, 0, 9) ? dense(s, attributes) : heavy_dense(s);
    return typical_product(s, &nns_op_integer_matmul, attributes,
                           typed_input(s, NNS_INT8, SHAPE(128, 384)), SHAPE(384, 384));
}

/* Plain sums, in which no scale can hide an error. */
const value *integer_quads(sketch *s, bool typical)
{
    int64_t rows = typical ? 49 : size_up_to(s, 30), depth = typical ? 512 : size_up_to(s, 200);
    const value *x = spread(s, typed_input(s, byte_type(s), SHAPE(rows, depth)));
    const value *w = byte_weights(s, SHAPE(depth, typical ? 512 : size_up_to(s, 70)));
    return OP(s, nns_op_integer_matmul, &(nns_integer_product_attributes){0}, x, w, NULL,
              spread(s, stored(s, x->tensor.dtype, (nns_shape){0})),
              scalar_of(s, w->tensor.dtype, w->tensor.dtype == NNS_UINT8 ? 128 : 0));
}

const value *integer_float_result(sketch *s, bool typical)
{
    nns_rescaling rule = typical || pick(s, 0, 1) ? NNS_RESCALE_FLOAT : NNS_RESCALE_NONE;
    return with_epilogue(
        s, dense(s, (nns_integer_product_attributes){.rule = rule, .dtype = NNS_FP32}), 1);
}

const value *integer_product_of_inputs(sketch *s, bool typical)
{
    nns_integer_product_attributes attributes = {.matmul = {pick(s, 0, 1), pick(s, 0, 1), 0}};
    int64_t rows = typical ? 128 : size_up_to(s, 100), depth = typical ? 32 : size_up_to(s, 300);
    int64_t columns = typical ? 128 : size_up_to(s, 100), x_batch = pick(s, 1, 2);
    nns_shape a =
        attributes.matmul.transpose_a ? SHAPE(x_batch, depth, rows) : SHAPE(x_batch, rows, depth);
    nns_shape b =
        attributes.matmul.transpose_b ? SHAPE(2, columns, depth) : SHAPE(2, depth, columns);
    const value *x = spread(s, typed_input(s, activation_type(s), a));
    if (x->tensor.dtype != NNS_INT16 || pick(s, 0, 1))
        return product(s, &nns_op_integer_matmul, attributes, x,
                       spread(s, typed_input(s, byte_type(s), b)), columns);
    /* Attention with 16-bit activations. */
    const value *multiplier = stored(s, NNS_FP64, SHAPE(1));
    nns_tensor_set_real(&multiplier->tensor, 0,
                        (double)pick(s, 500, 2000) * 3e-8 / sqrt((double)depth));
    attributes.rule = NNS_RESCALE_SHORT;
    attributes.dtype = NNS_INT16;
    return OP(s, nns_op_integer_matmul, &attributes, x, spread(s, typed_input(s, NNS_INT16, b)),
              NULL, NULL, NULL, multiplier);
}

static const value *convolve(sketch *s, int64_t groups, nns_shape filter)
{
    bool pointwise = filter.dims[2] * filter.dims[3] == 1 && pick(s, 0, 1);
    nns_integer_product_attributes attributes = {
        .conv = {pointwise ? square_window(1, 0) : random_window(s), .groups = groups}};
    const value *x = random_integer_images(s, activation_type(s), groups * filter.dims[1]);
    /* One output cell, as a streaming model has. */
    if (!pick(s, 0, 4))
        attributes.conv.window.strides[0] = attributes.conv.window.strides[1] = 99;
    return product(s, &nns_op_integer_conv, attributes, x, byte_weights(s, filter), filter.dims[0]);
}

static const value *typical_conv(sketch *s, int64_t channels, int64_t groups)
{
    nns_integer_product_attributes attributes = {.conv = {square_window(1, 1), .groups = groups}};
    return typical_product(s, &nns_op_integer_conv, attributes,
                           integer_images(s, NNS_INT8, SHAPE(1, channels, 28, 28), 0),
                           SHAPE(channels, channels / groups, 3, 3));
}

const value *integer_conv(sketch *s, bool typical)
{
    if (typical)
        return typical_conv(s, 8, 1);
    int64_t groups = pick(s, 0, 3) ? 1 : 2, outputs = groups * size_up_to(s, 40);
    int64_t inputs = pick(s, 0, 2) ? size_up_to(s, 40) : 4 * pick(s, 1, 5), height = pick(s, 1, 3);
    return convolve(s, groups, SHAPE(outputs, inputs, height, pick(s, 1, 4)));
}

/* Some columns sum to just what Winograd's form can hold, or to just more. */
const value *integer_conv_3x3(sketch *s, bool typical)
{
    if (typical)
        return typical_conv(s, 128, 1);
    bool is_deep = !pick(s, 0, 5);
    int64_t inputs = 2 * (is_deep ? pick(s, 57, 60) : pick(s, 4, 24));
    int64_t outputs = size_up_to(s, is_deep ? 10 : 36), padding = pick(s, 0, 2);
    nns_shape image = SHAPE(pick(s, 1, 2), inputs, pick(s, 3, 10), pick(s, 3, is_deep ? 8 : 22));
    nns_integer_product_attributes attributes = {.conv = {square_window(1, padding), .groups = 1}};
    const value *x = integer_images(s, byte_type(s), image, pick(s, 0, 1) * pick(s, 1, 5));
    if (!is_deep)
        return product(s, &nns_op_integer_conv, attributes, x,
                       byte_weights(s, SHAPE(outputs, inputs, 3, 3)), outputs);
    const value *w = stored(s, NNS_INT8, SHAPE(outputs, inputs, 3, 3));
    int64_t left = NNS_WINOGRAD_MOST_WEIGHT + pick(s, 0, 1), sign = pick(s, 0, 1) ? 1 : -1;
    for (int64_t i = 0; i < 9 * inputs * outputs; i++, left -= nns_min(left, 127))
        nns_tensor_set_integer(&w->tensor, i, sign * nns_min(left, 127));
    nns_integer_output range = nns_integer_output_of(x->tensor.dtype, 0);
    return OP(s, nns_op_integer_conv, &attributes, x, w, NULL,
              scalar_of(s, range.dtype, pick(s, 0, 1) ? range.low : range.high));
}

const value *integer_depthwise(sketch *s, bool typical)
{
    if (typical)
        return typical_conv(s, 144, 144);
    int64_t groups = 1 + size_up_to(s, 80), outputs = groups * (pick(s, 0, 3) ? 1 : pick(s, 2, 3));
    int64_t height = pick(s, 0, 1) ? 3 : pick(s, 1, 5), width = pick(s, 0, 1) ? 3 : pick(s, 1, 7);
    return convolve(s, groups, SHAPE(outputs, 1, height, width));
}

const value *quantization(sketch *s, bool typical)
{
    static const float specials[] = {NAN, INFINITY, -INFINITY, 0x1.fffffep-2F, 3e9F, -0.5F};
    nns_dtype dtype = pick(s, 0, 5) ? activation_type(s) : NNS_UINT16;
    nns_quantize_attributes attributes = {.ties_away = pick(s, 0, 1)};
    const value *scale = parameter(s, NNS_FP32, (nns_shape){0});
    const value *zero = spread(s, parameter(s, dtype, (nns_shape){0}));
    nns_tensor_set_real(&scale->tensor, 0, pick(s, 0, 1) ? 1 : (double)pick(s, 1, 999) / 300);
    if (!typical && pick(s, 0, 1))
        return OP(s, nns_op_dequantize, &attributes,
                  random_integer_images(s, dtype, size_up_to(s, 40)), scale, zero);
    const value *x = input(s, typical ? SHAPE(65536) : random_shape(s, 0));
    float *data = x->tensor.data;
    for (int64_t i = 0; i < nns_shape_count(&x->tensor.shape); i++)
        data[i] = (float)pick(s, -1200, 1200) / 4;
    data[0] = specials[pick(s, 0, NNS_COUNT(specials) - 1)];
    return OP(s, nns_op_quantize, &attributes, x, scale, zero);
}

const value *integer_arithmetic(sketch *s, bool typical)
{
    nns_dtype dtype = typical ? NNS_INT8 : activation_type(s);
    const value *a = typical ? integer_images(s, dtype, SHAPE(1, 64, 32, 32), 0)
                             : random_integer_images(s, dtype, size_up_to(s, 40));
    nns_shape other = a->tensor.shape;
    for (int i = 0; i < other.rank && !typical; i++)
        other.dims[i] = pick(s, 0, 3) ? other.dims[i] : 1;
    const value *b = typical || pick(s, 0, 1) ? integer_images(s, dtype, other, 0)
                                              : spread(s, typed_input(s, dtype, other));
    nns_integer_arithmetic_attributes attributes = {
        .rule = typical || pick(s, 0, 1) ? NNS_RESCALE_TWICE : NNS_RESCALE_FLOAT,
        .zeros = {(int32_t)pick(s, 0, 127), (int32_t)pick(s, 0, 127)},
        .operand_multipliers = {0.5, (double)pick(s, -999, 999) / 2000},
        .multiplier = (double)pick(s, 1, 4096) / 2048,
        .output = nns_integer_output_of(dtype, (int32_t)pick(s, 0, 127)),
    };
    int64_t kind = typical ? 0 : pick(s, 0, 5);
    if (kind > 2) {
        const nns_op_type *types[] = {&nns_op_integer_prelu, &nns_op_integer_minimum,
                                      &nns_op_integer_maximum};
        attributes.rule = NNS_RESCALE_TWICE;
        attributes.multiplier /= attributes.output.high;
        return OP(s, *types[kind - 3], &attributes, a, b);
    }
    if (kind == 2) {
        attributes.output =
            nns_integer_output_of(pick(s, 0, 3) ? activation_type(s) : NNS_INT32, 3);
        return OP(s, nns_op_requantize, &attributes, a);
    }
    attributes.headroom = dtype == NNS_INT16 ? 14 : 20;
    attributes.multiplier /= kind ? attributes.output.high : 1 << attributes.headroom;
    const value *y = kind ? OP(s, nns_op_integer_multiply, &attributes, b, a)
                          : OP(s, nns_op_integer_add, &attributes, a, b);
    return channels_last(s, y);
}

/* As TFLite scales it. Only a few pairs of bytes come near enough to a half to round otherwise. */
const value *integer_sum_of_all_pairs(sketch *s, bool typical)
{
    nns_integer_output range = nns_integer_output_of(typical ? NNS_INT8 : byte_type(s), 0);
    const value *a = typed_input(s, range.dtype, SHAPE(1 << 16));
    const value *b = typed_input(s, range.dtype, SHAPE(1 << 16));
    for (int64_t i = 0; i < 1 << 16; i++) {
        nns_tensor_set_integer(&a->tensor, i, range.low + i / 256);
        nns_tensor_set_integer(&b->tensor, i, range.low + i % 256);
    }
    nns_integer_arithmetic_attributes attributes = {.rule = NNS_RESCALE_TWICE, .output = range};
    for (int i = 0; i < 2; i++)
        attributes.zeros[i] = (int32_t)pick(s, range.low, range.high);
    attributes.output.zero = (int32_t)pick(s, range.low, range.high);
    attributes.headroom = pick(s, 0, 3) ? 20 : (int)pick(s, 8, 19);
    attributes.operand_multipliers[0] = 0.5;
    attributes.operand_multipliers[1] = (double)pick(s, -99991, 99991) / 199982;
    attributes.multiplier = ldexp((double)pick(s, 20000, 400000) / 99991, -attributes.headroom);
    return OP(s, nns_op_integer_add, &attributes, a, b);
}
