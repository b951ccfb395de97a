/* The fast path of the integer products. What is constant is packed at load, and the rest in each
 * run. */
#include "ops/integer_product_rules.h"

#include "ops/chain.h"
#include "ops/integer_pack.h"
#include "ops/product.h"
#include "ops/quantize.h"

#define OPERANDS (NNS_SUMS_OUTPUT + NNS_CHAIN_MAX_OPERANDS)

/*
 * Long sums are scaled in doubles. Those of two 16-bit operands, or of very many terms, can outgrow
 * them, but only where the result is clamped anyway, unless the multiplier is smaller than this.
 */
#define LEAST_LONG_MULTIPLIER 0x1p-22

static const nns_tensor OMITTED = {0};

static bool is_given(const nns_tensor *tensor)
{
    return tensor->dtype != NNS_DTYPE_UNKNOWN;
}

static bool is_for_each(const nns_tensor *each, int64_t columns)
{
    return nns_shape_count(&each->shape) == 1 || nns_shape_count(&each->shape) == columns;
}

/* Whether x, less this zero, fits 16 bits. At load x's type is unknown, and its zero's stands in.
 */
static bool takes_x(nns_dtype dtype, const nns_tensor *zero)
{
    if (nns_shape_count(&zero->shape) != 1 || dtype == NNS_UINT16)
        return false;
    if (is_given(zero) && !zero->data)
        return nns_dtype_size(zero->dtype) == 1 && dtype != NNS_INT16;
    int64_t value = nns_tensor_integer(zero, 0);
    return dtype == NNS_INT16 ? value == 0 : value >= INT8_MIN && value <= UINT8_MAX;
}

static bool takes_result(const nns_integer_product_attributes *attributes, nns_dtype dtype)
{
    return dtype != NNS_INT32 || attributes->rule == NNS_RESCALE_NONE ||
           attributes->rule == NNS_RESCALE_TWICE;
}

/* Dot-product instructions are worth some empty lanes, once there is one whole vector. */
static int64_t product_width(const nns_kernels *kernels, int64_t columns)
{
    return nns_min(columns, kernels->lanes);
}

static bool is_depthwise(const nns_kernels *kernels, const nns_conv_attributes *conv,
                         const nns_shape *weights, nns_window_axis *axes)
{
    int last = conv->window.rank - 1;
    axes[0] = (nns_window_axis){.size = last ? weights->dims[2] : 1,
                                .dilation = last ? conv->window.dilations[0] : 1};
    axes[1] = (nns_window_axis){.size = weights->dims[2 + last],
                                .dilation = conv->window.dilations[last]};
    return conv->groups > 1 && weights->dims[1] == 1 &&
           weights->dims[0] / conv->groups < kernels->lanes && axes[0].dilation > 0 &&
           axes[1].dilation > 0 && nns_integer_depthwise_takes(&axes[0], &axes[1]);
}

/* ---- At load ---- */

/* NULL if the operand is computed. */
static const nns_tensor *constant_of(const nns_preparation *preparation, int operand)
{
    int value = preparation->node->inputs[operand];
    const nns_tensor *tensor =
        value == NNS_NONE ? &OMITTED : &preparation->graph->values.items[value].constant;
    return value == NNS_NONE || tensor->data ? tensor : NULL;
}

static bool takes_depth(const nns_preparation *preparation, int64_t depth)
{
    const nns_integer_product_attributes *attributes = preparation->node->attributes;
    if (preparation->node->type != &nns_op_integer_matmul ||
        !nns_integer_product_takes_pieces(depth))
        return nns_integer_product_takes(depth);
    const nns_tensor *multipliers = constant_of(preparation, NNS_INTEGER_MULTIPLIER);
    bool is_exact = multipliers != NULL;
    for (int64_t i = 0; is_exact && i < nns_shape_count(&multipliers->shape); i++)
        is_exact = nns_tensor_real(multipliers, i) >= LEAST_LONG_MULTIPLIER;
    return is_exact || attributes->rule != NNS_RESCALE_SHORT;
}

/* Completes the description of the weights, if all that is known so far has fast kernels. */
static bool can_pack(const nns_preparation *preparation, int64_t groups, nns_integer_weights *w)
{
    const nns_integer_product_attributes *attributes = preparation->node->attributes;
    const nns_tensor *zeros = constant_of(preparation, NNS_INTEGER_WEIGHT_ZERO);
    const nns_tensor *x_zero = constant_of(preparation, NNS_INTEGER_X_ZERO);
    const nns_tensor *output_zero = constant_of(preparation, NNS_INTEGER_OUTPUT_ZERO);
    if (!zeros || !is_for_each(zeros, groups * w->columns))
        return false;
    w->tensor = *preparation->weights;
    w->zeros = *zeros;
    return (!x_zero || takes_x(x_zero->dtype, x_zero)) &&
           takes_result(attributes, attributes->dtype || !output_zero ? attributes->dtype
                                                                      : output_zero->dtype) &&
           takes_depth(preparation, w->taps * w->channels) &&
           nns_integer_weights_fit(w->tensor.dtype, zeros, &w->shorts);
}

