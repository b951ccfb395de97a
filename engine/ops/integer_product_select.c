/* The fast path of the integer products, in a plan. What is not constant is packed in each run. */
#include "ops/integer_product_rules.h"

#include "kernels/tiles.h"
#include "ops/chain.h"
#include "ops/integer_pack.h"
#include "ops/product.h"
#include "ops/quantize.h"

#define OPERANDS (NNS_SUMS_OUTPUT + NNS_CHAIN_MAX_OPERANDS)

static const nns_tensor OMITTED = {0};

static bool is_given(const nns_tensor *tensor)
{
    return tensor->dtype != NNS_DTYPE_UNKNOWN;
}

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
           nns_tensor_real(multiplier, 0) >= NNS_LEAST_LONG_MULTIPLIER;
}

/* Describes the arithmetic. False if it has no fast kernel. */
static bool describe(const nns_selection *s, nns_integer_product *p)
{
    const nns_call *call = s->call;
    const nns_integer_product_attributes *attributes = call->attributes;
    const nns_tensor *x_zero = operand(call, NNS_INTEGER_X_ZERO);
    const nns_tensor *zeros = operand(call, NNS_INTEGER_WEIGHT_ZERO);
    const nns_tensor *output_zero = operand(call, NNS_INTEGER_OUTPUT_ZERO);
    *p = (nns_integer_product){.x_dtype = call->inputs[0]->dtype,
                               .packing = (nns_integer_packing)s->node->packing,
                               .long_sums = nns_integer_sums_are_long(call),
                               .rule = attributes->rule,
                               .output = nns_integer_product_output(call)};
    if (!nns_integer_takes_x(p->x_dtype, x_zero) ||
        !nns_integer_takes_result(attributes, p->output.dtype) || is_computed(zeros) ||
        (is_computed(output_zero) && nns_dtype_size(output_zero->dtype) > 2))
        return false;
    p->foreign_zero = is_given(x_zero) && x_zero->dtype != p->x_dtype;
    if (p->packing == NNS_IN_QUADS && p->foreign_zero)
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
                        "with constant weights, the input must have 8 bits and one zero point of "
                        "its type, or be INT16 with a zero point of 0");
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

#define WINOGRAD_SPARES (1 - 36.0 / 144) /* see kernels/integer_winograd.h */

/* Chooses the driver and its tiles, and gives its name. */
static const char *choose_driver(nns_integer_product *p, nns_kernel_function **run)
{
    nns_integer_choose_ending(p);
    if (p->multiplier) {
        nns_integer_depthwise_tile(p);
        *run = nns_run_integer_depthwise;
        return "depthwise";
    }
    if (p->packing == NNS_FOR_WINOGRAD && !p->foreign_zero && nns_integer_winograd_tile(p)) {
        *run = nns_run_integer_winograd;
        return "winograd";
    }
    nns_integer_product_tile(p);
    *run = nns_run_integer_product;
    if (p->packing == NNS_IN_QUADS)
        return p->windowed ? "igemm_quads" : "gemm_quads";
    return p->windowed ? "igemm" : "gemm";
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
    nns_kernel_function *run;
    const char *stem = choose_driver(p, &run);
    nns_kernel_choice choice = {
        .name = p->multiplier ? "integer_depthwise_conv" : NULL,
        .implementation =
            nns_region_format(s->region, err, "%s_%s_%s", p->x_dtype == NNS_INT16 ? "i16" : "i8",
                              stem, nns_isa_name(s->kernels->isa)),
        NNS_KERNEL(run, *p),
        .operands = views,
        .operand_count = NNS_SUMS_OUTPUT + p->epilogue.chain.operand_count,
        .spared = run == nns_run_integer_winograd ? WINOGRAD_SPARES : 0,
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
    if (!s->node->packed || !describe(s, &p))
        return select_slowly(s, err);
    nns_view views[OPERANDS] = {0};
    NNS_TRY(nns_select_input(s, 0, NNS_CHANNELS_LAST, &views[NNS_SUMS_X], err));
    NNS_TRY(nns_select_packed(s, &views[NNS_SUMS_WEIGHTS], err));

    nns_window_axes axes = nns_integer_conv_place(s->call);
    nns_window_axis unplaced[2];
    bool depthwise = nns_integer_is_depthwise(s->kernels, &attributes->conv, weights, unplaced);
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
    if (!describe(s, &p) ||
        !(s->node->packed || nns_integer_product_takes(m.depth << p.split_weights)) ||
        s->call->inputs[1]->shape.rank < 2)
        return select_slowly(s, err);
    nns_view views[OPERANDS] = {0}, *x = &views[NNS_SUMS_X], *weights = &views[NNS_SUMS_WEIGHTS];
    nns_select_width(s, nns_integer_product_width(s->kernels, m.columns));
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
