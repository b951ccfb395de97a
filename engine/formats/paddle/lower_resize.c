/* Interpolation. */
#include "formats/paddle/lowering.h"

#include "ops/resize.h"

/* A rule's variant is the number of spatial axes, plus NEAREST unless it is linear. */
enum {
    RANK_BITS = 3,
    NEAREST = 4
};

static int spatial_rank(nns_paddle_lowering *l)
{
    bool is_volume =
        nns_paddle_input(l, "X")->declared.shape.rank == 5 || nns_paddle_integer(l, "out_d", 0) > 0;
    return l->variant & NEAREST && is_volume ? 3 : l->variant & RANK_BITS;
}

/* NULL if the operator gives none. */
static nns_value *read_scales(nns_paddle_lowering *l)
{
    nns_value *tensor = nns_paddle_input(l, "Scale");
    if (tensor)
        return nns_emit_as_vector(l->b, tensor);
    nns_attribute given = nns_paddle_numbers(l, "scale");
    nns_value *scales =
        nns_emit_attribute(l->b, &given, NNS_FP32, &(nns_shape){1, {(int64_t)given.count}});
    return scales && given.count && nns_tensor_real(&scales->constant, 0) > 0 ? scales : NULL;
}

static nns_value *read_sizes(nns_paddle_lowering *l, int rank)
{
    static const char *const names[] = {"out_d", "out_h", "out_w"};
    int64_t sizes[NNS_COUNT(names)];
    for (int i = 0; i < rank; i++)
        sizes[i] = nns_paddle_integer(l, names[NNS_COUNT(names) - rank + i], 0);
    return nns_emit_integers(l->b, sizes, rank);
}

static nns_resize_attributes read_method(nns_paddle_lowering *l)
{
    bool linear = !(l->variant & NEAREST);
    if (linear)
        NNS_PADDLE_CHOICE(l, "interp_method", "bilinear", "linear", "trilinear");
    else
        NNS_PADDLE_CHOICE(l, "interp_method", "nearest");
    bool aligns_corners = nns_paddle_flag(l, "align_corners", true);
    nns_resize_attributes attributes = {
        .rank = spatial_rank(l),
        .filter = linear ? NNS_FILTER_LINEAR : NNS_FILTER_NEAREST,
        .mapping = NNS_RESIZE_ASYMMETRIC,
        .rounding = aligns_corners ? NNS_RESIZE_HALF_UP : NNS_RESIZE_FLOOR,
        .ratio = aligns_corners ? NNS_RESIZE_RATIO_OF_SIZES : NNS_RESIZE_RATIO_OF_SCALE,
        .single_cell_at_zero = true,
    };
    if (aligns_corners)
        attributes.mapping = NNS_RESIZE_ALIGN_CORNERS;
    else if (linear && nns_paddle_integer(l, "align_mode", 1) == 0)
        attributes.mapping = NNS_RESIZE_HALF_PIXEL;
    return attributes;
}

static nns_value *interpolate(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_resize_attributes attributes = read_method(l);
    bool has_size_list = nns_paddle_input(l, "SizeTensor");
    nns_value *scales = has_size_list ? NULL : read_scales(l);
    nns_value *sizes = NULL;
    if (has_size_list || nns_paddle_input(l, "OutSize")) {
        /* Paddle would take the size from one and the ratio from the other. */
        if (scales && attributes.ratio == NNS_RESIZE_RATIO_OF_SCALE)
            NNS_PADDLE_REFUSE(l, "both OutSize and a scale");
        sizes = nns_paddle_list(l, "SizeTensor", "OutSize", NULL);
        scales = NULL;
    } else if (!scales) {
        sizes = read_sizes(l, attributes.rank);
    }

    nns_value *x = nns_paddle_input(l, "X");
    bool channels_last = nns_paddle_is_channels_last(l, "data_layout");
    if (channels_last)
        x = nns_emit_channels_first(b, x, attributes.rank);
    nns_value *y = NNS_EMIT(b, &nns_op_resize, &attributes, x, sizes, scales);
    return channels_last ? nns_emit_channels_last(b, y, attributes.rank) : y;
}

#define SLOTS {"X", "?OutSize", "*SizeTensor", "?Scale"}, "Out"

const nns_paddle_rule nns_paddle_resize_rules[] = {
    {"nearest_interp", interpolate, 2 + NEAREST, SLOTS},
    {"nearest_interp_v2", interpolate, 2 + NEAREST, SLOTS},
    {"linear_interp_v2", interpolate, 1, SLOTS},
    {"bilinear_interp", interpolate, 2, SLOTS},
    {"bilinear_interp_v2", interpolate, 2, SLOTS},
    {"trilinear_interp_v2", interpolate, 3, SLOTS},
    {0},
};
