#include "report/survey.h"

#include "ir/control.h"
#include "ir/shapes.h"
#include "ir/submodel.h"
#include "ops/rules.h"
#include "runtime/state.h"

typedef enum side {
    SIDE_UNKNOWN,
    SIDE_THEN,
    SIDE_OTHERWISE,
} side;

/* The survey of one graph: the model's, a loop's body, or a part's. */
typedef struct walk {
    nns_survey *survey;
    const nns_graph *graph;
    const nns_seen_graph *seen; /* NULL unless it has run */
    nns_shapes shapes;
    bool *doubtful;         /* by value: it may not exist, so a failure that follows is no error */
    bool *awaits_data;      /* by value: it lacks a shape only until a request is run */
    int64_t *macs;          /* by node */
    const nns_layer *outer; /* the loop's layer, whose own figure is not this walk's to set */
    nns_surveyed_layer *layers; /* by the index of the graph's own layers */
    const char *suffix;         /* that a network adds to the names in this part of it, or NULL */
    bool dims_are_hints;
} walk;

static nns_status walk_graph(walk *w, int64_t *total, nns_error *err);

static const nns_layer *layer_of(const nns_node *node)
{
    return node->layers.count ? node->layers.items[0] : NULL;
}

static nns_status start(walk *w, nns_error *err)
{
    nns_region *scratch = w->survey->scratch;
    w->doubtful = NNS_NEW(scratch, bool, w->graph->values.count, err);
    NNS_NEED(w->doubtful, err);
    w->awaits_data = NNS_NEW(scratch, bool, w->graph->values.count, err);
    NNS_NEED(w->awaits_data, err);
    w->macs = NNS_NEW(scratch, int64_t, w->graph->nodes.count, err);
    NNS_NEED(w->macs, err);
    return nns_shapes_start(&w->shapes, w->graph, scratch, err);
}

/* Takes the note from `err`. A layer keeps its first. */
static nns_status add_note(const walk *w, const nns_node *node, nns_error *err)
{
    nns_survey *survey = w->survey;
    const char *note = nns_region_string(survey->notes, err->message, err);
    NNS_NEED(note, err);
    const nns_layer *layer = layer_of(node);
    if (layer && !w->layers[layer->index].note)
        w->layers[layer->index].note = note;
    return NNS_OK;
}

static side side_taken(const walk *w, int condition)
{
    const nns_tensor *tensor = &w->shapes.tensors[condition];
    bool holds;
    nns_error ignored;
    if (tensor->data && nns_read_condition(tensor, &holds, &ignored) == NNS_OK)
        return holds ? SIDE_THEN : SIDE_OTHERWISE;
    /* In a loop, a run may have taken both. */
    const nns_value_stats *seen = w->seen ? &w->seen->values[condition].stats : NULL;
    if (seen && seen->known && (seen->min != 0 || seen->max == 0))
        return seen->max != 0 ? SIDE_THEN : SIDE_OTHERWISE;
    return SIDE_UNKNOWN;
}

/* Both sides are surveyed, so a gate always passes. A merge is known if its sides agree. */
static nns_status pass(walk *w, const nns_node *node, nns_error *err)
{
    nns_tensor *tensors = w->shapes.tensors;
    side taken = side_taken(w, node->inputs[0]);
    int passed = taken == SIDE_UNKNOWN ? NNS_NONE : node->type->passes(taken == SIDE_THEN);
    int from = node->inputs[passed == NNS_NONE ? 1 : passed], to = node->outputs[0];
    tensors[to] = tensors[from];
    w->doubtful[to] = w->doubtful[from] || passed == NNS_NONE;
    if (node->type != &nns_op_merge || passed != NNS_NONE)
        return NNS_OK;
    const nns_tensor *other = &tensors[node->inputs[2]];
    tensors[to].data = NULL;
    if (other->dtype == tensors[to].dtype && nns_shape_equal(&other->shape, &tensors[to].shape))
        return NNS_OK;
    nns_fail(err, NNS_UNSUPPORTED, "its shape depends on the branch that a request takes");
    return nns_fail_in_node(node, err);
}

