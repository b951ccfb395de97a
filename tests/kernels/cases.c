#include "kernels/cases.h"

#include "kernels/kernels.h"
#include "ops/matmul.h"
#include "ops/normalize.h"
#include "ops/recurrent.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/stride.h"

#include <math.h>

int64_t size_up_to(sketch *s, int64_t most)
{
    return pick(s, 1, pick(s, 0, 3) ? nns_min(most, 26) : most);
}

const value *images(sketch *s, nns_shape shape, bool may_be_strided)
{
    int64_t channels = shape.dims[1], extra = may_be_strided && !pick(s, 0, 2) ? pick(s, 1, 5) : 0;
    const value *x = input(s, SHAPE(shape.dims[0], shape.dims[2], shape.dims[3], channels + extra));
    x = OP(s, nns_op_transpose, NULL, x, integers(s, SHAPE(0, 3, 1, 2)));
    return OP(s, nns_op_slice, NULL, x, integers(s, SHAPE(extra)),
              integers(s, SHAPE(extra + channels)), integers(s, SHAPE(1)));
}

const value *random_images(sketch *s, int64_t channels)
{
    int64_t batch = pick(s, 1, 2), height = pick(s, 1, 12);
    return images(s, SHAPE(batch, channels, height, size_up_to(s, 40)), true);
}

static const value *channels_last(sketch *s, const value *x)
{
    return x ? OP(s, nns_op_transpose, NULL, x, integers(s, SHAPE(0, 2, 3, 1))) : NULL;
}

nns_window random_window(sketch *s)
{
    nns_window window = {.rank = 2,
                         .padding = pick(s, 0, 5) ? NNS_PADDING_EXPLICIT : NNS_PADDING_SAME};
    for (int i = 0; i < 2; i++) {
        window.strides[i] = pick(s, 0, 7) ? pick(s, 1, 2) : 3;
        window.dilations[i] = pick(s, 0, 4) ? 1 : pick(s, 2, 3);
        window.pads_before[i] = pick(s, 0, 3);
        window.pads_after[i] = pick(s, 0, 3);
    }
    return window;
}

const value *with_epilogue(sketch *s, const value *x, int row_axis)
{
    if (!x)
        return NULL;
    nns_shape row = x->tensor.shape;
    for (int i = 0; i < row.rank; i++)
        row.dims[i] = i == row_axis ? row.dims[i] : 1;
    if (pick(s, 0, 1))
        x = binary(s, NNS_ADD, x, input(s, pick(s, 0, 3) ? x->tensor.shape : row));
    switch (pick(s, 0, 5)) {
    case 0:
        return unary(s, NNS_CLAMP, 0, 0.75, x);
    case 1:
        return unary(s, NNS_HARD_SWISH, 1, 0.5, x);
    case 2:
        return binary(s, NNS_MULTIPLY, x, unary(s, NNS_SIGMOID, 0, 0, x));
    case 3:
        return binary(s, NNS_PRELU, unary(s, NNS_CLAMP, -1, 1, x), weights(s, row, 1));
    default:
        return x;
    }
}

static const value *filter(sketch *s, const nns_op_type *type, nns_window window, int64_t groups,
                           nns_shape shape)
{
    bool transposed = type == &nns_op_conv_transpose;
    int64_t grouped = shape.dims[1] * groups, outputs = transposed ? grouped : shape.dims[0];
    const value *x = random_images(s, transposed ? shape.dims[0] : grouped);
    const value *w = weights(s, shape, sqrt((double)outputs / (double)nns_shape_count(&shape)));
    nns_conv_attributes attributes = {.window = window, .groups = groups};
    attributes.output_padding[1] = transposed ? pick(s, 0, window.strides[1] - 1) : 0;
    const value *bias = pick(s, 0, 1) ? weights(s, SHAPE(outputs), 1) : NULL;
    return with_epilogue(s, OP(s, *type, &attributes, x, w, bias), 1);
}

static const value *typical_conv(sketch *s, nns_shape shape, int64_t channels, int64_t size,
                                 int64_t stride, int64_t groups)
{
    return channels_last(s,
                         relu(s, conv(s, images(s, shape, false), channels, size, stride, groups)));
}

