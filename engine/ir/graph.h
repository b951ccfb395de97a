/* A net with its nesting flattened and its names numbered: what passes rewrite and plans read. */
#ifndef NNS_IR_GRAPH_H
#define NNS_IR_GRAPH_H

#include "ir/layer.h"
#include "ir/net.h"

typedef struct nns_value {
    const char *name;
    bool is_constant;
    bool is_parameter;
    nns_tensor constant; /* holds a reference to `data`, which is NULL once nothing reads it */
    bool steers_shapes;  /* some shape depends on its elements */
    bool gives_shape;    /* a shape rule reads those itself */
    bool depends_on_input;
    bool varies;   /* in a loop's body: from one iteration to the next */
    bool has_rank; /* an input whose rank was declared, and is checked */
    int rank;
    bool pinned; /* a constant whose data stays although nothing reads it */
} nns_value;

typedef NNS_LIST(const nns_layer *) nns_layer_list;

typedef struct nns_node {
    const nns_op_type *type; /* NULL once a pass has removed the node */
    const void *attributes;
    int *inputs; /* NNS_NONE where omitted; the type's whole signature */
    int input_count;
    int *outputs;
    int output_count;
    nns_layer_list layers;
    unsigned invented_inputs;          /* NNS_INPUT bits: made by a pass, and omitted in the file */
    const float *packed;               /* set by the type's `prepare` */
    const int32_t *scales;             /* likewise, for an integer product */
    int packing;                       /* likewise: an nns_integer_packing */
    const struct nns_kernels *kernels; /* the table that those are packed for */
} nns_node;

/* Where the nodes of a branch's two sides lie, until a pass moves them. */
typedef struct nns_branch {
    const nns_layer *layer;
    int condition;
    size_t first, first_otherwise, end;
} nns_branch;

#define NNS_MAX_NODES (1 << 20)

/* Nodes are in run order. Passes add values, and never renumber them. */
typedef struct nns_graph {
    nns_region region;
    NNS_LIST(nns_value) values;
    NNS_LIST(nns_node) nodes;
    int *inputs, *outputs;
    int input_count, output_count;
    nns_names names; /* of the top-level net, and of nested ones where it lacks them */
    NNS_LIST(nns_branch) branches;                   /* each after those within it */
    NNS_LIST(struct nns_graph *) bodies;             /* of its loops */
    NNS_LIST(const struct nns_submodel *) submodels; /* by site */
} nns_graph;

/* The graph borrows the net's names, attributes and layers. Free it even if this fails. */
nns_status nns_graph_build(nns_budget *budget, const nns_net *net, nns_graph *graph,
                           nns_error *err);
void nns_graph_free(nns_graph *graph);

/* A new constant with this type and shape, for the caller to fill through `tensor->data`. */
nns_status nns_graph_add_constant(nns_graph *graph, nns_tensor *tensor, int *value, nns_error *err);
nns_status nns_graph_add_value(nns_graph *graph, const char *name, int *value, nns_error *err);
/* A new value, with no name, that is used as an old one is. */
nns_status nns_graph_add_twin(nns_graph *graph, int old, int *twin, nns_error *err);
void nns_value_drop_data(nns_value *value);

/* Counts one use less, and drops a constant's data with its last. */
void nns_graph_end_use(nns_graph *graph, int *uses, int value);

/* Closes the gaps that removed nodes leave. */
void nns_graph_compact(nns_graph *graph);

/* For each value: how many operands and graph outputs it is. NULL fills `err`. */
int *nns_graph_count_uses(const nns_graph *graph, nns_region *region, nns_error *err);

/* Appends the node's layers, without repeating the list's last. */
nns_status nns_layers_add(nns_layer_list *layers, const nns_node *node, nns_region *region,
                          nns_error *err);

/* Whether it is a loop or a submodel, which runs a graph of its own between two segments. */
bool nns_node_has_body(const nns_node *node);

/* The place of that graph: the loops' come first, and then the submodels'. */
size_t nns_node_body(const nns_graph *graph, const nns_node *node);

/* Adds the node's layer to the message in `err`. */
nns_status nns_fail_in_node(const nns_node *node, nns_error *err);

#endif
