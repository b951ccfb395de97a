#include "ops/product.h"

#include "ops/chain.h"

nns_view nns_swap_axes(const nns_view *view, int axis)
{
    nns_view swapped = *view;
    for (int i = 0; i < 2; i++) {
        swapped.shape.dims[axis + i] = view->shape.dims[axis + 1 - i];
        swapped.strides[axis + i] = view->strides[axis + 1 - i];
    }
    return swapped;
}

nns_view nns_over_batch(const nns_view *view, const nns_shape *batch)
{
    nns_shape shape = *batch;
    for (int i = view->shape.rank - 2; i < view->shape.rank; i++)
        shape.dims[shape.rank++] = view->shape.dims[i];
    return nns_view_broadcast(view, shape.rank - view->shape.rank, &shape);
}

nns_status nns_select_packing(nns_selection *s, const nns_view *b, const nns_shape *batch,
                              nns_view *packed, nns_error *err)
{
    int rank = b->shape.rank;
    nns_pack_problem problem = {
        .kernels = s->kernels,
        .source = {.taps = 1,
                   .channels = b->shape.dims[rank - 2],
                   .channel_stride = b->strides[rank - 2],
                   .columns = b->shape.dims[rank - 1],
                   .column_stride = b->strides[rank - 1]},
    };
    nns_view views[2] = {[1] = *b};
    nns_shape shape = b->shape;
    shape.dims[rank - 2] = 1;
    shape.dims[rank - 1] =
        nns_packed_floats(s->kernels, problem.source.channels, problem.source.columns);
    NNS_TRY(nns_select_temporary(s, &shape, &views[0], err));
    NNS_TRY(nns_select_batches(s, views, 2, rank - 2, NULL, &problem.batches, err));
    nns_kernel_choice choice = {
        .name = "pack",
        .implementation = nns_select_name(s, "f32_pack", err),
        NNS_KERNEL(nns_run_pack, problem),
        .operands = views,
        .operand_count = 2,
        .preparatory = true,
    };
    *packed = nns_over_batch(&views[0], batch);
    return nns_select_kernel(s, &choice, err);
}

nns_status nns_select_product(nns_selection *s, nns_product *product, nns_layout output_layout,
                              nns_view *views, nns_error *err)
{
    NNS_TRY(nns_select_epilogue(s, output_layout, NNS_IN_REGISTERS_RESIDUAL, &product->epilogue,
                                views + NNS_PRODUCT_OUTPUT, err));
    return nns_select_product_kernel(s, product, views, err);
}

static bool chain_reads(const nns_chain *chain, int operand)
{
    for (int i = 0; i < chain->step_count; i++)
        if (chain->steps[i].a == operand || chain->steps[i].b == operand)
            return true;
    return false;
}

/* The output may replace the residual if each element is written once, after its last reading. */
static nns_overwriting over_residual(const nns_product *p, const nns_view *views, int count)
{
    const int residual = NNS_PRODUCT_OUTPUT + p->epilogue.residual;
    nns_view in_place = views[NNS_PRODUCT_OUTPUT];
    in_place.storage = views[residual].storage;
    bool safe = p->epilogue.residual && p->kernels->own_gemm &&
                nns_gemm_block_depth(p->depth) == p->depth &&
                nns_view_same(&views[residual], &in_place) &&
                !chain_reads(&p->epilogue.chain, p->epilogue.residual);
    for (int i = 0; i < count; i++)
        safe &= i == residual || views[i].storage != in_place.storage;
    return (nns_overwriting){NNS_PRODUCT_OUTPUT, (unsigned)safe << residual};
}

static const char *implementation_of(const nns_selection *s, nns_product_reading reading,
                                     nns_error *err)
{
    if (reading == NNS_READS_PATCHES)
        return nns_select_name(s, "f32_igemm_patch", err);
    return reading == NNS_READS_WINDOWS ? s->kernels->indirect_gemm_name : s->kernels->gemm_name;
}

nns_status nns_select_product_kernel(nns_selection *s, nns_product *product, const nns_view *views,
                                     nns_error *err)
{
    nns_product_tile(product);
    const int count = NNS_PRODUCT_OUTPUT + product->epilogue.chain.operand_count;
    nns_kernel_choice choice = {
        .implementation = implementation_of(s, product->reading, err),
        NNS_KERNEL(nns_run_product, *product),
        .operands = views,
        .operand_count = count,
        .overwriting = over_residual(product, views, count),
    };
    return nns_select_kernel(s, &choice, err);
}
