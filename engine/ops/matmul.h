#ifndef NNS_OPS_MATMUL_H
#define NNS_OPS_MATMUL_H

#include "ir/operator.h"

/* (a, b, bias [columns]?), as NumPy's matmul: batch axes broadcast, and vectors are accepted. */
extern const nns_op_type nns_op_matmul;

typedef struct nns_matmul_attributes {
    bool transpose_a, transpose_b; /* of the last two axes; a vector stays as it is */
    int64_t flatten_a_from;        /* if positive, a's axes from this one on count as one */
} nns_matmul_attributes;

#endif
