/* What ends in a quantize, as one operator from integers to integers. */
#include "ops/integer_arithmetic.h"
#include "ops/reshape.h"
#include "passes/integers.h"

/* The most nodes that a quantize looks back through. */
#define MAX_DEPTH 8

static double scale_of(const nns_scaling *x)
{
    return nns_tensor_real(&x->scales, 0);
}

static int32_t zero_of(const nns_scaling *x)
{
    return (int32_t)nns_tensor_integer(&x->zeros, 0);
}

static bool read_quantizer(const nns_matcher *m, const nns_node *node, nns_quantizer *to)
{
    const nns_quantize_attributes *attributes = node->attributes;
    nns_scaling y;
    if (node->type != &nns_op_quantize || attributes->ties_away || attributes->bits ||
        !nns_read_scaling(m, node, false, &y) || nns_dtype_size(y.zeros.dtype) > 2 ||
        (attributes->dtype && attributes->dtype != y.zeros.dtype))
        return false;
    *to = (nns_quantizer){(float)scale_of(&y), nns_integer_output_of(y.zeros.dtype, zero_of(&y))};
    return true;
}

static int32_t quantized(const nns_quantizer *to, double real)
{
    return (int32_t)nns_integer_result(&to->output, nns_round_real((float)real / to->scale, false));
}

/* Steps back through clamps, which narrow the result's range instead. */
static int skip_clamps(const nns_matcher *m, int value, nns_quantizer *to)
{
    for (int depth = 0; depth < MAX_DEPTH && nns_sole_source(m, value); depth++) {
        const nns_node *clamp = nns_computed_by(m, value, NNS_CLAMP);
        const nns_unary_attributes *bounds = clamp ? clamp->attributes : NULL;
        if (!bounds || !(bounds->alpha <= bounds->beta))
            break;
        int32_t low = quantized(to, bounds->alpha), high = quantized(to, bounds->beta);
        to->output.low = low;
        to->output.high = high;
        value = clamp->inputs[0];
    }
    return value;
}

static nns_status replace_pair(nns_matcher *m, nns_node *node, const nns_scaling *x,
                               const nns_quantizer *to, nns_error *err)
{
    nns_integer_output from = nns_integer_output_of(x->zeros.dtype, zero_of(x));
    nns_integer_arithmetic_attributes attributes = {NNS_RESCALE_FLOAT,
                                                    {from.zero},
                                                    .multiplier = scale_of(x) / to->scale,
                                                    .output = to->output};
    bool changes_nothing = attributes.multiplier == 1 && from.dtype == to->output.dtype &&
                           from.zero == to->output.zero && from.low == to->output.low &&
                           from.high == to->output.high;
    return nns_replace(m, node, changes_nothing ? &nns_op_identity : &nns_op_requantize,
                       &attributes, x->node->inputs, err);
}

/* A sum, difference or product of two tensors of dequantized bytes. */
typedef struct arithmetic {
    nns_function function;
    nns_scaling operands[2];
} arithmetic;

static bool find_arithmetic(const nns_matcher *m, int value, arithmetic *found)
{
    const nns_node *node = nns_sole_source(m, value);
    if (!node || node->type != &nns_op_binary)
        return false;
    found->function = ((const nns_binary_attributes *)node->attributes)->function;
    for (int i = 0; i < 2; i++)
        if (!nns_is_dequantized(m, node->inputs[i], &found->operands[i]) ||
            nns_dtype_size(found->operands[i].zeros.dtype) > 1)
            return false;
    return found->function <= NNS_MULTIPLY && nns_computed_by(m, value, found->function);
}

static nns_status replace_arithmetic(nns_matcher *m, nns_node *node, const arithmetic *found,
                                     const nns_quantizer *to, nns_error *err)
{
    const nns_scaling *a = &found->operands[0], *b = &found->operands[1];
    bool multiplies = found->function == NNS_MULTIPLY;
    double sign = found->function == NNS_SUBTRACT ? -1 : 1;
    nns_integer_arithmetic_attributes attributes = {
        .rule = NNS_RESCALE_FLOAT,
        .zeros = {zero_of(a), zero_of(b)},
        .operand_multipliers = {scale_of(a) / to->scale, sign * scale_of(b) / to->scale},
        .multiplier = multiplies ? scale_of(a) * scale_of(b) / to->scale : 1,
        .output = to->output,
    };
    return nns_replace(m, node, multiplies ? &nns_op_integer_multiply : &nns_op_integer_add,
                       &attributes, (int[]){a->node->inputs[0], b->node->inputs[0]}, err);
}

static const nns_node *sole_mover(const nns_matcher *m, int value)
{
    const nns_node *node = nns_sole_source(m, value);
    return node && node->output_count == 1 && nns_only_moves(m, node) ? node : NULL;
}

/* Whether a quantize of the value, or of some part of it, could join what makes that. */
static bool comes_from_integers(const nns_matcher *m, int value, int depth)
{
    const nns_node *mover = depth < MAX_DEPTH ? sole_mover(m, value) : NULL;
    for (int i = 0; mover && i < nns_data_input_count(mover); i++)
        if (comes_from_integers(m, mover->inputs[i], depth + 1))
            return true;
    value = skip_clamps(m, value, &(nns_quantizer){.scale = 1});
    return nns_is_dequantized(m, value, &(nns_scaling){0}) ||
           nns_gives_scaled_sums(m, nns_sole_source(m, value)) ||
           find_arithmetic(m, value, &(arithmetic){0});
}

static nns_status recognise(nns_matcher *m, nns_node *node, int depth, nns_error *err);

/* Each new quantize takes over the mover's use of its input. */
static nns_status quantize_earlier(nns_matcher *m, nns_node *node, const nns_node *mover, int depth,
                                   nns_error *err)
{
    int count = nns_data_input_count(mover);
    int *integers = NNS_NEW(&m->graph->region, int, count, err);
    NNS_NEED(integers, err);
    for (int i = 0; i < count; i++) {
        nns_node earlier = *node;
        int inputs[] = {mover->inputs[i], node->inputs[1], node->inputs[2]};
        earlier.inputs = nns_region_copy(&m->graph->region, inputs, sizeof inputs, err);
        NNS_NEED(earlier.inputs, err);
        earlier.outputs = &integers[i];
        NNS_TRY(nns_graph_add_value(m->graph, "", earlier.outputs, err));
        NNS_TRY(recognise(m, &earlier, depth + 1, err));
        NNS_TRY(NNS_APPEND(&m->scratch, &m->nodes, err, earlier));
    }
    return nns_move_integers(m, node, mover, integers, err);
}

static nns_status recognise(nns_matcher *m, nns_node *node, int depth, nns_error *err)
{
    nns_quantizer to;
    if (!read_quantizer(m, node, &to))
        return NNS_OK;
    const nns_node *mover = sole_mover(m, node->inputs[0]);
    if (mover && comes_from_integers(m, node->inputs[0], depth))
        return quantize_earlier(m, node, mover, depth, err);
    int value = skip_clamps(m, node->inputs[0], &to);
    nns_scaling x;
    if (nns_is_dequantized(m, value, &x))
        return replace_pair(m, node, &x, &to, err);
    if (nns_gives_scaled_sums(m, nns_sole_source(m, value)))
        return nns_quantize_product(m, node, nns_sole_source(m, value), &to, err);
    arithmetic found;
    return find_arithmetic(m, value, &found) ? replace_arithmetic(m, node, &found, &to, err)
                                             : NNS_OK;
}

nns_status nns_recognise_quantize(nns_matcher *m, nns_node *node, nns_error *err)
{
    return recognise(m, node, 0, err);
}
