#include "kernels/integer_sums.h"

#include "kernels/integer_map.h"

static nns_ending ending_of(const nns_integer_product *p)
{
    const nns_integer_output *output = &p->output;
    if (p->long_sums)
        return NNS_END_IN_SUMS;
    if (output->dtype == NNS_FP32)
        return NNS_END_IN_FP32;
    if (nns_dtype_size(output->dtype) > 1 || nns_dtype_size(p->output_zero_dtype) > 1 ||
        output->zero < INT8_MIN || output->zero > UINT8_MAX)
        return NNS_END_IN_SUMS;
    if (p->rule != NNS_RESCALE_TWICE)
        return NNS_END_ROUNDED;
    return !p->output_zero_dtype && output->low >= output->zero ? NNS_END_CLIPPED : NNS_END_TWICE;
}

static bool all_suit(const nns_integer_product *p, nns_ending ending)
{
    const int64_t lanes = p->kernels->lanes, vectors = p->groups * nns_divide_up(p->columns, lanes);
    bool suit = p->scales != NULL;
    for (int64_t i = 0; i < vectors && suit; i++)
        suit = nns_scales_suit(p->scales + i * NNS_SCALE_VECTORS * lanes, lanes, ending);
    return suit;
}

void nns_integer_choose_ending(nns_integer_product *p)
{
    p->ending = ending_of(p);
    p->has_outliers = p->ending > NNS_END_IN_FP32 && !all_suit(p, p->ending);
    if (p->has_outliers && p->ending == NNS_END_CLIPPED && all_suit(p, NNS_END_TWICE)) {
        p->ending = NNS_END_TWICE;
        p->has_outliers = false;
    }
}

/* Each field is set by itself: clearing the whole first would outlast a tiny layer's sums. */
void nns_start_sums(nns_sums_call *call, const nns_integer_product *p, void *const *data)
{
    call->product = p;
    call->data = data;
    call->x_bytes = p->x_dtype == NNS_INT16 ? 2 : 1;
    call->out_bytes = (int64_t)nns_dtype_size(p->output.dtype);
    const char *x = data[NNS_SUMS_X];
    call->x = (nns_integer_source){x, x + p->x_extent * call->x_bytes, p->x_dtype, p->x_zero};
    call->scales = p->scales ? p->scales : data[NNS_SUMS_SCALES];
    call->output = p->output;
    if (p->x_zero_dtype)
        call->x.zero = nns_read_zero(data[NNS_SUMS_X_ZERO], p->x_zero_dtype);
    if (p->output_zero_dtype)
        call->output.zero = nns_read_zero(data[NNS_SUMS_OUTPUT_ZERO], p->output_zero_dtype);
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
    int32_t *sums = cells->sums;
    for (int64_t y = cells->ys.first; y < cells->ys.end; y += lines) {
        int64_t row = (cells->image * w->y.output + y) * w->x.output + cells->xs.first;
        nns_range rows = {row, row + lines * width};
        nns_rescale rescale =
            nns_rescale_of(call, rows, cells->channels, cells->channels.first, sums);
        p->kernels->integers.rescale(&rescale);
        nns_run_sums_epilogue(call, rows, cells->channels);
        sums += rescale.rows * ((rescale.columns + lanes - 1) & -lanes);
    }
}
