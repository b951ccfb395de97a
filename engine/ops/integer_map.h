/* The fast path of the elementwise operators on quantized tensors. */
#ifndef NNS_OPS_INTEGER_MAP_H
#define NNS_OPS_INTEGER_MAP_H

#include "kernels/integer_map.h"
#include "ops/select.h"

/* `problem` has its map, and what it says of the scale. */
nns_status nns_select_integer_map(nns_selection *s, nns_integer_map_problem *problem,
                                  nns_error *err);

#endif