static const value *pointwise(sketch *s, bool typical)
{
    if (typical)
        return typical_conv(s, SHAPE(1, 32, 28, 28), 192, 1, 1, 1);
    int64_t groups = pick(s, 0, 3) ? 1 : 3, outputs = groups * size_up_to(s, 150);
    return filter(s, &nns_op_conv, square_window(1, 0), groups,
                  SHAPE(outputs, 1 + size_up_to(s, 70), 1, 1));
}

static const value *general(sketch *s, bool typical)
{
    if (typical)
        return typical_conv(s, SHAPE(1, 64, 56, 56), 64, 3, 2, 1);
    int64_t groups = pick(s, 0, 3) ? 1 : 2, outputs = groups * (1 + size_up_to(s, 50));
    int64_t inputs = size_up_to(s, 120), height = pick(s, 1, 4);
    return filter(s, &nns_op_conv, random_window(s), groups,
                  SHAPE(outputs, inputs, height, pick(s, 1, 5)));
}

/* Enough channels and pixels for the transforms to pay, and at times for several blocks of each. */
static const value *winograd(sketch *s, bool typical)
{
    static const int64_t windows[][2] = {{3, 3}, {3, 3}, {3, 3}, {5, 5}, {3, 5},
                                         {1, 3}, {1, 5}, {7, 1}, {5, 1}, {1, 7}};
    if (typical)
        return typical_conv(s, SHAPE(1, 64, 28, 28), 64, 3, 1, 1);
    if (!pick(s, 0, 15)) /* more patches than are transformed at once */
        return typical_conv(s, SHAPE(2, 16, 85, 87), 16, 3, 1, 1);
    if (!pick(s, 0, 4)) /* four patches or fewer */
        return typical_conv(s, SHAPE(1, pick(s, 60, 290), pick(s, 4, 8), pick(s, 7, 8)),
                            pick(s, 40, 100), 3, 1, 1);
    const int64_t *size = windows[pick(s, 0, NNS_COUNT(windows) - 1)];
    nns_conv_attributes attributes = {square_window(1, 0), .groups = pick(s, 0, 4) ? 1 : 2};
    for (int i = 0; i < 2; i++) {
        attributes.window.pads_before[i] = pick(s, 0, 7) ? pick(s, 0, size[i] / 2) : 7;
        attributes.window.pads_after[i] = pick(s, 0, size[i] / 2);
    }
    int64_t inputs = pick(s, 0, 7) ? pick(s, 36, 60) : pick(s, 120, 150);
    int64_t outputs = attributes.groups * pick(s, 20, 60), batch = pick(s, 1, 2);
    bool column = size[1] == 1 && pick(s, 0, 1);
    int64_t height = column ? pick(s, 50, 400) : pick(s, 8, 18),
            width = column ? 1 : pick(s, 8, 24);
    const value *x = images(s, SHAPE(batch, attributes.groups * inputs, height, width), true);
    const value *w = weights(s, SHAPE(outputs, inputs, size[0], size[1]),
                             1 / sqrt((double)(inputs * size[0] * size[1])));
    const value *bias = pick(s, 0, 1) ? weights(s, SHAPE(outputs), 1) : NULL;
    return with_epilogue(s, OP(s, nns_op_conv, &attributes, x, w, bias), 1);
}

static const value *depthwise(sketch *s, bool typical)
{
    if (typical)
        return typical_conv(s, SHAPE(1, 144, 28, 28), 144, 3, 1, 144);
    int64_t channels = 1 + size_up_to(s, 50), height = pick(s, 1, 5);
    int64_t width = pick(s, 0, 4) ? 1 + 2 * pick(s, 1, 3) : pick(s, 1, 9);
    return filter(s, &nns_op_conv, random_window(s), channels, SHAPE(channels, 1, height, width));
}

