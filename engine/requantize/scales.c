/* Chooses each activation's int16 scale, after grouping those that must share one. */
#include "requantize/draft.h"

#include <float.h>
#include <math.h>

static nns_operand *group_of(nns_operand *operand)
{
    while (operand->parent) {
        nns_operand *parent = operand->parent;
        if (parent->parent)
            operand->parent = parent->parent;
        operand = parent;
    }
    return operand;
}

/* A variable's handle stands for its contents. */
static bool takes_part(const nns_draft *draft, const nns_operand *operand)
{
    return operand &&
           (nns_operand_is_narrow(draft, operand) || operand->file->type == NNS_TFLITE_RESOURCE);
}

/* Each user of a constant may have its own copy, so that it need not tie their scales together. */
static bool has_one_form(const nns_operand *operand)
{
    return !operand->constant || operand->is_output;
}

/* What the far end of the 8-bit range stands for, or a step more. */
static double reach_of(const nns_tflite_tensor *tensor)
{
    const nns_quantization *q = tensor->info.quantization;
    int64_t middle = tensor->info.dtype == NNS_UINT8 ? 128 : 0;
    double reach = 0;
    for (size_t i = 0; i < q->count; i++)
        reach = fmax(reach, q->scales[i] * (128 + fabs((double)(q->zero_points[i] - middle))));
    return reach;
}

static void tie(const nns_draft *draft, nns_operand *anchor, nns_operand *other)
{
    if (!takes_part(draft, anchor) || !takes_part(draft, other) || !has_one_form(anchor))
        return;
    nns_operand *root = group_of(anchor), *joining = group_of(other);
    if (root == joining)
        return;
    root->reach = fmax(root->reach, joining->reach);
    root->has_unit_member |= joining->has_unit_member;
    /* What is computed says better than a constant what integers without a scale mean. */
    if (!root->group_meaning || (has_one_form(other) && !root->meaning && joining->meaning))
        root->group_meaning = joining->group_meaning;
    if (has_one_form(other))
        joining->parent = root;
}

nns_operand *nns_operator_anchor(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op,
                                 const nns_requantize_rule *rule)
{
    for (size_t i = 0; rule->traits & NNS_RULE_ONE_SCALE && i < nns_operand_count(op); i++) {
        nns_operand *operand = nns_operand_of(subgraph, op, i);
        if (takes_part(subgraph->draft, operand) && has_one_form(operand) &&
            (i >= op->inputs.count || nns_role_of(rule, i) == NNS_ROLE_ACTIVATION))
            return operand;
    }
    return NULL;
}

static void tie_lists(const nns_draft_subgraph *a, nns_tflite_indices in_a,
                      const nns_draft_subgraph *b, nns_tflite_indices in_b, size_t skipped_in_b)
{
    for (size_t i = 0; i < in_a.count && i + skipped_in_b < in_b.count; i++)
        tie(a->draft, nns_operand_at(a, in_a, i), nns_operand_at(b, in_b, i + skipped_in_b));
}

static void tie_boundaries(const nns_draft_subgraph *caller, const nns_tflite_operator *op)
{
    bool is_if = op->code->builtin == NNS_TFLITE_IF;
    for (size_t which = 0; which < 2; which++) {
        const nns_draft_subgraph *callee = nns_operator_callee(caller->draft, op, which);
        if (!callee)
            continue;
        tie_lists(callee, callee->file->inputs, caller, op->inputs, is_if);
        if (!is_if)
            tie_lists(callee, callee->file->inputs, caller, op->outputs, 0);
        if (is_if || which == 1)
            tie_lists(caller, op->outputs, callee, callee->file->outputs, 0);
    }
}

typedef struct variables {
    nns_names by_name;
    NNS_LIST(nns_operand *) handles;
} variables;

static nns_status tie_handle(nns_draft *draft, const nns_tflite_operator *op, nns_operand *handle,
                             variables *known)
{
    const char *key = nns_tflite_variable_key(op, draft->region, draft->err);
    NNS_NEED(key, draft->err);
    int found = nns_names_get(&known->by_name, key);
    if (known->handles.items && found != NNS_NONE) {
        tie(draft, known->handles.items[found], handle);
        return NNS_OK;
    }
    NNS_TRY(
        nns_names_set(&known->by_name, draft->region, key, (int)known->handles.count, draft->err));
    return NNS_APPEND(draft->region, &known->handles, draft->err, handle);
}

