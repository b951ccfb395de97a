/* The fast path of the integer products, at load: which weights it takes, and in what form. */
#include "ops/integer_product_rules.h"

#include "kernels/integer_winograd.h"
#include "ops/integer_pack.h"
#include "ops/select.h"

static const nns_tensor OMITTED = {0};

static bool is_for_each(const nns_tensor *each, int64_t columns)
{
    return nns_shape_count(&each->shape) == 1 || nns_shape_count(&each->shape) == columns;
}

bool nns_integer_takes_x(nns_dtype dtype, const nns_tensor *zero)
{
    if (nns_shape_count(&zero->shape) != 1 || dtype == NNS_UINT16)
        return false;
    if (zero->dtype && !zero->data)
        return nns_dtype_size(zero->dtype) == 1 && dtype != NNS_INT16;
    int64_t value = nns_tensor_integer(zero, 0);
    return dtype == NNS_INT16 ? value == 0 : value >= INT8_MIN && value <= UINT8_MAX;
}

bool nns_integer_takes_result(const nns_integer_product_attributes *attributes, nns_dtype dtype)
{
    return dtype != NNS_INT32 || attributes->rule == NNS_RESCALE_NONE ||
           attributes->rule == NNS_RESCALE_TWICE;
}

bool nns_integer_is_depthwise(const nns_kernels *kernels, const nns_conv_attributes *conv,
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
        is_exact = nns_tensor_real(multipliers, i) >= NNS_LEAST_LONG_MULTIPLIER;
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
    return (!x_zero || nns_integer_takes_x(x_zero->dtype, x_zero)) &&
           nns_integer_takes_result(attributes, attributes->dtype || !output_zero
                                                    ? attributes->dtype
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

/* At load only x's zero tells that it has bytes. One that is computed must be a byte. */
static bool sums_bytes(const nns_preparation *preparation)
{
    const nns_integer_product_attributes *attributes = preparation->node->attributes;
    const nns_tensor *zero = constant_of(preparation, NNS_INTEGER_X_ZERO);
    return attributes->rule != NNS_RESCALE_SHORT &&
           (!zero || zero->dtype == NNS_INT8 || zero->dtype == NNS_UINT8);
}

static bool suits_winograd(const nns_preparation *preparation, const nns_integer_weights *w)
{
    const nns_integer_product_attributes *attributes = preparation->node->attributes;
    const nns_window *window = &attributes->conv.window;
    bool suits = w->taps == 9 && window->rank == 2 && w->tensor.shape.dims[2] == 3;
    for (int i = 0; i < 2; i++)
        suits &= window->strides[i] == 1 && window->dilations[i] == 1;
    return suits && nns_integer_winograd_takes(preparation->kernels, w->channels) &&
           nns_integer_weights_sum_within(w, NNS_WINOGRAD_MOST_WEIGHT);
}

/* Weights with a ninth bit need each row's total, which a small matrix does not repay. */
static bool suits_quads(const nns_integer_weights *w)
{
    const int64_t depth = w->taps * w->channels;
    return depth <= NNS_MOST_QUAD_DEPTH && (!w->shorts || (depth >= 32 && w->columns >= 32));
}

/* What is shared is the list of panels, which stays empty if quads do not pay. */
static nns_status try_quads(nns_preparation *preparation, const nns_integer_weights *w,
                            int64_t groups, int64_t way, nns_error *err)
{
    const int64_t in_quads = (int64_t)1 << 62;
    int64_t count = groups * nns_divide_up(w->columns, 2 * (int64_t)preparation->kernels->lanes);
    float *panels;
    NNS_TRY(nns_prepare_packed(preparation, in_quads | form_of(preparation, w, way),
                               count * (int64_t)(sizeof(nns_quad_panel) / sizeof *panels), &panels,
                               err));
    if (panels)
        NNS_TRY(nns_pack_integer_quads(preparation->kernels, w, groups, &preparation->graph->region,
                                       (nns_quad_panel *)panels, err));
    if (((const nns_quad_panel *)preparation->node->packed)->weights)
        preparation->node->packing = NNS_IN_QUADS;
    return NNS_OK;
}

static nns_status prepare_matrices(nns_preparation *preparation, const nns_integer_weights *w,
                                   int64_t groups, int64_t way, nns_error *err)
{
    const nns_kernels *kernels = preparation->kernels;
    int64_t depth = w->taps * w->channels;
    if (groups == 1 && sums_bytes(preparation) && suits_winograd(preparation, w))
        preparation->node->packing = NNS_FOR_WINOGRAD;
    else if (sums_bytes(preparation) && suits_quads(w))
        NNS_TRY(try_quads(preparation, w, groups, way, err));
    if (preparation->node->packing == NNS_IN_QUADS)
        return prepare_scales(preparation, groups, w->columns, err);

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
    if (by_channel)
        nns_prepare_width(preparation,
                          nns_integer_product_width(preparation->kernels, shape->dims[0]));
    nns_window_axis axes[2];
    bool depthwise = nns_integer_is_depthwise(preparation->kernels, conv, shape, axes);
    int64_t taps = nns_shape_product(shape, 2, shape->rank), groups = depthwise ? 1 : conv->groups;
    nns_integer_weights w = {.taps = taps,
                             .tap_stride = 1,
                             .channels = shape->dims[1],
                             .channel_stride = taps,
                             .columns = shape->dims[0] / groups,
                             .column_stride = taps * shape->dims[1]};
    if (!can_pack(preparation, groups, &w))
        return NNS_OK;
    if (!depthwise && !suits_quads(&w))
        nns_prepare_width(preparation, nns_integer_product_width(preparation->kernels, w.columns));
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
    nns_prepare_width(preparation, nns_integer_product_width(preparation->kernels, w.columns));
    return can_pack(preparation, 1, &w) ? prepare_matrices(preparation, &w, 1, transposed, err)
                                        : NNS_OK;
}
