#include "ops/image_rules.h"

#include "ops/rules.h"

nns_status nns_check_pixels(const nns_call *call, nns_error *err)
{
    const nns_tensor *x = call->inputs[0];
    if (x->dtype != NNS_UINT8 || x->shape.rank != 3 || x->shape.dims[2] != NNS_RGB)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected pixels, as UINT8 [height, width, 3], but got %s %s",
                        nns_dtype_name(x->dtype), nns_shape_format(&x->shape).text);
    return nns_image_check_size(nns_size_of_pixels(x), INT64_MAX, err);
}

void nns_output_pixels(const nns_call *call, nns_image_size size)
{
    nns_output_as(call, 0, NNS_UINT8, (nns_shape){3, {size.height, size.width, NNS_RGB}});
}

nns_status nns_select_pixels(nns_selection *s, nns_view *views, nns_error *err)
{
    nns_view *in = &views[1];
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, in, err));
    if (in->strides[2] != 1 || in->strides[1] != NNS_RGB)
        NNS_TRY(nns_select_fit(s, in, nns_row_major(&in->shape), err));
    return nns_select_output(s, 0, nns_row_major(&s->call->outputs[0]->shape), &views[0], err);
}
