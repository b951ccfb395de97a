#include "ops/map.h"

#include "kernels/map.h"
#include "ops/elementwise.h"

/* Such as a column that was expanded to a matrix: its layout says nothing of its readers'. */
static bool repeats(const nns_view *view)
{
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (view->strides[axis] == 0 && view->shape.dims[axis] > 1)
            return true;
    return false;
}

nns_status nns_select_map(nns_selection *s, nns_map_function *function, nns_error *err)
{
    if (!function)
        return nns_select_reference(s, err);
    const nns_shape *shape = &s->call->outputs[0]->shape;
    nns_map_problem problem = {function, .operand_count = 1 + s->call->input_count};
    nns_view views[1 + NNS_MAP_MAX_INPUTS];
    nns_layout layout = {.inner_axis = nns_row_major(shape).inner_axis};
    for (int i = 0; i < s->call->input_count; i++) {
        nns_view *view = &views[1 + i];
        NNS_TRY(nns_select_input(s, i, NNS_ANY_LAYOUT, view, err));
        if (nns_shape_equal(&view->shape, shape) && !repeats(view))
            layout.inner_axis = (int)nns_min(layout.inner_axis, nns_view_inner_axis(view));
        int first_axis =
            s->node->type == &nns_op_binary
                ? nns_binary_first_axis(s->node->attributes, view->shape.rank, shape->rank)
                : shape->rank - view->shape.rank;
        *view = nns_view_broadcast(view, first_axis, shape);
    }
    NNS_TRY(nns_select_output(s, 0, layout, &views[0], err));
    for (int i = 0; i < problem.operand_count; i++)
        problem.element_bytes[i] = (int64_t)nns_dtype_size(views[i].dtype);
    NNS_TRY(nns_select_grid(s, views, problem.operand_count, &problem.grid, err));
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "map", err),
        NNS_KERNEL(nns_run_map, problem),
        .operands = views,
        .operand_count = problem.operand_count,
    };
    return nns_select_kernel(s, &choice, err);
}
