#include "kernels/elementwise.h"

#include "kernels/back_ends.h"
#include "kernels/tiles.h"

#include <string.h>

/* A transposed tile reads whole cache lines, and more than one of each source row. */
#define TRANSPOSE_ROWS 32

static void chain_tile(const void *context, int64_t index, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_chain_problem *p = call->problem;
    int count = 1 + p->chain.operand_count;
    nns_grid_tile tile = nns_grid_tile_at(&p->grid, index, count);
    nns_plane planes[NNS_MAX_BATCHED] = {0};
    for (int i = 0; i < count; i++)
        planes[i] = (nns_plane){(float *)call->data[i] + tile.offsets[i], p->grid.rows.strides[i],
                                p->grid.columns.strides[i]};
    p->kernels->chain(&p->chain, planes + 1, planes[0], tile.rows, tile.columns);
}

void nns_run_chain(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_chain_problem *p = problem;
    nns_worker_run_tiles(worker, nns_grid_tile_count(&p->grid), chain_tile,
                         &(nns_kernel_call){problem, data});
}

static nns_plane epilogue_plane(const nns_epilogue *epilogue, void *const *operands, int operand,
                                int64_t row, int64_t column)
{
    int64_t down = epilogue->row_strides[operand], across = epilogue->column_strides[operand];
    return (nns_plane){(float *)operands[operand] + row * down + column * across, down, across};
}

void nns_epilogue_run_chain_at(const nns_kernels *kernels, const nns_epilogue *epilogue,
                               void *const *operands, nns_range rows, nns_range columns, float *out)
{
    if (!epilogue->chain.step_count)
        return;
    nns_plane planes[NNS_CHAIN_MAX_OPERANDS] = {
        {out, epilogue->row_strides[0], epilogue->column_strides[0]}};
    for (int i = 1; i < epilogue->chain.operand_count; i++)
        planes[i] = epilogue_plane(epilogue, operands, i, rows.first, columns.first);
    kernels->chain(&epilogue->chain, planes, planes[0], rows.end - rows.first,
                   columns.end - columns.first);
}

void nns_epilogue_run_chain(const nns_kernels *kernels, const nns_epilogue *epilogue,
                            void *const *operands, nns_range rows, nns_range columns)
{
    if (epilogue->chain.step_count)
        nns_epilogue_run_chain_at(
            kernels, epilogue, operands, rows, columns,
            epilogue_plane(epilogue, operands, 0, rows.first, columns.first).data);
}

nns_copy_problem nns_copy_problem_for(const nns_kernels *kernels, int64_t element_bytes,
                                      nns_batches axes)
{
    nns_batches_simplify(&axes);
    nns_copy_problem problem = {.element_bytes = element_bytes};
    const nns_batch_axis *inner = &axes.axes[nns_max(axes.rank - 1, 0)];
    for (int i = axes.rank - 2; i >= 0 && !problem.transposes; i--) {
        problem.transposes = element_bytes <= (int64_t)sizeof(float) &&
                             axes.axes[i].strides[1] == 1 && inner->strides[0] == 1 &&
                             inner->strides[1] != 1;
        if (problem.transposes) {
            nns_batch_axis rows = axes.axes[i];
            axes.axes[i] = axes.axes[axes.rank - 2];
            axes.axes[axes.rank - 2] = rows;
        }
    }
    problem.grid = nns_grid_over(axes, problem.transposes ? TRANSPOSE_ROWS : 1);
    problem.kernels =
        nns_kernels_for(kernels, nns_min(problem.grid.rows.size, problem.grid.columns.size));
    return problem;
}

static inline void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                int64_t count, int64_t bytes)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride * bytes, from + i * from_stride * bytes, (size_t)bytes);
}

/* With a constant size, each element's memcpy is one move. */
void nns_copy_row(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count,
                  int64_t bytes)
{
    if (to_stride == 1 && from_stride == 1)
        memcpy(to, from, (size_t)(count * bytes));
    else if (bytes == 4)
        copy_strided(to, to_stride, from, from_stride, count, 4);
    else if (bytes == 8)
        copy_strided(to, to_stride, from, from_stride, count, 8);
    else if (bytes == 2)
        copy_strided(to, to_stride, from, from_stride, count, 2);
    else
        copy_strided(to, to_stride, from, from_stride, count, 1);
}

static void copy_tile(const void *context, int64_t index, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_copy_problem *p = call->problem;
    const int64_t *down = p->grid.rows.strides, *across = p->grid.columns.strides;
    int64_t bytes = p->element_bytes;
    nns_grid_tile tile = nns_grid_tile_at(&p->grid, index, 2);
    char *first_to = (char *)call->data[0] + tile.offsets[0] * bytes;
    const char *first_from = (const char *)call->data[1] + tile.offsets[1] * bytes;
    if (p->transposes && bytes == sizeof(float)) {
        p->kernels->transpose(&(nns_rows){tile.rows, tile.columns, (const void *)first_from,
                                          across[1], (void *)first_to, down[0]});
        return;
    }
    if (p->transposes && tile.rows >= 16 && tile.columns >= 2) {
        p->kernels->narrow_transpose(&(nns_narrow_rows){tile.rows, tile.columns, bytes, first_from,
                                                        across[1], first_to, down[0]});
        return;
    }
    for (int64_t row = 0; row < tile.rows; row++)
        nns_copy_row(first_to + row * down[0] * bytes, across[0],
                     first_from + row * down[1] * bytes, across[1], tile.columns, bytes);
}

void nns_run_copy(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_copy_problem *p = problem;
    nns_worker_run_tiles(worker, nns_grid_tile_count(&p->grid), copy_tile,
                         &(nns_kernel_call){problem, data});
}

void nns_run_fill(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_fill_problem *p = problem;
    nns_run_copy(&p->copy, (void *[]){data[0], (void *)p->element}, worker);
}
