#include "ops/conv_rules.h"

#include "kernels/image.h"
#include "kernels/winograd.h"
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

/* Some cells of one output row, in a few channels of one group, which share what they read. */
#define BLOCK_CHANNELS 32

typedef struct block {
    int64_t image, depth, row;
    nns_range channels, cells;
    double sums[NNS_CHUNK][BLOCK_CHANNELS];
} block;

/* Adds one row of taps, over one input line. `first_weight` is that of the first channel. */
static void add_taps(const nns_call *call, const nns_window_axis *x, int64_t line,
                     int64_t first_weight, block *b)
{
    const nns_tensor *filter = call->inputs[1];
    int64_t per_channel = nns_shape_product(&filter->shape, 1, filter->shape.rank);
    int64_t channels = b->channels.end - b->channels.first;
    for (int64_t k = 0; k < x->size; k++) {
        int64_t origin = nns_window_origin(x, b->cells.first) + k * x->dilation;
        nns_range inside =
            nns_range_inside(origin, x->stride, b->cells.end - b->cells.first, x->input);
        double weights[BLOCK_CHANNELS], in[NNS_CHUNK];
        nns_tensor_read_reals(filter, first_weight + k, per_channel, channels, weights);
        nns_tensor_read_reals(call->inputs[0], line + origin + inside.first * x->stride, x->stride,
                              inside.end - inside.first, in);
        for (int64_t i = inside.first; i < inside.end; i++)
            for (int64_t c = 0; c < channels; c++)
                b->sums[i][c] += weights[c] * in[i - inside.first];
    }
}

/* `first_plane` is the input's first channel for this image and group. */
static void conv_block(const nns_call *call, const nns_window_axes *axes, int64_t first_plane,
                       block *b)
{
    const nns_window_axis *z = &axes->at[0], *y = &axes->at[1], *x = &axes->at[2];
    const nns_tensor *bias = call->inputs[2], *out = call->outputs[0];
    int64_t inputs = call->inputs[1]->shape.dims[1], cells = b->cells.end - b->cells.first;
    nns_range z_taps = nns_window_taps(z, b->depth), y_taps = nns_window_taps(y, b->row);
    for (int64_t c = b->channels.first; c < b->channels.end; c++)
        for (int64_t i = 0; i < cells; i++)
            b->sums[i][c - b->channels.first] = bias ? nns_tensor_real(bias, c) : 0;

    for (int64_t c = 0; c < inputs; c++) {
        for (int64_t i = z_taps.first; i < z_taps.end; i++) {
            for (int64_t j = y_taps.first; j < y_taps.end; j++) {
                int64_t depth = nns_window_origin(z, b->depth) + i * z->dilation;
                int64_t row = nns_window_origin(y, b->row) + j * y->dilation;
                int64_t line = ((first_plane + c) * z->input + depth) * y->input + row;
                int64_t taps = ((b->channels.first * inputs + c) * z->size + i) * y->size + j;
                add_taps(call, x, line * x->input, taps * x->size, b);
            }
        }
    }

    int64_t plane = z->output * y->output * x->output;
    int64_t first = (b->image * out->shape.dims[1] + b->channels.first) * plane +
                    (b->depth * y->output + b->row) * x->output + b->cells.first;
    for (int64_t i = 0; i < cells; i++)
        nns_tensor_write_reals(out, first + i, plane, b->channels.end - b->channels.first,
                               b->sums[i]);
}

