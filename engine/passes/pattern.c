#include "passes/pattern.h"

#include "passes/passes.h"

static bool is_original(const nns_matcher *m, int value)
{
    return value != NNS_NONE && (size_t)value < m->value_count;
}

const nns_node *nns_written_by(const nns_matcher *m, int value, const nns_op_type *type)
{
    const nns_node *node = is_original(m, value) ? m->writers[value] : NULL;
    return node && node->type == type ? node : NULL;
}

const nns_node *nns_computed_by(const nns_matcher *m, int value, nns_function function)
{
    if (function < NNS_FIRST_BINARY) {
        const nns_node *node = nns_written_by(m, value, &nns_op_unary);
        const nns_unary_attributes *attributes = node ? node->attributes : NULL;
        return attributes && attributes->function == function ? node : NULL;
    }
    const nns_node *node = nns_written_by(m, value, &nns_op_binary);
    const nns_binary_attributes *attributes = node ? node->attributes : NULL;
    bool plain = attributes && !attributes->aligned && !attributes->exact;
    return plain && attributes->function == function ? node : NULL;
}

bool nns_is_scalar(const nns_matcher *m, int value, int rank, double *scalar)
{
    const nns_tensor *tensor = &m->graph->values.items[value].constant;
    if (!tensor->data || tensor->dtype != NNS_FP32 || nns_shape_count(&tensor->shape) != 1 ||
        tensor->shape.rank > rank)
        return false;
    *scalar = nns_tensor_real(tensor, 0);
    return true;
}

static bool find_step(const nns_matcher *m, int value, int rank, nns_affine *step)
{
    const nns_node *node = nns_computed_by(m, value, NNS_AFFINE);
    if (node) {
        const nns_unary_attributes *attributes = node->attributes;
        *step = (nns_affine){node->inputs[0], attributes->alpha, attributes->beta};
        return true;
    }
    double k;
    for (int side = 0; side < 2; side++) {
        if ((node = nns_computed_by(m, value, NNS_ADD)) &&
            nns_is_scalar(m, node->inputs[side], rank, &k))
            *step = (nns_affine){node->inputs[!side], 1, k};
        else if ((node = nns_computed_by(m, value, NNS_MULTIPLY)) &&
                 nns_is_scalar(m, node->inputs[side], rank, &k))
            *step = (nns_affine){node->inputs[!side], k, 0};
        else if (side && (node = nns_computed_by(m, value, NNS_DIVIDE)) &&
                 nns_is_scalar(m, node->inputs[1], rank, &k))
            *step = (nns_affine){node->inputs[0], 1 / k, 0};
        else
            continue;
        return true;
    }
    return false;
}

bool nns_step_back(const nns_matcher *m, int rank, nns_affine *affine)
{
    nns_affine step;
    if (!find_step(m, affine->source, rank, &step))
        return false;
    *affine = (nns_affine){step.source, affine->factor * step.factor,
                           affine->factor * step.term + affine->term};
    return true;
}

int nns_reduced_along(const nns_matcher *m, int value, nns_reduction reduction, int64_t *axis)
{
    const nns_node *node = nns_written_by(m, value, &nns_op_reduce);
    if (!node || node->inputs[1] == NNS_NONE)
        return NNS_NONE;
    const nns_reduce_attributes *attributes = node->attributes;
    const nns_tensor *axes = &m->graph->values.items[node->inputs[1]].constant;
    if (attributes->reduction != reduction || !attributes->keep_dims || !axes->data ||
        axes->dtype != NNS_INT64 || nns_shape_count(&axes->shape) != 1)
        return NNS_NONE;
    *axis = nns_tensor_integer(axes, 0);
    return node->inputs[0];
}

bool nns_is_last_axis(const nns_matcher *m, int value, int64_t axis)
{
    nns_rank rank = m->ranks.of[value];
    return axis == -1 || (rank.exact && axis == rank.least - 1);
}

void nns_keep_using(nns_matcher *m, int value)
{
    if (is_original(m, value))
        m->uses[value]++;
}

