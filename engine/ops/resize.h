#ifndef NNS_OPS_RESIZE_H
#define NNS_OPS_RESIZE_H

#include "ir/operator.h"

/*
 * (x, sizes?, scales?), of the last `rank` axes. Sizes win over scales. One scale stands for all
 * axes, and gives size * scale cells, rounded down.
 */
extern const nns_op_type nns_op_resize;

/* Where output cell i lies in the input, with ratio = input / output. */
typedef enum nns_resize_mapping {
    NNS_RESIZE_ASYMMETRIC,    /* ratio i */
    NNS_RESIZE_HALF_PIXEL,    /* ratio (i + 0.5) - 0.5 */
    NNS_RESIZE_ALIGN_CORNERS, /* i (input - 1) / (output - 1) */
} nns_resize_mapping;

typedef struct nns_resize_attributes {
    int rank;
    bool linear; /* else the nearest cell */
    nns_resize_mapping mapping;
    bool rounds;              /* the nearest cell is found by rounding halves up, not by floor */
    bool ratio_from_scales;   /* ratio is 1 / scale, where scales give the size */
    bool single_cell_at_zero; /* an axis with one output cell has ratio 0 */
} nns_resize_attributes;

#endif
