#include "ops/image_filters.h"

#include <math.h>

#define LANCZOS_LOBES 3

static double box(double x)
{
    return x > -0.5 && x <= 0.5;
}

static double triangle(double x)
{
    return fabs(x) < 1 ? 1 - fabs(x) : 0;
}

/* Keys's cubic, with a = -0.5. */
static double cubic(double signed_x)
{
    double x = fabs(signed_x);
    if (x < 1)
        return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

static double sinc(double x)
{
    return x == 0 ? 1 : sin(x * M_PI) / (x * M_PI);
}

static double lanczos(double x)
{
    return x >= -LANCZOS_LOBES && x < LANCZOS_LOBES ? sinc(x) * sinc(x / LANCZOS_LOBES) : 0;
}

typedef struct curve {
    double (*at)(double x);
    double radius;
} curve;

static const curve CURVES[] = {
    [NNS_FILTER_NEAREST] = {NULL, 0},
    [NNS_FILTER_BOX] = {box, 0.5},
    [NNS_FILTER_BILINEAR] = {triangle, 1},
    [NNS_FILTER_BICUBIC] = {cubic, 2},
    [NNS_FILTER_LANCZOS] = {lanczos, LANCZOS_LOBES},
};

/* The inputs of one output, and their weights, which need not add up to 1. */
typedef struct span {
    int64_t first, count;
    double *weights;
} span;

/* When shrinking, the curve is `stretch` times as wide, which is what antialiases. */
static void sample_curve(const curve *c, double centre, double stretch, int64_t inputs, span *s)
{
    double radius = c->radius * stretch, step = 1 / stretch;
    s->first = nns_max((int64_t)(centre - radius + 0.5), 0);
    s->count = nns_min((int64_t)(centre + radius + 0.5), inputs) - s->first;
    for (int64_t i = 0; i < s->count; i++)
        s->weights[i] = c->at(((double)(s->first + i) - centre + 0.5) * step);
}

/* `pairs` starts zeroed. */
static nns_resample_window to_fixed_point(const span *s, nns_weight_pair *pairs)
{
    double total = 0;
    for (int64_t i = 0; i < s->count; i++)
        total += s->weights[i];
    int64_t skipped = s->first % 2;
    for (int64_t i = 0; i < s->count && total != 0; i++) {
        double share = s->weights[i] / total;
        int32_t weight = (int32_t)(share * (1 << NNS_WEIGHT_BITS) + copysign(0.5, share));
        int64_t at = skipped + i;
        pairs[at / 2].high[at % 2] = (int16_t)(weight / (1 << NNS_LOW_WEIGHT_BITS));
        pairs[at / 2].low[at % 2] = (int16_t)(weight % (1 << NNS_LOW_WEIGHT_BITS));
    }
    return (nns_resample_window){(int32_t)(s->first / 2),
                                 (int32_t)nns_divide_up(skipped + s->count, 2), pairs};
}

const nns_resample_window *nns_filter_windows(nns_image_filter filter, int64_t inputs,
                                              int64_t outputs, nns_region *region, nns_error *err)
{
    const curve *c = &CURVES[inputs == outputs ? NNS_FILTER_NEAREST : filter];
    double scale = (double)inputs / (double)outputs, stretch = fmax(scale, 1);
    size_t widest = (size_t)nns_min((int64_t)(2 * c->radius * stretch) + 2, inputs);
    size_t most_pairs = widest / 2 + 1;
    nns_resample_window *windows = NNS_NEW(region, nns_resample_window, outputs, err);
    nns_weight_pair *pairs =
        windows ? NNS_NEW(region, nns_weight_pair, (size_t)outputs * most_pairs, err) : NULL;
    span s = {.count = 1, .weights = pairs ? NNS_NEW(region, double, widest, err) : NULL};
    if (!s.weights)
        return NULL;
    s.weights[0] = 1;
    /* Pillow finds the nearest input by a running sum, whose rounding decides ties. */
    double running_centre = scale / 2;
    for (int64_t i = 0; i < outputs; i++) {
        if (c->at)
            sample_curve(c, ((double)i + 0.5) * scale, stretch, inputs, &s);
        else
            s.first = nns_min((int64_t)running_centre, inputs - 1);
        running_centre += scale;
        windows[i] = to_fixed_point(&s, pairs);
        pairs += windows[i].count;
    }
    return windows;
}
