/* For passes that put any number of nodes in the place of each. */
#ifndef NNS_PASSES_REBUILD_H
#define NNS_PASSES_REBUILD_H

#include "ir/graph.h"

/* Appends to the graph's nodes what stands for this one, which may be itself. */
typedef nns_status nns_node_visitor(void *context, nns_node node, nns_error *err);

/* Empties the graph's list of nodes, and shows `visit` those that it had, in order. */
nns_status nns_rebuild_nodes(nns_graph *graph, nns_node_visitor *visit, void *context,
                             nns_region *scratch, nns_error *err);

/* Appends a node whose lists of operands are only borrowed. */
nns_status nns_append_node(nns_graph *graph, nns_node node, nns_error *err);

/* A new constant list of axes or bounds, which a shape rule reads. */
nns_status nns_add_list(nns_graph *graph, const int64_t *entries, int count, int *list,
                        nns_error *err);

#endif
