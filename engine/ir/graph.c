#include "ir/graph.h"

#include "ir/control.h"
#include "ir/submodel.h"

nns_status nns_graph_add_value(nns_graph *graph, const char *name, int *value, nns_error *err)
{
    *value = (int)graph->values.count;
    return NNS_APPEND(&graph->region, &graph->values, err, (nns_value){.name = name});
}

nns_status nns_graph_add_constant(nns_graph *graph, nns_tensor *tensor, int *value, nns_error *err)
{
    NNS_TRY(nns_graph_add_value(graph, "", value, err));
    tensor->data = nns_alloc(graph->region.budget, nns_tensor_bytes(tensor), err);
    NNS_NEED(tensor->data, err);
    graph->values.items[*value].is_constant = true;
    graph->values.items[*value].constant = *tensor;
    return NNS_OK;
}

nns_status nns_graph_add_twin(nns_graph *graph, int old, int *twin, nns_error *err)
{
    NNS_TRY(nns_graph_add_value(graph, "", twin, err));
    const nns_value *model = &graph->values.items[old];
    nns_value *value = &graph->values.items[*twin];
    value->steers_shapes = model->steers_shapes;
    value->depends_on_input = model->depends_on_input;
    value->varies = model->varies;
    return NNS_OK;
}

void nns_value_drop_data(nns_value *value)
{
    nns_free(value->constant.data);
    value->constant.data = NULL;
}

void nns_graph_end_use(nns_graph *graph, int *uses, int value)
{
    if (value != NNS_NONE && --uses[value] == 0 && !graph->values.items[value].pinned)
        nns_value_drop_data(&graph->values.items[value]);
}

void nns_graph_free(nns_graph *graph)
{
    for (size_t i = 0; i < graph->values.count; i++)
        nns_value_drop_data(&graph->values.items[i]);
    for (size_t i = 0; i < graph->bodies.count; i++)
        nns_graph_free(graph->bodies.items[i]);
    nns_region_free(&graph->region);
    *graph = (nns_graph){0};
}

void nns_graph_compact(nns_graph *graph)
{
    size_t kept = 0;
    for (size_t n = 0; n < graph->nodes.count; n++)
        if (graph->nodes.items[n].type)
            graph->nodes.items[kept++] = graph->nodes.items[n];
    graph->nodes.count = kept;
}

int *nns_graph_count_uses(const nns_graph *graph, nns_region *region, nns_error *err)
{
    int *uses = NNS_NEW(region, int, graph->values.count, err);
    if (!uses)
        return NULL;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const nns_node *node = &graph->nodes.items[n];
        for (int i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NNS_NONE)
                uses[node->inputs[i]]++;
    }
    for (int i = 0; i < graph->output_count; i++)
        uses[graph->outputs[i]]++;
    return uses;
}

nns_status nns_layers_add(nns_layer_list *layers, const nns_node *node, nns_region *region,
                          nns_error *err)
{
    for (size_t i = 0; i < node->layers.count; i++)
        if (!layers->count || layers->items[layers->count - 1] != node->layers.items[i])
            NNS_TRY(NNS_APPEND(region, layers, err, node->layers.items[i]));
    return NNS_OK;
}

bool nns_node_has_body(const nns_node *node)
{
    return node->type == &nns_op_loop || node->type == &nns_op_submodel;
}

size_t nns_node_body(const nns_graph *graph, const nns_node *node)
{
    if (node->type == &nns_op_loop)
        return ((const nns_loop_node *)node->attributes)->body;
    return graph->bodies.count + ((const nns_submodel *)node->attributes)->site;
}

nns_status nns_fail_in_node(const nns_node *node, nns_error *err)
{
    if (!node->layers.count)
        return nns_fail_within(err, "%s", node->type->name);
    const nns_layer *layer = node->layers.items[0];
    return nns_fail_within(err, "layer '%s' (%s)", layer->name, layer->type);
}
