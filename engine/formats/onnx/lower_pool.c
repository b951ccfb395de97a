/* Pooling, and what is made of it. */
#include "formats/onnx/lowering.h"

#include "formats/positions.h"
#include "ops/pool.h"

enum {
    MAXIMUM,
    AVERAGE,
    NORM
};

static nns_pool_attributes read_window(nns_onnx_lowering *l)
{
    nns_pool_attributes attributes = {
        .window = nns_onnx_window(l, (int64_t)nns_onnx_integers(l, "kernel_shape").count)};
    nns_onnx_per_axis(l, "kernel_shape", attributes.window.rank, 1, attributes.size);
    return attributes;
}

static nns_value *raise_to(nns_onnx_lowering *l, nns_value *x, double exponent)
{
    nns_value *scalar = nns_emit_scalar(l->b, nns_onnx_type(l, 0), exponent);
    if (exponent == 0.5)
        return nns_emit_unary(l->b, NNS_SQRT, x, 0, 0);
    return exponent == 2 ? nns_emit_binary(l->b, NNS_MULTIPLY, x, x)
                         : nns_emit_binary(l->b, NNS_POWER, x, scalar);
}

static nns_value *emit_pool(nns_onnx_lowering *l, nns_pool_attributes *attributes)
{
    nns_value *x = nns_onnx_input(l, 0);
    attributes->average = l->variant != MAXIMUM;
    attributes->sums = l->variant == NORM;
    if (l->variant != NORM)
        return NNS_EMIT(l->b, &nns_op_pool, attributes, x);
    double p = (double)nns_onnx_bounded(l, "p", 2, 1, INT32_MAX);
    nns_value *powers = raise_to(l, nns_emit_unary(l->b, NNS_ABS, x, 0, 0), p);
    return raise_to(l, NNS_EMIT(l->b, &nns_op_pool, attributes, powers), 1 / p);
}

static nns_value *pool(nns_onnx_lowering *l)
{
    nns_pool_attributes attributes = read_window(l);
    attributes.rounding =
        nns_onnx_flag(l, "ceil_mode", false) ? NNS_POOL_CEIL_INSIDE : NNS_POOL_TRUNCATE;
    if (l->variant == AVERAGE)
        attributes.counts_padding = nns_onnx_flag(l, "count_include_pad", false);
    if (l->variant == MAXIMUM)
        attributes.column_major = nns_onnx_bounded(l, "storage_order", 0, 0, 1);
    if (nns_onnx_wants(l, 1))
        l->results[1] = NNS_EMIT(l->b, &nns_op_pool_places, &attributes, nns_onnx_input(l, 0));
    return emit_pool(l, &attributes);
}

static nns_value *global_pool(nns_onnx_lowering *l)
{
    return emit_pool(l, &(nns_pool_attributes){.size = {1, 1, 1}, .adaptive = true});
}

/* The shape of the smallest input that pools to x. */
static nns_value *unpooled_shape(nns_onnx_lowering *l, nns_value *x)
{
    nns_builder *b = l->b;
    int axes = (int)nns_min((int64_t)nns_onnx_integers(l, "kernel_shape").count, NNS_MAX_RANK - 2);
    int64_t sizes[NNS_MAX_RANK], pads[2 * NNS_MAX_RANK];
    int64_t strides[NNS_MAX_RANK] = {1, 1}, extras[NNS_MAX_RANK] = {0};
    nns_onnx_per_axis(l, "kernel_shape", axes, 1, sizes);
    nns_onnx_per_axis(l, "strides", axes, 1, strides + 2);
    nns_onnx_per_axis(l, "pads", 2 * axes, 0, pads);
    for (int i = 0; i < axes; i++) {
        int64_t size = sizes[i], stride = strides[2 + i], before = pads[i], after = pads[axes + i];
        if (nns_min(size, stride) < 1 || nns_min(before, after) < 0 ||
            nns_max(nns_max(size, stride), nns_max(before, after)) > UINT16_MAX)
            NNS_ONNX_REJECT(l, "its window's size, stride or padding is out of range on axis %d",
                            2 + i);
        else
            extras[2 + i] = size - stride - before - after;
    }
    nns_value *scaled = nns_emit_binary(b, NNS_MULTIPLY, nns_emit_shape(b, x),
                                        nns_emit_integers(b, strides, 2 + axes));
    return nns_emit_binary(b, NNS_ADD, scaled, nns_emit_integers(b, extras, 2 + axes));
}

static nns_value *unpool(nns_onnx_lowering *l)
{
    static const char *const window_attributes[] = {"kernel_shape", "strides", "pads"};
    nns_builder *b = l->b;
    nns_value *x = nns_onnx_input(l, 0), *shape = nns_onnx_list(l, 2, NULL);
    /* A shape that is given overrides the window. */
    for (size_t i = 0; i < NNS_COUNT(window_attributes); i++)
        nns_onnx_use(l, window_attributes[i]);
    shape = shape ? shape : unpooled_shape(l, x);
    nns_value *zeros = nns_emit_expand(b, nns_emit_scalar(b, nns_onnx_type(l, 0), 0), shape);
    nns_value *places = nns_emit_within(b, "index", nns_onnx_input(l, 1), 0, NULL);
    nns_value *flat = nns_emit_replace(b, nns_emit_as_vector(b, zeros),
                                       nns_emit_as_vector(b, places), nns_emit_as_vector(b, x));
    return nns_emit_shaped_like(b, flat, zeros);
}

/* The mean of squares is a pool that slides along the channels. */
static nns_value *normalize_response(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    int64_t size = nns_onnx_bounded(l, "size", 0, 1, INT32_MAX);
    nns_pool_attributes across = {
        .average = true,
        .window = {1, .strides = {1}, .dilations = {1}, .padding = NNS_PADDING_SAME},
        .size = {size},
        .counts_padding = true,
    };
    nns_value *x = nns_onnx_input(l, 0);
    nns_value *planes = nns_emit_flatten(b, nns_emit_unsqueeze(b, raise_to(l, x, 2), -1), 2, -1);
    nns_value *means = NNS_EMIT(b, &nns_op_pool, &across, nns_emit_channels_first(b, planes, 1));
    means = nns_emit_shaped_like(b, nns_emit_channels_last(b, means, 1), x);
    nns_value *base =
        nns_emit_affine(b, means, nns_onnx_real(l, "alpha", 1e-4), nns_onnx_real(l, "bias", 1));
    double beta = nns_onnx_real(l, "beta", 0.75);
    if (beta != 0.75)
        return nns_emit_binary(b, NNS_DIVIDE, x, raise_to(l, base, beta));
    /* The usual power is two roots, which have vector kernels. */
    nns_value *root = raise_to(l, base, 0.5);
    return nns_emit_binary(b, NNS_DIVIDE, x,
                           nns_emit_binary(b, NNS_MULTIPLY, root, raise_to(l, root, 0.5)));
}

const nns_onnx_rule nns_onnx_pool_rules[] = {
    {"MaxPool", 1, pool, MAXIMUM, 1, 1, "0l"},
    {"AveragePool", 1, pool, AVERAGE, 1, 1, "0"},
    {"LpPool", 2, pool, NORM, 1, 1, "0"},
    {"GlobalMaxPool", 1, global_pool, MAXIMUM, 1, 1, "0"},
    {"GlobalAveragePool", 1, global_pool, AVERAGE, 1, 1, "0"},
    {"GlobalLpPool", 2, global_pool, NORM, 1, 1, "0"},
    {"MaxUnpool", 9, unpool, 0, 2, 3, "0"},
    {"LRN", 1, normalize_response, 0, 1, 1, "0"},
    {0},
};