static const value *upsample(sketch *s, const value *x, int64_t channels, int64_t size,
                             int64_t stride)
{
    int64_t inputs = x->tensor.shape.dims[1];
    nns_conv_attributes attributes = {square_window(stride, (size - stride) / 2), .groups = 1};
    const value *w = weights(s, SHAPE(inputs, channels, size, size), 1 / sqrt((double)inputs));
    x = OP(s, nns_op_conv_transpose, &attributes, x, w, weights(s, SHAPE(channels), 1));
    return channels_last(s, unary(s, pick(s, 0, 1) ? NNS_CLAMP : NNS_TANH, 0, 1, x));
}

static const value *transposed_abutting(sketch *s, bool typical)
{
    const value *x =
        typical ? images(s, SHAPE(1, 24, 80, 80), false) : random_images(s, size_up_to(s, 40));
    int64_t stride = typical ? 2 : pick(s, 1, 3);
    return upsample(s, x, typical ? 24 : size_up_to(s, 40), stride, stride);
}

static const value *transposed(sketch *s, bool typical)
{
    if (typical)
        return upsample(s, images(s, SHAPE(1, 32, 40, 40), false), 32, 4, 2);
    int64_t groups = pick(s, 1, 2), inputs = groups * size_up_to(s, 30);
    int64_t outputs = size_up_to(s, 30), height = pick(s, 1, 4);
    return filter(s, &nns_op_conv_transpose, random_window(s), groups,
                  SHAPE(inputs, outputs, height, pick(s, 1, 4)));
}

static nns_shape matrices(sketch *s, nns_shape batch, int64_t rows, int64_t columns,
                          bool transposed)
{
    for (int i = 0; i < batch.rank; i++)
        batch.dims[i] = pick(s, 0, 3) ? batch.dims[i] : 1;
    batch.dims[batch.rank++] = transposed ? columns : rows;
    batch.dims[batch.rank++] = transposed ? rows : columns;
    return batch;
}

static const value *dense(sketch *s, bool typical)
{
    nns_matmul_attributes attributes = {0};
    if (typical) {
        const value *x = input(s, SHAPE(128, 384));
        return OP(s, nns_op_matmul, &attributes, x, weights(s, SHAPE(384, 384), 0.1));
    }
    attributes = (nns_matmul_attributes){!pick(s, 0, 3), pick(s, 0, 1), 0};
    int64_t rows = pick(s, 0, 2) ? size_up_to(s, 130) : 1, depth = size_up_to(s, 1800);
    int64_t columns = rows == 1 ? pick(s, 1, 300) : size_up_to(s, 300);
    nns_shape batch = {rows > 1 && pick(s, 0, 1), {2}};
    const value *a = input(s, matrices(s, batch, rows, depth, attributes.transpose_a));
    const value *b = weights(s, matrices(s, (nns_shape){0}, depth, columns, attributes.transpose_b),
                             1 / sqrt((double)depth));
    const value *bias = pick(s, 0, 1) ? weights(s, SHAPE(columns), 1) : NULL;
    return with_epilogue(s, OP(s, nns_op_matmul, &attributes, a, b, bias), batch.rank + 1);
}

static const value *product_of_inputs(sketch *s, bool typical, nns_dtype dtype)
{
    nns_matmul_attributes attributes = {!typical && pick(s, 0, 1), typical || pick(s, 0, 1), 0};
    int64_t rows = typical ? 128 : size_up_to(s, 150), depth = typical ? 32 : size_up_to(s, 50);
    int64_t columns = typical ? 128 : size_up_to(s, 150);
    nns_shape a_batch = {typical ? 0 : (int)pick(s, 0, 2), {2, 2}};
    nns_shape b_batch = {typical ? 0 : (int)pick(s, 0, 2), {2, 2}};
    const value *a =
        typed_input(s, dtype, matrices(s, a_batch, rows, depth, attributes.transpose_a));
    const value *b =
        typed_input(s, dtype, matrices(s, b_batch, depth, columns, attributes.transpose_b));
    const value *product = OP(s, nns_op_matmul, &attributes, a, b);
    return typical || dtype != NNS_FP32 ? product
                                        : with_epilogue(s, product, product->tensor.shape.rank - 1);
}

static const value *float_product(sketch *s, bool typical)
{
    return product_of_inputs(s, typical, NNS_FP32);
}

static const value *double_product(sketch *s, bool typical)
{
    return product_of_inputs(s, typical, NNS_FP64);
}

