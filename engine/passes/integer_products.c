/* Convolutions and matrix products by quantized weights. */
#include "ops/dynamic_range.h"
#include "ops/integer_product_rules.h"
#include "passes/integers.h"

#include <stdlib.h>
#include <string.h>

/* A bias counts as whole within the rounding of two FP32 scales. */
#define BIAS_TOLERANCE 0x1p-22

/* An integer product, while it is being put together. */
typedef struct product {
    const nns_op_type *type;
    nns_integer_product_attributes attributes;
    int inputs[NNS_INTEGER_OPERANDS];
} product;

static nns_tensor constant(const nns_matcher *m, int value)
{
    return value == NNS_NONE ? (nns_tensor){0} : m->graph->values.items[value].constant;
}

static product copy_of(const nns_node *node)
{
    product p = {node->type, *(const nns_integer_product_attributes *)node->attributes, {0}};
    memcpy(p.inputs, node->inputs, sizeof p.inputs);
    return p;
}

static nns_status put(nns_matcher *m, nns_node *node, const product *p, nns_error *err)
{
    return nns_replace(m, node, p->type, &p->attributes, p->inputs, err);
}

/* The weights, as `channels` lines of `depth` elements. */
typedef struct weight_lines {
    nns_tensor weights, zeros;
    int axis;
    int64_t channels, depth;
} weight_lines;

static bool find_lines(const nns_matcher *m, const product *p, weight_lines *lines)
{
    nns_tensor weights = constant(m, p->inputs[NNS_INTEGER_WEIGHTS]);
    bool is_conv = p->type == &nns_op_integer_conv;
    int64_t count = nns_shape_count(&weights.shape);
    if (!weights.data || nns_dtype_size(weights.dtype) > 1 || !count ||
        (is_conv ? weights.shape.rank < 3 : weights.shape.rank != 2))
        return false;
    int axis = !is_conv && !p->attributes.matmul.transpose_b;
    *lines = (weight_lines){weights, constant(m, p->inputs[NNS_INTEGER_WEIGHT_ZERO]), axis,
                            weights.shape.dims[axis], count / weights.shape.dims[axis]};
    int64_t zeros = nns_shape_count(&lines->zeros.shape);
    return lines->zeros.data && (zeros == 1 || zeros == lines->channels);
}

/* Sums of bytes have 32 bits, where the floats that they stand for would not wrap. */
static bool cannot_wrap(const weight_lines *lines, int64_t channel, double bias)
{
    double room = (INT32_MAX - fabs(bias)) / UINT8_MAX;
    if ((double)lines->depth * UINT8_MAX <= room)
        return true;
    int64_t zero = nns_integer_for(&lines->zeros, channel), total = 0;
    for (int64_t i = 0; i < lines->depth; i++) {
        int64_t at = lines->axis ? i * lines->channels + channel : channel * lines->depth + i;
        total += llabs(nns_tensor_integer(&lines->weights, at) - zero);
    }
    return (double)total <= room;
}

/* Makes the value the product's bias, if it is a whole number of each channel's steps. */
static nns_status try_bias(nns_matcher *m, product *p, int value, bool *taken, nns_error *err)
{
    nns_scaling by;
    bool is_scaled = nns_read_scaling(m, nns_written_by(m, value, &nns_op_dequantize), true, &by);
    nns_tensor given = constant(m, is_scaled ? by.node->inputs[0] : value);
    nns_tensor steps = constant(m, p->inputs[NNS_INTEGER_MULTIPLIER]);
    int64_t step_count = nns_shape_count(&steps.shape);
    weight_lines lines;
    *taken = given.data && (is_scaled || given.dtype == NNS_FP32) && find_lines(m, p, &lines) &&
             nns_shape_equal(&given.shape, &(nns_shape){1, {lines.channels}}) &&
             (step_count == 1 || step_count == lines.channels) &&
             (!is_scaled || by.count == 1 ||
              (by.count == lines.channels && (by.axis == 0 || by.axis == -1)));
    if (!*taken)
        return NNS_OK;
    int bias;
    nns_tensor whole = {NNS_INT32, given.shape, NULL};
    NNS_TRY(nns_graph_add_constant(m->graph, &whole, &bias, err));
    for (int64_t c = 0; c < lines.channels && *taken; c++) {
        double real = nns_tensor_real(&given, c);
        if (is_scaled)
            real =
                (real - (double)nns_integer_for(&by.zeros, c)) * nns_multiplier_for(&by.scales, c);
        double exact = real / nns_multiplier_for(&steps, c), rounded = nearbyint(exact);
        *taken = fabs(exact - rounded) <= BIAS_TOLERANCE * fabs(exact) &&
                 cannot_wrap(&lines, c, rounded);
        nns_tensor_set_real(&whole, c, rounded);
    }
    if (*taken)
        p->inputs[NNS_INTEGER_BIAS] = bias;
    return NNS_OK;
}

