#include "kernels/rows.h"

#include "kernels/tiles.h"

static int64_t tile_rows(const nns_rows *rows)
{
    return nns_divide_up(NNS_TILE_ELEMENTS, rows->length);
}

static int64_t tile_count(const nns_rows *rows)
{
    return nns_divide_up(rows->count, tile_rows(rows));
}

static nns_rows rows_of_tile(nns_rows rows, int64_t tile, const float *in, float *out)
{
    int64_t first = tile * tile_rows(&rows);
    rows.count = nns_min(tile_rows(&rows), rows.count - first);
    rows.in = in + first * rows.in_stride;
    rows.out = out + first * rows.out_stride;
    return rows;
}

static void softmax_tile(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_softmax_problem *p = call->problem;
    nns_rows rows = rows_of_tile(p->rows, tile, call->data[0], call->data[1]);
    p->kernels->softmax(&rows, p->logarithm);
}

void nns_run_softmax(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_softmax_problem *p = problem;
    nns_worker_run_tiles(worker, tile_count(&p->rows), softmax_tile,
                         &(nns_kernel_call){problem, data});
}

static void layer_norm_tile(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_layer_norm_problem *p = call->problem;
    void *const *operands = call->data + NNS_LAYER_NORM_OUTPUT;
    nns_rows rows = rows_of_tile(p->rows, tile, call->data[0], operands[0]);
    p->kernels->layer_norm(&rows, call->data[1], call->data[2], p->epsilon);
    int64_t first = tile * tile_rows(&rows);
    nns_epilogue_run_chain(p->kernels, &p->epilogue, operands,
                           (nns_range){first, first + rows.count}, (nns_range){0, rows.length});
}

void nns_run_layer_norm(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_layer_norm_problem *p = problem;
    nns_worker_run_tiles(worker, tile_count(&p->rows), layer_norm_tile,
                         &(nns_kernel_call){problem, data});
}
