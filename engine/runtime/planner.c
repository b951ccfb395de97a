/* Decides what a segment runs and in which groups, and has each operator choose its kernels. */
#include "runtime/planner.h"

#include "ops/chain.h"
#include "passes/fuse.h"

#include <string.h>

/* Rough speeds of one core, only to tell a run that is worth sharing from one that is not. */
#define MACS_PER_NS 40
#define BYTES_PER_NS 40
#define OPERATIONS_PER_NS 20

#define READ_TO_THE_END SIZE_MAX

typedef struct nns_plan_tables {
    nns_shapes shapes;

    /* By node. */
    bool *live; /* the run needs it */
    bool *runs; /* it is computed when its segment's plan runs */
    nns_fusion *fusions;

    /* By value. */
    size_t *read_until; /* 1 + the last live node that reads it, or 0 */
    size_t *met_in;     /* the first node of the latest segment that made it or took it in */
    bool *kept;         /* it leaves the segment that makes it */
    bool *needed;       /* it is kept, or a node that runs in that segment reads it */
    int *fused_readers;
    nns_placement *placements;
} tables;

typedef struct segment {
    nns_planner *planner;
    tables *tables;
    const nns_plan_key *key;
    NNS_LIST(nns_port) inputs;
} segment;

static const nns_tensor *handed_over(const nns_plan_key *key, int value)
{
    static const nns_tensor absent = {NNS_DTYPE_UNKNOWN};
    return key->handed_over[value] ? key->handed_over[value] : &absent;
}

bool nns_plan_matches(const nns_plan *plan, const nns_plan_key *key)
{
    const nns_plan_key *own = &plan->key;
    if (own->first_node != key->first_node || own->probes != key->probes ||
        (!key->handed_over && own->input_count != key->input_count) ||
        own->wanted_count != key->wanted_count)
        return false;
    for (size_t i = 0; i < own->input_count; i++) {
        int value = own->inputs[i].value;
        nns_port given =
            key->handed_over ? (nns_port){value, *handed_over(key, value)} : key->inputs[i];
        const nns_tensor *a = &own->inputs[i].tensor, *b = &given.tensor;
        if (value != given.value || a->dtype != b->dtype ||
            !nns_shape_equal(&a->shape, &b->shape) ||
            (a->data && nns_tensor_bytes(a) &&
             (!b->data || memcmp(a->data, b->data, nns_tensor_bytes(a)) != 0)))
            return false;
    }
    return memcmp(own->wanted, key->wanted, key->wanted_count * sizeof *key->wanted) == 0;
}

static nns_status take_input(segment *g, nns_port port, nns_error *err)
{
    nns_plan *plan = g->planner->plan;
    nns_tensor *tensor = &port.tensor;
    size_t bytes = nns_tensor_bytes(tensor);
    /* Floats seldom repeat, so a shape that comes from them is better left to a new segment. */
    const nns_value *value = &g->planner->graph->values.items[port.value];
    bool exists = tensor->dtype != NNS_DTYPE_UNKNOWN;
    bool steers = (nns_dtype_is_float(tensor->dtype) ? value->gives_shape : value->steers_shapes) &&
                  exists && bytes <= NNS_MAX_STEERING_BYTES;
    tensor->data = steers ? nns_region_copy(&plan->region, tensor->data, bytes, err) : NULL;
    if (steers)
        NNS_NEED(tensor->data, err);
    if (exists)
        g->planner->shapes.tensors[port.value] = *tensor;
    return NNS_APPEND(&g->planner->scratch, &g->inputs, err, port);
}

static void meet(const segment *g, const int *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g->tables->met_in[values[i]] = g->key->first_node;
}

/* A later segment's inputs are the values that it reads and has not made. */
static nns_status take_handed_over(segment *g, const int *values, size_t count, nns_error *err)
{
    for (size_t i = 0; i < count && g->key->handed_over; i++) {
        int value = values[i];
        if (value == NNS_NONE || g->tables->met_in[value] == g->key->first_node ||
            g->planner->graph->values.items[value].is_constant)
            continue;
        meet(g, &value, 1);
        NNS_TRY(take_input(g, (nns_port){value, *handed_over(g->key, value)}, err));
    }
    return NNS_OK;
}

