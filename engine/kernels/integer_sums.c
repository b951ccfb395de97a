#include "kernels/integer_sums.h"

#include "kernels/integer_map.h"

nns_sums_call nns_start_sums(const nns_integer_product *p, void *const *data)
{
    nns_sums_call call = {p, data, .x = {data[NNS_SUMS_X], NULL, p->x_dtype, p->x_zero}};
    call.x_bytes = p->x_dtype == NNS_INT16 ? 2 : 1;
    call.out_bytes = (int64_t)nns_dtype_size(p->output.dtype);
    call.x.end = call.x.data + p->x_extent * call.x_bytes;
    call.rescale = (nns_rescale){.scales = p->scales ? p->scales : data[NNS_SUMS_SCALES],
                                 .rule = p->rule,
                                 .output = p->output,
                                 .out = data[NNS_SUMS_OUTPUT],
                                 .out_stride = p->epilogue.row_strides[0]};
    if (p->x_zero_dtype)
        call.x.zero = nns_read_zero(data[NNS_SUMS_X_ZERO], p->x_zero_dtype);
    if (p->output_zero_dtype)
        call.rescale.output.zero = nns_read_zero(data[NNS_SUMS_OUTPUT_ZERO], p->output_zero_dtype);
    return call;
}

void nns_run_sums_epilogue(const nns_sums_call *call, nns_range rows, nns_range columns)
{
    const nns_integer_product *p = call->product;
    if (p->epilogue.chain.step_count)
        nns_epilogue_run_chain(p->kernels, &p->epilogue, call->data + NNS_SUMS_OUTPUT, rows,
                               columns);
}

/* Whole rows of the output are one run of pixels. */
void nns_finish_cells(const nns_sums_call *call, const nns_summed_cells *cells)
{
    const nns_integer_product *p = call->product;
    const nns_image_window *w = &p->window;
    const int64_t width = cells->xs.end - cells->xs.first, lanes = p->kernels->lanes;
    const int64_t lines = width == w->x.output ? cells->ys.end - cells->ys.first : 1;
    nns_rescale rescale = call->rescale;
    rescale.rows = lines * width;
    rescale.columns = cells->channels.end - cells->channels.first;
    rescale.parts = p->long_sums;
    rescale.scales += cells->channels.first * NNS_SCALE_VECTORS;
    rescale.sums = cells->sums;
    for (int64_t y = cells->ys.first; y < cells->ys.end; y += lines) {
        int64_t row = (cells->image * w->y.output + y) * w->x.output + cells->xs.first;
        rescale.out = call->rescale.out +
                      (row * rescale.out_stride + cells->channels.first) * call->out_bytes;
        p->kernels->integers.rescale(&rescale);
        nns_run_sums_epilogue(call, (nns_range){row, row + rescale.rows}, cells->channels);
        rescale.sums += rescale.rows * ((rescale.columns + lanes - 1) & -lanes);
    }
}
