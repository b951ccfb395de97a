#include "passes/passes.h"

#include "ops/reshape.h"

static nns_status bypass(nns_graph *graph, nns_region *scratch, nns_error *err)
{
    nns_value *values = graph->values.items;
    int *sources = NNS_NEW(scratch, int, graph->values.count, err);
    NNS_NEED(sources, err);
    bool *is_output = NNS_NEW(scratch, bool, graph->values.count, err);
    NNS_NEED(is_output, err);
    for (size_t i = 0; i < graph->values.count; i++)
        sources[i] = (int)i;
    for (int i = 0; i < graph->output_count; i++)
        is_output[graph->outputs[i]] = true;

    for (size_t n = 0; n < graph->nodes.count; n++) {
        nns_node *node = &graph->nodes.items[n];
        for (int i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NNS_NONE)
                node->inputs[i] = sources[node->inputs[i]];
        if (node->type != &nns_op_identity || is_output[node->outputs[0]])
            continue;
        sources[node->outputs[0]] = node->inputs[0];
        values[node->inputs[0]].gives_shape |= values[node->outputs[0]].gives_shape;
        node->type = NULL;
    }
    nns_graph_compact(graph);
    return NNS_OK;
}

nns_status nns_bypass_identities(nns_graph *graph, nns_error *err)
{
    nns_region scratch = {.budget = graph->region.budget};
    nns_status status = bypass(graph, &scratch, err);
    nns_region_free(&scratch);
    return status;
}
