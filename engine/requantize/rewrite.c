/* Rewrites each operator for the forms that its operands now have. */
#include "requantize/draft.h"

#include "base/integers.h"

#include <math.h>
#include <string.h>

#define FUSED "fused_activation_function"
#define LSTM_WEIGHTS_TO_BIAS 11 /* the distance between their operands */

/* From about this scale on, times beta, TFLite's int16 SOFTMAX overflows 32 bits. */
#define COARSEST_LOGITS 5

typedef struct rewriting {
    nns_draft *draft;
    nns_draft_subgraph *subgraph;
    const nns_tflite_operator *op;
    const nns_requantize_rule *rule;
    nns_treatment treatment;
    nns_operand *anchor;
    nns_draft_operator made;
    nns_attribute *options;
    int32_t *inputs, *outputs;
} rewriting;

static nns_operand *input_at(const rewriting *r, size_t position)
{
    return nns_operand_at(r->subgraph, r->op->inputs, position);
}

static nns_operand *first_with_role(const rewriting *r, nns_role role)
{
    const char *found = strchr(r->rule->roles, (int)role);
    return found ? input_at(r, (size_t)(found - r->rule->roles)) : NULL;
}

/* ---- Options ---- */

/* Only an operator that has a table of options gets them changed. */
static const nns_attribute *find_option(const rewriting *r, const char *name)
{
    const nns_attribute *option = nns_tflite_find_option(r->op, name);
    if (!option || !r->op->options_table.position)
        return NULL;
    return r->options ? &r->options[option - r->op->options] : option;
}

static int64_t option_value(const rewriting *r, const char *name)
{
    const nns_attribute *option = find_option(r, name);
    return option ? *option->integers : 0;
}

static nns_status set_option(rewriting *r, const char *name, int64_t value)
{
    nns_draft *draft = r->draft;
    if (!find_option(r, name) || option_value(r, name) == value)
        return NNS_OK;
    if (!r->options)
        r->made.options = r->options = nns_region_copy(
            draft->region, r->op->options, r->op->option_count * sizeof *r->options, draft->err);
    NNS_NEED(r->options, draft->err);
    nns_attribute *option = &r->options[find_option(r, name) - r->options];
    option->integers = nns_region_copy(draft->region, &value, sizeof value, draft->err);
    NNS_NEED(option->integers, draft->err);
    return NNS_OK;
}

static nns_status adapt_options(rewriting *r)
{
    int builtin = r->op->code->builtin;
    /* Unset, it is the type that goes with the activations, and older runtimes load the model. */
    NNS_TRY(set_option(r, "quantized_bias_type", 0));
    if (builtin == NNS_TFLITE_SVDF) /* its integer kernel applies none, whatever it is told */
        NNS_TRY(set_option(r, FUSED, NNS_TFLITE_FUSED_NONE));
    if (r->treatment == NNS_TREATED_AS_INT16) {
        r->made.version = (int)nns_max(r->made.version, r->rule->version);
        /* Scales that happen to be powers of two would choose a kernel that takes only some. */
        return set_option(r, "pot_scale_int16", false);
    }
    r->made.drops_intermediates = r->treatment == NNS_TREATED_AS_FLOAT;
    if (r->draft->target == NNS_FP32 &&
        (builtin == NNS_TFLITE_QUANTIZE || builtin == NNS_TFLITE_DEQUANTIZE))
        r->made = (nns_draft_operator){NULL, NNS_TFLITE_CAST, .version = 1};
    return NNS_OK;
}

/* ---- Inputs ---- */

static bool is_symmetric_constant(const nns_operand *weights)
{
    for (size_t i = 0; i < weights->meaning->count; i++)
        if (weights->meaning->zero_points[i])
            return false;
    return weights->constant && weights->file->info.dtype == NNS_INT8;
}

static nns_treatment choose_treatment(const rewriting *r)
{
    if (r->rule->treatment != NNS_TREATED_AS_INT16)
        return r->rule->treatment;
    if (r->draft->target == NNS_FP32)
        return NNS_TREATED_AS_FLOAT;
    const nns_operand *input = first_with_role(r, NNS_ROLE_ACTIVATION);
    if (r->op->code->builtin == NNS_TFLITE_SOFTMAX && input &&
        input->wide.scale * *nns_tflite_find_option(r->op, "beta")->reals >= COARSEST_LOGITS)
        return NNS_TREATED_AS_FLOAT;
    for (size_t i = 0; i < r->op->inputs.count; i++)
        if (input_at(r, i) && nns_role_of(r->rule, i) == NNS_ROLE_WEIGHTS &&
            !(input && input->meaning && is_symmetric_constant(input_at(r, i))))
            return NNS_TREATED_AS_FLOAT;
    return NNS_TREATED_AS_INT16;
}

