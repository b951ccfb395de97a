/* Branches and loops. What passes into and out of a body has the file's own type. */
#include "formats/onnx/lowering.h"

#include "formats/positions.h"
#include "ops/gather.h"

/* A body, with what the node must have given it and must get back. NULL on failure. */
static const nns_onnx_graph *find_body(nns_onnx_lowering *l, const char *name, size_t inputs,
                                       size_t outputs)
{
    const nns_onnx_attribute *found = nns_onnx_use(l, name);
    const nns_onnx_graph *body = found ? found->graph : NULL;
    if (!body)
        NNS_ONNX_REJECT(l, "it lacks the graph %s", name);
    else if (body->inputs.count != inputs || body->outputs.count != outputs)
        NNS_ONNX_REJECT(
            l, "expected %zu inputs and %zu outputs of the graph %s, but it has %zu and %zu",
            inputs, outputs, name, body->inputs.count, body->outputs.count);
    return nns_builder_failed(l->b) ? NULL : body;
}

/*
 * Adds a body's layers and leaves it. Its last outputs give the node's their types. `condition`, if
 * given, goes before them all.
 */
static const nns_net *finish_body(nns_onnx_lowering *l, const nns_onnx_graph *body,
                                  nns_value *condition)
{
    nns_builder *b = l->b;
    nns_builder_commit(b, NULL, NULL);
    nns_onnx_add_graph(l->model, body);
    nns_value_list results = {0};
    if (condition)
        NNS_SCRATCH_APPEND(b, &results, condition);
    for (size_t i = 0; i < body->outputs.count; i++) {
        nns_value *result = nns_onnx_find_output(b, body, i);
        NNS_SCRATCH_APPEND(b, &results, result);
        size_t from_end = body->outputs.count - i;
        if (result && from_end <= l->output_count)
            l->types[l->output_count - from_end] = result->declared.dtype;
    }
    return nns_builder_leave(b, results.items, results.count);
}

static nns_value *give_results(nns_onnx_lowering *l, nns_value **results)
{
    for (size_t i = 0; results && !nns_builder_failed(l->b) && i < l->output_count; i++)
        results[i]->declared.dtype = l->types[i];
    return nns_onnx_take_results(l, results);
}

static const nns_net *add_branch(nns_onnx_lowering *l, const char *name)
{
    const nns_onnx_graph *body = find_body(l, name, 0, l->output_count);
    nns_builder_enter(l->b);
    return body ? finish_body(l, body, NULL) : NULL;
}

static nns_value *branch(nns_onnx_lowering *l)
{
    const nns_net *then_net = add_branch(l, "then_branch");
    const nns_net *else_net = add_branch(l, "else_branch");
    return give_results(l, nns_builder_emit_if(l->b, l->stored[0], then_net, else_net));
}

/* A body's input. The file need not say its type, but what it is given does. */
static nns_tensor_info describe_input(const nns_onnx_graph *body, size_t index, nns_dtype dtype)
{
    nns_tensor_info declared = body->inputs.items[index].declared;
    declared.dtype = dtype;
    return declared;
}

static nns_value *add_scalar_argument(nns_builder *b, nns_dtype dtype)
{
    return nns_builder_add_argument(b, &(nns_tensor_info){.dtype = dtype});
}

/* The iteration or the condition, which a body may declare as a vector of one element. */
static nns_value *add_counter(nns_builder *b, const nns_onnx_graph *body, size_t index,
                              nns_dtype dtype)
{
    nns_tensor_info declared = describe_input(body, index, dtype);
    nns_value *scalar = add_scalar_argument(b, dtype);
    nns_builder_commit(b, &declared,
                       declared.shape.rank == 1 ? nns_emit_unsqueeze(b, scalar, 0) : scalar);
    return scalar;
}

/* The body's inputs from `first` on take the loop's carried values. */
static void add_carried(nns_builder *b, const nns_onnx_graph *body, size_t first,
                        nns_loop_draft *loop)
{
    nns_value **arguments = NNS_SCRATCH_NEW(b, nns_value *, loop->carried_count);
    for (size_t i = 0; arguments && i < loop->carried_count; i++) {
        nns_tensor_info declared =
            describe_input(body, first + i, loop->initial[i]->declared.dtype);
        arguments[i] = nns_builder_add_argument(b, &declared);
    }
    loop->body_carried = arguments;
}

