/* Turns a step's "attributes" into those of its layer, under the first of their names. */
#include "formats/compose/choices.h"
#include "formats/compose/network.h"

#include <stdio.h>
#include <string.h>

/* Whether the mistaken name is among those with "|" between them. Only the first is listed. */
static bool is_among(const char *names, nns_choices *known)
{
    for (const char *at = names; *at; at += *at == '|') {
        char name[64];
        bool is_first = at == names;
        at += snprintf(name, sizeof name, "%.*s", (int)strcspn(at, "|"), at);
        if (strcmp(name, known->nearest.mistaken) == 0)
            return true;
        if (is_first)
            nns_choices_add(known, name);
        else
            nns_nearest_offer(&known->nearest, name);
    }
    return false;
}

static nns_status find_name(nns_step *s, const char *key, const char **name, nns_error *err)
{
    nns_choices known = {.nearest.mistaken = key};
    for (int i = 0; i < NNS_MAX_STEP_ATTRIBUTES && s->type->attributes[i]; i++) {
        const char *names = s->type->attributes[i];
        if (is_among(names, &known)) {
            *name = nns_region_format(&s->b->scratch, err, "%.*s", (int)strcspn(names, "|"), names);
            NNS_NEED(*name, err);
            return NNS_OK;
        }
    }
    return nns_fail(err, NNS_BAD_MODEL, "unknown attribute '%.100s': expected %s%s", key,
                    known.list[0] ? known.list : "none", known.nearest.hint);
}

static const json_t *item_at(const json_t *value, size_t index)
{
    return json_is_array(value) ? json_array_get(value, index) : value;
}

static nns_status find_kind(const json_t *value, nns_attribute *attribute, nns_error *err)
{
    const json_t *first = item_at(value, 0);
    attribute->kind = json_is_string(first)    ? NNS_ATTRIBUTE_STRING
                      : json_is_boolean(first) ? NNS_ATTRIBUTE_BOOL
                                               : NNS_ATTRIBUTE_INTEGER;
    for (size_t i = 0; i < attribute->count; i++) {
        const json_t *item = item_at(value, i);
        if (attribute->is_list ? !json_is_number(item) : json_is_object(item))
            return nns_fail(err, NNS_BAD_MODEL, "attribute '%s': expected %s, but got %s",
                            attribute->name,
                            attribute->is_list ? "numbers in the list" : "a number, text or a list",
                            nns_json_kind(item));
        if (json_is_real(item))
            attribute->kind = NNS_ATTRIBUTE_FLOAT64;
    }
    return NNS_OK;
}

static nns_status copy_items(const json_t *value, nns_attribute *attribute, nns_region *region,
                             nns_error *err)
{
    if (attribute->kind == NNS_ATTRIBUTE_STRING) {
        const char *text = json_string_value(value);
        NNS_NEED(attribute->strings = nns_region_copy(region, &text, sizeof text, err), err);
    } else if (attribute->kind == NNS_ATTRIBUTE_FLOAT64) {
        double *reals = NNS_NEW(region, double, attribute->count, err);
        NNS_NEED(attribute->reals = reals, err);
        for (size_t i = 0; i < attribute->count; i++)
            reals[i] = json_number_value(item_at(value, i));
    } else {
        int64_t *integers = NNS_NEW(region, int64_t, attribute->count, err);
        NNS_NEED(attribute->integers = integers, err);
        for (size_t i = 0; i < attribute->count; i++)
            integers[i] = json_is_true(value) ? 1 : json_integer_value(item_at(value, i));
    }
    return NNS_OK;
}

nns_status nns_step_add_attribute(nns_step *s, const char *key, json_t *value)
{
    nns_error *err = s->b->err;
    nns_attribute attribute = {.is_list = json_is_array(value),
                               .count = json_is_array(value) ? json_array_size(value) : 1};
    NNS_TRY(find_name(s, key, &attribute.name, err));
    if (json_is_null(value))
        return NNS_OK;
    if (nns_step_attribute(s, attribute.name))
        return nns_fail(err, NNS_BAD_MODEL, "the attribute '%s' is given twice", attribute.name);
    NNS_TRY(find_kind(value, &attribute, err));
    NNS_TRY(copy_items(value, &attribute, &s->b->scratch, err));
    return NNS_APPEND(&s->b->scratch, &s->attributes, err, attribute);
}

nns_status nns_step_check_no_loose_attribute(nns_step *s, json_t *step)
{
    for (void *at = json_object_iter(step); at; at = json_object_iter_next(step, at)) {
        const char *key = json_object_iter_key(at);
        nns_choices known = {.nearest.mistaken = key};
        for (int i = 0; i < NNS_MAX_STEP_ATTRIBUTES && s->type->attributes[i]; i++)
            if (is_among(s->type->attributes[i], &known))
                return nns_fail(s->b->err, NNS_BAD_MODEL,
                                "unknown key '%s': it belongs within \"attributes\"", key);
    }
    return NNS_OK;
}

nns_status nns_step_parse_attributes(nns_step *s, json_t *attributes)
{
    if (attributes && !json_is_object(attributes))
        return nns_fail(s->b->err, NNS_BAD_MODEL, "\"attributes\": expected an object, but got %s",
                        nns_json_kind(attributes));
    for (void *at = json_object_iter(attributes); at; at = json_object_iter_next(attributes, at))
        NNS_TRY(nns_step_add_attribute(s, json_object_iter_key(at), json_object_iter_value(at)));
    return NNS_OK;
}