static nns_status take_first_inputs(segment *g, nns_error *err)
{
    const nns_plan_key *key = g->key;
    for (size_t i = 0; i < key->input_count; i++)
        NNS_TRY(take_input(g, key->inputs[i], err));
    if (!key->probes || !key->first_node)
        return NNS_OK;
    /* A body's results belong to no segment, so the next one shows them. */
    const nns_node *before = &g->planner->graph->nodes.items[key->first_node - 1];
    size_t results = nns_node_has_body(before) ? (size_t)before->output_count : 0;
    return take_handed_over(g, before->outputs, results, err);
}

static nns_status keep_key(segment *g, nns_error *err)
{
    nns_plan *plan = g->planner->plan;
    nns_plan_key *own = &plan->key;
    if (plan->last)
        NNS_TRY(take_handed_over(g, own->wanted, own->wanted_count, err));
    own->handed_over = NULL;
    own->wanted =
        nns_region_copy(&plan->region, own->wanted, own->wanted_count * sizeof *own->wanted, err);
    NNS_NEED(own->wanted, err);
    own->input_count = g->inputs.count;
    own->inputs =
        nns_region_copy(&plan->region, g->inputs.items, own->input_count * sizeof(nns_port), err);
    NNS_NEED(own->inputs, err);
    return NNS_OK;
}

static void find_live(tables *t, const nns_graph *graph, const nns_plan_key *key)
{
    for (size_t i = 0; i < key->wanted_count; i++)
        t->read_until[key->wanted[i]] = READ_TO_THE_END;
    for (size_t n = graph->nodes.count; n-- > key->first_node;) {
        const nns_node *node = &graph->nodes.items[n];
        t->live[n] = key->probes;
        for (int i = 0; i < node->output_count; i++)
            t->live[n] |= t->read_until[node->outputs[i]] > 0;
        for (int i = 0; i < node->input_count && t->live[n]; i++)
            if (node->inputs[i] != NNS_NONE && !t->read_until[node->inputs[i]])
                t->read_until[node->inputs[i]] = n + 1;
    }
}

static nns_status start_tables(nns_worksheet *worksheet, const nns_graph *graph,
                               const nns_plan_key *key, nns_error *err)
{
    nns_region *region = &worksheet->region;
    size_t nodes = graph->nodes.count, values = graph->values.count;
    tables *t = NNS_NEW(region, tables, 1, err);
    NNS_NEED(t, err);
    NNS_TRY(nns_shapes_start(&t->shapes, graph, region, err));
    NNS_NEED(t->live = NNS_NEW(region, bool, nodes, err), err);
    NNS_NEED(t->runs = NNS_NEW(region, bool, nodes, err), err);
    NNS_NEED(t->fusions = NNS_NEW(region, nns_fusion, nodes, err), err);
    NNS_NEED(t->read_until = NNS_NEW(region, size_t, values, err), err);
    NNS_NEED(t->met_in = NNS_NEW(region, size_t, values, err), err);
    NNS_NEED(t->kept = NNS_NEW(region, bool, values, err), err);
    NNS_NEED(t->needed = NNS_NEW(region, bool, values, err), err);
    NNS_NEED(t->fused_readers = NNS_NEW(region, int, values, err), err);
    NNS_NEED(t->placements = NNS_NEW(region, nns_placement, values, err), err);
    find_live(t, graph, key);
    worksheet->tables = t;
    return NNS_OK;
}

/* Fewer nodes run than are live, since what has been computed ahead needs no sources. */
static void find_running(const segment *g)
{
    const nns_planner *planner = g->planner;
    tables *t = g->tables;
    for (size_t n = planner->plan->next_node; n-- > planner->plan->key.first_node;) {
        const nns_node *node = &planner->graph->nodes.items[n];
        bool used = planner->plan->key.probes;
        for (int i = 0; i < node->output_count; i++)
            used |= t->needed[node->outputs[i]];
        const nns_tensor *result = &planner->shapes.tensors[node->outputs[0]];
        t->runs[n] = used && result->dtype != NNS_DTYPE_UNKNOWN && !result->data;
        for (int i = 0; i < node->input_count && t->runs[n]; i++)
            if (planner->shapes.calls[n].inputs[i])
                t->needed[node->inputs[i]] = true;
    }
}

