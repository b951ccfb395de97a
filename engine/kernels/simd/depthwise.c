/* Depthwise convolution: a vector of channels at a time, over a strip of output pixels. */
#include "kernels/simd/vector.h"

#define STRIP 8
#define MAX_WIDTH 7

typedef struct row {
    const nns_image_window *window;
    const float *image;
    int64_t top, line_step, ring_floats; /* from the first line that the window covers */
    int64_t line_count;
    int64_t first_tap;
    int64_t weights_step; /* to the next vector of channels */
    const float *weights;
    nns_activation activation;
    float *out;
} row;

/* Constant wherever it is passed. */
typedef struct strip_shape {
    int length, width, stride;
    bool ragged;  /* it may reach past the last output, or over half a window into the padding */
    bool partial; /* its channels do not fill a vector */
} strip_shape;

INLINE int64_t next_line(const row *r, int64_t line)
{
    line += r->line_step;
    return line >= r->ring_floats ? line - r->ring_floats : line;
}

/* Loads each input pixel once, and adds it to every sum of the strip whose window covers it. */
INLINE void strip(const row *r, strip_shape shape, int64_t x, nns_range channels)
{
    const int length = shape.length, span = (length - 1) * shape.stride + shape.width;
    const int margin = shape.width / 2;
    const int64_t in_stride = r->window->in_stride, out_stride = r->window->out_stride;
    const int64_t origin = nns_window_origin(&r->window->x, x);
    const uint64_t input_width = (uint64_t)r->window->x.input;
    const int64_t outputs = r->window->x.output - x;
    const int64_t lanes = shape.partial ? channels.end - channels.first : LANES;
    const float *weights = r->weights + channels.first / LANES * r->weights_step;
    for (int64_t c = channels.first; c < channels.end; c += LANES, weights += r->weights_step) {
        vec sums[STRIP];
        NNS_UNROLL
        for (int i = 0; i < length; i++)
            sums[i] = v_load(weights);

        const float *line_weights = weights + (1 + r->first_tap) * LANES;
        for (int64_t y = 0, line = r->top; y < r->line_count;
             y++, line = next_line(r, line), line_weights += shape.width * LANES) {
            vec taps[MAX_WIDTH];
            NNS_UNROLL
            for (int k = 0; k < shape.width; k++)
                taps[k] = v_load(line_weights + k * LANES);
            int64_t at = line + origin * in_stride + c;
            NNS_UNROLL
            for (int j = 0; j < span; j++, at += in_stride) {
                const bool may_miss = shape.ragged || j < margin || j >= span - margin;
                if (may_miss && (uint64_t)(origin + j) >= input_width)
                    continue;
                vec pixel =
                    shape.partial ? v_load_part(r->image + at, lanes) : v_load(r->image + at);
                /* Or gcc folds the load into each FMA, and the load ports become the limit. */
                V_KEEP_IN_REGISTER(pixel);
                NNS_UNROLL
                for (int i = 0; i < length; i++)
                    if (j >= i * shape.stride && j < i * shape.stride + shape.width)
                        sums[i] = v_fma_in_place(pixel, taps[j - i * shape.stride], sums[i]);
            }
        }

        v_activate(sums, length, &r->activation);
        float *out = r->out + x * out_stride + c;
        NNS_UNROLL
        for (int i = 0; i < length; i++)
            if (!shape.ragged || i < outputs)
                v_store_up_to(out + i * out_stride, sums[i], lanes);
    }
}

/* The last strip overlaps the one before it, and so is whole too. */
INLINE void whole_strips(const row *r, int length, int width, int stride, int64_t channels)
{
    const int64_t last = r->window->x.output - length;
    for (int64_t x = 0; x < last + length; x += length)
        strip(r, (strip_shape){length, width, stride, false, false}, nns_min(x, last),
              (nns_range){0, channels});
}

