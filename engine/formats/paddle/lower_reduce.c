/* Reductions. */
#include "formats/paddle/lowering.h"

#include "ops/reduce.h"
#include "ops/reshape.h"

#include <math.h>

static nns_value *reduce_of(nns_paddle_lowering *l, nns_value *x)
{
    nns_value *axes = NULL;
    if (!nns_paddle_flag(l, "reduce_all", false))
        axes = nns_paddle_find_attribute(l->op, "dim") ? nns_paddle_list(l, NULL, NULL, "dim")
                                                       : NNS_INTEGERS(l->b, 0);
    return nns_emit_reduce(l->b, l->variant, x, axes, nns_paddle_flag(l, "keep_dim", false));
}

static nns_value *reduce(nns_paddle_lowering *l)
{
    return reduce_of(l, nns_paddle_input(l, "X"));
}

static nns_value *reduce_sum(nns_paddle_lowering *l)
{
    nns_value *x = nns_paddle_input(l, "X");
    nns_dtype given = nns_paddle_type_of(x);
    /* Paddle widens these sums; its older versions, and so their files, keep INT32. */
    bool widens = given == NNS_BOOL || (given == NNS_INT32 && l->outputs[0].dtype != NNS_INT32);
    nns_dtype wanted = nns_paddle_dtype(l, "out_dtype", widens ? NNS_INT64 : given);
    return reduce_of(l, wanted == given ? x : nns_emit_cast(l->b, x, wanted));
}

static nns_value *mean(nns_paddle_lowering *l)
{
    return nns_emit_reduce(l->b, NNS_REDUCE_MEAN, nns_paddle_input(l, "X"), NULL, false);
}

static nns_value *p_norm(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    double order = nns_paddle_real(l, "porder", 2);
    if (order != 1 && order != 2 && !isinf(order))
        NNS_PADDLE_REFUSE(l, "order %g", order);
    nns_reduction reduction = NNS_REDUCE_SUM;
    if (isinf(order))
        reduction = order > 0 ? NNS_REDUCE_MAX : NNS_REDUCE_MIN;
    nns_value *axes = nns_paddle_flag(l, "asvector", false)
                          ? NULL
                          : NNS_INTEGERS(b, nns_paddle_integer(l, "axis", -1));
    nns_value *x = nns_paddle_input(l, "X");
    nns_value *terms =
        order == 2 ? nns_emit_binary(b, NNS_MULTIPLY, x, x) : nns_emit_unary(b, NNS_ABS, x, 0, 0);
    nns_value *total =
        nns_emit_reduce(b, reduction, terms, axes, nns_paddle_flag(l, "keepdim", false));
    return order == 2 ? nns_emit_unary(b, NNS_SQRT, total, 0, 0) : total;
}

static nns_value *arg_extreme(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = nns_paddle_input(l, "X");
    bool is_flat = nns_paddle_flag(l, "flatten", false);
    nns_arg_extreme_attributes attributes = {
        .axis = is_flat ? 0 : nns_paddle_integer(l, "axis", -1),
        .smallest = l->variant,
        .keep_dims = nns_paddle_flag(l, "keepdims", false),
    };
    nns_value *index =
        NNS_EMIT(b, &nns_op_arg_extreme, &attributes, is_flat ? nns_emit_as_vector(b, x) : x);
    if (is_flat && attributes.keep_dims) {
        nns_value *ones = nns_emit_affine(b, nns_emit_shape(b, x), 0, 1);
        index = NNS_EMIT(b, &nns_op_reshape, NULL, index, ones);
    }
    nns_dtype dtype = nns_paddle_dtype(l, "dtype", NNS_INT64);
    return dtype == NNS_INT64 ? index : nns_emit_cast(b, index, dtype);
}

const nns_paddle_rule nns_paddle_reduce_rules[] = {
    {"reduce_sum", reduce_sum, NNS_REDUCE_SUM, {"X"}, "Out"},
    {"reduce_mean", reduce, NNS_REDUCE_MEAN, {"X"}, "Out"},
    {"reduce_prod", reduce, NNS_REDUCE_PRODUCT, {"X"}, "Out"},
    {"reduce_min", reduce, NNS_REDUCE_MIN, {"X"}, "Out"},
    {"reduce_max", reduce, NNS_REDUCE_MAX, {"X"}, "Out"},
    {"reduce_all", reduce, NNS_REDUCE_MIN, {"X"}, "Out"},
    {"reduce_any", reduce, NNS_REDUCE_MAX, {"X"}, "Out"},
    {"mean", mean, 0, {"X"}, "Out"},
    {"p_norm", p_norm, 0, {"X"}, "Out"},
    {"arg_max", arg_extreme, false, {"X"}, "Out"},
    {"arg_min", arg_extreme, true, {"X"}, "Out"},
    {0},
};
