/* Finds everything that cannot be converted, before anything is. */
#include "requantize/draft.h"

/* A name is shown once for each of its uses, and the file chooses how long it is. */
#define NAME "%.300s"

/* NULL if nothing is wrong with it. */
static const char *fault_of(const nns_draft *draft, const nns_operand *operand, nns_role role)
{
    const nns_tflite_tensor *tensor = operand->file;
    if (tensor->foreign)
        return "is of a kind that is not supported";
    if (operand->is_widened && operand->meaning->count > 1)
        return "is an activation with a scale for each channel";
    if (role == NNS_ROLE_WEIGHTS && tensor->info.dtype == NNS_UINT8 && operand->constant)
        return "holds uint8 weights, which int16 kernels do not take";
    if (role == NNS_ROLE_WEIGHTS && !operand->meaning)
        return "holds weights without a scale";
    if (role == NNS_ROLE_BIAS && !operand->constant && !nns_dtype_is_float(tensor->info.dtype))
        return "is a bias that is not constant";
    if (role == NNS_ROLE_STATE && (operand->constant || tensor->data))
        return "is a state with data";
    if (role == NNS_ROLE_ACTIVATION && !operand->meaning && nns_operand_is_narrow(draft, operand))
        return "has no scale";
    return NULL;
}

static nns_status add_obstacle(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op,
                               const nns_operand *operand, const char *reason)
{
    nns_draft *draft = subgraph->draft;
    const char *text = nns_region_format(
        draft->region, draft->err, NAME " (operator %td of subgraph %td): %s" NAME "%s%s",
        op->code->name, op - subgraph->file->operators, subgraph - draft->subgraphs,
        operand ? "'" : "", operand ? operand->file->info.name : "", operand ? "' " : "", reason);
    NNS_NEED(text, draft->err);
    return NNS_APPEND(draft->region, &draft->obstacles, draft->err, text);
}

static nns_status check_operator(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op)
{
    if (op->code->builtin == NNS_TFLITE_CUSTOM)
        return add_obstacle(subgraph, op, NULL, "it is a custom operator");
    if (!nns_operator_is_affected(subgraph, op))
        return NNS_OK;
    const nns_requantize_rule *rule = nns_requantize_rule_of(subgraph->file, op);
    if (!rule)
        return add_obstacle(subgraph, op, NULL, "there is no conversion for this operator");
    /* What moves from one tensor to another means there what it meant here. */
    bool only_moves = rule->traits & (NNS_RULE_ONE_SCALE | NNS_RULE_RELAYS);
    for (size_t i = 0; i < nns_operand_count(op); i++) {
        const nns_operand *operand = nns_operand_of(subgraph, op, i);
        nns_role role = i < op->inputs.count ? nns_role_of(rule, i) : NNS_ROLE_ACTIVATION;
        if (only_moves || rule->treatment == NNS_TREATED_AS_INT8)
            role = NNS_ROLE_INTEGERS;
        const char *fault = operand ? fault_of(subgraph->draft, operand, role) : NULL;
        if (operand && operand->constant && i >= op->inputs.count)
            fault = "is a constant, and yet is written";
        if (fault)
            NNS_TRY(add_obstacle(subgraph, op, operand, fault));
    }
    return NNS_OK;
}

nns_status nns_draft_find_obstacles(nns_draft *draft)
{
    for (size_t i = 0; i < draft->model->subgraph_count; i++) {
        const nns_draft_subgraph *subgraph = &draft->subgraphs[i];
        for (size_t k = 0; k < subgraph->file->operator_count; k++)
            NNS_TRY(check_operator(subgraph, &subgraph->file->operators[k]));
    }
    return NNS_OK;
}