/* Gives the product the multipliers `factor` steps / `divisor`, unless FP32 cannot hold one. */
static nns_status try_multipliers(nns_matcher *m, product *p, nns_tensor steps, float factor,
                                  float divisor, bool *taken, nns_error *err)
{
    nns_tensor made = steps;
    NNS_TRY(nns_graph_add_constant(m->graph, &made, &p->inputs[NNS_INTEGER_MULTIPLIER], err));
    *taken = true;
    for (int64_t i = 0; i < nns_shape_count(&steps.shape); i++) {
        float multiplier = factor * (float)nns_tensor_real(&steps, i) / divisor;
        ((float *)made.data)[i] = multiplier;
        *taken &= isnormal(multiplier);
    }
    return NNS_OK;
}

/* Puts the node ahead, and in its place a function of its result and the operand. */
static nns_status follow_with(nns_matcher *m, nns_node *node, nns_binary_attributes attributes,
                              int operand, nns_error *err)
{
    int inputs[2] = {NNS_NONE, operand};
    NNS_TRY(nns_add_variant(m, node, node->inputs, &inputs[0], err));
    nns_node last = {.outputs = node->outputs, .layers = node->layers};
    if (last.layers.count)
        last.layers = (nns_layer_list){last.layers.items + last.layers.count - 1, 1, 1};
    *node = last;
    return nns_replace(m, node, &nns_op_binary, &attributes, inputs, err);
}

/* A dequantize whose scale and zero point have been computed from the data. */
static const nns_node *dynamic_source(const nns_matcher *m, int value)
{
    const nns_node *x = nns_written_by(m, value, &nns_op_dequantize);
    const nns_node *range = x ? nns_written_by(m, x->inputs[1], &nns_op_dynamic_range) : NULL;
    return range && x->inputs[2] == range->outputs[1] ? x : NULL;
}

/* For other inputs, the product of floats is the faster. */
static bool can_take_input(const nns_matcher *m, int value, nns_scaling *x)
{
    return nns_is_dequantized(m, value, x) &&
           (nns_dtype_size(x->zeros.dtype) == 1 ||
            (x->zeros.dtype == NNS_INT16 && nns_tensor_integer(&x->zeros, 0) == 0));
}

static bool can_take_weights(const nns_matcher *m, const product *p, const nns_scaling *w)
{
    weight_lines lines;
    if (!find_lines(m, p, &lines))
        return false;
    int64_t axis = w->axis < 0 ? w->axis + lines.weights.shape.rank : w->axis;
    bool fits = w->count == 1 || (axis == lines.axis && w->count == lines.channels);
    for (int64_t c = 0; c < lines.channels && fits; c++)
        fits = cannot_wrap(&lines, c, 0);
    return fits;
}

