/* How values between an image's cells are made. */
#ifndef NNS_OPS_INTERPOLATION_H
#define NNS_OPS_INTERPOLATION_H

#include "ops/window.h"

/* Each one's number is how far it reaches, in cells. */
typedef enum nns_filter {
    NNS_FILTER_NEAREST,
    NNS_FILTER_LINEAR,
    NNS_FILTER_CUBIC,
} nns_filter;

/* The weight of a cell at some distance, for a filter that blends. `slope` is the cubic's at 1. */
double nns_filter_weight(nns_filter filter, double slope, double distance);

/* What stands outside an axis. */
typedef enum nns_border {
    NNS_BORDER_ZEROS,
    NNS_BORDER_EDGE,
    NNS_BORDER_MIRROR,         /* about the outer edges of the first and last cells */
    NNS_BORDER_MIRROR_CENTERS, /* about their centers */
} nns_border;

/* The cells that make one point, found once for all channels. */
typedef struct nns_stencil {
    int count;
    int64_t cells[1 << 2 * NNS_MAX_SPATIAL];
    double weights[1 << 2 * NNS_MAX_SPATIAL];
} nns_stencil;

/* For a point that has a coordinate on each axis of `images` after batch and channels. */
void nns_stencil_place(nns_stencil *stencil, const nns_shape *images, const float *point,
                       nns_filter filter, nns_border border);

/* The value at that point, in the plane that starts at element `plane`. */
double nns_stencil_apply(const nns_stencil *stencil, const nns_tensor *x, int64_t plane);

#endif
