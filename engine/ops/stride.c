#include "ops/stride.h"

#include "kernels/elementwise.h"
#include "ops/rules.h"
#include "ops/select.h"

/* Turns a view of input 0 into a view of the result. That is the whole of each operator. */
typedef nns_status view_rule(const nns_call *call, nns_view *view, nns_error *err);

static nns_status transpose_view(const nns_call *call, nns_view *view, nns_error *err)
{
    const nns_view input = *view;
    int rank = input.shape.rank;
    nns_shape order;
    unsigned axes;
    NNS_TRY(nns_read_list(call->inputs[1], "permutation", &order, err));
    if (order.rank != rank)
        return nns_fail(err, NNS_BAD_INPUT, "the permutation %s does not fit shape %s",
                        nns_shape_format(&order).text, nns_shape_format(&input.shape).text);
    NNS_TRY(nns_read_axes(call->inputs[1], rank, &axes, err));
    for (int i = 0; i < rank; i++) {
        int axis = nns_axis_of(order.dims[i], rank);
        view->shape.dims[i] = input.shape.dims[axis];
        view->strides[i] = input.strides[axis];
    }
    return NNS_OK;
}

/* Gives each of the other axes a label of its own, from NNS_OTHER_AXES down. */
static nns_status read_labels(const nns_tensor *tensor, int others, nns_shape *labels,
                              nns_error *err)
{
    nns_shape given;
    NNS_TRY(nns_read_list(tensor, "labels", &given, err));
    labels->rank = 0;
    for (int i = 0; i < given.rank; i++) {
        for (int j = 0; j < (given.dims[i] == NNS_OTHER_AXES ? others : 1); j++) {
            if (labels->rank == NNS_MAX_RANK)
                return nns_fail(err, NNS_BAD_INPUT, "the result would have more than %d axes",
                                NNS_MAX_RANK);
            labels->dims[labels->rank++] = given.dims[i] - j;
        }
    }
    return NNS_OK;
}

static nns_status arrange_view(const nns_call *call, nns_view *view, nns_error *err)
{
    const nns_view input = *view;
    nns_shape from, to;
    NNS_TRY(read_labels(call->inputs[1], 0, &from, err));
    int others = input.shape.rank - from.rank;
    NNS_TRY(read_labels(call->inputs[1], others, &from, err));
    NNS_TRY(read_labels(call->inputs[2], others, &to, err));
    if (from.rank != input.shape.rank)
        return nns_fail(err, NNS_BAD_INPUT, "%d subscripts do not fit shape %s", from.rank,
                        nns_shape_format(&input.shape).text);
    view->shape = (nns_shape){.rank = to.rank};
    int64_t sizes[NNS_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1}; /* that x's axes should have */
    for (int i = 0; i < to.rank; i++) {
        view->shape.dims[i] = 1;
        view->strides[i] = 0;
        for (int axis = 0, seen = 0; axis < from.rank; axis++) {
            if (from.dims[axis] != to.dims[i])
                continue;
            sizes[axis] = view->shape.dims[i] =
                seen++ ? view->shape.dims[i] : input.shape.dims[axis];
            view->strides[i] += input.strides[axis];
        }
    }
    for (int axis = 0; axis < from.rank; axis++)
        if (sizes[axis] != input.shape.dims[axis])
            return nns_fail(err, NNS_BAD_INPUT,
                            "the subscripts need %" PRId64 " cells on axis %d of shape %s",
                            sizes[axis], axis, nns_shape_format(&input.shape).text);
    return NNS_OK;
}

static void slice_axis(nns_view *view, int axis, int64_t start, int64_t end, int64_t step)
{
    int64_t size = view->shape.dims[axis];
    step = nns_clamp(step, -size - 1, size + 1);
    int64_t low = step > 0 ? 0 : -1, high = size + low;
    start = nns_clamp(start < 0 ? start + size : start, low, high);
    end = nns_clamp(end < 0 ? end + size : end, low, high);
    int64_t count = step > 0 ? nns_divide_up(end - start, step) : nns_divide_up(start - end, -step);
    *view = nns_view_slice(view, axis, start, nns_max(count, 0));
    if (count > 1)
        view->strides[axis] *= step;
}

static nns_status slice_view(const nns_call *call, nns_view *view, nns_error *err)
{
    nns_shape starts, ends, axes, steps;
    unsigned distinct;
    NNS_TRY(nns_read_list(call->inputs[1], "starts", &starts, err));
    NNS_TRY(nns_read_list(call->inputs[2], "ends", &ends, err));
    NNS_TRY(nns_read_list(call->inputs[3], "axes", &axes, err));
    NNS_TRY(nns_read_list(call->inputs[4], "steps", &steps, err));
    NNS_TRY(nns_read_axes(call->inputs[3], view->shape.rank, &distinct, err));
    if (ends.rank != starts.rank || (call->inputs[3] && axes.rank != starts.rank) ||
        (call->inputs[4] && steps.rank != starts.rank))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected as many ends, axes and steps as the %d starts, but got %d, %d "
                        "and %d",
                        starts.rank, ends.rank, axes.rank, steps.rank);
    for (int i = 0; i < starts.rank; i++) {
        int axis;
        NNS_TRY(nns_axis_resolve(axes.rank ? axes.dims[i] : i, view->shape.rank, &axis, err));
        if (steps.rank && steps.dims[i] == 0)
            return nns_fail(err, NNS_BAD_INPUT, "the step on axis %d is 0", axis);
        int64_t start = starts.dims[i], end = ends.dims[i], step = steps.rank ? steps.dims[i] : 1;
        if (step < 0 && ((const nns_slice_attributes *)call->attributes)->eager_backwards) {
            start = nns_max(start, -view->shape.dims[axis]);
            end = end == INT32_MAX || end == INT64_MAX ? INT64_MIN : end;
        }
        slice_axis(view, axis, start, end, step);
    }
    return NNS_OK;
}