static const value *pool(sketch *s, bool typical, bool average)
{
    nns_pool_attributes attributes = {average, square_window(2, 1), {3, 3}, .adaptive = false};
    if (typical)
        return channels_last(
            s, OP(s, nns_op_pool, &attributes, images(s, SHAPE(1, 64, 56, 56), false)));
    attributes.window = random_window(s);
    for (int i = 0; i < 2; i++)
        attributes.size[i] = pick(s, 1, 4);
    attributes.rounding = (nns_pool_rounding)pick(s, NNS_POOL_FLOOR, NNS_POOL_TRUNCATE);
    attributes.counts_padding = pick(s, 0, 1);
    attributes.adaptive = !pick(s, 0, 2);
    return OP(s, nns_op_pool, &attributes, random_images(s, size_up_to(s, 220)));
}

static const value *max_pool(sketch *s, bool typical)
{
    return pool(s, typical, false);
}

static const value *average_pool(sketch *s, bool typical)
{
    return pool(s, typical, true);
}

static const value *resize(sketch *s, bool typical, bool linear)
{
    nns_resize_attributes attributes = {.rank = 2, .filter = (nns_filter)linear};
    attributes.mapping = (nns_resize_mapping)pick(s, 0, NNS_RESIZE_ALIGN_CORNERS);
    attributes.rounding = (nns_resize_rounding)pick(s, 0, NNS_RESIZE_CEIL);
    const value *x =
        typical ? images(s, SHAPE(1, 96, 20, 20), false) : random_images(s, size_up_to(s, 40));
    int64_t height = typical ? 40 : pick(s, 1, 20), width = typical ? 40 : pick(s, 1, 50);
    return channels_last(s,
                         OP(s, nns_op_resize, &attributes, x, integers(s, SHAPE(height, width))));
}

static const value *nearest(sketch *s, bool typical)
{
    return resize(s, typical, false);
}

static const value *bilinear(sketch *s, bool typical)
{
    return resize(s, typical, true);
}

nns_shape random_shape(sketch *s, int least_rank)
{
    nns_shape shape = {.rank = (int)pick(s, least_rank, 4)};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i == shape.rank - 1 && shape.rank < 4 ? size_up_to(s, 1200) : pick(s, 1, 9);
    return shape;
}

static nns_function vector_function(sketch *s)
{
    for (;;) {
        nns_function function = (nns_function)pick(s, 0, NNS_FUNCTION_COUNT - 1);
        if (nns_chain_supports(function))
            return function;
    }
}

/* One function over a wide range, with every kind of special value among its inputs. */
static const value *function(sketch *s, bool typical)
{
    static const float specials[] = {0, -0.0F, NAN, INFINITY, -INFINITY, 1e-30F, -80, 88.5F, 200};
    const value *x = input(s, SHAPE(typical ? 65536 : size_up_to(s, 300)));
    if (typical)
        return unary(s, NNS_GELU, 0, 0, x);
    nns_function chosen = vector_function(s);
    float *data = x->tensor.data, range = (float)(1 << pick(s, 0, 4));
    for (int64_t i = 0; i < x->tensor.shape.dims[0]; i++)
        data[i] *= range;
    if (pick(s, 0, 1))
        data[0] = specials[pick(s, 0, NNS_COUNT(specials) - 1)];
    if (chosen < NNS_FIRST_BINARY)
        return unary(s, chosen, 0.25, 0.5, x);
    const value *other = pick(s, 0, 1) ? input(s, x->tensor.shape) : weights(s, (nns_shape){0}, 1);
    return pick(s, 0, 1) ? binary(s, chosen, x, other) : binary(s, chosen, other, x);
}

