#include "runtime/executor.h"

#include "ir/shapes.h"
#include "ir/submodel.h"
#include "runtime/fences.h"
#include "runtime/loop.h"

#include <string.h>

typedef struct run {
    nns_runner *runner;
    nns_program *program;
    nns_region *region;
    nns_plan_key key; /* of the segment that is running */
    const nns_tensor **handed_over;
    char *arena;
    nns_tensor *unkept; /* a part's results, which still lie in the arena */
    int unkept_count;
    nns_worksheet worksheet;
} run;

nns_status nns_runner_check(const nns_runner *runner, nns_error *err)
{
    return nns_interrupt_check(&runner->execution->interrupt, err);
}

nns_status nns_tensor_keep(nns_tensor *tensor, nns_region *region, nns_error *err)
{
    tensor->data = nns_region_copy(region, tensor->data, nns_tensor_bytes(tensor), err);
    NNS_NEED(tensor->data, err);
    return NNS_OK;
}

static void *resolve(const run *r, const nns_plan *plan, const nns_address *address)
{
    char *base = address->constant;
    if (address->source == NNS_IN_ARENA)
        base = r->arena;
    else if (address->source != NNS_AT_CONSTANT && r->handed_over)
        base = r->handed_over[plan->key.inputs[address->source].value]->data;
    else if (address->source != NNS_AT_CONSTANT)
        base = r->key.inputs[address->source].tensor.data;
    return address->offset ? base + address->offset : base;
}

/* Builds the kernel's arguments in the frame, after the addresses. */
static nns_status run_reference(const run *r, const nns_step *step, void **data, nns_error *err)
{
    nns_tensor **operands = (nns_tensor **)(data + step->operand_count);
    nns_tensor *tensors = (nns_tensor *)(operands + step->operand_count);
    for (int i = 0; i < step->operand_count; i++) {
        tensors[i] = step->tensors[i];
        tensors[i].data = data[i];
        operands[i] = tensors[i].dtype == NNS_DTYPE_UNKNOWN ? NULL : &tensors[i];
    }
    const nns_node *node = step->node;
    nns_call call = {node->attributes,   (const nns_tensor *const *)operands,
                     node->input_count,  operands + node->input_count,
                     node->output_count, &r->runner->execution->interrupt,
                     r->region->budget};
    return nns_node_run_reference(node, &call, err);
}

static nns_status run_steps(const run *r, const nns_plan *plan, bool shares, nns_error *err)
{
    nns_observer *observer = r->runner->execution->observer;
    void **data = (void **)r->arena;
    for (size_t index = 0; index < plan->steps.count; index++) {
        const nns_step *step = &plan->steps.items[index];
        NNS_TRY(nns_runner_check(r->runner, err));
        for (int i = 0; i < step->operand_count; i++)
            data[i] = resolve(r, plan, &step->operands[i]);
        nns_fence_step(r->arena, step, false);
        if (shares)
            nns_worker_limit_team(r->runner->worker, step->workers);
        if (step->kind == NNS_STEP_KERNEL)
            step->run(step->problem, data, r->runner->worker);
        else if (step->kind == NNS_STEP_REFERENCE)
            NNS_TRY(run_reference(r, step, data, err));
        if (observer && observer->step)
            observer->step(observer, step, data);
        nns_fence_step(r->arena, step, true);
    }
    return NNS_OK;
}

static nns_status run_alone_or_shared(const run *r, nns_plan *plan, nns_error *err)
{
    nns_sharing_turn turn = nns_sharing_begin(nns_plan_sharing(plan));
    uint64_t start_ns = turn.is_timed ? nns_now_ns() : 0;
    if (turn.shares)
        nns_worker_begin_sharing(r->runner->worker);
    nns_status status = run_steps(r, plan, turn.shares, err);
    nns_worker_end_sharing(r->runner->worker);
    if (turn.is_timed)
        nns_sharing_end(nns_plan_sharing(plan), status == NNS_OK ? nns_now_ns() - start_ns : 0);
    return status;
}

