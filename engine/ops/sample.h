/* Operators that read images [batch, channels, ...] at places which another tensor gives. */
#ifndef NNS_OPS_SAMPLE_H
#define NNS_OPS_SAMPLE_H

#include "ops/interpolation.h"

/* (x, grid [batch, ..., axes]): points from -1 to 1, with the last axis's coordinate first. */
extern const nns_op_type nns_op_grid_sample;

/* (matrices [batch, axes, axes + 1], shape of the images): such a grid, evenly spaced and mapped.
 */
extern const nns_op_type nns_op_affine_grid;

typedef struct nns_grid_attributes {
    bool aligns_corners; /* -1 and 1 are the centers of the outer cells, not their edges */
    nns_filter filter;   /* these two are for sampling */
    nns_pad_mode border;
} nns_grid_attributes;

/* (x, boxes [n, 4], images [n]) to [n, channels, height, width]. A box is x1, y1, x2, y2. */
extern const nns_op_type nns_op_region_pool;

typedef enum nns_region_pooling {
    NNS_REGION_MEAN_OF_SAMPLES,
    NNS_REGION_LARGEST_TERM, /* of any sample's weighted sum */
    NNS_REGION_LARGEST_CELL, /* with the box and its bins rounded to whole cells */
} nns_region_pooling;

typedef struct nns_region_pool_attributes {
    nns_region_pooling pooling;
    int64_t size[2];
    float scale;     /* from the boxes' units to cells */
    int64_t samples; /* along each side of a bin; 0 for one to a cell */
    bool half_pixel; /* cell 0 has its center at 0.5; else at 0, and a box spans a cell at least */
} nns_region_pool_attributes;

#endif