static nns_status replace_floats(nns_matcher *m, nns_node *node, nns_error *err)
{
    nns_scaling x = {.node = dynamic_source(m, node->inputs[0])}, w;
    bool is_dynamic = x.node, is_conv = node->type == &nns_op_conv, taken;
    if ((!is_dynamic && !can_take_input(m, node->inputs[0], &x)) ||
        !nns_read_scaling(m, nns_written_by(m, node->inputs[1], &nns_op_dequantize), true, &w))
        return NNS_OK;
    product p = {is_conv ? &nns_op_integer_conv : &nns_op_integer_matmul,
                 {.rule = NNS_RESCALE_FLOAT, .dtype = NNS_FP32},
                 {x.node->inputs[0], w.node->inputs[0], NNS_NONE, x.node->inputs[2],
                  w.node->inputs[2], NNS_NONE, NNS_NONE}};
    if (is_conv)
        p.attributes.conv = *(const nns_conv_attributes *)node->attributes;
    else
        p.attributes.matmul = *(const nns_matmul_attributes *)node->attributes;
    if (!can_take_weights(m, &p, &w))
        return NNS_OK;
    NNS_TRY(
        try_multipliers(m, &p, w.scales, is_dynamic ? 1 : *(float *)x.scales.data, 1, &taken, err));
    if (!taken)
        return NNS_OK;

    int bias = node->inputs[2], x_scale = x.node->inputs[1];
    bool has_its_bias = bias == NNS_NONE;
    if (!has_its_bias && !is_dynamic)
        NNS_TRY(try_bias(m, &p, bias, &has_its_bias, err));
    if (!has_its_bias)
        nns_keep_using(m, bias);
    nns_keep_using(m, x_scale);
    NNS_TRY(put(m, node, &p, err));
    if (is_dynamic)
        NNS_TRY(
            follow_with(m, node, (nns_binary_attributes){.function = NNS_MULTIPLY}, x_scale, err));
    /* Any other bias is added as the float that it is. */
    nns_binary_attributes along_channels = {NNS_ADD, true, is_conv ? 1 : -1, true};
    return has_its_bias ? NNS_OK : follow_with(m, node, along_channels, bias, err);
}

bool nns_gives_scaled_sums(const nns_matcher *m, const nns_node *node)
{
    if (!nns_is_integer_product(node))
        return false;
    const nns_integer_product_attributes *attributes = node->attributes;
    nns_tensor multipliers = constant(m, node->inputs[NNS_INTEGER_MULTIPLIER]);
    return attributes->rule == NNS_RESCALE_FLOAT && attributes->dtype == NNS_FP32 &&
           multipliers.data && multipliers.dtype == NNS_FP32;
}

static nns_status absorb_sum(nns_matcher *m, nns_node *node, nns_error *err)
{
    for (int side = 0; side < 2; side++) {
        const nns_node *source = nns_sole_source(m, node->inputs[side]);
        if (!nns_gives_scaled_sums(m, source) || source->type != &nns_op_integer_matmul ||
            source->inputs[NNS_INTEGER_BIAS] != NNS_NONE)
            continue;
        product p = copy_of(source);
        bool taken;
        NNS_TRY(try_bias(m, &p, node->inputs[!side], &taken, err));
        if (taken)
            return put(m, node, &p, err);
    }
    return NNS_OK;
}

/* The scaling that follows such a cast then fuses, as after any product of floats. */
static nns_status absorb_cast(nns_matcher *m, nns_node *node, nns_error *err)
{
    const nns_node *source = nns_sole_source(m, node->inputs[0]);
    if (((const nns_cast_attributes *)node->attributes)->dtype != NNS_FP32 ||
        !nns_is_integer_product(source))
        return NNS_OK;
    product p = copy_of(source);
    p.attributes.dtype = NNS_FP32;
    return p.attributes.rule == NNS_RESCALE_NONE ? put(m, node, &p, err) : NNS_OK;
}

nns_status nns_recognise_integer_product(nns_matcher *m, nns_node *node, nns_error *err)
{
    if (node->type == &nns_op_conv || node->type == &nns_op_matmul)
        return replace_floats(m, node, err);
    if (node->type == &nns_op_cast)
        return absorb_cast(m, node, err);
    return nns_computed_by(m, node->outputs[0], NNS_ADD) ? absorb_sum(m, node, err) : NNS_OK;
}

nns_status nns_quantize_product(nns_matcher *m, nns_node *node, const nns_node *source,
                                const nns_quantizer *to, nns_error *err)
{
    product p = copy_of(source);
    bool taken;
    NNS_TRY(try_multipliers(m, &p, constant(m, p.inputs[NNS_INTEGER_MULTIPLIER]), 1, to->scale,
                            &taken, err));
    p.inputs[NNS_INTEGER_OUTPUT_ZERO] = node->inputs[2];
    p.attributes.dtype = to->output.dtype;
    p.attributes.clamps = true;
    p.attributes.low = to->output.low;
    p.attributes.high = to->output.high;
    return taken ? put(m, node, &p, err) : NNS_OK;
}
