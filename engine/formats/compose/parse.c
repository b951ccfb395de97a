/* From the JSON of a network to its steps. */
#include "formats/compose/choices.h"
#include "formats/compose/network.h"

#include <string.h>

static const nns_step_type *const FAMILIES[] = {
    nns_joining_steps,
    nns_arithmetic_steps,
    nns_result_steps,
    nns_image_steps,
};

static const char *const NETWORK_KEYS[] = {"version", "ops", "inputs", "outputs", "name", NULL};
static const char *const LIST_KEYS[] = {"ops", "inputs", "outputs", "name", NULL};
static const char *const MODEL_KEYS[] = {"model", "inputs", "outputs", "name", NULL};
static const char *const OPERATOR_KEYS[] = {"type",       "inputs", "outputs",
                                            "attributes", "name",   NULL};
static const char *const STEP_KEYS[] = {"type",    "model",      "ops",  "inputs",
                                        "outputs", "attributes", "name", NULL};

static nns_status parse_list(nns_network *n, nns_step *list, json_t *object, int depth);

static nns_status read_text(const nns_network *n, const json_t *object, const char *key,
                            const char **text)
{
    const json_t *value = json_object_get(object, key);
    if (value && !json_string_length(value))
        return nns_fail(n->b->err, NNS_BAD_MODEL, "\"%s\": expected a name, but got %s", key,
                        nns_json_kind(value));
    *text = value ? json_string_value(value) : *text;
    return NNS_OK;
}

static nns_status count_layers(nns_network *n, size_t count, int depth)
{
    n->layer_count += count;
    n->depth = (int)nns_max(n->depth, depth);
    if (n->layer_count > NNS_MAX_NETWORK_LAYERS)
        return nns_fail(n->b->err, NNS_BAD_MODEL,
                        "with its parts, the network has more than %d layers",
                        NNS_MAX_NETWORK_LAYERS);
    if (depth > NNS_MAX_NETWORK_DEPTH)
        return nns_fail(n->b->err, NNS_BAD_MODEL, "lists and networks nest more than %d deep",
                        NNS_MAX_NETWORK_DEPTH);
    return NNS_OK;
}

static nns_status check_count(const nns_network *n, const json_t *names, const char *key,
                              size_t least, size_t most)
{
    nns_error *err = n->b->err;
    size_t count = json_array_size(names);
    if (!json_is_array(names))
        return nns_fail(err, NNS_BAD_MODEL, "\"%s\": expected a list of names, but got %s", key,
                        nns_json_kind(names));
    if (count >= least && count <= most)
        return NNS_OK;
    const char *bound = least == most ? "" : count < least ? "at least " : "at most ";
    return nns_fail(err, NNS_BAD_MODEL, "\"%s\": expected %s%zu, but got %zu", key, bound,
                    count < least ? least : most, count);
}

static nns_status check_has_result(const nns_network *n, const nns_step *s)
{
    for (size_t i = 0; i < s->outputs.count; i++)
        if (s->outputs.items[i]->info.name)
            return NNS_OK;
    return nns_fail(n->b->err, NNS_BAD_MODEL, "\"outputs\" names no result");
}

/* ---- Operators ---- */

static nns_status find_type(nns_network *n, nns_step *s, const char *name)
{
    nns_choices types = {.nearest.mistaken = name};
    for (size_t i = 0; i < NNS_COUNT(FAMILIES); i++) {
        for (const nns_step_type *type = FAMILIES[i]; type->name; type++) {
            if (strcmp(type->name, name) == 0) {
                s->type = type;
                return NNS_OK;
            }
            nns_choices_add(&types, type->name);
        }
    }
    const char *hint = types.nearest.hint;
    return nns_fail(n->b->err, NNS_BAD_MODEL, "unknown operator '%.100s'%s%s", name,
                    hint[0] ? hint : ": expected one of ", hint[0] ? "" : types.list);
}