static nns_status prepare_scales(nns_preparation *preparation, int64_t groups, int64_t columns,
                                 nns_error *err)
{
    const nns_integer_product_attributes *attributes = preparation->node->attributes;
    const nns_tensor *biases = constant_of(preparation, NNS_INTEGER_BIAS);
    const nns_tensor *multipliers = constant_of(preparation, NNS_INTEGER_MULTIPLIER);
    if (!biases || !is_for_each(biases, groups * columns) || !multipliers ||
        !is_for_each(multipliers, groups * columns))
        return NNS_OK;
    nns_integer_scales scales = {*biases, *multipliers, attributes->rule, groups, columns};
    size_t words = (size_t)nns_integer_scale_words(preparation->kernels, &scales);
    int32_t *packed = nns_alloc(preparation->budget, words * sizeof *packed, err);
    NNS_NEED(packed, err);
    NNS_TRY(nns_region_adopt(&preparation->graph->region, packed, err));
    nns_pack_integer_scales(preparation->kernels, &scales, packed);
    preparation->node->scales = packed;
    return NNS_OK;
}

/* Nodes share a packing if they read the weights in the same way, less the same zeros. */
static int64_t form_of(const nns_preparation *preparation, const nns_integer_weights *w,
                       int64_t way)
{
    int64_t zeros = w->shorts ? 1 + preparation->node->inputs[NNS_INTEGER_WEIGHT_ZERO] : 0;
    return way << 32 | zeros << 1 | w->shorts;
}

static nns_status prepare_matrices(nns_preparation *preparation, const nns_integer_weights *w,
                                   int64_t groups, int64_t way, nns_error *err)
{
    const nns_kernels *kernels = preparation->kernels;
    int64_t depth = w->taps * w->channels;
    int64_t words = nns_integer_weight_words(kernels, depth, w->columns, w->shorts);
    float *packed;
    NNS_TRY(nns_prepare_packed(preparation, form_of(preparation, w, way), groups * words, &packed,
                               err));
    for (int64_t i = 0; packed && i < groups; i++)
        nns_pack_integer_matrix(kernels, w, i * w->columns * depth, i * w->columns,
                                packed + i * words);
    return prepare_scales(preparation, groups, w->columns, err);
}

nns_status nns_integer_conv_prepare(nns_preparation *preparation, nns_error *err)
{
    const nns_integer_product_attributes *attributes = preparation->node->attributes;
    const nns_conv_attributes *conv = &attributes->conv;
    const nns_shape *shape = &preparation->weights->shape;
    if (conv->window.rank < 1 || conv->window.rank > 2 || shape->rank != conv->window.rank + 2 ||
        !nns_shape_count(shape) || conv->groups < 1 || conv->groups >= 1 << 28 ||
        shape->dims[0] % conv->groups)
        return NNS_OK;
    bool by_channel = conv->groups > 1 && shape->dims[1] == 1;
    nns_prepare_width(preparation, by_channel ? shape->dims[0]
                                              : product_width(preparation->kernels,
                                                              shape->dims[0] / conv->groups));
    nns_window_axis axes[2];
    bool depthwise = is_depthwise(preparation->kernels, conv, shape, axes);
    int64_t taps = nns_shape_product(shape, 2, shape->rank), groups = depthwise ? 1 : conv->groups;
    nns_integer_weights w = {.taps = taps,
                             .tap_stride = 1,
                             .channels = shape->dims[1],
                             .channel_stride = taps,
                             .columns = shape->dims[0] / groups,
                             .column_stride = taps * shape->dims[1]};
    if (!can_pack(preparation, groups, &w))
        return NNS_OK;
    if (!depthwise)
        return prepare_matrices(preparation, &w, groups, 2 + groups, err);

    int64_t words = nns_round_up(w.columns, preparation->kernels->lanes) *
                    nns_depthwise_pairs(&axes[0], &axes[1]);
    float *packed;
    NNS_TRY(nns_prepare_packed(preparation, form_of(preparation, &w, nns_taps_in_pair(&axes[1])),
                               words, &packed, err));
    if (packed)
        nns_pack_integer_depthwise(preparation->kernels, &w, &axes[1], (int16_t *)packed);
    return prepare_scales(preparation, 1, w.columns, err);
}

