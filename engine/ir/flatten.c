/* Builds a graph from a net: nested nets and branches are laid flat, and a loop gets a graph. */
#include "ir/control.h"
#include "ir/graph.h"
#include "ir/submodel.h"

#include <string.h>

/* The names of one net, while it is flattened. */
typedef struct scope {
    nns_graph *graph;
    nns_region *scratch;
    nns_names names;
} scope;

static nns_status add_net(scope *s, const nns_net *net, const nns_layer *layer, nns_error *err);

static nns_value *value_at(const scope *s, int index)
{
    return &s->graph->values.items[index];
}

static int look_up(const scope *s, const char *name)
{
    return name ? nns_names_get(&s->names, name) : NNS_NONE;
}

static nns_status bind(scope *s, const char *name, int value, nns_error *err)
{
    return name ? nns_names_set(&s->names, s->scratch, name, value, err) : NNS_OK;
}

static nns_status define(scope *s, const char *name, int *value, nns_error *err)
{
    NNS_TRY(nns_graph_add_value(s->graph, name ? name : "", value, err));
    if (name)
        NNS_TRY(nns_names_set(&s->graph->names, &s->graph->region, name, *value, err));
    return bind(s, name, *value, err);
}

static nns_status define_constant(scope *s, const nns_constant *constant, nns_error *err)
{
    int index;
    NNS_TRY(define(s, constant->name, &index, err));
    nns_value *value = value_at(s, index);
    value->is_constant = true;
    value->is_parameter = constant->is_parameter;
    value->constant = constant->tensor;
    nns_retain(value->constant.data);
    return NNS_OK;
}

/* Gives the node room for its operands, which the caller then sets. */
static nns_status begin_node(scope *s, nns_node *node, const nns_layer *layer, nns_error *err)
{
    if (s->graph->nodes.count >= NNS_MAX_NODES)
        return nns_fail(err, NNS_BAD_MODEL, "the model has more than %d operators", NNS_MAX_NODES);
    node->inputs = NNS_NEW(&s->graph->region, int, node->input_count + node->output_count, err);
    NNS_NEED(node->inputs, err);
    node->outputs = node->inputs + node->input_count;
    return layer ? NNS_APPEND(&s->graph->region, &node->layers, err, layer) : NNS_OK;
}

static nns_status end_node(scope *s, const nns_node *node, const char *const *outputs,
                           nns_error *err)
{
    bool depends = false, varies = false;
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == NNS_NONE)
            continue;
        depends |= value_at(s, node->inputs[i])->depends_on_input;
        varies |= value_at(s, node->inputs[i])->varies;
    }
    for (int i = 0; i < node->output_count; i++) {
        NNS_TRY(define(s, outputs[i], &node->outputs[i], err));
        value_at(s, node->outputs[i])->depends_on_input = depends;
        value_at(s, node->outputs[i])->varies = varies;
    }
    return NNS_APPEND(&s->graph->region, &s->graph->nodes, err, *node);
}

static nns_status add_plain(scope *s, const nns_op *op, const nns_layer *layer, nns_error *err)
{
    nns_node node = {
        .type = op->type,
        .attributes = op->attributes,
        .input_count = op->type->max_inputs == NNS_MANY ? op->input_count : op->type->max_inputs,
        .output_count = op->output_count,
    };
    NNS_TRY(begin_node(s, &node, layer, err));
    for (int i = 0; i < node.input_count; i++)
        node.inputs[i] = i < op->input_count ? look_up(s, op->inputs[i]) : NNS_NONE;
    return end_node(s, &node, op->outputs, err);
}

static nns_status add_nested(scope *outer, const nns_net *net, const nns_layer *layer,
                             nns_error *err)
{
    scope inner = {.graph = outer->graph, .scratch = outer->scratch};
    for (int i = 0; i < net->op.input_count; i++)
        NNS_TRY(bind(&inner, net->op.inputs[i], look_up(outer, net->op.inputs[i]), err));
    NNS_TRY(add_net(&inner, net, layer, err));
    for (int i = 0; i < net->op.output_count; i++)
        NNS_TRY(bind(outer, net->op.outputs[i], look_up(&inner, net->op.outputs[i]), err));
    return NNS_OK;
}

/* ---- Branches ---- */

static nns_status add_passing(scope *s, const nns_op_type *type, const int *inputs,
                              const char *output, const nns_layer *layer, nns_error *err)
{
    nns_node node = {.type = type, .input_count = type->max_inputs, .output_count = 1};
    NNS_TRY(begin_node(s, &node, layer, err));
    memcpy(node.inputs, inputs, (size_t)node.input_count * sizeof *inputs);
    return end_node(s, &node, &output, err);
}