static nns_status run_plan(run *r, nns_plan *plan, nns_error *err)
{
    nns_observer *observer = r->runner->execution->observer;
    r->arena = nns_worker_arena(r->runner->worker, plan->arena_bytes, err);
    NNS_NEED(r->arena, err);
    if (observer)
        observer->notes = (nns_step_time *)(r->arena + plan->notes_offset);
    if (observer && observer->begin)
        NNS_TRY(observer->begin(observer, plan, err));
    if (observer && observer->step)
        nns_worker_watch(r->runner->worker, &observer->team);
    nns_fence_plan(r->arena, plan, true);
    nns_status status = run_alone_or_shared(r, plan, err);
    nns_fence_plan(r->arena, plan, false);
    if (status == NNS_OK && observer && observer->end)
        observer->end(observer, plan);
    return status;
}

static nns_tensor output_of(const run *r, const nns_plan *plan, size_t index)
{
    nns_tensor tensor = plan->outputs.items[index].tensor;
    tensor.data = resolve(r, plan, &plan->output_addresses[index]);
    return tensor;
}

static nns_status hand_over_inputs(run *r, nns_error *err)
{
    r->handed_over = NNS_NEW(r->region, const nns_tensor *, r->program->graph.values.count, err);
    NNS_NEED(r->handed_over, err);
    for (size_t i = 0; i < r->key.input_count; i++)
        r->handed_over[r->key.inputs[i].value] = &r->key.inputs[i].tensor;
    r->key.handed_over = r->handed_over;
    r->key.input_count = 0;
    return NNS_OK;
}

static nns_tensor operand_of(const run *r, int value)
{
    if (value == NNS_NONE)
        return (nns_tensor){0};
    return r->handed_over[value] ? *r->handed_over[value]
                                 : r->program->graph.values.items[value].constant;
}

static nns_status run_submodel(run *r, const nns_node *node, nns_program *part,
                               const nns_port *inputs, nns_tensor *outputs, nns_error *err)
{
    for (int i = 0; i < node->input_count; i++)
        NNS_TRY(nns_submodel_check(node->attributes, i, &inputs[i].tensor, err));
    nns_plan_key key = {.inputs = inputs,
                        .input_count = (size_t)node->input_count,
                        .wanted = part->graph.outputs,
                        .wanted_count = (size_t)node->output_count,
                        .probes = r->key.probes};
    nns_named_tensor *results;
    NNS_TRY(nns_run_segments(r->runner, part, &key, r->region, &results, err));
    for (int i = 0; i < node->output_count; i++)
        outputs[i] = results[i].tensor;
    r->unkept = outputs;
    r->unkept_count = node->output_count;
    return NNS_OK;
}

static nns_status run_body(run *r, const nns_node *node, nns_tensor *outputs, nns_error *err)
{
    nns_program *body = &r->program->bodies[nns_node_body(&r->program->graph, node)];
    nns_port *arguments = NNS_NEW(r->region, nns_port, node->input_count, err);
    NNS_NEED(arguments, err);
    for (int i = 0; i < node->input_count; i++)
        arguments[i] = (nns_port){body->graph.inputs[i], operand_of(r, node->inputs[i])};
    nns_status status =
        node->type == &nns_op_submodel
            ? run_submodel(r, node, body, arguments, outputs, err)
            : nns_run_loop(r->runner, node, body, arguments, outputs, r->region, err);
    if (status != NNS_OK)
        return nns_fail_in_node(node, err);
    for (int i = 0; i < node->output_count; i++)
        r->handed_over[node->outputs[i]] = &outputs[i];
    return NNS_OK;
}

/* The next segment lays out the arena anew, so what later ones need is moved out. */
static nns_status hand_over(run *r, const nns_plan *plan, nns_error *err)
{
    if (!r->handed_over)
        NNS_TRY(hand_over_inputs(r, err));
    const nns_node *body = plan->before_body ? &plan->graph->nodes.items[plan->next_node] : NULL;
    size_t count = plan->outputs.count, results = body ? (size_t)body->output_count : 0;
    nns_tensor *tensors = NNS_NEW(r->region, nns_tensor, count + results, err);
    NNS_NEED(tensors, err);
    for (size_t i = 0; i < count; i++) {
        nns_tensor *tensor = &tensors[i];
        *tensor = output_of(r, plan, i);
        if (plan->output_addresses[i].source == NNS_IN_ARENA)
            NNS_TRY(nns_tensor_keep(tensor, r->region, err));
        r->handed_over[plan->outputs.items[i].value] = tensor;
    }
    r->key.first_node = plan->next_node + plan->before_body;
    return body ? run_body(r, body, tensors + count, err) : NNS_OK;
}

