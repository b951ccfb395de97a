/* Turns each operator of a subgraph into a layer: by its rule, or else as a placeholder. */
#include "formats/tflite/state.h"

#include <string.h>

/* What an operator costs of the model's allowance, beside its operands. */
#define OPERATOR_WORK 16

/* So that a message keeps room for its cause. */
#define MOST_OPERATORS_NAMED 4

static void spend(nns_tflite_loader *loader, size_t work)
{
    loader->work_left -= (int64_t)work;
    if (loader->work_left < 0)
        NNS_BUILDER_FAIL(loader->b, NNS_BAD_MODEL, "calls of subgraphs make the model too large");
}

/* ---- Tensors ---- */

/* The layer table outlives the parsed file, so a tensor's quantization moves when it is first used.
 */
static const nns_tensor_info *describe(nns_builder *b, nns_tflite_tensor *tensor)
{
    const nns_quantization *q = tensor->info.quantization;
    if (!q || tensor->is_described || nns_builder_failed(b))
        return &tensor->info;
    nns_quantization kept = *q;
    kept.scales = nns_region_copy(b->region, q->scales, q->count * sizeof(float), b->err);
    kept.zero_points =
        nns_region_copy(b->region, q->zero_points, q->count * sizeof(int64_t), b->err);
    const nns_quantization *copy = nns_region_copy(b->region, &kept, sizeof kept, b->err);
    tensor->info.quantization = nns_builder_failed(b) ? q : copy;
    tensor->is_described = true;
    return &tensor->info;
}

static bool is_stored(const nns_tflite_tensor *tensor)
{
    return nns_shape_is_concrete(&tensor->shape) &&
           (tensor->data || tensor->sparsity.position || !nns_shape_count(&tensor->shape));
}

void nns_tflite_spend_on_weight(nns_tflite_loader *loader, const nns_tflite_tensor *tensor)
{
    size_t bytes;
    if (nns_builder_failed(loader->b) ||
        nns_shape_size(&tensor->shape, tensor->info.dtype, NULL, &bytes, loader->b->err) != NNS_OK)
        return;
    loader->weight_bytes_left -= (int64_t)bytes;
    if (loader->weight_bytes_left < 0)
        NNS_BUILDER_FAIL(loader->b, NNS_BAD_MODEL,
                         "tensor '%s' makes the weights far larger than the file",
                         tensor->info.name);
}

static nns_value *add_weight(nns_tflite_loader *loader, const nns_tflite_tensor *tensor)
{
    nns_builder *b = loader->b;
    nns_tensor_info stored = tensor->info;
    stored.shape = tensor->shape;
    nns_tflite_spend_on_weight(loader, tensor);
    nns_value *weight = nns_builder_add_weight(b, &stored);
    if (weight)
        nns_tflite_read_elements(&loader->model, tensor, weight->constant.data, b->err);
    return weight;
}

/* NULL for a constant that the engine cannot hold, and on failure. */
static nns_value *read_tensor(nns_tflite_loader *loader, nns_tflite_frame *frame, int32_t index)
{
    const nns_tflite_tensor *tensor = &frame->subgraph->tensors[index];
    nns_value **value = &frame->values[index];
    if (*value || tensor->foreign || nns_builder_failed(loader->b))
        return *value;
    if (is_stored(tensor))
        *value = add_weight(loader, tensor);
    else if (!tensor->is_variable)
        NNS_BUILDER_FAIL(loader->b, NNS_BAD_MODEL, "tensor '%s' is no input, constant or result",
                         tensor->info.name);
    return *value;
}

/* Tools that shrink a model take away the data of an initializer that is all real 0. */
static void refill_if_emptied(nns_tflite_loader *loader, nns_tflite_frame *frame, int32_t index)
{
    const nns_tflite_tensor *tensor = &frame->subgraph->tensors[index];
    if (!frame->values[index] && !tensor->foreign && !tensor->is_variable && !is_stored(tensor) &&
        nns_shape_is_concrete(&tensor->shape))
        frame->values[index] = nns_tflite_real_zeros(loader, tensor);
}

static nns_value *read_operand(nns_tflite_loader *loader, nns_tflite_frame *frame, int32_t index)
{
    nns_value **held = nns_tflite_variable_of(loader, &frame->subgraph->tensors[index]);
    return held ? *held : read_tensor(loader, frame, index);
}

/* For a tensor whose name has just been bound. */
static void note_written(nns_tflite_loader *loader, const nns_tflite_frame *frame, int32_t index)
{
    const nns_tflite_tensor *tensor = &frame->subgraph->tensors[index];
    nns_value **held = nns_tflite_variable_of(loader, tensor);
    frame->values[index] = nns_builder_find(loader->b, tensor->info.name);
    if (held)
        *held = frame->values[index];
}

