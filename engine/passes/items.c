/*
 * Most of the proof is in the shapes: an operator that reduces, moves or contracts the first axis
 * gives a part a shape that is not the whole's cut short. The rules here exclude the rest.
 */
#include "passes/items.h"

#include "ops/attention.h"
#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/integer_arithmetic.h"
#include "ops/integer_pool.h"
#include "ops/integer_product.h"
#include "ops/integer_reduce.h"
#include "ops/integer_resize.h"
#include "ops/integer_rows.h"
#include "ops/lookup.h"
#include "ops/matmul.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/reduce.h"
#include "ops/reshape.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/stride.h"

#include <string.h>

/* How a value of the whole batch is related to that of a part. */
typedef enum relation {
    SAME,
    JOINED, /* it is the parts' values, one after another along the first axis */
    UNKNOWN,
} relation;

typedef struct rule {
    const nns_op_type *type;
    unsigned joined; /* NNS_INPUT bits: the inputs that may be JOINED. The last stands for more. */
    unsigned sizes;  /* those that only give the result its shape, and may be anything */
    bool aligned;    /* a JOINED input must have each result's rank and first dimension */
    bool repeats;    /* it can make JOINED results of SAME inputs, by sizes alone */
    bool (*holds)(const nns_call *call); /* optional */
} rule;

#define FIRST NNS_INPUT(0)
#define SECOND NNS_INPUT(1)
#define ALL UINT_MAX

static bool is_inner_axis(const nns_call *call, int64_t axis)
{
    return axis != 0 && axis != -call->inputs[0]->shape.rank;
}

static bool softmax_is_inner(const nns_call *call)
{
    return is_inner_axis(call, ((const nns_softmax_attributes *)call->attributes)->axis);
}

static bool norm_is_inner(const nns_call *call)
{
    return is_inner_axis(call, ((const nns_norm_attributes *)call->attributes)->axis);
}

static bool last_axis_is_inner(const nns_call *call)
{
    return is_inner_axis(call, -1);
}

static bool has_batch_axes(const nns_call *call)
{
    return call->outputs[0]->shape.rank > 2;
}

static bool none_is_negative(const nns_tensor *list)
{
    for (int64_t i = 0; list && i < nns_shape_count(&list->shape); i++)
        if (!list->data || nns_tensor_integer(list, i) < 0)
            return false;
    return true;
}

static bool slices_forwards(const nns_call *call)
{
    return none_is_negative(call->inputs[4]);
}

static bool pads_without_cropping(const nns_call *call)
{
    return none_is_negative(call->inputs[1]);
}

static bool is_given(const nns_tensor *operand)
{
    return operand && nns_shape_count(&operand->shape) > 0;
}

/* An axis can keep its size and still be resampled. */
static bool resizes_within_items(const nns_call *call)
{
    const nns_resize_attributes *attributes = call->attributes;
    if (attributes->rank > 0)
        return attributes->rank < call->inputs[0]->shape.rank;
    if (attributes->mapping == NNS_RESIZE_SHIFTED || attributes->mapping == NNS_RESIZE_REGION)
        return false;
    if (is_given(call->inputs[1]))
        return attributes->fit == NNS_RESIZE_STRETCH;
    return is_given(call->inputs[2]) && !is_given(call->inputs[3]) &&
           nns_tensor_real(call->inputs[2], 0) == 1;
}

/* An operator with two rows holds if either does. */
static const rule RULES[] = {
    {&nns_op_unary, .joined = FIRST},
    {&nns_op_cast, .joined = FIRST},
    {&nns_op_bit_cast, .joined = FIRST},
    {&nns_op_lookup, .joined = FIRST},
    {&nns_op_quantize, .joined = FIRST},
    {&nns_op_dequantize, .joined = FIRST},
    {&nns_op_requantize, .joined = FIRST},
    {&nns_op_binary, ALL, .aligned = true},
    {&nns_op_where, ALL, .aligned = true},
    {&nns_op_integer_add, ALL, .aligned = true},
    {&nns_op_integer_multiply, ALL, .aligned = true},
    {&nns_op_integer_prelu, ALL, .aligned = true},

    {&nns_op_conv, .joined = FIRST},
    {&nns_op_conv_transpose, .joined = FIRST},
    {&nns_op_integer_conv, .joined = FIRST},
    {&nns_op_pool, .joined = FIRST},
    {&nns_op_integer_pool, .joined = FIRST},
    {&nns_op_integer_resize, .joined = FIRST},
    {&nns_op_resize, FIRST, SECOND, .aligned = true, .holds = resizes_within_items},
    {&nns_op_matmul, FIRST | SECOND, .aligned = true, .holds = has_batch_axes},
    {&nns_op_matmul, FIRST, .aligned = true},
    {&nns_op_integer_matmul, FIRST, .aligned = true},
    {&nns_op_attention, ALL, .aligned = true, .holds = has_batch_axes},

    {&nns_op_batch_norm, .joined = FIRST},
    {&nns_op_layer_norm, FIRST, .holds = norm_is_inner},
    {&nns_op_softmax, FIRST, .holds = softmax_is_inner},
    {&nns_op_integer_softmax, FIRST, .holds = last_axis_is_inner},
    {&nns_op_reduce, .joined = FIRST},
    {&nns_op_integer_reduce, .joined = FIRST},
    {&nns_op_arg_extreme, .joined = FIRST},

    {&nns_op_identity, .joined = FIRST},
    {&nns_op_reshape, FIRST, .sizes = SECOND},
    {&nns_op_flatten, .joined = FIRST},
    {&nns_op_squeeze, .joined = FIRST},
    {&nns_op_unsqueeze, .joined = FIRST},
    {&nns_op_transpose, .joined = FIRST},
    {&nns_op_expand, FIRST, SECOND, .aligned = true, .repeats = true},
    {&nns_op_concat, ALL, .aligned = true},
    {&nns_op_split, FIRST, .aligned = true},
    {&nns_op_slice, FIRST, .aligned = true, .holds = slices_forwards},
    {&nns_op_pad, FIRST, .aligned = true, .holds = pads_without_cropping},
    {&nns_op_gather, .joined = FIRST},
    {&nns_op_gather, .joined = SECOND},
};

