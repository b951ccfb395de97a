/* The steps that turn what a model gives into an answer. */
#include "formats/compose/step.h"
#include "formats/formulas.h"
#include "formats/positions.h"
#include "ops/collapse.h"
#include "ops/scatter.h"
#include "ops/search.h"
#include "ops/softmax.h"

#include <math.h>

/* As in sentence-transformers and PyTorch: a mask or a vector of zeros gives zeros. */
#define LEAST_MEAN_WEIGHT 1e-9
#define LEAST_NORM 1e-12

static void describe_rows(nns_step *s)
{
    nns_flow *x = s->inputs.items[0], *y = s->outputs.items[0];
    nns_step_expect_reals(s, x);
    nns_step_keep_real_type(s, x, y);
    nns_step_keep_shape(s, x, y);
    nns_step_axis(s, x, -1);
}

static nns_value *lower_softmax(nns_step *s)
{
    nns_softmax_attributes attributes = {.axis = nns_step_axis(s, s->inputs.items[0], -1)};
    return NNS_EMIT(s->b, &nns_op_softmax, &attributes, nns_step_real_input(s, 0));
}

/* Sums of squares and these floors are beyond 16-bit floats. */
static nns_value *widened_input(nns_step *s, size_t index)
{
    nns_dtype wide = s->outputs.items[0]->info.dtype == NNS_FP64 ? NNS_FP64 : NNS_FP32;
    nns_value *x = nns_step_real_input(s, index);
    return s->inputs.items[index]->info.dtype == wide ? x : nns_emit_cast(s->b, x, wide);
}

static nns_value *narrowed_result(nns_step *s, nns_value *result)
{
    nns_dtype dtype = s->outputs.items[0]->info.dtype;
    return dtype == NNS_FP16 || dtype == NNS_BF16 ? nns_emit_cast(s->b, result, dtype) : result;
}

static nns_value *lower_l2_normalize(nns_step *s)
{
    int64_t axis = nns_step_axis(s, s->inputs.items[0], -1);
    double least = nns_step_real(s, "epsilon", LEAST_NORM);
    return narrowed_result(s, nns_emit_unit_length(s->b, widened_input(s, 0), axis, least));
}

static void describe_mean_pool(nns_step *s)
{
    nns_flow *x = s->inputs.items[0], *mean = s->outputs.items[0];
    nns_step_expect_reals(s, x);
    nns_step_keep_real_type(s, x, mean);
    nns_step_prefer(x, NNS_DTYPE_UNKNOWN, nns_open_shape(3));
    nns_flow *mask = s->inputs.count > 1 ? s->inputs.items[1] : NULL;
    if (mask)
        nns_step_prefer(mask, NNS_INT64, NNS_ANY_SHAPE);
    int64_t axis = nns_step_axis(s, x, 1);
    nns_shape shape = x->info.shape, leading = shape;
    if (shape.rank < 0 || nns_builder_failed(s->b))
        return;
    leading.rank = (int)axis + 1;
    if (mask)
        nns_step_expect(s, mask, NNS_DTYPE_UNKNOWN, leading);
    shape.rank--;
    for (int64_t i = axis; i < shape.rank; i++)
        shape.dims[i] = shape.dims[i + 1];
    nns_step_expect(s, mean, NNS_DTYPE_UNKNOWN, shape);
}

static nns_value *emit_mean(nns_builder *b, nns_value *x, int64_t axis)
{
    return nns_emit_reduce(b, NNS_REDUCE_MEAN, x, NNS_INTEGERS(b, axis), false);
}

static nns_value *lower_mean_pool(nns_step *s)
{
    nns_builder *b = s->b;
    int64_t axis = nns_step_axis(s, s->inputs.items[0], 1);
    nns_value *x = widened_input(s, 0);
    if (s->inputs.count == 1)
        return narrowed_result(s, emit_mean(b, x, axis));
    nns_value *mask = widened_input(s, 1);
    /* Means and not sums, which would be wrong for a mask that is broadcast along the tokens. */
    nns_value *weighted = emit_mean(b, nns_emit_aligned(b, NNS_MULTIPLY, x, mask, 0), axis);
    nns_value *weight =
        nns_emit_unary(b, NNS_CLAMP, emit_mean(b, mask, -1), LEAST_MEAN_WEIGHT, INFINITY);
    return narrowed_result(s, nns_emit_aligned(b, NNS_DIVIDE, weighted, weight, 0));
}

