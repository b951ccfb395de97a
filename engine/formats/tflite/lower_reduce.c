/* Reductions, norms and searches. */
#include "formats/formulas.h"
#include "formats/positions.h"
#include "formats/tflite/lowering.h"
#include "ops/cumulate.h"
#include "ops/gather.h"
#include "ops/reduce.h"
#include "ops/search.h"

#include <float.h>

#define LEAST_NORM 1e-6

/* TFLite lets an axis be named twice, and reduces nothing where none is. Then this gives NULL. */
static nns_value *distinct_axes(nns_tflite_lowering *l)
{
    const nns_tensor *stored = nns_tflite_constant(l, 1);
    nns_value *listed = nns_tflite_list(l, 1);
    if (!stored || nns_shape_count(&stored->shape) > NNS_MAX_RANK)
        return listed;
    int rank = nns_tflite_input_tensor(l, 0)->shape.rank;
    int64_t axes[NNS_MAX_RANK];
    size_t count = 0;
    for (int64_t i = 0; i < nns_shape_count(&stored->shape); i++) {
        int64_t axis = nns_tensor_integer(stored, i);
        axes[count] = axis < 0 && axis >= -rank ? axis + rank : axis;
        size_t first = 0;
        while (axes[first] != axes[count])
            first++;
        count += first == count;
    }
    return count ? nns_emit_integers(l->b, axes, count) : NULL;
}

static nns_value *reduce(nns_tflite_lowering *l)
{
    nns_value *x = nns_tflite_input(l, 0), *axes = distinct_axes(l);
    if (nns_tflite_is_rescaled(l, 0))
        NNS_TFLITE_REFUSE(l, "an output in another scale than its input");
    bool keep_dims = nns_tflite_integer(l, "keep_dims");
    return axes ? nns_emit_reduce(l->b, (nns_reduction)l->variant, x, axes, keep_dims) : x;
}

static nns_value *running_sum(nns_tflite_lowering *l)
{
    nns_cumulate_attributes attributes = {NNS_CUMULATE_SUM, nns_tflite_integer(l, "exclusive"),
                                          nns_tflite_integer(l, "reverse")};
    return NNS_EMIT(l->b, &nns_op_cumulate, &attributes, nns_tflite_input(l, 0),
                    nns_tflite_list(l, 1));
}

static nns_value *l2_normalize(nns_tflite_lowering *l)
{
    return nns_tflite_activate(l,
                               nns_emit_unit_length(l->b, nns_tflite_input(l, 0), -1, LEAST_NORM));
}

/* Each pixel's channels are pooled as a line of their own. */
static nns_value *normalize_locally(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    int64_t radius = nns_tflite_bounded(l, "radius", 0, INT16_MAX);
    nns_pool_attributes neighbours = {
        .average = true,
        .window = {1, {1}, {1}, NNS_PADDING_SAME, {0}, {0}},
        .size = {2 * radius + 1},
        .sums = true,
    };
    nns_value *x = nns_tflite_input(l, 0), *squares = nns_emit_binary(b, NNS_MULTIPLY, x, x);
    nns_value *lines = nns_emit_unsqueeze(b, nns_emit_flatten(b, squares, 0, -2), 0);
    nns_value *sums = nns_emit_shaped_like(b, NNS_EMIT(b, &nns_op_pool, &neighbours, lines), x);
    sums = nns_emit_affine(b, sums, nns_tflite_real(l, "alpha"), nns_tflite_real(l, "bias"));
    nns_value *power = nns_emit_scalar(b, NNS_FP32, -nns_tflite_real(l, "beta"));
    return nns_emit_binary(b, NNS_MULTIPLY, x, nns_emit_binary(b, NNS_POWER, sums, power));
}

/* How many of the boundaries each element has reached. */
static nns_value *bucketize(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    const nns_attribute *listed = nns_tflite_find_option(l->op, "boundaries");
    nns_value *boundaries =
        nns_emit_attribute(b, listed, NNS_FP64, &(nns_shape){1, {(int64_t)listed->count}});
    nns_value *x = nns_emit_unsqueeze(b, nns_emit_cast(b, nns_tflite_input(l, 0), NNS_FP64), -1);
    nns_value *reached =
        nns_tflite_as_output(l, 0, nns_emit_binary(b, NNS_GREATER_EQUAL, x, boundaries));
    return nns_emit_reduce(b, NNS_REDUCE_SUM, reached, NNS_INTEGERS(b, -1), false);
}

/* The first `count` elements of a vector, and then zeros, up to `size` in all. */
static nns_value *filled_up(nns_builder *b, nns_value *vector, nns_value *count, nns_value *size)
{
    nns_value *edges[] = {NNS_INTEGERS(b, 0), nns_emit_binary(b, NNS_SUBTRACT, size, count)};
    return NNS_EMIT(b, &nns_op_pad, NULL, vector, nns_emit_concat(b, edges, NNS_COUNT(edges), 0));
}