/* The operand whose scale an input must have: its own, its operator's, or a subgraph's. */
static nns_operand *scale_giver(const rewriting *r, size_t position)
{
    const nns_draft_subgraph *callee = nns_operator_callee(r->draft, r->op, 0);
    nns_operand *giver = r->anchor;
    if (callee)
        giver = nns_operand_at(callee, callee->file->inputs,
                               position - (r->op->code->builtin == NNS_TFLITE_IF));
    return giver && giver->meaning ? giver : input_at(r, position);
}

static nns_status provide_activation(rewriting *r, size_t position, int32_t *index)
{
    nns_operand *operand = input_at(r, position);
    const nns_operand *giver = scale_giver(r, position);
    bool is_narrow = nns_operand_is_narrow(r->draft, operand);
    bool in_float = r->treatment == NNS_TREATED_AS_FLOAT;
    if (is_narrow && operand->constant && !operand->meaning)
        operand->meaning = giver->meaning;
    if (!operand->meaning || operand->file->type == NNS_TFLITE_RESOURCE)
        return nns_draft_provide_unchanged(r->subgraph, operand, index);

    if (in_float && operand->constant && is_narrow && giver != operand &&
        giver->wide.dtype == NNS_INT16) {
        /* It must round as what it is compared with does. */
        nns_held rounded = {.form = giver->wide}, real;
        NNS_TRY(nns_draft_provide(r->subgraph, operand, rounded.form, &rounded.index));
        NNS_TRY(nns_draft_add_temporary(r->subgraph, operand, NNS_FLOAT_FORM, &real));
        *index = real.index;
        return nns_draft_convert(r->subgraph, operand, rounded, real);
    }
    bool has_zero_point = !is_narrow && !operand->is_widened && operand->meaning->zero_points[0];
    if (in_float || (has_zero_point && r->op->code->builtin == NNS_TFLITE_QUANTIZE))
        return nns_draft_provide(r->subgraph, operand, NNS_FLOAT_FORM, index);
    if (is_narrow || operand->is_widened)
        return nns_draft_provide(r->subgraph, operand, giver->wide, index);
    return nns_draft_provide_unchanged(r->subgraph, operand, index);
}

static nns_status provide_bias(rewriting *r, size_t position, int32_t *index)
{
    int builtin = r->op->code->builtin;
    nns_bias_use use = {input_at(r, position), first_with_role(r, NNS_ROLE_ACTIVATION),
                        .weights = builtin == NNS_TFLITE_UNIDIRECTIONAL_SEQUENCE_LSTM
                                       ? input_at(r, position - LSTM_WEIGHTS_TO_BIAS)
                                       : first_with_role(r, NNS_ROLE_WEIGHTS)};
    bool in_float = r->treatment == NNS_TREATED_AS_FLOAT;
    if (!use.input || !use.input->meaning || !use.weights ||
        (use.bias ? nns_dtype_is_float(use.bias->file->info.dtype) : in_float))
        return use.bias ? nns_draft_provide_unchanged(r->subgraph, use.bias, index) : NNS_OK;

    const nns_shape *shape = &use.weights->file->shape;
    int axis = builtin == NNS_TFLITE_DEPTHWISE_CONV_2D ? shape->rank - 1 : 0;
    use.channels = shape->rank > 0 ? shape->dims[axis] : 1;
    bool is_wide = nns_operand_is_narrow(r->draft, use.input) || use.input->is_widened;
    use.input_form = is_wide ? use.input->wide : nns_form_in_file(use.input);
    if (in_float)
        use.input_form = NNS_FLOAT_FORM;
    const nns_operand *output = nns_operand_at(r->subgraph, r->op->outputs, 0);
    if (output && builtin != NNS_TFLITE_UNIDIRECTIONAL_SEQUENCE_LSTM)
        use.output_scale = output->home.scale;
    return nns_draft_provide_bias(r->subgraph, &use, index);
}

static nns_status provide_input(rewriting *r, size_t position, int32_t *index)
{
    nns_operand *operand = input_at(r, position);
    nns_role role = r->rule ? nns_role_of(r->rule, position) : NNS_ROLE_INTEGERS;
    *index = operand ? operand->index : NNS_NONE;
    if (role == NNS_ROLE_BIAS)
        return provide_bias(r, position, index);
    if (!operand || role == NNS_ROLE_STATE)
        return NNS_OK;
    if (role == NNS_ROLE_INTEGERS)
        return nns_draft_provide_unchanged(r->subgraph, operand, index);
    if (role == NNS_ROLE_WEIGHTS && r->treatment == NNS_TREATED_AS_INT16)
        return nns_draft_provide_weights(r->subgraph, operand, index);
    return provide_activation(r, position, index);
}