/* NNS_NONE unless a run has shown them, or only a known trip count can end the loop. */
static int64_t known_trips(const walk *w, const nns_node *node, const walk *body)
{
    const nns_loop_node *loop = node->attributes;
    if (w->seen) {
        const nns_seen_graph *seen = &w->seen->bodies[loop->body];
        bool are_alike = !seen->shapes_vary && seen->runs % w->seen->runs == 0;
        return are_alike ? (int64_t)(seen->runs / w->seen->runs) : NNS_NONE;
    }
    int count = node->inputs[NNS_LOOP_TRIP_COUNT], condition = node->inputs[NNS_LOOP_CONDITION];
    side first = condition == NNS_NONE ? SIDE_THEN : side_taken(w, condition);
    side later = loop->ignores_condition ? SIDE_THEN : side_taken(body, body->graph->outputs[0]);
    const nns_tensor *trips = count == NNS_NONE ? NULL : &w->shapes.tensors[count];
    if (first != SIDE_THEN || later != SIDE_THEN || loop->condition_varies || !trips ||
        !trips->data || nns_shape_count(&trips->shape) != 1)
        return NNS_NONE;
    return nns_max(nns_tensor_integer(trips, 0), 0);
}

static nns_tensor stacked(const nns_tensor *step, int64_t trips)
{
    nns_tensor tensor = {step->dtype, {step->shape.rank + 1, {trips}}, NULL};
    for (int i = 0; i < step->shape.rank && i + 1 < NNS_MAX_RANK; i++)
        tensor.shape.dims[i + 1] = step->shape.dims[i];
    nns_error ignored;
    bool valid = nns_shape_size(&tensor.shape, tensor.dtype, NULL, NULL, &ignored) == NNS_OK;
    return valid ? tensor : (nns_tensor){0};
}

/* The body's layers show its first iteration, which stands for all if it keeps its shapes. */
static nns_status walk_loop(walk *w, size_t n, nns_error *err)
{
    static const uint8_t holds = 1;
    const nns_node *node = &w->graph->nodes.items[n];
    const nns_loop_node *loop = node->attributes;
    nns_tensor *tensors = w->shapes.tensors;
    walk body = {w->survey,
                 w->graph->bodies.items[loop->body],
                 .outer = layer_of(node),
                 .layers = w->layers,
                 .suffix = w->suffix,
                 .dims_are_hints = w->dims_are_hints};
    if (w->seen && w->seen->bodies[loop->body].runs)
        body.seen = &w->seen->bodies[loop->body];
    NNS_TRY(start(&body, err));
    nns_tensor *inner = body.shapes.tensors;
    const int *arguments = body.graph->inputs, *results = body.graph->outputs + 1;
    inner[arguments[NNS_LOOP_TRIP_COUNT]] = (nns_tensor){.dtype = NNS_INT64};
    inner[arguments[NNS_LOOP_CONDITION]] = (nns_tensor){.dtype = NNS_BOOL, .data = (void *)&holds};
    for (int i = NNS_LOOP_CARRIED; i < node->input_count; i++) {
        inner[arguments[i]] = tensors[node->inputs[i]];
        if (i < NNS_LOOP_CARRIED + loop->carried_count)
            inner[arguments[i]].data = NULL;
        body.doubtful[arguments[i]] = true;
    }
    int64_t each;
    NNS_TRY(walk_graph(&body, &each, err));

    bool steady = true;
    for (int i = 0; i < loop->carried_count; i++)
        steady &= inner[results[i]].dtype != NNS_DTYPE_UNKNOWN &&
                  nns_shape_equal(&inner[results[i]].shape,
                                  &inner[arguments[NNS_LOOP_CARRIED + i]].shape);
    int64_t trips = steady ? known_trips(w, node, &body) : NNS_NONE;
    for (int i = 0; i < node->output_count; i++) {
        nns_tensor *output = &tensors[node->outputs[i]];
        if (w->seen)
            *output = w->seen->values[node->outputs[i]].tensor;
        else if (steady && i < loop->carried_count)
            *output = (nns_tensor){inner[results[i]].dtype, inner[results[i]].shape, NULL};
        else
            *output = stacked(&inner[results[i]], trips);
    }
    if (trips != NNS_NONE && each != NNS_COST_UNKNOWN) {
        w->macs[n] = nns_multiply_saturating(each, trips);
        return NNS_OK;
    }
    w->macs[n] = NNS_COST_UNKNOWN;
    nns_fail(err, NNS_UNSUPPORTED,
             "its length, or its shapes, depend on the values in the request");
    nns_fail_in_node(node, err);
    return add_note(w, node, err);
}

/* An input that the part refuses is unknown in it, so that its weights are still counted. */
static nns_status enter_part(walk *w, const nns_node *node, walk *part, nns_error *err)
{
    for (int i = 0; i < node->input_count; i++) {
        int from = node->inputs[i], to = part->graph->inputs[i];
        const nns_tensor *tensor = &w->shapes.tensors[from];
        part->doubtful[to] = w->doubtful[from];
        part->awaits_data[to] = w->awaits_data[from];
        if (tensor->dtype == NNS_DTYPE_UNKNOWN)
            continue;
        if (nns_submodel_check(node->attributes, i, tensor, err) == NNS_OK) {
            part->shapes.tensors[to] = *tensor;
            continue;
        }
        nns_status status = nns_fail_in_node(node, err);
        if (w->survey->strict && !w->doubtful[from])
            return status;
        w->survey->was_refused = true;
        NNS_TRY(add_note(w, node, err));
        w->survey->note = w->survey->note ? w->survey->note : w->layers[layer_of(node)->index].note;
    }
    return NNS_OK;
}

