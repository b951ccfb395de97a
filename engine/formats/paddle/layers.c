/* Turns one of Paddle's operators into a layer: by its rule, or else as a placeholder. */
#include "formats/paddle/lowering.h"
#include "formats/paddle/paddle.h"

#include <fnmatch.h>
#include <string.h>

static const nns_paddle_rule *const FAMILIES[] = {
    nns_paddle_window_rules, nns_paddle_activation_rules, nns_paddle_arithmetic_rules,
    nns_paddle_norm_rules,   nns_paddle_product_rules,    nns_paddle_shape_rules,
    nns_paddle_index_rules,  nns_paddle_fill_rules,       nns_paddle_reduce_rules,
    nns_paddle_resize_rules, nns_paddle_recurrent_rules,  nns_paddle_detection_rules,
    nns_paddle_select_rules, nns_paddle_control_rules,    nns_paddle_array_rules,
};

/* What a summary leaves out of an operator that has no rule to say what matters. */
static const char *const NOISY_ATTRIBUTES[] = {
    "op_*",          "@*",      "Scale_*", "*mkldnn*",        "*onednn*",      "*cudnn*",
    "use_quantizer", "is_test", "seed",    "with_quant_attr", "out_threshold", "struct_name",
    "stop_gradient", NULL,
};
static const char *const SCOPE_ATTRIBUTES[] = {"struct_name", "op_namescope", NULL};
static const char *const TRAINING_OUTPUTS[] = {
    "XShape", "Saved*", "Reserve*", "DropoutState", "Batch*", "MaxIndex", NULL,
};

typedef struct translation {
    nns_paddle_lowering lowering;
    nns_layer_draft draft;
    bool takes_arrays;
} translation;

static bool matches_any(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

static const nns_paddle_rule *find_in(const nns_paddle_rule *family, const char *type)
{
    for (const nns_paddle_rule *rule = family; rule->type; rule++)
        if (strcmp(rule->type, type) == 0)
            return rule;
    return NULL;
}

static bool reads_array(const nns_paddle_program *program, const nns_paddle_op *op)
{
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const nns_name_list *names = &op->inputs.items[slot].variables;
        const nns_paddle_variable *first =
            names->count ? nns_paddle_find_variable(program, names->items[0]) : NULL;
        if (first && first->is_array)
            return true;
    }
    return false;
}

/* A few types mean something else for an array than for a tensor. */
static const nns_paddle_rule *find_rule(translation *t)
{
    const nns_paddle_op *op = t->lowering.op;
    const nns_paddle_rule *rule =
        reads_array(t->lowering.program, op) ? find_in(nns_paddle_array_rules, op->rule) : NULL;
    t->takes_arrays = rule || find_in(nns_paddle_control_rules, op->rule);
    for (size_t i = 0; i < NNS_COUNT(FAMILIES) && !rule; i++)
        rule = find_in(FAMILIES[i], op->rule);
    return rule;
}

/* An empty slot keeps its place, as one omitted operand. */
static void add_operands(translation *t, nns_info_list *list, const char *const *names,
                         size_t count)
{
    if (!count)
        NNS_SCRATCH_APPEND(t->lowering.b, list, (nns_tensor_info){0});
    for (size_t i = 0; i < count; i++)
        NNS_SCRATCH_APPEND(t->lowering.b, list,
                           names[i] ? nns_paddle_describe(t->lowering.program, names[i])
                                    : (nns_tensor_info){0});
}

/* A slot's name in a rule, without the sign that says how many variables it holds. */
static const char *slot_name(const char *slot)
{
    return slot + strspn(slot, "?*+");
}

static void add_slot_of_rule(translation *t, nns_info_list *list, const nns_paddle_slots *slots,
                             const char *slot)
{
    nns_name_list names = nns_paddle_find_slot(slots, slot_name(slot));
    bool may_be_empty = slot[0] == '?' || slot[0] == '*';
    bool may_be_several = slot[0] == '*' || slot[0] == '+';
    if (names.count ? names.count > 1 && !may_be_several : !may_be_empty)
        NNS_PADDLE_REJECT(&t->lowering, "the slot %s cannot hold %zu variables", slot_name(slot),
                          names.count);
    add_operands(t, list, names.items, names.count);
}

static bool is_among(const char *name, const char *const *slots, size_t count)
{
    for (size_t i = 0; i < count && slots[i]; i++)
        if (strcmp(slot_name(slots[i]), name) == 0)
            return true;
    return false;
}

