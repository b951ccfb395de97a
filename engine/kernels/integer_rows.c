#include "kernels/integer_rows.h"

#include "kernels/tiles.h"

static char *element(void *data, nns_dtype dtype, int64_t offset)
{
    return (char *)data + offset * (int64_t)nns_dtype_size(dtype);
}

static int64_t rows_in_tile(int64_t length)
{
    return nns_divide_up(NNS_TILE_ELEMENTS, length);
}

static void softmax_tile(const void *context, int64_t index, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_integer_softmax_problem *p = call->problem;
    nns_integer_rows rows = p->rows;
    int64_t first = index * rows_in_tile(rows.length);
    rows.count = nns_min(rows_in_tile(rows.length), rows.count - first);
    rows.in.data = element(call->data[NNS_SOFTMAX_X], rows.in.dtype, first * rows.in.row_stride);
    rows.out.data =
        element(call->data[NNS_SOFTMAX_INPUTS], rows.out.dtype, first * rows.out.row_stride);
    p->kernels->integers.softmax(&p->how, &rows, call->data[NNS_SOFTMAX_EXPONENTIALS],
                                 call->data[NNS_SOFTMAX_EXTRA]);
}

void nns_run_integer_softmax(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_integer_rows *rows = &((const nns_integer_softmax_problem *)problem)->rows;
    nns_worker_run_tiles(worker, nns_divide_up(rows->count, rows_in_tile(rows->length)),
                         softmax_tile, &(nns_kernel_call){problem, data});
}

static void reduce_tile(const void *context, int64_t index, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_integer_reduce_problem *p = call->problem;
    const nns_grid *grid = &p->terms.grid;
    nns_grid_tile tile = nns_grid_tile_at(grid, index, 2);
    for (int64_t row = 0; row < tile.rows; row++) {
        nns_typed_plane planes[2];
        for (int i = 0; i < 2; i++) {
            int64_t offset = tile.offsets[i] + row * grid->rows.strides[i];
            planes[i] = (nns_typed_plane){element(call->data[i], p->how.output.dtype, offset),
                                          p->how.output.dtype, grid->columns.strides[i],
                                          p->terms.term_stride};
        }
        p->terms.kernels->integers.reduce(
            &p->how, &(nns_integer_rows){tile.columns, p->terms.terms, planes[1], planes[0]});
    }
}

void nns_run_integer_reduce(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_integer_reduce_problem *p = problem;
    nns_worker_run_tiles(worker, nns_grid_tile_count(&p->terms.grid), reduce_tile,
                         &(nns_kernel_call){problem, data});
}

static void pool_tile(const void *context, int64_t index, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_integer_pool_problem *p = call->problem;
    const nns_image_window *w = &p->pool.images.window;
    int64_t image = index / w->y.output * w->y.input * w->x.input * w->in_stride;
    p->pool.images.kernels->integers.pool(&(nns_integer_pool_row){
        w, &p->pool.ys[index % w->y.output], p->pool.xs, p->pool.average, p->output,
        element(call->data[0], p->output.dtype, image),
        element(call->data[1], p->output.dtype, index * w->x.output * w->out_stride)});
}

void nns_run_integer_pool(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_images *images = &((const nns_integer_pool_problem *)problem)->pool.images;
    nns_worker_run_tiles(worker, images->count * images->window.y.output, pool_tile,
                         &(nns_kernel_call){problem, data});
}

static void resize_tile(const void *context, int64_t index, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_integer_resize_problem *p = call->problem;
    nns_integer_resize_row row = p->row;
    int64_t image = index / row.y.output, in_pixels = row.y.input * row.x.input;
    row.at = index % row.y.output;
    row.in = element(call->data[0], row.dtype, image * in_pixels * row.in_stride);
    row.out = element(call->data[1], row.dtype, index * row.x.output * row.out_stride);
    p->kernels->integers.resize(&row);
}

void nns_run_integer_resize(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_integer_resize_problem *p = problem;
    nns_worker_run_tiles(worker, p->images * p->row.y.output, resize_tile,
                         &(nns_kernel_call){problem, data});
}
