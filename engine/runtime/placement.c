/* Gives values their views, and plans a copy only where a kernel cannot take one as it lies. */
#include "runtime/planner.h"

/* A DenseNet block nests some tens of joins; past this, parts are copied. */
#define MAX_JOIN_DEPTH 128

static nns_status add_storage(nns_planner *planner, nns_address start, const nns_tensor *tensor,
                              int inner_axis, nns_view *view, nns_error *err)
{
    *view = nns_view_create(tensor, inner_axis, (int)planner->storages.count);
    return NNS_APPEND(&planner->scratch, &planner->storages, err,
                      (nns_storage){.start = start, .bytes = nns_tensor_bytes(tensor)});
}

static nns_status add_dense(nns_planner *planner, nns_address start, const nns_tensor *tensor,
                            nns_view *view, nns_error *err)
{
    return add_storage(planner, start, tensor, nns_row_major(&tensor->shape).inner_axis, view, err);
}

nns_status nns_place_input(nns_planner *planner, int index, bool outlasts_segment, nns_error *err)
{
    const nns_port *port = &planner->plan->key.inputs[index];
    planner->placements[port->value] = (nns_placement){0};
    nns_view *view = &planner->placements[port->value].view;
    NNS_TRY(add_dense(planner, (nns_address){.source = index}, &port->tensor, view, err));
    planner->storages.items[view->storage].outlasts_segment = outlasts_segment;
    return NNS_OK;
}

nns_status nns_place_in_arena(nns_planner *planner, const nns_tensor *tensor, int inner_axis,
                              nns_view *view, nns_error *err)
{
    size_t bytes;
    NNS_TRY(nns_shape_size(&tensor->shape, tensor->dtype, NULL, &bytes, err));
    if (nns_budget_check(planner->scratch.budget, bytes, err) != NNS_OK)
        return nns_fail_within(err, "a tensor of shape %s", nns_shape_format(&tensor->shape).text);
    return add_storage(planner, (nns_address){.source = NNS_IN_ARENA}, tensor, inner_axis, view,
                       err);
}

void nns_place_joined(nns_planner *planner, const nns_node *node, int axis)
{
    int64_t start = 0;
    for (int i = 0; i < node->input_count; i++) {
        nns_placement *part = &planner->placements[node->inputs[i]];
        if (!part->joined) {
            part->joined = true;
            part->whole = node->outputs[0];
            part->axis = axis;
            part->start = start;
        }
        start += planner->shapes.tensors[node->inputs[i]].shape.dims[axis];
    }
}

/* The first part to be placed also places its whole, and so chooses that one's layout. */
static nns_status place(nns_planner *planner, int value, nns_layout layout, int depth,
                        nns_error *err)
{
    nns_placement *placement = &planner->placements[value];
    const nns_tensor *tensor = &planner->shapes.tensors[value];
    if (placement->view.dtype != NNS_DTYPE_UNKNOWN)
        return NNS_OK;
    if (placement->joined && depth < MAX_JOIN_DEPTH) {
        NNS_TRY(place(planner, placement->whole, (nns_layout){.inner_axis = layout.inner_axis},
                      depth + 1, err));
        nns_view part = nns_view_slice(&planner->placements[placement->whole].view, placement->axis,
                                       placement->start, tensor->shape.dims[placement->axis]);
        if (nns_view_fits(&part, layout)) {
            placement->view = part;
            return NNS_OK;
        }
    }
    return nns_place_in_arena(planner, tensor, layout.inner_axis, &placement->view, err);
}

static int output_value(const nns_selection *s, int output)
{
    return (s->fused_count ? s->fused[s->fused_count - 1].node : s->node)->outputs[output];
}

nns_status nns_select_output(nns_selection *s, int output, nns_layout layout, nns_view *view,
                             nns_error *err)
{
    NNS_TRY(place(s->planner, output_value(s, output), layout, 0, err));
    *view = s->planner->placements[output_value(s, output)].view;
    return NNS_OK;
}

void nns_select_alias(nns_selection *s, int output, const nns_view *view)
{
    s->planner->placements[output_value(s, output)].view = *view;
}

nns_status nns_select_fit(nns_selection *s, nns_view *view, nns_layout layout, nns_error *err)
{
    if (nns_view_fits(view, layout))
        return NNS_OK;
    nns_view from = *view;
    NNS_TRY(nns_place_in_arena(s->planner, &(nns_tensor){from.dtype, from.shape, NULL},
                               layout.inner_axis, view, err));
    return nns_add_reorder(s, view, &from, err);
}

nns_status nns_select_value(nns_selection *s, int value, nns_layout layout, nns_view *view,
                            nns_error *err)
{
    nns_planner *planner = s->planner;
    nns_placement *placement = &planner->placements[value];
    const nns_tensor *tensor = &planner->shapes.tensors[value];
    if (placement->view.dtype == NNS_DTYPE_UNKNOWN) {
        if (!tensor->data)
            return nns_fail(err, NNS_INTERNAL, "'%s' is read but was never placed",
                            planner->graph->values.items[value].name);
        NNS_TRY(add_dense(planner, (nns_address){NNS_AT_CONSTANT, 0, tensor->data}, tensor,
                          &placement->view, err));
    }
    *view = placement->view;
    if (nns_view_fits(view, layout))
        return NNS_OK;
    if (placement->converted && nns_view_fits(placement->converted, layout)) {
        *view = *placement->converted;
        return NNS_OK;
    }
    NNS_TRY(nns_select_fit(s, view, layout, err));
    placement->converted = nns_region_copy(&planner->scratch, view, sizeof *view, err);
    NNS_NEED(placement->converted, err);
    return NNS_OK;
}

nns_status nns_select_temporary(nns_selection *s, const nns_shape *shape, nns_view *view,
                                nns_error *err)
{
    return nns_place_in_arena(s->planner, &(nns_tensor){NNS_FP32, *shape, NULL},
                              nns_row_major(shape).inner_axis, view, err);
}

nns_status nns_select_packed(nns_selection *s, nns_view *view, nns_error *err)
{
    return add_dense(s->planner, (nns_address){NNS_AT_CONSTANT, 0, (void *)s->node->packed},
                     s->call->inputs[1], view, err);
}
