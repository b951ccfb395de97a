/* The outer loops of a kernel, over which each operand moves by strides of its own. */
#ifndef NNS_KERNELS_BATCHES_H
#define NNS_KERNELS_BATCHES_H

#include "kernels/kernels.h"

#define NNS_MAX_BATCHED (NNS_CHAIN_MAX_OPERANDS + 1)

typedef struct nns_batch_axis {
    int64_t size;
    int64_t strides[NNS_MAX_BATCHED];
} nns_batch_axis;

/* Outermost first. With no axes there is one batch. */
typedef struct nns_batches {
    int rank;
    nns_batch_axis *axes;
} nns_batches;

static inline int64_t nns_batches_count(const nns_batches *batches)
{
    int64_t count = 1;
    for (int i = 0; i < batches->rank; i++)
        count *= batches->axes[i].size;
    return count;
}

static inline void nns_batches_locate(const nns_batches *batches, int64_t batch, int operands,
                                      int64_t *offsets)
{
    for (int j = 0; j < operands; j++)
        offsets[j] = 0;
    for (int i = batches->rank - 1; i >= 0 && batch; i--) {
        const nns_batch_axis *axis = &batches->axes[i];
        for (int j = 0; j < operands; j++)
            offsets[j] += batch % axis->size * axis->strides[j];
        batch /= axis->size;
    }
}

/* Batches of a matrix, cut into tiles. */
typedef struct nns_grid {
    nns_batches batches;
    nns_batch_axis rows, columns;
    int64_t tile_rows, tile_columns;
    int64_t down, across; /* tiles of one batch */
} nns_grid;

typedef struct nns_grid_tile {
    int64_t rows, columns;
    int64_t offsets[NNS_MAX_BATCHED];
} nns_grid_tile;

/* Drops axes of one cell, and joins neighbours that every operand crosses in one stride. */
void nns_batches_simplify(nns_batches *batches);

/* Takes the two innermost axes as the matrix. A tile is at least `least_rows` high if it can be. */
nns_grid nns_grid_over(nns_batches axes, int64_t least_rows);
void nns_grid_cut(nns_grid *grid, int64_t tile_rows, int64_t tile_columns);
int64_t nns_grid_tile_count(const nns_grid *grid);
nns_grid_tile nns_grid_tile_at(const nns_grid *grid, int64_t tile, int operands);

#endif
