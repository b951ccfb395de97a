/* Proves that the items of a batch do not touch each other, so that they can be run apart. */
#ifndef NNS_PASSES_ITEMS_H
#define NNS_PASSES_ITEMS_H

#include "ir/shapes.h"

/*
 * `whole` has been inferred to the graph's end. `part` is only started, and has the same inputs,
 * but for some that are cut into `parts` along their first axis. Finds whether each wanted value is
 * that of the parts, joined along its first axis. In doubt, it is not.
 */
nns_status nns_prove_items_apart(const nns_shapes *whole, nns_shapes *part, int64_t parts,
                                 const int *wanted, size_t wanted_count, bool *apart,
                                 nns_error *err);

#endif
