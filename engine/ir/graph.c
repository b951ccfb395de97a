#include "ir/graph.h"

#include <string.h>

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

/* The names of one net, while it is flattened. */
typedef struct scope {
    nns_graph *graph;
    nns_region *region;
    nns_names names;
} scope;

static nns_status define(scope *s, const char *name, int *value, nns_error *err)
{
    NNS_TRY(nns_graph_add_value(s->graph, name, value, err));
    return nns_names_set(&s->names, s->region, name, *value, err);
}

static nns_status add_node(scope *s, const nns_op *op, const nns_layer *layer, nns_error *err)
{
    nns_region *region = &s->graph->region;
    nns_node node = {
        .type = op->type,
        .attributes = op->attributes,
        .input_count = op->type->max_inputs == NNS_MANY ? op->input_count : op->type->max_inputs,
        .output_count = op->output_count,
    };
    node.inputs = NNS_NEW(region, int, node.input_count + node.output_count, err);
    NNS_NEED(node.inputs, err);
    node.outputs = node.inputs + node.input_count;
    for (int i = 0; i < node.input_count; i++) {
        bool given = i < op->input_count && op->inputs[i];
        node.inputs[i] = given ? nns_names_get(&s->names, op->inputs[i]) : NNS_NONE;
    }
    for (int i = 0; i < node.output_count; i++)
        NNS_TRY(define(s, op->outputs[i], &node.outputs[i], err));
    if (layer)
        NNS_TRY(NNS_APPEND(region, &node.layers, err, layer));
    return NNS_APPEND(region, &s->graph->nodes, err, node);
}

static nns_status add_net(scope *s, const nns_net *net, const nns_layer *layer, nns_region *scratch,
                          nns_error *err);

static nns_status add_nested(scope *outer, const nns_net *net, const nns_layer *layer,
                             nns_region *scratch, nns_error *err)
{
    scope inner = {.graph = outer->graph, .region = scratch};
    for (int i = 0; i < net->op.input_count; i++) {
        const char *name = net->op.inputs[i];
        NNS_TRY(
            nns_names_set(&inner.names, scratch, name, nns_names_get(&outer->names, name), err));
    }
    NNS_TRY(add_net(&inner, net, layer, scratch, err));
    for (int i = 0; i < net->op.output_count; i++) {
        const char *name = net->op.outputs[i];
        NNS_TRY(nns_names_set(&outer->names, outer->region, name, nns_names_get(&inner.names, name),
                              err));
    }
    return NNS_OK;
}

static nns_status add_net(scope *s, const nns_net *net, const nns_layer *layer, nns_region *scratch,
                          nns_error *err)
{
    for (size_t i = 0; i < net->constants.count; i++) {
        const nns_constant *constant = &net->constants.items[i];
        int index;
        NNS_TRY(define(s, constant->name, &index, err));
        nns_value *value = &s->graph->values.items[index];
        value->is_constant = true;
        value->is_parameter = constant->is_parameter;
        value->constant = constant->tensor;
        nns_retain(value->constant.data);
    }
    for (size_t i = 0; i < net->ops.count; i++) {
        const nns_op *op = net->ops.items[i];
        const nns_layer *own_layer = op->layer ? op->layer : layer;
        const nns_net *inner = nns_op_as_net(op);
        NNS_TRY(inner ? add_nested(s, inner, own_layer, scratch, err)
                      : add_node(s, op, own_layer, err));
    }
    return NNS_OK;
}

static void mark_dependence(nns_graph *graph)
{
    nns_value *values = graph->values.items;
    for (int i = 0; i < graph->input_count; i++)
        values[graph->inputs[i]].depends_on_input = true;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const nns_node *node = &graph->nodes.items[n];
        bool depends = false;
        for (int i = 0; i < node->input_count; i++)
            depends |= node->inputs[i] != NNS_NONE && values[node->inputs[i]].depends_on_input;
        for (int i = 0; i < node->output_count; i++)
            values[node->outputs[i]].depends_on_input = depends;
    }
}

static void mark_steering(nns_graph *graph)
{
    nns_value *values = graph->values.items;
    for (size_t n = graph->nodes.count; n-- > 0;) {
        const nns_node *node = &graph->nodes.items[n];
        bool result_steers = false;
        bool ends_steering = node->type->reads_only_shapes || node->type->counts_results;
        for (int i = 0; i < node->output_count && !ends_steering; i++)
            result_steers |= values[node->outputs[i]].steers_shapes;
        for (int i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NNS_NONE && (result_steers || nns_reads_value(node->type, i)))
                values[node->inputs[i]].steers_shapes = true;
    }
}

static nns_status flatten(nns_graph *graph, const nns_net *net, nns_region *scratch, nns_error *err)
{
    scope top = {.graph = graph, .region = &graph->region};
    graph->input_count = net->op.input_count;
    graph->output_count = net->op.output_count;
    graph->inputs = NNS_NEW(&graph->region, int, graph->input_count + graph->output_count, err);
    NNS_NEED(graph->inputs, err);
    graph->outputs = graph->inputs + graph->input_count;
    for (int i = 0; i < graph->input_count; i++)
        NNS_TRY(define(&top, net->op.inputs[i], &graph->inputs[i], err));
    NNS_TRY(add_net(&top, net, net->op.layer, scratch, err));
    for (int i = 0; i < graph->output_count; i++)
        graph->outputs[i] = nns_names_get(&top.names, net->op.outputs[i]);
    graph->names = top.names;
    mark_dependence(graph);
    mark_steering(graph);
    return NNS_OK;
}

nns_status nns_graph_build(nns_budget *budget, const nns_net *net, nns_graph *graph, nns_error *err)
{
    *graph = (nns_graph){.region.budget = budget};
    if (!net->complete)
        return nns_fail(err, NNS_INTERNAL, "a net must be complete before it is run");
    nns_region scratch = {.budget = budget};
    nns_status status = flatten(graph, net, &scratch, err);
    nns_region_free(&scratch);
    return status;
}

void nns_graph_free(nns_graph *graph)
{
    for (size_t i = 0; i < graph->values.count; i++)
        nns_value_drop_data(&graph->values.items[i]);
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

nns_status nns_fail_in_node(const nns_node *node, nns_error *err)
{
    if (!node->layers.count)
        return nns_fail_within(err, "%s", node->type->name);
    const nns_layer *layer = node->layers.items[0];
    return nns_fail_within(err, "layer '%s' (%s)", layer->name, layer->type);
}