static nns_status run_part(const run *r, const nns_plan *plan, int64_t part, nns_port *inputs,
                           const nns_named_tensor *results, nns_error *err)
{
    nns_plan_key key = r->key;
    key.inputs = inputs;
    for (size_t i = 0; i < key.input_count; i++) {
        inputs[i] = r->key.inputs[i];
        nns_tensor *tensor = &inputs[i].tensor;
        if (!nns_plan_cuts(plan, tensor))
            continue;
        tensor->shape.dims[0] /= plan->parts;
        tensor->data = (char *)tensor->data + (size_t)part * nns_tensor_bytes(tensor);
    }
    nns_named_tensor *outputs;
    NNS_TRY(nns_run_segments(r->runner, r->program, &key, r->region, &outputs, err));
    for (size_t i = 0; i < key.wanted_count; i++) {
        size_t bytes = nns_tensor_bytes(&outputs[i].tensor);
        memcpy((char *)results[i].tensor.data + (size_t)part * bytes, outputs[i].tensor.data,
               bytes);
    }
    return NNS_OK;
}

static nns_status run_parts(const run *r, const nns_plan *plan, nns_named_tensor *results,
                            nns_error *err)
{
    for (size_t i = 0; i < plan->outputs.count; i++) {
        nns_tensor *joined = &results[i].tensor;
        *joined = plan->outputs.items[i].tensor;
        NNS_NEED(joined->data = nns_alloc(r->region->budget, nns_tensor_bytes(joined), err), err);
        NNS_TRY(nns_region_adopt(r->region, joined->data, err));
    }
    nns_port *inputs = NNS_NEW(r->region, nns_port, r->key.input_count, err);
    NNS_NEED(inputs, err);
    for (int64_t part = 0; part < plan->parts; part++)
        NNS_TRY(run_part(r, plan, part, inputs, results, err));
    return NNS_OK;
}

static nns_status run_segment(run *r, nns_plan *plan, nns_named_tensor *results, nns_error *err)
{
    if (plan->parts > 1)
        return run_parts(r, plan, results, err);
    /* If nothing more runs, a part's results are the network's where they lie. */
    while (r->unkept_count > 0 && (plan->steps.count || !plan->last))
        NNS_TRY(nns_tensor_keep(&r->unkept[--r->unkept_count], r->region, err));
    NNS_TRY(run_plan(r, plan, err));
    if (!plan->last)
        return hand_over(r, plan, err);
    for (size_t i = 0; i < plan->outputs.count; i++)
        results[i].tensor = output_of(r, plan, i);
    return NNS_OK;
}

static nns_status run_segments(run *r, nns_named_tensor *results, nns_error *err)
{
    for (bool last = false; !last;) {
        nns_plan *plan;
        NNS_TRY(nns_program_plan(r->program, &r->key, &r->worksheet, &plan, err));
        last = plan->last;
        nns_status status = run_segment(r, plan, results, err);
        nns_plan_release(plan);
        NNS_TRY(status);
    }
    return NNS_OK;
}

nns_status nns_run_segments(nns_runner *runner, nns_program *program, const nns_plan_key *key,
                            nns_region *region, nns_named_tensor **outputs, nns_error *err)
{
    run r = {runner, program, region, *key,
             .worksheet = {.region.budget = program->graph.region.budget,
                           .cpus = nns_worker_cpus(runner->worker)}};
    *outputs = NNS_NEW(region, nns_named_tensor, key->wanted_count, err);
    NNS_NEED(*outputs, err);
    nns_status status = run_segments(&r, *outputs, err);
    nns_region_free(&r.worksheet.region);
    return status;
}

nns_status nns_execute(const nns_execution *execution, nns_worker *worker,
                       nns_named_tensor **outputs, nns_error *err)
{
    return nns_run_segments(&(nns_runner){execution, worker, 0}, execution->program,
                            &execution->key, nns_worker_fresh_region(worker), outputs, err);
}