/* Long enough to pass a chain's limits, with operands that broadcast. */
static const value *chain(sketch *s, bool typical)
{
    if (typical) {
        const value *x = images(s, SHAPE(1, 96, 40, 40), false);
        const value *gated = binary(s, NNS_MULTIPLY, x, input(s, SHAPE(1, 96, 1, 1)));
        return channels_last(s, binary(s, NNS_ADD, x, gated));
    }
    static const nns_function tame[] = {NNS_ADD,     NNS_SUBTRACT, NNS_MULTIPLY, NNS_MAXIMUM,
                                        NNS_MINIMUM, NNS_PRELU,    NNS_TANH,     NNS_ABS};
    const value *x =
        pick(s, 0, 1) ? input(s, random_shape(s, 0)) : random_images(s, pick(s, 1, 20));
    const value *earlier = x;
    for (int64_t steps = pick(s, 1, 16); steps > 0; steps--) {
        nns_function chosen = tame[pick(s, 0, NNS_COUNT(tame) - 1)];
        nns_shape shape = x->tensor.shape;
        for (int i = 0; i < shape.rank; i++)
            shape.dims[i] = pick(s, 0, 1) ? shape.dims[i] : 1;
        const value *other = pick(s, 0, 2) ? input(s, shape) : earlier;
        earlier = pick(s, 0, 1) ? x : earlier;
        x = chosen < NNS_FIRST_BINARY ? unary(s, chosen, 0, 0, x) : binary(s, chosen, other, x);
    }
    return x;
}

static const value *softmax(sketch *s, bool typical)
{
    const value *x = input(s, typical ? SHAPE(12, 128, 128) : random_shape(s, 1));
    if (typical)
        return OP(s, nns_op_softmax, &(nns_softmax_attributes){.axis = -1}, x);
    nns_softmax_attributes attributes = {pick(s, 0, x->tensor.shape.rank - 1), !pick(s, 0, 2)};
    return OP(s, nns_op_softmax, &attributes, unary(s, NNS_AFFINE, 16, pick(s, 0, 1) ? 0 : -8, x));
}

static const value *layer_norm(sketch *s, bool typical)
{
    nns_shape shape = typical ? SHAPE(128, 384) : random_shape(s, 1);
    nns_norm_attributes attributes = {typical ? 1 : pick(s, 0, shape.rank - 1), 1e-3};
    nns_shape row = SHAPE(nns_shape_product(&shape, (int)attributes.axis, shape.rank));
    const value *x = input(s, shape), *scale = pick(s, 0, 3) ? weights(s, row, 1) : NULL;
    return OP(s, nns_op_layer_norm, &attributes, x, scale,
              pick(s, 0, 3) ? weights(s, row, 1) : NULL);
}

static nns_cell random_cell(sketch *s)
{
    static const nns_cell_kind kinds[] = {NNS_CELL_SIMPLE, NNS_CELL_GRU, NNS_CELL_LSTM};
    nns_cell cell = {
        .kind = kinds[pick(s, 0, 2)],
        .places = {[NNS_GATE_OUTPUT] = 1, [NNS_GATE_FORGET] = 2, [NNS_GATE_RESET] = 1},
        .of_gates = NNS_CELL_ACTIVATION(NNS_SIGMOID, 0, 0),
        .of_candidate = {NNS_TANH, .inner = 0.5, .outer = 1.5},
        .of_memory = NNS_CELL_ACTIVATION(NNS_TANH, 0, 0),
    };
    cell.places[NNS_GATE_CANDIDATE] = (int)cell.kind - 1;
    cell.clip = pick(s, 0, 3) ? 0 : 0.7;
    if (pick(s, 0, 2))
        cell.of_candidate = cell.of_memory;
    cell.backward = pick(s, 0, 1);
    cell.resets_after_product = pick(s, 0, 1);
    cell.couples_gates = !pick(s, 0, 3);
    return cell;
}

