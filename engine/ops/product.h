/* What the fast paths of the operators that come down to matrix products share. */
#ifndef NNS_OPS_PRODUCT_H
#define NNS_OPS_PRODUCT_H

#include "kernels/product.h"
#include "ops/select.h"

#define NNS_PRODUCT_OPERANDS (NNS_PRODUCT_OUTPUT + NNS_CHAIN_MAX_OPERANDS)

/* Exchanges an axis with the next. */
nns_view nns_swap_axes(const nns_view *view, int axis);

/* Repeats a stack of matrices over every batch axis. */
nns_view nns_over_batch(const nns_view *view, const nns_shape *batch);

/* Packs a stack of right-hand sides on every run. `packed` gets a row of floats for each batch. */
nns_status nns_select_packing(nns_selection *s, const nns_view *b, const nns_shape *batch,
                              nns_view *packed, nns_error *err);

/* Places the output and adds the kernel. `views` has a and the packed b, and room for the rest. */
nns_status nns_select_product(nns_selection *s, nns_product *product, nns_layout output_layout,
                              nns_view *views, nns_error *err);

/* The same for a product whose epilogue and output are already chosen. */
nns_status nns_select_product_kernel(nns_selection *s, nns_product *product, const nns_view *views,
                                     nns_error *err);

#endif
