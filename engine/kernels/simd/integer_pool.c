/* One row of a pooled quantized image. */
#include "kernels/simd/integers.h"

#define MOST_VECTORS 4

/* The cells under one window. */
typedef struct cells {
    const char *first;
    int64_t rows, columns, row_step, column_step; /* in bytes */
    int32_t half;                                 /* of the divisor, rounded down */
    double inverse;
} cells;

/* The extra half keeps each quotient well away from a whole number, so rounding cannot cross one.
 */
INLINE ivec divide(ivec sums, const cells *c)
{
    ivec sign = sums >> 31, size = (sums ^ sign) - sign + c->half;
    dvec halves[2];
    NNS_UNROLL
    for (int i = 0; i < 2; i++)
        halves[i] = dv_floor((dv_of_integers(size, i) + 0.5) * c->inverse);
    return (__builtin_convertvector(v_of_doubles(halves), ivec) ^ sign) - sign;
}

/* `count` channels from `channel` on: less than one vector, or `vectors` whole ones. */
INLINE void pool_vectors(nns_dtype dtype, bool average, const cells *c, const iv_output *output,
                         char *out, int64_t channel, int vectors, int64_t count)
{
    const int64_t bytes = bytes_of(dtype);
    ivec totals[MOST_VECTORS];
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        totals[v] = iv_splat(average ? 0 : INT32_MIN);
    for (int64_t i = 0; i < c->rows; i++) {
        for (int64_t j = 0; j < c->columns; j++) {
            const char *in = c->first + i * c->row_step + j * c->column_step + channel * bytes;
            NNS_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                ivec x = iv_load_up_to(in + v * LANES * bytes, dtype, count);
                totals[v] = average ? totals[v] + x : iv_max(totals[v], x);
            }
        }
    }
    NNS_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        iv_store_up_to(out + (channel + v * LANES) * bytes,
                       iv_result(output, average ? divide(totals[v], c) : totals[v]), bytes, count);
}

/* A maximum of bytes needs no wider lanes. Compilers make one instruction of each inner loop. */
#define LINE 16

INLINE void take_larger(uint8_t *largest, const char *from, uint8_t flip)
{
    uint8_t x[LINE];
    memcpy(x, from, LINE);
    for (int k = 0; k < LINE; k++) {
        uint8_t next = x[k] ^ flip;
        largest[k] = next > largest[k] ? next : largest[k];
    }
}

/* `side` is 0, or that of a square window. */
INLINE void max_of_bytes(nns_dtype dtype, const cells *c, int side, nns_integer_output output,
                         char *out, int64_t channels)
{
    const uint8_t flip = dtype == NNS_INT8 ? 128 : 0, high = (uint8_t)output.high ^ flip;
    for (int64_t next = 0; next < channels; next += LINE) {
        const int64_t at = nns_min(next, channels - LINE);
        uint8_t largest[LINE];
        memset(largest, (uint8_t)output.low ^ flip, LINE);
        NNS_UNROLL
        for (int i = 0; i < side * side; i++)
            take_larger(largest, c->first + i / side * c->row_step + i % side * c->column_step + at,
                        flip);
        for (int64_t i = 0; !side && i < c->rows; i++)
            for (int64_t j = 0; j < c->columns; j++)
                take_larger(largest, c->first + i * c->row_step + j * c->column_step + at, flip);
        for (int k = 0; k < LINE; k++)
            largest[k] = (uint8_t)(largest[k] < high ? largest[k] : high) ^ flip;
        memcpy(out + at, largest, LINE);
    }
}

INLINE void pool_of(nns_dtype dtype, bool average, nns_integer_pool_row row)
{
    const nns_image_window w = *row.window;
    const iv_output output = iv_output_of(&row.output);
    const int64_t pixel = w.in_stride * bytes_of(dtype), line = w.x.input * pixel;
    for (int64_t x = 0; x < w.x.output; x++) {
        int32_t divisor = (int32_t)nns_max((int64_t)(row.y->divisor * row.xs[x].divisor), 1);
        const cells c = {row.in + row.y->first * line + row.xs[x].first * pixel,
                         row.y->count,
                         row.xs[x].count,
                         w.y.dilation * line,
                         w.x.dilation * pixel,
                         divisor / 2,
                         average ? 1.0 / divisor : 1};
        char *out = row.out + x * w.out_stride * bytes_of(dtype);
        if (!average && bytes_of(dtype) == 1 && w.channels >= LINE) {
            if (c.rows == 3 && c.columns == 3)
                max_of_bytes(dtype, &c, 3, row.output, out, w.channels);
            else if (c.rows == 2 && c.columns == 2)
                max_of_bytes(dtype, &c, 2, row.output, out, w.channels);
            else
                max_of_bytes(dtype, &c, 0, row.output, out, w.channels);
            continue;
        }
        int64_t at = 0;
        for (; at + MOST_VECTORS * LANES <= w.channels; at += MOST_VECTORS * LANES)
            pool_vectors(dtype, average, &c, &output, out, at, MOST_VECTORS, LANES);
        for (; at < w.channels && w.channels >= LANES; at += LANES)
            pool_vectors(dtype, average, &c, &output, out, nns_min(at, w.channels - LANES), 1,
                         LANES);
        if (w.channels < LANES)
            pool_vectors(dtype, average, &c, &output, out, 0, 1, w.channels);
    }
}

static void pool(const nns_integer_pool_row *row)
{
    if (row->average)
        FOR_ACTIVATIONS(row->output.dtype, pool_of, true, *row);
    else
        FOR_ACTIVATIONS(row->output.dtype, pool_of, false, *row);
}

void ISA_SYMBOL(nns_fill_integer_pool)(nns_kernels *kernels)
{
    kernels->integers.pool = pool;
}