static nns_status take_inputs(nns_matcher *m, nns_node *node, const int *inputs, nns_error *err)
{
    node->inputs =
        nns_region_copy(&m->graph->region, inputs, (size_t)node->input_count * sizeof *inputs, err);
    NNS_NEED(node->inputs, err);
    for (int i = 0; i < node->input_count; i++)
        nns_keep_using(m, inputs[i]);
    return NNS_OK;
}

nns_status nns_add_variant(nns_matcher *m, const nns_node *model, const int *inputs, int *output,
                           nns_error *err)
{
    nns_node node = *model;
    NNS_TRY(take_inputs(m, &node, inputs, err));
    NNS_TRY(nns_graph_add_value(m->graph, "", output, err));
    node.outputs = nns_region_copy(&m->graph->region, output, sizeof *output, err);
    NNS_NEED(node.outputs, err);
    return NNS_APPEND(&m->scratch, &m->nodes, err, node);
}

/* It stops at the pattern's inputs, which the new node uses, so it goes no deeper than a match. */
static nns_status retire(nns_matcher *m, const nns_node *node, nns_layer_list *layers,
                         nns_error *err)
{
    for (int i = 0; i < node->input_count; i++) {
        int value = node->inputs[i];
        if (is_original(m, value) && --m->uses[value] == 0 && m->writers[value])
            NNS_TRY(retire(m, m->writers[value], layers, err));
    }
    return nns_layers_add(layers, node, &m->graph->region, err);
}

nns_status nns_replace(nns_matcher *m, nns_node *node, const nns_op_type *type,
                       const void *attributes, const int *inputs, nns_error *err)
{
    nns_node fused = {
        .type = type,
        .attributes = nns_region_copy(&m->graph->region, attributes, type->attributes_size, err),
        .input_count = type->max_inputs,
        .outputs = node->outputs,
        .output_count = 1,
    };
    NNS_NEED(fused.attributes, err);
    NNS_TRY(take_inputs(m, &fused, inputs, err));
    NNS_TRY(retire(m, node, &fused.layers, err));
    *node = fused;
    return NNS_OK;
}

static nns_status recognise(nns_matcher *m, nns_recogniser *recogniser, nns_error *err)
{
    nns_graph *graph = m->graph;
    NNS_TRY(nns_find_ranks(graph, &m->scratch, &m->ranks, err));
    m->uses = nns_graph_count_uses(graph, &m->scratch, err);
    NNS_NEED(m->uses, err);
    m->writers = NNS_NEW(&m->scratch, const nns_node *, m->value_count, err);
    NNS_NEED(m->writers, err);
    for (size_t n = 0; n < graph->nodes.count; n++) {
        nns_node *node = &graph->nodes.items[n];
        for (int i = 0; i < node->output_count; i++)
            m->writers[node->outputs[i]] = node;
        NNS_TRY(recogniser(m, node, err));
        NNS_TRY(NNS_APPEND(&m->scratch, &m->nodes, err, *node));
    }
    if (m->nodes.count == graph->nodes.count)
        return NNS_OK;
    nns_node *nodes =
        nns_region_copy(&graph->region, m->nodes.items, m->nodes.count * sizeof *nodes, err);
    NNS_NEED(nodes, err);
    graph->nodes.items = nodes;
    graph->nodes.count = graph->nodes.capacity = m->nodes.count;
    return NNS_OK;
}

nns_status nns_match(nns_graph *graph, nns_recogniser *recogniser, nns_error *err)
{
    nns_matcher m = {
        .graph = graph, .scratch.budget = graph->region.budget, .value_count = graph->values.count};
    nns_status status = recognise(&m, recogniser, err);
    nns_region_free(&m.scratch);
    return status;
}

static nns_status recognise_any(nns_matcher *m, nns_node *node, nns_error *err)
{
    static nns_recogniser *const recognisers[] = {
        nns_recognise_activation,
        nns_recognise_layer_norm,
        nns_recognise_softmax,
        nns_recognise_attention,
    };
    for (size_t i = 0; i < NNS_COUNT(recognisers) && node->output_count == 1; i++)
        NNS_TRY(recognisers[i](m, node, err));
    return NNS_OK;
}

nns_status nns_recognise_patterns(nns_graph *graph, nns_error *err)
{
    return nns_match(graph, recognise_any, err);
}
