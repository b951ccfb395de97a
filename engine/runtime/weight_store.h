/* Packed weights: one copy for each weight and form, which nodes and plans borrow. */
#ifndef NNS_RUNTIME_WEIGHT_STORE_H
#define NNS_RUNTIME_WEIGHT_STORE_H

#include "ir/graph.h"
#include "kernels/kernels.h"

/*
 * Lets each operator pack its weights, into memory that the graph owns. A constant's own data is
 * freed as soon as nothing reads it, so the peak is one copy of the model and one more tensor.
 */
nns_status nns_pack_weights(nns_graph *graph, const nns_kernels *kernels, nns_error *err);

#endif
