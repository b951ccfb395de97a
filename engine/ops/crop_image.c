#include "ops/image_rules.h"

#include <inttypes.h>
#include <string.h>

typedef struct corner {
    int64_t top, left;
} corner;

static corner corner_of(const nns_call *call)
{
    const nns_crop_image_attributes *crop = call->attributes;
    nns_image_size whole = nns_size_of_pixels(call->inputs[0]);
    if (!crop->is_centred)
        return (corner){crop->top, crop->left};
    return (corner){(whole.height - crop->size.height) / 2, (whole.width - crop->size.width) / 2};
}

static nns_status crop_shape(const nns_call *call, nns_error *err)
{
    NNS_TRY(nns_check_pixels(call, err));
    const nns_crop_image_attributes *crop = call->attributes;
    nns_image_size whole = nns_size_of_pixels(call->inputs[0]);
    nns_image_size least = {crop->top + crop->size.height, crop->left + crop->size.width};
    if (least.height > whole.height || least.width > whole.width)
        return nns_fail(err, NNS_BAD_INPUT,
                        "the crop needs an image at least %" PRId64 " pixels high and %" PRId64
                        " wide, but got one %" PRId64 " high and %" PRId64 " wide",
                        least.height, least.width, whole.height, whole.width);
    nns_output_pixels(call, crop->size);
    return NNS_OK;
}

static nns_status crop_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const uint8_t *in = call->inputs[0]->data;
    uint8_t *out = call->outputs[0]->data;
    nns_image_size size = nns_size_of_pixels(call->outputs[0]);
    int64_t whole_width = nns_size_of_pixels(call->inputs[0]).width;
    corner at = corner_of(call);
    for (int64_t y = 0; y < size.height; y++)
        memcpy(out + y * size.width * NNS_RGB,
               in + ((at.top + y) * whole_width + at.left) * NNS_RGB, (size_t)size.width * NNS_RGB);
    return NNS_OK;
}

static nns_status crop_select(nns_selection *s, nns_error *err)
{
    nns_image_size size = nns_size_of_pixels(s->call->outputs[0]);
    corner at = corner_of(s->call);
    nns_view view;
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &view, err));
    view = nns_view_slice(&view, 0, at.top, size.height);
    view = nns_view_slice(&view, 1, at.left, size.width);
    nns_select_alias(s, 0, &view);
    return NNS_OK;
}

const nns_op_type nns_op_crop_image = {
    .name = "crop_image",
    .attributes_size = sizeof(nns_crop_image_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = crop_shape,
    .reference = crop_reference,
    .select = crop_select,
};
