#include "ops/product.h"

#include "ops/chain.h"

nns_status nns_select_product(nns_selection *s, nns_product *product, nns_layout output_layout,
                              nns_view *views, nns_error *err)
{
    NNS_TRY(nns_select_epilogue(s, output_layout, NNS_IN_REGISTERS_RESIDUAL, &product->epilogue,
                                views + NNS_PRODUCT_OUTPUT, err));
    return nns_select_product_kernel(s, product, views, err);
}

nns_status nns_select_product_kernel(nns_selection *s, nns_product *product, const nns_view *views,
                                     nns_error *err)
{
    nns_product_tile(product);
    nns_kernel_choice choice = {
        .implementation =
            product->windowed ? s->kernels->indirect_gemm_name : s->kernels->gemm_name,
        NNS_KERNEL(nns_run_product, *product),
        .operands = views,
        .operand_count = NNS_PRODUCT_OUTPUT + product->epilogue.chain.operand_count,
    };
    return nns_select_kernel(s, &choice, err);
}
