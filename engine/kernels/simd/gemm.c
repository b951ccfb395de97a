/*
 * The matrix product on packed panels. Every element is summed in the same order, whatever tile it
 * falls in, so its bits depend on neither the tiling nor the rows beside it.
 */
#include "kernels/simd/vector.h"

#ifdef GEMM_TILE_NAME

#define PANEL_COLUMNS (2 * LANES)
#define WIDEST_PANEL (3 * LANES)
#define MAX_SUMS 32

/* A single row has too few sums in one panel to hide the FMA's latency. */
#define PANELS_PER_SINGLE_ROW 4

/*
 * A longer sum is made of parts of this many terms. Taken in one go, its rounding errors are three
 * times as large in a transformer, which can magnify them a thousandfold.
 */
#define PART_DEPTH 128

/* Constant wherever it is passed. The tile spans `panels` panels of `panel_vectors` each. */
typedef struct tile_shape {
    int rows, panel_vectors, panels;
    bool indirect, in_parts;
} tile_shape;

/* An integer, since it may run past the end of what it points into. */
typedef struct prefetcher {
    uintptr_t address, step;
} prefetcher;

INLINE const float *weights_at(const nns_gemm *g, tile_shape shape, const float *b, int vector)
{
    int64_t panel_floats = (g->depth + 1) * shape.panel_vectors * LANES;
    return b + vector / shape.panel_vectors * panel_floats + vector % shape.panel_vectors * LANES;
}

INLINE void accumulate(const nns_gemm *g, tile_shape shape, const float *const *a, nns_range terms,
                       const float *b, vec *sums, prefetcher *ahead)
{
    const int vectors = shape.panel_vectors * shape.panels;
    for (int64_t k = terms.first; k < terms.end; k++, b += shape.panel_vectors * LANES) {
        if (shape.panels == 1) {
            __builtin_prefetch((const void *)ahead->address, 0, 2);
            ahead->address += ahead->step;
        }
        vec weights[MAX_SUMS];
        NNS_UNROLL
        for (int v = 0; v < vectors; v++)
            weights[v] = v_load(weights_at(g, shape, b, v));
        NNS_UNROLL
        for (int r = 0; r < shape.rows; r++) {
            vec x = v_splat(a[r][k]);
            NNS_UNROLL
            for (int v = 0; v < vectors; v++)
                sums[r * vectors + v] = v_fma(x, weights[v], sums[r * vectors + v]);
        }
    }
}

/* The totals are volatile to keep them in memory: the sums need every register. */
INLINE void end_part(int count, vec *sums, volatile vec *totals)
{
    NNS_UNROLL
    for (int i = 0; i < count; i++) {
        totals[i] += sums[i];
        sums[i] = v_splat(-0.0F);
    }
}

/* `last` is the number of columns in the tile's last vector. */
INLINE void finish(const nns_gemm *g, tile_shape shape, int64_t row, int64_t column, int64_t last,
                   vec *sums)
{
    const int vectors = shape.panel_vectors * shape.panels;
    if (g->residual) {
        const float *residual = g->residual + row * g->residual_stride + column;
        NNS_UNROLL
        for (int r = 0; r < shape.rows; r++, residual += g->residual_stride) {
            NNS_UNROLL
            for (int v = 0; v < vectors; v++)
                sums[r * vectors + v] +=
                    v_load_up_to(residual + v * LANES, v == vectors - 1 ? last : LANES);
        }
    }
    v_activate(sums, shape.rows * vectors, &g->activation);
    int64_t c_stride = g->c_stride;
    float *c = g->c + row * c_stride + column;
    NNS_UNROLL
    for (int r = 0; r < shape.rows; r++) {
        NNS_UNROLL
        for (int v = 0; v < vectors; v++)
            v_store_up_to(c + r * c_stride + v * LANES, sums[r * vectors + v],
                          v == vectors - 1 ? last : LANES);
    }
}

INLINE void tile(const nns_gemm *g, tile_shape shape, int64_t row, int64_t column,
                 int64_t run_length, prefetcher *ahead)
{
    const int vectors = shape.panel_vectors * shape.panels;
    const float *b = g->panels + column * (g->depth + 1);
    vec sums[MAX_SUMS];
    NNS_UNROLL
    for (int v = 0; v < vectors; v++) {
        vec bias = g->skip_bias ? v_zero() : v_load(weights_at(g, shape, b, v));
        NNS_UNROLL
        for (int r = 0; r < shape.rows; r++)
            sums[r * vectors + v] = bias;
    }
    b += shape.panel_vectors * LANES;

    const int total_count = shape.in_parts ? shape.rows * vectors : 0;
    volatile vec totals[MAX_SUMS];
    NNS_UNROLL
    for (int i = 0; i < total_count; i++)
        totals[i] = v_splat(-0.0F);
    int64_t room = PART_DEPTH;
    for (int64_t run = 0; run < (shape.indirect ? g->run_count : 1); run++) {
        const float *a[MAX_SUMS];
        NNS_UNROLL
        for (int r = 0; r < shape.rows; r++)
            a[r] = shape.indirect ? g->runs[(row + r) * g->run_count + run]
                                  : g->a + (row + r) * g->a_stride;
        for (int64_t k = 0, count; k < run_length; k += count) {
            count = shape.in_parts ? nns_min(run_length - k, room) : run_length;
            accumulate(g, shape, a, (nns_range){k, k + count}, b, sums, ahead);
            b += count * shape.panel_vectors * LANES;
            room -= count;
            if (shape.in_parts && room == 0) {
                end_part(total_count, sums, totals);
                room = PART_DEPTH;
            }
        }
    }
    NNS_UNROLL
    for (int i = 0; i < total_count; i++)
        sums[i] += totals[i];

    int64_t last = g->columns - column - (vectors - 1) * LANES;
    if (last >= LANES)
        finish(g, shape, row, column, LANES, sums);
    else
        finish(g, shape, row, column, last, sums);
}