static nns_status expand_view(const nns_call *call, nns_view *view, nns_error *err)
{
    nns_shape shape;
    NNS_TRY(nns_read_list(call->inputs[1], "shape", &shape, err));
    bool minus_one_keeps = ((const nns_expand_attributes *)call->attributes)->minus_one_keeps;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] == -1 && minus_one_keeps)
            shape.dims[i] = 1;
        if (shape.dims[i] < 0)
            return nns_fail(err, NNS_BAD_INPUT, "the shape has the negative size %" PRId64,
                            shape.dims[i]);
    }
    NNS_TRY(nns_broadcast(&view->shape, &shape, &shape, err));
    *view = nns_view_broadcast(view, shape.rank - view->shape.rank, &shape);
    return NNS_OK;
}

static nns_status view_of_dense(const nns_call *call, view_rule *rule, nns_view *view,
                                nns_error *err)
{
    const nns_tensor *x = call->inputs[0];
    *view = nns_view_create(x, nns_row_major(&x->shape).inner_axis, 0);
    return rule(call, view, err);
}

static nns_status strided_shape(const nns_call *call, view_rule *rule, nns_error *err)
{
    nns_view view;
    NNS_TRY(view_of_dense(call, rule, &view, err));
    nns_output_like_input(call)->shape = view.shape;
    return NNS_OK;
}

#define LONG_ROW 16

static nns_status strided_reference(const nns_call *call, view_rule *rule, nns_error *err)
{
    nns_view view;
    NNS_TRY(view_of_dense(call, rule, &view, err));
    /* A row at a time, along the last long axis: at load, this reorders a file's weights. */
    nns_view to = nns_view_create(call->outputs[0], nns_row_major(&view.shape).inner_axis, 0);
    int along = 0;
    for (int axis = 1; axis < view.shape.rank; axis++)
        if (nns_min(view.shape.dims[axis], LONG_ROW) >= nns_min(view.shape.dims[along], LONG_ROW))
            along = axis;
    const int64_t length = view.shape.rank ? view.shape.dims[along] : 1;
    const int64_t bytes = (int64_t)nns_dtype_size(view.dtype);
    view.shape.dims[along] = 1;
    int64_t at[NNS_MAX_RANK] = {0};
    do {
        int64_t from = view.offset + nns_index_offset(at, view.strides, view.shape.rank);
        nns_copy_row((char *)call->outputs[0]->data +
                         nns_index_offset(at, to.strides, to.shape.rank) * bytes,
                     to.strides[along], (const char *)call->inputs[0]->data + from * bytes,
                     view.strides[along], length, bytes);
    } while (nns_index_next(at, view.shape.dims, view.shape.rank));
    return NNS_OK;
}

static nns_status strided_select(nns_selection *s, view_rule *rule, nns_error *err)
{
    nns_view view;
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &view, err));
    NNS_TRY(rule(s->call, &view, err));
    nns_select_alias(s, 0, &view);
    return NNS_OK;
}

/* Every input after the first is a list that the rule reads. */
#define STRIDED_OP(op, least_inputs, most_inputs, attribute_bytes)                                 \
    static nns_status op##_shape(const nns_call *call, nns_error *err)                             \
    {                                                                                              \
        return strided_shape(call, op##_view, err);                                                \
    }                                                                                              \
    static nns_status op##_reference(const nns_call *call, nns_error *err)                         \
    {                                                                                              \
        return strided_reference(call, op##_view, err);                                            \
    }                                                                                              \
    static nns_status op##_select(nns_selection *s, nns_error *err)                                \
    {                                                                                              \
        return strided_select(s, op##_view, err);                                                  \
    }                                                                                              \
    const nns_op_type nns_op_##op = {                                                              \
        .name = #op,                                                                               \
        .attributes_size = (attribute_bytes),                                                      \
        .min_inputs = (least_inputs),                                                              \
        .max_inputs = (most_inputs),                                                               \
        .outputs = 1,                                                                              \
        .value_inputs = ~NNS_INPUT(0),                                                             \
        .shape = op##_shape,                                                                       \
        .reference = op##_reference,                                                               \
        .select = op##_select,                                                                     \
    }

STRIDED_OP(transpose, 2, 2, 0);
STRIDED_OP(slice, 3, 5, sizeof(nns_slice_attributes));
STRIDED_OP(expand, 2, 2, sizeof(nns_expand_attributes));
STRIDED_OP(arrange, 3, 3, 0);
