/* What the operators on pixels share. */
#ifndef NNS_OPS_IMAGE_RULES_H
#define NNS_OPS_IMAGE_RULES_H

#include "ops/images.h"
#include "ops/select.h"

/* Checks that input 0 is pixels. */
nns_status nns_check_pixels(const nns_call *call, nns_error *err);

static inline nns_image_size nns_size_of_pixels(const nns_tensor *pixels)
{
    return (nns_image_size){pixels->shape.dims[0], pixels->shape.dims[1]};
}

void nns_output_pixels(const nns_call *call, nns_image_size size);

/* Views of the dense output and of input 0, whose rows may lie apart, as those of a crop do. */
nns_status nns_select_pixels(nns_selection *s, nns_view *views, nns_error *err);

#endif
