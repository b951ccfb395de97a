#include "kernels/integer_map.h"

#include "kernels/tiles.h"

int32_t nns_read_zero(const void *data, nns_dtype dtype)
{
    if (nns_dtype_size(dtype) == 1)
        return dtype == NNS_INT8 ? *(const int8_t *)data : *(const uint8_t *)data;
    return dtype == NNS_INT16 ? *(const int16_t *)data : *(const uint16_t *)data;
}

static void map_tile(const void *context, int64_t index, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_integer_map_problem *p = call->problem;
    nns_grid_tile tile = nns_grid_tile_at(&p->grid, index, p->plane_count);
    nns_typed_plane planes[3];
    for (int i = 0; i < p->plane_count; i++) {
        int64_t offset = tile.offsets[i] * (int64_t)nns_dtype_size(p->dtypes[i]);
        planes[i] = (nns_typed_plane){(char *)call->data[i] + offset, p->dtypes[i],
                                      p->grid.rows.strides[i], p->grid.columns.strides[i] != 0};
    }
    if (p->map.function == NNS_MAP_LOOKUP)
        p->kernels->integers.look_up(call->data[2], planes, tile.rows, tile.columns);
    else
        p->kernels->integers.map(&p->map, planes, tile.rows, tile.columns);
}

void nns_run_integer_map(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_integer_map_problem *p = problem;
    nns_integer_map_problem completed;
    if (p->scale_in_data) {
        completed = *p;
        completed.map.factors[2] = *(const float *)data[2];
        completed.map.zeros[0] = p->zero_dtype ? nns_read_zero(data[3], p->zero_dtype) : 0;
        completed.map.output.zero = completed.map.zeros[0];
        p = &completed;
    }
    nns_worker_run_tiles(worker, nns_grid_tile_count(&p->grid), map_tile,
                         &(nns_kernel_call){p, data});
}