static nns_status walk_part(walk *w, size_t n, nns_error *err)
{
    const nns_node *node = &w->graph->nodes.items[n];
    const nns_submodel *submodel = node->attributes;
    const nns_seen_graph *seen = w->seen ? &w->seen->bodies[nns_node_body(w->graph, node)] : NULL;
    walk part = {w->survey, submodel->graph, seen && seen->runs ? seen : NULL,
                 .layers = w->layers + submodel->first_layer,
                 .dims_are_hints = submodel->dims_are_hints};
    part.suffix = nns_region_format(w->survey->scratch, err, NNS_SUBMODEL_SUFFIX "%s",
                                    submodel->site, w->suffix ? w->suffix : "");
    NNS_NEED(part.suffix, err);
    NNS_TRY(start(&part, err));
    NNS_TRY(enter_part(w, node, &part, err));
    if (walk_graph(&part, &w->macs[n], err) != NNS_OK)
        return nns_fail_in_node(node, err);
    for (int i = 0; i < node->output_count; i++) {
        int from = part.graph->outputs[i], to = node->outputs[i];
        w->shapes.tensors[to] = part.shapes.tensors[from];
        w->doubtful[to] |= part.doubtful[from];
        w->awaits_data[to] = part.awaits_data[from];
    }
    return NNS_OK;
}

/* NNS_UNSUPPORTED, with the reason, wherever shapes alone cannot tell the result. */
static nns_status infer(walk *w, size_t n, nns_error *err)
{
    const nns_node *node = &w->graph->nodes.items[n];
    if (node->type->passes)
        return pass(w, node, err);
    if (node->type == &nns_op_loop)
        return walk_loop(w, n, err);
    if (node->type == &nns_op_submodel)
        return walk_part(w, n, err);
    if (node->type == &nns_op_placeholder) {
        const char *reason = layer_of(node) ? layer_of(node)->unsupported_reason : NULL;
        nns_fail(err, NNS_UNSUPPORTED, "%s", reason ? reason : "the engine lacks this operator");
        return nns_fail_in_node(node, err);
    }
    if (nns_shapes_lacks_input(&w->shapes, n))
        return nns_fail(err, NNS_UNSUPPORTED, "the shape of an input is unknown");
    if (nns_shapes_awaited(&w->shapes, n) != NNS_NONE) {
        nns_fail(err, NNS_UNSUPPORTED, "its shape depends on the values in the request");
        return nns_fail_in_node(node, err);
    }
    NNS_TRY(nns_shapes_infer(&w->shapes, n, err));
    w->macs[n] = nns_node_cost(node, &w->shapes.calls[n]).macs;
    bool steers = w->outer != NULL; /* in a body, the condition is wanted too */
    for (int i = 0; i < node->output_count; i++)
        steers |= w->graph->values.items[node->outputs[i]].steers_shapes;
    if (steers && nns_shapes_can_evaluate(&w->shapes, n, NNS_MAX_STEERING_BYTES))
        return nns_shapes_evaluate(&w->shapes, n, w->survey->scratch, err);
    return NNS_OK;
}

/* Past what cannot be inferred, a shape that the file gives in full carries on. */
static void take_declared(walk *w, const nns_layer *layer)
{
    for (size_t i = 0; i < layer->output_count; i++) {
        const nns_layer_operand *output = &layer->outputs[i];
        const nns_tensor_info *declared = &output->declared;
        int value = output->value ? nns_names_get(&w->graph->names, output->value) : NNS_NONE;
        nns_error ignored;
        if (value != NNS_NONE && w->shapes.tensors[value].dtype == NNS_DTYPE_UNKNOWN &&
            nns_shape_size(&declared->shape, declared->dtype, NULL, NULL, &ignored) == NNS_OK) {
            w->shapes.tensors[value] = (nns_tensor){declared->dtype, declared->shape, NULL};
            w->doubtful[value] = true;
        }
    }
}

