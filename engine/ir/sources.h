/* Which nodes some values are made by. */
#ifndef NNS_IR_SOURCES_H
#define NNS_IR_SOURCES_H

#include "ir/graph.h"

/* By node: whether any of `values` needs it, directly or not. NULL fills `err`. */
bool *nns_find_sources(const nns_graph *graph, const int *values, size_t count, nns_region *region,
                       nns_error *err);

#endif