static const value *recurrence(sketch *s, bool typical)
{
    nns_cell cell = random_cell(s);
    while (typical && cell.kind != NNS_CELL_LSTM)
        cell = random_cell(s);
    cell.memory_clip = pick(s, 0, 1) ? 0.5 : 0;
    int64_t steps = typical ? 80 : pick(s, 1, 5), batch = typical ? 1 : size_up_to(s, 60);
    int64_t units = typical ? 128 : size_up_to(s, 70), sums = cell.kind * units;
    const value *inputs[NNS_RECURRENT_INPUTS] = {input(s, SHAPE(steps, batch, sums))};
    inputs[NNS_RECURRENT_WEIGHTS] = weights(s, SHAPE(sums, units), 1 / sqrt((double)units));
    if (!typical && pick(s, 0, 1)) /* then the run has to pack */
        inputs[NNS_RECURRENT_BIAS] = input(s, SHAPE(sums));
    else if (pick(s, 0, 1))
        inputs[NNS_RECURRENT_BIAS] = weights(s, SHAPE(sums), 1);
    for (int i = NNS_RECURRENT_HIDDEN; i <= NNS_RECURRENT_MEMORY; i++)
        inputs[i] = pick(s, 0, 1) ? input(s, SHAPE(batch, units)) : NULL;
    if (!typical && pick(s, 0, 1)) {
        inputs[NNS_RECURRENT_LENGTHS] = typed_input(s, NNS_INT64, SHAPE(batch));
        for (int64_t row = 0; row < batch; row++)
            nns_tensor_set_integer(&inputs[NNS_RECURRENT_LENGTHS]->tensor, row, pick(s, 0, steps));
    }
    if (!typical && pick(s, 0, 1))
        inputs[NNS_RECURRENT_PEEPHOLES] = weights(s, SHAPE(3 * units), 1);
    const value *outputs =
        add_op(s, &nns_op_recurrent, &cell, inputs, NNS_RECURRENT_INPUTS, NNS_RECURRENT_OUTPUTS);
    return &outputs[pick(s, NNS_RECURRENT_Y, NNS_RECURRENT_LAST_MEMORY)];
}

static const value *transpose(sketch *s, bool typical)
{
    if (typical)
        return channels_last(s, input(s, SHAPE(1, 3, 224, 224)));
    static const nns_dtype types[] = {NNS_FP32, NNS_INT32, NNS_INT16, NNS_INT8};
    int64_t channels = 1 + size_up_to(s, pick(s, 0, 1) ? 300 : 8), height = pick(s, 1, 20);
    const value *x =
        typed_input(s, types[pick(s, 0, 3)], SHAPE(2, channels, height, 1 + size_up_to(s, 70)));
    return channels_last(s, x);
}

static const value *arg_extreme(sketch *s, bool typical)
{
    static const nns_dtype types[] = {NNS_INT8, NNS_UINT8, NNS_INT16, NNS_FP32};
    nns_shape shape = typical ? SHAPE(64, 64, 21) : random_shape(s, 1);
    const value *x = typed_input(s, types[pick(s, 0, 3)], shape);
    nns_tensor_set_real(&x->tensor, pick(s, 0, nns_shape_count(&shape) - 1), NAN);
    nns_arg_extreme_attributes attributes = {typical ? 2 : pick(s, 0, shape.rank - 1),
                                             pick(s, 0, 1), pick(s, 0, 1), pick(s, 0, 1)};
    return OP(s, nns_op_arg_extreme, &attributes, x);
}

/* Elements of every size, read backwards and with gaps. */
static const value *copy(sketch *s, bool typical)
{
    static const nns_dtype types[] = {NNS_INT8, NNS_FP16, NNS_FP32, NNS_INT64};
    const value *x = typical
                         ? input(s, SHAPE(256, 512))
                         : typed_input(s, types[pick(s, 0, 3)], SHAPE(9, 9 + size_up_to(s, 9000)));
    int64_t step = typical ? 1 : pick(s, 1, 3);
    bool backwards = !typical && pick(s, 0, 1);
    return OP(s, nns_op_slice, NULL, x, integers(s, SHAPE(backwards ? -2 : 1)),
              integers(s, SHAPE(backwards ? INT64_MIN : INT64_MAX)), integers(s, SHAPE(1)),
              integers(s, SHAPE(backwards ? -step : step)));
}

