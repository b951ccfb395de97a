/* The weights with which Pillow resizes one axis. */
#ifndef NNS_OPS_IMAGE_FILTERS_H
#define NNS_OPS_IMAGE_FILTERS_H

#include "kernels/resample.h"
#include "ops/images.h"

/* A window for each of the outputs, in `region`. NULL fills `err`. */
const nns_resample_window *nns_filter_windows(nns_image_filter filter, int64_t inputs,
                                              int64_t outputs, nns_region *region, nns_error *err);

/* The weight of the window's input `index`, counted from its first, in NNS_WEIGHT_BITS. */
static inline int32_t nns_window_weight(const nns_resample_window *window, int64_t index)
{
    const nns_weight_pair *pair = &window->weights[index / 2];
    return pair->high[index % 2] * (1 << NNS_LOW_WEIGHT_BITS) + pair->low[index % 2];
}

#endif
