/* How values between an image's cells are made. */
#ifndef NNS_OPS_INTERPOLATION_H
#define NNS_OPS_INTERPOLATION_H

#include "ops/gather.h"
#include "ops/window.h"

/* Each one's number is how far it reaches, in cells. */
typedef enum nns_filter {
    NNS_FILTER_NEAREST,
    NNS_FILTER_LINEAR,
    NNS_FILTER_CUBIC,
} nns_filter;

/* The weight of a cell at some distance, for a filter that blends. `slope` is the cubic's at 1. */
double nns_filter_weight(nns_filter filter, double slope, double distance);

/* The cells that make one point, found once for all channels. */
typedef struct nns_stencil {
    int count;
    int64_t cells[1 << 2 * NNS_MAX_SPATIAL];
    double weights[1 << 2 * NNS_MAX_SPATIAL];
} nns_stencil;

/* For a point that has a coordinate on each axis of `images` after batch and channels. Constant
 * padding is 0. */
void nns_stencil_place(nns_stencil *stencil, const nns_shape *images, const float *point,
                       nns_filter filter, nns_pad_mode border);

/* The value at that point, in the plane that starts at element `plane`. */
double nns_stencil_apply(const nns_stencil *stencil, const nns_tensor *x, int64_t plane);

#endif