/* ---- Operators ---- */

static nns_tflite_domain domain_of(const nns_tflite_lowering *l)
{
    bool takes_quantized = false, takes_float = false;
    for (size_t i = 0; i < l->output_count; i++) {
        const nns_tflite_tensor *output = nns_tflite_output_tensor(l, i);
        if (output && nns_tflite_is_quantized(output))
            return NNS_TFLITE_QUANTIZED;
    }
    for (size_t i = 0; i < l->input_count; i++) {
        const nns_tflite_tensor *input = nns_tflite_input_tensor(l, i);
        takes_quantized |= input && nns_tflite_is_quantized(input);
        takes_float |= input && nns_dtype_is_float(input->info.dtype);
    }
    return takes_quantized && !takes_float ? NNS_TFLITE_QUANTIZED : NNS_TFLITE_PLAIN;
}

static const nns_tflite_rule *choose_rule(nns_tflite_lowering *l)
{
    int builtin = l->op->code->builtin;
    l->domain = domain_of(l);
    bool is_plain = l->domain == NNS_TFLITE_PLAIN;
    const nns_tflite_rule *rule = nns_tflite_find_rule(builtin, l->domain);
    if (rule)
        return rule;
    l->domain = NNS_TFLITE_ANY;
    rule = nns_tflite_find_rule(builtin, l->domain);
    if (!rule && nns_tflite_find_rule(builtin, is_plain ? NNS_TFLITE_QUANTIZED : NNS_TFLITE_PLAIN))
        NNS_TFLITE_REFUSE(l, is_plain ? "tensors that are not quantized" : "quantized tensors");
    return rule;
}

static void list_operands(nns_tflite_lowering *l, nns_tflite_indices indices, nns_info_list *list)
{
    for (size_t i = 0; i < indices.count; i++) {
        nns_tflite_tensor *tensor =
            indices.items[i] == NNS_NONE ? NULL : &l->frame->subgraph->tensors[indices.items[i]];
        nns_tensor_info info = tensor ? *describe(l->b, tensor) : (nns_tensor_info){0};
        NNS_SCRATCH_APPEND(l->b, list, info);
        if (tensor && tensor->foreign)
            NNS_TFLITE_REFUSE(l, "%s", tensor->foreign);
    }
}

static nns_dtype type_of_letter(const nns_tflite_lowering *l, char letter)
{
    if (letter == 'b' || letter == 'f')
        return letter == 'b' ? NNS_BOOL : NNS_FP32;
    return letter == '*' ? NNS_DTYPE_UNKNOWN : nns_tflite_input_type(l, (size_t)(letter - '0'));
}

static void check_operands(nns_tflite_lowering *l, const nns_tflite_rule *rule)
{
    if (l->input_count > (size_t)rule->max_inputs)
        NNS_TFLITE_REJECT(l, "it takes at most %d inputs, not %zu", rule->max_inputs,
                          l->input_count);
    for (size_t i = 0; i < (size_t)rule->min_inputs; i++)
        if (!nns_tflite_input_tensor(l, i))
            NNS_TFLITE_REJECT(l, "it lacks its input %zu", i);
    size_t letters = strcspn(rule->outputs, "+"), least = letters - (rule->outputs[letters] != 0);
    if (l->output_count < least || (l->output_count > letters && least == letters))
        NNS_TFLITE_REJECT(l, "expected %zu outputs, but it has %zu", least, l->output_count);
    for (size_t i = 0; i < l->output_count && !nns_tflite_stopped(l); i++) {
        nns_dtype declared = nns_tflite_output_type(l, i);
        nns_dtype given = type_of_letter(l, rule->outputs[i < letters ? i : letters - 1]);
        if (!declared)
            NNS_TFLITE_REJECT(l, "it lacks its output %zu", i);
        else if (given && given != declared)
            NNS_TFLITE_REFUSE(l, "an output of type %s, where it gives %s",
                              nns_dtype_name(declared), nns_dtype_name(given));
    }
}

static void lower(nns_tflite_lowering *l, const nns_tflite_rule *rule)
{
    if (!nns_tflite_stopped(l))
        check_operands(l, rule);
    if (nns_tflite_stopped(l))
        return;
    l->variant = rule->variant;
    l->results[0] = rule->lower(l);
    for (size_t i = 0; i < l->output_count; i++)
        if (!l->results[i])
            NNS_TFLITE_REFUSE(l, "its output %zu", i);
}

