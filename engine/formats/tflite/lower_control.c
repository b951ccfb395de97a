/* Calls, branches and loops. Each carries the model's variables after its own values. */
#include "formats/builder_state.h"
#include "formats/tflite/lowering.h"

const nns_tflite_subgraph *nns_tflite_callee(nns_tflite_lowering *l, const char *option,
                                             size_t inputs, size_t outputs)
{
    const nns_tflite_model *model = &l->loader->model;
    int64_t number = nns_tflite_bounded(l, option, 0, (int64_t)model->subgraph_count - 1);
    const nns_tflite_subgraph *callee = &model->subgraphs[number];
    if (callee->inputs.count != inputs || callee->outputs.count != outputs)
        NNS_TFLITE_REJECT(l,
                          "expected %zu inputs and %zu outputs of subgraph %" PRId64
                          ", but it has %zu and %zu",
                          inputs, outputs, number, callee->inputs.count, callee->outputs.count);
    return nns_builder_failed(l->b) ? NULL : callee;
}

static void append_all(nns_builder *b, nns_value_list *list, nns_value *const *values, size_t count)
{
    for (size_t i = 0; values && i < count; i++)
        NNS_SCRATCH_APPEND(b, list, values[i]);
}

static nns_value_list with_variables(const nns_tflite_lowering *l, nns_value *const *values,
                                     size_t count)
{
    nns_value_list all = {0};
    append_all(l->b, &all, values, count);
    append_all(l->b, &all, l->loader->variables.items, l->loader->variables.count);
    return all;
}

/* The variables take the values that follow the first `count`. */
static nns_value **take_variables(const nns_tflite_lowering *l, nns_value **values, size_t count)
{
    if (!values || nns_builder_failed(l->b))
        return NULL;
    for (size_t i = 0; i < l->loader->variables.count; i++) {
        l->loader->variables.items[i] = values[count + i];
        values[count + i]->is_shared = true;
    }
    return values;
}

/* The variables are left as they were. */
static const nns_net *add_body(nns_tflite_lowering *l, const nns_tflite_subgraph *subgraph,
                               nns_value *const *arguments)
{
    nns_builder *b = l->b;
    nns_value_list before = with_variables(l, NULL, 0);
    nns_builder_enter(b);
    nns_value **outputs = nns_tflite_add_subgraph(l->loader, subgraph, arguments);
    if (!outputs)
        return NULL;
    nns_value_list results = with_variables(l, outputs, subgraph->outputs.count);
    nns_value *filler = results.count ? NULL : nns_emit_scalar(b, NNS_BOOL, 1);
    append_all(b, &results, &filler, filler != NULL); /* a body must give something */
    take_variables(l, before.items, 0);
    return nns_builder_leave(b, results.items, results.count);
}

nns_value **nns_tflite_call(nns_tflite_lowering *l, const nns_tflite_subgraph *subgraph,
                            nns_value *const *arguments)
{
    const nns_net *body = add_body(l, subgraph, arguments);
    return body ? take_variables(l, nns_builder_emit_body(l->b, body), subgraph->outputs.count)
                : NULL;
}

/* The operands from `first` on must be there, in the types of the callee's tensors. */
static void check_types(nns_tflite_lowering *l, nns_tflite_indices operands, size_t first,
                        const nns_tflite_subgraph *callee, nns_tflite_indices tensors)
{
    for (size_t i = 0; i < tensors.count; i++) {
        const nns_tensor_info *inner = &callee->tensors[tensors.items[i]].info;
        int32_t outer = operands.items[first + i];
        if (outer == NNS_NONE || l->frame->subgraph->tensors[outer].info.dtype != inner->dtype)
            NNS_TFLITE_REJECT(l, "it has no operand of the type of tensor '%s'", inner->name);
    }
}

/* One that takes the operator's inputs from `first` on, and gives its outputs. */
static const nns_tflite_subgraph *find_body(nns_tflite_lowering *l, const char *option,
                                            size_t first)
{
    const nns_tflite_subgraph *body =
        nns_tflite_callee(l, option, l->input_count - first, l->output_count);
    if (!body)
        return NULL;
    check_types(l, l->op->inputs, first, body, body->inputs);
    check_types(l, l->op->outputs, 0, body, body->outputs);
    return body;
}

