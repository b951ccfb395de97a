/* Pooling and resizing of one output row, channels last. */
#include "kernels/simd/vector.h"

#include <float.h>

#define MAX_VECTORS 6

typedef struct patch {
    const float *first; /* in the line at place 0 */
    int64_t top, rows, row_step, ring_floats, columns, column_step;
    float divisor;
} patch;

/* An average sums each row on its own, so that a whole image's sum stays accurate. */
INLINE void pool_vectors(const patch *p, bool average, int vectors, int64_t c, int64_t last,
                         float *out)
{
    vec totals[MAX_VECTORS];
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        totals[v] = v_splat(average ? 0 : p->rows && p->columns ? -INFINITY : -FLT_MAX);
    for (int64_t y = 0, line = p->top; y < p->rows; y++, line += p->row_step) {
        line -= line >= p->ring_floats ? p->ring_floats : 0;
        vec sums[MAX_VECTORS] = {0};
        for (int64_t x = 0; x < p->columns; x++) {
            const float *pixel = p->first + line + x * p->column_step + c;
            NNS_UNROLL
            for (int v = 0; v < vectors; v++) {
                vec value = v_load_up_to(pixel + v * LANES, last);
                if (average)
                    sums[v] += value;
                else
                    totals[v] = v_max(totals[v], value);
            }
        }
        NNS_UNROLL
        for (int v = 0; v < vectors; v++)
            totals[v] = average ? totals[v] + sums[v] : totals[v];
    }
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        v_store_up_to(out + c + v * LANES, average ? totals[v] / p->divisor : totals[v], last);
}

INLINE void pool_row(const nns_image_window *window, nns_lines image, bool average,
                     const nns_pool_span *y, const nns_pool_span *xs, float *out)
{
    int64_t line = window->x.input * window->in_stride, channels = window->channels;
    patch p = {
        .top = y->first % image.count * line,
        .rows = y->count,
        .ring_floats = image.count * line,
        .row_step = nns_min(window->y.dilation, window->y.input) * line,
        .column_step = nns_min(window->x.dilation, window->x.input) * window->in_stride,
    };
    for (int64_t x = 0; x < window->x.output; x++, out += window->out_stride) {
        p.first = image.data + xs[x].first * window->in_stride;
        p.columns = xs[x].count;
        p.divisor = y->divisor * xs[x].divisor;
        int64_t c = 0;
        for (; c + MAX_VECTORS * LANES <= channels; c += MAX_VECTORS * LANES)
            pool_vectors(&p, average, MAX_VECTORS, c, LANES, out);
        for (; c + 2 * LANES <= channels; c += 2 * LANES)
            pool_vectors(&p, average, 2, c, LANES, out);
        for (; c < channels; c += LANES)
            pool_vectors(&p, average, 1, c, channels - c, out);
    }
}

static void pool(const nns_image_window *window, nns_lines image, bool average,
                 const nns_pool_span *y, const nns_pool_span *xs, float *out)
{
    if (average)
        pool_row(window, image, true, y, xs, out);
    else
        pool_row(window, image, false, y, xs, out);
}

INLINE vec blend(vec low, vec high, float weight)
{
    return v_fma(high, v_splat(weight), low * (1 - weight));
}

static void resize(const nns_image_window *window, const float *image, bool linear,
                   const nns_resize_tap *y, const nns_resize_tap *xs, float *out)
{
    int64_t channels = window->channels, in_stride = window->in_stride;
    const float *top = image + y->low * window->x.input * in_stride;
    const float *bottom = image + y->high * window->x.input * in_stride;
    for (int64_t x = 0; x < window->x.output; x++, out += window->out_stride) {
        int64_t left = xs[x].low * in_stride, right = xs[x].high * in_stride;
        for (int64_t c = 0; c < channels; c += LANES) {
            int64_t count = channels - c;
            vec value = v_load_up_to(top + left + c, count);
            if (linear)
                value = blend(blend(value, v_load_up_to(top + right + c, count), xs[x].weight),
                              blend(v_load_up_to(bottom + left + c, count),
                                    v_load_up_to(bottom + right + c, count), xs[x].weight),
                              y->weight);
            v_store_up_to(out + c, value, count);
        }
    }
}

void ISA_SYMBOL(nns_fill_image)(nns_kernels *kernels)
{
    kernels->pool = pool;
    kernels->resize = resize;
}