static void list_inputs(translation *t, const nns_paddle_rule *rule)
{
    const nns_paddle_op *op = t->lowering.op;
    for (size_t i = 0; rule && rule->inputs[i]; i++)
        add_slot_of_rule(t, &t->draft.inputs, &op->inputs, rule->inputs[i]);
    for (size_t i = 0; i < op->inputs.count; i++) {
        const nns_paddle_slot *slot = &op->inputs.items[i];
        if (rule &&
            (!slot->variables.count || is_among(slot->name, rule->inputs, NNS_PADDLE_MAX_SLOTS)))
            continue;
        if (rule)
            NNS_PADDLE_REFUSE(&t->lowering, "its input %s", slot->name);
        add_operands(t, &t->draft.inputs, slot->variables.items, slot->variables.count);
    }
    for (size_t i = 0; i < op->attributes.count; i++) {
        const nns_paddle_attribute *attribute = &op->attributes.items[i];
        if (attribute->names_variables)
            add_operands(t, &t->draft.inputs, attribute->value.strings, attribute->value.count);
    }
    if (op->is_positional)
        t->draft.inputs.count = 0;
    if (op->operands.count)
        add_operands(t, &t->draft.inputs, op->operands.items, op->operands.count);
}

/* Stored variables do not count: batch norm "writes" its statistics, and leaves them as they are.
 */
static bool is_needed(const nns_paddle_program *program, const nns_name_list *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const nns_paddle_variable *variable = nns_paddle_find_variable(program, names->items[i]);
        if (variable && variable->is_read && !variable->is_stored)
            return true;
    }
    return false;
}

static void list_outputs(translation *t, const nns_paddle_rule *rule)
{
    const nns_paddle_op *op = t->lowering.op;
    nns_builder *b = t->lowering.b;
    nns_name_list known = nns_paddle_words(&b->scratch, rule ? rule->outputs : NULL, b->err);
    for (size_t i = 0; i < known.count; i++)
        add_slot_of_rule(t, &t->draft.outputs, &op->outputs, known.items[i]);
    for (size_t i = 0; i < op->outputs.count; i++) {
        const nns_paddle_slot *slot = &op->outputs.items[i];
        if (is_among(slot->name, known.items, known.count))
            continue;
        bool is_for_training = rule || matches_any(slot->name, TRAINING_OUTPUTS);
        if (is_for_training && !is_needed(t->lowering.program, &slot->variables))
            continue;
        if (rule)
            NNS_PADDLE_REFUSE(&t->lowering, "its output %s", slot->name);
        if (slot->variables.count)
            add_operands(t, &t->draft.outputs, slot->variables.items, slot->variables.count);
    }
}

/*
 * Around a body, slots list what it may read and write: some names twice, and some before they have
 * a value. What the engine cannot hold is left to the body's own layers to report.
 */
