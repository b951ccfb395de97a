/* Adds the kernels that operators choose to the plan, with the facts that observers report. */
#include "runtime/planner.h"

#include "kernels/elementwise.h"

#include <string.h>

/* Without the repeats of a broadcast. */
static int64_t bytes_under(const nns_view *view)
{
    int64_t bytes = (int64_t)nns_dtype_size(view->dtype);
    for (int axis = 0; axis < view->shape.rank; axis++)
        bytes *= view->strides[axis] ? view->shape.dims[axis] : 1;
    return bytes;
}

static nns_status add_step(nns_planner *planner, nns_step step, const nns_view *views,
                           nns_overwriting overwriting, nns_error *err)
{
    nns_plan *plan = planner->plan;
    step.operands = NNS_NEW(&plan->region, nns_address, step.operand_count, err);
    NNS_NEED(step.operands, err);
    int *storages = NNS_NEW(&planner->scratch, int, step.operand_count, err);
    NNS_NEED(storages, err);
    for (int i = 0; i < step.operand_count; i++) {
        storages[i] = views[i].dtype == NNS_DTYPE_UNKNOWN ? NNS_NONE : views[i].storage;
        step.operands[i].offset = (size_t)views[i].offset * nns_dtype_size(views[i].dtype);
        step.facts.bytes_moved += bytes_under(&views[i]);
    }
    NNS_TRY(NNS_APPEND(&planner->scratch, &planner->step_storages, err,
                       (nns_step_storages){storages, overwriting}));
    return NNS_APPEND(&plan->region, &plan->steps, err, step);
}

static bool is_inside_group(const nns_selection *s, int value)
{
    for (int i = 0; i < s->fused_count; i++)
        if (s->fused[i].node->outputs[0] == value)
            return true;
    return s->node->outputs[0] == value;
}

static nns_status describe_node(nns_selection *s, const nns_node *node, const nns_call *call,
                                nns_step_facts *facts, nns_error *err)
{
    NNS_TRY(nns_layers_add(&facts->layers, node, s->region, err));
    for (int i = 0; i < node->input_count; i++) {
        bool invented = i < (int)sizeof(unsigned) * CHAR_BIT && node->invented_inputs >> i & 1;
        nns_shape omitted = {.rank = NNS_RANK_OMITTED};
        if (!is_inside_group(s, node->inputs[i]))
            NNS_TRY(NNS_APPEND(s->region, &facts->input_shapes, err,
                               call->inputs[i] && !invented ? call->inputs[i]->shape : omitted));
    }
    nns_cost cost = nns_node_cost(node, call);
    facts->cost.macs = nns_add_saturating(facts->cost.macs, cost.macs);
    facts->cost.operations = nns_add_saturating(facts->cost.operations, cost.operations);
    return NNS_OK;
}

static bool can_lead(const nns_layer *layer, bool multiplies)
{
    const char *type = layer->type;
    return multiplies
               ? strcasestr(type, "conv") || strcasestr(type, "matmul") || strcasestr(type, "gemm")
               : !strcasestr(type, "quantize");
}

/* Reports name a kernel by its first layer. That should do its work, and not prepare an operand. */
static void lead_with_main_layer(nns_step_facts *facts)
{
    const nns_layer **layers = facts->layers.items;
    for (size_t i = 0; facts->layers.count > 1 && i < facts->layers.count; i++) {
        const nns_layer *layer = layers[i];
        if (can_lead(layer, facts->cost.macs > 0)) {
            for (; i > 0; i--)
                layers[i] = layers[i - 1];
            layers[0] = layer;
            return;
        }
    }
}

/* The first node's whole signature, and then what the nodes fused after it read from outside. */
static nns_status describe(nns_selection *s, nns_step_facts *facts, nns_error *err)
{
    NNS_TRY(describe_node(s, s->node, s->call, facts, err));
    facts->multiplies_bytes = facts->cost.macs && nns_dtype_size(s->call->inputs[0]->dtype) == 1;
    for (int i = 0; i < s->fused_count; i++)
        if (s->fused[i].node != s->node)
            NNS_TRY(describe_node(s, s->fused[i].node, s->fused[i].call, facts, err));
    lead_with_main_layer(facts);
    for (int i = 0; i < s->call->output_count; i++)
        NNS_TRY(NNS_APPEND(s->region, &facts->output_shapes, err, s->call->outputs[i]->shape));
    return NNS_OK;
}

/* For a kernel whose operands are its result and its source. */
static nns_status describe_move(nns_selection *s, const nns_view *views, nns_step_facts *facts,
                                nns_error *err)
{
    NNS_TRY(NNS_APPEND(s->region, &facts->output_shapes, err, views[0].shape));
    return NNS_APPEND(s->region, &facts->input_shapes, err, views[1].shape);
}