nns_status nns_integer_matmul_prepare(nns_preparation *preparation, nns_error *err)
{
    const nns_integer_product_attributes *attributes = preparation->node->attributes;
    const nns_shape *shape = &preparation->weights->shape;
    bool transposed = attributes->matmul.transpose_b;
    if (shape->rank != 2 || !nns_shape_count(shape))
        return NNS_OK;
    nns_integer_weights w = {.taps = 1,
                             .channels = shape->dims[transposed],
                             .channel_stride = transposed ? 1 : shape->dims[1],
                             .columns = shape->dims[!transposed],
                             .column_stride = transposed ? shape->dims[1] : 1};
    nns_prepare_width(preparation, product_width(preparation->kernels, w.columns));
    return can_pack(preparation, 1, &w) ? prepare_matrices(preparation, &w, 1, transposed, err)
                                        : NNS_OK;
}

/* ---- In a plan ---- */

static const nns_tensor *operand(const nns_call *call, int index)
{
    return call->inputs[index] ? call->inputs[index] : &OMITTED;
}

static bool is_computed(const nns_tensor *tensor)
{
    return is_given(tensor) && !tensor->data;
}

static bool splits_weights(const nns_call *call)
{
    const nns_tensor *zeros = operand(call, NNS_INTEGER_WEIGHT_ZERO);
    const nns_tensor *multiplier = operand(call, NNS_INTEGER_MULTIPLIER);
    return call->inputs[1]->dtype == NNS_INT16 && nns_integer_sums_are_long(call) &&
           nns_shape_count(&zeros->shape) == 1 && !nns_tensor_integer(zeros, 0) &&
           multiplier->data && nns_shape_count(&multiplier->shape) == 1 &&
           nns_tensor_real(multiplier, 0) >= LEAST_LONG_MULTIPLIER;
}

/* Describes the arithmetic. False if it has no fast kernel. */
static bool describe(const nns_call *call, nns_integer_product *p)
{
    const nns_integer_product_attributes *attributes = call->attributes;
    const nns_tensor *x_zero = operand(call, NNS_INTEGER_X_ZERO);
    const nns_tensor *zeros = operand(call, NNS_INTEGER_WEIGHT_ZERO);
    const nns_tensor *output_zero = operand(call, NNS_INTEGER_OUTPUT_ZERO);
    *p = (nns_integer_product){.x_dtype = call->inputs[0]->dtype,
                               .long_sums = nns_integer_sums_are_long(call),
                               .rule = attributes->rule,
                               .output = nns_integer_product_output(call)};
    if (!takes_x(p->x_dtype, x_zero) || !takes_result(attributes, p->output.dtype) ||
        is_computed(zeros) || (is_computed(output_zero) && nns_dtype_size(output_zero->dtype) > 2))
        return false;
    p->x_zero_dtype = is_computed(x_zero) ? x_zero->dtype : NNS_DTYPE_UNKNOWN;
    p->x_zero = is_computed(x_zero) ? 0 : (int32_t)nns_tensor_integer(x_zero, 0);
    if (is_computed(output_zero) && p->rule != NNS_RESCALE_NONE)
        p->output_zero_dtype = output_zero->dtype;
    p->short_weights = p->split_weights = splits_weights(call);
    return p->split_weights ||
           nns_integer_weights_fit(call->inputs[1]->dtype, zeros, &p->short_weights);
}

static nns_status select_slowly(nns_selection *s, nns_error *err)
{
    if (s->node->packed)
        return nns_fail(err, NNS_UNSUPPORTED,
                        "with constant weights, the input must have 8 bits and one zero point, or "
                        "be INT16 with a zero point of 0");
    return nns_select_reference(s, err);
}

static nns_status add_preparation(nns_selection *s, nns_kernel_choice choice, nns_error *err)
{
    choice.name = "pack";
    choice.implementation = nns_select_name(s, "int_pack", err);
    choice.preparatory = true;
    return nns_select_kernel(s, &choice, err);
}

typedef struct scale_packing {
    const nns_kernels *kernels;
    nns_integer_scales scales;
} scale_packing;

static void run_scale_packing(const void *problem, void *const *data, nns_worker *worker)
{
    (void)worker;
    scale_packing p = *(const scale_packing *)problem;
    p.scales.multipliers.data = data[1];
    p.scales.biases.data = data[2];
    nns_pack_integer_scales(p.kernels, &p.scales, data[0]);
}

