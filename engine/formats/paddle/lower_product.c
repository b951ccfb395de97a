/* Matrix products. */
#include "formats/paddle/lowering.h"

#include "ops/matmul.h"
#include "ops/reshape.h"

#include <math.h>

static nns_value *product(nns_paddle_lowering *l, const char *transpose_x, const char *transpose_y)
{
    nns_matmul_attributes attributes = {
        .transpose_a = nns_paddle_flag(l, transpose_x, false),
        .transpose_b = nns_paddle_flag(l, transpose_y, false),
    };
    return NNS_EMIT(l->b, &nns_op_matmul, &attributes, nns_paddle_input(l, "X"),
                    nns_paddle_input(l, "Y"));
}

static nns_value *matmul(nns_paddle_lowering *l)
{
    if (nns_paddle_integer(l, "head_number", 1) != 1)
        NNS_PADDLE_REFUSE(l, "several heads");
    return nns_emit_affine(l->b, product(l, "transpose_X", "transpose_Y"),
                           nns_paddle_real(l, "alpha", 1), 0);
}

static nns_value *matmul_v2(nns_paddle_lowering *l)
{
    return product(l, "trans_x", "trans_y");
}

static nns_value *mul(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = nns_paddle_input(l, "X");
    nns_value *y = nns_paddle_input(l, "Y");
    int64_t x_axis = nns_paddle_bounded(l, "x_num_col_dims", 1, 1, NNS_MAX_RANK);
    int64_t y_axis = nns_paddle_bounded(l, "y_num_col_dims", 1, 1, NNS_MAX_RANK);
    nns_matmul_attributes attributes = {.flatten_a_from = x_axis};
    if (y_axis == 1 && y->declared.shape.rank == 2)
        return NNS_EMIT(b, &nns_op_matmul, &attributes, x, y);

    nns_value *flat = NNS_EMIT(b, &nns_op_matmul, &attributes, x, nns_emit_as_matrix(b, y, y_axis));
    nns_value *dims[] = {nns_emit_range_of(b, nns_emit_shape(b, x), 0, x_axis),
                         nns_emit_range_of(b, nns_emit_shape(b, y), y_axis, NNS_MAX_RANK)};
    return NNS_EMIT(b, &nns_op_reshape, NULL, flat, nns_emit_concat(b, dims, NNS_COUNT(dims), 0));
}

static nns_value *fc(nns_paddle_lowering *l)
{
    if (nns_paddle_flag(l, "padding_weights", false))
        NNS_PADDLE_REFUSE(l, "padded weights");
    nns_matmul_attributes attributes = {
        .flatten_a_from = nns_paddle_bounded(l, "in_num_col_dims", 1, 1, NNS_MAX_RANK)};
    nns_value *bias = nns_paddle_input(l, "Bias");
    nns_value *y = NNS_EMIT(l->b, &nns_op_matmul, &attributes, nns_paddle_input(l, "Input"),
                            nns_paddle_input(l, "W"), bias ? nns_emit_as_vector(l->b, bias) : NULL);
    bool has_relu = NNS_PADDLE_CHOICE(l, "activation_type", "", "relu");
    return has_relu ? nns_emit_unary(l->b, NNS_CLAMP, y, 0, INFINITY) : y;
}

const nns_paddle_rule nns_paddle_product_rules[] = {
    {"mul", mul, 0, {"X", "Y"}, "Out"},
    {"matmul", matmul, 0, {"X", "Y"}, "Out"},
    {"matmul_v2", matmul_v2, 0, {"X", "Y"}, "Out"},
    {"bmm", matmul_v2, 0, {"X", "Y"}, "Out"},
    {"fc", fc, 0, {"Input", "W", "?Bias"}, "Out"},
    {0},
};