INLINE void strips(const row *r, int width, int stride)
{
    /* Sixteen registers must hold the sums, the taps and a pixel; and at times its mask. */
    const int length = width < MAX_WIDTH ? STRIP : STRIP - 1;
    const int partial_length = width < MAX_WIDTH ? STRIP : STRIP / 2;
    const nns_window_axis *axis = &r->window->x;
    const int64_t channels = r->window->channels, whole = channels / LANES * LANES;
    const bool is_even = axis->output >= STRIP - 1 && axis->pad_before <= width / 2 &&
                         nns_window_origin(axis, axis->output - 1) + width / 2 < axis->input;
    if (!is_even) {
        for (int64_t x = 0; x < axis->output; x += length)
            strip(r, (strip_shape){length, width, stride, true, false}, x, (nns_range){0, whole});
    } else if (length < STRIP ||
               nns_round_up(axis->output, STRIP - 1) < nns_round_up(axis->output, STRIP)) {
        whole_strips(r, STRIP - 1, width, stride, whole);
    } else {
        whole_strips(r, STRIP, width, stride, whole);
    }
    for (int64_t x = 0; whole < channels && x < axis->output; x += partial_length)
        strip(r, (strip_shape){partial_length, width, stride, true, true}, x,
              (nns_range){whole, channels});
}

#define STRIPS_FUNCTION(width, stride)                                                             \
    static void strips_##width##_##stride(const row *r)                                            \
    {                                                                                              \
        strips(r, width, stride);                                                                  \
    }

STRIPS_FUNCTION(3, 1)
STRIPS_FUNCTION(3, 2)
STRIPS_FUNCTION(5, 1)
STRIPS_FUNCTION(5, 2)
STRIPS_FUNCTION(7, 1)

/* Any window. */
static void pixels(const row *r)
{
    const nns_image_window *window = r->window;
    for (int64_t x = 0; x < window->x.output; x++) {
        nns_range taps = nns_window_taps(&window->x, x);
        int64_t origin = nns_window_origin(&window->x, x);
        for (int64_t c = 0; c < window->channels; c += LANES) {
            const float *weights = r->weights + c / LANES * r->weights_step;
            vec sum = v_load(weights);
            weights += (1 + r->first_tap) * LANES;
            for (int64_t y = 0, line = r->top; y < r->line_count;
                 y++, line = next_line(r, line), weights += window->x.size * LANES) {
                for (int64_t k = taps.first; k < taps.end; k++) {
                    int64_t at = line + (origin + k * window->x.dilation) * window->in_stride + c;
                    sum = v_fma(v_load_up_to(r->image + at, window->channels - c),
                                v_load(weights + k * LANES), sum);
                }
            }
            v_activate(&sum, 1, &r->activation);
            v_store_up_to(r->out + x * window->out_stride + c, sum, window->channels - c);
        }
    }
}

static void depthwise(const nns_image_window *window, nns_lines image, const float *weights,
                      const nns_activation *activation, int64_t y, float *out)
{
    static void (*const by_width_and_stride[MAX_WIDTH + 1][3])(const row *) = {
        [3] = {NULL, strips_3_1, strips_3_2},
        [5] = {NULL, strips_5_1, strips_5_2},
        [7] = {NULL, strips_7_1},
    };
    const nns_window_axis *x = &window->x;
    const int64_t line = x->input * window->in_stride;
    nns_range taps = nns_window_taps(&window->y, y);
    int64_t top = nns_window_origin(&window->y, y) + taps.first * window->y.dilation;
    row r = {
        .window = window,
        .image = image.data,
        .top = taps.first < taps.end ? top % image.count * line : 0,
        .line_step = nns_min(window->y.dilation, window->y.input) * line,
        .ring_floats = image.count * line,
        .line_count = taps.end - taps.first,
        .first_tap = taps.first * x->size,
        .weights_step = (1 + window->y.size * x->size) * LANES,
        .weights = weights,
        .activation = *activation,
        .out = out,
    };
    if (x->size <= MAX_WIDTH && x->stride <= 2 && x->dilation == 1 &&
        by_width_and_stride[x->size][x->stride])
        by_width_and_stride[x->size][x->stride](&r);
    else
        pixels(&r);
}

void ISA_SYMBOL(nns_fill_depthwise)(nns_kernels *kernels)
{
    kernels->depthwise = depthwise;
}
