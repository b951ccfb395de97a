/* Places are in single precision, as the runtimes have them: cells depend on the rounding. */
#include "ops/rules.h"
#include "ops/sample.h"

#include <math.h>

#define MAX_SAMPLES 256
#define MAX_COORDINATE 0x1p30F

static nns_status region_pool_shape(const nns_call *call, nns_error *err)
{
    const nns_region_pool_attributes *attributes = call->attributes;
    const nns_shape *boxes = &call->inputs[1]->shape, *images = &call->inputs[2]->shape;
    NNS_TRY(nns_check_float(call->inputs[0], err));
    NNS_TRY(nns_window_check_input(2, &call->inputs[0]->shape, err));
    NNS_TRY(nns_check_integers(call->inputs[2], "boxes' images", err));
    if (!nns_shape_equal(boxes, &(nns_shape){2, {nns_shape_count(images), 4}}))
        return nns_fail(err, NNS_BAD_INPUT, "expected boxes [n, 4] in n images, but got %s and %s",
                        nns_shape_format(boxes).text, nns_shape_format(images).text);
    if (attributes->samples < 0 || attributes->samples > MAX_SAMPLES)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected a sampling ratio between 0 and %d, but got %" PRId64, MAX_SAMPLES,
                        attributes->samples);
    nns_shape *shape = &nns_output_like_input(call)->shape;
    *shape =
        (nns_shape){4, {boxes->dims[0], shape->dims[1], attributes->size[0], attributes->size[1]}};
    return NNS_OK;
}

/* A box along one axis of its image. */
typedef struct side {
    float start, bin;
    int64_t cells, samples;
} side;

static nns_status read_side(const nns_call *call, int64_t box, int axis, side *s, nns_error *err)
{
    const nns_region_pool_attributes *attributes = call->attributes;
    float ends[2];
    for (int i = 0; i < 2; i++) {
        float given = (float)nns_tensor_real(call->inputs[1], 4 * box + 2 * i + 1 - axis);
        ends[i] = given * attributes->scale - (attributes->half_pixel ? 0.5F : 0);
        if (!(fabsf(ends[i]) <= MAX_COORDINATE))
            return nns_fail(err, NNS_BAD_INPUT, "box %" PRId64 " has the coordinate %g", box,
                            given);
        if (attributes->pooling == NNS_REGION_LARGEST_CELL)
            ends[i] = roundf(ends[i]) + (float)i;
    }
    float length = attributes->half_pixel ? ends[1] - ends[0] : fmaxf(ends[1] - ends[0], 1);
    *s = (side){ends[0], length / (float)attributes->size[axis],
                call->inputs[0]->shape.dims[2 + axis], attributes->samples};
    if (!s->samples)
        s->samples = nns_max((int64_t)ceilf(s->bin), 0);
    return NNS_OK;
}

static nns_range cells_of_bin(const side *s, int64_t bin)
{
    int64_t first = (int64_t)s->start + (int64_t)floorf((float)bin * s->bin);
    int64_t end = (int64_t)s->start + (int64_t)ceilf((float)(bin + 1) * s->bin);
    return (nns_range){nns_clamp(first, 0, s->cells), nns_clamp(end, 0, s->cells)};
}

static float sample_place(const side *s, int64_t bin, int64_t sample)
{
    return s->start + (float)bin * s->bin + ((float)sample + 0.5F) * s->bin / (float)s->samples;
}

/* A sample more than a cell off the image is 0. A vast box has too many of those to visit. */
static nns_range samples_near_image(const side *s, int64_t bin)
{
    if (s->samples <= MAX_SAMPLES)
        return (nns_range){0, s->samples};
    double step = s->bin / (double)s->samples, first = sample_place(s, bin, 0);
    return (nns_range){nns_clamp((int64_t)((-2 - first) / step), 0, s->samples),
                       nns_clamp((int64_t)(((double)s->cells + 2 - first) / step), 0, s->samples)};
}

/* One bin of a box, in a run of planes. */
typedef struct bin_work {
    const nns_tensor *x;
    side sides[2];
    int64_t bin[2], first_plane, planes;
    double results[NNS_CHUNK];
} bin_work;

