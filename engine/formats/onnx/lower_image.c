/* Resizing, sampling and cropping. */
#include "formats/onnx/lowering.h"

#include "formats/positions.h"
#include "ops/columns.h"
#include "ops/concat.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/resize.h"
#include "ops/sample.h"

/* Some operators and opsets call the filters "bilinear" and "bicubic". */
static nns_filter read_filter(nns_onnx_lowering *l, nns_filter absent)
{
    if (!nns_onnx_use(l, "mode"))
        return absent;
    int choice = NNS_ONNX_CHOICE(l, "mode", "nearest", "linear", "cubic", "bilinear", "bicubic");
    return (nns_filter)(choice > NNS_FILTER_CUBIC ? choice - NNS_FILTER_CUBIC : choice);
}

/* Upsample, and the first Resize. */
static nns_value *upsample(nns_onnx_lowering *l)
{
    nns_resize_attributes attributes = {
        .filter = read_filter(l, NNS_FILTER_NEAREST),
        .ratio = NNS_RESIZE_DIVIDE,
        .rounding = NNS_RESIZE_CEIL_TO_SHRINK,
    };
    if (attributes.filter == NNS_FILTER_CUBIC)
        NNS_ONNX_REFUSE(l, "cubic interpolation before opset 11");
    nns_value *scales = nns_onnx_input(l, 1);
    if (!scales) {
        nns_attribute fixed = nns_onnx_reals(l, "scales");
        scales =
            nns_emit_attribute(l->b, &fixed, NNS_FP32, &(nns_shape){1, {(int64_t)fixed.count}});
    }
    return NNS_EMIT(l->b, &nns_op_resize, &attributes, nns_onnx_input(l, 0), NULL, scales);
}

