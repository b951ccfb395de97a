#include "kernels/reduce.h"

#include "kernels/tiles.h"

/* Down columns, a tile reads whole cache lines of each row. */
#define COLUMN_MULTIPLE 64

void nns_reduce_tile(nns_reduce_problem *p, nns_batches axes)
{
    nns_batches_simplify(&axes);
    p->grid = nns_grid_over(axes, 1);
    int64_t results = nns_divide_up(NNS_TILE_ELEMENTS, p->terms);
    nns_grid_cut(&p->grid, nns_divide_up(results, p->grid.columns.size),
                 p->term_stride == 1 ? results : nns_round_up(results, COLUMN_MULTIPLE));
}

static void reduce_tile(const void *context, int64_t index, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_reduce_problem *p = call->problem;
    const int64_t *down = p->grid.rows.strides, *across = p->grid.columns.strides;
    nns_grid_tile tile = nns_grid_tile_at(&p->grid, index, 2);
    for (int64_t row = 0; row < tile.rows; row++) {
        float *out = (float *)call->data[0] + tile.offsets[0] + row * down[0];
        const float *in = (const float *)call->data[1] + tile.offsets[1] + row * down[1];
        nns_rows rows = p->term_stride == 1
                            ? (nns_rows){tile.columns, p->terms, in, across[1], out, across[0]}
                            : (nns_rows){p->terms, tile.columns, in, p->term_stride, out, 0};
        p->kernels->reduce(p->function, &rows, p->term_stride != 1, p->divisor);
    }
}

void nns_run_reduce(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_reduce_problem *p = problem;
    nns_worker_run_tiles(worker, nns_grid_tile_count(&p->grid), reduce_tile,
                         &(nns_kernel_call){problem, data});
}
