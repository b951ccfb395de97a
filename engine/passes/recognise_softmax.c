/* exp(x - max x) / sum exp(x - max x), along one axis. */
#include "ops/softmax.h"
#include "passes/pattern.h"

nns_status nns_recognise_softmax(nns_matcher *m, nns_node *node, nns_error *err)
{
    if (!nns_computed_by(m, node->outputs[0], NNS_DIVIDE))
        return NNS_OK;
    const nns_node *power = nns_computed_by(m, node->inputs[0], NNS_EXP);
    const nns_node *shift = power ? nns_computed_by(m, power->inputs[0], NNS_SUBTRACT) : NULL;
    int64_t sum_axis = 0, max_axis = 0;
    if (!shift ||
        nns_reduced_along(m, node->inputs[1], NNS_REDUCE_SUM, &sum_axis) != node->inputs[0] ||
        nns_reduced_along(m, shift->inputs[1], NNS_REDUCE_MAX, &max_axis) != shift->inputs[0] ||
        sum_axis != max_axis)
        return NNS_OK;
    return nns_replace(m, node, &nns_op_softmax, &(nns_softmax_attributes){.axis = sum_axis},
                       shift->inputs, err);
}
