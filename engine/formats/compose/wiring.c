/* Joins steps by the names that they read and write, and derives the interface of each list. */
#include "formats/compose/network.h"

static nns_flow *find_flow(const nns_network *n, const char *name)
{
    int index = nns_names_get(&n->names, name);
    return index == NNS_NONE ? NULL : n->flows.items[index];
}

static nns_status add_flow(nns_network *n, const char *name, nns_flow **flow)
{
    nns_region *scratch = &n->b->scratch;
    nns_error *err = n->b->err;
    NNS_NEED(*flow = NNS_NEW(scratch, nns_flow, 1, err), err);
    **flow = (nns_flow){{name, .shape = NNS_ANY_SHAPE}, .usual.shape = NNS_ANY_SHAPE};
    if (!name)
        return NNS_OK;
    NNS_TRY(nns_names_set(&n->names, scratch, name, (int)n->flows.count, err));
    return NNS_APPEND(scratch, &n->flows, err, *flow);
}

static nns_status check_name(const nns_network *n, const json_t *name, const char *key)
{
    if (json_string_length(name))
        return NNS_OK;
    return nns_fail(n->b->err, NNS_BAD_MODEL, "\"%s\": expected a tensor's name, but got %s", key,
                    nns_json_kind(name));
}

nns_status nns_network_read_name(nns_network *n, nns_step *s, const json_t *name)
{
    NNS_TRY(check_name(n, name, "inputs"));
    nns_flow *flow = find_flow(n, json_string_value(name));
    if (!flow)
        NNS_TRY(add_flow(n, json_string_value(name), &flow));
    flow->first_reader = flow->first_reader ? flow->first_reader : s;
    flow->last_reader = s;
    flow->is_offered = false;
    return NNS_APPEND(&n->b->scratch, &s->inputs, n->b->err, flow);
}

nns_status nns_network_write_name(nns_network *n, nns_step *s, const json_t *name)
{
    nns_error *err = n->b->err;
    if (name && !json_is_null(name))
        NNS_TRY(check_name(n, name, "outputs"));
    const char *text = json_string_value(name);
    nns_flow *flow = text ? find_flow(n, text) : NULL;
    if (flow && flow->writer)
        return nns_fail(err, NNS_BAD_MODEL, "'%.200s' is written twice: first by %s", text,
                        flow->writer->position);
    if (flow)
        return nns_fail(err, NNS_BAD_MODEL,
                        "it writes '%.200s', which %s has read already; steps run in order, and "
                        "cannot form a cycle",
                        text, flow->first_reader->position);
    NNS_TRY(add_flow(n, text, &flow));
    flow->writer = s;
    flow->is_offered = text != NULL;
    return NNS_APPEND(&n->b->scratch, &s->outputs, err, flow);
}

static bool lies_in(const nns_step *s, const nns_step *list)
{
    return s && s->index > list->index && s->index < list->end;
}

static bool is_input_of(const nns_flow *flow, const nns_step *list)
{
    return !lies_in(flow->writer, list) && lies_in(flow->last_reader, list);
}

static nns_status list_operand(nns_network *n, nns_step *list, nns_flow *flow)
{
    flow->listed_by = list;
    if (lies_in(flow->writer, list))
        return NNS_APPEND(&n->b->scratch, &list->outputs, n->b->err, flow);
    return NNS_APPEND(&n->b->scratch, &list->inputs, n->b->err, flow);
}

static bool may_declare(const nns_flow *flow, const nns_step *list, bool as_output)
{
    return flow && (as_output ? lies_in(flow->writer, list) : is_input_of(flow, list));
}

static nns_status declare_operand(nns_network *n, nns_step *list, const char *name, bool as_output)
{
    nns_flow *flow = find_flow(n, name);
    const char *key = as_output ? "outputs" : "inputs";
    if (may_declare(flow, list, as_output))
        return flow->listed_by == list
                   ? nns_fail(n->b->err, NNS_BAD_MODEL, "\"%s\" has '%.200s' twice", key, name)
                   : list_operand(n, list, flow);
    nns_nearest nearest = {.mistaken = name};
    for (size_t i = 0; i < n->flows.count; i++)
        if (may_declare(n->flows.items[i], list, as_output))
            nns_nearest_offer(&nearest, n->flows.items[i]->info.name);
    return nns_fail(n->b->err, NNS_BAD_MODEL, "\"%s\" has '%.200s', which no step %s%s", key, name,
                    as_output ? "writes" : "reads from outside", nearest.hint);
}

static nns_status declare_operands(nns_network *n, nns_step *list, const json_t *names,
                                   bool as_outputs)
{
    const char *key = as_outputs ? "outputs" : "inputs";
    if (names && !json_array_size(names))
        return nns_fail(n->b->err, NNS_BAD_MODEL,
                        "\"%s\": expected a list with at least one name, or leave it out", key);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        NNS_TRY(check_name(n, name, key));
        NNS_TRY(declare_operand(n, list, json_string_value(name), as_outputs));
    }
    return NNS_OK;
}

nns_status nns_network_close_list(nns_network *n, nns_step *list, const json_t *inputs,
                                  const json_t *outputs)
{
    list->end = n->steps.count;
    NNS_TRY(declare_operands(n, list, inputs, false));
    NNS_TRY(declare_operands(n, list, outputs, true));
    for (size_t i = 0; i < n->flows.count; i++) {
        nns_flow *flow = n->flows.items[i];
        bool is_declared = flow->listed_by == list, is_result = lies_in(flow->writer, list);
        if (is_result && outputs)
            flow->is_offered = is_declared;
        if (is_declared || !(is_result ? flow->is_offered : is_input_of(flow, list)))
            continue;
        if (!is_result && inputs)
            return nns_fail(n->b->err, NNS_BAD_MODEL,
                            "%s reads '%.200s', which is neither in \"inputs\" nor written before",
                            flow->last_reader->position, flow->info.name);
        NNS_TRY(list_operand(n, list, flow));
    }
    return NNS_OK;
}

nns_status nns_network_finish_lists(nns_network *n)
{
    for (size_t i = 1; i < n->steps.count; i++) {
        nns_step *list = n->steps.items[i];
        if (list->type)
            continue;
        for (size_t j = 0; j < list->outputs.count; j++)
            list->outputs.items[j]->listed_by = list;
        for (size_t j = 0; j < n->flows.count; j++) {
            nns_flow *flow = n->flows.items[j];
            if (lies_in(flow->writer, list) && flow->listed_by != list && flow->last_reader &&
                !lies_in(flow->last_reader, list))
                NNS_TRY(list_operand(n, list, flow));
        }
    }
    return NNS_OK;
}
