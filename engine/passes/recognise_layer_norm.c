/* (x - mean x) / sqrt(mean (x - mean x)^2 + epsilon). A scale and a shift after it fuse as usual.
 */
#include "ops/normalize.h"
#include "passes/pattern.h"

/* The x of x - mean x along the last axis, or NNS_NONE. */
static int uncentred(const nns_matcher *m, int value)
{
    const nns_node *difference = nns_computed_by(m, value, NNS_SUBTRACT);
    if (!difference)
        return NNS_NONE;
    int64_t axis;
    int x = nns_reduced_along(m, difference->inputs[1], NNS_REDUCE_MEAN, &axis);
    return x != NNS_NONE && x == difference->inputs[0] && nns_is_last_axis(m, x, axis) ? x
                                                                                       : NNS_NONE;
}

/* The d of d^2, or NNS_NONE. */
static int square_root_of(const nns_matcher *m, int value, int rank)
{
    const nns_node *node = nns_computed_by(m, value, NNS_MULTIPLY);
    if (node)
        return node->inputs[0] == node->inputs[1] ? node->inputs[0] : NNS_NONE;
    double exponent;
    node = nns_computed_by(m, value, NNS_POWER);
    bool squares = node && nns_is_scalar(m, node->inputs[1], rank, &exponent) && exponent == 2;
    return squares ? node->inputs[0] : NNS_NONE;
}

/* The v of 1 / sqrt v, or NNS_NONE. */
static int inverse_root_of(const nns_matcher *m, int value)
{
    const nns_node *root = nns_computed_by(m, value, NNS_RSQRT);
    const nns_node *inverse = nns_computed_by(m, value, NNS_RECIPROCAL);
    if (inverse)
        root = nns_computed_by(m, inverse->inputs[0], NNS_SQRT);
    return root ? root->inputs[0] : NNS_NONE;
}

static nns_status match(nns_matcher *m, nns_node *node, int centred, int padded_variance,
                        nns_error *err)
{
    int x = uncentred(m, centred);
    if (x == NNS_NONE || padded_variance == NNS_NONE)
        return NNS_OK;
    int rank = (int)nns_max(m->ranks.of[x].least, 1);
    nns_affine variance = {padded_variance, 1, 0};
    if (!nns_step_back(m, rank, &variance) || variance.factor != 1)
        return NNS_OK;
    int64_t axis;
    int squares = nns_reduced_along(m, variance.source, NNS_REDUCE_MEAN, &axis);
    if (squares == NNS_NONE || !nns_is_last_axis(m, x, axis) ||
        uncentred(m, square_root_of(m, squares, rank)) != x)
        return NNS_OK;
    nns_norm_attributes attributes = {.axis = -1, .epsilon = variance.term};
    return nns_replace(m, node, &nns_op_layer_norm, &attributes, (int[]){x, NNS_NONE, NNS_NONE},
                       err);
}

nns_status nns_recognise_layer_norm(nns_matcher *m, nns_node *node, nns_error *err)
{
    int result = node->outputs[0];
    if (nns_computed_by(m, result, NNS_DIVIDE)) {
        const nns_node *root = nns_computed_by(m, node->inputs[1], NNS_SQRT);
        return match(m, node, node->inputs[0], root ? root->inputs[0] : NNS_NONE, err);
    }
    for (int side = 0; side < 2 && nns_computed_by(m, result, NNS_MULTIPLY); side++)
        NNS_TRY(match(m, node, node->inputs[side], inverse_root_of(m, node->inputs[!side]), err));
    return NNS_OK;
}