typedef struct proof {
    const nns_shapes *whole, *part;
    int64_t parts;
    relation *relations; /* by value */
} proof;

static bool has_bit(unsigned bits, int input)
{
    return bits >> nns_min(input, (int)sizeof bits * CHAR_BIT - 1) & 1;
}

static bool rule_holds(const proof *p, const rule *r, const nns_node *node, const nns_call *call)
{
    const nns_shape *result = &call->outputs[0]->shape;
    bool has_items = r->repeats;
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == NNS_NONE || p->relations[node->inputs[i]] == SAME ||
            has_bit(r->sizes, i))
            continue;
        const nns_shape *shape = &call->inputs[i]->shape;
        if (p->relations[node->inputs[i]] != JOINED || !has_bit(r->joined, i) ||
            (r->aligned && (shape->rank != result->rank || shape->dims[0] != result->dims[0])))
            return false;
        has_items = true;
    }
    return has_items && (!r->holds || r->holds(call));
}

static bool has_joined_shape(const proof *p, int value)
{
    nns_shape joined = p->part->tensors[value].shape;
    joined.dims[0] = nns_multiply_saturating(joined.dims[0], p->parts);
    return joined.rank > 0 && nns_shape_count(&p->part->tensors[value].shape) > 0 &&
           nns_shape_equal(&joined, &p->whole->tensors[value].shape);
}

/* For a value that is known ahead, as shape arithmetic is. */
static relation compare_elements(const proof *p, int value)
{
    const nns_tensor *whole = &p->whole->tensors[value], *part = &p->part->tensors[value];
    bool same = nns_shape_equal(&whole->shape, &part->shape);
    if (!same && !has_joined_shape(p, value))
        return UNKNOWN;
    size_t bytes = nns_tensor_bytes(part);
    for (size_t at = 0; at < nns_tensor_bytes(whole); at += bytes)
        if (memcmp((const char *)whole->data + at, part->data, bytes) != 0)
            return UNKNOWN;
    return same ? SAME : JOINED;
}

static void relate_outputs(const proof *p, size_t n)
{
    const nns_node *node = &p->whole->graph->nodes.items[n];
    bool same = true, joined = false;
    for (int i = 0; i < node->input_count; i++)
        same &= node->inputs[i] == NNS_NONE || p->relations[node->inputs[i]] == SAME;
    for (size_t i = 0; i < NNS_COUNT(RULES) && !same && !joined; i++)
        joined = RULES[i].type == node->type && rule_holds(p, &RULES[i], node, &p->whole->calls[n]);
    for (int i = 0; i < node->output_count; i++) {
        int value = node->outputs[i];
        if (same)
            p->relations[value] = SAME;
        else if (p->whole->tensors[value].data && p->part->tensors[value].data)
            p->relations[value] = compare_elements(p, value);
        else
            p->relations[value] = joined && has_joined_shape(p, value) ? JOINED : UNKNOWN;
    }
}

/* NNS_UNSUPPORTED, or a shape rule's refusal, if a part could not be run as the whole is. */
static nns_status follow(const proof *p, nns_shapes *part, nns_error *err)
{
    const nns_graph *graph = part->graph;
    for (int i = 0; i < graph->input_count; i++)
        p->relations[graph->inputs[i]] = has_joined_shape(p, graph->inputs[i]) ? JOINED : SAME;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        if (!p->whole->calls[n].outputs)
            continue;
        if (graph->nodes.items[n].type->passes || nns_shapes_awaited(part, n) != NNS_NONE)
            return nns_fail(err, NNS_UNSUPPORTED, "a part may take another way");
        NNS_TRY(nns_shapes_infer(part, n, err));
        if (nns_shapes_can_evaluate(part, n, NNS_MAX_STEERING_BYTES))
            NNS_TRY(nns_shapes_evaluate(part, n, part->scratch, err));
        relate_outputs(p, n);
    }
    return NNS_OK;
}

nns_status nns_prove_items_apart(const nns_shapes *whole, nns_shapes *part, int64_t parts,
                                 const int *wanted, size_t wanted_count, bool *apart,
                                 nns_error *err)
{
    proof p = {whole, part, parts,
               NNS_NEW(part->scratch, relation, part->graph->values.count, err)};
    NNS_NEED(p.relations, err);
    nns_error refusal;
    nns_status status = follow(&p, part, &refusal);
    if (status == NNS_NO_MEMORY) {
        *err = refusal;
        return status;
    }
    *apart = status == NNS_OK;
    for (size_t i = 0; i < wanted_count; i++)
        *apart &= p.relations[wanted[i]] == JOINED;
    return NNS_OK;
}