const kernel_case kernel_cases[] = {
    {"matmul, constant weights", "matmul:f32_gemm", dense, 300, 1e-5},
    {"matmul of two inputs", "pack:f32_pack", float_product, 150, 1e-5},
    {"matmul in float64", "matmul:f64_gemm", double_product, 60, 1e-13},
    {"pointwise convolution", "conv:f32_gemm", pointwise, 150, 1e-5},
    {"general convolution", "conv:f32_igemm", general, 200, 1e-5},
    {"convolution of patches", "conv:f32_igemm_patch", patch_conv, 150, 1e-5},
    {"pipeline", "conv_pipeline:f32_pipeline", pipeline, 50, 1e-5},
    {"Winograd convolution", "conv:f32_winograd", winograd, 70, 1e-5},
    {"depthwise convolution", "depthwise_conv:f32_depthwise", depthwise, 400, 1e-5},
    {"transposed, abutting", "conv_transpose:f32_gemm", transposed_abutting, 50, 1e-5},
    {"transposed convolution", "conv_transpose:f32_gemm_scatter", transposed, 100, 1e-5},
    {"max pool", "pool:f32_max", max_pool, 200, 0},
    {"average pool", "pool:f32_average", average_pool, 200, 1e-6},
    {"nearest resize", "resize:f32_nearest", nearest, 60, 0},
    {"bilinear resize", "resize:f32_bilinear", bilinear, 60, 1e-6},
    {"elementwise function", "elementwise:f32_chain", function, 3000, 1e-6},
    {"elementwise chain", "elementwise:f32_chain", chain, 400, 1e-5},
    {"softmax", "softmax:f32_softmax", softmax, 200, 1e-5},
    {"layer norm", "layer_norm:f32_layer_norm", layer_norm, 150, 1e-5},
    {"recurrence", "recurrent:f32_recurrence", recurrence, 300, 1e-5},
    {"integer LSTM", "_lstm_", integer_lstm, 150, 0},
    {"integer filter", "integer_filter:s16_filter", integer_filter, 150, 0},
    {"transpose", "_transpose", transpose, 200, 0},
    {"strided copy", "reorder:copy", copy, 100, 0},
    {"comparison and logic", "binary:map", comparison, 300, 0},
    {"cast", "cast:map", cast, 300, 0},
    {"where", "where:map", where, 100, 0},
    {"square and cube", "elementwise:f32_chain", power, 50, 1e-6},
    {"reduction", "reduce:f32_reduce", reduction, 400, 1e-5},
    {"place of an extreme", "arg_extreme:scan", arg_extreme, 200, 0},
    {"gather of one index", "elementwise:f32_chain", single_index, 50, 0},
    {"pad", "pad:copy", pad, 200, 0},
    {"spelled layer norm", "layer_norm:f32_layer_norm", spelled_layer_norm, 100, 1e-5},
    {"spelled softmax", "softmax:f32_softmax", spelled_softmax, 50, 1e-5},
    {"attention", "attention:f32_attention", float_attention, 300, 1e-5},
    {"attention in float64", "attention:reference", double_attention, 30, 1e-13},
    {"integer dense", "_gemm", integer_dense, 300, 0},
    {"integer quads", "_quads", integer_quads, 300, 0},
    {"integer product of inputs", "pack:int_pack", integer_product_of_inputs, 100, 0},
    {"integer convolution", "gemm", integer_conv, 300, 0},
    {"integer 3x3 convolution", "integer_conv:i8_", integer_conv_3x3, 150, 0},
    {"integer depthwise", "_depthwise", integer_depthwise, 400, 0},
    {"integer product to FP32", "_gemm", integer_float_result, 100, 1e-5},
    {"quantize and dequantize", "quantize:int_map", quantization, 300, 0},
    {"integer arithmetic", ":int_map", integer_arithmetic, 500, 0},
    {"integer sum of all pairs", ":int_map", integer_sum_of_all_pairs, 60, 0},
    {"quantized lookup", ":int_lookup", lookup, 60, 0},
    {"quantized pool", "integer_pool:int_", integer_pool, 200, 0},
    {"quantized softmax", ":int_softmax", integer_softmax, 100, 0},
    {"quantized reduction", ":int_reduce", integer_reduction, 200, 0},
    {"quantized resize", ":int_resize", integer_resize, 100, 0},
    {"image resize", ":u8_resample", resize_image, 200, 0},
    {"image normalize", ":u8_table", normalize_image, 30, 0},
    {"whole net", ":f32_", random_net, 1500, 1e-4},
    {0},
};
