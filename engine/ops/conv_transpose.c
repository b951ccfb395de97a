#include "ops/conv_rules.h"

#include "kernels/image.h"
#include "ops/chain.h"
#include "ops/product.h"
#include "ops/rules.h"

static void pad_to_size(const nns_conv_attributes *attributes, int i, nns_window_axis *axis)
{
    int64_t size =
        attributes->output_size[i] > 0 ? attributes->output_size[i] : axis->input * axis->stride;
    int64_t whole = (axis->input - 1) * axis->stride + nns_window_reach(axis) +
                    nns_clamp(attributes->output_padding[i], 0, INT32_MAX);
    nns_window_share_padding(attributes->window.padding, nns_max(whole - size, 0), axis);
}

/* Input cell i reaches the output cells under the window at i: the convolution, run backwards. */
static nns_status place(const nns_call *call, nns_window_axes *axes, nns_error *err)
{
    const nns_conv_attributes *attributes = call->attributes;
    int rank = attributes->window.rank;
    *axes = nns_window_place(&attributes->window, call->inputs[1]->shape.dims + 2,
                             &call->inputs[0]->shape);
    for (int i = 0; i < rank; i++) {
        nns_window_axis *axis = &axes->at[NNS_MAX_SPATIAL - rank + i];
        if (attributes->pads_to_size)
            pad_to_size(attributes, i, axis);
        int64_t least = (axis->input - 1) * axis->stride + nns_window_reach(axis) -
                        axis->pad_before - axis->pad_after;
        int64_t size = attributes->output_size[i], extra = attributes->output_padding[i];
        int64_t most_extra = nns_max(axis->stride, axis->dilation) - 1;
        if (size ? size < least || size > least + most_extra : extra < 0 || extra > most_extra)
            return nns_fail(err, NNS_BAD_INPUT,
                            "axis %d of the output has %" PRId64 " cells and may gain %" PRId64
                            ", but got output size %" PRId64 " and output padding %" PRId64,
                            i + 2, least, most_extra, size, extra);
        axis->output = size ? size : least + extra;
    }
    return NNS_OK;
}

static nns_status transpose_shape(const nns_call *call, nns_error *err)
{
    int64_t channels;
    nns_window_axes axes;
    NNS_TRY(nns_conv_check(call, true, &channels, err));
    NNS_TRY(place(call, &axes, err));
    return nns_window_output(&axes, call->inputs[0], channels, call->outputs[0], err);
}

static nns_cost transpose_cost(const nns_call *call)
{
    const nns_shape *weights = &call->inputs[1]->shape;
    return (nns_cost){.macs =
                          nns_multiply_saturating(nns_shape_count(&call->inputs[0]->shape),
                                                  nns_shape_product(weights, 1, weights->rank))};
}

/* The input cell, in one channel, whose `tap` reaches the output `cell`. Negative if none does. */
static int64_t source_of(const nns_window_axes *axes, const int64_t *cell, const int64_t *tap)
{
    int64_t source = 0;
    for (int i = 0; i < NNS_MAX_SPATIAL; i++) {
        const nns_window_axis *axis = &axes->at[i];
        int64_t reached = cell[i] + axis->pad_before - tap[i] * axis->dilation;
        if (reached < 0 || reached % axis->stride || reached / axis->stride >= axis->input)
            return -1;
        source = source * axis->input + reached / axis->stride;
    }
    return source;
}

