#include "kernels/rows.h"

#include "kernels/elementwise.h"

static int64_t tile_rows(const nns_rows *rows)
{
    return nns_divide_up(NNS_TILE_ELEMENTS, rows->length);
}

static nns_rows rows_of_tile(const nns_kernel_call *call, int64_t tile)
{
    nns_rows rows = ((const nns_rows_problem *)call->problem)->rows;
    int64_t first = tile * tile_rows(&rows);
    rows.count = nns_min(tile_rows(&rows), rows.count - first);
    rows.in = (const float *)call->data[0] + first * rows.in_stride;
    rows.out = (float *)call->data[1] + first * rows.out_stride;
    return rows;
}

static void run_tiles(const nns_rows_problem *p, void *const *data, nns_worker *worker,
                      nns_tile_function *function)
{
    nns_worker_run_tiles(worker, nns_divide_up(p->rows.count, tile_rows(&p->rows)), function,
                         &(nns_kernel_call){p, data});
}

static void softmax_tile(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_rows_problem *p = call->problem;
    nns_rows rows = rows_of_tile(call, tile);
    p->kernels->softmax(&rows, p->logarithm);
}

void nns_run_softmax(const void *problem, void *const *data, nns_worker *worker)
{
    run_tiles(problem, data, worker, softmax_tile);
}

static void layer_norm_tile(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_rows_problem *p = call->problem;
    nns_rows rows = rows_of_tile(call, tile);
    p->kernels->layer_norm(&rows, call->data[2], call->data[3], p->epsilon);
}

void nns_run_layer_norm(const void *problem, void *const *data, nns_worker *worker)
{
    run_tiles(problem, data, worker, layer_norm_tile);
}
