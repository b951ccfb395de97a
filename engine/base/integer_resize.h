/* Resizing of quantized images, described once for loaders, the operator and its kernel. */
#ifndef NNS_BASE_INTEGER_RESIZE_H
#define NNS_BASE_INTEGER_RESIZE_H

#include "base/fixed_point.h"

#define NNS_SHARE_BITS 10

typedef struct nns_integer_resizing {
    enum {
        NNS_RESIZE_NEAREST_CELL,
        NNS_RESIZE_IN_INTEGERS, /* linear, with places of NNS_SHARE_BITS after the point */
        NNS_RESIZE_IN_FLOATS,   /* linear, for UINT8 */
    } method;
    bool aligns_corners, half_pixel;
} nns_integer_resizing;

typedef struct nns_resized_axis {
    int64_t input, output;
    int64_t step; /* from one output cell to the next, for each method */
    float real_step;
} nns_resized_axis;

static inline nns_resized_axis nns_resized_axis_of(const nns_integer_resizing *how, int64_t input,
                                                   int64_t output)
{
    int64_t ends = how->aligns_corners && output > 1, from = input - ends, to = output - ends;
    return (nns_resized_axis){input, output, (from * (1 << NNS_SHARE_BITS) + to / 2) / to,
                              (float)from / (float)to};
}

/* The two input cells around an output cell, and the second's share in it. */
typedef struct nns_neighbours {
    int64_t cells[2];
    int32_t share;
    float real_share;
} nns_neighbours;

static inline nns_neighbours nns_neighbours_of(const nns_integer_resizing *how,
                                               const nns_resized_axis *axis, int64_t cell)
{
    const int64_t one = 1 << NNS_SHARE_BITS, last = axis->input - 1;
    if (how->method == NNS_RESIZE_IN_INTEGERS) {
        int64_t place = cell * axis->step + (how->half_pixel ? (axis->step >> 1) - one / 2 : 0);
        place = nns_clamp(place, 0, last * one);
        return (nns_neighbours){{place >> NNS_SHARE_BITS, (place + one - 1) >> NNS_SHARE_BITS},
                                .share = (int32_t)(place & (one - 1))};
    }
    float half = how->half_pixel ? 0.5F : 0, place = ((float)cell + half) * axis->real_step;
    if (how->method == NNS_RESIZE_NEAREST_CELL) {
        int64_t nearest = nns_min((int64_t)(place + (how->aligns_corners ? 0.5 : 0)), last);
        return (nns_neighbours){.cells = {nearest, nearest}};
    }
    place -= half;
    int64_t before = nns_min((int64_t)place, last);
    return (nns_neighbours){{before, nns_min(before + (place > (float)before), last)},
                            .real_share = place - (float)before};
}

/* The result, from the upper left, upper right, lower left and lower right neighbours. */
static inline int32_t nns_blend(const nns_integer_resizing *how, const nns_neighbours *y,
                                const nns_neighbours *x, const int32_t *four)
{
    if (how->method == NNS_RESIZE_IN_FLOATS) {
        float down = y->real_share, right = x->real_share;
        return (int32_t)((float)four[0] * (1 - down) * (1 - right) +
                         (float)four[2] * down * (1 - right) + (float)four[1] * (1 - down) * right +
                         (float)four[3] * down * right + 0.5F);
    }
    const int64_t one = 1 << NNS_SHARE_BITS;
    int64_t upper = four[0] * (one - x->share) + (int64_t)four[1] * x->share;
    int64_t lower = four[2] * (one - x->share) + (int64_t)four[3] * x->share;
    int64_t sum = upper * (one - y->share) + lower * y->share;
    return (int32_t)((sum + one * one / 2 - (sum < 0)) >> 2 * NNS_SHARE_BITS);
}

#endif
