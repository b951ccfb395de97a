#include "ops/integer_resize.h"

#include "kernels/integer_rows.h"
#include "ops/quantize.h"
#include "ops/rules.h"
#include "ops/select.h"
#include "ops/window.h"

static nns_status resize_shape(const nns_call *call, nns_error *err)
{
    nns_shape sizes;
    NNS_TRY(nns_check_activations(call->inputs[0]->dtype, err));
    NNS_TRY(nns_window_check_input(2, &call->inputs[0]->shape, err));
    NNS_TRY(nns_read_list(call->inputs[1], "sizes", &sizes, err));
    if (sizes.rank != 2 || sizes.dims[0] < 1 || sizes.dims[1] < 1)
        return nns_fail(err, NNS_BAD_INPUT, "expected two positive sizes, but got %s",
                        nns_shape_format(&sizes).text);
    nns_shape *shape = &nns_output_like_input(call)->shape;
    shape->dims[2] = sizes.dims[0];
    shape->dims[3] = sizes.dims[1];
    return NNS_OK;
}

static nns_resized_axis axis_of(const nns_call *call, int axis)
{
    return nns_resized_axis_of(call->attributes, call->inputs[0]->shape.dims[axis],
                               call->outputs[0]->shape.dims[axis]);
}

static nns_status resize_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_integer_resizing *how = call->attributes;
    nns_resized_axis down = axis_of(call, 2), across = axis_of(call, 3);
    int64_t rows = nns_shape_product(&call->outputs[0]->shape, 0, 3), to = 0;
    for (int64_t row = 0; row < rows; row++) {
        nns_neighbours y = nns_neighbours_of(how, &down, row % down.output);
        for (int64_t column = 0; column < across.output; column++) {
            nns_neighbours x = nns_neighbours_of(how, &across, column);
            int32_t four[4];
            for (int i = 0; i < 4; i++) {
                int64_t line = row / down.output * down.input + y.cells[i / 2];
                four[i] = (int32_t)nns_tensor_integer(call->inputs[0],
                                                      line * across.input + x.cells[i % 2]);
            }
            nns_tensor_set_integer(call->outputs[0], to++, nns_blend(how, &y, &x, four));
        }
    }
    return NNS_OK;
}

static nns_status resize_select(nns_selection *s, nns_error *err)
{
    nns_view views[2];
    nns_image_window image;
    NNS_TRY(nns_select_images(s, views, &image, err));
    nns_integer_resize_problem problem = {
        .kernels = nns_select_width(s, image.channels),
        .images = views[0].shape.dims[0],
        .row = {.how = *(const nns_integer_resizing *)s->call->attributes,
                .y = axis_of(s->call, 2),
                .x = axis_of(s->call, 3),
                .dtype = views[0].dtype,
                .channels = image.channels,
                .in_stride = image.in_stride,
                .out_stride = image.out_stride},
    };
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "int_resize", err),
        NNS_KERNEL(nns_run_integer_resize, problem),
        .operands = views,
        .operand_count = 2,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_integer_resize = {
    .name = "integer_resize",
    .attributes_size = sizeof(nns_integer_resizing),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1),
    .shape = resize_shape,
    .cost = nns_cost_of_output,
    .reference = resize_reference,
    .select = resize_select,
};