static void keep_operands_of_body(translation *t, nns_info_list *list, bool are_inputs)
{
    nns_builder *b = t->lowering.b;
    size_t results = nns_paddle_find_slot(&t->lowering.op->outputs, "Results").count, kept = 0;
    nns_names seen = {0};
    for (size_t i = 0; i < list->count && !nns_builder_failed(b); i++) {
        const char *name = list->items[i].name;
        if (!name)
            continue;
        const nns_paddle_variable *variable = nns_paddle_find_variable(t->lowering.program, name);
        bool is_tensor = !variable || variable->is_tensor || variable->is_array;
        bool is_wanted = are_inputs ? !i || t->lowering.op->is_positional ||
                                          (is_tensor && nns_builder_find(b, name))
                                    : kept < results || nns_names_get(&seen, name) == NNS_NONE;
        if (is_wanted && nns_names_set(&seen, &b->scratch, name, 0, b->err) == NNS_OK)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

/* Lowerings rely on this: every input that is named has a value. An array starts empty. */
static void check_inputs(translation *t)
{
    nns_paddle_lowering *l = &t->lowering;
    for (size_t i = 0; i < t->draft.inputs.count; i++) {
        const char *name = t->draft.inputs.items[i].name;
        const nns_paddle_variable *variable =
            name ? nns_paddle_find_variable(t->lowering.program, name) : NULL;
        if (variable && !variable->is_tensor && !(variable->is_array && t->takes_arrays))
            NNS_PADDLE_REFUSE(l, "an input that is no dense tensor");
        else if (variable && variable->is_array && !nns_builder_find(l->b, name))
            nns_builder_add_weight(l->b, &(nns_tensor_info){name, NNS_INT64, .shape = {1, {0}}});
        else if (name)
            nns_paddle_required_value(l, name);
    }
}

/* Paddle's optimizers write other operators into attributes, such as fuse_relu. */
static void check_not_fused(nns_paddle_lowering *l)
{
    for (size_t i = 0; i < l->op->attributes.count; i++) {
        const nns_attribute *value = &l->op->attributes.items[i].value;
        if (strncmp(value->name, "fuse", strlen("fuse")) != 0 || !value->count)
            continue;
        if (value->is_list || (value->integers && value->integers[0]) ||
            (value->strings && value->strings[0][0]))
            NNS_PADDLE_REFUSE(l, "the fusion that %s asks for", value->name);
    }
}

static void lower(translation *t, const nns_paddle_rule *rule)
{
    nns_paddle_lowering *l = &t->lowering;
    if (rule->variant == NNS_PADDLE_HAS_BODY) {
        keep_operands_of_body(t, &t->draft.inputs, true);
        keep_operands_of_body(t, &t->draft.outputs, false);
    }
    if (!t->draft.outputs.count)
        NNS_PADDLE_REJECT(l, "it has no output");
    check_inputs(t);
    check_not_fused(l);
    l->variant = rule->variant;
    l->outputs = t->draft.outputs.items;
    l->output_count = t->draft.outputs.count;
    l->results = NNS_SCRATCH_NEW(l->b, nns_value *, l->output_count);
    if (l->results && !l->refusal)
        l->results[0] = rule->lower(l);
    for (size_t i = 0; l->results && !l->refusal && i < l->output_count; i++)
        if (l->outputs[i].name && !l->results[i])
            NNS_PADDLE_REJECT(l, "it has no result for '%s'", l->outputs[i].name);
    t->draft.results = l->refusal ? NULL : l->results;
    t->draft.unsupported_reason = l->refusal;
}

static void list_attributes(translation *t)
{
    const nns_paddle_op *op = t->lowering.op;
    for (size_t i = 0; i < op->attributes.count; i++) {
        const nns_paddle_attribute *attribute = &op->attributes.items[i];
        if (op->is_positional && attribute->names_variables)
            continue;
        if (t->draft.results ? attribute->was_used
                             : !matches_any(attribute->value.name, NOISY_ATTRIBUTES))
            NNS_SCRATCH_APPEND(t->lowering.b, &t->draft.attributes, attribute->value);
    }
}

/* Where an exporter has left the sublayer's path, as in "/Net/Block_1/Conv2D/". */
static const char *find_scope(const nns_paddle_op *op)
{
    for (size_t i = 0; i < op->attributes.count; i++) {
        const nns_attribute *value = &op->attributes.items[i].value;
        if (value->kind == NNS_ATTRIBUTE_STRING && value->count == 1 &&
            matches_any(value->name, SCOPE_ATTRIBUTES) && strlen(value->strings[0]) > 1)
            return value->strings[0];
    }
    return NULL;
}

/* A request has no way to give LoD offsets, which is more to the point than a missing rule. */
static void refuse_sequences(translation *t)
{
    for (size_t i = 0; i < t->draft.inputs.count; i++) {
        const char *name = t->draft.inputs.items[i].name;
        const nns_paddle_variable *variable =
            name ? nns_paddle_find_variable(t->lowering.program, name) : NULL;
        if (variable && variable->is_sequence)
            NNS_PADDLE_REFUSE(&t->lowering, "the LoD sequence input '%s'", name);
        if (variable && variable->is_array)
            NNS_PADDLE_REFUSE(&t->lowering, "a tensor array");
    }
    t->draft.unsupported_reason = t->lowering.refusal;
}

void nns_paddle_add_layer(nns_builder *b, const nns_paddle_program *program,
                          const nns_paddle_block *block, size_t index)
{
    nns_paddle_op *op = &block->ops.items[index];
    translation t = {.lowering = {b, program, op}, .draft = {op->type, .scope = find_scope(op)}};
    const nns_paddle_rule *rule = find_rule(&t);
    list_inputs(&t, rule);
    list_outputs(&t, rule);
    if (rule)
        lower(&t, rule);
    else
        refuse_sequences(&t);
    list_attributes(&t);
    nns_builder_add_layer(b, &t.draft);
    if (nns_builder_failed(b))
        nns_fail_within(b->err, "operator %zu (%s)", index, op->type);
}