/* Whether only the request's values keep the node's shapes unknown. It marks the outputs so. */
static bool awaits_data(walk *w, size_t n)
{
    const nns_node *node = &w->graph->nodes.items[n];
    bool awaits =
        node->type != &nns_op_placeholder && !node->type->passes &&
        (nns_shapes_lacks_input(&w->shapes, n) || nns_shapes_awaited(&w->shapes, n) != NNS_NONE);
    for (int i = 0; i < node->input_count; i++) {
        int input = node->inputs[i];
        awaits &= input == NNS_NONE || w->shapes.tensors[input].dtype != NNS_DTYPE_UNKNOWN ||
                  w->awaits_data[input];
    }
    for (int i = 0; i < node->output_count; i++)
        w->awaits_data[node->outputs[i]] = awaits;
    return awaits;
}

static bool never_has_macs(const nns_op_type *type)
{
    return type != &nns_op_loop && type != &nns_op_submodel &&
           (!type->cost || type->cost == nns_cost_of_input || type->cost == nns_cost_of_output);
}

static nns_status visit(walk *w, size_t n, nns_error *err)
{
    const nns_node *node = &w->graph->nodes.items[n];
    bool doubtful = node->type == &nns_op_placeholder;
    for (int i = 0; i < node->input_count; i++)
        doubtful |= node->inputs[i] != NNS_NONE && w->doubtful[node->inputs[i]];
    for (int i = 0; i < node->output_count; i++)
        w->doubtful[node->outputs[i]] = doubtful;
    nns_status status = infer(w, n, err);
    if (status == NNS_OK || status == NNS_NO_MEMORY ||
        (status != NNS_UNSUPPORTED && w->survey->strict && !doubtful))
        return status;
    w->survey->was_refused |= status != NNS_UNSUPPORTED;

    for (int i = 0; i < node->output_count; i++)
        w->shapes.tensors[node->outputs[i]] =
            w->seen ? w->seen->values[node->outputs[i]].tensor : (nns_tensor){0};
    /* Where a run has shown the shapes, the node was one that only steers them, with no MACs. */
    if (node->output_count && w->shapes.tensors[node->outputs[0]].dtype != NNS_DTYPE_UNKNOWN)
        return NNS_OK;
    /* A hint may not fit the caller's shapes, so it only stands in for what no rule can tell. */
    if (layer_of(node) && (doubtful || !w->survey->strict || !w->dims_are_hints))
        take_declared(w, layer_of(node));
    /* So a detector keeps its total, although the count of its boxes is open. */
    bool is_free = awaits_data(w, n) && never_has_macs(node->type);
    w->macs[n] = is_free || node->type->passes ? 0 : NNS_COST_UNKNOWN;
    NNS_TRY(add_note(w, node, err));
    if (is_free && layer_of(node) && !w->survey->first_open)
        w->survey->first_open = w->layers[layer_of(node)->index].note;
    return NNS_OK;
}

/* Adds a node's cost to its layer and to those around it, as far out as `limit`. */
static void charge(const walk *w, size_t n, const nns_layer *limit)
{
    nns_surveyed_layer *layers = w->layers;
    for (const nns_layer *layer = layer_of(&w->graph->nodes.items[n]);
         layer && layer != limit && layer != w->outer; layer = layer->parent)
        layers[layer->index].macs = nns_add_cost(layers[layer->index].macs, w->macs[n]);
}

static int64_t sum_nodes(const walk *w, size_t first, size_t end)
{
    int64_t sum = 0;
    for (size_t n = first; n < end; n++)
        sum = nns_add_cost(sum, w->macs[n]);
    return sum;
}

/* A branch costs the side taken, or else the dearer. The other side counts only within it. */
static int64_t add_up(walk *w)
{
    for (size_t i = 0; i < w->graph->branches.count; i++) {
        const nns_branch *b = &w->graph->branches.items[i];
        side counted = side_taken(w, b->condition);
        /* As unsigned, an unknown cost is the dearest. */
        if (counted == SIDE_UNKNOWN)
            counted = (uint64_t)sum_nodes(w, b->first, b->first_otherwise) >=
                              (uint64_t)sum_nodes(w, b->first_otherwise, b->end)
                          ? SIDE_THEN
                          : SIDE_OTHERWISE;
        size_t end = counted == SIDE_THEN ? b->end : b->first_otherwise;
        for (size_t n = counted == SIDE_THEN ? b->first_otherwise : b->first; n < end; n++) {
            charge(w, n, b->layer);
            w->macs[n] = 0;
        }
    }
    for (size_t n = 0; n < w->graph->nodes.count; n++) {
        const nns_layer *layer = layer_of(&w->graph->nodes.items[n]);
        if (w->macs[n] == NNS_COST_UNKNOWN && layer && !w->outer && !w->survey->note)
            w->survey->note = awaits_data(w, n) && w->survey->first_open
                                  ? w->survey->first_open
                                  : w->layers[layer->index].note;
        charge(w, n, NULL);
    }
    return sum_nodes(w, 0, w->graph->nodes.count);
}