static int64_t read_k(nns_step *s)
{
    nns_step_require(s, "k");
    return nns_step_integer(s, "k", 1, 1, INT32_MAX);
}

static void describe_top_k(nns_step *s)
{
    nns_flow *x = s->inputs.items[0];
    int64_t k = read_k(s), axis = nns_step_axis(s, x, -1);
    nns_shape shape = x->info.shape;
    if (shape.rank >= 0 && shape.dims[axis] >= 0 && shape.dims[axis] < k)
        NNS_STEP_FAIL(s, "k is %" PRId64 ", but '%s' has shape %s", k, x->info.name,
                      nns_shape_format(&shape).text);
    if (shape.rank >= 0)
        shape.dims[axis] = k;
    nns_step_keep_type(s, x, s->outputs.items[0]);
    nns_step_expect(s, s->outputs.items[0], NNS_DTYPE_UNKNOWN, shape);
    nns_step_expect(s, s->outputs.items[1], NNS_INT64, shape);
}

static nns_value *lower_top_k(nns_step *s)
{
    nns_top_k_attributes attributes = {nns_step_axis(s, s->inputs.items[0], -1),
                                       .smallest = !nns_step_flag(s, "largest", true)};
    nns_value **found =
        NNS_EMIT_ALL(s->b, &nns_op_top_k, &attributes, s->values[0], NNS_INTEGERS(s->b, read_k(s)));
    if (!found)
        return NULL;
    s->results[1] = found[1];
    return found[0];
}

/* One list of boxes, as torchvision has it; or else images and classes, as ONNX has. */
static bool is_one_list(const nns_step *s)
{
    return s->inputs.items[0]->info.shape.rank == 2 || s->inputs.items[1]->info.shape.rank == 1;
}

static void describe_nms(nns_step *s)
{
    nns_flow *boxes = s->inputs.items[0], *scores = s->inputs.items[1];
    nns_step_expect_reals(s, boxes);
    nns_step_expect_reals(s, scores);
    nns_step_keep_real_type(s, boxes, s->outputs.items[1]);
    nns_step_keep_real_type(s, scores, s->outputs.items[2]);
    nns_step_expect(s, s->outputs.items[0], NNS_INT64, NNS_ANY_SHAPE);
    nns_step_expect(s, s->outputs.items[1], NNS_DTYPE_UNKNOWN, NNS_SHAPE(-1, 4));
    nns_step_expect(s, s->outputs.items[2], NNS_DTYPE_UNKNOWN, NNS_SHAPE(-1));
    nns_step_prefer(boxes, NNS_DTYPE_UNKNOWN, NNS_SHAPE(-1, -1, 4));
    if (boxes->info.shape.rank < 0 && scores->info.shape.rank < 0)
        return;
    bool is_list = is_one_list(s);
    const int64_t *dims = boxes->info.shape.dims;
    nns_step_expect(s, boxes, NNS_DTYPE_UNKNOWN, is_list ? NNS_SHAPE(-1, 4) : NNS_SHAPE(-1, -1, 4));
    nns_step_expect(s, scores, NNS_DTYPE_UNKNOWN,
                    is_list ? NNS_SHAPE(dims[0]) : NNS_SHAPE(dims[0], -1, dims[1]));
    nns_step_expect(s, s->outputs.items[0], NNS_INT64, is_list ? NNS_SHAPE(-1) : NNS_SHAPE(-1, 3));
}