static nns_status provide_inputs(rewriting *r)
{
    size_t count = r->op->inputs.count;
    /* Without an int64 bias, TFLite's quick kernels add up in 32 bits, and overflow. */
    if (r->rule && r->treatment == NNS_TREATED_AS_INT16 && count + 1 == strlen(r->rule->roles) &&
        nns_role_of(r->rule, count) == NNS_ROLE_BIAS)
        count++;
    r->inputs = NNS_NEW(r->draft->region, int32_t, count, r->draft->err);
    NNS_NEED(r->inputs, r->draft->err);
    r->made.inputs = (nns_tflite_indices){r->inputs, count};
    for (size_t i = 0; i < count; i++)
        NNS_TRY(provide_input(r, i, &r->inputs[i]));
    return NNS_OK;
}

/* ---- Outputs ---- */

/* Whether its 8-bit range starts at real 0. */
static bool has_floor(const nns_operand *operand)
{
    nns_dtype dtype = operand->file->info.dtype;
    return operand->meaning && operand->meaning->count == 1 &&
           (dtype == NNS_INT8 || dtype == NNS_UINT8) &&
           operand->meaning->zero_points[0] == (dtype == NNS_INT8 ? INT8_MIN : 0);
}

static bool gives_no_negatives(const rewriting *r, const nns_requantize_rule *rule)
{
    int64_t fused = option_value(r, FUSED);
    if (fused == NNS_TFLITE_FUSED_RELU || fused == NNS_TFLITE_FUSED_RELU6)
        return true;
    if (!rule || !(rule->traits & NNS_RULE_KEEPS_SIGN))
        return rule && rule->traits & NNS_RULE_NEVER_NEGATIVE;
    for (size_t i = 0; i < r->op->inputs.count; i++) {
        const nns_operand *input = input_at(r, i);
        if (input && nns_role_of(rule, i) == NNS_ROLE_ACTIVATION && !input->is_never_negative &&
            !has_floor(input))
            return false;
    }
    return true;
}

/*
 * Converters drop a ReLU or ReLU6 where the 8-bit range clips alike. The int16 range has a negative
 * half, so it must come back. Gives what is left to do after the operator.
 */
static nns_status restore_clamp(rewriting *r, const nns_operand *output, bool *needs_relu)
{
    int builtin = r->op->code->builtin;
    const nns_operand *input = input_at(r, 0);
    bool reads_model_input = builtin == NNS_TFLITE_QUANTIZE && input && input->is_input &&
                             !input->meaning && r->subgraph == r->draft->subgraphs;
    *needs_relu = false;
    if (!has_floor(output) || r->treatment == NNS_TREATED_AS_INT8 || reads_model_input ||
        r->rule->traits & NNS_RULE_RELAYS)
        return NNS_OK;
    /* A concatenation's kernel refuses one, and an LSTM's is for its gates. */
    bool can_fuse = find_option(r, FUSED) && option_value(r, FUSED) == NNS_TFLITE_FUSED_NONE &&
                    !(r->rule->traits & NNS_RULE_ONE_SCALE) && !strchr(r->rule->roles, 's');
    bool ends_at_six = can_fuse && fabs(output->meaning->scales[0] * UINT8_MAX - 6.0) < 1e-4;
    if (output->is_never_negative && !ends_at_six)
        return NNS_OK;
    r->draft->counts.restored_relus++;
    *needs_relu = !can_fuse;
    if (!can_fuse)
        return NNS_OK;
    return set_option(r, FUSED, ends_at_six ? NNS_TFLITE_FUSED_RELU6 : NNS_TFLITE_FUSED_RELU);
}

static nns_form produced_form(const rewriting *r, const nns_operand *output)
{
    if (!output->meaning || output->file->type == NNS_TFLITE_RESOURCE)
        return output->home;
    if (r->treatment == NNS_TREATED_AS_INT8)
        return nns_form_in_file(output);
    if (r->treatment == NNS_TREATED_AS_FLOAT)
        return output->is_widened || nns_tflite_is_quantized(output->file) ? NNS_FLOAT_FORM
                                                                           : output->home;
    return r->rule->traits & NNS_RULE_UNIT_OUTPUT ? (nns_form){NNS_INT16, .scale = NNS_UNIT_SCALE}
                                                  : output->home;
}

