#ifndef NNS_BASE_WINDOW_AXIS_H
#define NNS_BASE_WINDOW_AXIS_H

#include "base/integers.h"

/* A sliding window laid on one axis of an input. */
typedef struct nns_window_axis {
    int64_t input, output, size, stride, dilation, pad_before, pad_after;
} nns_window_axis;

/* The cells that a dilated window spans. */
static inline int64_t nns_window_reach(const nns_window_axis *axis)
{
    return (axis->size - 1) * axis->dilation + 1;
}

/* How far the window can slide on the padded input. Negative if it does not fit. */
static inline int64_t nns_window_room(const nns_window_axis *axis)
{
    return axis->pad_before + axis->input + axis->pad_after - nns_window_reach(axis);
}

/* The input cell under tap 0 of an output cell. It is negative in the padding. */
static inline int64_t nns_window_origin(const nns_window_axis *axis, int64_t output)
{
    return output * axis->stride - axis->pad_before;
}

typedef struct nns_range {
    int64_t first, end;
} nns_range;

/* The i in [0, count) for which origin + i * step lies in [0, limit). */
static inline nns_range nns_range_inside(int64_t origin, int64_t step, int64_t count, int64_t limit)
{
    if (origin >= 0 && origin + (count - 1) * step < limit)
        return (nns_range){0, count};
    int64_t first = nns_clamp(nns_divide_up(-origin, step), 0, count);
    return (nns_range){first, nns_clamp(nns_divide_up(limit - origin, step), first, count)};
}

/* The taps of an output cell's window that lie on the input. */
static inline nns_range nns_window_taps(const nns_window_axis *axis, int64_t output)
{
    return nns_range_inside(nns_window_origin(axis, output), axis->dilation, axis->size,
                            axis->input);
}

#endif