static nns_value *suppress(nns_tflite_lowering *l)
{
    enum {
        BOXES,
        SCORES,
        MOST,
        OVERLAP,
        LEAST_SCORE,
        SIGMA
    };
    nns_builder *b = l->b;
    const nns_tensor *sigma = nns_tflite_constant(l, SIGMA);
    if (l->input_count > SIGMA &&
        (!sigma || nns_shape_count(&sigma->shape) != 1 || nns_tensor_real(sigma, 0) != 0))
        NNS_TFLITE_REFUSE(l, "soft suppression");
    nns_value *scores = nns_tflite_input(l, SCORES);
    nns_value *most = nns_emit_index_list(b, &l->inputs[MOST], 1);
    /* TFLite drops a box at the limit too. */
    nns_value *overlap = nns_emit_affine(b, nns_tflite_input(l, OVERLAP), 1 - FLT_EPSILON / 2, 0);
    nns_value *boxes = nns_emit_unsqueeze(b, nns_tflite_input(l, BOXES), 0);
    nns_value *of_class = nns_emit_unsqueeze(b, nns_emit_unsqueeze(b, scores, 0), 0);
    nns_value **found = NNS_EMIT_ALL(b, &nns_op_suppress, NULL, boxes, of_class, most, overlap,
                                     nns_tflite_input(l, LEAST_SCORE));
    if (!found)
        return NULL;
    nns_value *rows = nns_emit_first(b, found[0], found[1], 0);
    nns_value *kept = nns_emit_gather(b, rows, nns_emit_scalar(b, NNS_INT64, 2), 1);
    size_t last = l->output_count - 1;
    l->results[last] = nns_tflite_as_output(l, last, nns_emit_squeeze(b, found[1], 0));
    if (last > 1)
        l->results[1] = filled_up(b, nns_emit_gather(b, scores, kept, 0), found[1], most);
    return nns_tflite_as_output(l, 0, filled_up(b, kept, found[1], most));
}

const nns_tflite_rule nns_tflite_reduce_rules[] = {
    {NNS_TFLITE_MEAN, reduce, NNS_REDUCE_MEAN, 2, 2, "0"},
    {NNS_TFLITE_SUM, reduce, NNS_REDUCE_SUM, 2, 2, "0"},
    {NNS_TFLITE_REDUCE_PROD, reduce, NNS_REDUCE_PRODUCT, 2, 2, "0"},
    {NNS_TFLITE_REDUCE_ANY, reduce, NNS_REDUCE_MAX, 2, 2, "0"},
    {NNS_TFLITE_REDUCE_ALL, reduce, NNS_REDUCE_MIN, 2, 2, "0"},
    {NNS_TFLITE_CUMSUM, running_sum, 0, 2, 2, "0"},
    {NNS_TFLITE_L2_NORMALIZATION, l2_normalize, 0, 1, 1, "f"},
    {NNS_TFLITE_LOCAL_RESPONSE_NORMALIZATION, normalize_locally, 0, 1, 1, "f"},
    {NNS_TFLITE_BUCKETIZE, bucketize, 0, 1, 1, "*"},
    {NNS_TFLITE_NON_MAX_SUPPRESSION_V4, suppress, 0, 5, 5, "**"},
    {NNS_TFLITE_NON_MAX_SUPPRESSION_V5, suppress, 0, 6, 6, "*1*"},
    {0},
};

/* ---- Those that only compare, and so take quantized tensors as they are ---- */

static nns_value *arg_extreme(nns_tflite_lowering *l)
{
    nns_arg_extreme_attributes attributes = {nns_tflite_fixed_integer(l, 1, "axis"),
                                             .smallest = l->variant};
    return nns_tflite_as_output(l, 0,
                                NNS_EMIT(l->b, &nns_op_arg_extreme, &attributes, l->inputs[0]));
}

static nns_value *top_k(nns_tflite_lowering *l)
{
    nns_value *k = nns_emit_index_list(l->b, &l->inputs[1], 1);
    nns_value **found =
        NNS_EMIT_ALL(l->b, &nns_op_top_k, &(nns_top_k_attributes){.axis = -1}, l->inputs[0], k);
    nns_tflite_take_results(l, found);
    l->results[1] = nns_tflite_as_output(l, 1, l->results[1]);
    return l->results[0];
}

static nns_value *unique(nns_tflite_lowering *l)
{
    nns_value **found = NNS_EMIT_ALL(l->b, &nns_op_unique, NULL, l->inputs[0]);
    if (!found)
        return NULL;
    l->results[1] = nns_tflite_as_output(l, 1, found[2]);
    return nns_emit_gather(l->b, l->inputs[0], nns_emit_first(l->b, found[0], found[3], 0), 0);
}

static nns_value *where(nns_tflite_lowering *l)
{
    nns_value *coordinates = nns_emit_nonzero(l->b, l->inputs[0]);
    return nns_tflite_as_output(l, 0,
                                nns_emit_transpose(l->b, coordinates, NNS_INTEGERS(l->b, 1, 0)));
}

const nns_tflite_rule nns_tflite_search_rules[] = {
    {NNS_TFLITE_REDUCE_MAX, reduce, NNS_REDUCE_MAX, 2, 2, "0"},
    {NNS_TFLITE_REDUCE_MIN, reduce, NNS_REDUCE_MIN, 2, 2, "0"},
    {NNS_TFLITE_ARG_MAX, arg_extreme, false, 2, 2, "*"},
    {NNS_TFLITE_ARG_MIN, arg_extreme, true, 2, 2, "*"},
    {NNS_TFLITE_TOPK_V2, top_k, 0, 2, 2, "0*"},
    {NNS_TFLITE_UNIQUE, unique, 0, 1, 1, "0*"},
    {NNS_TFLITE_WHERE, where, 0, 1, 1, "*"},
    {0},
};