static nns_status conv_reference(const nns_call *call, nns_error *err)
{
    const int64_t *filter = call->inputs[1]->shape.dims;
    int64_t groups = ((const nns_conv_attributes *)call->attributes)->groups;
    nns_window_axes axes = place(call);
    int64_t outputs = filter[0] / groups, width = axes.at[2].output;
    int64_t at[6] = {0}, turn = 0;
    int64_t counts[] = {call->inputs[0]->shape.dims[0],
                        groups,
                        nns_divide_up(outputs, BLOCK_CHANNELS),
                        axes.at[0].output,
                        axes.at[1].output,
                        nns_divide_up(width, NNS_CHUNK)};
    block b;
    do {
        NNS_TRY(nns_check_now_and_then(call, turn++, err));
        int64_t channel = at[1] * outputs + at[2] * BLOCK_CHANNELS, cell = at[5] * NNS_CHUNK;
        b.image = at[0];
        b.channels = (nns_range){channel, nns_min(channel + BLOCK_CHANNELS, (at[1] + 1) * outputs)};
        b.depth = at[3];
        b.row = at[4];
        b.cells = (nns_range){cell, nns_min(cell + NNS_CHUNK, width)};
        conv_block(call, &axes, (at[0] * groups + at[1]) * filter[1], &b);
    } while (nns_index_next(at, counts, 6));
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
    nns_prepare_width(preparation, columns);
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

/* Its multiplications along one axis, for each that the direct convolution makes. */
static double share_multiplied(nns_winograd_form form)
{
    return (double)form.points / ((form.points - form.taps + 1) * form.taps);
}

/* `views` is as for a product, after a place for the transformed input. */
static nns_status select_winograd(nns_selection *s, nns_winograd *problem, nns_view *views,
                                  nns_error *err)
{
    nns_epilogue *epilogue = &problem->product.epilogue;
    NNS_TRY(nns_select_temporary(s, &(nns_shape){1, {nns_winograd_floats(problem)}}, views, err));
    NNS_TRY(nns_select_epilogue(s, NNS_CHANNELS_LAST, NNS_IN_REGISTERS_RESIDUAL, epilogue,
                                views + 1 + NNS_PRODUCT_OUTPUT, err));
    nns_kernel_choice choice = {
        .implementation =
            nns_region_format(s->region, err, "f32_winograd_%dx%d_%s", problem->y.points,
                              problem->x.points, nns_isa_name(s->kernels->isa)),
        NNS_KERNEL(nns_run_winograd, *problem),
        .operands = views,
        .operand_count = 1 + NNS_PRODUCT_OUTPUT + epilogue->chain.operand_count,
        .spared = 1 - share_multiplied(problem->y) * share_multiplied(problem->x),
    };
    return nns_select_kernel(s, &choice, err);
}

static void read_patches(nns_product *p, bool channels_first)
{
    p->reading = NNS_READS_PATCHES;
    p->patch = nns_patch_for(&p->window, channels_first);
}

/* Patches can be cut from an input that has its channels first, so that needs no copy. */
static nns_status select_sources(nns_selection *s, nns_product *p, bool is_direct, nns_view *views,
                                 nns_error *err)
{
    bool thin = is_direct && s->kernels->own_gemm && p->reading == NNS_READS_WINDOWS &&
                p->groups == 1 && nns_patch_suits(&p->window);
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &views[0], err));
    if (thin && nns_view_fits(&views[0], nns_row_major(&views[0].shape))) {
        read_patches(p, true);
        return nns_select_packed(s, &views[1], err);
    }
    NNS_TRY(nns_conv_select_sources(s, views, err));
    p->a_stride = p->window.in_stride = nns_view_row_stride(&views[0], 1);
    if (thin && p->window.in_stride == p->window.channels)
        read_patches(p, false);
    return NNS_OK;
}

static nns_status conv_select(nns_selection *s, nns_error *err)
{
    const nns_conv_attributes *attributes = s->call->attributes;
    const nns_shape *weights = &s->call->inputs[1]->shape;
    if (!s->node->packed)
        return nns_select_reference(s, err);

    nns_window_axes axes = place(s->call);
    /* The kernels are fastest along x, and a single column lies in memory as a row does. */
    bool column = axes.at[2].input == 1 && nns_window_is_pointwise(&axes.at[2]);
    nns_image_window window = {
        .y = axes.at[column ? 2 : 1], .x = axes.at[column ? 1 : 2], .channels = weights->dims[1]};
    bool pointwise = nns_window_is_pointwise(&window.y) && nns_window_is_pointwise(&window.x);
    nns_product product = {
        .kernels = s->kernels,
        .rows = s->call->inputs[0]->shape.dims[0] * window.y.output * window.x.output,
        .depth = nns_shape_product(weights, 1, weights->rank),
        .columns = weights->dims[0] / attributes->groups,
        .groups = attributes->groups,
        .reading = pointwise ? NNS_READS_ROWS : NNS_READS_WINDOWS,
        .window = window,
    };
    nns_view all_views[1 + NNS_PRODUCT_OPERANDS], *views = all_views + 1;
    bool depthwise = is_depthwise(attributes, weights);
    nns_winograd winograd;
    bool is_direct = depthwise || !nns_winograd_choose(&product, &winograd);
    NNS_TRY(select_sources(s, &product, is_direct, views, err));
    if (depthwise)
        return select_depthwise(s, product.window, views, err);
    if (!is_direct) {
        winograd.product = product; /* which now has its strides */
        return select_winograd(s, &winograd, all_views, err);
    }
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
