#ifndef NNS_OPS_ROUTED_MATMUL_H
#define NNS_OPS_ROUTED_MATMUL_H

#include "ir/operator.h"

/*
 * (x [rows, depth], matrices [n, depth, columns], routes [rows, choices]) to [rows, choices,
 * columns]: each row times the matrices that its routes name.
 */
extern const nns_op_type nns_op_routed_matmul;

#endif
