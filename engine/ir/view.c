#include "ir/view.h"

nns_view nns_view_create(const nns_tensor *tensor, int inner_axis, int storage)
{
    nns_view view = {.dtype = tensor->dtype, .shape = tensor->shape, .storage = storage};
    if (view.shape.rank == 0)
        return view;
    view.strides[inner_axis] = 1;
    int64_t stride = view.shape.dims[inner_axis];
    for (int axis = view.shape.rank - 1; axis >= 0; axis--) {
        if (axis != inner_axis) {
            view.strides[axis] = stride;
            stride *= view.shape.dims[axis];
        }
    }
    return view;
}

int64_t nns_view_row_stride(const nns_view *view, int inner_axis)
{
    for (int axis = view->shape.rank - 1; axis >= 0; axis--)
        if (axis != inner_axis && view->shape.dims[axis] != 1)
            return view->strides[axis];
    return view->shape.rank ? view->shape.dims[inner_axis] : 1;
}

bool nns_view_fits(const nns_view *view, nns_layout layout)
{
    const int64_t *dims = view->shape.dims;
    int inner = layout.inner_axis;
    if (inner == NNS_NONE || nns_shape_count(&view->shape) <= 1)
        return true;
    int64_t stride = nns_view_row_stride(view, inner);
    if ((dims[inner] != 1 && view->strides[inner] != 1) || stride < 0 ||
        (layout.packed && stride != dims[inner]))
        return false;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        if (axis == inner || dims[axis] == 1)
            continue;
        if (view->strides[axis] != stride)
            return false;
        stride *= dims[axis];
    }
    return true;
}

int nns_view_inner_axis(const nns_view *view)
{
    for (int axis = view->shape.rank - 1; axis >= 0; axis--)
        if (view->strides[axis] == 1 && view->shape.dims[axis] != 1)
            return axis;
    return nns_row_major(&view->shape).inner_axis;
}

void nns_view_order(const nns_view *view, int *axes)
{
    for (int axis = 0; axis < view->shape.rank; axis++) {
        int at = axis;
        for (; at > 0 && view->strides[axes[at - 1]] < view->strides[axis]; at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
}

bool nns_view_same(const nns_view *a, const nns_view *b)
{
    if (a->storage != b->storage || a->offset != b->offset ||
        !nns_shape_equal(&a->shape, &b->shape))
        return false;
    for (int axis = 0; axis < a->shape.rank; axis++)
        if (a->shape.dims[axis] != 1 && a->strides[axis] != b->strides[axis])
            return false;
    return true;
}

nns_view nns_view_slice(const nns_view *view, int axis, int64_t first, int64_t count)
{
    nns_view part = *view;
    part.shape.dims[axis] = count;
    part.offset += count ? first * view->strides[axis] : 0;
    return part;
}

bool nns_view_reshape(nns_view *view, const nns_shape *shape)
{
    /* From the back, deals the new axes out of runs of old axes that one stride crosses. */
    int64_t strides[NNS_MAX_RANK] = {0}, left = 1, stride = 1;
    int old = view->shape.rank - 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t size = shape->dims[axis];
        for (; left % size; old--) {
            if (view->shape.dims[old] == 1)
                continue;
            if (left == 1)
                stride = view->strides[old];
            else if (view->strides[old] != stride * left)
                return false;
            left *= view->shape.dims[old];
        }
        strides[axis] = stride;
        stride *= size;
        left /= size;
    }
    view->shape = *shape;
    for (int axis = 0; axis < NNS_MAX_RANK; axis++)
        view->strides[axis] = strides[axis];
    return true;
}

nns_view nns_view_broadcast(const nns_view *view, int first_axis, const nns_shape *shape)
{
    nns_view wide = *view;
    wide.shape = *shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        int i = axis - first_axis;
        bool varies = i >= 0 && i < view->shape.rank && view->shape.dims[i] != 1;
        wide.strides[axis] = varies ? view->strides[i] : 0;
    }
    return wide;
}
