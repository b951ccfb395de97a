/* Convolution and pooling. A rule's variant is the number of spatial axes. */
#include "formats/paddle/lowering.h"

#include "ops/conv.h"
#include "ops/pool.h"

/* One integer for each spatial axis. */
static void read_per_axis(nns_paddle_lowering *l, const char *name, int64_t absent, int64_t *values)
{
    nns_attribute given = nns_paddle_integers(l, name);
    bool is_whole = given.count == (size_t)l->variant;
    if (given.count && !is_whole)
        NNS_PADDLE_REJECT(l, "the attribute %s has %zu values, not %d", name, given.count,
                          l->variant);
    for (int i = 0; i < l->variant; i++)
        values[i] = is_whole ? given.integers[i] : absent;
}

static void read_paddings(nns_paddle_lowering *l, nns_window *window)
{
    nns_attribute given = nns_paddle_integers(l, "paddings");
    if (given.count != 2 * (size_t)window->rank) {
        read_per_axis(l, "paddings", 0, window->pads_before);
        read_per_axis(l, "paddings", 0, window->pads_after);
        return;
    }
    for (int i = 0; i < window->rank; i++) {
        window->pads_before[i] = given.integers[2 * i];
        window->pads_after[i] = given.integers[2 * i + 1];
    }
}

static nns_window read_window(nns_paddle_lowering *l)
{
    enum {
        EXPLICIT,
        VALID,
        SAME
    };
    int algorithm = NNS_PADDLE_CHOICE(l, "padding_algorithm", "EXPLICIT", "VALID", "SAME");
    nns_window window = {.rank = l->variant, .dilations = {1, 1, 1}};
    read_per_axis(l, "strides", 1, window.strides);
    if (algorithm == EXPLICIT)
        read_paddings(l, &window);
    /* Paddle drops the dilation under SAME. */
    if (algorithm == SAME)
        window.padding = NNS_PADDING_SAME;
    else
        read_per_axis(l, "dilations", 1, window.dilations);
    return window;
}

/* Emits an operator of [batch, channels, ...] on `inputs[0]`, which has the file's layout. */
static nns_value *emit_in_layout(nns_paddle_lowering *l, const nns_op_type *type,
                                 const void *attributes, nns_value **inputs, size_t count)
{
    if (!nns_paddle_is_channels_last(l, "data_format"))
        return nns_emit(l->b, type, attributes, inputs, count);
    inputs[0] = nns_emit_channels_first(l->b, inputs[0], l->variant);
    return nns_emit_channels_last(l->b, nns_emit(l->b, type, attributes, inputs, count),
                                  l->variant);
}

static nns_value *emit_conv(nns_paddle_lowering *l, const nns_op_type *type,
                            nns_conv_attributes *attributes)
{
    attributes->window = read_window(l);
    attributes->groups = nns_paddle_integer(l, "groups", 1);
    nns_value *inputs[] = {nns_paddle_input(l, "Input"), nns_paddle_input(l, "Filter"),
                           nns_paddle_input(l, "Bias")};
    return emit_in_layout(l, type, attributes, inputs, NNS_COUNT(inputs));
}

static nns_value *conv(nns_paddle_lowering *l)
{
    return emit_conv(l, &nns_op_conv, &(nns_conv_attributes){0});
}

static nns_value *conv_transpose(nns_paddle_lowering *l)
{
    nns_conv_attributes attributes = {0};
    read_per_axis(l, "output_size", 0, attributes.output_size);
    if (!attributes.output_size[0])
        read_per_axis(l, "output_padding", 0, attributes.output_padding);
    return emit_conv(l, &nns_op_conv_transpose, &attributes);
}

static nns_value *pool(nns_paddle_lowering *l)
{
    nns_pool_attributes attributes = {
        .average = NNS_PADDLE_CHOICE(l, "pooling_type", "max", "avg"),
        .window = {l->variant, .strides = {1, 1, 1}, .dilations = {1, 1, 1}},
        .size = {1, 1, 1},
        .adaptive = true,
    };
    /* A global pool's ksize is junk. */
    if (!nns_paddle_flag(l, "global_pooling", false)) {
        read_per_axis(l, "ksize", 0, attributes.size);
        attributes.adaptive = nns_paddle_flag(l, "adaptive", false);
    }
    if (!attributes.adaptive) {
        attributes.window = read_window(l);
        attributes.rounding =
            nns_paddle_flag(l, "ceil_mode", false) ? NNS_POOL_CEIL : NNS_POOL_TRUNCATE;
        attributes.counts_padding = attributes.average && !nns_paddle_flag(l, "exclusive", true);
        attributes.mirrors_padding = true;
    }
    nns_value *x = nns_paddle_input(l, "X");
    return emit_in_layout(l, &nns_op_pool, &attributes, &x, 1);
}

#define CONV_SLOTS {"Input", "Filter", "?Bias"}, "Output"

const nns_paddle_rule nns_paddle_window_rules[] = {
    {"conv2d", conv, 2, CONV_SLOTS},
    {"depthwise_conv2d", conv, 2, CONV_SLOTS},
    {"conv3d", conv, 3, CONV_SLOTS},
    {"conv2d_transpose", conv_transpose, 2, CONV_SLOTS},
    {"depthwise_conv2d_transpose", conv_transpose, 2, CONV_SLOTS},
    {"conv3d_transpose", conv_transpose, 3, CONV_SLOTS},
    {"pool2d", pool, 2, {"X"}, "Out"},
    {"pool3d", pool, 3, {"X"}, "Out"},
    {"max_pool2d_with_index", pool, 2, {"X"}, "Out"},
    {"max_pool3d_with_index", pool, 3, {"X"}, "Out"},
    {0},
};
