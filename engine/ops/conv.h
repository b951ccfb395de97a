#ifndef NNS_OPS_CONV_H
#define NNS_OPS_CONV_H

#include "ops/window.h"

/* (x, weights [outputs, inputs / groups, ...], bias [outputs]?) */
extern const nns_op_type nns_op_conv;

/* (x, weights [inputs, outputs / groups, ...], bias [outputs]?) */
extern const nns_op_type nns_op_conv_transpose;

typedef struct nns_conv_attributes {
    nns_window window;
    int64_t groups;
    /* Transposed only. Either one adds cells at the end of an axis; a size of 0 is not given. */
    int64_t output_padding[NNS_MAX_SPATIAL];
    int64_t output_size[NNS_MAX_SPATIAL];
    /* Transposed only. SAME padding is what leaves that size, or without one, input * stride. */
    bool pads_to_size;
} nns_conv_attributes;

#endif
