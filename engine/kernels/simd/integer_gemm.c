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
INLINE int64_t run_row(const nns_integer_gemm *p, int64_t v, bool short_weights)
{
    const int64_t step = 2 * SHORTS << short_weights, panel_bytes = step * p->depth;
    const int16_t *a = p->a;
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

INLINE void run_panels(const nns_integer_gemm *p, int64_t first, bool short_weights)
{
    for (int64_t v = p->rows == 1 ? run_row(p, first, short_weights) : first; v < p->vectors;
         v += 2) {
        const char *panel = p->panels + (v * SHORTS * p->depth << short_weights);
        if (v + 1 < p->vectors)
            run_panel(p, panel, p->sums + v * LANES, 2, short_weights);
        else
            run_panel(p, panel, p->sums + v * LANES, 1, short_weights);
    }
}

APART void gemm_from(const nns_integer_gemm *p, int64_t vector)
{
    if (p->short_weights)
        run_panels(p, vector, true);
    else
        run_panels(p, vector, false);
}

static void gemm(const nns_integer_gemm *p)
{
    gemm_from(p, 0);
}

#ifdef HAS_CROSSED_PRODUCTS

/*
 * Winograd's inner product trades half the multiplications for additions, which more pipes take.
 * For two pairs a, b of a row and their weights u, v: (a + v) (b + u) = a u + b v + a b + u v. The
 * last two terms belong to the row alone and to the column alone, and are taken off at the start.
 */
#define CROSSED_ROWS 4

static void cross_rows(const nns_integer_gemm *p)
{
    for (int64_t first = 0; first < p->rows; first += LANES) {
        ivec terms[LANES];
        for (int64_t r = 0; r < LANES; r++) {
            const int16_t *row = p->a + nns_min(first + r, p->rows - 1) * p->a_stride;
            ivec sum = iv_splat(0);
            for (int64_t at = 0; at < p->depth; at += LANES) {
                ivec pairs = iv_load_up_to(row + 2 * at, NNS_INT32, p->depth - at);
                sum = iv_add_pair_products(sum, (svec)pairs, (svec)iv_odd_lanes_down(pairs));
            }
            terms[r] = sum;
        }
        iv_store(p->row_terms + first, iv_sum_each(terms));
    }
}

/* Gives the negative of each column's term. */
INLINE void widen_panel(const nns_integer_gemm *p, const char *panel, bool short_weights,
                        ivec *starts)
{
    ivec terms[2] = {0};
    int16_t *to = p->widened;
    for (int64_t pairs = p->depth; pairs; pairs -= 2) {
        svec weights[4];
        NNS_UNROLL
        for (int i = 0; i < 4; i++, panel += SHORTS << short_weights, to += SHORTS) {
            weights[i] = sv_load_as(panel, short_weights ? NNS_INT16 : NNS_INT8);
            iv_store(to, (ivec)weights[i]);
        }
        NNS_UNROLL
        for (int v = 0; v < 2; v++)
            terms[v] = iv_add_pair_products(terms[v], weights[v], weights[2 + v]);
    }
    starts[0] = -terms[0];
    starts[1] = -terms[1];
}

INLINE void cross_tile(const nns_integer_gemm *p, const ivec *starts, int32_t *out, int64_t row,
                       int rows)
{
    ivec sums[CROSSED_ROWS][2];
    const int16_t *a[CROSSED_ROWS], *weights = p->widened;
    NNS_UNROLL
    for (int r = 0; r < rows; r++) {
        a[r] = p->a + (row + r) * p->a_stride;
        sums[r][0] = starts[0] - p->row_terms[row + r];
        sums[r][1] = starts[1] - p->row_terms[row + r];
    }
    for (int64_t at = 0, end = 2 * p->depth; at < end; at += 4) {
        svec columns[4];
        NNS_UNROLL
        for (int i = 0; i < 4; i++, weights += SHORTS)
            columns[i] = (svec)iv_load(weights);
        NNS_UNROLL
        for (int r = 0; r < rows; r++) {
            svec x[] = {(svec)iv_splat_word(a[r] + at), (svec)iv_splat_word(a[r] + at + 2)};
            NNS_UNROLL
            for (int v = 0; v < 2; v++)
                sums[r][v] = iv_add_crossed_products(sums[r][v], x, columns[v], columns[2 + v]);
        }
    }
    const int64_t out_stride = p->vectors * LANES;
    NNS_UNROLL
    for (int i = 0; i < 2 * rows; i++)
        iv_store(out + (row + i / 2) * out_stride + i % 2 * LANES, sums[i / 2][i % 2]);
}

/* Nothing else would fetch the next panel under the arithmetic. */
APART void cross_panel(const nns_integer_gemm *p, const ivec *starts, int32_t *out, uintptr_t next)
{
    const int64_t lines = (2 * SHORTS * p->depth << p->short_weights) / 64;
    const int64_t share = nns_divide_up(lines, nns_max(p->rows / CROSSED_ROWS, 1));
    int64_t row = 0;
    for (; row + CROSSED_ROWS <= p->rows; row += CROSSED_ROWS) {
        for (int64_t i = 0; i < share; i++, next += 64)
            fetch_line(next);
        cross_tile(p, starts, out, row, CROSSED_ROWS);
    }
    for (; row < p->rows; row++)
        cross_tile(p, starts, out, row, 1);
}

static void crossed_gemm(const nns_integer_gemm *p)
{
    int64_t v = 0;
    for (; v + 2 <= p->vectors; v += 2) {
        const char *panel = p->panels + (v * SHORTS * p->depth << p->short_weights);
        ivec starts[2];
        if (p->short_weights)
            widen_panel(p, panel, true, starts);
        else
            widen_panel(p, panel, false, starts);
        cross_panel(p, starts, p->sums + v * LANES,
                    (uintptr_t)panel + (uintptr_t)(2 * SHORTS * p->depth << p->short_weights));
    }
    gemm_from(p, v);
}

#endif

void ISA_SYMBOL(nns_fill_integer_gemm)(nns_kernels *kernels)
{
    kernels->integers.gemm = gemm;
#ifdef HAS_CROSSED_PRODUCTS
    kernels->integers.cross_rows = cross_rows;
    kernels->integers.crossed_gemm = crossed_gemm;
#endif
}