static nns_status select_scales(nns_selection *s, const nns_integer_product *p, nns_view *packed,
                                nns_error *err)
{
    scale_packing problem = {s->kernels,
                             {*operand(s->call, NNS_INTEGER_BIAS),
                              *operand(s->call, NNS_INTEGER_MULTIPLIER), p->rule, p->groups,
                              p->columns}};
    nns_view views[3];
    nns_shape words = {1, {nns_integer_scale_words(s->kernels, &problem.scales)}};
    NNS_TRY(nns_select_input(s, NNS_INTEGER_MULTIPLIER,
                             nns_row_major(&problem.scales.multipliers.shape), &views[1], err));
    NNS_TRY(nns_select_input(s, NNS_INTEGER_BIAS, nns_row_major(&problem.scales.biases.shape),
                             &views[2], err));
    NNS_TRY(nns_select_temporary(s, &words, &views[0], err));
    *packed = views[0];
    return add_preparation(s,
                           (nns_kernel_choice){NNS_KERNEL(run_scale_packing, problem),
                                               .operands = views, .operand_count = 3},
                           err);
}

/* `views` has x and the packed weights. */
static nns_status select_sums(nns_selection *s, nns_integer_product *p, nns_layout layout,
                              nns_view *views, nns_error *err)
{
    p->kernels = s->kernels;
    p->scales = s->node->scales;
    if (!p->scales)
        NNS_TRY(select_scales(s, p, &views[NNS_SUMS_SCALES], err));
    if (p->x_zero_dtype)
        NNS_TRY(
            nns_select_input(s, NNS_INTEGER_X_ZERO, NNS_ANY_LAYOUT, &views[NNS_SUMS_X_ZERO], err));
    if (p->output_zero_dtype)
        NNS_TRY(nns_select_input(s, NNS_INTEGER_OUTPUT_ZERO, NNS_ANY_LAYOUT,
                                 &views[NNS_SUMS_OUTPUT_ZERO], err));
    NNS_TRY(nns_select_epilogue(s, layout, NNS_IN_REGISTERS_NOTHING, &p->epilogue,
                                views + NNS_SUMS_OUTPUT, err));
    (p->multiplier ? nns_integer_depthwise_tile : nns_integer_product_tile)(p);
    const char *stem = p->multiplier ? "depthwise" : p->windowed ? "igemm" : "gemm";
    nns_kernel_choice choice = {
        .name = p->multiplier ? "integer_depthwise_conv" : NULL,
        .implementation =
            nns_region_format(s->region, err, "%s_%s_%s", p->x_dtype == NNS_INT16 ? "i16" : "i8",
                              stem, nns_isa_name(s->kernels->isa)),
        NNS_KERNEL(p->multiplier ? nns_run_integer_depthwise : nns_run_integer_product, *p),
        .operands = views,
        .operand_count = NNS_SUMS_OUTPUT + p->epilogue.chain.operand_count,
    };
    return nns_select_kernel(s, &choice, err);
}

int nns_integer_product_epilogue_axis(const nns_node *node, const nns_call *call)
{
    if (!node->packed || call->outputs[0]->dtype != NNS_FP32)
        return NNS_NONE;
    return node->type == &nns_op_integer_conv ? 1 : call->outputs[0]->shape.rank - 1;
}

nns_status nns_integer_conv_select(nns_selection *s, nns_error *err)
{
    const nns_integer_product_attributes *attributes = s->call->attributes;
    const nns_shape *weights = &s->call->inputs[1]->shape, *x = &s->call->inputs[0]->shape;
    nns_integer_product p;
    if (!s->node->packed || !describe(s->call, &p))
        return select_slowly(s, err);
    nns_view views[OPERANDS] = {0};
    NNS_TRY(nns_select_input(s, 0, NNS_CHANNELS_LAST, &views[NNS_SUMS_X], err));
    NNS_TRY(nns_select_packed(s, &views[NNS_SUMS_WEIGHTS], err));

    nns_window_axes axes = nns_integer_conv_place(s->call);
    nns_window_axis unplaced[2];
    bool depthwise = is_depthwise(s->kernels, &attributes->conv, weights, unplaced);
    p.groups = depthwise ? 1 : attributes->conv.groups;
    p.multiplier = depthwise ? weights->dims[0] / attributes->conv.groups : 0;
    p.images = x->dims[0];
    p.rows = x->dims[0] * axes.at[1].output * axes.at[2].output;
    p.depth = nns_shape_product(weights, 1, weights->rank);
    p.columns = weights->dims[0] / p.groups;
    p.x_stride = nns_view_row_stride(&views[NNS_SUMS_X], 1);
    p.x_extent = (nns_shape_count(x) / x->dims[1] - 1) * p.x_stride + x->dims[1];
    p.windowed = !nns_window_is_pointwise(&axes.at[1]) || !nns_window_is_pointwise(&axes.at[2]);
    p.window = (nns_image_window){axes.at[1], axes.at[2], weights->dims[!depthwise],
                                  .in_stride = p.x_stride};
    return select_sums(s, &p, NNS_CHANNELS_LAST, views, err);
}