static nns_value *lower_nms(nns_step *s)
{
    nns_builder *b = s->b;
    nns_value *boxes = nns_step_real_input(s, 0), *scores = nns_step_real_input(s, 1);
    if (is_one_list(s)) {
        boxes = nns_emit_unsqueeze(b, boxes, 0);
        scores = nns_emit_unsqueeze(b, nns_emit_unsqueeze(b, scores, 0), 0);
    }
    double overlap = nns_step_real(s, "iou_threshold", 0.5);
    if (overlap < 0 || overlap > 1)
        NNS_STEP_FAIL(s, "attribute 'iou_threshold': expected 0 to 1, but got %g", overlap);
    nns_value *most = NNS_INTEGERS(b, nns_step_integer(s, "max_boxes", INT32_MAX, 1, INT64_MAX));
    nns_value *most_overlap = nns_emit_scalar(b, NNS_FP32, overlap);
    nns_value *least_score =
        nns_emit_scalar(b, NNS_FP32, nns_step_real(s, "score_threshold", -INFINITY));
    nns_suppress_attributes attributes = {nns_step_flag(s, "center_point_box", false)};
    nns_value **found = NNS_EMIT_ALL(b, &nns_op_suppress, &attributes, boxes, scores, most,
                                     most_overlap, least_score);
    if (!found)
        return NULL;
    nns_value *rows = nns_emit_first(b, found[0], found[1], 0);
    nns_addressing by_rows = {.tuples = true};
    s->results[1] = NNS_EMIT(b, &nns_op_pick, &by_rows, boxes,
                             nns_emit_gather(b, rows, NNS_INTEGERS(b, 0, 2), 1));
    s->results[2] = NNS_EMIT(b, &nns_op_pick, &by_rows, scores, rows);
    return is_one_list(s) ? nns_emit_gather(b, rows, nns_emit_scalar(b, NNS_INT64, 2), 1) : rows;
}

static int64_t read_blank(nns_step *s)
{
    const nns_shape *shape = &s->inputs.items[0]->info.shape;
    int64_t classes = shape->rank > 0 ? shape->dims[shape->rank - 1] : -1;
    classes = classes < 0 ? INT32_MAX : classes;
    return nns_step_integer(s, "blank", 0, -classes, classes - 1);
}

static void describe_ctc_greedy(nns_step *s)
{
    nns_flow *x = s->inputs.items[0];
    nns_step_expect_reals(s, x);
    nns_step_prefer(x, NNS_DTYPE_UNKNOWN, nns_open_shape(3));
    nns_shape tokens = x->info.shape, lines = tokens;
    if (tokens.rank >= 2) {
        tokens.dims[--tokens.rank - 1] = -1;
        lines.rank -= 2;
    } else if (tokens.rank >= 0) {
        nns_step_expect(s, x, NNS_DTYPE_UNKNOWN, nns_open_shape(3));
    }
    nns_step_expect(s, s->outputs.items[0], NNS_INT64, tokens);
    nns_step_expect(s, s->outputs.items[1], NNS_INT64, lines);
    nns_step_expect(s, s->outputs.items[2], NNS_FP32, lines);
}

static nns_value *lower_ctc_greedy(nns_step *s)
{
    nns_builder *b = s->b;
    nns_value *x = nns_step_real_input(s, 0);
    nns_value *best =
        NNS_EMIT(b, &nns_op_arg_extreme, &(nns_arg_extreme_attributes){.axis = -1}, x);
    nns_value **found =
        NNS_EMIT_ALL(b, &nns_op_collapse, &(nns_collapse_attributes){read_blank(s)}, x, best);
    if (!found)
        return NULL;
    s->results[1] = found[NNS_COLLAPSE_LENGTHS];
    s->results[2] = found[NNS_COLLAPSE_SCORES];
    return nns_emit_first(b, found[NNS_COLLAPSE_TOKENS], found[NNS_COLLAPSE_LONGEST], -1);
}

const nns_step_type nns_result_steps[] = {
    {"softmax", describe_rows, lower_softmax, 1, 1, 1, .attributes = {"axis|dim"}},
    {"l2_normalize", describe_rows, lower_l2_normalize, 1, 1, 1,
     .attributes = {"axis|dim", "epsilon|eps"}},
    {"mean_pool", describe_mean_pool, lower_mean_pool, 1, 2, 1, .attributes = {"axis|dim"}},
    {"top_k", describe_top_k, lower_top_k, 1, 1, 2, .attributes = {"k", "axis|dim", "largest"}},
    {"nms", describe_nms, lower_nms, 2, 2, 3,
     .attributes = {"iou_threshold", "score_threshold", "max_boxes|max_output_boxes_per_class",
                    "center_point_box"}},
    {"ctc_greedy", describe_ctc_greedy, lower_ctc_greedy, 1, 1, 3,
     .attributes = {"blank|blank_index"}},
    {0},
};
