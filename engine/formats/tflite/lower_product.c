/* Convolutions, pools and matrix products. */
#include "formats/formulas.h"
#include "formats/positions.h"
#include "formats/tflite/lowering.h"
#include "ops/integer_product.h"
#include "ops/quantize.h"
#include "ops/reduce.h"

#include <float.h>

/* Fewer weights than this are read from the cache as floats in less time than quantizing takes. */
#define MANY_WEIGHTS 32768

/* Up to this depth multiplier, repeating the channels is faster than as many narrow products. */
#define MOST_REPEATS 8

static nns_window read_window(nns_tflite_lowering *l, int rank)
{
    static const char *const STRIDES[] = {"stride_d", "stride_h", "stride_w"};
    static const char *const DILATIONS[] = {"dilation_d_factor", "dilation_h_factor",
                                            "dilation_w_factor"};
    bool is_same = nns_tflite_integer(l, "padding") == NNS_TFLITE_PADDING_SAME;
    nns_window window = {rank, .padding = is_same ? NNS_PADDING_SAME : NNS_PADDING_EXPLICIT};
    for (int axis = 0; axis < rank; axis++) {
        size_t name = NNS_COUNT(STRIDES) - (size_t)(rank - axis);
        window.strides[axis] = nns_tflite_bounded(l, STRIDES[name], 1, INT32_MAX);
        window.dilations[axis] = nns_tflite_find_option(l->op, DILATIONS[name])
                                     ? nns_tflite_bounded(l, DILATIONS[name], 1, INT32_MAX)
                                     : 1;
    }
    return window;
}

/* What the file says of an axis, where that is not resizable; else 0. */
static int64_t declared_size(const nns_tflite_tensor *tensor, int rank, int axis)
{
    return tensor->info.shape.rank == rank ? nns_max(tensor->info.shape.dims[axis], 0) : 0;
}

/* As TFLite, this trusts the input's channels before the depth multiplier. */
static int64_t count_groups(const nns_tflite_lowering *l, int rank)
{
    int64_t channels = declared_size(nns_tflite_input_tensor(l, 0), rank + 2, rank + 1);
    int64_t last = declared_size(nns_tflite_input_tensor(l, 1), rank + 2, rank + 1);
    if (l->op->code->builtin == NNS_TFLITE_DEPTHWISE_CONV_2D)
        return channels ? channels : last / nns_max(nns_tflite_integer(l, "depth_multiplier"), 1);
    return l->op->code->builtin == NNS_TFLITE_CONV_2D && last ? nns_max(channels / last, 1) : 1;
}

/* Where neither the operand nor the file fixes a size, it is the one that Keras would compute. */
static void size_transposed(nns_tflite_lowering *l, nns_conv_attributes *attributes)
{
    const nns_window *window = &attributes->window;
    const nns_tensor *shape = nns_tflite_constant(l, 0);
    int rank = window->rank;
    nns_tflite_list(l, 0);
    if (shape && nns_shape_count(&shape->shape) != rank + 2) {
        NNS_TFLITE_REJECT(l, "expected an output shape of %d sizes", rank + 2);
        return;
    }
    attributes->pads_to_size = window->padding == NNS_PADDING_SAME;
    for (int axis = 0; axis < rank; axis++) {
        int64_t taps = declared_size(nns_tflite_input_tensor(l, 1), rank + 2, axis + (rank == 2));
        int64_t size = shape
                           ? nns_builder_bounded(l->b, "output_shape",
                                                 nns_tensor_integer(shape, axis + 1), 1, INT32_MAX)
                           : declared_size(nns_tflite_output_tensor(l, 0), rank + 2, axis + 1);
        attributes->output_size[axis] = size;
        if (!size)
            attributes->output_padding[axis] = nns_max(window->strides[axis] - taps, 0);
    }
}

/* A depthwise input with a channel for each of the output's, where that pays. */
static nns_value *repeat_channels(nns_tflite_lowering *l, nns_value *x, int64_t *groups)
{
    nns_builder *b = l->b;
    int64_t outputs = declared_size(nns_tflite_input_tensor(l, 1), 4, 3);
    int64_t repeats = *groups > 1 && outputs % *groups == 0 ? outputs / *groups : 1;
    if (repeats < 2 || repeats > MOST_REPEATS)
        return x;
    *groups = outputs;
    x = nns_emit_unsqueeze(b, x, -1);
    return nns_emit_flatten(b, nns_emit_expand(b, x, NNS_INTEGERS(b, repeats)), -2, -1);
}

