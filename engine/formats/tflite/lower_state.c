/*
 * Variables. Each is a hidden input and output of the model, and the loader follows what it holds
 * in between. A handle is the variable's number, and is known while loading.
 */
#include "formats/builder_state.h"
#include "formats/tflite/state.h"

typedef struct variable {
    nns_variable *port;
    const nns_tflite_tensor *like; /* without an initializer, it starts as zeros of this form */
    bool is_touched;               /* by the model proper */
    bool is_initialized;           /* by the initializer that is being lowered */
} variable;

typedef struct nns_tflite_state {
    NNS_LIST(variable) variables;
    nns_names resources, tensors; /* to the variables' numbers */
    bool *has_run;                /* for each subgraph: as an initializer */
    bool is_initializing;
} nns_tflite_state;

static const char *resource_name(nns_builder *b, const nns_tflite_operator *op)
{
    return nns_builder_failed(b) ? NULL : nns_tflite_variable_key(op, &b->scratch, b->err);
}

static void add_variable(nns_tflite_loader *loader, nns_names *names, const char *name,
                         const nns_tflite_tensor *tensor)
{
    nns_builder *b = loader->b;
    nns_tflite_state *state = loader->state;
    if (!name || nns_builder_failed(b) || nns_names_get(names, name) != NNS_NONE ||
        nns_names_set(names, &b->scratch, name, (int)state->variables.count, b->err) != NNS_OK)
        return;
    nns_variable *port = nns_builder_add_variable(b, tensor ? &tensor->info : NULL);
    NNS_SCRATCH_APPEND(b, &state->variables, (variable){port, .like = tensor});
    NNS_SCRATCH_APPEND(b, &loader->variables, port ? port->current : NULL);
}

static void find_variables(nns_tflite_loader *loader, const nns_tflite_subgraph *subgraph)
{
    nns_tflite_state *state = loader->state;
    for (size_t i = 0; i < subgraph->operator_count; i++)
        if (subgraph->operators[i].code->builtin == NNS_TFLITE_VAR_HANDLE)
            add_variable(loader, &state->resources,
                         resource_name(loader->b, &subgraph->operators[i]), NULL);
    for (size_t i = 0; i < subgraph->tensor_count; i++) {
        const nns_tflite_tensor *tensor = &subgraph->tensors[i];
        if (tensor->is_variable && tensor->is_used && !tensor->data && !tensor->foreign)
            add_variable(loader, &state->tensors, tensor->info.name, tensor);
    }
}

void nns_tflite_begin_state(nns_tflite_loader *loader)
{
    nns_builder *b = loader->b;
    loader->state = NNS_SCRATCH_NEW(b, nns_tflite_state, 1);
    if (!loader->state)
        return;
    loader->state->has_run = NNS_SCRATCH_NEW(b, bool, loader->model.subgraph_count);
    for (size_t i = 0; i < loader->model.subgraph_count; i++)
        find_variables(loader, &loader->model.subgraphs[i]);
}

nns_value *nns_tflite_real_zeros(nns_tflite_loader *loader, const nns_tflite_tensor *like)
{
    nns_builder *b = loader->b;
    nns_tflite_spend_on_weight(loader, like);
    const nns_quantization *quantization = like->info.quantization;
    nns_value *zeros = nns_builder_add_constant(b, like->info.dtype, &like->shape);
    int64_t zero = quantization ? quantization->zero_points[0] : 0;
    for (int64_t i = 0, count = zeros ? nns_shape_count(&like->shape) : 0; i < count; i++)
        nns_tensor_set_integer(&zeros->constant, i, zero);
    return zeros;
}

void nns_tflite_end_state(nns_tflite_loader *loader)
{
    nns_builder *b = loader->b;
    for (size_t i = 0; !nns_builder_failed(b) && i < loader->variables.count; i++) {
        const variable *ended = &loader->state->variables.items[i];
        ended->port->current = loader->variables.items[i];
        if (!ended->port->initial)
            ended->port->initial = ended->like ? nns_tflite_real_zeros(loader, ended->like)
                                               : nns_emit_scalar(b, NNS_FP32, 0);
    }
}

void nns_tflite_forget_emitted(nns_tflite_loader *loader)
{
    for (size_t i = 0; !nns_builder_failed(loader->b) && i < loader->variables.count; i++)
        if (!loader->variables.items[i]->name)
            loader->variables.items[i] = loader->state->variables.items[i].port->stored;
}

/* ---- Variable tensors ---- */

nns_value **nns_tflite_variable_of(nns_tflite_loader *loader, const nns_tflite_tensor *tensor)
{
    if (!tensor || !tensor->is_variable || nns_builder_failed(loader->b))
        return NULL;
    int number = nns_names_get(&loader->state->tensors, tensor->info.name);
    return number == NNS_NONE ? NULL : &loader->variables.items[number];
}