typedef struct weight_packing {
    const nns_kernels *kernels;
    nns_integer_weights weights;
    nns_batches batches;
} weight_packing;

static void pack_batch(const void *context, int64_t batch, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const weight_packing *p = call->problem;
    int64_t offsets[2];
    nns_batches_locate(&p->batches, batch, 2, offsets);
    nns_integer_weights weights = p->weights;
    weights.tensor.data = call->data[1];
    int32_t *packed = (int32_t *)call->data[0] + offsets[0];
    if (weights.tensor.dtype == NNS_INT16)
        nns_pack_integer_split(p->kernels, &weights, offsets[1], packed);
    else
        nns_pack_integer_matrix(p->kernels, &weights, offsets[1], 0, packed);
}

static void run_weight_packing(const void *problem, void *const *data, nns_worker *worker)
{
    const weight_packing *p = problem;
    nns_worker_run_tiles(worker, nns_batches_count(&p->batches), pack_batch,
                         &(nns_kernel_call){problem, data});
}

static nns_status select_weights(nns_selection *s, const nns_matrices *m, bool shorts,
                                 nns_view *packed, nns_error *err)
{
    nns_view views[2];
    NNS_TRY(nns_select_matrices(s, 1, &m->b, m->transpose_b, &views[1], err));
    int rows = m->b.rank - 2;
    weight_packing problem = {
        .kernels = s->kernels,
        .weights = {*s->call->inputs[1], *operand(s->call, NNS_INTEGER_WEIGHT_ZERO), 1, 0, m->depth,
                    views[1].strides[rows], m->columns, views[1].strides[rows + 1], shorts}};
    nns_shape shape = m->b;
    shape.dims[rows] = 1;
    shape.dims[rows + 1] = nns_integer_weight_words(s->kernels, m->depth, m->columns, shorts) *
                           (int64_t)nns_dtype_size(views[1].dtype);
    NNS_TRY(nns_select_temporary(s, &shape, &views[0], err));
    NNS_TRY(nns_select_batches(s, views, 2, rows, NULL, &problem.batches, err));
    *packed = nns_over_batch(&views[0], &m->batch);
    return add_preparation(s,
                           (nns_kernel_choice){NNS_KERNEL(run_weight_packing, problem),
                                               .operands = views, .operand_count = 2},
                           err);
}

nns_status nns_integer_matmul_select(nns_selection *s, nns_error *err)
{
    nns_matrices m;
    nns_integer_product p;
    NNS_TRY(nns_integer_matmul_read(s->call, &m, err));
    if (!describe(s->call, &p) ||
        !(s->node->packed || nns_integer_product_takes(m.depth << p.split_weights)) ||
        s->call->inputs[1]->shape.rank < 2)
        return select_slowly(s, err);
    nns_view views[OPERANDS] = {0}, *x = &views[NNS_SUMS_X], *weights = &views[NNS_SUMS_WEIGHTS];
    nns_select_width(s, product_width(s->kernels, m.columns));
    int last = m.a.rank - 1;
    bool one_matrix = m.b.rank == 2;
    NNS_TRY(nns_select_matrices(s, 0, &m.a, m.transpose_a, x, err));
    if (one_matrix || x->strides[last] != 1 || x->strides[last - 1] < 0)
        NNS_TRY(nns_select_fit(s, x, (nns_layout){.inner_axis = last}, err));
    NNS_TRY(s->node->packed ? nns_select_packed(s, weights, err)
                            : select_weights(s, &m, p.short_weights, weights, err));

    p.groups = 1;
    p.depth = m.depth;
    p.columns = m.columns;
    p.rows = one_matrix ? nns_shape_count(&m.batch) * m.rows : m.rows;
    p.x_stride = one_matrix ? nns_view_row_stride(x, last) : x->strides[last - 1];
    p.x_extent = (p.rows - 1) * p.x_stride + p.depth;
    if (!one_matrix) {
        *x = nns_over_batch(x, &m.batch);
        NNS_TRY(nns_select_batches(s, views, 2, m.batch.rank, NULL, &p.batches, err));
    }
    return select_sums(s, &p, (nns_layout){.inner_axis = s->call->outputs[0]->shape.rank - 1},
                       views, err);
}
