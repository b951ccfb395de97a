#include "kernels/blas.h"

#include "kernels/tiles.h"

#include <cblas.h>
#include <string.h>

#define PANEL_COLUMNS 128
#define PANEL_GRAIN 4 /* the lanes of the generic vector layer, to which panels are padded */
#define TILE_ROWS 48
#define GATHERED_DEPTH 256
#define DOUBLE_TILE_ROWS 128

static void gather_rows(const nns_gemm *g, int64_t row, int64_t rows, int64_t k, int64_t depth,
                        float *gathered)
{
    int64_t run_length = g->depth / g->run_count;
    for (int64_t done = 0; done < depth;) {
        int64_t run = (k + done) / run_length, at = (k + done) % run_length;
        int64_t count = nns_min(run_length - at, depth - done);
        for (int64_t r = 0; r < rows; r++)
            memcpy(gathered + r * depth + done, g->runs[(row + r) * g->run_count + run] + at,
                   (size_t)count * sizeof *gathered);
        done += count;
    }
}

static void add_product(const nns_gemm *g, const float *b, int64_t width, int64_t columns, float *c)
{
    if (!g->runs) {
        /* Rows that repeat or overlap are no matrix to BLAS, and go one at a time. */
        int64_t rows = g->a_stride >= g->depth ? g->rows : 1;
        for (int64_t row = 0; row < g->rows; row += rows)
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, (int)columns,
                        (int)g->depth, 1, g->a + row * g->a_stride,
                        (int)nns_max(g->a_stride, g->depth), b, (int)width, 1,
                        c + row * g->c_stride, (int)g->c_stride);
        return;
    }
    float gathered[TILE_ROWS * GATHERED_DEPTH];
    for (int64_t row = 0; row < g->rows; row += TILE_ROWS) {
        for (int64_t k = 0; k < g->depth; k += GATHERED_DEPTH) {
            int64_t rows = nns_min(TILE_ROWS, g->rows - row);
            int64_t depth = nns_min(GATHERED_DEPTH, g->depth - k);
            gather_rows(g, row, rows, k, depth, gathered);
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, (int)columns,
                        (int)depth, 1, gathered, (int)depth, b + k * width, (int)width, 1,
                        c + row * g->c_stride, (int)g->c_stride);
        }
    }
}

static float clamp(float x, float low, float high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

static void finish_row(const nns_gemm *g, int64_t row)
{
    float *c = g->c + row * g->c_stride;
    float alpha = g->activation.alpha, beta = g->activation.beta;
    for (int64_t i = 0; g->residual && i < g->columns; i++)
        c[i] += g->residual[row * g->residual_stride + i];
    for (int64_t i = 0; g->activation.kind == NNS_ACTIVATION_CLAMP && i < g->columns; i++)
        c[i] = clamp(c[i], alpha, beta);
    for (int64_t i = 0; g->activation.kind == NNS_ACTIVATION_HARD_SWISH && i < g->columns; i++)
        c[i] *= clamp(c[i] * alpha + beta, 0, 1);
}

static void gemm(const nns_gemm *g)
{
    for (int64_t column = 0; column < g->columns; column += PANEL_COLUMNS) {
        int64_t columns = nns_min(PANEL_COLUMNS, g->columns - column);
        int64_t width = nns_round_up(columns, PANEL_GRAIN);
        const float *panel = g->panels + column * (g->depth + 1);
        for (int64_t row = 0; row < g->rows && !g->adds_to_c; row++) {
            float *c = g->c + row * g->c_stride + column;
            if (g->skip_bias)
                memset(c, 0, (size_t)columns * sizeof *c);
            else
                memcpy(c, panel, (size_t)columns * sizeof *c);
        }
        add_product(g, panel + width, width, columns, g->c + column);
    }
    for (int64_t row = 0; row < g->rows; row++)
        finish_row(g, row);
}

void nns_blas_fill(nns_kernels *kernels)
{
    /* Its own pool would fight ours for the cores. */
    openblas_set_num_threads(1);
    kernels->panel_columns = PANEL_COLUMNS;
    kernels->widest_panel = PANEL_COLUMNS;
    kernels->tile_rows = TILE_ROWS;
    kernels->gemm_name = "f32_gemm_openblas";
    kernels->indirect_gemm_name = "f32_igemm_openblas";
    kernels->gemm = gemm;
}

static void double_tile(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_double_product *p = call->problem;
    int64_t down = nns_divide_up(p->rows, DOUBLE_TILE_ROWS), offsets[3];
    int64_t row = tile % down * DOUBLE_TILE_ROWS;
    nns_batches_locate(&p->batches, tile / down, 3, offsets);
    const double *a = (const double *)call->data[0] + offsets[0];
    cblas_dgemm(
        CblasRowMajor, p->transpose_a ? CblasTrans : CblasNoTrans,
        p->transpose_b ? CblasTrans : CblasNoTrans, (int)nns_min(DOUBLE_TILE_ROWS, p->rows - row),
        (int)p->columns, (int)p->depth, 1, a + row * (p->transpose_a ? 1 : p->depth),
        (int)(p->transpose_a ? p->rows : p->depth), (const double *)call->data[1] + offsets[1],
        (int)(p->transpose_b ? p->depth : p->columns), 0,
        (double *)call->data[2] + offsets[2] + row * p->columns, (int)p->columns);
}

void nns_run_double_product(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_double_product *p = problem;
    int64_t tiles = nns_batches_count(&p->batches) * nns_divide_up(p->rows, DOUBLE_TILE_ROWS);
    nns_worker_run_tiles(worker, tiles, double_tile, &(nns_kernel_call){problem, data});
}
