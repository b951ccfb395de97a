#include "ops/conv_rules.h"

#include "kernels/image.h"
#include "ops/chain.h"
#include "ops/product.h"
#include "ops/rules.h"

static bool groups_fit(const nns_conv_attributes *attributes, const nns_shape *weights)
{
    return weights->rank == attributes->window.rank + 2 && nns_shape_count(weights) > 0 &&
           attributes->groups >= 1 && weights->dims[0] % attributes->groups == 0;
}

static int64_t output_channels(const nns_conv_attributes *attributes, const nns_shape *weights,
                               bool transposed)
{
    return transposed ? weights->dims[1] * attributes->groups : weights->dims[0];
}

nns_status nns_conv_check(const nns_call *call, bool transposed, int64_t *channels, nns_error *err)
{
    const nns_conv_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0], *weights = call->inputs[1], *bias = call->inputs[2];
    NNS_TRY(nns_check_float(x, err));
    NNS_TRY(nns_check_same_type(x, weights, err));
    NNS_TRY(nns_check_same_type(x, bias, err));
    if (!groups_fit(attributes, &weights->shape))
        return nns_fail(
            err, NNS_BAD_INPUT, "weights of shape %s do not fit %d axes and %" PRId64 " groups",
            nns_shape_format(&weights->shape).text, attributes->window.rank, attributes->groups);
    NNS_TRY(nns_window_check(&attributes->window, weights->shape.dims + 2, &x->shape, err));
    int64_t inputs = output_channels(attributes, &weights->shape, !transposed);
    if (x->shape.dims[1] != inputs)
        return nns_fail(err, NNS_BAD_INPUT, "expected %" PRId64 " channels, but got shape %s",
                        inputs, nns_shape_format(&x->shape).text);
    *channels = output_channels(attributes, &weights->shape, transposed);
    if (bias && nns_shape_count(&bias->shape) != *channels)
        return nns_fail(err, NNS_BAD_INPUT, "expected a bias of %" PRId64 ", but got shape %s",
                        *channels, nns_shape_format(&bias->shape).text);
    return NNS_OK;
}

static nns_window_axes place(const nns_call *call)
{
    const nns_conv_attributes *attributes = call->attributes;
    return nns_window_place(&attributes->window, call->inputs[1]->shape.dims + 2,
                            &call->inputs[0]->shape);
}

static nns_status conv_shape(const nns_call *call, nns_error *err)
{
    int64_t channels;
    NNS_TRY(nns_conv_check(call, false, &channels, err));
    nns_window_axes axes = place(call);
    return nns_window_output(&axes, call->inputs[0], channels, call->outputs[0], err);
}

static nns_cost conv_cost(const nns_call *call)
{
    const nns_shape *weights = &call->inputs[1]->shape;
    return (nns_cost){.macs =
                          nns_multiply_saturating(nns_shape_count(&call->outputs[0]->shape),
                                                  nns_shape_product(weights, 1, weights->rank))};
}

/* Adds one row of taps, over one input line, to the sums of the output cells in `cells`. */
static void add_taps(const nns_call *call, const nns_window_axis *x, int64_t line,
                     int64_t first_weight, nns_range cells, double *sums)
{
    for (int64_t k = 0; k < x->size; k++) {
        int64_t origin = nns_window_origin(x, cells.first) + k * x->dilation;
        nns_range inside = nns_range_inside(origin, x->stride, cells.end - cells.first, x->input);
        double weight = nns_tensor_real(call->inputs[1], first_weight + k), in[NNS_CHUNK];
        nns_tensor_read_reals(call->inputs[0], line + origin + inside.first * x->stride, x->stride,
                              inside.end - inside.first, in);
        for (int64_t i = inside.first; i < inside.end; i++)
            sums[i] += weight * in[i - inside.first];
    }
}

/* `at` is the output's image, channel, depth and row. */
static void conv_cells(const nns_call *call, const nns_window_axes *axes, const int64_t *at,
                       nns_range cells, double *sums)
{
    const nns_window_axis *z = &axes->at[0], *y = &axes->at[1], *x = &axes->at[2];
    const int64_t *weight_dims = call->inputs[1]->shape.dims;
    int64_t groups = ((const nns_conv_attributes *)call->attributes)->groups;
    int64_t first_plane = (at[0] * groups + at[1] / (weight_dims[0] / groups)) * weight_dims[1];
    nns_range z_taps = nns_window_taps(z, at[2]), y_taps = nns_window_taps(y, at[3]);
    for (int64_t i = 0; i < cells.end - cells.first; i++)
        sums[i] = call->inputs[2] ? nns_tensor_real(call->inputs[2], at[1]) : 0;

    for (int64_t c = 0; c < weight_dims[1]; c++) {
        for (int64_t i = z_taps.first; i < z_taps.end; i++) {
            for (int64_t j = y_taps.first; j < y_taps.end; j++) {
                int64_t depth = nns_window_origin(z, at[2]) + i * z->dilation;
                int64_t row = nns_window_origin(y, at[3]) + j * y->dilation;
                int64_t line = ((first_plane + c) * z->input + depth) * y->input + row;
                int64_t taps = ((at[1] * weight_dims[1] + c) * z->size + i) * y->size + j;
                add_taps(call, x, line * x->input, taps * x->size, cells, sums);
            }
        }
    }
}

static nns_status conv_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *out = call->outputs[0];
    nns_window_axes axes = place(call);
    int64_t lines[] = {out->shape.dims[0], out->shape.dims[1], axes.at[0].output,
                       axes.at[1].output};
    int64_t at[4] = {0}, width = axes.at[2].output, line_start = 0;
    do {
        for (int64_t first = 0; first < width; first += NNS_CHUNK) {
            nns_range cells = {first, nns_min(first + NNS_CHUNK, width)};
            double sums[NNS_CHUNK] = {0};
            conv_cells(call, &axes, at, cells, sums);
            nns_tensor_write_reals(out, line_start + first, 1, cells.end - first, sums);
        }
        line_start += width;
    } while (nns_index_next(at, lines, 4));
    return NNS_OK;
}

