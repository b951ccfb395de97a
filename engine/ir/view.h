/*
 * Where a tensor's elements lie. Shapes always keep the file's order of axes, and layout is only a
 * matter of strides: channels-last is axis 1 with stride 1.
 */
#ifndef NNS_IR_VIEW_H
#define NNS_IR_VIEW_H

#include "base/names.h"
#include "ir/tensor.h"

typedef struct nns_view {
    nns_dtype dtype; /* NNS_DTYPE_UNKNOWN stands for an omitted operand */
    int storage;     /* the planner's */
    nns_shape shape;
    int64_t strides[NNS_MAX_RANK]; /* in elements */
    int64_t offset;
} nns_view;

/*
 * What a kernel needs: rows along `inner_axis` with stride 1, and one stride from each row to the
 * next, through the other axes in their order. `packed` rows have no gap between them.
 */
typedef struct nns_layout {
    int inner_axis;
    bool packed;
} nns_layout;

#define NNS_CHANNELS_LAST ((nns_layout){.inner_axis = 1})
#define NNS_ANY_LAYOUT ((nns_layout){.inner_axis = NNS_NONE})

static inline nns_layout nns_row_major(const nns_shape *shape)
{
    return (nns_layout){.inner_axis = (int)nns_max(shape->rank - 1, 0), .packed = true};
}

/* A packed view at the start of a storage. */
nns_view nns_view_create(const nns_tensor *tensor, int inner_axis, int storage);

bool nns_view_fits(const nns_view *view, nns_layout layout);

/* For a view that fits rows along this axis. */
int64_t nns_view_row_stride(const nns_view *view, int inner_axis);

/* The axis with stride 1, or else the last. */
int nns_view_inner_axis(const nns_view *view);

/* The axes from outermost to innermost in memory. */
void nns_view_order(const nns_view *view, int *axes);

/* Whether both name the same elements in the same places. */
bool nns_view_same(const nns_view *a, const nns_view *b);

nns_view nns_view_slice(const nns_view *view, int axis, int64_t first, int64_t count);

/* False if no strides give these elements, in row-major order, that shape. */
bool nns_view_reshape(nns_view *view, const nns_shape *shape);

/* Repeats the view over `shape`, with its first axis on `first_axis`. */
nns_view nns_view_broadcast(const nns_view *view, int first_axis, const nns_shape *shape);

#endif
