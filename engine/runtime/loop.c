#include "runtime/loop.h"

#include "ir/control.h"

#include <stdalign.h>
#include <string.h>

/* A scanned output: one step's type and shape, and the data of all the steps so far. */
typedef struct stack {
    nns_tensor step;
    size_t bytes, capacity;
} stack;

typedef struct loop {
    nns_runner *runner;
    const nns_loop_node *attributes;
    nns_program *body;
    nns_port *arguments;
    nns_plan_key key;
    int64_t iteration, trip_count;
    uint8_t going;
    stack *stacks;
    int stack_count;
    /* An iteration reads its carried values from one, and leaves the next ones in the other. */
    nns_region regions[2];
    alignas(16) char region_starts[2][2048];
} loop;

/* Takes the trip count and the condition from the arguments, and puts the body's in their place. */
static nns_status read_bounds(loop *l, nns_error *err)
{
    nns_tensor *trip_count = &l->arguments[NNS_LOOP_TRIP_COUNT].tensor;
    nns_tensor *condition = &l->arguments[NNS_LOOP_CONDITION].tensor;
    bool holds = true;
    if (condition->data)
        NNS_TRY(nns_read_condition(condition, &holds, err));
    if (trip_count->data && nns_shape_count(&trip_count->shape) != 1)
        return nns_fail(err, NNS_BAD_INPUT, "expected one trip count, but got shape %s",
                        nns_shape_format(&trip_count->shape).text);
    l->going = holds;
    l->trip_count = trip_count->data ? nns_tensor_integer(trip_count, 0) : INT64_MAX;
    *trip_count = (nns_tensor){.dtype = NNS_INT64, .data = &l->iteration};
    *condition = (nns_tensor){.dtype = NNS_BOOL, .data = &l->going};
    return NNS_OK;
}

static nns_status push(const loop *l, stack *onto, const nns_tensor *step, nns_error *err)
{
    if (l->iteration && !nns_shape_equal(&onto->step.shape, &step->shape))
        return nns_fail(err, NNS_BAD_INPUT,
                        "a scanned output had shape %s, but has %s in iteration %" PRId64,
                        nns_shape_format(&onto->step.shape).text,
                        nns_shape_format(&step->shape).text, l->iteration);
    size_t bytes = nns_tensor_bytes(step);
    void *data = onto->step.data;
    if (!data || onto->bytes + bytes > onto->capacity) {
        size_t capacity = 2 * onto->capacity + bytes;
        data = nns_alloc(l->regions[0].budget, capacity, err);
        NNS_NEED(data, err);
        if (onto->step.data)
            memcpy(data, onto->step.data, onto->bytes);
        nns_free(onto->step.data);
        onto->capacity = capacity;
    }
    onto->step = (nns_tensor){step->dtype, step->shape, data};
    if (bytes)
        memcpy((char *)data + onto->bytes, step->data, bytes);
    onto->bytes += bytes;
    return NNS_OK;
}

static nns_status iterate(loop *l, nns_error *err)
{
    nns_region *region = &l->regions[l->iteration % 2];
    nns_region_free(region);
    *region = nns_region_in(region->budget, l->region_starts[l->iteration % 2],
                            sizeof l->region_starts[0]);
    nns_named_tensor *results;
    NNS_TRY(nns_run_segments(l->runner, l->body, &l->key, region, &results, err));

    int carried = l->attributes->carried_count;
    for (int i = 0; i < carried; i++) {
        nns_tensor *next = &l->arguments[NNS_LOOP_CARRIED + i].tensor;
        *next = results[1 + i].tensor;
        NNS_TRY(nns_tensor_keep(next, region, err));
    }
    for (int i = 0; i < l->stack_count; i++)
        NNS_TRY(push(l, &l->stacks[i], &results[1 + carried + i].tensor, err));
    bool holds = true;
    if (!l->attributes->ignores_condition)
        NNS_TRY(nns_read_condition(&results[0].tensor, &holds, err));
    l->going = holds;
    return NNS_OK;
}

