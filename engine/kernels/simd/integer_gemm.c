/* The integer matrix product, and the widening of its left side. */
#include "kernels/simd/integers.h"

#define SHORTS (2 * (int64_t)LANES)

/* ---- Widening ---- */

INLINE svec load_widened(const char *from, nns_dtype dtype)
{
    return dtype == NNS_INT16 ? (svec)iv_load(from) : sv_load_bytes(from, dtype == NNS_INT8);
}

/* These two write whole vectors, so what lies after `out` must be written later. */
INLINE void widen_run(const nns_integer_source *source, nns_dtype dtype, const char *from,
                      int64_t count, int16_t *out)
{
    const int64_t bytes = bytes_of(dtype);
    const svec zero = (svec){0} + (int16_t)source->zero;
    int64_t readable = nns_min(count + SHORTS - 1, (source->end - from) >> (bytes - 1)), at = 0;
    for (; at + SHORTS <= readable; at += SHORTS)
        iv_store(out + at, (ivec)(load_widened(from + at * bytes, dtype) - zero));
    if (at < count) {
        char last[sizeof(vec)] = {0};
        copy_few(last, from + at * bytes, (count - at) * bytes);
        iv_store(out + at, (ivec)(load_widened(last, dtype) - zero));
    }
}

INLINE void clear_run(int64_t count, int16_t *out)
{
    for (int64_t at = 0; at < count; at += SHORTS) {
        ivec zero = iv_splat(0);
        V_KEEP_IN_REGISTER(zero); /* or the loop becomes a call to memset */
        iv_store(out + at, zero);
    }
}

/* One row of taps. `line` is NULL in the padding. */
INLINE void widen_taps(const nns_integer_source *source, nns_dtype dtype, const nns_image_window *w,
                       const char *line, int64_t left, int16_t *out)
{
    for (int64_t k = 0; k < w->x.size; k++, left += w->x.dilation, out += w->channels) {
        if (line && left >= 0 && left < w->x.input)
            widen_run(source, dtype, line + left * w->in_stride * bytes_of(dtype), w->channels,
                      out);
        else
            clear_run(w->channels, out);
    }
}

/* A window that lies on dense pixels, each of whose rows is one run that can be read past. */
INLINE void widen_inside(nns_dtype dtype, svec zero, const char *from, int64_t line_bytes,
                         int64_t lines, int64_t span, int16_t *out)
{
    for (int64_t k = 0; k < lines; k++, from += line_bytes, out += span) {
        int64_t at = 0;
        do
            iv_store(out + at, (ivec)(load_widened(from + at * bytes_of(dtype), dtype) - zero));
        while ((at += SHORTS) < span);
    }
}

INLINE void widen_windows(const nns_widening *p, nns_dtype dtype)
{
    const nns_image_window w = *p->window;
    const nns_integer_source source = p->source;
    const svec zero = (svec){0} + (int16_t)source.zero;
    const int64_t pixel = w.in_stride * bytes_of(dtype), line = w.x.input * pixel;
    const int64_t span = w.x.size * w.channels, out_stride = p->out_stride;
    const bool spans = w.x.size == 1 || (w.x.dilation == 1 && w.in_stride == w.channels);
    const int64_t read_bytes =
        (nns_window_reach(&w.y) - 1) * line + (span + SHORTS) * bytes_of(dtype);
    int16_t *out = p->out;
    for (int64_t row = p->rows.first; row < p->rows.end;) {
        int64_t x = row % w.x.output, count = nns_min(w.x.output - x, p->rows.end - row);
        int64_t top = nns_window_origin(&w.y, row / w.x.output % w.y.output);
        const char *image = source.data + row / w.x.output / w.y.output * w.y.input * line;
        bool inside = spans && top >= 0 && top + nns_window_reach(&w.y) <= w.y.input;
        int64_t left = nns_window_origin(&w.x, x), room = source.end - image - read_bytes;
        for (row += count; count; count--, left += w.x.stride, out += out_stride) {
            if (inside && left >= 0 && left + w.x.size <= w.x.input &&
                top * line + left * pixel <= room) {
                widen_inside(dtype, zero, image + top * line + left * pixel, line * w.y.dilation,
                             w.y.size, span, out);
                continue;
            }
            for (int64_t k = 0, y = top; k < w.y.size; k++, y += w.y.dilation)
                widen_taps(&source, dtype, &w, y >= 0 && y < w.y.input ? image + y * line : NULL,
                           left, out + k * span);
        }
    }
}

INLINE void widen_typed(const nns_widening *p, nns_dtype dtype)
{
    if (p->window) {
        widen_windows(p, dtype);
        return;
    }
    const nns_integer_source source = p->source;
    const int64_t rows = p->rows.end - p->rows.first, stride = p->stride * bytes_of(dtype);
    const bool dense = p->stride == p->length && p->out_stride == p->length;
    for (int64_t row = 0; row < (dense ? 1 : rows); row++)
        widen_run(&source, dtype, source.data + (p->rows.first + row) * stride,
                  dense ? rows * p->length : p->length, p->out + row * p->out_stride);
}

