/* Depthwise convolution: a vector of channels at a time, over a strip of output pixels. */
#include "kernels/simd/vector.h"

#define STRIP 8
#define MAX_WIDTH 7

typedef struct row {
    const nns_image_window *window;
    const float *image; /* at the first input row that the window covers */
    int64_t row_step;   /* to the next such row */
    int64_t row_count;
    int64_t first_tap;
    int64_t weights_step; /* to the next vector of channels */
    const float *weights;
    const nns_activation *activation;
    float *out;
} row;

/* Loads each input pixel once, and adds it to every sum of the strip whose window covers it. */
INLINE void strip(const row *r, int width, int stride, bool at_edge, int64_t x, int64_t channels)
{
    const int64_t in_stride = r->window->in_stride, out_stride = r->window->out_stride;
    const int64_t origin = nns_window_origin(&r->window->x, x);
    const uint64_t input_width = (uint64_t)r->window->x.input;
    const int64_t outputs = r->window->x.output - x;
    const float *weights = r->weights;
    for (int64_t c = 0; c < channels; c += LANES, weights += r->weights_step) {
        vec sums[STRIP];
        NNS_UNROLL
        for (int i = 0; i < STRIP; i++)
            sums[i] = v_load(weights);

        const float *row_weights = weights + (1 + r->first_tap) * LANES;
        for (int64_t y = 0; y < r->row_count; y++, row_weights += width * LANES) {
            vec taps[MAX_WIDTH];
            NNS_UNROLL
            for (int k = 0; k < width; k++)
                taps[k] = v_load(row_weights + k * LANES);
            int64_t at = y * r->row_step + origin * in_stride + c;
            NNS_UNROLL
            for (int j = 0; j < (STRIP - 1) * stride + width; j++, at += in_stride) {
                if (at_edge && (uint64_t)(origin + j) >= input_width)
                    continue;
                vec pixel = v_load(r->image + at);
                /* Or gcc folds the load into each FMA, and the load ports become the limit. */
                V_KEEP_IN_REGISTER(pixel);
                NNS_UNROLL
                for (int i = 0; i < STRIP; i++)
                    if (j >= i * stride && j < i * stride + width)
                        sums[i] = v_fma(pixel, taps[j - i * stride], sums[i]);
            }
        }

        v_activate(sums, STRIP, r->activation);
        float *out = r->out + x * out_stride + c;
        NNS_UNROLL
        for (int i = 0; i < STRIP; i++)
            if (!at_edge || i < outputs)
                v_store(out + i * out_stride, sums[i]);
    }
}

INLINE void strips(const row *r, int width, int stride, int64_t channels)
{
    const nns_window_axis *axis = &r->window->x;
    for (int64_t x = 0; x < axis->output; x += STRIP) {
        bool inside = x + STRIP <= axis->output && nns_window_origin(axis, x) >= 0 &&
                      nns_window_origin(axis, x + STRIP - 1) + width <= axis->input;
        if (inside)
            strip(r, width, stride, false, x, channels);
        else
            strip(r, width, stride, true, x, channels);
    }
}

#define STRIPS_FUNCTION(width, stride)                                                             \
    static void strips_##width##_##stride(const row *r, int64_t channels)                          \
    {                                                                                              \
        strips(r, width, stride, channels);                                                        \
    }

STRIPS_FUNCTION(3, 1)
STRIPS_FUNCTION(3, 2)
STRIPS_FUNCTION(5, 1)
STRIPS_FUNCTION(5, 2)
STRIPS_FUNCTION(7, 1)

/* Any window, and the channels past the last whole vector. */
static void pixels(const row *r, int64_t first_channel)
{
    const nns_image_window *window = r->window;
    for (int64_t x = 0; x < window->x.output; x++) {
        nns_range taps = nns_window_taps(&window->x, x);
        int64_t origin = nns_window_origin(&window->x, x);
        for (int64_t c = first_channel; c < window->channels; c += LANES) {
            const float *weights = r->weights + c / LANES * r->weights_step;
            vec sum = v_load(weights);
            weights += (1 + r->first_tap) * LANES;
            for (int64_t y = 0; y < r->row_count; y++, weights += window->x.size * LANES) {
                const float *line = r->image + y * r->row_step + c;
                for (int64_t k = taps.first; k < taps.end; k++) {
                    const float *in = line + (origin + k * window->x.dilation) * window->in_stride;
                    sum = v_fma(v_load_up_to(in, window->channels - c), v_load(weights + k * LANES),
                                sum);
                }
            }
            v_activate(&sum, 1, r->activation);
            v_store_up_to(r->out + x * window->out_stride + c, sum, window->channels - c);
        }
    }
}

static void depthwise(const nns_image_window *window, const float *image, const float *weights,
                      const nns_activation *activation, int64_t y, float *out)
{
    static void (*const by_width_and_stride[MAX_WIDTH + 1][3])(const row *, int64_t) = {
        [3] = {NULL, strips_3_1, strips_3_2},
        [5] = {NULL, strips_5_1, strips_5_2},
        [7] = {NULL, strips_7_1},
    };
    const nns_window_axis *x = &window->x;
    nns_range taps = nns_window_taps(&window->y, y);
    int64_t top = nns_window_origin(&window->y, y) + taps.first * window->y.dilation;
    row r = {
        .window = window,
        .image = taps.first < taps.end ? image + top * x->input * window->in_stride : image,
        .row_step = nns_min(window->y.dilation, window->y.input) * x->input * window->in_stride,
        .row_count = taps.end - taps.first,
        .first_tap = taps.first * x->size,
        .weights_step = (1 + window->y.size * x->size) * LANES,
        .weights = weights,
        .activation = activation,
        .out = out,
    };
    int64_t done = 0;
    if (x->size <= MAX_WIDTH && x->stride <= 2 && x->dilation == 1 &&
        by_width_and_stride[x->size][x->stride]) {
        done = window->channels / LANES * LANES;
        by_width_and_stride[x->size][x->stride](&r, done);
    }
    if (done < window->channels)
        pixels(&r, done);
}

void ISA_SYMBOL(nns_fill_depthwise)(nns_kernels *kernels)
{
    kernels->depthwise = depthwise;
}
