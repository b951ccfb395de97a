/* Turns one of Paddle's operators into a layer: by its rule, or else as a placeholder. */
#include "formats/paddle/lowering.h"
#include "formats/paddle/paddle.h"

#include <fnmatch.h>
#include <string.h>

static const nns_paddle_rule *const FAMILIES[] = {
    nns_paddle_window_rules, nns_paddle_activation_rules, nns_paddle_arithmetic_rules,
    nns_paddle_norm_rules,   nns_paddle_product_rules,    nns_paddle_shape_rules,
    nns_paddle_index_rules,  nns_paddle_fill_rules,       nns_paddle_reduce_rules,
    nns_paddle_resize_rules,
};

/* What a summary leaves out of an operator that has no rule to say what matters. */
static const char *const NOISY_ATTRIBUTES[] = {
    "op_*",          "@*",      "Scale_*", "*mkldnn*",        "*onednn*",      "*cudnn*",
    "use_quantizer", "is_test", "seed",    "with_quant_attr", "out_threshold", NULL,
};
static const char *const TRAINING_OUTPUTS[] = {
    "XShape", "Saved*", "Reserve*", "DropoutState", "Batch*", "MaxIndex", NULL,
};

typedef struct translation {
    const nns_paddle_program *program;
    nns_paddle_lowering lowering;
    nns_layer_draft draft;
} translation;

static bool matches_any(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

static const nns_paddle_rule *find_rule(const char *type)
{
    for (size_t i = 0; i < NNS_COUNT(FAMILIES); i++)
        for (const nns_paddle_rule *rule = FAMILIES[i]; rule->type; rule++)
            if (strcmp(rule->type, type) == 0)
                return rule;
    return NULL;
}

/* An empty slot keeps its place, as one omitted operand. */
static void add_operands(translation *t, nns_info_list *list, const char *const *names,
                         size_t count)
{
    if (!count)
        NNS_SCRATCH_APPEND(t->lowering.b, list, (nns_tensor_info){0});
    for (size_t i = 0; i < count; i++)
        NNS_SCRATCH_APPEND(t->lowering.b, list, nns_paddle_describe(t->program, names[i]));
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

static bool takes_slot(const nns_paddle_rule *rule, const char *name)
{
    for (const char *const *slot = rule->inputs; *slot; slot++)
        if (strcmp(slot_name(*slot), name) == 0)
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
        if (rule && (!slot->variables.count || takes_slot(rule, slot->name)))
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
    if (rule)
        add_slot_of_rule(t, &t->draft.outputs, &op->outputs, rule->output);
    for (size_t i = 0; i < op->outputs.count; i++) {
        const nns_paddle_slot *slot = &op->outputs.items[i];
        if (rule && strcmp(slot->name, slot_name(rule->output)) == 0)
            continue;
        bool is_for_training = rule || matches_any(slot->name, TRAINING_OUTPUTS);
        if (is_for_training && !is_needed(t->program, &slot->variables))
            continue;
        if (rule)
            NNS_PADDLE_REFUSE(&t->lowering, "its output %s", slot->name);
        if (slot->variables.count)
            add_operands(t, &t->draft.outputs, slot->variables.items, slot->variables.count);
    }
}

/* Lowerings rely on this: every input that is named has a value. */
static void check_inputs(translation *t)
{
    nns_paddle_lowering *l = &t->lowering;
    for (size_t i = 0; i < t->draft.inputs.count; i++) {
        const char *name = t->draft.inputs.items[i].name;
        const nns_paddle_variable *variable =
            name ? nns_paddle_find_variable(t->program, name) : NULL;
        if (variable && !variable->is_tensor)
            NNS_PADDLE_REFUSE(l, "an input that is no dense tensor");
        else if (name && !nns_builder_find(l->b, name))
            NNS_PADDLE_REJECT(l, "it reads '%s', which is no input, parameter or earlier result",
                              name);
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
    check_inputs(t);
    check_not_fused(l);
    l->variant = rule->variant;
    l->outputs = t->draft.outputs.items;
    l->output_count = t->draft.outputs.count;
    l->results = NNS_SCRATCH_NEW(l->b, nns_value *, l->output_count);
    if (l->results && !l->refusal)
        l->results[0] = rule->lower(l);
    t->draft.results = l->refusal ? NULL : l->results;
    t->draft.unsupported_reason = l->refusal;
}

static void list_attributes(translation *t)
{
    const nns_paddle_op *op = t->lowering.op;
    for (size_t i = 0; i < op->attributes.count; i++) {
        const nns_paddle_attribute *attribute = &op->attributes.items[i];
        if (t->draft.results ? attribute->was_used
                             : !matches_any(attribute->value.name, NOISY_ATTRIBUTES))
            NNS_SCRATCH_APPEND(t->lowering.b, &t->draft.attributes, attribute->value);
    }
}

void nns_paddle_add_layer(nns_builder *b, const nns_paddle_program *program, nns_paddle_op *op)
{
    translation t = {program, .lowering = {.b = b, .op = op}, .draft.type = op->type};
    const nns_paddle_rule *rule = find_rule(op->type);
    list_inputs(&t, rule);
    list_outputs(&t, rule);
    if (rule)
        lower(&t, rule);
    list_attributes(&t);
    nns_builder_add_layer(b, &t.draft);
    if (nns_builder_failed(b))
        nns_fail_within(b->err, "operator %td (%s)", op - program->ops.items, op->type);
}
