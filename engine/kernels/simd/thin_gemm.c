/*
 * A product with too few columns to fill a vector, such as a detector's head. The vectors run along
 * the depth instead, and one transposition sums those of several rows.
 */
#include "kernels/simd/thin_gemm.h"

#define MOST_WEIGHTS 4096

/* With fewer terms for each column, the transposition costs more than the empty lanes would. */
#define LEAST_TERMS 12

/* Lane r gets the sum of row r. Rows past `rows` repeat the last. */
INLINE vec sum_rows(const float *a, int64_t stride, int64_t rows, const float *weights,
                    int64_t depth)
{
    vec sums[LANES] = {0};
    int64_t k = 0;
    for (; k + LANES <= depth; k += LANES) {
        vec w = v_load(weights + k);
        NNS_UNROLL
        for (int r = 0; r < LANES; r++)
            sums[r] = v_fma(v_load(a + nns_min(r, rows - 1) * stride + k), w, sums[r]);
    }
    if (k < depth) {
        vec w = v_load_part(weights + k, depth - k);
        NNS_UNROLL
        for (int r = 0; r < LANES; r++)
            sums[r] =
                v_fma(v_load_part(a + nns_min(r, rows - 1) * stride + k, depth - k), w, sums[r]);
    }
    v_transpose(sums);
    NNS_UNROLL
    for (int i = 0; i < LANES - 1; i++)
        sums[i] = sums[2 * i % LANES] + sums[(2 * i + 1) % LANES];
    return sums[LANES - 2];
}

INLINE vec load_column(const float *from, int64_t stride, int64_t rows)
{
    float column[LANES] = {0};
    for (int64_t r = 0; r < rows; r++)
        column[r] = from[r * stride];
    return v_load(column);
}

INLINE void multiply_rows(const nns_gemm *g, const float *weights, int64_t row, int64_t rows)
{
    for (int64_t column = 0; column < g->columns; column++, weights += g->depth) {
        vec sums = sum_rows(g->a + row * g->a_stride, g->a_stride, rows, weights, g->depth);
        sums += g->panels[column];
        if (g->residual)
            sums += load_column(g->residual + row * g->residual_stride + column, g->residual_stride,
                                rows);
        v_activate(&sums, 1, &g->activation);
        float results[LANES];
        v_store(results, sums);
        for (int64_t r = 0; r < rows; r++)
            g->c[(row + r) * g->c_stride + column] = results[r];
    }
}

bool ISA_SYMBOL(nns_thin_gemm)(const nns_gemm *g)
{
    if (g->runs || g->skip_bias || g->columns > LANES / 2 || g->depth < LEAST_TERMS * g->columns ||
        g->depth * g->columns > MOST_WEIGHTS)
        return false;
    float weights[MOST_WEIGHTS];
    for (int64_t column = 0; column < g->columns; column++)
        for (int64_t k = 0; k < g->depth; k++)
            weights[column * g->depth + k] = g->panels[(1 + k) * LANES + column];
    int64_t row = 0;
    for (; row + LANES <= g->rows; row += LANES)
        multiply_rows(g, weights, row, LANES);
    if (row < g->rows)
        multiply_rows(g, weights, row, g->rows - row);
    return true;
}