static void widen(const nns_widening *p)
{
    if (p->source.dtype == NNS_INT8)
        widen_typed(p, NNS_INT8);
    else if (p->source.dtype == NNS_UINT8)
        widen_typed(p, NNS_UINT8);
    else
        widen_typed(p, NNS_INT16);
}

/* ---- The product ---- */

INLINE void add_pair(ivec sums[][2], const int16_t *const *a, int64_t pair, const char *weights,
                     int rows, int vectors, bool short_weights)
{
    svec columns[2];
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        columns[v] = load_widened(weights + (v * SHORTS << short_weights),
                                  short_weights ? NNS_INT16 : NNS_INT8);
    NNS_UNROLL
    for (int r = 0; r < rows; r++) {
        int32_t both;
        memcpy(&both, a[r] + 2 * pair, sizeof both);
        svec x = (svec)iv_splat(both);
        NNS_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = iv_add_pair_products(sums[r][v], x, columns[v]);
    }
}

/* Runs register tiles of `rows` down one panel, while they fit. Returns the next row. */
INLINE int64_t run_tiles(const nns_integer_gemm *p, const char *panel, int32_t *out, int64_t row,
                         int rows, int vectors, bool short_weights)
{
    const int64_t step = vectors * SHORTS << short_weights, out_stride = p->vectors * LANES;
    const int64_t pairs = p->pairs.end - p->pairs.first, a_stride = p->a_stride, end = p->rows;
    const int16_t *first = p->a;
    panel += p->pairs.first * step;
    for (; row + rows <= end; row += rows) {
        ivec sums[INTEGER_GEMM_ROWS][2];
        const int16_t *a[INTEGER_GEMM_ROWS];
        NNS_UNROLL
        for (int r = 0; r < rows; r++) {
            a[r] = first + (row + r) * a_stride;
            sums[r][0] = sums[r][1] = iv_splat(0);
        }
        const char *weights = panel;
        int64_t pair = 0;
        /* A thin tile does too little in one step to hide the loop. */
        for (; rows <= 2 && pair + 4 <= pairs; pair += 4, weights += 4 * step) {
            NNS_UNROLL
            for (int i = 0; i < 4; i++)
                add_pair(sums, a, pair + i, weights + i * step, rows, vectors, short_weights);
        }
        for (; pair < pairs; pair++, weights += step)
            add_pair(sums, a, pair, weights, rows, vectors, short_weights);
        NNS_UNROLL
        for (int r = 0; r < rows; r++) {
            NNS_UNROLL
            for (int v = 0; v < vectors; v++)
                iv_store(out + (row + r) * out_stride + v * LANES, sums[r][v]);
        }
    }
    return row;
}

INLINE void run_panel(const nns_integer_gemm *p, const char *panel, int32_t *out, int vectors,
                      bool short_weights)
{
    int64_t row = run_tiles(p, panel, out, 0, INTEGER_GEMM_ROWS, vectors, short_weights);
    row = run_tiles(p, panel, out, row, 3, vectors, short_weights);
    row = run_tiles(p, panel, out, row, 2, vectors, short_weights);
    run_tiles(p, panel, out, row, 1, vectors, short_weights);
}

#define ROW_PANELS 4
#define ROW_VECTORS (2 * (int64_t)ROW_PANELS)

/* A single row takes several panels at once, which share its broadcasts. Returns the next vector.
 */
INLINE int64_t run_row(const nns_integer_gemm *p, bool short_weights)
{
    const int64_t step = 2 * SHORTS << short_weights, panel_bytes = step * p->depth;
    const int16_t *a = p->a;
    int64_t v = 0;
    for (; v + ROW_VECTORS <= p->vectors; v += ROW_VECTORS) {
        ivec sums[ROW_PANELS][2] = {0};
        const char *weights = p->panels + v / 2 * panel_bytes + p->pairs.first * step;
        for (int64_t pair = 0, end = p->pairs.end - p->pairs.first; pair < end;
             pair++, weights += step) {
            NNS_UNROLL
            for (int64_t i = 0; i < ROW_PANELS; i++)
                add_pair(&sums[i], &a, pair, weights + i * panel_bytes, 1, 2, short_weights);
        }
        NNS_UNROLL
        for (int64_t i = 0; i < ROW_VECTORS; i++)
            iv_store(p->sums + (v + i) * LANES, sums[i / 2][i % 2]);
    }
    return v;
}

INLINE void run_panels(const nns_integer_gemm *p, bool short_weights)
{
    for (int64_t v = p->rows == 1 ? run_row(p, short_weights) : 0; v < p->vectors; v += 2) {
        const char *panel = p->panels + (v * SHORTS * p->depth << short_weights);
        if (v + 1 < p->vectors)
            run_panel(p, panel, p->sums + v * LANES, 2, short_weights);
        else
            run_panel(p, panel, p->sums + v * LANES, 1, short_weights);
    }
}

static void gemm(const nns_integer_gemm *p)
{
    if (p->short_weights)
        run_panels(p, true);
    else
        run_panels(p, false);
}

void ISA_SYMBOL(nns_fill_integer_gemm)(nns_kernels *kernels)
{
    kernels->integers.widen = widen;
    kernels->integers.gemm = gemm;
}
