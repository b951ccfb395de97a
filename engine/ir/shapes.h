/* Carries concrete shapes forward through a graph, and the small values that shapes depend on. */
#ifndef NNS_IR_SHAPES_H
#define NNS_IR_SHAPES_H

#include "ir/graph.h"

/* The most that a value which steers shapes may hold, and the most that is computed ahead. */
#define NNS_MAX_STEERING_BYTES 4096

typedef struct nns_shapes {
    const nns_graph *graph;
    nns_region *scratch;
    nns_tensor *tensors; /* by value: no type until inferred, and data only where it is known */
    nns_call *calls;     /* by node, once inferred; they point into `tensors` */
} nns_shapes;

/* Starts with the constants. The caller sets the inputs' tensors. */
nns_status nns_shapes_start(nns_shapes *shapes, const nns_graph *graph, nns_region *scratch,
                            nns_error *err);

/* Whether an input does not exist, as in a branch that is not taken. Then the outputs do not. */
bool nns_shapes_lacks_input(const nns_shapes *shapes, size_t node);

/* An input whose elements the shape rule needs and that are not known, or NNS_NONE. */
int nns_shapes_awaited(const nns_shapes *shapes, size_t node);

/* Applies the shape rule. Every input's shape must be known, and none awaited. */
nns_status nns_shapes_infer(nns_shapes *shapes, size_t node, nns_error *err);

/* Whether an inferred node's inputs are all known, and its outputs hold no more than `bytes`. */
bool nns_shapes_can_evaluate(const nns_shapes *shapes, size_t node, size_t bytes);

/* Computes such a node's outputs, in `region`. */
nns_status nns_shapes_evaluate(nns_shapes *shapes, size_t node, nns_region *region, nns_error *err);

/* For an inferred node whose type `passes`: the input that is its result, or NNS_NONE. */
int nns_call_passed(const nns_call *call);

nns_cost nns_node_cost(const nns_node *node, const nns_call *call);
bool nns_call_is_empty(const nns_call *call);

/* Runs the reference kernel, unless every output is empty, and names the layer in a failure. */
nns_status nns_node_run_reference(const nns_node *node, const nns_call *call, nns_error *err);

#endif
