#include "passes/rebuild.h"

nns_status nns_rebuild_nodes(nns_graph *graph, nns_node_visitor *visit, void *context,
                             nns_region *scratch, nns_error *err)
{
    size_t count = graph->nodes.count;
    const nns_node *nodes =
        nns_region_copy(scratch, graph->nodes.items, count * sizeof *nodes, err);
    NNS_NEED(nodes, err);
    graph->nodes.count = 0;
    for (size_t n = 0; n < count; n++)
        NNS_TRY(visit(context, nodes[n], err));
    return NNS_OK;
}

static int *copy_values(nns_graph *graph, const int *values, int count, nns_error *err)
{
    return nns_region_copy(&graph->region, values, (size_t)count * sizeof *values, err);
}

nns_status nns_append_node(nns_graph *graph, nns_node node, nns_error *err)
{
    NNS_NEED(node.inputs = copy_values(graph, node.inputs, node.input_count, err), err);
    NNS_NEED(node.outputs = copy_values(graph, node.outputs, node.output_count, err), err);
    return NNS_APPEND(&graph->region, &graph->nodes, err, node);
}

nns_status nns_add_list(nns_graph *graph, const int64_t *entries, int count, int *list,
                        nns_error *err)
{
    nns_tensor tensor = {NNS_INT64, {1, {count}}, NULL};
    NNS_TRY(nns_graph_add_constant(graph, &tensor, list, err));
    nns_tensor_write_integers(&tensor, 0, 1, count, entries);
    graph->values.items[*list].steers_shapes = graph->values.items[*list].gives_shape = true;
    return NNS_OK;
}
