#ifndef NNS_OPS_CUMULATE_H
#define NNS_OPS_CUMULATE_H

#include "ir/operator.h"

/* (x, axis): the running total along the axis. */
extern const nns_op_type nns_op_cumulate;

typedef enum nns_cumulation {
    NNS_CUMULATE_SUM,
    NNS_CUMULATE_PRODUCT,
    NNS_CUMULATE_LOG_SUM_EXP,
} nns_cumulation;

typedef struct nns_cumulate_attributes {
    nns_cumulation cumulation;
    bool exclusive; /* an element is not part of its own total */
    bool reverse;
} nns_cumulate_attributes;

#endif