/* Weights pass no gate, so that they are still seen to be constant. */
static nns_status add_side(const scope *outer, const nns_net *net, const nns_op_type *gate,
                           const nns_branch *branch, scope *side, nns_error *err)
{
    *side = (scope){.graph = outer->graph, .scratch = outer->scratch};
    for (int i = 0; i < net->op.input_count; i++) {
        int value = look_up(outer, net->op.inputs[i]);
        if (value_at(outer, value)->depends_on_input) {
            NNS_TRY(add_passing(side, gate, (int[]){branch->condition, value}, NULL, branch->layer,
                                err));
            value = (int)outer->graph->values.count - 1;
        }
        NNS_TRY(bind(side, net->op.inputs[i], value, err));
    }
    return add_net(side, net, branch->layer, err);
}

static nns_status add_if(scope *s, const nns_op *op, const nns_layer *layer, nns_error *err)
{
    const nns_if *nets = op->attributes;
    nns_graph *graph = s->graph;
    nns_branch branch = {layer, look_up(s, op->inputs[0]), .first = graph->nodes.count};
    scope then, otherwise;
    NNS_TRY(add_side(s, nets->then_net, &nns_op_gate_true, &branch, &then, err));
    branch.first_otherwise = graph->nodes.count;
    NNS_TRY(add_side(s, nets->else_net, &nns_op_gate_false, &branch, &otherwise, err));
    branch.end = graph->nodes.count;
    for (int i = 0; i < op->output_count; i++) {
        int inputs[] = {branch.condition, look_up(&then, nets->then_net->op.outputs[i]),
                        look_up(&otherwise, nets->else_net->op.outputs[i])};
        NNS_TRY(add_passing(s, &nns_op_merge, inputs, op->outputs[i], layer, err));
    }
    return NNS_APPEND(&graph->region, &graph->branches, err, branch);
}

/* ---- Whole graphs, and loops ---- */

static bool steers_input(const nns_graph *graph, const nns_node *node, int input)
{
    if (node->type != &nns_op_loop)
        return false;
    const nns_graph *body = graph->bodies.items[((const nns_loop_node *)node->attributes)->body];
    return input < NNS_LOOP_CARRIED || body->values.items[body->inputs[input]].steers_shapes;
}

static void mark_steering(nns_graph *graph)
{
    nns_value *values = graph->values.items;
    for (size_t n = graph->nodes.count; n-- > 0;) {
        const nns_node *node = &graph->nodes.items[n];
        const nns_op_type *type = node->type;
        bool result_steers = false;
        bool ends_steering =
            type->reads_only_shapes || type->counts_results || nns_node_has_body(node);
        for (int i = 0; i < node->output_count && !ends_steering; i++)
            result_steers |= values[node->outputs[i]].steers_shapes;
        for (int i = 0; i < node->input_count; i++) {
            if (node->inputs[i] == NNS_NONE)
                continue;
            nns_value *value = &values[node->inputs[i]];
            value->gives_shape |= nns_reads_value(type, i);
            value->steers_shapes |=
                value->gives_shape || result_steers || steers_input(graph, node, i);
        }
    }
}

/* Makes room for at most this many inputs, and for the net's outputs. */
static nns_status begin_graph(nns_graph *graph, int inputs, const nns_net *net, nns_error *err)
{
    graph->output_count = net->op.output_count;
    graph->inputs = NNS_NEW(&graph->region, int, inputs + graph->output_count, err);
    NNS_NEED(graph->inputs, err);
    graph->outputs = graph->inputs + inputs;
    return NNS_OK;
}

static nns_status define_input(scope *s, const char *name, bool varies, nns_error *err)
{
    int *value = &s->graph->inputs[s->graph->input_count++];
    NNS_TRY(define(s, name, value, err));
    value_at(s, *value)->depends_on_input = true;
    value_at(s, *value)->varies = varies;
    return NNS_OK;
}

static nns_status end_graph(scope *s, const nns_net *net, const nns_layer *layer, nns_error *err)
{
    nns_graph *graph = s->graph;
    NNS_TRY(add_net(s, net, layer, err));
    for (int i = 0; i < graph->output_count; i++)
        graph->outputs[i] = look_up(s, net->op.outputs[i]);
    /* A nested net may have used one of these names for a value of its own. */
    for (size_t i = 0; i < graph->values.count; i++) {
        const char *name = graph->values.items[i].name;
        if (look_up(s, name) == (int)i)
            NNS_TRY(nns_names_set(&graph->names, &graph->region, name, (int)i, err));
    }
    mark_steering(graph);
    return NNS_OK;
}