static nns_status parse_operator(nns_network *n, nns_step *s, json_t *object)
{
    const char *name = "";
    NNS_TRY(read_text(n, object, "type", &name));
    NNS_TRY(find_type(n, s, name));
    const nns_step_type *type = s->type;
    NNS_TRY(nns_step_check_no_loose_attribute(s, object));
    NNS_TRY(nns_json_check_keys(object, OPERATOR_KEYS, n->b->err));
    NNS_TRY(nns_step_parse_attributes(s, json_object_get(object, "attributes")));
    const json_t *inputs = json_object_get(object, "inputs");
    const json_t *outputs = json_object_get(object, "outputs");
    NNS_TRY(check_count(n, inputs, "inputs", (size_t)type->min_inputs, (size_t)type->max_inputs));
    NNS_TRY(check_count(n, outputs, "outputs", 1, (size_t)type->max_outputs));
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        json_t *input = json_array_get(inputs, i);
        bool is_number = type->takes_number && json_is_number(input) && json_array_size(inputs) > 1;
        s->number_is_first |= is_number && i == 0;
        NNS_TRY(is_number ? nns_step_add_attribute(s, "value", input)
                          : nns_network_read_name(n, s, input));
    }
    for (size_t i = 0; i < (size_t)type->max_outputs; i++)
        NNS_TRY(nns_network_write_name(n, s, json_array_get(outputs, i)));
    return check_has_result(n, s);
}

/* ---- Models ---- */

/* A list goes by the model's order, and an object by its names. */
static nns_status check_operands(nns_network *n, json_t *operands, const char *key,
                                 const nns_tensor_info *declared, size_t least, size_t count)
{
    if (!json_is_object(operands))
        return check_count(n, operands, key, least, count);
    const char **names = NNS_NEW(&n->b->scratch, const char *, count + 1, n->b->err);
    NNS_NEED(names, n->b->err);
    for (size_t i = 0; i < count; i++)
        names[i] = declared[i].name;
    if (nns_json_check_keys(operands, names, n->b->err) != NNS_OK)
        return nns_fail_within(n->b->err, "\"%s\"", key);
    return NNS_OK;
}

static const json_t *operand_at(const json_t *operands, const nns_tensor_info *declared, size_t i)
{
    return json_is_object(operands) ? json_object_get(operands, declared[i].name)
                                    : json_array_get(operands, i);
}

static nns_status find_part(nns_network *n, nns_step *s, json_t *name)
{
    /* A finder may leave a status behind although it succeeds, and the builder would see that. */
    nns_error err;
    if (n->parts->find(n->parts, json_string_value(name), &s->part, &err) != NNS_OK) {
        *n->b->err = err;
        return nns_failure(err.status);
    }
    s->type = &nns_model_step;
    s->site = n->site_count++;
    s->name = s->name ? s->name : json_string_value(name);
    NNS_TRY(nns_step_add_attribute(s, "model", name));
    return NNS_APPEND(&n->b->scratch, &s->attributes, n->b->err,
                      (nns_attribute){"format", NNS_ATTRIBUTE_STRING, .count = 1,
                                      .strings = &s->part.import->format});
}

static nns_status parse_model(nns_network *n, nns_step *s, json_t *object, int depth)
{
    const char *name = "";
    NNS_TRY(nns_json_check_keys(object, MODEL_KEYS, n->b->err));
    NNS_TRY(read_text(n, object, "model", &name));
    NNS_TRY(find_part(n, s, json_object_get(object, "model")));
    const nns_import *part = s->part.import;
    NNS_TRY(count_layers(n, part->layer_count, depth + part->depth));
    json_t *inputs = json_object_get(object, "inputs");
    json_t *outputs = json_object_get(object, "outputs");
    NNS_TRY(
        check_operands(n, inputs, "inputs", part->inputs, part->input_count, part->input_count));
    NNS_TRY(check_operands(n, outputs, "outputs", part->outputs, 1, part->output_count));
    for (size_t i = 0; i < part->input_count; i++) {
        const json_t *input = operand_at(inputs, part->inputs, i);
        if (!input)
            return nns_fail(n->b->err, NNS_BAD_MODEL, "\"inputs\" lacks the model's input '%s'",
                            part->inputs[i].name);
        NNS_TRY(nns_network_read_name(n, s, input));
    }
    for (size_t i = 0; i < part->output_count; i++)
        NNS_TRY(nns_network_write_name(n, s, operand_at(outputs, part->outputs, i)));
    return check_has_result(n, s);
}

