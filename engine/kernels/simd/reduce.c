/* Sums, minima and maxima: along rows, and down columns. */
#include "kernels/simd/vector.h"

#define MAX_VECTORS 4

/* A long sum is made of short ones, so that small terms are not lost beside a large total. */
#define TERMS_PER_PART 256

INLINE vec identity(nns_function function)
{
    return v_splat(function == NNS_ADD ? 0 : function == NNS_MAXIMUM ? -INFINITY : INFINITY);
}

INLINE vec combine(nns_function function, vec total, vec x)
{
    if (function == NNS_ADD)
        return total + x;
    return v_either_nan(x, function == NNS_MAXIMUM ? v_max(x, total) : v_min(x, total));
}

/* Combines `count` runs, `stride` apart, of `vectors` vectors that each have `lanes` lanes. */
INLINE void combine_runs(nns_function function, const float *in, int64_t count, int64_t stride,
                         int vectors, int64_t lanes, vec *totals)
{
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        totals[v] = identity(function);
    for (int64_t first = 0; first < count; first += TERMS_PER_PART) {
        vec parts[MAX_VECTORS];
        NNS_UNROLL
        for (int v = 0; v < vectors; v++)
            parts[v] = identity(function);
        for (int64_t i = first; i < nns_min(first + TERMS_PER_PART, count); i++) {
            NNS_UNROLL
            for (int v = 0; v < vectors; v++)
                parts[v] =
                    combine(function, parts[v], v_load_up_to(in + i * stride + v * LANES, lanes));
        }
        NNS_UNROLL
        for (int v = 0; v < vectors; v++)
            totals[v] = combine(function, totals[v], parts[v]);
    }
}

INLINE float reduce_row(nns_function function, const float *in, int64_t length)
{
    const int64_t span = MAX_VECTORS * LANES;
    vec totals[MAX_VECTORS];
    combine_runs(function, in, length / span, span, MAX_VECTORS, LANES, totals);
    vec total = totals[0];
    NNS_UNROLL
    for (int v = 1; v < MAX_VECTORS; v++)
        total = combine(function, total, totals[v]);
    for (int64_t i = length / span * span; i < length; i += LANES)
        total = combine(
            function, total,
            v_first_lanes(v_load_up_to(in + i, length - i), length - i, identity(function)));
    if (function == NNS_ADD)
        return v_sum_lanes(total);
    V_FOLD(total, other, combine(function, total, other));
    vec extreme = total;
    NNS_UNROLL
    for (int i = 1; i < FOLDED_LANES; i++)
        extreme = combine(function, extreme, v_splat(total[i]));
    return extreme[0];
}

INLINE void reduce_with(nns_function function, const nns_rows *p, bool down, float divisor)
{
    if (!down) {
        for (int64_t row = 0; row < p->count; row++)
            p->out[row * p->out_stride] =
                reduce_row(function, p->in + row * p->in_stride, p->length) / divisor;
        return;
    }
    vec totals[MAX_VECTORS];
    int64_t i = 0;
    for (; i + MAX_VECTORS * LANES <= p->length; i += MAX_VECTORS * LANES) {
        combine_runs(function, p->in + i, p->count, p->in_stride, MAX_VECTORS, LANES, totals);
        NNS_UNROLL
        for (int v = 0; v < MAX_VECTORS; v++)
            v_store(p->out + i + v * LANES, totals[v] / divisor);
    }
    for (; i < p->length; i += LANES) {
        combine_runs(function, p->in + i, p->count, p->in_stride, 1, p->length - i, totals);
        v_store_up_to(p->out + i, totals[0] / divisor, p->length - i);
    }
}

static void reduce(nns_function function, const nns_rows *rows, bool down, float divisor)
{
    if (function == NNS_ADD)
        reduce_with(NNS_ADD, rows, down, divisor);
    else if (function == NNS_MAXIMUM)
        reduce_with(NNS_MAXIMUM, rows, down, divisor);
    else
        reduce_with(NNS_MINIMUM, rows, down, divisor);
}

void ISA_SYMBOL(nns_fill_reduce)(nns_kernels *kernels)
{
    kernels->reduce = reduce;
}