/* What the segment reads may still have the place that an earlier one gave it. */
static nns_status place_inputs(const segment *g, nns_error *err)
{
    nns_planner *planner = g->planner;
    const nns_plan *plan = planner->plan;
    for (size_t n = plan->key.first_node; n < plan->next_node; n++) {
        const nns_node *node = &planner->graph->nodes.items[n];
        for (int i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NNS_NONE)
                planner->placements[node->inputs[i]] = (nns_placement){0};
    }
    for (size_t i = 0; i < plan->outputs.count; i++)
        planner->placements[plan->outputs.items[i].value] = (nns_placement){0};
    for (size_t i = 0; i < plan->key.input_count; i++) {
        const nns_port *port = &plan->key.inputs[i];
        bool is_read_later = g->tables->read_until[port->value] > plan->next_node;
        if (port->tensor.dtype != NNS_DTYPE_UNKNOWN)
            NNS_TRY(nns_place_input(planner, (int)i, is_read_later, err));
    }
    return NNS_OK;
}

/* Carries shapes forward, computing what is small and known, until a shape must wait for a run. */
static nns_status infer(segment *g, nns_error *err)
{
    nns_plan *plan = g->planner->plan;
    nns_shapes *shapes = &g->planner->shapes;
    const nns_graph *graph = g->planner->graph;
    bool any = false;
    size_t n = plan->key.first_node;
    for (; n < graph->nodes.count; n++) {
        const nns_node *node = &graph->nodes.items[n];
        if (!g->tables->live[n])
            continue;
        NNS_TRY(take_handed_over(g, node->inputs, (size_t)node->input_count, err));
        meet(g, node->outputs, (size_t)node->output_count);
        if (nns_shapes_lacks_input(shapes, n))
            continue;
        plan->before_body = nns_node_has_body(node);
        if (plan->before_body)
            break;
        if (nns_shapes_awaited(shapes, n) != NNS_NONE) {
            if (any)
                break;
            nns_fail(err, NNS_BAD_INPUT, "an operand that gives a shape has more than %d bytes",
                     NNS_MAX_STEERING_BYTES);
            return nns_fail_in_node(node, err);
        }
        any = true;
        NNS_TRY(nns_shapes_infer(shapes, n, err));
        if (nns_shapes_can_evaluate(shapes, n, NNS_MAX_STEERING_BYTES))
            NNS_TRY(nns_shapes_evaluate(shapes, n, &plan->region, err));
    }
    plan->next_node = n;
    plan->last = n == graph->nodes.count;
    return NNS_OK;
}

static nns_status add_output(const segment *g, int value, nns_error *err)
{
    nns_plan *plan = g->planner->plan;
    const nns_tensor *tensor = &g->planner->shapes.tensors[value];
    if (tensor->dtype == NNS_DTYPE_UNKNOWN || g->tables->read_until[value] <= plan->next_node)
        return NNS_OK;
    g->tables->kept[value] = g->tables->needed[value] = true;
    return NNS_APPEND(&plan->region, &plan->outputs, err,
                      (nns_port){value, {tensor->dtype, tensor->shape, NULL}});
}

static nns_status choose_outputs(const segment *g, nns_error *err)
{
    const nns_plan *plan = g->planner->plan;
    if (plan->last) {
        for (size_t i = 0; i < plan->key.wanted_count; i++)
            NNS_TRY(add_output(g, plan->key.wanted[i], err));
        return NNS_OK;
    }
    for (size_t n = plan->key.first_node; n < plan->next_node; n++) {
        const nns_node *node = &g->planner->graph->nodes.items[n];
        for (int i = 0; i < node->output_count; i++)
            NNS_TRY(add_output(g, node->outputs[i], err));
    }
    return NNS_OK;
}

static bool has_fast_path(const nns_planner *planner, size_t n)
{
    const nns_call *call = &planner->shapes.calls[n];
    for (int i = 0; i < call->input_count; i++)
        if (call->inputs[i] && nns_shape_count(&call->inputs[i]->shape) == 0)
            return false;
    return planner->kernels && planner->graph->nodes.items[n].type->select;
}

