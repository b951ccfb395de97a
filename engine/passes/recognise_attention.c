/*
 * softmax(queries keys) values, with the scaling and masking that exporters put around the first
 * product. Those steps are then applied to a 1 and a 0, in place of the scores: that gives one
 * scale and one mask to add, however they were spelled and whenever their operands become known.
 */
#include "ops/attention.h"
#include "ops/matmul.h"
#include "ops/softmax.h"
#include "passes/pattern.h"

#define MAX_STEPS 4

/* Adding this to any score gives the same as putting it in the score's place. */
#define SWAMPS_SCORES (-1e30)

/* An elementwise node, and which of its inputs the scores come through. */
typedef struct step {
    const nns_node *node;
    int input;
} step;

/* The latest first. */
typedef struct steps {
    step items[MAX_STEPS];
    int count;
} steps;

typedef struct match {
    steps scalings, maskings;
    int queries, keys;
    nns_attention_attributes attributes;
} match;

static bool is_single_use(const nns_matcher *m, int value)
{
    return m->uses[value] == 1;
}

/* Its shape is known, although its value may not be. */
static bool is_one_float(const nns_matcher *m, int value)
{
    const nns_tensor *tensor = &m->ranks.tensors[value];
    return tensor->dtype == NNS_FP32 && tensor->shape.rank <= 2 &&
           nns_shape_count(&tensor->shape) == 1;
}

static step scaling_of(const nns_matcher *m, int value)
{
    const nns_node *node = nns_computed_by(m, value, NNS_AFFINE);
    if (node && ((const nns_unary_attributes *)node->attributes)->beta == 0)
        return (step){node, 0};
    if ((node = nns_computed_by(m, value, NNS_DIVIDE)) && is_one_float(m, node->inputs[1]))
        return (step){node, 0};
    node = nns_computed_by(m, value, NNS_MULTIPLY);
    for (int side = 0; node && side < 2; side++)
        if (is_one_float(m, node->inputs[!side]))
            return (step){node, side};
    return (step){0};
}

static int skip_scalings(const nns_matcher *m, int value, steps *scalings)
{
    while (scalings->count < MAX_STEPS && is_single_use(m, value)) {
        step found = scaling_of(m, value);
        if (!found.node)
            break;
        scalings->items[scalings->count++] = found;
        value = found.node->inputs[found.input];
    }
    return value;
}

static const nns_node *product_of(const nns_matcher *m, int value)
{
    const nns_node *node = nns_written_by(m, value, &nns_op_matmul);
    const nns_matmul_attributes *attributes = node ? node->attributes : NULL;
    bool plain = attributes && !attributes->transpose_a && !attributes->flatten_a_from;
    /* With constant weights on its right, a product is faster on its own. */
    return plain && node->inputs[2] == NNS_NONE &&
                   !m->graph->values.items[node->inputs[1]].is_constant
               ? node
               : NULL;
}

static bool match_product(const nns_matcher *m, int scores, match *found)
{
    found->scalings.count = 0;
    scores = skip_scalings(m, scores, &found->scalings);
    const nns_node *product = product_of(m, scores);
    if (!product || !is_single_use(m, scores))
        return false;
    found->queries = skip_scalings(m, product->inputs[0], &found->scalings);
    found->keys = skip_scalings(m, product->inputs[1], &found->scalings);
    found->attributes.transpose_keys =
        ((const nns_matmul_attributes *)product->attributes)->transpose_b;
    return m->ranks.of[found->queries].least >= 2 && m->ranks.of[found->keys].least >= 2;
}

static bool swamps_scores(const nns_matcher *m, int value)
{
    double filler;
    return nns_is_scalar(m, value, NNS_MAX_RANK, &filler) && filler <= SWAMPS_SCORES;
}

/* Either operand of a sum may be the scores, so each is tried. */
static bool match_scores(const nns_matcher *m, int scores, int depth, match *found)
{
    found->maskings.count = depth;
    if (match_product(m, scores, found))
        return true;
    const nns_node *sum = nns_computed_by(m, scores, NNS_ADD);
    const nns_node *node = sum ? sum : nns_written_by(m, scores, &nns_op_where);
    for (int side = 0; node && depth < MAX_STEPS && is_single_use(m, scores) && side < 2; side++) {
        int input = sum ? side : 1 + side;
        found->maskings.items[depth] = (step){node, input};
        if ((sum || swamps_scores(m, node->inputs[2 - side])) &&
            match_scores(m, node->inputs[input], depth + 1, found))
            return true;
    }
    return false;
}

/* The p of where(p != p, 0, p), or the value itself. */
static int skip_nan_guard(const nns_matcher *m, int value)
{
    const nns_node *guard = nns_written_by(m, value, &nns_op_where);
    const nns_node *test = guard ? nns_computed_by(m, guard->inputs[0], NNS_NOT_EQUAL) : NULL;
    double filler;
    if (!test || !nns_is_scalar(m, guard->inputs[1], 2, &filler) || filler != 0)
        return value;
    int p = guard->inputs[2];
    return test->inputs[0] == p && test->inputs[1] == p && m->uses[p] == 3 ? p : value;
}

static nns_status add_scalar(nns_matcher *m, float number, int *value, nns_error *err)
{
    nns_tensor scalar = {.dtype = NNS_FP32};
    NNS_TRY(nns_graph_add_constant(m->graph, &scalar, value, err));
    *(float *)scalar.data = number;
    return NNS_OK;
}

/* What the steps make of `start`; NNS_NONE if there are none. */
static nns_status replay(nns_matcher *m, const steps *list, float start, int *value, nns_error *err)
{
    *value = NNS_NONE;
    for (int i = list->count - 1; i >= 0; i--) {
        const step *s = &list->items[i];
        if (*value == NNS_NONE && nns_computed_by(m, s->node->outputs[0], NNS_ADD)) {
            *value = s->node->inputs[!s->input];
            continue;
        }
        if (*value == NNS_NONE)
            NNS_TRY(add_scalar(m, start, value, err));
        int inputs[3];
        for (int j = 0; j < s->node->input_count; j++)
            inputs[j] = j == s->input ? *value : s->node->inputs[j];
        NNS_TRY(nns_add_variant(m, s->node, inputs, value, err));
    }
    return NNS_OK;
}

nns_status nns_recognise_attention(nns_matcher *m, nns_node *node, nns_error *err)
{
    if (!product_of(m, node->outputs[0]) ||
        ((const nns_matmul_attributes *)node->attributes)->transpose_b ||
        m->ranks.of[node->inputs[1]].least < 2 || !is_single_use(m, node->inputs[0]))
        return NNS_OK;
    int guarded = node->inputs[0], weights = skip_nan_guard(m, guarded);
    const nns_node *softmax = nns_written_by(m, weights, &nns_op_softmax);
    const nns_softmax_attributes *along = softmax ? softmax->attributes : NULL;
    match found = {.attributes.nan_gives_zero = weights != guarded};
    if (!along || along->logarithm || !nns_is_last_axis(m, weights, along->axis) ||
        !match_scores(m, softmax->inputs[0], 0, &found))
        return NNS_OK;
    int inputs[5] = {found.queries, found.keys, node->inputs[1]};
    NNS_TRY(replay(m, &found.maskings, 0, &inputs[3], err));
    NNS_TRY(replay(m, &found.scalings, 1, &inputs[4], err));
    return nns_replace(m, node, &nns_op_attention, &found.attributes, inputs, err);
}
