/* What the engine offers an operator's fast path: at load, and when it plans for given shapes. */
#ifndef NNS_OPS_SELECT_H
#define NNS_OPS_SELECT_H

#include "ir/graph.h"
#include "ir/view.h"
#include "kernels/batches.h"

/* Given to `prepare`, for a node whose input 1 is weights and whose input 2 is any FP32 bias. */
typedef struct nns_preparation {
    struct nns_weight_store *store;
    nns_graph *graph;
    nns_budget *budget;
    const nns_kernels *kernels;
    nns_node *node;
    const nns_tensor *weights;
    const nns_tensor *bias; /* optional */
} nns_preparation;

/*
 * Sets the node's `packed`, and gives up its weights and bias: from then on `select` must not ask
 * for the reference. `form` tells apart the ways in which the type packs one weight. `*to_fill` is
 * NULL if another node has already filled this form.
 */
nns_status nns_prepare_packed(nns_preparation *preparation, int64_t form, int64_t floats,
                              float **to_fill, nns_error *err);

/* Before packing: gives the node the kernels for `width` columns, here and in its selections. */
void nns_prepare_width(nns_preparation *preparation, int64_t width);

/* An elementwise node that has been fused into a selection. */
typedef struct nns_fused {
    const nns_node *node;
    const nns_call *call;
} nns_fused;

/* Given to `select`. No operand is empty. */
typedef struct nns_selection {
    struct nns_planner *planner;
    const nns_kernels *kernels;
    nns_region *region; /* lives as long as the plan */
    const nns_node *node;
    const nns_call *call;
    const nns_fused *fused; /* in order, after `node`; or starting with it, if it is elementwise */
    int fused_count;
} nns_selection;

/* Takes the kernels for runs of `width`, unless the node is packed, and returns them. */
const nns_kernels *nns_select_width(nns_selection *s, int64_t width);

/* A view of a value that fits the layout. A copy is planned if there is none yet. */
nns_status nns_select_value(nns_selection *s, int value, nns_layout layout, nns_view *view,
                            nns_error *err);

/* The same for one of the node's inputs, which may be omitted. */
nns_status nns_select_input(nns_selection *s, int input, nns_layout layout, nns_view *view,
                            nns_error *err);

/* The same for a view that the operator has derived. */
nns_status nns_select_fit(nns_selection *s, nns_view *view, nns_layout layout, nns_error *err);

/* Gives a view another shape, through a row-major copy if no strides will do. */
nns_status nns_select_reshape(nns_selection *s, nns_view *view, const nns_shape *shape,
                              nns_error *err);

/* Places an output; where nodes are fused, that of the last. */
nns_status nns_select_output(nns_selection *s, int output, nns_layout layout, nns_view *view,
                             nns_error *err);

/* Makes an output a view of memory that is already there. */
void nns_select_alias(nns_selection *s, int output, const nns_view *view);

/* Floats that only this operator's kernels see: row-major in the arena, or its packed weights. */
nns_status nns_select_temporary(nns_selection *s, const nns_shape *shape, nns_view *view,
                                nns_error *err);
nns_status nns_select_packed(nns_selection *s, nns_view *view, nns_error *err);

/* A bit for each operand whose memory the operand `output` may take, if that is free. */
typedef struct nns_overwriting {
    int output;
    unsigned donors;
} nns_overwriting;

typedef struct nns_kernel_choice {
    const char *name;           /* NULL for the operator's */
    const char *implementation; /* see nns_select_name */
    nns_kernel_function *run;
    const void *problem; /* copied into the plan */
    size_t problem_size;
    const nns_view *operands;
    int operand_count;
    bool preparatory; /* it only moves operand 1 to operand 0, for a kernel that follows */
    nns_overwriting overwriting;
    double spared; /* the share of the operator's multiplications that its method does without */
} nns_kernel_choice;

#define NNS_KERNEL(function, its_problem)                                                          \
    .run = (function), .problem = &(its_problem), .problem_size = sizeof(its_problem)

nns_status nns_select_kernel(nns_selection *s, const nns_kernel_choice *choice, nns_error *err);
nns_status nns_select_copy(nns_selection *s, const nns_view *to, const nns_view *from,
                           nns_error *err);
nns_status nns_select_reference(nns_selection *s, nns_error *err);

/* Selects an image kernel's input 0 and output, channels last, and sets their strides. */
nns_status nns_select_images(nns_selection *s, nns_view *views, nns_image_window *window,
                             nns_error *err);

/* The same, for images whose channels are another axis than 1. */
nns_status nns_select_images_along(nns_selection *s, int channel_axis, nns_view *views,
                                   nns_image_window *window, nns_error *err);

/* "f32_pool_avx2" for "f32_pool". NULL fills `err`, and nns_select_kernel passes that on. */
const char *nns_select_name(const nns_selection *s, const char *stem, nns_error *err);

/* The views' first `rank` axes, in `order` if that is given, with room for one more. */
nns_status nns_select_batches(nns_selection *s, const nns_view *views, int view_count, int rank,
                              const int *order, nns_batches *batches, nns_error *err);

/* Tiles over views of one shape, in which the first view's column stride is 1. */
nns_status nns_select_grid(nns_selection *s, const nns_view *views, int view_count, nns_grid *grid,
                           nns_error *err);

#endif
