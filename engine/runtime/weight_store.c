#include "runtime/weight_store.h"

#include "ops/select.h"

/* Weights that are tied to ever new biases must not make the search for a form quadratic. */
#define MOST_FORMS_SEARCHED 64

typedef struct packed_form {
    const nns_op_type *type;
    int64_t form;
    int bias;
    const float *packed;
    struct packed_form *next;
} packed_form;

typedef struct nns_weight_store {
    nns_graph *graph;
    nns_region scratch;
    packed_form **forms; /* by the value of the weights */
} nns_weight_store;

/* The bias that is packed with the weights, or NNS_NONE. */
static int packed_bias(const nns_node *node)
{
    return node->type->packs_integers ? NNS_NONE : node->inputs[2];
}

nns_status nns_prepare_packed(nns_preparation *preparation, int64_t form, int64_t floats,
                              float **to_fill, nns_error *err)
{
    nns_weight_store *store = preparation->store;
    nns_node *node = preparation->node;
    packed_form **first = &store->forms[node->inputs[1]];
    *to_fill = NULL;
    const packed_form *known = *first;
    for (int seen = 0; known && seen < MOST_FORMS_SEARCHED; seen++, known = known->next) {
        if (known->type == node->type && known->form == form && known->bias == packed_bias(node)) {
            node->packed = known->packed;
            return NNS_OK;
        }
    }
    packed_form *added = NNS_NEW(&store->scratch, packed_form, 1, err);
    NNS_NEED(added, err);
    float *packed = nns_alloc(preparation->budget, (size_t)floats * sizeof *packed, err);
    NNS_NEED(packed, err);
    NNS_TRY(nns_region_adopt(&store->graph->region, packed, err));
    *added = (packed_form){node->type, form, packed_bias(node), packed, *first};
    *first = added;
    node->packed = *to_fill = packed;
    return NNS_OK;
}

static bool holds_floats(const nns_tensor *tensor)
{
    return tensor->data && tensor->dtype == NNS_FP32;
}

static nns_status pack_all(nns_weight_store *store, const nns_kernels *kernels, nns_error *err)
{
    nns_graph *graph = store->graph;
    nns_value *values = graph->values.items;
    int *uses = nns_graph_count_uses(graph, &store->scratch, err);
    NNS_NEED(uses, err);
    store->forms = NNS_NEW(&store->scratch, packed_form *, graph->values.count, err);
    NNS_NEED(store->forms, err);
    for (size_t i = 0; i < graph->values.count; i++)
        if (!uses[i] && !values[i].pinned)
            nns_value_drop_data(&values[i]);

    for (size_t n = 0; n < graph->nodes.count; n++) {
        nns_node *node = &graph->nodes.items[n];
        if (!node->type->prepare)
            continue;
        nns_preparation preparation = {
            .store = store,
            .graph = graph,
            .budget = graph->region.budget,
            .kernels = kernels,
            .node = node,
            .weights = &values[node->inputs[1]].constant,
            .bias = packed_bias(node) == NNS_NONE ? NULL : &values[node->inputs[2]].constant,
        };
        if ((node->type->packs_integers ? preparation.weights->data != NULL
                                        : holds_floats(preparation.weights)) &&
            (!preparation.bias || holds_floats(preparation.bias)))
            NNS_TRY(node->type->prepare(&preparation, err));
        if (node->packed) {
            node->kernels = preparation.kernels;
            nns_graph_end_use(graph, uses, node->inputs[1]);
            nns_graph_end_use(graph, uses, packed_bias(node));
        }
    }
    return NNS_OK;
}

nns_status nns_pack_weights(nns_graph *graph, const nns_kernels *kernels, nns_error *err)
{
    nns_weight_store store = {.graph = graph, .scratch.budget = graph->region.budget};
    nns_status status = pack_all(&store, kernels, err);
    nns_region_free(&store.scratch);
    return status;
}