static void pool_cells(bin_work *w)
{
    nns_range ys = cells_of_bin(&w->sides[0], w->bin[0]),
              xs = cells_of_bin(&w->sides[1], w->bin[1]);
    for (int64_t i = 0; i < w->planes; i++) {
        double largest = ys.first < ys.end && xs.first < xs.end ? -INFINITY : 0;
        for (int64_t y = ys.first; y < ys.end; y++) {
            int64_t row = ((w->first_plane + i) * w->sides[0].cells + y) * w->sides[1].cells;
            for (int64_t x = xs.first; x < xs.end; x++)
                largest = fmax(largest, nns_tensor_real(w->x, row + x));
        }
        w->results[i] = largest;
    }
}

/* False if the sample lies off the image. */
static bool add_sample(bin_work *w, bool averages, const int64_t *sample)
{
    float point[2];
    for (int axis = 0; axis < 2; axis++) {
        float cells = (float)w->sides[axis].cells;
        point[axis] = sample_place(&w->sides[axis], w->bin[axis], sample[axis]);
        if (point[axis] < -1 || point[axis] > cells)
            return false;
        point[axis] = fminf(fmaxf(point[axis], 0), cells - 1);
    }
    nns_stencil stencil;
    nns_stencil_place(&stencil, &w->x->shape, point, NNS_FILTER_LINEAR, NNS_PAD_EDGE);
    for (int64_t i = 0; i < w->planes; i++) {
        int64_t plane = (w->first_plane + i) * w->sides[0].cells * w->sides[1].cells;
        if (averages)
            w->results[i] += nns_stencil_apply(&stencil, w->x, plane);
        for (int j = 0; j < stencil.count && !averages; j++)
            w->results[i] =
                fmax(w->results[i],
                     stencil.weights[j] * nns_tensor_real(w->x, plane + stencil.cells[j]));
    }
    return true;
}

static void pool_samples(bin_work *w, bool averages)
{
    for (int64_t i = 0; i < w->planes; i++)
        w->results[i] = averages ? 0 : -INFINITY;
    nns_range ys = samples_near_image(&w->sides[0], w->bin[0]);
    nns_range xs = samples_near_image(&w->sides[1], w->bin[1]);
    int64_t added = 0, all = nns_max(w->sides[0].samples * w->sides[1].samples, 1);
    for (int64_t y = ys.first; y < ys.end; y++)
        for (int64_t x = xs.first; x < xs.end; x++)
            added += add_sample(w, averages, (int64_t[]){y, x});
    for (int64_t i = 0; i < w->planes; i++) {
        if (averages)
            w->results[i] /= (double)all;
        else if (added < all)
            w->results[i] = fmax(w->results[i], 0);
    }
}

static nns_status pool_box(const nns_call *call, int64_t box, nns_error *err)
{
    const nns_region_pool_attributes *attributes = call->attributes;
    bin_work w = {.x = call->inputs[0]};
    int64_t image, channels = w.x->shape.dims[1], bins = attributes->size[0] * attributes->size[1];
    NNS_TRY(nns_read_index(call->inputs[2], box, &w.x->shape, 0, &image, err));
    for (int axis = 0; axis < 2; axis++)
        NNS_TRY(read_side(call, box, axis, &w.sides[axis], err));
    for (int64_t channel = 0; channel < channels; channel += NNS_CHUNK) {
        w.first_plane = image * channels + channel;
        w.planes = nns_min(NNS_CHUNK, channels - channel);
        for (int64_t bin = 0; bin < bins; bin++, nns_index_next(w.bin, attributes->size, 2)) {
            NNS_TRY(nns_check_now_and_then(call, box * bins + bin, err));
            if (attributes->pooling == NNS_REGION_LARGEST_CELL)
                pool_cells(&w);
            else
                pool_samples(&w, attributes->pooling == NNS_REGION_MEAN_OF_SAMPLES);
            nns_tensor_write_reals(call->outputs[0], (box * channels + channel) * bins + bin, bins,
                                   w.planes, w.results);
        }
    }
    return NNS_OK;
}

static nns_status region_pool_reference(const nns_call *call, nns_error *err)
{
    for (int64_t box = 0; box < call->outputs[0]->shape.dims[0]; box++)
        NNS_TRY(pool_box(call, box, err));
    return NNS_OK;
}

const nns_op_type nns_op_region_pool = {
    .name = "region_pool",
    .attributes_size = sizeof(nns_region_pool_attributes),
    .min_inputs = 3,
    .max_inputs = 3,
    .outputs = 1,
    .shape = region_pool_shape,
    .cost = nns_cost_of_output,
    .reference = region_pool_reference,
};