static void add_layer(nns_tflite_loader *loader, nns_tflite_frame *frame,
                      const nns_tflite_operator *op)
{
    nns_builder *b = loader->b;
    nns_tflite_lowering l = {
        b, loader, frame, op, .input_count = op->inputs.count, .output_count = op->outputs.count};
    spend(loader, OPERATOR_WORK + l.input_count + l.output_count);
    l.inputs = NNS_SCRATCH_NEW(b, nns_value *, l.input_count);
    l.results = NNS_SCRATCH_NEW(b, nns_value *, l.output_count + 1);
    if (!l.inputs || !l.results)
        return;
    nns_layer_draft draft = {.type = op->code->name};
    const nns_tflite_rule *rule = choose_rule(&l);
    list_operands(&l, op->inputs, &draft.inputs);
    list_operands(&l, op->outputs, &draft.outputs);
    if (op->code->builtin == NNS_TFLITE_ASSIGN_VARIABLE && l.input_count > 1 &&
        op->inputs.items[1] != NNS_NONE)
        refill_if_emptied(loader, frame, op->inputs.items[1]);
    for (size_t i = 0; i < l.input_count; i++)
        if (op->inputs.items[i] != NNS_NONE)
            l.inputs[i] = read_operand(loader, frame, op->inputs.items[i]);
    for (size_t i = 0; i < op->option_count; i++) {
        spend(loader, op->options[i].count);
        NNS_SCRATCH_APPEND(b, &draft.attributes, op->options[i]);
    }
    if (rule)
        lower(&l, rule);
    if (l.refusal) {
        spend(loader, loader->variables.count);
        nns_tflite_forget_emitted(loader);
    }
    draft.results = rule && !l.refusal ? l.results : NULL;
    draft.unsupported_reason = l.refusal;
    nns_builder_add_layer(b, &draft);
    for (size_t i = 0; i < l.output_count && !nns_builder_failed(b); i++)
        if (op->outputs.items[i] != NNS_NONE)
            note_written(loader, frame, op->outputs.items[i]);
}

/* ---- Subgraphs ---- */

static void bind_inputs(nns_tflite_loader *loader, const nns_tflite_frame *frame,
                        nns_value *const *arguments)
{
    nns_builder *b = loader->b;
    const nns_tflite_subgraph *subgraph = frame->subgraph;
    for (size_t i = 0; i < subgraph->inputs.count && !nns_builder_failed(b); i++) {
        int32_t index = subgraph->inputs.items[i];
        const nns_tensor_info *declared = describe(b, &subgraph->tensors[index]);
        if (arguments)
            nns_builder_commit(b, declared, arguments[i]);
        else if (!frame->values[index])
            nns_builder_add_input(b, declared);
        note_written(loader, frame, index);
    }
}

static nns_value **read_outputs(nns_tflite_loader *loader, nns_tflite_frame *frame)
{
    nns_builder *b = loader->b;
    const nns_tflite_subgraph *subgraph = frame->subgraph;
    nns_value **outputs = NNS_SCRATCH_NEW(b, nns_value *, subgraph->outputs.count);
    for (size_t i = 0; outputs && i < subgraph->outputs.count; i++) {
        nns_tflite_tensor *tensor = &subgraph->tensors[subgraph->outputs.items[i]];
        const char *name = describe(b, tensor)->name;
        outputs[i] = read_tensor(loader, frame, subgraph->outputs.items[i]);
        if (!outputs[i])
            NNS_BUILDER_FAIL(b, NNS_UNSUPPORTED, "the output '%s' needs %s", name,
                             tensor->foreign ? tensor->foreign : "a variable tensor as an output");
    }
    return nns_builder_failed(b) ? NULL : outputs;
}

nns_value **nns_tflite_add_subgraph(nns_tflite_loader *loader, const nns_tflite_subgraph *subgraph,
                                    nns_value *const *arguments)
{
    nns_builder *b = loader->b;
    if (nns_builder_failed(b))
        return NULL;
    ptrdiff_t number = subgraph - loader->model.subgraphs;
    if (loader->is_open[number])
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "subgraph %td calls itself", number);
    spend(loader, OPERATOR_WORK + subgraph->tensor_count + subgraph->inputs.count +
                      subgraph->outputs.count + loader->variables.count);
    nns_tflite_frame frame = {subgraph, NNS_SCRATCH_NEW(b, nns_value *, subgraph->tensor_count)};
    if (!frame.values)
        return NULL;
    loader->is_open[number] = true;
    loader->depth++;
    bind_inputs(loader, &frame, arguments);
    for (size_t i = 0; i < subgraph->operator_count && !nns_builder_failed(b); i++) {
        add_layer(loader, &frame, &subgraph->operators[i]);
        if (nns_builder_failed(b) && loader->depth <= MOST_OPERATORS_NAMED)
            nns_fail_within(b->err, "operator %zu (%s)", i, subgraph->operators[i].code->name);
    }
    loader->depth--;
    loader->is_open[number] = false;
    return read_outputs(loader, &frame);
}
