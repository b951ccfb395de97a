/* What drivers share in cutting their work into tiles. */
#ifndef NNS_KERNELS_TILES_H
#define NNS_KERNELS_TILES_H

#include "base/window_axis.h"

/* What a driver hands to its tiles. */
typedef struct nns_kernel_call {
    const void *problem;
    void *const *data;
} nns_kernel_call;

/* The size of the fewest equal parts of `whole` that have at most `most`. */
static inline int64_t nns_even_part(int64_t whole, int64_t most)
{
    return nns_divide_up(whole, nns_divide_up(whole, most));
}

/* The same in whole grains, of which `most` must hold one. */
static inline int64_t nns_even_part_in_grains(int64_t whole, int64_t most, int64_t grain)
{
    return nns_round_up(nns_even_part(whole, most / grain * grain), grain);
}

/* The input cells, padding included, under the windows of so many neighbouring outputs. */
static inline int64_t nns_cells_under(const nns_window_axis *axis, int64_t outputs)
{
    return (outputs - 1) * axis->stride + nns_window_reach(axis);
}

/* The most outputs whose windows lie within `cells`, which must hold one. */
static inline int64_t nns_outputs_within(const nns_window_axis *axis, int64_t cells)
{
    return nns_min((cells - nns_window_reach(axis)) / axis->stride + 1, axis->output);
}

#endif