void nns_tflite_update_variable(nns_tflite_lowering *l, size_t index, nns_value *next)
{
    nns_value **held = nns_tflite_variable_of(l->loader, nns_tflite_input_tensor(l, index));
    if (!held)
        return;
    next = nns_emit_shaped_like(l->b, next, *held);
    if (next) {
        next->is_shared = true;
        *held = next;
    }
}

/* ---- Resources ---- */

static nns_value *var_handle(nns_tflite_lowering *l)
{
    const char *name = resource_name(l->b, l->op);
    if (nns_tflite_output_tensor(l, 0)->type != NNS_TFLITE_RESOURCE)
        NNS_TFLITE_REJECT(l, "expected an output of type RESOURCE");
    return name
               ? nns_emit_scalar(l->b, NNS_INT32, nns_names_get(&l->loader->state->resources, name))
               : NULL;
}

/* Where the handle's variable is held, or NULL. All who use a variable must agree on its type. */
static nns_value **follow_handle(nns_tflite_lowering *l, const nns_tflite_tensor *content)
{
    nns_tflite_state *state = l->loader->state;
    const nns_tensor *handle = &nns_tflite_input(l, 0)->constant;
    bool is_known = nns_tflite_input_tensor(l, 0)->type == NNS_TFLITE_RESOURCE && handle->data &&
                    nns_shape_count(&handle->shape) == 1;
    size_t number = is_known ? (size_t)nns_tensor_integer(handle, 0) : SIZE_MAX;
    if (number >= state->variables.count) {
        NNS_TFLITE_REFUSE(l, "a handle that is only known when the model runs");
        return NULL;
    }
    variable *used = &state->variables.items[number];
    *(state->is_initializing ? &used->is_initialized : &used->is_touched) = true;
    used->like = used->like ? used->like : content;
    if (used->like->info.dtype != content->info.dtype)
        NNS_TFLITE_REJECT(l, "its variable is %s here, but %s as tensor '%s'",
                          nns_dtype_name(content->info.dtype),
                          nns_dtype_name(used->like->info.dtype), used->like->info.name);
    return &l->loader->variables.items[number];
}

static nns_value *read_variable(nns_tflite_lowering *l)
{
    nns_value **held = follow_handle(l, nns_tflite_output_tensor(l, 0));
    return held ? *held : NULL;
}

static nns_value *assign_variable(nns_tflite_lowering *l)
{
    nns_value **held = follow_handle(l, nns_tflite_input_tensor(l, 1));
    if (held)
        *held = nns_tflite_input(l, 1);
    return NULL;
}

/* Its subgraph sees the variables' initial values in place of the current ones, and sets those. */
static nns_value *call_once(nns_tflite_lowering *l)
{
    nns_tflite_loader *loader = l->loader;
    nns_tflite_state *state = loader->state;
    const nns_tflite_subgraph *initializer = nns_tflite_callee(l, "init_subgraph_index", 0, 0);
    if (l->b->scope->depth > 0)
        NNS_TFLITE_REFUSE(l, "a call from any subgraph but the first");
    if (nns_tflite_stopped(l) || state->has_run[initializer - loader->model.subgraphs])
        return NULL;
    state->has_run[initializer - loader->model.subgraphs] = true;

    size_t count = loader->variables.count;
    nns_value **current = loader->variables.items;
    nns_value **initial = NNS_SCRATCH_NEW(l->b, nns_value *, count);
    if (!initial)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const nns_variable *port = state->variables.items[i].port;
        initial[i] = port->initial ? port->initial : current[i];
    }
    loader->variables.items = initial;
    state->is_initializing = true;
    nns_tflite_call(l, initializer, NULL);
    state->is_initializing = false;
    loader->variables.items = current;
    for (size_t i = 0; i < count; i++) {
        variable *each = &state->variables.items[i];
        if (each->is_initialized && each->is_touched)
            NNS_TFLITE_REFUSE(l, "setting a variable that the model has already used");
        else if (each->is_initialized)
            each->port->initial = initial[i];
        each->is_initialized = false;
    }
    return NULL;
}

const nns_tflite_rule nns_tflite_state_rules[] = {
    {NNS_TFLITE_CALL_ONCE, call_once, 0, 0, 0, ""},
    {NNS_TFLITE_VAR_HANDLE, var_handle, 0, 0, 0, "*"},
    {NNS_TFLITE_READ_VARIABLE, read_variable, 0, 1, 1, "*"},
    {NNS_TFLITE_ASSIGN_VARIABLE, assign_variable, 0, 2, 2, ""},
    {0},
};
