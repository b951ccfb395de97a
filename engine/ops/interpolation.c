#include "ops/interpolation.h"

#include "ops/rules.h"

#include <math.h>

#define STENCIL_CUBIC_SLOPE (-0.75)

/* Further from the origin than any axis is long. */
#define FAR_AWAY 0x1p50

double nns_filter_weight(nns_filter filter, double slope, double distance)
{
    double d = fabs(distance);
    if (d >= filter)
        return 0;
    if (filter == NNS_FILTER_LINEAR)
        return 1 - d;
    return d <= 1 ? ((slope + 2) * d - (slope + 3)) * d * d + 1
                  : slope * (d - 1) * (d - 2) * (d - 2);
}

static void add_axis(nns_stencil *stencil, int64_t size, double place, nns_filter filter,
                     nns_pad_mode border)
{
    int64_t cells[2 * NNS_FILTER_CUBIC];
    double weights[2 * NNS_FILTER_CUBIC];
    int reach = (int)filter, taps = 0;
    int64_t first = reach ? (int64_t)floor(place) + 1 - reach : (int64_t)nearbyint(place);
    for (int64_t at = first; at < first + nns_max(2 * reach, 1); at++) {
        cells[taps] = nns_padded_cell(border, at, size);
        weights[taps] =
            reach ? nns_filter_weight(filter, STENCIL_CUBIC_SLOPE, place - (double)at) : 1;
        taps += cells[taps] >= 0;
    }
    /* From the back, so that each entry is read before its place is taken. */
    for (int to = stencil->count * taps - 1; to >= 0; to--) {
        stencil->cells[to] = stencil->cells[to / taps] * size + cells[to % taps];
        stencil->weights[to] = stencil->weights[to / taps] * weights[to % taps];
    }
    stencil->count *= taps;
}

void nns_stencil_place(nns_stencil *stencil, const nns_shape *images, const float *point,
                       nns_filter filter, nns_pad_mode border)
{
    stencil->count = 1;
    stencil->cells[0] = 0;
    stencil->weights[0] = 1;
    for (int axis = 2; axis < images->rank; axis++)
        add_axis(stencil, images->dims[axis], fmin(fmax(point[axis - 2], -FAR_AWAY), FAR_AWAY),
                 filter, border);
}

double nns_stencil_apply(const nns_stencil *stencil, const nns_tensor *x, int64_t plane)
{
    double sum = 0;
    for (int i = 0; i < stencil->count; i++)
        sum += stencil->weights[i] * nns_real_at(x, plane + stencil->cells[i]);
    return sum;
}
