/* Softmax and reductions of quantized rows. Each loop is made once for each type. */
#include "kernels/simd/integers.h"

/* So many vectors of exponentials, of at most 2^19 each, fit a sum of all lanes. */
#define SUMMED_AT_ONCE (2048 / LANES)

#define COLUMN_VECTORS 4

INLINE ivec iv_combine(nns_function function, ivec a, ivec b)
{
    if (function == NNS_ADD)
        return iv_add_wrapping(a, b);
    return function == NNS_MINIMUM ? iv_min(a, b) : iv_max(a, b);
}

INLINE int32_t combine(nns_function function, int32_t a, int32_t b)
{
    if (function == NNS_ADD)
        return (int32_t)((uint32_t)a + (uint32_t)b);
    return (int32_t)(function == NNS_MINIMUM ? nns_min(a, b) : nns_max(a, b));
}

INLINE int32_t combine_lanes(nns_function function, ivec x)
{
    int32_t total = x[0];
    NNS_UNROLL
    for (int i = 1; i < LANES; i++)
        total = combine(function, total, x[i]);
    return total;
}

INLINE ivec vector_at(const char *row, nns_dtype dtype, int64_t index)
{
    return iv_load_as(row + index * bytes_of(dtype), dtype);
}

INLINE int32_t combine_row(nns_function function, const char *row, nns_dtype dtype, int64_t length)
{
    int32_t total = integer_at(row, dtype, 0);
    int64_t at = 1;
    if (length >= LANES) {
        ivec totals = vector_at(row, dtype, 0);
        for (at = LANES; at + LANES <= length; at += LANES)
            totals = iv_combine(function, totals, vector_at(row, dtype, at));
        total = combine_lanes(function, totals);
    }
    for (; at < length; at++)
        total = combine(function, total, integer_at(row, dtype, at));
    return total;
}

/* ---- Softmax ---- */

/* The entry for each element's distance below the largest. */
INLINE ivec look_up(const int32_t *table, int32_t largest, const char *row, nns_dtype dtype,
                    int64_t first)
{
    ivec entries;
    NNS_UNROLL
    for (int i = 0; i < LANES; i++)
        entries[i] = table[largest - integer_at(row, dtype, first + i)];
    return entries;
}

INLINE int64_t sum_exponentials(const int32_t *table, int dropped, int32_t largest, const char *row,
                                nns_dtype dtype, int64_t length)
{
    int64_t sum = 0, at = 0;
    while (at + LANES <= length) {
        ivec sums = {0};
        for (int i = 0; i < SUMMED_AT_ONCE && at + LANES <= length; i++, at += LANES)
            sums += iv_shift_rounding(look_up(table, largest, row, dtype, at), iv_splat(dropped));
        sum += combine_lanes(NNS_ADD, sums);
    }
    for (; at < length; at++)
        sum += nns_shift_rounding(table[largest - integer_at(row, dtype, at)], dropped);
    return sum;
}

INLINE void softmax_of(nns_dtype dtype, nns_integer_softmax how, nns_integer_rows rows,
                       const int32_t *exponentials, const void *extra)
{
    const iv_output output = iv_output_of(&how.output);
    const int64_t bytes = bytes_of(rows.out.dtype);
    for (int64_t i = 0; i < rows.count; i++) {
        const char *in = rows.in.data + i * rows.in.row_stride * bytes_of(dtype);
        char *out = rows.out.data + i * rows.out.row_stride * bytes;
        int32_t largest = combine_row(NNS_MAXIMUM, in, dtype, rows.length);
        int64_t sum = sum_exponentials(exponentials, nns_softmax_dropped_bits(&how), largest, in,
                                       dtype, rows.length);
        const nns_softmax_row row = nns_softmax_row_of(&how, exponentials, extra, sum);
        int64_t at = 0;
        for (; at + LANES <= rows.length; at += LANES) {
            ivec x = look_up(row.table, largest, in, dtype, at);
            x = how.method == NNS_SOFTMAX_LOGARITHM
                    ? iv_add_wrapping(x, iv_splat(row.offset))
                    : iv_high_product(x, iv_splat(row.fraction), false);
            x = iv_result(&output, iv_shift_rounding(x, iv_splat(row.shift)));
            iv_store_as(out + at * bytes, x, bytes);
        }
        for (; at < rows.length; at++)
            set_integer(out, bytes, at,
                        nns_softmax_result(&how, &row, largest - integer_at(in, dtype, at)));
    }
}

static void softmax(const nns_integer_softmax *how, const nns_integer_rows *rows,
                    const int32_t *exponentials, const void *extra)
{
    FOR_ACTIVATIONS(rows->in.dtype, softmax_of, *how, *rows, exponentials, extra);
}