static nns_status add_kernel(nns_selection *s, const nns_kernel_choice *choice,
                             nns_step_facts facts, nns_error *err)
{
    NNS_NEED(choice->implementation, err);
    nns_step step = {.operand_count = choice->operand_count, .run = choice->run, .facts = facts};
    step.facts.name = choice->name ? choice->name : s->node->type->name;
    step.facts.implementation = choice->implementation;
    step.facts.spared = choice->spared;
    step.problem = nns_region_copy(s->region, choice->problem, choice->problem_size, err);
    NNS_NEED(step.problem, err);
    return add_step(s->planner, step, choice->operands, choice->overwriting, err);
}

nns_status nns_select_kernel(nns_selection *s, const nns_kernel_choice *choice, nns_error *err)
{
    nns_step_facts facts = {0};
    NNS_TRY(choice->preparatory ? describe_move(s, choice->operands, &facts, err)
                                : describe(s, &facts, err));
    return add_kernel(s, choice, facts, err);
}

static nns_status add_copy(nns_selection *s, const char *name, const nns_view *to,
                           const nns_view *from, nns_step_facts facts, nns_error *err)
{
    static const char *const transposes[] = {"x8_transpose", "x16_transpose", "x32_transpose"};
    nns_view views[] = {*to, *from};
    int order[NNS_MAX_RANK];
    nns_view_order(to, order);
    nns_batches axes;
    NNS_TRY(nns_select_batches(s, views, 2, to->shape.rank, order, &axes, err));
    nns_copy_problem problem =
        nns_copy_problem_for(s->kernels, (int64_t)nns_dtype_size(to->dtype), axes);
    const nns_selection chosen = {.kernels = problem.kernels, .region = s->region};
    nns_kernel_choice choice = {
        .name = name,
        .implementation = problem.transposes
                              ? nns_select_name(&chosen, transposes[problem.element_bytes / 2], err)
                              : "copy",
        NNS_KERNEL(nns_run_copy, problem),
        .operands = views,
        .operand_count = 2,
    };
    NNS_TRY(describe_move(s, views, &facts, err));
    return add_kernel(s, &choice, facts, err);
}

nns_status nns_add_reorder(nns_selection *s, const nns_view *to, const nns_view *from,
                           nns_error *err)
{
    return add_copy(s, "reorder", to, from, (nns_step_facts){0}, err);
}

nns_status nns_select_copy(nns_selection *s, const nns_view *to, const nns_view *from,
                           nns_error *err)
{
    nns_step_facts facts = {0};
    NNS_TRY(nns_layers_add(&facts.layers, s->node, s->region, err));
    return add_copy(s, s->node->type->name, to, from, facts, err);
}

nns_status nns_select_reference(nns_selection *s, nns_error *err)
{
    const nns_call *call = s->call;
    int count = call->input_count + call->output_count;
    nns_view *views = NNS_NEW(&s->planner->scratch, nns_view, count, err);
    NNS_NEED(views, err);
    nns_tensor *tensors = NNS_NEW(s->region, nns_tensor, count, err);
    NNS_NEED(tensors, err);
    for (int i = 0; i < count; i++) {
        int output = i - call->input_count;
        const nns_tensor *tensor = output < 0 ? call->inputs[i] : call->outputs[output];
        if (!tensor)
            continue;
        nns_layout layout = nns_row_major(&tensor->shape);
        NNS_TRY(output < 0 ? nns_select_input(s, i, layout, &views[i], err)
                           : nns_select_output(s, output, layout, &views[i], err));
        tensors[i] = (nns_tensor){tensor->dtype, tensor->shape, NULL};
    }
    const nns_op_type *type = s->node->type;
    nns_step step = {
        .kind = NNS_STEP_REFERENCE,
        .operand_count = count,
        .node = s->node,
        .tensors = tensors,
        .facts = {.name = type->name,
                  .implementation = type->library ? type->library : "reference"},
    };
    NNS_TRY(describe(s, &step.facts, err));
    return add_step(s->planner, step, views, (nns_overwriting){0}, err);
}

nns_status nns_add_probe(nns_selection *s, int value, nns_error *err)
{
    if (s->planner->shapes.tensors[value].dtype == NNS_DTYPE_UNKNOWN)
        return NNS_OK;
    nns_view *view = NNS_NEW(s->region, nns_view, 1, err);
    NNS_NEED(view, err);
    NNS_TRY(nns_select_value(s, value, NNS_ANY_LAYOUT, view, err));
    nns_step step = {
        .kind = NNS_STEP_PROBE, .operand_count = 1, .probed_value = value, .probed_view = view};
    return add_step(s->planner, step, view, (nns_overwriting){0}, err);
}
