/* The integer matrix product in pairs, whose left side has been widened. */
#include "kernels/simd/integers.h"

#define SHORTS (2 * (int64_t)LANES)

INLINE void add_pair(ivec sums[][2], const int16_t *const *a, int64_t pair, const char *weights,
                     int rows, int vectors, bool short_weights)
{
    svec columns[2];
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        columns[v] = sv_load_as(weights + (v * SHORTS << short_weights),
                                short_weights ? NNS_INT16 : NNS_INT8);
    NNS_UNROLL
    for (int r = 0; r < rows; r++) {
        svec x = (svec)iv_splat_word(a[r] + 2 * pair);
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
    kernels->integers.gemm = gemm;
}
