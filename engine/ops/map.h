/* The fast path of the elementwise operators that are not all on floats. */
#ifndef NNS_OPS_MAP_H
#define NNS_OPS_MAP_H

#include "ops/select.h"

/* `function` comes from the kernel table. Where that has none, the reference is selected. */
nns_status nns_select_map(nns_selection *s, nns_map_function *function, nns_error *err);

#endif
