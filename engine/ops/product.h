/* The last step in selecting any operator that comes down to a matrix product. */
#ifndef NNS_OPS_PRODUCT_H
#define NNS_OPS_PRODUCT_H

#include "kernels/product.h"
#include "ops/select.h"

#define NNS_PRODUCT_OPERANDS (NNS_PRODUCT_OUTPUT + NNS_CHAIN_MAX_OPERANDS)

/* Places the output and adds the kernel. `views` has a and the packed b, and room for the rest. */
nns_status nns_select_product(nns_selection *s, nns_product *product, nns_layout output_layout,
                              nns_view *views, nns_error *err);

/* The same for a product whose epilogue and output are already chosen. */
nns_status nns_select_product_kernel(nns_selection *s, nns_product *product, const nns_view *views,
                                     nns_error *err);

#endif
