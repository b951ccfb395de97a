/*
 * Branches and loops. In PIR a body takes arguments and yields results. In ProgramDesc it writes
 * the variables outside it, as PIR's in-place operators also do. A layer's outputs are the results
 * and then those variables.
 */
#include "formats/paddle/lowering.h"
#include "formats/paddle/paddle.h"

static size_t result_count(const nns_paddle_lowering *l)
{
    return nns_paddle_find_slot(&l->op->outputs, "Results").count;
}

/* NULL on failure. */
static const nns_paddle_block *take_body(nns_paddle_lowering *l, size_t which, size_t arguments,
                                         size_t results)
{
    nns_paddle_block *body = which < l->op->blocks.count ? l->op->blocks.items[which] : NULL;
    uint64_t index = (uint64_t)nns_paddle_integer(l, "sub_block", -1);
    if (!l->op->is_positional && index < l->program->blocks.count)
        body = l->program->blocks.items[index];
    if (!body || body->is_taken)
        NNS_PADDLE_REJECT(l, "it has no block of its own for a body");
    else if (body->arguments.count != arguments || body->results.count != results)
        NNS_PADDLE_REJECT(l, "expected a body to take %zu values and give %zu, not %zu and %zu",
                          arguments, results, body->arguments.count, body->results.count);
    else
        body->is_taken = true;
    return nns_builder_failed(l->b) ? NULL : body;
}

/* Builds a body that has been entered. It gives `condition`, if that is named, and the outputs. */
static const nns_net *finish_body(nns_paddle_lowering *l, const nns_paddle_block *body,
                                  const char *condition)
{
    nns_builder *b = l->b;
    for (size_t i = 0; i < body->ops.count && !nns_builder_failed(b); i++)
        nns_paddle_add_layer(b, l->program, body, i);
    nns_value_list results = {0};
    if (condition)
        NNS_SCRATCH_APPEND(b, &results, nns_paddle_value_of(l, condition));
    for (size_t i = 0; i < body->results.count; i++) {
        nns_value *result = nns_builder_find(b, body->results.items[i]);
        if (!result)
            NNS_PADDLE_REJECT(l, "its body gives '%s', which it cannot see",
                              body->results.items[i]);
        NNS_SCRATCH_APPEND(b, &results, result);
    }
    for (size_t i = result_count(l); i < l->output_count; i++)
        NNS_SCRATCH_APPEND(b, &results, nns_paddle_value_of(l, l->outputs[i].name));
    return nns_builder_leave(b, results.items, results.count);
}

static nns_value *branch(nns_paddle_lowering *l)
{
    static const nns_paddle_block nothing;
    bool has_else = l->op->is_positional;
    if (!has_else && !nns_paddle_flag(l, "is_scalar_condition", false)) {
        NNS_PADDLE_REFUSE(l, "a condition that is no scalar");
        return NULL;
    }
    const nns_net *nets[2];
    for (size_t i = 0; i < NNS_COUNT(nets); i++) {
        const nns_paddle_block *body =
            i && !has_else ? &nothing : take_body(l, i, 0, result_count(l));
        if (!body)
            return NULL;
        nns_builder_enter(l->b);
        nets[i] = finish_body(l, body, NULL);
    }
    nns_value *condition = nns_paddle_input(l, "Cond");
    return nns_paddle_give(l, nns_builder_emit_if(l->b, condition, nets[0], nets[1]),
                           l->output_count);
}

/* Joins the two halves that ProgramDesc makes of a branch. */
static nns_value *select_input(nns_paddle_lowering *l)
{
    nns_value_list choices = nns_paddle_inputs(l, "X");
    const nns_net *nets[2];
    if (choices.count != NNS_COUNT(nets)) {
        NNS_PADDLE_REFUSE(l, "a choice among %zu", choices.count);
        return NULL;
    }
    for (size_t i = 0; i < NNS_COUNT(nets); i++) {
        nns_builder_enter(l->b);
        nets[i] = nns_builder_leave(l->b, &choices.items[i], 1);
    }
    return nns_paddle_give(
        l, nns_builder_emit_if(l->b, nns_paddle_input(l, "Mask"), nets[1], nets[0]), 1);
}

static nns_value *loop(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    size_t passed = result_count(l);
    nns_value_list initial = nns_paddle_inputs(l, "Initial"), arguments = {0};
    if (initial.count != passed)
        NNS_PADDLE_REJECT(l, "it starts with %zu values and ends with %zu", initial.count, passed);
    const nns_paddle_block *body = take_body(l, 0, passed, passed + l->op->is_positional);
    if (!body)
        return NULL;
    for (size_t i = passed; i < l->output_count; i++)
        NNS_SCRATCH_APPEND(b, &initial, nns_paddle_value_of(l, l->outputs[i].name));
    nns_loop_draft draft = {
        .condition = nns_paddle_input(l, "Condition"),
        .initial = initial.items,
        .carried_count = l->output_count,
    };

    nns_builder_enter(b);
    for (size_t i = 0; i < l->output_count; i++) {
        nns_tensor_info argument =
            i < passed ? nns_paddle_describe(l->program, body->arguments.items[i]) : l->outputs[i];
        NNS_SCRATCH_APPEND(b, &arguments, nns_builder_add_argument(b, &argument));
    }
    const char *condition = nns_paddle_find_slot(&l->op->inputs, "Condition").items[0];
    draft.body = finish_body(l, body, l->op->is_positional ? NULL : condition);
    draft.body_carried = arguments.items;
    return nns_paddle_give(l, nns_builder_emit_loop(b, &draft), l->output_count);
}

const nns_paddle_rule nns_paddle_control_rules[] = {
    {"if", branch, NNS_PADDLE_HAS_BODY, {"Cond"}, "*Results *Out"},
    {"conditional_block", branch, NNS_PADDLE_HAS_BODY, {"Cond", "*Input"}, "+Out"},
    {"select_input", select_input, 0, {"+X", "Mask"}, "Out"},
    {"while", loop, NNS_PADDLE_HAS_BODY, {"Condition", "*X", "*Initial"}, "*Results *Out"},
    {0},
};
