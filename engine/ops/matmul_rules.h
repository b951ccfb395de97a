/* What the float and the integer matrix product share. */
#ifndef NNS_OPS_MATMUL_RULES_H
#define NNS_OPS_MATMUL_RULES_H

#include "ops/matmul.h"
#include "ops/select.h"

/* Both operands as stacks of matrices, before any transposing. */
typedef struct nns_matrices {
    nns_shape a, b;
    bool transpose_a, transpose_b;
    nns_shape batch;
    int64_t rows, depth, columns;
} nns_matrices;

nns_status nns_matmul_read(const nns_call *call, nns_matrices *o, nns_error *err);

/* An input as the stack of matrices that is multiplied. */
nns_status nns_select_matrices(nns_selection *s, int input, const nns_shape *shape, bool transposed,
                               nns_view *view, nns_error *err);

#endif