static bool is_transposed(const nns_tflite_lowering *l)
{
    int builtin = l->op->code->builtin;
    return builtin == NNS_TFLITE_TRANSPOSE_CONV || builtin == NNS_TFLITE_CONV_3D_TRANSPOSE;
}

nns_tflite_conv nns_tflite_conv_operands(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    int builtin = l->op->code->builtin;
    int rank = builtin == NNS_TFLITE_CONV_3D || builtin == NNS_TFLITE_CONV_3D_TRANSPOSE ? 3 : 2;
    nns_tflite_conv conv = {.attributes = {read_window(l, rank), .groups = count_groups(l, rank)}};
    if (is_transposed(l))
        size_transposed(l, &conv.attributes);
    nns_value *order = rank == 3                       ? NNS_INTEGERS(b, 4, 3, 0, 1, 2)
                       : builtin == NNS_TFLITE_CONV_2D ? NNS_INTEGERS(b, 0, 3, 1, 2)
                                                       : NNS_INTEGERS(b, 3, 0, 1, 2);
    nns_value *x = nns_tflite_input(l, is_transposed(l) ? 2 : 0);
    if (builtin == NNS_TFLITE_DEPTHWISE_CONV_2D)
        x = repeat_channels(l, x, &conv.attributes.groups);
    conv.x = nns_emit_channels_first(b, x, rank);
    conv.weights = nns_emit_transpose(b, nns_tflite_input(l, 1), order);
    conv.bias = nns_tflite_input(l, is_transposed(l) ? 3 : 2);
    return conv;
}

static nns_value *convolve(nns_tflite_lowering *l)
{
    nns_tflite_conv conv = nns_tflite_conv_operands(l);
    nns_value *y = NNS_EMIT(l->b, is_transposed(l) ? &nns_op_conv_transpose : &nns_op_conv,
                            &conv.attributes, conv.x, conv.weights, conv.bias);
    y = nns_emit_channels_last(l->b, nns_tflite_activate(l, y), conv.attributes.window.rank);
    /* This holds the result to a shape that is computed. */
    bool checks = is_transposed(l) && !nns_tflite_constant(l, 0);
    return checks ? nns_emit_reshape(l->b, y, l->inputs[0]) : y;
}

nns_pool_attributes nns_tflite_pool_attributes(nns_tflite_lowering *l)
{
    nns_pool_attributes pool = {.average = l->op->code->builtin != NNS_TFLITE_MAX_POOL_2D,
                                .window = read_window(l, 2)};
    pool.size[0] = nns_tflite_bounded(l, "filter_height", 1, INT32_MAX);
    pool.size[1] = nns_tflite_bounded(l, "filter_width", 1, INT32_MAX);
    return pool;
}

static nns_value *pool(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    bool is_l2 = l->op->code->builtin == NNS_TFLITE_L2_POOL_2D;
    nns_pool_attributes attributes = nns_tflite_pool_attributes(l);
    nns_value *x = nns_emit_channels_first(b, nns_tflite_input(l, 0), 2);
    x = is_l2 ? nns_emit_binary(b, NNS_MULTIPLY, x, x) : x;
    nns_value *y = NNS_EMIT(b, &nns_op_pool, &attributes, x);
    y = is_l2 ? nns_emit_unary(b, NNS_SQRT, y, 0, 0) : y;
    return nns_emit_channels_last(b, nns_tflite_activate(l, y), 2);
}

nns_value *nns_tflite_dense_input(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = nns_tflite_input(l, 0);
    if (nns_tflite_integer(l, "weights_format"))
        NNS_TFLITE_REFUSE(l, "shuffled weights");
    if (nns_tflite_integer(l, "keep_num_dims"))
        return x;
    nns_value *sizes[] = {NNS_INTEGERS(b, -1), NULL};
    sizes[1] = nns_emit_length(b, l->inputs[1], 1);
    return nns_emit_reshape(b, x, nns_emit_concat(b, sizes, NNS_COUNT(sizes), 0));
}