/* `at` is the output's image and channel, and then its cell. */
static double transpose_cell(const nns_call *call, const nns_window_axes *axes, const int64_t *at)
{
    const nns_tensor *x = call->inputs[0], *weights = call->inputs[1];
    int64_t groups = ((const nns_conv_attributes *)call->attributes)->groups;
    int64_t inputs = x->shape.dims[1] / groups, outputs = weights->shape.dims[1];
    int64_t first_input = at[1] / outputs * inputs;
    int64_t plane = nns_shape_product(&x->shape, 2, x->shape.rank);
    int64_t sizes[] = {axes->at[0].size, axes->at[1].size, axes->at[2].size};
    int64_t taps = sizes[0] * sizes[1] * sizes[2], tap[NNS_MAX_SPATIAL] = {0};

    double sum = call->inputs[2] ? nns_tensor_real(call->inputs[2], at[1]) : 0;
    for (int64_t k = 0; k < taps; k++, nns_index_next(tap, sizes, NNS_MAX_SPATIAL)) {
        int64_t source = source_of(axes, at + 2, tap);
        for (int64_t c = first_input; source >= 0 && c < first_input + inputs; c++)
            sum += nns_tensor_real(x, (at[0] * x->shape.dims[1] + c) * plane + source) *
                   nns_tensor_real(weights, (c * outputs + at[1] % outputs) * taps + k);
    }
    return sum;
}

static nns_status transpose_reference(const nns_call *call, nns_error *err)
{
    const nns_tensor *out = call->outputs[0];
    nns_window_axes axes;
    NNS_TRY(place(call, &axes, err));
    int64_t dims[] = {out->shape.dims[0], out->shape.dims[1], axes.at[0].output, axes.at[1].output,
                      axes.at[2].output};
    int64_t at[5] = {0}, index = 0;
    do {
        NNS_TRY(nns_check_now_and_then(call, index, err));
        nns_tensor_set_real(out, index++, transpose_cell(call, &axes, at));
    } while (nns_index_next(at, dims, 5));
    return NNS_OK;
}

/* ---- The fast path: see nns_scatter_problem for the packed form ---- */

typedef struct filter {
    int64_t groups, inputs, outputs, height, width; /* with the channels of one group */
} filter;

static filter filter_of(const nns_node *node, const nns_shape *weights)
{
    int64_t groups = ((const nns_conv_attributes *)node->attributes)->groups;
    return (filter){groups, weights->dims[0] / groups, weights->dims[1],
                    weights->rank == 4 ? weights->dims[2] : 1, weights->dims[weights->rank - 1]};
}

/* `plain` has room for the matrix, and then for its bias. */
static void pack_tap_row(const nns_preparation *preparation, const filter *f, int64_t group,
                         int64_t y, float *plain, float *packed)
{
    const float *weights = preparation->weights->data;
    const float *bias = preparation->bias ? preparation->bias->data : NULL;
    int64_t columns = f->width * f->outputs;
    for (int64_t column = 0; column < columns; column++) {
        int64_t x = column / f->outputs, output = column % f->outputs;
        for (int64_t c = 0; c < f->inputs; c++) {
            int64_t plane = (group * f->inputs + c) * f->outputs + output;
            plain[c * columns + column] = weights[(plane * f->height + y) * f->width + x];
        }
        plain[f->inputs * columns + column] = bias ? bias[group * f->outputs + output] : 0;
    }
    nns_pack_source source = {.weights = plain,
                              .taps = 1,
                              .channels = f->inputs,
                              .channel_stride = columns,
                              .columns = columns,
                              .column_stride = 1,
                              .bias = plain + f->inputs * columns};
    nns_pack_matrix(preparation->kernels, &source, packed);
}

static nns_status transpose_prepare(nns_preparation *preparation, nns_error *err)
{
    if (!nns_conv_can_pack(preparation, true))
        return NNS_OK;
    filter f = filter_of(preparation->node, &preparation->weights->shape);
    int64_t columns = f.width * f.outputs, matrices = f.groups * f.height;
    if (columns > NNS_SCATTER_MAX_COLUMNS)
        return NNS_OK;
    nns_prepare_width(preparation, columns);
    int64_t floats = nns_packed_floats(preparation->kernels, f.inputs, columns);
    float *packed;
    NNS_TRY(nns_prepare_packed(preparation, f.groups, matrices * floats + f.groups * f.outputs,
                               &packed, err));
    if (!packed)
        return NNS_OK;

    float *plain = nns_alloc(preparation->budget, (size_t)floats * sizeof *plain, err);
    NNS_NEED(plain, err);
    for (int64_t i = 0; i < matrices; i++)
        pack_tap_row(preparation, &f, i / f.height, i % f.height, plain, packed + i * floats);
    nns_free(plain);
    for (int64_t i = 0; i < f.groups * f.outputs; i++)
        packed[matrices * floats + i] =
            preparation->bias ? ((float *)preparation->bias->data)[i] : 0;
    return NNS_OK;
}

