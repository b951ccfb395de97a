#include "ops/integer_map.h"

/* Vector rounding of floats needs small results. */
static bool can_round(const nns_integer_map *map)
{
    return map->function == NNS_MAP_DEQUANTIZE || map->function == NNS_MAP_LOOKUP ||
           map->rule == NNS_RESCALE_TWICE ||
           (map->output.dtype != NNS_INT32 && map->output.zero >= INT16_MIN &&
            map->output.zero <= UINT16_MAX);
}

/* The result lies as its operands do, so that no layout changes. */
static nns_status select_planes(nns_selection *s, int operands, nns_view *views, nns_error *err)
{
    const nns_shape *shape = &s->call->outputs[0]->shape;
    nns_layout layout = {.inner_axis = nns_row_major(shape).inner_axis};
    for (int i = 0; i < operands; i++) {
        NNS_TRY(nns_select_input(s, i, NNS_ANY_LAYOUT, &views[1 + i], err));
        if (nns_shape_equal(&views[1 + i].shape, shape))
            layout.inner_axis = (int)nns_min(layout.inner_axis, nns_view_inner_axis(&views[1 + i]));
    }
    NNS_TRY(nns_select_output(s, 0, layout, &views[0], err));
    for (nns_view *view = views + 1; view <= views + operands; view++)
        *view = nns_view_broadcast(view, shape->rank - view->shape.rank, shape);
    return NNS_OK;
}

/* Copies each operand whose elements lie apart along the rows of the grid. */
static nns_status select_grid(nns_selection *s, nns_view *views, int count, nns_grid *grid,
                              nns_error *err)
{
    NNS_TRY(nns_select_grid(s, views, count, grid, err));
    int order[NNS_MAX_RANK], inner = views[0].shape.rank - 1;
    nns_view_order(&views[0], order);
    while (inner > 0 && views[0].shape.dims[order[inner]] == 1)
        inner--;
    for (int i = 1; i < count; i++) {
        if (grid->columns.strides[i] == 0 || grid->columns.strides[i] == 1)
            continue;
        NNS_TRY(nns_select_fit(s, &views[i], (nns_layout){.inner_axis = order[inner]}, err));
        NNS_TRY(nns_select_grid(s, views, count, grid, err));
    }
    return NNS_OK;
}

nns_status nns_select_integer_map(nns_selection *s, nns_integer_map_problem *problem,
                                  nns_error *err)
{
    if (!can_round(&problem->map))
        return nns_select_reference(s, err);
    int operands = problem->map.function >= NNS_MAP_MULTIPLY ? 2 : 1;
    nns_view views[4];
    NNS_TRY(select_planes(s, operands, views, err));
    problem->plane_count = 1 + operands;
    NNS_TRY(select_grid(s, views, problem->plane_count, &problem->grid, err));
    problem->kernels = nns_select_width(s, problem->grid.columns.size);
    for (int i = 0; i < problem->plane_count; i++)
        problem->dtypes[i] = views[i].dtype;
    bool looks_up = problem->map.function == NNS_MAP_LOOKUP;
    int extras = problem->scale_in_data ? 2 : looks_up;
    for (int i = 1; i <= extras; i++)
        NNS_TRY(nns_select_input(s, i, looks_up ? (nns_layout){.packed = true} : NNS_ANY_LAYOUT,
                                 &views[1 + i], err));
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, looks_up ? "int_lookup" : "int_map", err),
        NNS_KERNEL(nns_run_integer_map, *problem),
        .operands = views,
        .operand_count = problem->plane_count + extras,
    };
    return nns_select_kernel(s, &choice, err);
}
