/* As many rows at a time as there are lanes, so that their sums come out as one vector. */
#include "kernels/simd/shorts.h"

/* So many products of INT16 and INT8, and one more vector of them, fit 32 bits. */
#define EXACT_LENGTH 256

typedef struct rows {
    const int16_t *a;
    const char *weights;
    int64_t a_stride, length;
} rows;

INLINE const void *weights_at(const rows *r, int row, int64_t at, bool wide)
{
    return r->weights + (row * r->length + at) * (wide ? 2 : 1);
}

INLINE void add_vector(const rows *r, int64_t at, svec mask, bool wide, uvec *sums)
{
    NNS_UNROLL
    for (int row = 0; row < LANES; row++)
        sums[row] += s_multiply_pairs(s_load(r->a + row * r->a_stride + at, true) & mask,
                                      s_load(weights_at(r, row, at, wide), wide));
}

/* For rows of half a vector or more, and less than one: their first half and their last. */
INLINE void add_ends(const rows *r, bool wide, uvec *sums)
{
    int64_t last = r->length - LANES;
    svec mask = ~s_lanes_from(LANES) | s_lanes_from(SHORTS - last);
    NNS_UNROLL
    for (int row = 0; row < LANES; row++) {
        const int16_t *a = r->a + row * r->a_stride;
        sums[row] += s_multiply_pairs(
            s_load_halves(a, a + last, true) & mask,
            s_load_halves(weights_at(r, row, 0, wide), weights_at(r, row, last, wide), wide));
    }
}

/* What is left after whole vectors is read as the end of the row, with the rest masked off. */
INLINE void dot_rows(const rows *r, bool wide, int64_t *out)
{
    int64_t whole = r->length & -SHORTS, at = 0;
    lvec totals = {0};
    do {
        uvec sums[LANES] = {0};
        for (int64_t end = nns_min(at + EXACT_LENGTH, whole); at < end; at += SHORTS)
            add_vector(r, at, ~(svec){0}, wide, sums);
        if (!whole)
            add_ends(r, wide, sums);
        else if (at == whole && whole < r->length)
            add_vector(r, r->length - SHORTS, s_lanes_from(SHORTS - (r->length - whole)), wide,
                       sums);
        totals += __builtin_convertvector(s_sum_each(sums), lvec);
    } while (at < whole);
    memcpy(out, &totals, sizeof totals);
}

/* The last rows overlap those before them. */
INLINE void dot_all(const nns_dots *d, int64_t a_stride, bool wide)
{
    rows all = {d->a, d->weights, a_stride, d->length};
    for (int64_t next = 0, count = d->rows; next < count; next += LANES) {
        int64_t first = nns_min(next, count - LANES);
        rows some = {all.a + first * a_stride, weights_at(&all, 0, first * all.length, wide),
                     a_stride, all.length};
        dot_rows(&some, wide, d->sums + first);
    }
}

static void dots(const nns_dots *d)
{
    if (d->rows < LANES || d->length < LANES)
        nns_dots_plain(d);
    else if (d->wide)
        dot_all(d, d->a_stride, true);
    else if (d->a_stride)
        dot_all(d, d->a_stride, false);
    else
        dot_all(d, 0, false);
}

void ISA_SYMBOL(nns_fill_dots)(nns_kernels *kernels)
{
    kernels->dots = dots;
}
