/* What the file says of its tensors and operators. */
#include "requantize/draft.h"

nns_operand *nns_operand_at(const nns_draft_subgraph *subgraph, nns_tflite_indices indices,
                            size_t position)
{
    int index = nns_tflite_index_at(indices, position);
    return index == NNS_NONE ? NULL : &subgraph->operands[index];
}

nns_operand *nns_operand_of(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op,
                            size_t position)
{
    return position < op->inputs.count
               ? nns_operand_at(subgraph, op->inputs, position)
               : nns_operand_at(subgraph, op->outputs, position - op->inputs.count);
}

bool nns_operand_is_narrow(const nns_draft *draft, const nns_operand *operand)
{
    const nns_tflite_tensor *tensor = operand->file;
    return tensor->info.dtype == NNS_INT8 || tensor->info.dtype == NNS_UINT8 ||
           (draft->target == NNS_FP32 && nns_tflite_is_quantized(tensor));
}

nns_draft_subgraph *nns_operator_callee(const nns_draft *draft, const nns_tflite_operator *op,
                                        size_t which)
{
    if (op->code->builtin != NNS_TFLITE_IF && op->code->builtin != NNS_TFLITE_WHILE)
        return NULL;
    uint64_t index = (uint64_t)*op->options[which].integers;
    return index < draft->model->subgraph_count ? &draft->subgraphs[index] : NULL;
}

bool nns_operator_is_affected(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op)
{
    int builtin = op->code->builtin;
    /* These hand even a constant on, to where it is an activation. */
    bool hands_on = builtin == NNS_TFLITE_IF || builtin == NNS_TFLITE_WHILE ||
                    builtin == NNS_TFLITE_ASSIGN_VARIABLE || builtin == NNS_TFLITE_CALL ||
                    builtin >= NNS_TFLITE_STABLEHLO_LOGISTIC;
    for (size_t i = 0; i < nns_operand_count(op); i++) {
        const nns_operand *operand = nns_operand_of(subgraph, op, i);
        if (operand && operand->is_widened)
            return true;
        if (operand && hands_on && operand->meaning &&
            (nns_operand_is_narrow(subgraph->draft, operand) ||
             operand->file->type == NNS_TFLITE_RESOURCE))
            return true;
    }
    return false;
}

bool nns_operator_is_folded(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op)
{
    const nns_operand *output = nns_operand_at(subgraph, op->outputs, 0);
    return op->code->builtin == NNS_TFLITE_DENSIFY && output && output->constant;
}

static void find_densified(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op)
{
    const nns_operand *sparse = nns_operand_at(subgraph, op->inputs, 0);
    nns_operand *dense = nns_operand_at(subgraph, op->outputs, 0);
    if (sparse && dense && sparse->file->data && !sparse->file->foreign &&
        nns_tflite_is_quantized(dense->file) &&
        sparse->file->info.dtype == dense->file->info.dtype &&
        nns_shape_equal(&sparse->file->shape, &dense->file->shape))
        dense->constant = sparse->file;
}

/* Tools that shrink a model take away the data of an initialiser that is all real 0. */
static void find_emptied(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op)
{
    nns_operand *value = nns_operand_at(subgraph, op->inputs, 1);
    if (value && !value->constant && !value->is_written && !value->is_input &&
        !value->file->is_variable && !value->file->foreign &&
        nns_shape_is_concrete(&value->file->shape))
        value->constant = value->file;
}

static nns_status begin_subgraph(nns_draft_subgraph *subgraph)
{
    nns_draft *draft = subgraph->draft;
    const nns_tflite_subgraph *file = subgraph->file;
    subgraph->operands = NNS_NEW(draft->region, nns_operand, file->tensor_count, draft->err);
    NNS_NEED(subgraph->operands, draft->err);
    for (size_t i = 0; i < file->tensor_count; i++) {
        const nns_tflite_tensor *tensor = &file->tensors[i];
        subgraph->operands[i] =
            (nns_operand){.file = tensor,
                          .index = (int)i,
                          .constant = tensor->data && !tensor->is_variable ? tensor : NULL,
                          .meaning = tensor->info.quantization,
                          .copy = NNS_NONE};
        NNS_TRY(NNS_APPEND(draft->region, &subgraph->tensors, draft->err,
                           (nns_draft_tensor){.origin = tensor}));
    }
    for (size_t i = 0; i < file->inputs.count; i++)
        nns_operand_at(subgraph, file->inputs, i)->is_input = true;
    for (size_t i = 0; i < file->outputs.count; i++)
        nns_operand_at(subgraph, file->outputs, i)->is_output = true;

    for (size_t i = 0; i < file->operator_count; i++) {
        const nns_tflite_operator *op = &file->operators[i];
        if (op->code->builtin == NNS_TFLITE_DENSIFY)
            find_densified(subgraph, op);
        if (op->code->builtin == NNS_TFLITE_ASSIGN_VARIABLE)
            find_emptied(subgraph, op);
        for (size_t k = 0; k < op->outputs.count; k++)
            if (op->outputs.items[k] != NNS_NONE)
                subgraph->operands[op->outputs.items[k]].is_written = true;
    }
    return NNS_OK;
}

nns_status nns_draft_begin(nns_draft *draft)
{
    size_t count = draft->model->subgraph_count;
    draft->subgraphs = NNS_NEW(draft->region, nns_draft_subgraph, count, draft->err);
    NNS_NEED(draft->subgraphs, draft->err);
    for (size_t i = 0; i < count; i++) {
        draft->subgraphs[i] = (nns_draft_subgraph){draft, .file = &draft->model->subgraphs[i]};
        NNS_TRY(begin_subgraph(&draft->subgraphs[i]));
    }
    return NNS_OK;
}
