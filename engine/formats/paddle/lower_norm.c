/* Normalizations, and softmax. */
#include "formats/paddle/lowering.h"

#include "ops/normalize.h"
#include "ops/reduce.h"
#include "ops/softmax.h"

static int64_t channel_axis(nns_paddle_lowering *l)
{
    return nns_paddle_is_channels_last(l, "data_layout") ? -1 : 1;
}

static nns_norm_attributes over(nns_paddle_lowering *l, int64_t axis)
{
    return (nns_norm_attributes){axis, nns_paddle_real(l, "epsilon", 1e-5)};
}

/* An optional input with a value for each channel, or else `absent` for each. */
static nns_value *per_channel(nns_paddle_lowering *l, const char *slot, double absent)
{
    nns_value *given = nns_paddle_input(l, slot);
    if (given)
        return given;
    nns_value *mean = nns_paddle_input(l, "Mean");
    return nns_emit_expanded_like(l->b, nns_emit_scalar(l->b, nns_paddle_type_of(mean), absent),
                                  mean);
}

static nns_value *batch_norm(nns_paddle_lowering *l)
{
    if (nns_paddle_flag(l, "trainable_statistics", false) &&
        !nns_paddle_flag(l, "use_global_stats", false))
        NNS_PADDLE_REFUSE(l, "the statistics of each batch");
    nns_norm_attributes attributes = over(l, channel_axis(l));
    return NNS_EMIT(l->b, &nns_op_batch_norm, &attributes, nns_paddle_input(l, "X"),
                    per_channel(l, "Scale", 1), per_channel(l, "Bias", 0),
                    nns_paddle_input(l, "Mean"), nns_paddle_input(l, "Variance"));
}

static nns_value *layer_norm(nns_paddle_lowering *l)
{
    nns_norm_attributes attributes = over(l, nns_paddle_integer(l, "begin_norm_axis", 1));
    return NNS_EMIT(l->b, &nns_op_layer_norm, &attributes, nns_paddle_input(l, "X"),
                    nns_paddle_input(l, "Scale"), nns_paddle_input(l, "Bias"));
}

static nns_value *scale_channels(nns_paddle_lowering *l, nns_value *x, int64_t axis)
{
    nns_value *scale = nns_paddle_input(l, "Scale");
    nns_value *bias = nns_paddle_input(l, "Bias");
    if (scale)
        x = nns_emit_aligned(l->b, NNS_MULTIPLY, x, scale, axis);
    return bias ? nns_emit_aligned(l->b, NNS_ADD, x, bias, axis) : x;
}

static nns_value *affine_channel(nns_paddle_lowering *l)
{
    return scale_channels(l, nns_paddle_input(l, "X"), channel_axis(l));
}

static nns_value *instance_norm(nns_paddle_lowering *l)
{
    nns_norm_attributes attributes = over(l, 2);
    nns_value *x = nns_paddle_input(l, "X");
    return scale_channels(l, NNS_EMIT(l->b, &nns_op_layer_norm, &attributes, x), 1);
}

static nns_value *group_norm(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    if (channel_axis(l) != 1)
        NNS_PADDLE_REFUSE(l, "a layout with the channels last");
    int64_t groups = nns_paddle_bounded(l, "groups", 0, 1, INT32_MAX);
    nns_norm_attributes attributes = over(l, 2);
    nns_value *x = nns_paddle_input(l, "X");
    nns_value *normal =
        NNS_EMIT(b, &nns_op_layer_norm, &attributes, nns_emit_grouped(b, x, groups));
    return scale_channels(l, nns_emit_shaped_like(b, normal, x), 1);
}

static nns_value *softmax(nns_paddle_lowering *l)
{
    nns_softmax_attributes attributes = {.axis = nns_paddle_integer(l, "axis", -1)};
    return NNS_EMIT(l->b, &nns_op_softmax, &attributes, nns_paddle_input(l, "X"));
}

/* Paddle lets no logit lie more than 64 below the largest. */
static nns_value *log_softmax(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_softmax_attributes attributes = {nns_paddle_integer(l, "axis", -1), .logarithm = true};
    nns_value *x = nns_paddle_input(l, "X");
    nns_value *top = nns_emit_reduce(b, NNS_REDUCE_MAX, x, NNS_INTEGERS(b, attributes.axis), true);
    nns_value *gaps =
        nns_emit_unary(b, NNS_CLAMP, nns_emit_binary(b, NNS_SUBTRACT, x, top), -64, 0);
    return NNS_EMIT(b, &nns_op_softmax, &attributes, gaps);
}

#define BATCH_NORM_SLOTS {"X", "?Scale", "?Bias", "Mean", "Variance"}, "Y"
#define NORM_SLOTS {"X", "?Scale", "?Bias"}, "Y"

const nns_paddle_rule nns_paddle_norm_rules[] = {
    {"batch_norm", batch_norm, 0, BATCH_NORM_SLOTS},
    {"sync_batch_norm", batch_norm, 0, BATCH_NORM_SLOTS},
    {"layer_norm", layer_norm, 0, NORM_SLOTS},
    {"instance_norm", instance_norm, 0, NORM_SLOTS},
    {"group_norm", group_norm, 0, NORM_SLOTS},
    {"affine_channel", affine_channel, 0, {"X", "Scale", "Bias"}, "Out"},
    {"softmax", softmax, 0, {"X"}, "Out"},
    {"log_softmax", log_softmax, 0, {"X"}, "Out"},
    {0},
};
