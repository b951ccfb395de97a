/* The steps that turn an image's file into a model's input. */
#include "formats/compose/step.h"
#include "ops/images.h"

#include <inttypes.h>
#include <math.h>

#define MOST_MAX_PIXELS (1 << 30)
#define BOX_SIDES 4

static void expect_pixels(nns_step *s, nns_flow *flow, nns_image_size size)
{
    nns_step_expect(s, flow, NNS_UINT8, NNS_SHAPE(size.height, size.width, NNS_RGB));
}

static const nns_image_size ANY_SIZE = {-1, -1};

static int64_t read_side(nns_step *s, const char *name, int64_t fallback)
{
    return nns_step_integer(s, name, fallback, 1, NNS_MAX_IMAGE_SIDE);
}

static nns_image_size read_size(nns_step *s)
{
    int64_t sides[2] = {1, 1};
    if (nns_step_integers(s, "size", sides, 2) != 2)
        NNS_STEP_FAIL(s, "attribute 'size': expected two numbers, as in [height, width]");
    int64_t height = nns_builder_bounded(s->b, "size", sides[0], 1, NNS_MAX_IMAGE_SIDE);
    return (nns_image_size){height,
                            nns_builder_bounded(s->b, "size", sides[1], 1, NNS_MAX_IMAGE_SIDE)};
}

/* One number stands for every channel. */
static void read_by_channel(nns_step *s, const char *name, double fallback, size_t channels,
                            double *numbers)
{
    numbers[0] = fallback;
    size_t count = nns_step_reals(s, name, numbers, channels);
    if (nns_step_attribute(s, name) && count != 1 && count != channels)
        NNS_STEP_FAIL(s,
                      "attribute '%s': expected one number, or one for each channel, but got %zu",
                      name, count);
    for (size_t i = 1; i < channels && count < channels; i++)
        numbers[i] = numbers[0];
}

static void allow_only_with(nns_step *s, const char *name, bool is_allowed, const char *needed)
{
    if (!is_allowed && nns_step_attribute(s, name))
        NNS_STEP_FAIL(s, "attribute '%s' has no effect without %s", name, needed);
}

static void describe_decode(nns_step *s)
{
    nns_flow *file = s->inputs.items[0];
    file->info.is_file = !file->writer;
    nns_step_expect(s, file, NNS_UINT8, NNS_SHAPE(-1));
    expect_pixels(s, s->outputs.items[0], ANY_SIZE);
}

static nns_value *lower_decode(nns_step *s)
{
    nns_measure_image_attributes limits = {
        nns_step_integer(s, "max_pixels", NNS_DEFAULT_MAX_PIXELS, 1, MOST_MAX_PIXELS)};
    nns_value *size = NNS_EMIT(s->b, &nns_op_measure_image, &limits, s->values[0]);
    return NNS_EMIT(s->b, &nns_op_decode_image, NULL, s->values[0], size);
}

static nns_image_fit read_fit(nns_step *s)
{
    bool by_size = nns_step_attribute(s, "size"), by_height = nns_step_attribute(s, "height");
    bool by_side = nns_step_attribute(s, "shorter_side");
    if (by_size + by_side + by_height != 1)
        NNS_STEP_FAIL(s, "expected exactly one of the attributes 'size', 'shorter_side' and "
                         "'height'");
    bool letterbox = nns_step_flag(s, "letterbox", false);
    allow_only_with(s, "letterbox", by_size, "'size'");
    allow_only_with(s, "max_width", by_height, "'height'");
    allow_only_with(s, "width_multiple", by_height, "'height'");
    allow_only_with(s, "fill", letterbox || nns_step_attribute(s, "width_multiple"),
                    "'letterbox' or 'width_multiple'");
    if (by_size)
        return letterbox ? NNS_FIT_LETTERBOX : NNS_FIT_EXACTLY;
    return by_side ? NNS_FIT_SHORTER_SIDE : NNS_FIT_HEIGHT;
}

static nns_resize_image_attributes read_resize(nns_step *s)
{
    static const char *const FILTERS[] = {
        [NNS_FILTER_BILINEAR] = "bilinear", [NNS_FILTER_NEAREST] = "nearest",
        [NNS_FILTER_BICUBIC] = "bicubic",   [NNS_FILTER_LANCZOS] = "lanczos",
        [NNS_FILTER_BOX] = "box",           NULL};
    nns_resize_image_attributes how = {.fit = read_fit(s)};
    how.filter = (nns_image_filter)nns_step_choice(s, "filter", FILTERS, NNS_FILTER_BILINEAR);
    how.width_multiple = read_side(s, "width_multiple", 1);
    if (how.fit == NNS_FIT_EXACTLY || how.fit == NNS_FIT_LETTERBOX) {
        how.size = read_size(s);
    } else {
        how.size.height = read_side(s, how.fit == NNS_FIT_HEIGHT ? "height" : "shorter_side", 1);
        how.size.width = read_side(s, "max_width", NNS_MAX_IMAGE_SIDE);
    }
    double fill[NNS_RGB];
    read_by_channel(s, "fill", 0, NNS_RGB, fill);
    for (int c = 0; c < NNS_RGB; c++) {
        if (fill[c] >= 0 && fill[c] <= UINT8_MAX && fill[c] == trunc(fill[c]))
            how.fill[c] = (uint8_t)fill[c];
        else
            NNS_STEP_FAIL(s, "attribute 'fill': expected whole numbers from 0 to 255, but got %g",
                          fill[c]);
    }
    return how;
}