/* By value: its elements reach a result as data, and not only by way of some shape. */
static bool *find_data(const nns_graph *graph, nns_region *region, nns_error *err)
{
    bool *is_data = NNS_NEW(region, bool, graph->values.count, err);
    for (int i = 0; is_data && i < graph->output_count; i++)
        is_data[graph->outputs[i]] = true;
    for (size_t n = graph->nodes.count; is_data && n-- > 0;) {
        const nns_node *node = &graph->nodes.items[n];
        bool makes_data = false;
        for (int i = 0; i < node->output_count && !node->type->reads_only_shapes; i++)
            makes_data |= is_data[node->outputs[i]];
        for (int i = 0; makes_data && i < node->input_count; i++)
            if (node->inputs[i] != NNS_NONE && !nns_reads_value(node->type, i))
                is_data[node->inputs[i]] = true;
    }
    return is_data;
}

/* A loader knows the integers that an operator takes as a shape, but not those that are parts of
 * one. */
static bool is_parameter(const nns_value *value, bool is_data)
{
    bool is_index = value->constant.dtype == NNS_INT32 || value->constant.dtype == NNS_INT64;
    return value->is_parameter && (!is_index || !value->steers_shapes || is_data);
}

static nns_status publish_value(const walk *w, const nns_value *value,
                                const nns_surveyed_value *found, nns_error *err)
{
    nns_survey *survey = w->survey;
    const char *name = value->name;
    if (w->suffix)
        NNS_NEED(name = nns_region_format(survey->scratch, err, "%s%s", name, w->suffix), err);
    int index = (int)survey->values.count;
    if (w->suffix && found->is_parameter) {
        const char *address = nns_region_format(survey->scratch, err, "%p", (const void *)value);
        NNS_NEED(address, err);
        int earlier = nns_names_get(&survey->weights, address);
        if (earlier != NNS_NONE)
            return nns_names_set(&survey->names, survey->scratch, name, earlier, err);
        NNS_TRY(nns_names_set(&survey->weights, survey->scratch, address, index, err));
    }
    NNS_TRY(nns_names_set(&survey->names, survey->scratch, name, index, err));
    return NNS_APPEND(survey->scratch, &survey->values, err, *found);
}

static nns_status publish(const walk *w, nns_error *err)
{
    nns_survey *survey = w->survey;
    const bool *is_data = find_data(w->graph, survey->scratch, err);
    NNS_NEED(is_data, err);
    for (size_t i = 0; i < w->graph->values.count; i++) {
        const nns_value *value = &w->graph->values.items[i];
        if (nns_names_get(&w->graph->names, value->name) != (int)i)
            continue;
        nns_seen_value seen = w->seen ? w->seen->values[i] : (nns_seen_value){0};
        nns_surveyed_value found = {w->shapes.tensors[i], seen.stats, seen.onset,
                                    is_parameter(value, is_data[i]), value->depends_on_input};
        NNS_TRY(publish_value(w, value, &found, err));
    }
    return NNS_OK;
}

static nns_status walk_graph(walk *w, int64_t *total, nns_error *err)
{
    for (size_t n = 0; n < w->graph->nodes.count; n++)
        NNS_TRY(visit(w, n, err));
    *total = add_up(w);
    return publish(w, err);
}

nns_status nns_survey_run(nns_survey *survey, const nns_named_tensor *inputs, nns_error *err)
{
    const nns_model *model = survey->model;
    survey->layers =
        NNS_NEW(survey->scratch, nns_surveyed_layer, model->reading.import.layer_count, err);
    NNS_NEED(survey->layers, err);
    walk w = {survey, &model->described, .seen = survey->seen, .layers = survey->layers,
              .dims_are_hints = model->reading.import.dims_are_hints};
    NNS_TRY(start(&w, err));
    for (size_t i = 0; i < model->info.input_count; i++)
        w.shapes.tensors[w.graph->inputs[i]] = inputs[i].tensor;
    /* A model that lacks operators may lack an initial state too. */
    const nns_state *state = survey->state ? survey->state : model->initial_state;
    for (size_t i = 0; state && i < model->info.variable_count; i++)
        w.shapes.tensors[state->variables[i].value] = state->variables[i].tensor;
    survey->tensors = w.shapes.tensors;
    NNS_TRY(walk_graph(&w, &survey->macs, err));
    survey->note = survey->note ? survey->note : survey->first_open;
    return NNS_OK;
}