/* A captured constant becomes the body's own, so that the body can pack it. */
static nns_status pass_to_body(const scope *outer, const nns_op *op, nns_node *node, scope *body,
                               nns_error *err)
{
    const nns_loop *loop = op->attributes;
    node->input_count = 0;
    for (int i = 0; i < op->input_count; i++) {
        int value = look_up(outer, op->inputs[i]), carried = i - NNS_LOOP_CARRIED;
        const char *name = op->inputs[i];
        if (carried < 0) {
            name = i == NNS_LOOP_CONDITION ? loop->body_condition : loop->body_iteration;
        } else if (carried < loop->carried_count) {
            name = loop->body_carried[carried];
        } else if (value_at(outer, value)->is_constant) {
            const nns_value *weights = value_at(outer, value);
            NNS_TRY(define_constant(
                body, &(nns_constant){name, weights->constant, weights->is_parameter}, err));
            continue;
        }
        node->inputs[node->input_count++] = value;
        NNS_TRY(define_input(body, name, i != NNS_LOOP_CONDITION && carried < loop->carried_count,
                             err));
    }
    return NNS_OK;
}

static nns_status add_loop(scope *s, const nns_op *op, const nns_layer *layer, nns_error *err)
{
    const nns_loop *loop = op->attributes;
    nns_region *region = &s->graph->region;
    nns_loop_node *attributes = NNS_NEW(region, nns_loop_node, 1, err);
    NNS_NEED(attributes, err);
    *attributes = (nns_loop_node){s->graph->bodies.count, loop->carried_count,
                                  loop->ignores_condition, false};
    scope body = {.graph = NNS_NEW(region, nns_graph, 1, err), .scratch = s->scratch};
    NNS_NEED(body.graph, err);
    body.graph->region.budget = region->budget;
    NNS_TRY(NNS_APPEND(region, &s->graph->bodies, err, body.graph));

    nns_node node = {.type = op->type,
                     .attributes = attributes,
                     .input_count = op->input_count,
                     .output_count = op->output_count};
    NNS_TRY(begin_node(s, &node, layer, err));
    NNS_TRY(begin_graph(body.graph, op->input_count, loop->body, err));
    NNS_TRY(pass_to_body(s, op, &node, &body, err));
    NNS_TRY(end_graph(&body, loop->body, layer, err));
    attributes->condition_varies =
        !loop->ignores_condition && value_at(&body, body.graph->outputs[0])->varies;
    return end_node(s, &node, op->outputs, err);
}

static nns_status add_op(scope *s, const nns_op *op, const nns_layer *layer, nns_error *err)
{
    if (op->type == &nns_op_net)
        return add_nested(s, nns_op_as_net(op), layer, err);
    if (op->type == &nns_op_if)
        return add_if(s, op, layer, err);
    if (op->type == &nns_op_submodel)
        NNS_TRY(NNS_APPEND(&s->graph->region, &s->graph->submodels, err, op->attributes));
    return op->type == &nns_op_loop ? add_loop(s, op, layer, err) : add_plain(s, op, layer, err);
}

static nns_status add_net(scope *s, const nns_net *net, const nns_layer *layer, nns_error *err)
{
    for (size_t i = 0; i < net->constants.count; i++)
        NNS_TRY(define_constant(s, &net->constants.items[i], err));
    for (size_t i = 0; i < net->ops.count; i++) {
        const nns_op *op = net->ops.items[i];
        NNS_TRY(add_op(s, op, op->layer ? op->layer : layer, err));
    }
    return NNS_OK;
}

static nns_status flatten(scope *top, const nns_net *net, nns_error *err)
{
    NNS_TRY(begin_graph(top->graph, net->op.input_count, net, err));
    for (int i = 0; i < net->op.input_count; i++)
        NNS_TRY(define_input(top, net->op.inputs[i], false, err));
    return end_graph(top, net, net->op.layer, err);
}

nns_status nns_graph_build(nns_budget *budget, const nns_net *net, nns_graph *graph, nns_error *err)
{
    *graph = (nns_graph){.region.budget = budget};
    if (!net->complete)
        return nns_fail(err, NNS_INTERNAL, "a net must be complete before it is run");
    nns_region scratch = {.budget = budget};
    nns_status status = flatten(&(scope){.graph = graph, .scratch = &scratch}, net, err);
    nns_region_free(&scratch);
    return status;
}