/* ---- Reductions ---- */

/* So many bytes of either type sum within 16 bits. */
#define SHORT_TERMS 128

/* Adds the terms after the first, two vectors of columns to each addition. */
INLINE void add_bytes_down(nns_dtype dtype, const nns_integer_rows *rows, const char *in,
                           ivec *totals)
{
    const int64_t length = rows->length, stride = rows->in.column_stride;
    for (int64_t term = 1; term < length;) {
        svec sums[COLUMN_VECTORS / 2] = {0};
        for (int64_t end = nns_min(term + SHORT_TERMS, length); term < end; term++) {
            NNS_UNROLL
            for (int64_t v = 0; v < COLUMN_VECTORS / 2; v++)
                sums[v] += sv_load_as(in + term * stride + v * 2 * LANES, dtype);
        }
        int16_t shorts[COLUMN_VECTORS * LANES];
        NNS_UNROLL
        for (int64_t v = 0; v < COLUMN_VECTORS / 2; v++)
            iv_store(shorts + v * 2 * LANES, (ivec)sums[v]);
        NNS_UNROLL
        for (int64_t v = 0; v < COLUMN_VECTORS; v++)
            totals[v] = iv_add_wrapping(totals[v], iv_load_shorts(shorts + v * LANES, true));
    }
}

/* Some vectors of results that are neighbours, as their terms are. */
INLINE void reduce_vectors(nns_function function, nns_dtype dtype, const nns_integer_reduction *how,
                           const nns_integer_rows *rows, int64_t first, int vectors)
{
    const iv_output output = iv_output_of(&how->output);
    const iv_multiplier multiplier = iv_multiplier_of(how->multiplier);
    const char *in = rows->in.data + first * bytes_of(dtype);
    ivec totals[COLUMN_VECTORS];
    NNS_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        totals[v] = vector_at(in, dtype, v * LANES);
    const bool in_shorts = function == NNS_ADD && dtype != NNS_INT16 && vectors == COLUMN_VECTORS;
    if (in_shorts)
        add_bytes_down(dtype, rows, in, totals);
    for (int64_t term = 1; !in_shorts && term < rows->length; term++) {
        in += rows->in.column_stride * bytes_of(dtype);
        NNS_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            totals[v] = iv_combine(function, totals[v], vector_at(in, dtype, v * LANES));
    }
    NNS_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        ivec x = iv_rescale_twice(iv_add_wrapping(totals[v], iv_splat(how->offset)), &multiplier);
        iv_store_as(rows->out.data + (first + v * LANES) * bytes_of(dtype), iv_result(&output, x),
                    bytes_of(dtype));
    }
}

INLINE void reduce_by(nns_function function, nns_dtype dtype, const nns_integer_reduction *how,
                      const nns_integer_rows *rows)
{
    const int64_t term_stride = rows->in.column_stride;
    int64_t at = 0;
    if (term_stride != 1 && rows->count >= LANES) {
        for (; at + COLUMN_VECTORS * LANES <= rows->count; at += COLUMN_VECTORS * LANES)
            reduce_vectors(function, dtype, how, rows, at, COLUMN_VECTORS);
        for (; at < rows->count; at += LANES)
            reduce_vectors(function, dtype, how, rows, nns_min(at, rows->count - LANES), 1);
    }
    for (; at < rows->count; at++) {
        const char *in = rows->in.data + at * rows->in.row_stride * bytes_of(dtype);
        int32_t total = combine_row(function, in, dtype, term_stride == 1 ? rows->length : 1);
        for (int64_t term = 1; term_stride != 1 && term < rows->length; term++)
            total = combine(function, total, integer_at(in, dtype, term * term_stride));
        set_integer(rows->out.data, bytes_of(dtype), at * rows->out.row_stride,
                    nns_integer_reduction_result(how, total));
    }
}

INLINE void reduce_of(nns_dtype dtype, const nns_integer_reduction *how,
                      const nns_integer_rows *rows)
{
    if (how->function == NNS_ADD)
        reduce_by(NNS_ADD, dtype, how, rows);
    else if (how->function == NNS_MINIMUM)
        reduce_by(NNS_MINIMUM, dtype, how, rows);
    else
        reduce_by(NNS_MAXIMUM, dtype, how, rows);
}

static void reduce(const nns_integer_reduction *how, const nns_integer_rows *rows)
{
    FOR_ACTIVATIONS(rows->in.dtype, reduce_of, how, rows);
}

void ISA_SYMBOL(nns_fill_integer_rows)(nns_kernels *kernels)
{
    kernels->integers.softmax = softmax;
    kernels->integers.reduce = reduce;
}