static bool has_many_byte_weights(const nns_tflite_lowering *l)
{
    const nns_tensor *weights = nns_tflite_constant(l, 1);
    const nns_quantization *scales = nns_tflite_input_tensor(l, 1)->info.quantization;
    if (!weights || !scales || weights->dtype != NNS_INT8 || weights->shape.rank != 2)
        return false;
    bool symmetric = scales->count == 1 || scales->axis == 0;
    for (size_t i = 0; i < scales->count; i++)
        symmetric &= scales->zero_points[i] == 0;
    return symmetric && nns_tflite_input_type(l, 0) == NNS_FP32 &&
           nns_shape_count(&weights->shape) >= MANY_WEIGHTS;
}

/* The weights stay bytes. Each row of x is rounded to 16 bits, where TFLite rounds it to 8. */
static nns_value *dynamic_range_product(nns_tflite_lowering *l, nns_value *x)
{
    nns_builder *b = l->b;
    nns_value *scales = nns_emit_scales(b, nns_tflite_input_tensor(l, 1)->info.quantization);
    nns_value *largest = nns_emit_reduce(b, NNS_REDUCE_MAX, nns_emit_unary(b, NNS_ABS, x, 0, 0),
                                         NNS_INTEGERS(b, -1), true);
    nns_value *step = nns_emit_affine(b, largest, 1.0 / INT16_MAX, FLT_MIN);
    nns_value *rounded =
        NNS_EMIT(b, &nns_op_quantize, &(nns_quantize_attributes){.dtype = NNS_INT16},
                 nns_emit_binary(b, NNS_DIVIDE, x, step), nns_emit_scalar(b, NNS_FP32, 1));
    nns_integer_product_attributes attributes = {
        .matmul.transpose_b = true, .rule = NNS_RESCALE_FLOAT, .dtype = NNS_FP32};
    nns_value *y = NNS_EMIT(b, &nns_op_integer_matmul, &attributes, rounded, l->inputs[1], NULL,
                            NULL, NULL, scales);
    y = nns_emit_binary(b, NNS_MULTIPLY, y, step);
    nns_value *bias = nns_tflite_input(l, 2);
    return bias ? nns_emit_binary(b, NNS_ADD, y, nns_emit_as_vector(b, bias)) : y;
}

static nns_value *dense(nns_tflite_lowering *l)
{
    nns_value *x = nns_tflite_dense_input(l);
    if (has_many_byte_weights(l))
        return nns_tflite_activate(l, dynamic_range_product(l, x));
    nns_value *weights = nns_tflite_input(l, 1);
    nns_matmul_attributes attributes = {.transpose_b = true};
    return nns_tflite_activate(
        l, NNS_EMIT(l->b, &nns_op_matmul, &attributes, x, weights, nns_tflite_input(l, 2)));
}

static nns_value *batch_matmul(nns_tflite_lowering *l)
{
    nns_matmul_attributes attributes = {.transpose_a = nns_tflite_integer(l, "adj_x"),
                                        .transpose_b = nns_tflite_integer(l, "adj_y")};
    nns_value *x = nns_tflite_input(l, 0);
    return NNS_EMIT(l->b, &nns_op_matmul, &attributes, x, nns_tflite_input(l, 1));
}

const nns_tflite_rule nns_tflite_product_rules[] = {
    {NNS_TFLITE_CONV_2D, convolve, 0, 2, 3, "0"},
    {NNS_TFLITE_DEPTHWISE_CONV_2D, convolve, 0, 2, 3, "0"},
    {NNS_TFLITE_CONV_3D, convolve, 0, 2, 3, "0"},
    {NNS_TFLITE_TRANSPOSE_CONV, convolve, 0, 3, 4, "2"},
    {NNS_TFLITE_CONV_3D_TRANSPOSE, convolve, 0, 3, 4, "2"},
    {NNS_TFLITE_AVERAGE_POOL_2D, pool, 0, 1, 1, "f"},
    {NNS_TFLITE_MAX_POOL_2D, pool, 0, 1, 1, "0"},
    {NNS_TFLITE_L2_POOL_2D, pool, 0, 1, 1, "f"},
    {NNS_TFLITE_FULLY_CONNECTED, dense, 0, 2, 3, "0"},
    {NNS_TFLITE_BATCH_MATMUL, batch_matmul, 0, 2, 2, "0"},
    {0},
};