/* ---- The fast path ---- */

bool nns_conv_can_pack(const nns_preparation *preparation, bool transposed)
{
    const nns_conv_attributes *attributes = preparation->node->attributes;
    const nns_shape *weights = &preparation->weights->shape;
    return attributes->window.rank >= 1 && attributes->window.rank <= 2 &&
           groups_fit(attributes, weights) &&
           (!preparation->bias || nns_shape_count(&preparation->bias->shape) ==
                                      output_channels(attributes, weights, transposed));
}

static bool is_depthwise(const nns_conv_attributes *attributes, const nns_shape *weights)
{
    return attributes->groups > 1 && attributes->groups == weights->dims[0] &&
           weights->dims[1] == 1;
}

static nns_status conv_prepare(nns_preparation *preparation, nns_error *err)
{
    if (!nns_conv_can_pack(preparation, false))
        return NNS_OK;
    const nns_conv_attributes *attributes = preparation->node->attributes;
    const nns_shape *shape = &preparation->weights->shape;
    bool depthwise = is_depthwise(attributes, shape);
    int64_t taps = nns_shape_product(shape, 2, shape->rank), depth = taps * shape->dims[1];
    if (!depthwise && !nns_product_takes_window(taps, shape->dims[1]))
        return NNS_OK;

    int64_t matrices = depthwise ? 1 : attributes->groups, columns = shape->dims[0] / matrices;
    int64_t floats = nns_packed_floats(preparation->kernels, depth, columns);
    float *packed;
    NNS_TRY(nns_prepare_packed(preparation, attributes->groups, matrices * floats, &packed, err));
    for (int64_t i = 0; packed && i < matrices; i++) {
        nns_pack_source source = {
            .weights = (const float *)preparation->weights->data + i * columns * depth,
            .taps = taps,
            .tap_stride = 1,
            .channels = shape->dims[1],
            .channel_stride = taps,
            .columns = columns,
            .column_stride = depth,
            .bias = preparation->bias ? (const float *)preparation->bias->data + i * columns : NULL,
        };
        (depthwise ? nns_pack_depthwise : nns_pack_matrix)(preparation->kernels, &source,
                                                           packed + i * floats);
    }
    return NNS_OK;
}

int nns_conv_epilogue_axis(const nns_node *node, const nns_call *call)
{
    (void)call;
    return node->packed ? 1 : NNS_NONE;
}

nns_status nns_conv_select_sources(nns_selection *s, nns_view *views, nns_error *err)
{
    NNS_TRY(nns_select_input(s, 0, NNS_CHANNELS_LAST, &views[0], err));
    return nns_select_packed(s, &views[1], err);
}

static nns_status select_depthwise(nns_selection *s, nns_image_window window, nns_view *views,
                                   nns_error *err)
{
    nns_depthwise_problem problem = {.images = {s->kernels, views[0].shape.dims[0], window}};
    NNS_TRY(nns_select_epilogue(s, NNS_CHANNELS_LAST, NNS_IN_REGISTERS_ACTIVATION,
                                &problem.epilogue, views + 2, err));
    problem.images.window.channels = views[0].shape.dims[1];
    problem.images.window.out_stride = problem.epilogue.row_strides[0];
    nns_kernel_choice choice = {
        .name = "depthwise_conv",
        .implementation = nns_select_name(s, "f32_depthwise", err),
        NNS_KERNEL(nns_run_depthwise, problem),
        .operands = views,
        .operand_count = 2 + problem.epilogue.chain.operand_count,
    };
    return nns_select_kernel(s, &choice, err);
}

static bool is_pointwise(const nns_window_axis *axis)
{
    return axis->size == 1 && axis->stride == 1 && axis->output == axis->input;
}

static nns_status conv_select(nns_selection *s, nns_error *err)
{
    const nns_conv_attributes *attributes = s->call->attributes;
    const nns_shape *weights = &s->call->inputs[1]->shape;
    if (!s->node->packed)
        return nns_select_reference(s, err);

    nns_window_axes axes = place(s->call);
    nns_view views[NNS_PRODUCT_OPERANDS];
    NNS_TRY(nns_conv_select_sources(s, views, err));
    nns_image_window window = {.y = axes.at[1],
                               .x = axes.at[2],
                               .channels = weights->dims[1],
                               .in_stride = nns_view_row_stride(&views[0], 1)};
    if (is_depthwise(attributes, weights))
        return select_depthwise(s, window, views, err);

    nns_product product = {
        .kernels = s->kernels,
        .rows = views[0].shape.dims[0] * window.y.output * window.x.output,
        .depth = nns_shape_product(weights, 1, weights->rank),
        .columns = weights->dims[0] / attributes->groups,
        .groups = attributes->groups,
        .a_stride = window.in_stride,
        .windowed = !is_pointwise(&window.y) || !is_pointwise(&window.x),
        .window = window,
    };
    return nns_select_product(s, &product, NNS_CHANNELS_LAST, views, err);
}

const nns_op_type nns_op_conv = {
    .name = "conv",
    .attributes_size = sizeof(nns_conv_attributes),
    .min_inputs = 2,
    .max_inputs = 3,
    .outputs = 1,
    .shape = conv_shape,
    .cost = conv_cost,
    .reference = conv_reference,
    .prepare = conv_prepare,
    .epilogue_axis = nns_conv_epilogue_axis,
    .select = conv_select,
};
