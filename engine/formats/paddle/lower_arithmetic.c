/* Elementwise arithmetic, comparison and logic. */
#include "formats/paddle/lowering.h"

#include <math.h>

static nns_value *binary(nns_paddle_lowering *l)
{
    int64_t axis = nns_paddle_integer(l, "axis", -1);
    if (axis < -1)
        NNS_PADDLE_REFUSE(l, "axis %" PRId64, axis);
    return nns_emit_aligned(l->b, l->variant, nns_paddle_input(l, "X"), nns_paddle_input(l, "Y"),
                            axis);
}

static nns_value *sum(nns_paddle_lowering *l)
{
    nns_value_list terms = nns_paddle_inputs(l, "X");
    nns_value *total = nns_paddle_input(l, "X");
    for (size_t i = 1; i < terms.count; i++)
        total = nns_emit_binary(l->b, NNS_ADD, total, terms.items[i]);
    return total;
}

/* Paddle converts a number to the tensor's type before it computes. */
static double real_as(nns_dtype dtype, double value)
{
    return nns_dtype_is_float(dtype) ? value : trunc(value);
}

static nns_value *tensor_or_attribute(nns_paddle_lowering *l, nns_dtype dtype, const char *slot,
                                      const char *name, double absent)
{
    nns_value *given = nns_paddle_scalar_input(l, slot, dtype);
    return given ? given : nns_emit_scalar(l->b, dtype, nns_paddle_real(l, name, absent));
}

static nns_value *scale(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = nns_paddle_input(l, "X");
    nns_dtype dtype = nns_paddle_type_of(x);
    bool bias_is_last = nns_paddle_flag(l, "bias_after_scale", true);
    double slope, offset;
    if (nns_paddle_known_real(l, "ScaleTensor", "scale", 1, &slope) &&
        nns_paddle_known_real(l, "BiasTensor", "bias", 0, &offset)) {
        slope = real_as(dtype, slope);
        return nns_emit_affine(b, x, slope, real_as(dtype, offset) * (bias_is_last ? 1 : slope));
    }
    nns_value *factor = tensor_or_attribute(l, dtype, "ScaleTensor", "scale", 1);
    nns_value *bias = tensor_or_attribute(l, dtype, "BiasTensor", "bias", 0);
    if (bias_is_last)
        return nns_emit_binary(b, NNS_ADD, nns_emit_binary(b, NNS_MULTIPLY, x, factor), bias);
    return nns_emit_binary(b, NNS_MULTIPLY, nns_emit_binary(b, NNS_ADD, x, bias), factor);
}

static nns_value *clip(nns_paddle_lowering *l)
{
    nns_value *x = nns_paddle_input(l, "X");
    nns_dtype dtype = nns_paddle_type_of(x);
    nns_value *least = NULL, *most = NULL;
    double low, high;
    if (!nns_paddle_known_real(l, "Min", "min", -INFINITY, &low))
        least = nns_paddle_scalar_input(l, "Min", dtype);
    if (!nns_paddle_known_real(l, "Max", "max", INFINITY, &high))
        most = nns_paddle_scalar_input(l, "Max", dtype);
    if (!least || !most)
        x = nns_emit_unary(l->b, NNS_CLAMP, x, real_as(dtype, low), real_as(dtype, high));
    if (least)
        x = nns_emit_binary(l->b, NNS_MAXIMUM, x, least);
    return most ? nns_emit_binary(l->b, NNS_MINIMUM, x, most) : x;
}

static nns_value *dropout(nns_paddle_lowering *l)
{
    bool was_scaled_in_training =
        NNS_PADDLE_CHOICE(l, "dropout_implementation", "downgrade_in_infer", "upscale_in_train",
                          "downscale_in_infer") == 1;
    double kept = was_scaled_in_training ? 1 : 1 - nns_paddle_real(l, "dropout_prob", 0.5);
    return nns_emit_affine(l->b, nns_paddle_input(l, "X"), kept, 0);
}

static nns_value *increment(nns_paddle_lowering *l)
{
    nns_value *x = nns_paddle_input(l, "X");
    return nns_emit_affine(l->b, x, 1,
                           real_as(nns_paddle_type_of(x), nns_paddle_real(l, "step", 1)));
}

/* Python's &, | and ~ on masks. */
static nns_value *bitwise(nns_paddle_lowering *l)
{
    nns_value *x = nns_paddle_input(l, "X");
    if (nns_paddle_type_of(x) != NNS_BOOL)
        NNS_PADDLE_REFUSE(l, "operands that are not BOOL");
    return l->variant == NNS_NOT ? nns_emit_unary(l->b, NNS_NOT, x, 0, 0) : binary(l);
}

static nns_value *cast(nns_paddle_lowering *l)
{
    return nns_emit_cast(l->b, nns_paddle_input(l, "X"),
                         nns_paddle_dtype(l, "out_dtype", NNS_FP32));
}

static nns_value *where(nns_paddle_lowering *l)
{
    return nns_emit_where(l->b, nns_paddle_input(l, "Condition"), nns_paddle_input(l, "X"),
                          nns_paddle_input(l, "Y"));
}

#define X_Y_TO_OUT {"X", "Y"}, "Out"

const nns_paddle_rule nns_paddle_arithmetic_rules[] = {
    {"elementwise_add", binary, NNS_ADD, X_Y_TO_OUT},
    {"elementwise_sub", binary, NNS_SUBTRACT, X_Y_TO_OUT},
    {"elementwise_mul", binary, NNS_MULTIPLY, X_Y_TO_OUT},
    {"elementwise_div", binary, NNS_DIVIDE, X_Y_TO_OUT},
    {"elementwise_floordiv", binary, NNS_FLOOR_DIVIDE, X_Y_TO_OUT},
    {"elementwise_mod", binary, NNS_MODULO, X_Y_TO_OUT},
    {"elementwise_pow", binary, NNS_POWER, X_Y_TO_OUT},
    {"elementwise_min", binary, NNS_MINIMUM, X_Y_TO_OUT},
    {"elementwise_max", binary, NNS_MAXIMUM, X_Y_TO_OUT},
    {"equal", binary, NNS_EQUAL, X_Y_TO_OUT},
    {"not_equal", binary, NNS_NOT_EQUAL, X_Y_TO_OUT},
    {"less_than", binary, NNS_LESS, X_Y_TO_OUT},
    {"less_equal", binary, NNS_LESS_EQUAL, X_Y_TO_OUT},
    {"greater_than", binary, NNS_GREATER, X_Y_TO_OUT},
    {"greater_equal", binary, NNS_GREATER_EQUAL, X_Y_TO_OUT},
    {"logical_and", binary, NNS_AND, X_Y_TO_OUT},
    {"logical_or", binary, NNS_OR, X_Y_TO_OUT},
    {"logical_xor", binary, NNS_XOR, X_Y_TO_OUT},
    {"bitwise_and", bitwise, NNS_AND, X_Y_TO_OUT},
    {"bitwise_or", bitwise, NNS_OR, X_Y_TO_OUT},
    {"bitwise_not", bitwise, NNS_NOT, {"X"}, "Out"},
    {"increment", increment, 0, {"X"}, "Out"},
    {"sum", sum, 0, {"+X"}, "Out"},
    {"scale", scale, 0, {"X", "?ScaleTensor", "?BiasTensor"}, "Out"},
    {"clip", clip, 0, {"X", "?Min", "?Max"}, "Out"},
    {"dropout", dropout, 0, {"X", "?Seed"}, "Out"},
    {"cast", cast, 0, {"X"}, "Out"},
    {"where", where, 0, {"Condition", "X", "Y"}, "Out"},
    {0},
};
