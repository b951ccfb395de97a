/* Cases for resizing and normalizing RGB bytes. */
#include "kernels/cases.h"

#include "ops/images.h"

/* Mostly a crop, whose rows lie apart. One side at times outgrows what a strip holds. */
static const value *some_pixels(sketch *s)
{
    nns_image_size size = {size_up_to(s, 70), size_up_to(s, 70)};
    if (!pick(s, 0, 5))
        size = (nns_image_size){pick(s, 1, 3), pick(s, 400, 1500)};
    nns_crop_image_attributes crop = {size, .top = pick(s, 0, 1), .left = pick(s, 0, 2)};
    nns_shape whole = SHAPE(size.height + crop.top, size.width + crop.left, NNS_RGB);
    return OP(s, nns_op_crop_image, &crop, spread(s, typed_input(s, NNS_UINT8, whole)));
}

static const value *photo(sketch *s, int64_t height, int64_t width)
{
    return spread(s, typed_input(s, NNS_UINT8, SHAPE(height, width, NNS_RGB)));
}

const value *resize_image(sketch *s, bool typical)
{
    nns_resize_image_attributes how = {NNS_FIT_EXACTLY, NNS_FILTER_BICUBIC, .size = {256, 341}};
    if (typical)
        return OP(s, nns_op_resize_image, &how, photo(s, 480, 640));
    how.fit = pick(s, 0, 2) ? NNS_FIT_EXACTLY : NNS_FIT_LETTERBOX;
    how.filter = (nns_image_filter)pick(s, 0, NNS_FILTER_BOX);
    how.size.height = size_up_to(s, 50);
    how.size.width = size_up_to(s, 150);
    how.fill[1] = UINT8_MAX;
    return OP(s, nns_op_resize_image, &how, some_pixels(s));
}

const value *normalize_image(sketch *s, bool typical)
{
    nns_normalize_image_attributes how = {{0.4F, 0.5F, 0.6F}, .std = {0.2F, -0.3F, 1}};
    if (typical)
        return OP(s, nns_op_normalize_image, &how, photo(s, 224, 224));
    how.channels = (nns_image_channels)pick(s, 0, NNS_CHANNELS_GREY);
    how.channels_last = pick(s, 0, 1);
    return OP(s, nns_op_normalize_image, &how, some_pixels(s));
}
