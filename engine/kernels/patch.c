#include "kernels/patch.h"

#include "kernels/tiles.h"

#include <stdalign.h>
#include <string.h>

/* Half of a first-level cache. */
#define PATCH_FLOATS 4096
#define MOST_CELLS 192
#define MOST_TERMS 512

/* Past this, a pointer to each row of taps costs less than the copy. */
#define LONGEST_RUN 40

static bool is_compact(const nns_window_axis *axis)
{
    return axis->dilation == 1 && axis->stride <= axis->size && axis->size <= MOST_TERMS;
}

bool nns_patch_suits(const nns_image_window *w)
{
    return is_compact(&w->y) && is_compact(&w->x) && w->x.size * w->channels <= LONGEST_RUN &&
           w->y.size * w->x.size * w->channels <= MOST_TERMS &&
           w->y.size * nns_cells_under(&w->x, 4 * NNS_GEMM_ROW_GRAIN) * w->channels <= PATCH_FLOATS;
}

nns_patch nns_patch_for(const nns_image_window *w, bool channels_first)
{
    const int64_t cells = PATCH_FLOATS / w->channels;
    nns_patch patch = {.planes = channels_first ? w->channels : 1,
                       .cell_floats = channels_first ? 1 : w->channels,
                       .down = 1,
                       .across = nns_min(nns_outputs_within(&w->x, cells / w->y.size), MOST_CELLS)};
    if (patch.across == w->x.output) {
        patch.down =
            nns_min(nns_outputs_within(&w->y, cells / nns_cells_under(&w->x, patch.across)),
                    MOST_CELLS / patch.across);
    } else {
        patch.across = nns_even_part_in_grains(w->x.output, patch.across, NNS_GEMM_ROW_GRAIN);
    }
    return patch;
}

typedef struct cutter {
    const nns_patch *patch;
    const nns_image_window *window;
    int64_t line_floats, plane_floats; /* in the patch */
    alignas(NNS_ALIGNMENT) float floats[PATCH_FLOATS];
    const float *cells[MOST_CELLS];
    int32_t offsets[MOST_TERMS];
} cutter;

/* In the order of the packed weights. */
static void list_offsets(cutter *c)
{
    const nns_image_window *w = c->window;
    const int64_t channel_step = c->patch->planes > 1 ? c->plane_floats : 1;
    int32_t *offset = c->offsets;
    for (int64_t y = 0; y < w->y.size; y++)
        for (int64_t x = 0; x < w->x.size; x++)
            for (int64_t channel = 0; channel < w->channels; channel++)
                *offset++ = (int32_t)(y * c->line_floats + x * c->patch->cell_floats +
                                      channel * channel_step);
}

static void cut(cutter *c, const float *image, nns_range ys, nns_range xs)
{
    const nns_image_window *w = c->window;
    const int64_t cell = c->patch->cell_floats, in_line = w->x.input * cell;
    const int64_t top = nns_window_origin(&w->y, ys.first),
                  height = nns_cells_under(&w->y, ys.end - ys.first);
    const int64_t left = nns_window_origin(&w->x, xs.first),
                  width = nns_cells_under(&w->x, xs.end - xs.first);
    const nns_range across = nns_range_inside(left, 1, width, w->x.input);
    for (int64_t plane = 0; plane < c->patch->planes; plane++, image += w->y.input * in_line) {
        float *line = c->floats + plane * c->plane_floats;
        for (int64_t y = top; y < top + height; y++, line += c->line_floats) {
            nns_range inside = y >= 0 && y < w->y.input ? across : (nns_range){0, 0};
            if (inside.first)
                memset(line, 0, (size_t)(inside.first * cell) * sizeof *line);
            if (inside.first < inside.end)
                memcpy(line + inside.first * cell,
                       image + y * in_line + (left + inside.first) * cell,
                       (size_t)((inside.end - inside.first) * cell) * sizeof *line);
            if (inside.end < width)
                memset(line + inside.end * cell, 0,
                       (size_t)((width - inside.end) * cell) * sizeof *line);
        }
    }
    const int64_t step = w->x.stride * cell;
    const float **next = c->cells;
    for (int64_t y = 0; y < ys.end - ys.first; y++) {
        const float *line = c->floats + y * w->y.stride * c->line_floats;
        for (int64_t x = 0; x < xs.end - xs.first; x++)
            *next++ = line + x * step;
    }
}

void nns_patch_multiply(const nns_kernels *kernels, const nns_patch *patch,
                        const nns_image_window *w, int64_t row, const nns_gemm *gemm)
{
    cutter c;
    c.patch = patch;
    c.window = w;
    c.line_floats = nns_cells_under(&w->x, patch->across) * patch->cell_floats;
    c.plane_floats = nns_cells_under(&w->y, patch->down) * c.line_floats;
    list_offsets(&c);

    nns_gemm part = *gemm;
    part.runs = c.cells;
    part.run_count = 1;
    part.offsets = c.offsets;
    for (int64_t done = 0; done < gemm->rows; done += part.rows) {
        int64_t image = row + done, left = gemm->rows - done;
        int64_t x = nns_take_digit(&image, w->x.output), y = nns_take_digit(&image, w->y.output);
        int64_t across = nns_min(nns_min(patch->across, w->x.output - x), left);
        int64_t down = across < w->x.output
                           ? 1
                           : nns_min(nns_min(patch->down, w->y.output - y), left / across);
        cut(&c, gemm->a + image * w->channels * w->y.input * w->x.input, (nns_range){y, y + down},
            (nns_range){x, x + across});
        part.rows = down * across;
        part.c = gemm->c + done * gemm->c_stride;
        part.residual = gemm->residual ? gemm->residual + done * gemm->residual_stride : NULL;
        kernels->gemm(&part);
    }
}
