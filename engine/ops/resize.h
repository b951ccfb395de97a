#ifndef NNS_OPS_RESIZE_H
#define NNS_OPS_RESIZE_H

#include "ops/interpolation.h"

/*
 * (x, sizes?, scales?, axes?, region?). An empty operand counts as omitted, and sizes win over
 * scales. A scale gives size * scale cells, rounded down. The region holds each axis's start, then
 * each one's end, as shares of the way from its first cell to its last.
 */
extern const nns_op_type nns_op_resize;

/* Where output cell i lies in the input, with ratio = input / output. */
typedef enum nns_resize_mapping {
    NNS_RESIZE_ASYMMETRIC,    /* ratio i */
    NNS_RESIZE_HALF_PIXEL,    /* ratio (i + 0.5) - 0.5 */
    NNS_RESIZE_ALIGN_CORNERS, /* i (input - 1) / (output - 1) */
    NNS_RESIZE_SHIFTED,       /* ratio (i + 0.5) */
    NNS_RESIZE_CENTERED,      /* as half pixel, but what rounding cut off is cut from both ends */
    NNS_RESIZE_REGION,        /* as align corners, within the region */
} nns_resize_mapping;

/* The runtimes work in single precision, each in its way, and the nearest cell depends on that. */
typedef enum nns_resize_ratio {
    NNS_RESIZE_RATIO_OF_SIZES,
    NNS_RESIZE_RATIO_OF_SCALE, /* 1 / scale, where scales give the size */
    NNS_RESIZE_DIVIDE,         /* no ratio is made: places are divided by the scale */
} nns_resize_ratio;

typedef enum nns_resize_rounding {
    NNS_RESIZE_FLOOR,
    NNS_RESIZE_HALF_UP,
    NNS_RESIZE_HALF_DOWN,
    NNS_RESIZE_CEIL,
    NNS_RESIZE_CEIL_TO_SHRINK, /* and floor to grow */
} nns_resize_rounding;

/* How the result meets the sizes. The last two give every axis one scale. */
typedef enum nns_resize_fit {
    NNS_RESIZE_STRETCH,
    NNS_RESIZE_WITHIN,
    NNS_RESIZE_COVER,
} nns_resize_fit;

typedef struct nns_resize_attributes {
    /* If positive, the last `rank` axes change, and one scale may stand for all. Else `axes` do. */
    int rank;
    nns_filter filter;
    nns_resize_mapping mapping;
    nns_resize_ratio ratio;
    nns_resize_rounding rounding; /* to the nearest cell */
    nns_resize_fit fit;
    bool single_cell_at_zero; /* where an axis has one output cell */
    bool antialias;           /* the filter widens as an axis shrinks */
    bool excludes_outside;    /* else the edge's cells stand for those beyond */
    double cubic_slope;
    double outside; /* the value where the region leaves the input */
} nns_resize_attributes;

#endif
