#ifndef NNS_OPS_INTEGER_POOL_H
#define NNS_OPS_INTEGER_POOL_H

#include "ops/pool.h"

/* (x), of 8 or 16 bits: as nns_op_pool, rounded with halves away from zero, and then clamped. */
extern const nns_op_type nns_op_integer_pool;

typedef struct nns_integer_pool_attributes {
    nns_pool_attributes pool;
    int32_t low, high;
} nns_integer_pool_attributes;

#endif
