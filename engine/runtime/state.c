#include "runtime/state.h"

#include "ir/control.h"
#include "ir/shapes.h"
#include "ir/sources.h"

#include <string.h>

static int64_t padded(size_t bytes)
{
    return nns_round_up((int64_t)bytes, NNS_ALIGNMENT);
}

static nns_state *copy_variables(const nns_model *model, nns_budget *budget,
                                 const nns_named_tensor *variables, nns_error *err)
{
    size_t count = model->info.variable_count;
    int64_t head = padded(sizeof(nns_state) + count * sizeof(nns_port)), bytes = head;
    for (size_t i = 0; i < count; i++)
        bytes = nns_add_saturating(bytes, padded(nns_tensor_bytes(&variables[i].tensor)));
    nns_state *state = nns_alloc(budget, (size_t)bytes, err);
    if (!state)
        return NULL;
    state->model = NULL;
    char *data = (char *)state + head;
    for (size_t i = 0; i < count; i++) {
        const nns_tensor *tensor = &variables[i].tensor;
        size_t size = nns_tensor_bytes(tensor);
        state->variables[i].value = model->described.inputs[model->info.input_count + i];
        state->variables[i].tensor = *tensor;
        state->variables[i].tensor.data = size ? memcpy(data, tensor->data, size) : data;
        data += padded(size);
    }
    return state;
}

nns_status nns_state_create(nns_model *model, const nns_named_tensor *variables, nns_state **state,
                            nns_error *err)
{
    nns_state *made = copy_variables(model, &model->engine->budget, variables, err);
    if (!made)
        return nns_fail_within(err, "the next state");
    made->model = nns_model_retain(model);
    *state = made;
    return NNS_OK;
}

void nns_state_free(nns_state *state)
{
    nns_model *model = state ? state->model : NULL;
    nns_free(state);
    nns_model_release(model);
}

/* ---- The initial state ---- */

static nns_status evaluate(nns_shapes *shapes, size_t n, nns_error *err)
{
    const nns_node *node = &shapes->graph->nodes.items[n];
    if (node->type == &nns_op_loop) {
        nns_fail(err, NNS_UNSUPPORTED, "the engine runs no loop for an initial value");
        return nns_fail_in_node(node, err);
    }
    NNS_TRY(nns_shapes_infer(shapes, n, err));
    return node->type->passes ? NNS_OK : nns_shapes_evaluate(shapes, n, shapes->scratch, err);
}

/* On the reference kernels, since loading has no worker. */
static nns_status compute_initial(nns_model *model, nns_region *scratch, nns_error *err)
{
    const nns_graph *graph = &model->described;
    size_t count = model->info.variable_count;
    const int *initial = graph->outputs + model->info.output_count + count;
    for (size_t i = 0; i < count; i++)
        if (graph->values.items[initial[i]].depends_on_input)
            return nns_fail(err, NNS_BAD_MODEL, "it depends on an input");
    const bool *runs = nns_find_sources(graph, initial, count, scratch, err);
    NNS_NEED(runs, err);

    nns_shapes shapes;
    NNS_TRY(nns_shapes_start(&shapes, graph, scratch, err));
    for (size_t n = 0; n < graph->nodes.count; n++)
        if (runs[n])
            NNS_TRY(evaluate(&shapes, n, err));
    nns_named_tensor *variables = NNS_NEW(scratch, nns_named_tensor, count, err);
    NNS_NEED(variables, err);
    for (size_t i = 0; i < count; i++)
        variables[i].tensor = shapes.tensors[initial[i]];
    model->initial_state = copy_variables(model, &model->account, variables, err);
    NNS_NEED(model->initial_state, err);
    return NNS_OK;
}

nns_status nns_state_compute_initial(nns_model *model, nns_error *err)
{
    if (!model->info.variable_count)
        return NNS_OK;
    nns_region scratch = {.budget = &model->account};
    nns_status status = compute_initial(model, &scratch, err);
    nns_region_free(&scratch);
    /* A model that lacks operators only has a summary, which can do without. */
    if (status == NNS_OK || (status == NNS_UNSUPPORTED && model->info.unsupported_count))
        return NNS_OK;
    return nns_fail_within(err, "%s: the initial state", model->program_file);
}