/* ---- Lists ---- */

static nns_status add_step(nns_network *n, const char *position, nns_step **s)
{
    nns_error *err = n->b->err;
    NNS_NEED(*s = NNS_NEW(&n->b->scratch, nns_step, 1, err), err);
    **s =
        (nns_step){n->b, .position = position, .index = n->steps.count, .end = n->steps.count + 1};
    n->at = *s;
    if (n->steps.count > NNS_MAX_NETWORK_STEPS)
        return nns_fail(err, NNS_BAD_MODEL, "the network has more than %d steps",
                        NNS_MAX_NETWORK_STEPS);
    return NNS_APPEND(&n->b->scratch, &n->steps, err, *s);
}

static nns_status parse_step(nns_network *n, nns_step *s, json_t *object, int depth)
{
    nns_error *err = n->b->err;
    if (!json_is_object(object))
        return nns_fail(err, NNS_BAD_MODEL, "expected an object, but got %s",
                        nns_json_kind(object));
    NNS_TRY(count_layers(n, 1, depth));
    NNS_TRY(read_text(n, object, "name", &s->name));
    if (json_object_get(object, "type"))
        return parse_operator(n, s, object);
    if (json_object_get(object, "model"))
        return parse_model(n, s, object, depth);
    if (json_object_get(object, "ops")) {
        NNS_TRY(nns_json_check_keys(object, LIST_KEYS, err));
        /* The builder would number it at its end, and so after the lists within it. */
        if (!s->name)
            NNS_NEED(s->name =
                         nns_region_format(&n->b->scratch, err, "net_%zu", n->unnamed_lists++),
                     err);
        return parse_list(n, s, object, depth + 1);
    }
    NNS_TRY(nns_json_check_keys(object, STEP_KEYS, err));
    return nns_fail(err, NNS_BAD_MODEL, "a step needs a \"type\", a \"model\" or \"ops\"");
}

static nns_status parse_list(nns_network *n, nns_step *list, json_t *object, int depth)
{
    const json_t *steps = json_object_get(object, "ops");
    if (!json_array_size(steps))
        return nns_fail(n->b->err, NNS_BAD_MODEL, "\"ops\": expected a list of steps, but got %s",
                        json_is_array(steps) ? "an empty one" : nns_json_kind(steps));
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const char *position = nns_region_format(&n->b->scratch, n->b->err, "%s%sops[%zu]",
                                                 list->position, list->index ? "." : "", i);
        NNS_NEED(position, n->b->err);
        nns_step *s;
        NNS_TRY(add_step(n, position, &s));
        NNS_TRY(parse_step(n, s, json_array_get(steps, i), depth));
    }
    n->at = list;
    return nns_network_close_list(n, list, json_object_get(object, "inputs"),
                                  json_object_get(object, "outputs"));
}

static nns_status check_version(const json_t *version, nns_error *err)
{
    if (!json_is_number(version))
        return nns_fail(err, NNS_BAD_MODEL, "\"version\": expected the number 1, but got %s",
                        nns_json_kind(version));
    if (json_number_value(version) != 1)
        return nns_fail(err, NNS_UNSUPPORTED, "\"version\" is %g, and this engine reads version 1",
                        json_number_value(version));
    return NNS_OK;
}

nns_status nns_network_parse(nns_network *n, json_t *root)
{
    nns_error *err = n->b->err;
    if (!json_is_object(root))
        return nns_fail(err, NNS_BAD_MODEL,
                        "expected an object with \"version\" and \"ops\", but got %s",
                        nns_json_kind(root));
    /* Another version may have other keys, and a mistyped key may be that of the version. */
    const json_t *version = json_object_get(root, "version");
    if (version)
        NNS_TRY(check_version(version, err));
    NNS_TRY(nns_json_check_keys(root, NETWORK_KEYS, err));
    NNS_TRY(check_version(version, err));
    nns_step *top;
    NNS_TRY(add_step(n, "", &top));
    NNS_TRY(parse_list(n, top, root, 1));
    return nns_network_finish_lists(n);
}
