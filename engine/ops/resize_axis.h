/* What a resize does to each axis: how long it becomes, and where its cells lie in the input. */
#ifndef NNS_OPS_RESIZE_AXIS_H
#define NNS_OPS_RESIZE_AXIS_H

#include "ops/resize.h"

typedef struct nns_resize_axis {
    int64_t input, output;
    float scale, ratio;
    float region[2];
    bool changes;
} nns_resize_axis;

/* Fills one for each axis of the input. */
nns_status nns_resize_read_axes(const nns_call *call, nns_resize_axis *axes, nns_error *err);

/* Where an output cell lies in the input. It may be outside. */
double nns_resize_place(const nns_resize_attributes *attributes, const nns_resize_axis *axis,
                        int64_t cell);

int64_t nns_resize_nearest(const nns_resize_attributes *attributes, const nns_resize_axis *axis,
                           double place);

#endif