static nns_selection selection_in(nns_planner *planner)
{
    return (nns_selection){
        .planner = planner, .kernels = planner->kernels, .region = &planner->plan->region};
}

static nns_status select_kernels(nns_selection *s, size_t n, nns_error *err)
{
    nns_plan *plan = s->planner->plan;
    nns_view view;
    if (s->node->type->passes) {
        NNS_TRY(nns_select_input(s, nns_call_passed(s->call), NNS_ANY_LAYOUT, &view, err));
        nns_select_alias(s, 0, &view);
        return NNS_OK;
    }
    if (nns_call_is_empty(s->call)) {
        for (int i = 0; i < s->node->output_count; i++)
            NNS_TRY(
                nns_select_output(s, i, nns_row_major(&s->call->outputs[i]->shape), &view, err));
        return NNS_OK;
    }
    if (!has_fast_path(s->planner, n))
        return nns_select_reference(s, err);
    size_t before = plan->steps.count;
    NNS_TRY(s->node->type->select(s, err));
    /* Where a view needed a copy, that copy is all there is to the layer. */
    nns_step *last = plan->steps.count > before ? &plan->steps.items[plan->steps.count - 1] : NULL;
    if (last && !last->facts.layers.count)
        return nns_layers_add(&last->facts.layers, s->node, &plan->region, err);
    return NNS_OK;
}

static nns_status select_group(nns_planner *planner, const nns_fusion *fusions, int first,
                               nns_error *err)
{
    const nns_node *nodes = planner->graph->nodes.items;
    const nns_call *calls = planner->shapes.calls;
    nns_fused fused[NNS_CHAIN_MAX_STEPS];
    nns_selection s = selection_in(planner);
    s.node = &nodes[first];
    s.call = &calls[first];
    s.kernels = s.node->packed ? s.node->kernels : s.kernels;
    s.fused = fused;
    int from = planner->kernels && nns_chain_takes(s.node, s.call) ? first : fusions[first].next;
    for (int n = from; n != NNS_NONE; n = fusions[n].next)
        fused[s.fused_count++] = (nns_fused){&nodes[n], &calls[n]};
    return select_kernels(&s, (size_t)first, err) == NNS_OK ? NNS_OK
                                                            : nns_fail_in_node(s.node, err);
}

static nns_status group_nodes(const segment *g, nns_error *err)
{
    const nns_planner *planner = g->planner;
    const tables *t = g->tables;
    size_t first = planner->plan->key.first_node, end = planner->plan->next_node;
    if (planner->kernels && !planner->plan->key.probes)
        return nns_fuse(&planner->shapes, (int)first, (int)end, t->runs, t->kept, t->fused_readers,
                        t->fusions, err);
    for (size_t n = first; n < end; n++)
        t->fusions[n] = (nns_fusion){t->runs[n] ? (int)n : NNS_NONE, NNS_NONE};
    return NNS_OK;
}

static nns_status select_all(const segment *g, nns_error *err)
{
    nns_planner *planner = g->planner;
    const nns_graph *graph = planner->graph;
    const nns_plan *plan = planner->plan;
    const nns_fusion *fusions = g->tables->fusions;
    NNS_TRY(group_nodes(g, err));
    for (size_t n = plan->key.first_node; n < plan->next_node; n++) {
        const nns_node *node = &graph->nodes.items[n];
        if (g->tables->runs[n] && node->type->join_axis && has_fast_path(planner, n))
            nns_place_joined(planner, node, node->type->join_axis(&planner->shapes.calls[n]));
    }

    nns_selection s = selection_in(planner);
    for (size_t i = 0; i < graph->values.count && plan->key.probes && !plan->key.first_node; i++)
        if (graph->values.items[i].pinned)
            NNS_TRY(nns_add_probe(&s, (int)i, err));
    for (size_t i = 0; i < plan->key.input_count && plan->key.probes; i++)
        NNS_TRY(nns_add_probe(&s, plan->key.inputs[i].value, err));
    for (size_t n = plan->key.first_node; n < plan->next_node; n++) {
        if (fusions[n].first != NNS_NONE)
            NNS_TRY(select_group(planner, fusions, fusions[n].first, err));
        for (int i = 0; i < graph->nodes.items[n].output_count && plan->key.probes; i++)
            NNS_TRY(nns_add_probe(&s, graph->nodes.items[n].outputs[i], err));
    }
    return NNS_OK;
}