static void describe_resize(nns_step *s)
{
    nns_resize_image_attributes how = read_resize(s);
    nns_image_size size = how.fit == NNS_FIT_SHORTER_SIDE ? ANY_SIZE : how.size;
    if (how.fit == NNS_FIT_HEIGHT && how.width_multiple < how.size.width)
        size.width = -1;
    if (size.width > 0 && size.height * size.width > NNS_DEFAULT_MAX_PIXELS)
        NNS_STEP_FAIL(s, "the result would have more than %d pixels", NNS_DEFAULT_MAX_PIXELS);
    expect_pixels(s, s->inputs.items[0], ANY_SIZE);
    expect_pixels(s, s->outputs.items[0], size);
}

static nns_value *lower_resize(nns_step *s)
{
    nns_resize_image_attributes how = read_resize(s);
    return NNS_EMIT(s->b, &nns_op_resize_image, &how, s->values[0]);
}

static nns_crop_image_attributes read_crop(nns_step *s)
{
    bool is_centred = nns_step_attribute(s, "size");
    if (is_centred == (nns_step_attribute(s, "box") != NULL))
        NNS_STEP_FAIL(s, "expected exactly one of the attributes 'size' and 'box'");
    if (is_centred && nns_step_attribute(s, "size")->is_list)
        return (nns_crop_image_attributes){read_size(s), .is_centred = true};
    if (is_centred) {
        int64_t side = read_side(s, "size", 1);
        return (nns_crop_image_attributes){{side, side}, .is_centred = true};
    }
    int64_t box[BOX_SIDES] = {0};
    size_t count = nns_step_integers(s, "box", box, BOX_SIDES);
    for (int i = 0; i < BOX_SIDES; i++)
        box[i] = nns_builder_bounded(s->b, "box", box[i], 0, NNS_MAX_IMAGE_SIDE);
    int64_t left = box[0], top = box[1], right = box[2], bottom = box[3];
    if (count != BOX_SIDES || right <= left || bottom <= top)
        NNS_STEP_FAIL(s, "attribute 'box': expected [left, top, right, bottom] around some pixels");
    return (nns_crop_image_attributes){{bottom - top, right - left}, .top = top, .left = left};
}

static void describe_crop(nns_step *s)
{
    nns_crop_image_attributes crop = read_crop(s);
    const nns_tensor_info *whole = &s->inputs.items[0]->info;
    expect_pixels(s, s->inputs.items[0], ANY_SIZE);
    expect_pixels(s, s->outputs.items[0], crop.size);
    int64_t needed[] = {crop.top + crop.size.height, crop.left + crop.size.width};
    for (int axis = 0; axis < 2; axis++)
        if (whole->shape.dims[axis] >= 0 && whole->shape.dims[axis] < needed[axis])
            NNS_STEP_FAIL(s, "'%s' has shape %s, but this step needs %" PRId64 " %s", whole->name,
                          nns_shape_format(&whole->shape).text, needed[axis],
                          axis ? "columns" : "rows");
}

static nns_value *lower_crop(nns_step *s)
{
    nns_crop_image_attributes crop = read_crop(s);
    return NNS_EMIT(s->b, &nns_op_crop_image, &crop, s->values[0]);
}

static nns_normalize_image_attributes read_normalize(nns_step *s)
{
    static const char *const LAYOUTS[] = {"NCHW", "NHWC", NULL};
    static const char *const NAMES[] = {"RGB", "BGR", "grey", "gray", NULL};
    static const nns_image_channels CHANNELS[] = {NNS_CHANNELS_RGB, NNS_CHANNELS_BGR,
                                                  NNS_CHANNELS_GREY, NNS_CHANNELS_GREY};
    nns_normalize_image_attributes how = {.channels_last =
                                              nns_step_choice(s, "layout", LAYOUTS, 0)};
    how.channels = CHANNELS[nns_step_choice(s, "channels", NAMES, 0)];
    size_t channels = (size_t)nns_normalized_channels(&how);
    double mean[NNS_RGB], std[NNS_RGB];
    read_by_channel(s, "mean", 0, channels, mean);
    read_by_channel(s, "std", 1, channels, std);
    for (size_t c = 0; c < channels; c++) {
        how.mean[c] = (float)mean[c];
        how.std[c] = (float)std[c];
        if (how.std[c] == 0)
            NNS_STEP_FAIL(s, "attribute 'std': it divides, and so cannot be 0");
    }
    return how;
}

static void describe_normalize(nns_step *s)
{
    nns_normalize_image_attributes how = read_normalize(s);
    nns_flow *pixels = s->inputs.items[0], *result = s->outputs.items[0];
    expect_pixels(s, pixels, ANY_SIZE);
    nns_image_size size = {pixels->info.shape.dims[0], pixels->info.shape.dims[1]};
    nns_step_expect(s, result, NNS_FP32, nns_normalized_shape(&how, size));
    /* An input learns its size from the model. Other pixels have the one that their step gives. */
    const int64_t *sides = result->info.shape.dims + (how.channels_last ? 1 : 2);
    if (!pixels->writer)
        expect_pixels(s, pixels, (nns_image_size){sides[0], sides[1]});
}

static nns_value *lower_normalize(nns_step *s)
{
    nns_normalize_image_attributes how = read_normalize(s);
    return NNS_EMIT(s->b, &nns_op_normalize_image, &how, s->values[0]);
}

const nns_step_type nns_image_steps[] = {
    {"decode_image", describe_decode, lower_decode, 1, 1, 1, .attributes = {"max_pixels"}},
    {"resize_image", describe_resize, lower_resize, 1, 1, 1,
     .attributes = {"size", "letterbox", "shorter_side|shortest_edge", "height", "max_width",
                    "width_multiple", "filter", "fill"}},
    {"crop_image", describe_crop, lower_crop, 1, 1, 1, .attributes = {"size", "box"}},
    {"normalize_image", describe_normalize, lower_normalize, 1, 1, 1,
     .attributes = {"mean", "std", "layout", "channels|order"}},
    {0},
};
