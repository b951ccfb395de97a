#include "kernels/integer_patch.h"

#include "kernels/tiles.h"

static bool suits_patches(const nns_integer_product *p)
{
    const nns_window_axis *y = &p->window.y, *x = &p->window.x;
    return p->windowed && p->packing == NNS_IN_QUADS && !p->kernels->integers.quads_saturate &&
           !p->short_weights && x->dilation == 1 && x->size * p->window.channels % 4 == 0 &&
           y->stride <= y->size && x->stride <= x->size && y->dilation <= y->output &&
           y->size * x->size > y->stride * x->stride && y->output * x->output > 1 &&
           x->output <= NNS_MOST_PATCH_ROWS;
}

int64_t nns_integer_patch_rows(const nns_integer_product *p, int64_t room)
{
    if (!suits_patches(p))
        return 0;
    const nns_window_axis *y = &p->window.y, *x = &p->window.x;
    const int64_t held = room / (nns_cells_under(x, x->output) * p->window.channels);
    const int64_t whole_images = nns_min(held / nns_cells_under(y, y->output),
                                         NNS_MOST_PATCH_ROWS / (y->output * x->output));
    if (whole_images)
        return nns_min(whole_images, p->images) * y->output * x->output;

    /* A tile may end one image and start the next. */
    const int64_t spare = held - 2 * nns_window_reach(y);
    if (spare < 0)
        return 0;
    const int64_t most = nns_min(spare / y->stride + 1, NNS_MOST_PATCH_ROWS / x->output);
    int64_t grain = 1;
    while (grain * x->output % p->kernels->integers.quad_rows && 2 * grain <= most)
        grain *= 2;
    const int64_t lines = nns_even_part_in_grains(y->output, most, grain);
    return nns_min(lines, y->output) * x->output;
}

void nns_gather_integer_patch(const nns_kernels *kernels, const nns_gathering *rows,
                              int32_t *starts, nns_quad_gemm *gemm)
{
    const nns_image_window *w = rows->window;
    const int64_t width = nns_cells_under(&w->x, w->x.output), line = width * w->channels;
    gemm->starts = starts;
    gemm->runs = w->y.size;
    gemm->run_steps = w->x.size * w->channels / 4;
    gemm->run_stride = w->y.dilation * line;

    /* The lines of one image are gathered as a single large window. */
    nns_image_window all = *w;
    all.x.size = width;
    all.x.output = all.y.output = all.y.dilation = 1;
    nns_gathering patch = *rows;
    patch.window = &all;
    const int64_t end = rows->rows.end / w->x.output, step = w->x.stride * w->channels;
    for (int64_t at = rows->rows.first / w->x.output, filled = 0; at < end;) {
        int64_t image = at, y = nns_take_digit(&image, w->y.output);
        const int64_t lines = nns_min(end - at, w->y.output - y);
        all.y.size = nns_cells_under(&w->y, lines);
        all.y.pad_before = -nns_window_origin(&w->y, y);
        patch.rows = (nns_range){image, image + 1};
        patch.out = (char *)rows->out + filled;
        kernels->integers.gather(&patch);
        for (int64_t i = 0; i < lines; i++)
            for (int64_t x = 0, count = w->x.output; x < count; x++)
                *starts++ = (int32_t)(filled + i * w->y.stride * line + x * step);
        filled += all.y.size * line;
        at += lines;
    }
}