static nns_value *branch(nns_tflite_lowering *l)
{
    const nns_net *then_net = add_body(l, find_body(l, "then_subgraph_index", 1), l->inputs + 1);
    const nns_net *else_net = add_body(l, find_body(l, "else_subgraph_index", 1), l->inputs + 1);
    nns_value **results = nns_builder_emit_if(l->b, nns_tflite_list(l, 0), then_net, else_net);
    return nns_tflite_take_results(l, take_variables(l, results, l->output_count));
}

static bool is_handle(const nns_tflite_lowering *l, size_t index)
{
    return nns_tflite_input_tensor(l, index)->type == NNS_TFLITE_RESOURCE;
}

/* A handle stays known through a loop, whose body must give it back as it came. */
static void keep_handles(const nns_tflite_lowering *l, nns_value *const *values)
{
    for (size_t i = 0; values && !nns_builder_failed(l->b) && i < l->input_count; i++)
        if (is_handle(l, i))
            values[i]->constant = l->inputs[i]->constant;
}

/* A step runs the body and then the test, on what the body gave. */
static const nns_net *add_step(nns_tflite_lowering *l, const nns_tflite_subgraph *body,
                               const nns_tflite_subgraph *test, nns_loop_draft *loop)
{
    nns_builder *b = l->b;
    nns_builder_enter(b);
    nns_value **carried = NNS_SCRATCH_NEW(b, nns_value *, loop->carried_count);
    for (size_t i = 0; carried && i < loop->carried_count; i++)
        carried[i] =
            nns_builder_add_argument(b, &(nns_tensor_info){.shape.rank = NNS_RANK_UNKNOWN});
    loop->body_carried = take_variables(l, carried, l->input_count);
    keep_handles(l, carried);
    nns_value **next = nns_tflite_add_subgraph(l->loader, body, carried);
    for (size_t i = 0; next && i < l->input_count; i++)
        if (is_handle(l, i) && next[i]->constant.data != l->inputs[i]->constant.data)
            NNS_TFLITE_REFUSE(l, "a body that changes a handle");
    nns_value **goes_on = nns_tflite_add_subgraph(l->loader, test, next);
    nns_value_list results = {0}, values = with_variables(l, next, l->input_count);
    append_all(b, &results, goes_on, 1);
    append_all(b, &results, values.items, values.count);
    return nns_builder_leave(b, results.items, results.count);
}

static nns_value *loop(nns_tflite_lowering *l)
{
    if (l->input_count != l->output_count)
        NNS_TFLITE_REJECT(l, "it has %zu inputs, but %zu outputs", l->input_count, l->output_count);
    const nns_tflite_subgraph *body = find_body(l, "body_subgraph_index", 0);
    const nns_tflite_subgraph *test =
        nns_tflite_callee(l, "cond_subgraph_index", l->input_count, 1);
    if (!body || !test)
        return NULL;
    check_types(l, l->op->inputs, 0, body, body->outputs);
    check_types(l, l->op->inputs, 0, test, test->inputs);
    nns_value **starts = nns_tflite_call(l, test, l->inputs);
    if (!starts)
        return NULL;
    nns_value_list initial = with_variables(l, l->inputs, l->input_count);
    nns_loop_draft draft = {NULL, starts[0], initial.items, .carried_count = initial.count};
    draft.body = add_step(l, body, test, &draft);
    nns_value **results = nns_builder_emit_loop(l->b, &draft);
    keep_handles(l, results);
    return nns_tflite_take_results(l, take_variables(l, results, l->output_count));
}

static nns_value *composite(nns_tflite_lowering *l)
{
    const nns_tflite_subgraph *body = find_body(l, "decomposition_subgraph_index", 0);
    return nns_tflite_take_results(l, nns_tflite_call(l, body, l->inputs));
}

const nns_tflite_rule nns_tflite_control_rules[] = {
    {NNS_TFLITE_IF, branch, 0, 1, NNS_MANY, "*+"},
    {NNS_TFLITE_WHILE, loop, 0, 1, NNS_MANY, "*+"},
    {NNS_TFLITE_STABLEHLO_COMPOSITE, composite, 0, 0, NNS_MANY, "**+"},
    {0},
};
