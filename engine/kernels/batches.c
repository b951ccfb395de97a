#include "kernels/batches.h"

static bool joins(const nns_batch_axis *outer, const nns_batch_axis *inner)
{
    for (int j = 0; j < NNS_MAX_BATCHED; j++)
        if (outer->strides[j] != inner->strides[j] * inner->size)
            return false;
    return true;
}

void nns_batches_simplify(nns_batches *batches)
{
    int rank = 0;
    for (int i = 0; i < batches->rank; i++) {
        nns_batch_axis axis = batches->axes[i];
        if (axis.size == 1)
            continue;
        if (rank && joins(&batches->axes[rank - 1], &axis))
            axis.size *= batches->axes[--rank].size;
        batches->axes[rank++] = axis;
    }
    batches->rank = rank;
}

static nns_batch_axis take_innermost(nns_batches *axes)
{
    return axes->rank ? axes->axes[--axes->rank] : (nns_batch_axis){.size = 1};
}

void nns_grid_cut(nns_grid *grid, int64_t tile_rows, int64_t tile_columns)
{
    grid->tile_rows = tile_rows;
    grid->tile_columns = tile_columns;
    grid->down = nns_divide_up(grid->rows.size, tile_rows);
    grid->across = nns_divide_up(grid->columns.size, tile_columns);
}

nns_grid nns_grid_over(nns_batches axes, int64_t least_rows)
{
    nns_grid grid = {.columns = take_innermost(&axes)};
    grid.rows = take_innermost(&axes);
    grid.batches = axes;
    int64_t columns = nns_min(grid.columns.size, NNS_TILE_ELEMENTS / least_rows);
    nns_grid_cut(&grid, NNS_TILE_ELEMENTS / columns / least_rows * least_rows, columns);
    return grid;
}

int64_t nns_grid_tile_count(const nns_grid *grid)
{
    return nns_batches_count(&grid->batches) * grid->down * grid->across;
}

nns_grid_tile nns_grid_tile_at(const nns_grid *grid, int64_t tile, int operands)
{
    int64_t column = nns_take_digit(&tile, grid->across) * grid->tile_columns;
    int64_t row = nns_take_digit(&tile, grid->down) * grid->tile_rows;
    nns_grid_tile found = {
        .rows = nns_min(grid->tile_rows, grid->rows.size - row),
        .columns = nns_min(grid->tile_columns, grid->columns.size - column),
    };
    nns_batches_locate(&grid->batches, tile, operands, found.offsets);
    for (int j = 0; j < operands; j++)
        found.offsets[j] += row * grid->rows.strides[j] + column * grid->columns.strides[j];
    return found;
}
