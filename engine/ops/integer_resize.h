#ifndef NNS_OPS_INTEGER_RESIZE_H
#define NNS_OPS_INTEGER_RESIZE_H

#include "base/integer_resize.h"
#include "ir/operator.h"

/* (x [batch, channels, height, width], sizes [2]). The attributes are an nns_integer_resizing. */
extern const nns_op_type nns_op_integer_resize;

#endif