static bool windows_abut(const nns_window_axis *axis)
{
    return axis->size == axis->stride && axis->dilation == 1 && axis->pad_before == 0 &&
           axis->output == axis->input * axis->size;
}

static bool all_fused_are_unary(const nns_selection *s)
{
    for (int i = 0; i < s->fused_count; i++)
        if (s->fused[i].node->input_count > 1)
            return false;
    return true;
}

/* Where windows abut, an input row times a row of taps is an output row, and nothing is added. */
static nns_status select_direct(nns_selection *s, const filter *f, const nns_image_window *window,
                                nns_view *views, nns_error *err)
{
    nns_product product = {
        .kernels = s->kernels,
        .rows = window->x.input,
        .depth = f->inputs,
        .columns = f->width * f->outputs,
        .groups = 1,
        .a_stride = window->in_stride,
    };
    nns_batch_axis axes[] = {
        {views[0].shape.dims[0] * window->y.input, {window->x.input * window->in_stride, 0}},
        {f->height, {0, nns_packed_floats(s->kernels, product.depth, product.columns)}},
    };
    product.batches = (nns_batches){2, nns_region_copy(s->region, axes, sizeof axes, err)};
    NNS_NEED(product.batches.axes, err);
    NNS_TRY(nns_select_epilogue(s, (nns_layout){.inner_axis = 1, .packed = true},
                                NNS_IN_REGISTERS_ACTIVATION, &product.epilogue,
                                views + NNS_PRODUCT_OUTPUT, err));
    product.epilogue.row_strides[0] = product.columns;
    return nns_select_product_kernel(s, &product, views, err);
}

static nns_status transpose_select(nns_selection *s, nns_error *err)
{
    if (!s->node->packed)
        return nns_select_reference(s, err);
    filter f = filter_of(s->node, &s->call->inputs[1]->shape);
    nns_window_axes axes;
    nns_view views[NNS_PRODUCT_OPERANDS];
    NNS_TRY(place(s->call, &axes, err));
    NNS_TRY(nns_conv_select_sources(s, views, err));
    nns_image_window window = {.y = axes.at[1],
                               .x = axes.at[2],
                               .channels = f.inputs,
                               .in_stride = nns_view_row_stride(&views[0], 1)};
    if (f.groups == 1 && windows_abut(&window.y) && windows_abut(&window.x) &&
        all_fused_are_unary(s))
        return select_direct(s, &f, &window, views, err);

    nns_scatter_problem problem = {
        .images = {s->kernels, views[0].shape.dims[0], window},
        .groups = f.groups,
        .group_outputs = f.outputs,
    };
    NNS_TRY(nns_select_epilogue(s, NNS_CHANNELS_LAST, NNS_IN_REGISTERS_NOTHING, &problem.epilogue,
                                views + 2, err));
    problem.images.window.out_stride = problem.epilogue.row_strides[0];
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "f32_gemm_scatter", err),
        NNS_KERNEL(nns_run_scatter, problem),
        .operands = views,
        .operand_count = 2 + problem.epilogue.chain.operand_count,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_conv_transpose = {
    .name = "conv_transpose",
    .attributes_size = sizeof(nns_conv_attributes),
    .min_inputs = 2,
    .max_inputs = 3,
    .outputs = 1,
    .shape = transpose_shape,
    .cost = transpose_cost,
    .reference = transpose_reference,
    .prepare = transpose_prepare,
    .epilogue_axis = nns_conv_epilogue_axis,
    .select = transpose_select,
};