/* The int16 form that a float output is to be clamped as; otherwise, not an int16 form. */
static nns_form limit_of(const rewriting *r, const nns_operand *output)
{
    const nns_draft *limits = r->draft->limits;
    if (!limits || r->treatment != NNS_TREATED_AS_FLOAT || !output->is_widened ||
        r->rule->traits & (NNS_RULE_ONE_SCALE | NNS_RULE_RELAYS))
        return NNS_FLOAT_FORM;
    return limits->subgraphs[r->subgraph - r->draft->subgraphs].operands[output->index].wide;
}

/* Adds the operators that take an output from what the operator gives to its home. */
static nns_status deliver_output(rewriting *r, const nns_operand *output, int32_t *index)
{
    nns_held home = {output->index, output->home}, finished = home;
    nns_form form = produced_form(r, output), limit = limit_of(r, output);
    bool needs_relu, needs_conversion = !nns_form_equal(form, home.form);
    NNS_TRY(restore_clamp(r, output, &needs_relu));
    if (needs_conversion)
        NNS_TRY(nns_draft_add_temporary(r->subgraph, output, form, &finished));
    nns_held signed_result = finished;
    if (needs_relu)
        NNS_TRY(nns_draft_add_temporary(r->subgraph, output, form, &signed_result));
    nns_held given = signed_result;
    if (limit.dtype == NNS_INT16)
        NNS_TRY(nns_draft_add_clamp(r->subgraph, output, limit, &given));
    if (needs_relu)
        NNS_TRY(nns_draft_add_unary(r->subgraph, NNS_TFLITE_RELU, form.dtype == NNS_INT16 ? 3 : 1,
                                    signed_result.index, finished.index));
    *index = given.index;
    return needs_conversion ? nns_draft_convert(r->subgraph, output, finished, home) : NNS_OK;
}

static nns_status deliver_outputs(rewriting *r, bool is_never_negative)
{
    nns_tflite_indices old = r->op->outputs;
    r->outputs = NNS_NEW(r->draft->region, int32_t, old.count, r->draft->err);
    NNS_NEED(r->outputs, r->draft->err);
    r->made.outputs = (nns_tflite_indices){r->outputs, old.count};
    for (size_t i = 0; i < old.count; i++) {
        nns_operand *output = nns_operand_at(r->subgraph, old, i);
        r->outputs[i] = old.items[i];
        if (output)
            output->is_never_negative = is_never_negative;
        if (output && r->rule)
            NNS_TRY(deliver_output(r, output, &r->outputs[i]));
    }
    return NNS_OK;
}

/* ---- Subgraphs ---- */

static nns_status rewrite_operator(nns_draft_subgraph *subgraph, const nns_tflite_operator *op)
{
    nns_draft *draft = subgraph->draft;
    const nns_requantize_rule *rule = nns_requantize_rule_of(subgraph->file, op);
    rewriting r = {draft, subgraph, op, nns_operator_is_affected(subgraph, op) ? rule : NULL,
                   .made = {op, op->code->builtin, .version = op->code->version}};
    if (r.rule) {
        r.treatment = choose_treatment(&r);
        r.anchor = nns_operator_anchor(subgraph, op, rule);
        draft->treated[op->code->builtin][r.treatment]++;
        NNS_TRY(adapt_options(&r));
    }
    NNS_TRY(provide_inputs(&r));
    size_t place = subgraph->operators.count;
    NNS_TRY(NNS_APPEND(draft->region, &subgraph->operators, draft->err, r.made));
    NNS_TRY(deliver_outputs(&r, gives_no_negatives(&r, rule)));
    subgraph->operators.items[place] = r.made;
    return NNS_OK;
}

static nns_status settle_operand(nns_draft_subgraph *subgraph, nns_operand *operand)
{
    bool is_returned = operand->is_output && operand->meaning && !operand->file->foreign &&
                       nns_operand_is_narrow(subgraph->draft, operand);
    if (operand->is_widened || is_returned)
        return nns_draft_settle(subgraph, operand, operand->wide);
    operand->has_home = !operand->constant || operand->is_output;
    if (!operand->constant)
        operand->home = nns_form_in_file(operand);
    return NNS_OK;
}

nns_status nns_draft_rewrite(nns_draft *draft)
{
    for (size_t i = 0; i < draft->model->subgraph_count; i++) {
        nns_draft_subgraph *subgraph = &draft->subgraphs[i];
        for (size_t k = 0; k < subgraph->file->tensor_count; k++)
            NNS_TRY(settle_operand(subgraph, &subgraph->operands[k]));
        for (size_t k = 0; k < subgraph->file->operator_count; k++)
            if (!nns_operator_is_folded(subgraph, &subgraph->file->operators[k]))
                NNS_TRY(rewrite_operator(subgraph, &subgraph->file->operators[k]));
    }
    return NNS_OK;
}
