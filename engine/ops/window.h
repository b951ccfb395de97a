/* The sliding window that convolution and pooling share. Tensors are [batch, channels, ...]. */
#ifndef NNS_OPS_WINDOW_H
#define NNS_OPS_WINDOW_H

#include "base/window_axis.h"
#include "ir/operator.h"

#define NNS_MAX_SPATIAL 3

typedef enum nns_padding {
    NNS_PADDING_EXPLICIT,
    NNS_PADDING_SAME, /* output is input / stride, rounded up; an odd cell of padding goes last */
    NNS_PADDING_SAME_LOWER, /* the same, but that cell goes first */
} nns_padding;

typedef struct nns_window {
    int rank; /* spatial axes */
    int64_t strides[NNS_MAX_SPATIAL];
    int64_t dilations[NNS_MAX_SPATIAL];
    nns_padding padding;
    int64_t pads_before[NNS_MAX_SPATIAL];
    int64_t pads_after[NNS_MAX_SPATIAL];
} nns_window;

/* Always three axes: a lower rank gets leading axes of one cell. */
typedef struct nns_window_axes {
    nns_window_axis at[NNS_MAX_SPATIAL];
} nns_window_axes;

static inline bool nns_window_is_pointwise(const nns_window_axis *axis)
{
    return axis->size == 1 && axis->stride == 1 && axis->output == axis->input;
}

/* A window of rank 0 takes its rank from the input. */
nns_window nns_window_for(const nns_window *window, const nns_shape *input);

/* Checks that the input is images with `rank` axes, none of them empty. */
nns_status nns_window_check_input(int rank, const nns_shape *input, nns_error *err);

/* Checks that, the window and its `sizes`. */
nns_status nns_window_check(const nns_window *window, const int64_t *sizes, const nns_shape *input,
                            nns_error *err);

/* Puts `total` cells of SAME padding at the two ends of an axis. */
void nns_window_share_padding(nns_padding padding, int64_t total, nns_window_axis *axis);

/* For a checked window. `output` counts the whole windows that fit, and is 0 if none does. */
nns_window_axes nns_window_place(const nns_window *window, const int64_t *sizes,
                                 const nns_shape *input);

/* Gives `output` its shape, or fails if an axis has no cells. */
nns_status nns_window_output(const nns_window_axes *axes, const nns_tensor *input, int64_t channels,
                             nns_tensor *output, nns_error *err);

#endif
