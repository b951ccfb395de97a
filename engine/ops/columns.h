/*
 * Between images and columns [batch, channels * taps, places], which hold what lies under each tap
 * of a sliding window at each of its places.
 */
#ifndef NNS_OPS_COLUMNS_H
#define NNS_OPS_COLUMNS_H

#include "ops/window.h"

/* (columns, the image's size, the window's size), with an nns_window: overlaps add up. */
extern const nns_op_type nns_op_fold;

/*
 * (x, the window's size, offsets [batch, groups * taps * axes, ...], mask [batch, groups * taps,
 * ...]?): the columns of a window whose every tap is moved by an offset and scaled by the mask.
 */
extern const nns_op_type nns_op_deform;

typedef struct nns_deform_attributes {
    nns_window window;
    int64_t groups; /* of channels that share offsets */
} nns_deform_attributes;

#endif
