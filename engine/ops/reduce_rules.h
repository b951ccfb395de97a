/* What the reductions of floats and of quantized tensors share. Axes are a bit for each. */
#ifndef NNS_OPS_REDUCE_RULES_H
#define NNS_OPS_REDUCE_RULES_H

#include "kernels/reduce.h"
#include "ops/select.h"

void nns_drop_axes(nns_shape *shape, unsigned axes, bool keep_dims);

/*
 * Selects the output and the input, and sets the terms and the grid. If no kernel can read these
 * axes, it selects the reference instead, and sets no terms.
 */
nns_status nns_select_terms(nns_selection *s, unsigned axes, nns_reduce_problem *problem,
                            nns_view *views, nns_error *err);

#endif