static nns_status run_iterations(loop *l, nns_error *err)
{
    for (; l->going && l->iteration < l->trip_count; l->iteration++) {
        bool cannot_end_early = l->iteration > 0 && !l->attributes->condition_varies;
        if (++l->runner->iterations > NNS_MAX_ITERATIONS ||
            (cannot_end_early && l->trip_count > NNS_MAX_ITERATIONS))
            return nns_fail(err, NNS_BAD_INPUT, "the loop does not end within %d iterations",
                            NNS_MAX_ITERATIONS);
        NNS_TRY(nns_runner_check(l->runner, err));
        NNS_TRY(iterate(l, err));
    }
    return NNS_OK;
}

/* With no iteration to show a step's type and shape, the body's plan does, if it can. */
static nns_status shape_empty_stacks(loop *l, nns_error *err)
{
    nns_plan *plan = NULL;
    nns_worksheet worksheet = {.region.budget = l->body->graph.region.budget,
                               .cpus = nns_worker_cpus(l->runner->worker)};
    nns_status status = nns_program_plan(l->body, &l->key, &worksheet, &plan, err);
    bool planned = status == NNS_OK && plan->last;
    nns_region_free(&worksheet.region);
    for (int i = 0; i < l->stack_count; i++)
        l->stacks[i].step = planned
                                ? plan->outputs.items[1 + l->attributes->carried_count + i].tensor
                                : (nns_tensor){.dtype = NNS_FP32};
    nns_plan_release(plan);
    return status == NNS_NO_MEMORY ? status : NNS_OK;
}

static nns_status give_stack(const loop *l, stack *from, nns_tensor *output, nns_region *region,
                             nns_error *err)
{
    const nns_shape *step = &from->step.shape;
    if (step->rank == NNS_MAX_RANK)
        return nns_fail(err, NNS_BAD_INPUT, "a scanned output would have more than %d axes",
                        NNS_MAX_RANK);
    *output = (nns_tensor){from->step.dtype, {step->rank + 1, {l->iteration}}, from->step.data};
    memcpy(output->shape.dims + 1, step->dims, (size_t)step->rank * sizeof *step->dims);
    NNS_TRY(nns_shape_size(&output->shape, output->dtype, NULL, NULL, err));
    return output->data ? nns_region_adopt(region, nns_retain(output->data), err)
                        : nns_tensor_keep(output, region, err);
}

static nns_status run(loop *l, const nns_node *node, nns_tensor *outputs, nns_region *region,
                      nns_error *err)
{
    NNS_TRY(read_bounds(l, err));
    NNS_TRY(run_iterations(l, err));
    if (!l->iteration && l->stack_count)
        NNS_TRY(shape_empty_stacks(l, err));
    int carried = l->attributes->carried_count;
    for (int i = 0; i < carried; i++) {
        outputs[i] = l->arguments[NNS_LOOP_CARRIED + i].tensor;
        NNS_TRY(nns_tensor_keep(&outputs[i], region, err));
    }
    for (int i = carried; i < node->output_count; i++)
        NNS_TRY(give_stack(l, &l->stacks[i - carried], &outputs[i], region, err));
    return NNS_OK;
}

nns_status nns_run_loop(nns_runner *runner, const nns_node *node, nns_program *body,
                        nns_port *arguments, nns_tensor *outputs, nns_region *region,
                        nns_error *err)
{
    const nns_loop_node *attributes = node->attributes;
    loop l = {
        .runner = runner,
        .attributes = attributes,
        .body = body,
        .arguments = arguments,
        .stack_count = node->output_count - attributes->carried_count,
        .regions = {{.budget = region->budget}, {.budget = region->budget}},
    };
    l.stacks = NNS_NEW(region, stack, l.stack_count, err);
    NNS_NEED(l.stacks, err);
    l.key = (nns_plan_key){.inputs = l.arguments,
                           .input_count = (size_t)node->input_count,
                           .wanted = body->graph.outputs,
                           .wanted_count = (size_t)body->graph.output_count,
                           .probes = runner->execution->key.probes};

    nns_status status = run(&l, node, outputs, region, err);
    for (int i = 0; i < l.stack_count; i++)
        nns_free(l.stacks[i].step.data);
    nns_region_free(&l.regions[0]);
    nns_region_free(&l.regions[1]);
    return status;
}
