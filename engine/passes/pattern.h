/*
 * What the recognisers share. Each is shown one node, looks back through what feeds it, and may
 * replace it. The rest of the pattern stays in the graph: a plan runs only what it needs, and a
 * request may still ask for a value inside.
 */
#ifndef NNS_PASSES_PATTERN_H
#define NNS_PASSES_PATTERN_H

#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "passes/ranks.h"

/* The arrays go by value, for those that the pass began with. */
typedef struct nns_matcher {
    nns_graph *graph;
    nns_region scratch;
    nns_ranks ranks;
    size_t value_count;
    const nns_node **writers;
    int *uses;
    NNS_LIST(nns_node) nodes; /* the graph's new ones, up to the node being matched */
} nns_matcher;

typedef nns_status nns_recogniser(nns_matcher *m, nns_node *node, nns_error *err);

nns_recogniser nns_recognise_activation;
nns_recogniser nns_recognise_layer_norm;
nns_recogniser nns_recognise_softmax;
nns_recogniser nns_recognise_attention;

/* Shows it each node, in order. */
nns_status nns_match(nns_graph *graph, nns_recogniser *recogniser, nns_error *err);

/* Counts a use that a new node makes, so that what writes the value keeps its layers. */
void nns_keep_using(nns_matcher *m, int value);

/* The node that writes the value, if it is of this type. */
const nns_node *nns_written_by(const nns_matcher *m, int value, const nns_op_type *type);

/* The same for an elementwise function, with NumPy's broadcasting. */
const nns_node *nns_computed_by(const nns_matcher *m, int value, nns_function function);

/* Whether the value is one FP32 constant, which cannot add axes to something of rank `rank`. */
bool nns_is_scalar(const nns_matcher *m, int value, int rank, double *scalar);

/* value = factor source + term */
typedef struct nns_affine {
    int source;
    double factor, term;
} nns_affine;

/* Looks back through one node that scales or shifts by such a scalar. False if there is none. */
bool nns_step_back(const nns_matcher *m, int rank, nns_affine *affine);

/* The input of a reduction that keeps its one axis, or NNS_NONE. */
int nns_reduced_along(const nns_matcher *m, int value, nns_reduction reduction, int64_t *axis);

bool nns_is_last_axis(const nns_matcher *m, int value, int64_t axis);

/* Adds a copy of an elementwise node with other inputs, to run before the node being matched. */
nns_status nns_add_variant(nns_matcher *m, const nns_node *model, const int *inputs, int *output,
                           nns_error *err);

/*
 * `inputs` has the type's whole signature. The node takes over the layers of those that nothing
 * needs any more.
 */
nns_status nns_replace(nns_matcher *m, nns_node *node, const nns_op_type *type,
                       const void *attributes, const int *inputs, nns_error *err);

#endif
