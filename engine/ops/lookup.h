#ifndef NNS_OPS_LOOKUP_H
#define NNS_OPS_LOOKUP_H

#include "ir/operator.h"

/* (x, table): x has 8 or 16 bits, and the table an entry for each of its values, from the least. */
extern const nns_op_type nns_op_lookup;

#endif