/* Outputs are row-major, and not in memory that an evicted plan would take with it. */
static nns_status place_outputs(nns_planner *planner, nns_error *err)
{
    const nns_plan *plan = planner->plan;
    nns_selection s = selection_in(planner);
    planner->output_views = NNS_NEW(&planner->scratch, nns_view, plan->outputs.count, err);
    NNS_NEED(planner->output_views, err);
    for (size_t i = 0; i < plan->outputs.count; i++) {
        const nns_port *port = &plan->outputs.items[i];
        nns_layout layout = nns_row_major(&port->tensor.shape);
        nns_view *view = &planner->output_views[i];
        NNS_TRY(nns_select_value(&s, port->value, layout, view, err));
        if (planner->storages.items[view->storage].start.source == NNS_AT_CONSTANT) {
            nns_view constant = *view;
            NNS_TRY(nns_place_in_arena(planner, &port->tensor, layout.inner_axis, view, err));
            if (nns_shape_count(&view->shape))
                NNS_TRY(nns_add_reorder(&s, view, &constant, err));
        }
    }
    return NNS_OK;
}

static void plan_sharing(nns_plan *plan, int cpus)
{
    double shared_ns = 0;
    int64_t shared = 0;
    for (size_t i = 0; i < plan->steps.count; i++) {
        nns_step *step = &plan->steps.items[i];
        double ns = (double)step->facts.cost.macs / MACS_PER_NS +
                    (double)step->facts.cost.operations / OPERATIONS_PER_NS +
                    (double)step->facts.bytes_moved / BYTES_PER_NS;
        step->workers =
            step->kind == NNS_STEP_KERNEL ? (int)nns_min(nns_sharing_workers(ns), cpus) : 1;
        shared += step->workers > 1;
        shared_ns += step->workers > 1 ? ns : 0;
    }
    nns_sharing_init(&plan->sharing, shared, shared_ns);
}

static nns_status make_plan(nns_planner *planner, const nns_plan_key *key, nns_worksheet *worksheet,
                            nns_error *err)
{
    if (!worksheet->tables)
        NNS_TRY(start_tables(worksheet, planner->graph, key, err));
    segment g = {planner, worksheet->tables, .key = key};
    planner->shapes = g.tables->shapes;
    planner->shapes.scratch = &planner->scratch;
    planner->placements = g.tables->placements;

    planner->plan->key = *key;
    NNS_TRY(take_first_inputs(&g, err));
    NNS_TRY(infer(&g, err));
    NNS_TRY(keep_key(&g, err));
    NNS_TRY(choose_outputs(&g, err));
    find_running(&g);
    NNS_TRY(place_inputs(&g, err));
    NNS_TRY(select_all(&g, err));
    NNS_TRY(place_outputs(planner, err));
    NNS_TRY(nns_form_pipelines(planner, err));
    plan_sharing(planner->plan, worksheet->cpus);
    NNS_TRY(nns_lay_out_arena(planner, err));
    return nns_plan_parts(planner, err);
}

nns_status nns_plan_create(const nns_graph *graph, const nns_kernels *kernels,
                           const nns_plan_key *key, nns_worksheet *worksheet, nns_plan **plan,
                           nns_error *err)
{
    nns_region region = {.budget = graph->region.budget};
    nns_plan *made = NNS_NEW(&region, nns_plan, 1, err);
    NNS_NEED(made, err);
    made->region = region;
    made->graph = graph;
    nns_planner planner = {
        .plan = made, .graph = graph, .kernels = kernels, .scratch.budget = region.budget};
    nns_status status = make_plan(&planner, key, worksheet, err);
    nns_region_free(&planner.scratch);
    if (status == NNS_OK)
        *plan = made;
    else
        nns_region_free(&made->region);
    return status;
}
