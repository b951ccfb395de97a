/* The parts of ops/select.h that are built on its others, which the planner provides. */
#include "ops/select.h"

#include "kernels/back_ends.h"

void nns_prepare_width(nns_preparation *preparation, int64_t width)
{
    preparation->kernels = nns_kernels_for(preparation->kernels, width);
}

const nns_kernels *nns_select_width(nns_selection *s, int64_t width)
{
    if (!s->node->packed)
        s->kernels = nns_kernels_for(s->kernels, width);
    return s->kernels;
}

nns_status nns_select_input(nns_selection *s, int input, nns_layout layout, nns_view *view,
                            nns_error *err)
{
    *view = (nns_view){0};
    int value = s->node->inputs[input];
    return value == NNS_NONE ? NNS_OK : nns_select_value(s, value, layout, view, err);
}

nns_status nns_select_reshape(nns_selection *s, nns_view *view, const nns_shape *shape,
                              nns_error *err)
{
    if (!nns_view_reshape(view, shape)) {
        NNS_TRY(nns_select_fit(s, view, nns_row_major(&view->shape), err));
        nns_view_reshape(view, shape);
    }
    return NNS_OK;
}

nns_status nns_select_images_along(nns_selection *s, int channel_axis, nns_view *views,
                                   nns_image_window *window, nns_error *err)
{
    nns_layout layout = {.inner_axis = channel_axis};
    NNS_TRY(nns_select_input(s, 0, layout, &views[0], err));
    NNS_TRY(nns_select_output(s, 0, layout, &views[1], err));
    window->channels = views[0].shape.dims[channel_axis];
    window->in_stride = nns_view_row_stride(&views[0], channel_axis);
    window->out_stride = nns_view_row_stride(&views[1], channel_axis);
    return NNS_OK;
}

nns_status nns_select_images(nns_selection *s, nns_view *views, nns_image_window *window,
                             nns_error *err)
{
    return nns_select_images_along(s, 1, views, window, err);
}

const char *nns_select_name(const nns_selection *s, const char *stem, nns_error *err)
{
    return nns_region_format(s->region, err, "%s_%s", stem, nns_isa_name(s->kernels->isa));
}

nns_status nns_select_batches(nns_selection *s, const nns_view *views, int view_count, int rank,
                              const int *order, nns_batches *batches, nns_error *err)
{
    *batches = (nns_batches){rank, NNS_NEW(s->region, nns_batch_axis, rank + 1, err)};
    NNS_NEED(batches->axes, err);
    for (int i = 0; i < rank; i++) {
        int axis = order ? order[i] : i;
        batches->axes[i].size = views[0].shape.dims[axis];
        for (int j = 0; j < view_count; j++)
            batches->axes[i].strides[j] = views[j].strides[axis];
    }
    return NNS_OK;
}

nns_status nns_select_grid(nns_selection *s, const nns_view *views, int view_count, nns_grid *grid,
                           nns_error *err)
{
    int order[NNS_MAX_RANK];
    nns_view_order(&views[0], order);
    nns_batches axes;
    NNS_TRY(nns_select_batches(s, views, view_count, views[0].shape.rank, order, &axes, err));
    nns_batches_simplify(&axes);
    /* One channel of a wider image has no run of its own, so its rows are one cell long. */
    if (!axes.rank || axes.axes[axes.rank - 1].strides[0] != 1)
        axes.axes[axes.rank++] = (nns_batch_axis){.size = 1, .strides = {1}};
    *grid = nns_grid_over(axes, 1);
    return NNS_OK;
}