/* An operator writes its state in place, so no conversion can stand between them. */
static void tie_state(nns_draft_subgraph *subgraph, const nns_tflite_operator *op,
                      const nns_requantize_rule *rule)
{
    for (size_t i = 0; i < op->inputs.count; i++) {
        nns_operand *state = nns_operand_at(subgraph, op->inputs, i);
        if (!state || !state->meaning || nns_role_of(rule, i) != NNS_ROLE_STATE)
            continue;
        if (rule->treatment == NNS_TREATED_AS_INT16)
            tie(subgraph->draft, nns_operand_at(subgraph, op->outputs, 0), state);
        else if (nns_operator_is_affected(subgraph, op))
            state->wide = NNS_FLOAT_FORM;
    }
}

static void tie_operands(nns_draft_subgraph *subgraph, const nns_tflite_operator *op,
                         const nns_requantize_rule *rule)
{
    const nns_draft *draft = subgraph->draft;
    nns_operand *anchor = nns_operator_anchor(subgraph, op, rule);
    for (size_t i = 0; anchor && i < nns_operand_count(op); i++)
        if (i >= op->inputs.count || nns_role_of(rule, i) == NNS_ROLE_ACTIVATION)
            tie(draft, anchor, nns_operand_of(subgraph, op, i));
    tie_boundaries(subgraph, op);
    tie_state(subgraph, op, rule);

    nns_operand *input = nns_operand_at(subgraph, op->inputs, 0);
    nns_operand *output = nns_operand_at(subgraph, op->outputs, 0);
    if (!input || !input->meaning || !output || !output->meaning || output->constant)
        return;
    bool quantizes = op->code->builtin == NNS_TFLITE_QUANTIZE;
    if (rule->traits & NNS_RULE_UNIT_OUTPUT && nns_operand_is_narrow(draft, input)) {
        group_of(output)->has_unit_member = true;
        output->is_widened = true; /* also from the int16 that an int8 SOFTMAX may give */
    }
    /* Between int8 and uint8 there is nothing left to round. */
    if (quantizes && input->meaning->count == 1 && output->meaning->count == 1 &&
        reach_of(input->file) == reach_of(output->file))
        tie(draft, input, output);
    if (quantizes && draft->target == NNS_FP32)
        output->is_widened = true;
}

static void measure_operands(nns_draft_subgraph *subgraph)
{
    for (size_t i = 0; i < subgraph->file->tensor_count; i++) {
        nns_operand *operand = &subgraph->operands[i];
        if (!operand->meaning || !operand->file->is_used ||
            !nns_operand_is_narrow(subgraph->draft, operand))
            continue;
        operand->group_meaning = operand->meaning;
        operand->reach = reach_of(operand->file);
        operand->is_widened = !operand->constant;
    }
}

static nns_form wide_form(const nns_draft *draft, const nns_operand *group)
{
    if (draft->target == NNS_FP32)
        return NNS_FLOAT_FORM;
    if (group->has_unit_member && group->reach <= 1)
        return (nns_form){NNS_INT16, .scale = NNS_UNIT_SCALE};
    return (nns_form){NNS_INT16, .scale = (float)fmax(group->reach / INT16_MAX, FLT_MIN)};
}

static void choose_forms(nns_draft_subgraph *subgraph)
{
    nns_draft *draft = subgraph->draft;
    for (size_t i = 0; i < subgraph->file->tensor_count; i++) {
        nns_operand *operand = &subgraph->operands[i], *group = group_of(operand);
        if (!operand->meaning && takes_part(draft, operand))
            operand->meaning = group->group_meaning;
        if (!operand->meaning)
            continue;
        bool is_handle = operand->file->type == NNS_TFLITE_RESOURCE;
        operand->is_widened |=
            !is_handle && !operand->constant && (operand->wide.dtype || group->group_meaning);
        if (!operand->wide.dtype)
            operand->wide = wide_form(draft, group);
        draft->counts.activations += operand->is_widened;
        draft->counts.variables += is_handle && !group->is_group_counted;
        group->is_group_counted |= is_handle;
    }
}

nns_status nns_draft_choose_scales(nns_draft *draft)
{
    size_t count = draft->model->subgraph_count;
    variables known = {0};
    for (size_t i = 0; i < count; i++)
        measure_operands(&draft->subgraphs[i]);
    for (size_t i = 0; i < count; i++) {
        nns_draft_subgraph *subgraph = &draft->subgraphs[i];
        for (size_t k = 0; k < subgraph->file->operator_count; k++) {
            const nns_tflite_operator *op = &subgraph->file->operators[k];
            const nns_requantize_rule *rule = nns_requantize_rule_of(subgraph->file, op);
            if (rule)
                tie_operands(subgraph, op, rule);
            else if (op->code->builtin == NNS_TFLITE_VAR_HANDLE)
                NNS_TRY(tie_handle(draft, op, nns_operand_at(subgraph, op->outputs, 0), &known));
        }
    }
    for (size_t i = 0; i < count; i++)
        choose_forms(&draft->subgraphs[i]);
    return NNS_OK;
}
