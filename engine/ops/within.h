#ifndef NNS_OPS_WITHIN_H
#define NNS_OPS_WITHIN_H

#include "ir/operator.h"

/* (x, most?): the integers x themselves. A run fails if one is below the least, or above `most`. */
extern const nns_op_type nns_op_within;

typedef struct nns_within_attributes {
    const char *what; /* static: what the message calls an element */
    int64_t least;
} nns_within_attributes;

#endif
