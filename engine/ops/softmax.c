#include "ops/softmax.h"

#include "kernels/rows.h"
#include "ops/rules.h"
#include "ops/select.h"

#include <math.h>

static nns_status softmax_shape(const nns_call *call, nns_error *err)
{
    const nns_softmax_attributes *attributes = call->attributes;
    int axis;
    NNS_TRY(nns_check_float(call->inputs[0], err));
    return nns_axis_resolve(attributes->axis, nns_output_like_input(call)->shape.rank, &axis, err);
}

static nns_cost softmax_cost(const nns_call *call)
{
    return (nns_cost){.operations = NNS_SOFTMAX_OPERATIONS * nns_cost_of_input(call).operations};
}

static nns_status softmax_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_softmax_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0];
    nns_axis_split split = nns_split_at(&x->shape, nns_axis_of(attributes->axis, x->shape.rank));
    for (int64_t line = 0; line < split.outer * split.inner; line++) {
        int64_t first = nns_line_start(&split, line), end = first + split.length * split.inner;
        double largest = -INFINITY, sum = 0;
        for (int64_t i = first; i < end; i += split.inner)
            largest = fmax(largest, nns_tensor_real(x, i));
        for (int64_t i = first; i < end; i += split.inner)
            sum += exp(nns_tensor_real(x, i) - largest);
        for (int64_t i = first; i < end; i += split.inner) {
            double shifted = nns_tensor_real(x, i) - largest;
            nns_tensor_set_real(call->outputs[0], i,
                                attributes->logarithm ? shifted - log(sum) : exp(shifted) / sum);
        }
    }
    return NNS_OK;
}

static nns_status softmax_select(nns_selection *s, nns_error *err)
{
    const nns_softmax_attributes *attributes = s->call->attributes;
    const nns_tensor *x = s->call->inputs[0];
    if (x->dtype != NNS_FP32)
        return nns_select_reference(s, err);
    int axis = nns_axis_of(attributes->axis, x->shape.rank);
    nns_view views[2];
    NNS_TRY(nns_select_input(s, 0, (nns_layout){.inner_axis = axis}, &views[0], err));
    NNS_TRY(nns_select_output(s, 0, (nns_layout){.inner_axis = axis}, &views[1], err));
    nns_softmax_problem problem = {
        .kernels = nns_select_width(s, x->shape.dims[axis]),
        .rows = {.count = nns_shape_count(&x->shape) / x->shape.dims[axis],
                 .length = x->shape.dims[axis],
                 .in_stride = nns_view_row_stride(&views[0], axis),
                 .out_stride = nns_view_row_stride(&views[1], axis)},
        .logarithm = attributes->logarithm,
    };
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "f32_softmax", err),
        NNS_KERNEL(nns_run_softmax, problem),
        .operands = views,
        .operand_count = 2,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_softmax = {
    .name = "softmax",
    .attributes_size = sizeof(nns_softmax_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = softmax_shape,
    .cost = softmax_cost,
    .reference = softmax_reference,
    .select = softmax_select,
};
