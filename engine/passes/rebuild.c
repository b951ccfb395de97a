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
