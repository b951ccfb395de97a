#ifndef NNS_OPS_DETERMINANT_H
#define NNS_OPS_DETERMINANT_H

#include "ir/operator.h"

/* (x [..., n, n]) to (determinants [...], work space) */
extern const nns_op_type nns_op_determinant;

#endif