INLINE void panel(const nns_gemm *g, int64_t column, int height, int vectors, bool indirect,
                  bool in_parts, prefetcher *shared)
{
    prefetcher ahead = *shared;
    int64_t run_length = indirect ? g->depth / g->run_count : g->depth;
    int64_t row = 0;
    for (; row + height <= g->rows; row += height)
        tile(g, (tile_shape){height, vectors, 1, indirect, in_parts}, row, column, run_length,
             &ahead);
    if (height > 4 && row + 4 <= g->rows) {
        tile(g, (tile_shape){4, vectors, 1, indirect, in_parts}, row, column, run_length, &ahead);
        row += 4;
    }
    if (row + 2 <= g->rows) {
        tile(g, (tile_shape){2, vectors, 1, indirect, in_parts}, row, column, run_length, &ahead);
        row += 2;
    }
    if (row < g->rows)
        tile(g, (tile_shape){1, vectors, 1, indirect, in_parts}, row, column, run_length, &ahead);
    *shared = ahead;
}

/* A function each, so that one tile's registers are allocated without regard to the others'. */
#define PANEL_FUNCTION(name, height, vectors, indirect)                                            \
    static void name(const nns_gemm *g, int64_t column, prefetcher *ahead)                         \
    {                                                                                              \
        if (g->depth > PART_DEPTH)                                                                 \
            panel(g, column, height, vectors, indirect, true, ahead);                              \
        else                                                                                       \
            panel(g, column, height, vectors, indirect, false, ahead);                             \
    }

PANEL_FUNCTION(direct_1, GEMM_ROWS_1, 1, false)
PANEL_FUNCTION(direct_2, GEMM_ROWS_2, 2, false)
PANEL_FUNCTION(direct_3, GEMM_ROWS_3, 3, false)
PANEL_FUNCTION(indirect_1, GEMM_ROWS_1, 1, true)
PANEL_FUNCTION(indirect_2, GEMM_ROWS_2, 2, true)
PANEL_FUNCTION(indirect_3, GEMM_ROWS_3, 3, true)

static void gemm(const nns_gemm *g)
{
    static void (*const panels[2][3])(const nns_gemm *, int64_t, prefetcher *) = {
        {direct_1, direct_2, direct_3},
        {indirect_1, indirect_2, indirect_3},
    };
    prefetcher ahead = {(uintptr_t)g->panels, 0};
    if (g->ahead) {
        /* One fetch in each pass of a tile's inner loop. */
        int64_t steps = g->depth * nns_divide_up(g->rows * g->columns, GEMM_ROWS_2 * PANEL_COLUMNS);
        int64_t bytes = nns_divide_up(g->ahead_floats * (int64_t)sizeof(float), steps);
        ahead = (prefetcher){(uintptr_t)g->ahead, (uintptr_t)nns_min(bytes, NNS_ALIGNMENT)};
    }
    int64_t column = 0;
    if (g->rows == 1 && !g->runs) {
        const int64_t span = PANELS_PER_SINGLE_ROW * PANEL_COLUMNS;
        for (; g->columns - column == span || g->columns - column > span + LANES; column += span)
            tile(g, (tile_shape){1, 2, PANELS_PER_SINGLE_ROW, false, true}, 0, column, g->depth,
                 &ahead);
    }
    while (column < g->columns) {
        int64_t left = g->columns - column;
        int64_t vectors = left > WIDEST_PANEL ? 2 : nns_divide_up(left, LANES);
        panels[g->runs != NULL][vectors - 1](g, column, &ahead);
        column += vectors * LANES;
    }
}

void ISA_SYMBOL(nns_fill_gemm)(nns_kernels *kernels)
{
    kernels->panel_columns = PANEL_COLUMNS;
    kernels->widest_panel = WIDEST_PANEL;
    kernels->tile_rows = GEMM_ROWS_MULTIPLE;
    kernels->gemm_name = "f32_gemm_" GEMM_TILE_NAME "_" ISA_NAME;
    kernels->indirect_gemm_name = "f32_igemm_" GEMM_TILE_NAME "_" ISA_NAME;
    kernels->gemm = gemm;
}

#else

/* A set with no register tiles of its own leaves the product to OpenBLAS. */
void ISA_SYMBOL(nns_fill_gemm)(nns_kernels *kernels)
{
    (void)kernels;
}

#endif