/* The inputs from `first` on must all be there, and the first `carried` of them have outputs. */
static void check_operands(nns_onnx_lowering *l, size_t first, size_t carried)
{
    for (size_t i = first; i < l->input_count; i++)
        if (!l->stored[i])
            NNS_ONNX_REJECT(l, "it lacks its input %zu", i);
    if (l->output_count < carried)
        NNS_ONNX_REJECT(l, "it carries %zu values, but has %zu outputs", carried, l->output_count);
}

static nns_value *loop(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    size_t carried = l->input_count > 2 ? l->input_count - 2 : 0;
    check_operands(l, 2, carried);
    const nns_onnx_graph *body = find_body(l, "body", 2 + carried, 1 + l->output_count);
    if (!body)
        return NULL;
    nns_loop_draft draft = {nns_onnx_list(l, 0, NULL), nns_onnx_list(l, 1, NULL),
                            carried ? l->stored + 2 : NULL, .carried_count = carried};
    nns_builder_enter(b);
    draft.body_iteration = add_counter(b, body, 0, NNS_INT64);
    draft.body_condition = add_counter(b, body, 1, NNS_BOOL);
    add_carried(b, body, 2, &draft);
    draft.body = finish_body(l, body, NULL);
    return give_results(l, nns_builder_emit_loop(b, &draft));
}

/* ---- Scan: a loop that hands its body one step of each scanned input ---- */

typedef struct scan {
    const nns_onnx_graph *body;
    nns_value **inputs; /* the carried, and then the scanned */
    size_t carried, scanned;
    const char *directions; /* the name of that attribute */
    nns_value *steps;       /* optional: fewer than the scanned inputs have */
} scan;

/* One of an attribute's values, of which there must be `count` or none. */
static int64_t nth(nns_onnx_lowering *l, const char *name, size_t index, size_t count)
{
    nns_attribute given = nns_onnx_integers(l, name);
    if (given.count && given.count != count)
        NNS_ONNX_REJECT(l, "the attribute %s has %zu values, not %zu", name, given.count, count);
    return given.count == count ? given.integers[index] : 0;
}

/* The longest input sets the count, so that a shorter one fails by its index. */
static nns_value *count_steps(nns_onnx_lowering *l, const scan *s)
{
    nns_value *most = NULL;
    for (size_t i = 0; i < s->scanned; i++) {
        nns_value *length = nns_emit_length(l->b, s->inputs[s->carried + i],
                                            nth(l, "scan_input_axes", i, s->scanned));
        most = most ? nns_emit_binary(l->b, NNS_MAXIMUM, most, length) : length;
    }
    return most;
}

static nns_value **emit_scan(nns_onnx_lowering *l, const scan *s, void (*enter)(nns_builder *b))
{
    nns_builder *b = l->b;
    nns_loop_draft draft = {s->steps ? s->steps : count_steps(l, s), .initial = s->inputs,
                            .carried_count = s->carried, .ignores_condition = true};
    enter(b);
    nns_value *step = add_scalar_argument(b, NNS_INT64);
    draft.body_iteration = step;
    add_carried(b, s->body, 0, &draft);
    for (size_t i = 0; i < s->scanned && !nns_builder_failed(b); i++) {
        nns_value *whole = s->inputs[s->carried + i];
        nns_value *index = step;
        if (nth(l, s->directions, i, s->scanned)) {
            index = nns_emit_affine(b, step, -1, -1);
            index = s->steps ? nns_emit_binary(b, NNS_ADD, index, s->steps) : index;
        }
        nns_tensor_info declared = describe_input(s->body, s->carried + i, whole->declared.dtype);
        nns_builder_commit(
            b, &declared,
            nns_emit_gather(b, whole, index, nth(l, "scan_input_axes", i, s->scanned)));
    }
    draft.body = finish_body(l, s->body, nns_emit_scalar(b, NNS_BOOL, 1));
    return nns_builder_emit_loop(b, &draft);
}

