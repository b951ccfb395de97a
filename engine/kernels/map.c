#include "kernels/map.h"

#include "kernels/elementwise.h"
#include "kernels/tiles.h"

#define ROW_BYTES (NNS_TILE_ELEMENTS * sizeof(int64_t))
_Static_assert(NNS_MAP_MAX_INPUTS <= NNS_SCRATCH_BYTES / ROW_BYTES, "a row of each input fits");

static void map_tile(const void *context, int64_t index, void *scratch)
{
    const nns_kernel_call *call = context;
    const nns_map_problem *p = call->problem;
    const int64_t *down = p->grid.rows.strides, *across = p->grid.columns.strides;
    nns_grid_tile tile = nns_grid_tile_at(&p->grid, index, p->operand_count);
    for (int64_t row = 0; row < tile.rows; row++) {
        char *rows[1 + NNS_MAP_MAX_INPUTS] = {0};
        for (int i = 0; i < p->operand_count; i++) {
            int64_t bytes = p->element_bytes[i];
            rows[i] = (char *)call->data[i] + (tile.offsets[i] + row * down[i]) * bytes;
            if (across[i] == 1)
                continue;
            char *dense = (char *)scratch + (size_t)(i - 1) * ROW_BYTES;
            if (row == 0 || down[i])
                nns_copy_row(dense, 1, rows[i], across[i], tile.columns, bytes);
            rows[i] = dense;
        }
        p->function(rows[0], rows[1], rows[2], rows[3], tile.columns);
    }
}

void nns_run_map(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_map_problem *p = problem;
    nns_worker_run_tiles(worker, nns_grid_tile_count(&p->grid), map_tile,
                         &(nns_kernel_call){problem, data});
}