static nns_resize_attributes read_resize(nns_onnx_lowering *l)
{
    enum {
        PYTORCH_HALF_PIXEL = 1
    };
    static const nns_resize_mapping mappings[] = {
        NNS_RESIZE_HALF_PIXEL,    NNS_RESIZE_HALF_PIXEL, NNS_RESIZE_CENTERED, NNS_RESIZE_ASYMMETRIC,
        NNS_RESIZE_ALIGN_CORNERS, NNS_RESIZE_SHIFTED,    NNS_RESIZE_REGION};
    static const nns_resize_rounding roundings[] = {NNS_RESIZE_HALF_DOWN, NNS_RESIZE_HALF_UP,
                                                    NNS_RESIZE_FLOOR, NNS_RESIZE_CEIL};
    int mapping = NNS_ONNX_CHOICE(l, "coordinate_transformation_mode", "half_pixel",
                                  "pytorch_half_pixel", "half_pixel_symmetric", "asymmetric",
                                  "align_corners", "tf_half_pixel_for_nn", "tf_crop_and_resize");
    int rounding = NNS_ONNX_CHOICE(l, "nearest_mode", "round_prefer_floor", "round_prefer_ceil",
                                   "floor", "ceil");
    int fit =
        NNS_ONNX_CHOICE(l, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
    return (nns_resize_attributes){
        .filter = read_filter(l, NNS_FILTER_NEAREST),
        .mapping = mappings[mapping],
        .ratio = NNS_RESIZE_DIVIDE,
        .rounding = roundings[rounding],
        .fit = (nns_resize_fit)fit,
        .single_cell_at_zero = mapping == PYTORCH_HALF_PIXEL,
        .antialias = nns_onnx_flag(l, "antialias", false),
        .excludes_outside = nns_onnx_flag(l, "exclude_outside", false),
        .cubic_slope = nns_onnx_real(l, "cubic_coeff_a", -0.75),
        .outside = nns_onnx_real(l, "extrapolation_value", 0),
    };
}

/* Exporters fill the slots that they skip with empty tensors, which would rule out fast kernels. */
static nns_value *resize(nns_onnx_lowering *l)
{
    if (l->opset < 11)
        return upsample(l);
    nns_resize_attributes attributes = read_resize(l);
    const nns_tensor *fixed_scales = nns_onnx_constant(l, 2);
    bool skips_scales = fixed_scales && nns_shape_count(&fixed_scales->shape) == 0;
    nns_value *region = attributes.mapping == NNS_RESIZE_REGION ? nns_onnx_input(l, 1) : NULL;
    return NNS_EMIT(l->b, &nns_op_resize, &attributes, nns_onnx_input(l, 0),
                    nns_onnx_list(l, 3, NULL), skips_scales ? NULL : nns_onnx_input(l, 2),
                    nns_onnx_list(l, l->input_count, "axes"), region);
}

static nns_value *grid_sample(nns_onnx_lowering *l)
{
    bool aligns_corners = nns_onnx_flag(l, "align_corners", false);
    nns_pad_mode borders[] = {NNS_PAD_CONSTANT, NNS_PAD_EDGE,
                              aligns_corners ? NNS_PAD_REFLECT : NNS_PAD_SYMMETRIC};
    nns_grid_attributes attributes = {
        .aligns_corners = aligns_corners,
        .filter = read_filter(l, NNS_FILTER_LINEAR),
        .border = borders[NNS_ONNX_CHOICE(l, "padding_mode", "zeros", "border", "reflection")],
    };
    return NNS_EMIT(l->b, &nns_op_grid_sample, &attributes, nns_onnx_input(l, 0),
                    nns_onnx_input(l, 1));
}

static nns_value *affine_grid(nns_onnx_lowering *l)
{
    nns_grid_attributes attributes = {.aligns_corners = nns_onnx_flag(l, "align_corners", false)};
    return NNS_EMIT(l->b, &nns_op_affine_grid, &attributes, nns_onnx_input(l, 0),
                    nns_onnx_list(l, 1, NULL));
}

static nns_value *image_numbers(nns_builder *b, nns_value *integers)
{
    return nns_emit_within(b, "batch index", integers, 0, NULL);
}

static nns_value *roi_align(nns_onnx_lowering *l)
{
    nns_region_pool_attributes attributes = {
        .pooling = (nns_region_pooling)NNS_ONNX_CHOICE(l, "mode", "avg", "max"),
        .size = {nns_onnx_bounded(l, "output_height", 1, 1, INT32_MAX),
                 nns_onnx_bounded(l, "output_width", 1, 1, INT32_MAX)},
        .scale = (float)nns_onnx_real(l, "spatial_scale", 1),
        .samples = nns_onnx_integer(l, "sampling_ratio", 0),
        .half_pixel = l->opset >= 16 && NNS_ONNX_CHOICE(l, "coordinate_transformation_mode",
                                                        "half_pixel", "output_half_pixel") == 0,
    };
    return NNS_EMIT(l->b, &nns_op_region_pool, &attributes, nns_onnx_input(l, 0),
                    nns_onnx_input(l, 1), image_numbers(l->b, nns_onnx_input(l, 2)));
}

/* Each row is an image's number and then a box. */
static nns_value *max_roi_pool(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_region_pool_attributes attributes = {.pooling = NNS_REGION_LARGEST_CELL,
                                             .scale = (float)nns_onnx_real(l, "spatial_scale", 1)};
    nns_onnx_per_axis(l, "pooled_shape", 2, 0, attributes.size);
    if (attributes.size[0] < 1 || attributes.size[1] < 1)
        NNS_ONNX_REJECT(l, "the attribute pooled_shape needs two positive sizes");
    nns_value *inputs[] = {nns_onnx_input(l, 1), NNS_INTEGERS(b, 1, 4)};
    nns_value **columns =
        nns_builder_emit(b, &nns_op_split, &(nns_axis_attributes){1}, inputs, 2, 2);
    if (!columns)
        return NULL;
    return NNS_EMIT(b, &nns_op_region_pool, &attributes, nns_onnx_input(l, 0), columns[1],
                    image_numbers(b, nns_emit_cast(b, columns[0], NNS_INT64)));
}

/* A window whose rank, if no attribute tells it, is left to the operands. */
static nns_window read_window_of_any_rank(nns_onnx_lowering *l)
{
    size_t rank = nns_onnx_integers(l, "strides").count;
    rank = rank ? rank : nns_onnx_integers(l, "dilations").count;
    rank = rank ? rank : nns_onnx_integers(l, "pads").count / 2;
    nns_window window = nns_onnx_window(l, rank ? (int64_t)rank : NNS_MAX_SPATIAL);
    window.rank = rank ? window.rank : 0;
    return window;
}

static nns_value *fold(nns_onnx_lowering *l)
{
    nns_window window = read_window_of_any_rank(l);
    return NNS_EMIT(l->b, &nns_op_fold, &window, nns_onnx_input(l, 0), nns_onnx_list(l, 1, NULL),
                    nns_onnx_list(l, 2, NULL));
}

/* Each group's weights times that group's columns. */
static nns_value *deform_conv(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_deform_attributes attributes = {read_window_of_any_rank(l),
                                        nns_onnx_bounded(l, "offset_group", 1, 1, INT32_MAX)};
    nns_value *weights = nns_onnx_input(l, 1), *offsets = nns_onnx_input(l, 2);
    nns_value *size = nns_onnx_list(l, l->input_count, "kernel_shape");
    size = size ? size : nns_emit_range_of(b, nns_emit_shape(b, weights), 2, INT64_MAX);
    nns_value *columns = NNS_EMIT(b, &nns_op_deform, &attributes, nns_onnx_input(l, 0), size,
                                  offsets, nns_onnx_input(l, 4));

    int64_t groups = nns_onnx_bounded(l, "group", 1, 1, INT32_MAX);
    columns = nns_emit_grouped(b, columns, groups);
    nns_value *rows = nns_emit_grouped(b, nns_emit_unsqueeze(b, weights, 0), groups);
    nns_value *shape = nns_emit_replace(b, nns_emit_shape(b, offsets), NNS_INTEGERS(b, 1),
                                        nns_emit_length(b, weights, 0));
    nns_value *y = nns_emit_reshape(b, NNS_EMIT(b, &nns_op_matmul, NULL, rows, columns), shape);
    nns_value *bias = nns_onnx_input(l, 3);
    return bias ? nns_emit_aligned(b, NNS_ADD, y, bias, 1) : y;
}

const nns_onnx_rule nns_onnx_image_rules[] = {
    {"Upsample", 7, upsample, 0, 1, 2, "0"},
    {"Resize", 10, resize, 0, 1, 4, "0"},
    {"GridSample", 16, grid_sample, 0, 2, 2, "0"},
    {"com.microsoft.GridSample", 1, grid_sample, 0, 2, 2, "0"},
    {"AffineGrid", 20, affine_grid, 0, 2, 2, "0"},
    {"RoiAlign", 10, roi_align, 0, 3, 3, "0"},
    {"MaxRoiPool", 1, max_roi_pool, 0, 2, 2, "0"},
    {"Col2Im", 18, fold, 0, 3, 3, "0"},
    {"DeformConv", 19, deform_conv, 0, 3, 5, "0"},
    {0},
};