/* In opset 8 every operand has a batch axis first, and each item is scanned alone, to its length.
 */
static nns_value **emit_scan_of_batch(nns_onnx_lowering *l, scan s)
{
    nns_builder *b = l->b;
    nns_value *const *batches = s.inputs;
    nns_loop_draft draft = {nns_emit_length(b, batches[0], 0), .ignores_condition = true};
    nns_builder_enter(b);
    nns_value *item = add_scalar_argument(b, NNS_INT64);
    draft.body_iteration = item;
    s.inputs = NNS_SCRATCH_NEW(b, nns_value *, s.carried + s.scanned);
    for (size_t i = 0; s.inputs && i < s.carried + s.scanned; i++)
        if ((s.inputs[i] = nns_emit_gather(b, batches[i], item, 0)))
            s.inputs[i]->declared.dtype = batches[i]->declared.dtype;
    nns_value *unused_steps = NULL;
    if (l->stored[0] && !nns_builder_failed(b)) {
        nns_value *most = count_steps(l, &s);
        s.steps = nns_emit_within(b, "length", nns_emit_gather(b, l->stored[0], item, 0), 1, most);
        unused_steps = nns_emit_binary(b, NNS_SUBTRACT, most, s.steps);
    }
    nns_value **of_item = nns_builder_failed(b) ? NULL : emit_scan(l, &s, nns_builder_enter_inner);
    nns_value_list results = {0};
    nns_value *goes_on = nns_emit_scalar(b, NNS_BOOL, 1);
    NNS_SCRATCH_APPEND(b, &results, goes_on);
    for (size_t i = 0; of_item && i < l->output_count; i++) {
        nns_value *result = of_item[i];
        if (unused_steps && i >= s.carried) {
            nns_value *first_axis = NNS_INTEGERS(b, 0), *pads[] = {first_axis, unused_steps};
            result = NNS_EMIT(b, &nns_op_pad, NULL, result, nns_emit_concat(b, pads, 2, 0), NULL,
                              first_axis);
        }
        NNS_SCRATCH_APPEND(b, &results, result);
    }
    draft.body = nns_builder_leave(b, results.items, results.count);
    return nns_builder_emit_loop(b, &draft);
}

static nns_value *scan_steps(nns_onnx_lowering *l)
{
    size_t first = l->opset == 8 && l->input_count;
    size_t count = l->input_count - first;
    size_t scanned = (size_t)nns_onnx_bounded(l, "num_scan_inputs", 0, 1, (int64_t)count);
    check_operands(l, first, count - scanned);
    scan s = {find_body(l, "body", count, l->output_count), l->stored + first, count - scanned,
              scanned, .directions = first ? "directions" : "scan_input_directions"};
    if (!s.body)
        return NULL;
    if (first)
        return give_results(l, emit_scan_of_batch(l, s));
    nns_value **results = emit_scan(l, &s, nns_builder_enter);
    nns_value *first_result = nns_onnx_take_results(l, results);
    size_t stacked = l->output_count - s.carried;
    nns_onnx_use(l, "scan_output_axes"); /* they may be empty, with nothing stacked */
    nns_onnx_use(l, "scan_output_directions");
    for (size_t i = 0; first_result && i < stacked; i++) {
        nns_value **result = &l->results[s.carried + i];
        int64_t axis = nth(l, "scan_output_axes", i, stacked);
        if (nth(l, "scan_output_directions", i, stacked))
            *result = nns_emit_reversed(l->b, *result, 0);
        if (axis)
            *result = nns_emit_first_axis_moved(l->b, *result, axis);
    }
    return give_results(l, first_result ? l->results : NULL);
}

const nns_onnx_rule nns_onnx_control_rules[] = {
    {"If", 1, branch, 0, 1, 1, "0+"},
    {"Loop", 1, loop, 0, 0, NNS_MANY, "0+"},
    {"Scan", 8, scan_steps, 0, 0, NNS_MANY, "0+"},
    {0},
};
