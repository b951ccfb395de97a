/* Reductions. */
#include "formats/onnx/lowering.h"

#include "ops/reduce.h"

#include <float.h>

/* What a reduction works on. Without axes it takes them all, unless it is told to take none. */
typedef struct reduction {
    nns_builder *b;
    nns_value *x, *axes;
    bool keep_dims;
    bool has_spare_axis; /* a last one, of one cell, which is among the axes */
} reduction;

static reduction read_reduction(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    reduction r = {b, nns_onnx_input(l, 0), nns_onnx_list(l, 1, "axes"),
                   .keep_dims = nns_onnx_flag(l, "keepdims", true)};
    bool has_axes = r.axes && r.axes->constant.data && nns_shape_count(&r.axes->constant.shape);
    if (!nns_onnx_flag(l, "noop_with_empty_axes", false) || has_axes)
        return r;
    /* With one more axis to reduce, the list is never empty. Negative axes move one further. */
    nns_value *parts[] = {NNS_INTEGERS(b, -1), NULL};
    if (r.axes)
        parts[1] = nns_emit_binary(b, NNS_ADD, r.axes, nns_emit_unary(b, NNS_CLAMP, r.axes, -1, 0));
    r.axes = nns_emit_concat(b, parts, r.axes ? 2 : 1, 0);
    r.x = nns_emit_unsqueeze(b, r.x, -1);
    r.has_spare_axis = true;
    return r;
}

static nns_value *reduce(const reduction *r, nns_reduction kind, nns_value *x)
{
    nns_value *y = nns_emit_reduce(r->b, kind, x, r->axes, r->keep_dims);
    return r->has_spare_axis && r->keep_dims ? nns_emit_squeeze(r->b, y, -1) : y;
}

static nns_value *plain(nns_onnx_lowering *l)
{
    reduction r = read_reduction(l);
    return reduce(&r, l->variant, r.x);
}

static nns_value *sum_of_magnitudes(nns_onnx_lowering *l)
{
    reduction r = read_reduction(l);
    return reduce(&r, NNS_REDUCE_SUM, nns_emit_unary(l->b, NNS_ABS, r.x, 0, 0));
}

static nns_value *sum_of_squares(nns_onnx_lowering *l)
{
    reduction r = read_reduction(l);
    return reduce(&r, NNS_REDUCE_SUM, nns_emit_binary(l->b, NNS_MULTIPLY, r.x, r.x));
}

static nns_value *length(nns_onnx_lowering *l)
{
    return nns_emit_unary(l->b, NNS_SQRT, sum_of_squares(l), 0, 0);
}

static nns_value *log_sum(nns_onnx_lowering *l)
{
    return nns_emit_unary(l->b, NNS_LOG, plain(l), 0, 0);
}

/* The largest term is taken out first, so that none overflows; if it is infinite, so is the sum. */
static nns_value *log_sum_exp(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    reduction r = read_reduction(l);
    nns_dtype dtype = nns_onnx_type(l, 0);
    nns_value *x = dtype == NNS_FP32 ? r.x : nns_emit_cast(b, r.x, NNS_FP64);
    double most = dtype == NNS_FP32 ? FLT_MAX : DBL_MAX;
    nns_value *top = nns_emit_unary(
        b, NNS_CLAMP, nns_emit_reduce(b, NNS_REDUCE_MAX, x, r.axes, true), -most, most);
    nns_value *terms = nns_emit_unary(b, NNS_EXP, nns_emit_binary(b, NNS_SUBTRACT, x, top), 0, 0);
    nns_value *rest = nns_emit_unary(b, NNS_LOG, reduce(&r, NNS_REDUCE_SUM, terms), 0, 0);
    return nns_emit_cast(b, nns_emit_binary(b, NNS_ADD, rest, nns_emit_shaped_like(b, top, rest)),
                         dtype);
}

static nns_value *arg_extreme(nns_onnx_lowering *l)
{
    nns_arg_extreme_attributes attributes = {
        .axis = nns_onnx_integer(l, "axis", 0),
        .smallest = l->variant == NNS_REDUCE_MIN,
        .keep_dims = nns_onnx_flag(l, "keepdims", true),
        .last = nns_onnx_flag(l, "select_last_index", false),
    };
    return NNS_EMIT(l->b, &nns_op_arg_extreme, &attributes, nns_onnx_input(l, 0));
}

const nns_onnx_rule nns_onnx_reduce_rules[] = {
    {"ReduceSum", 1, plain, NNS_REDUCE_SUM, 1, 2, "0"},
    {"ReduceMean", 1, plain, NNS_REDUCE_MEAN, 1, 2, "0"},
    {"ReduceProd", 1, plain, NNS_REDUCE_PRODUCT, 1, 2, "0"},
    {"ReduceMin", 1, plain, NNS_REDUCE_MIN, 1, 2, "0"},
    {"ReduceMax", 1, plain, NNS_REDUCE_MAX, 1, 2, "0"},
    {"ReduceL1", 1, sum_of_magnitudes, 0, 1, 2, "0"},
    {"ReduceL2", 1, length, 0, 1, 2, "0"},
    {"ReduceSumSquare", 1, sum_of_squares, 0, 1, 2, "0"},
    {"ReduceLogSum", 1, log_sum, NNS_REDUCE_SUM, 1, 2, "0"},
    {"ReduceLogSumExp", 1, log_sum_exp, 0, 1, 2, "0"},
    {"ArgMin", 1, arg_extreme, NNS_REDUCE_MIN, 1, 1, "l"},
    {"ArgMax", 1, arg_extreme, NNS_REDUCE_MAX, 1, 1, "l"},
    {0},
};
