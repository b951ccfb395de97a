#include "runtime/executor.h"

#include "ir/shapes.h"

typedef struct run {
    const nns_execution *execution;
    nns_worker *worker;
    nns_region *region;
    nns_plan_key key; /* of the segment that is running */
    char *arena;
} run;

static void *resolve(const run *r, const nns_address *address)
{
    char *base = address->constant;
    if (address->source == NNS_IN_ARENA)
        base = r->arena;
    else if (address->source != NNS_AT_CONSTANT)
        base = r->key.inputs[address->source].tensor.data;
    return address->offset ? base + address->offset : base;
}

/* Builds the kernel's arguments in the frame, after the addresses. */
static nns_status run_reference(const nns_step *step, void **data, nns_error *err)
{
    nns_tensor **operands = (nns_tensor **)(data + step->operand_count);
    nns_tensor *tensors = (nns_tensor *)(operands + step->operand_count);
    for (int i = 0; i < step->operand_count; i++) {
        tensors[i] = step->tensors[i];
        tensors[i].data = data[i];
        operands[i] = tensors[i].dtype == NNS_DTYPE_UNKNOWN ? NULL : &tensors[i];
    }
    const nns_node *node = step->node;
    nns_call call = {node->attributes, (const nns_tensor *const *)operands, node->input_count,
                     operands + node->input_count, node->output_count};
    return nns_node_run_reference(node, &call, err);
}

static nns_status run_steps(const run *r, const nns_plan *plan, nns_error *err)
{
    const nns_execution *execution = r->execution;
    nns_observer *observer = execution->observer;
    void **data = (void **)r->arena;
    for (size_t index = 0; index < plan->steps.count; index++) {
        const nns_step *step = &plan->steps.items[index];
        if (execution->cancelled && execution->cancelled(execution->context))
            return nns_fail(err, NNS_CANCELLED, "the run was stopped");
        for (int i = 0; i < step->operand_count; i++)
            data[i] = resolve(r, &step->operands[i]);
        if (step->kind == NNS_STEP_KERNEL)
            step->run(step->problem, data, r->worker);
        else if (step->kind == NNS_STEP_REFERENCE)
            NNS_TRY(run_reference(step, data, err));
        if (observer && observer->step)
            observer->step(observer, step, data);
    }
    return NNS_OK;
}

static nns_status run_plan(run *r, nns_plan *plan, nns_error *err)
{
    nns_observer *observer = r->execution->observer;
    r->arena = nns_worker_arena(r->worker, plan->arena_bytes, err);
    NNS_NEED(r->arena, err);
    if (observer)
        observer->notes = (uint64_t *)(r->arena + plan->notes_offset);
    if (observer && observer->begin)
        NNS_TRY(observer->begin(observer, plan, err));
    if (plan->worth_sharing)
        nns_worker_begin_sharing(r->worker);
    nns_status status = run_steps(r, plan, err);
    nns_worker_end_sharing(r->worker);
    if (status == NNS_OK && observer && observer->end)
        observer->end(observer, plan);
    return status;
}

static nns_tensor output_of(const run *r, const nns_plan *plan, size_t index)
{
    nns_tensor tensor = plan->outputs.items[index].tensor;
    tensor.data = resolve(r, &plan->output_addresses[index]);
    return tensor;
}

/* The next segment lays out the arena anew, so what it needs is moved out. */
static nns_status hand_over(run *r, const nns_plan *plan, nns_error *err)
{
    nns_port *ports = NNS_NEW(r->region, nns_port, plan->outputs.count, err);
    NNS_NEED(ports, err);
    for (size_t i = 0; i < plan->outputs.count; i++) {
        ports[i] = (nns_port){plan->outputs.items[i].value, output_of(r, plan, i)};
        nns_tensor *tensor = &ports[i].tensor;
        if (plan->output_addresses[i].source == NNS_IN_ARENA) {
            tensor->data = nns_region_copy(r->region, tensor->data, nns_tensor_bytes(tensor), err);
            NNS_NEED(tensor->data, err);
        }
    }
    r->key.first_node = plan->next_node;
    r->key.inputs = ports;
    r->key.input_count = plan->outputs.count;
    return NNS_OK;
}

nns_status nns_execute(const nns_execution *execution, nns_worker *worker,
                       nns_named_tensor **outputs, nns_error *err)
{
    run r = {execution, worker, nns_worker_fresh_region(worker), execution->key, NULL};
    nns_named_tensor *results = NNS_NEW(r.region, nns_named_tensor, r.key.wanted_count, err);
    NNS_NEED(results, err);
    for (bool last = false; !last;) {
        nns_plan *plan;
        NNS_TRY(nns_program_plan(execution->program, &r.key, &plan, err));
        last = plan->last;
        nns_status status = run_plan(&r, plan, err);
        for (size_t i = 0; status == NNS_OK && last && i < plan->outputs.count; i++)
            results[i].tensor = output_of(&r, plan, i);
        if (status == NNS_OK && !last)
            status = hand_over(&r, plan, err);
        nns_plan_release(plan);
        NNS_TRY(status);
    }
    *outputs = results;
    return NNS_OK;
}
