/* As many rows at a time as there are lanes, so that their sums come out as one vector. */
#include "kernels/simd/integers.h"

/* So many products of INT16 and INT8, and one more vector of them, fit 32 bits. */
#define EXACT_LENGTH 256

#define SHORTS ((int64_t)2 * LANES)

typedef int64_t lvec __attribute__((vector_size(2 * sizeof(vec))));

typedef struct rows {
    const int16_t *a;
    const char *weights;
    int64_t a_stride, length;
} rows;

/* All bits in the lanes from `first` on. */
INLINE svec lanes_from(int64_t first)
{
    static const int16_t lane_numbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                           11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                           22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    _Static_assert(sizeof lane_numbers >= sizeof(svec), "every lane has one");
    return (svec)iv_load(lane_numbers) >= (int16_t)first;
}

INLINE svec load(const void *from, bool wide)
{
    return wide ? (svec)iv_load(from) : sv_load_bytes(from, true);
}

INLINE const void *weights_at(const rows *r, int row, int64_t at, bool wide)
{
    return r->weights + (row * r->length + at) * (wide ? 2 : 1);
}

INLINE void add_vector(const rows *r, int64_t at, svec mask, bool wide, ivec *sums)
{
    int64_t in_a = at, in_weights = at;
    NNS_UNROLL
    for (int row = 0; row < LANES; row++, in_a += r->a_stride, in_weights += r->length) {
        /* Or gcc keeps two pointers for each row, and spills vectors to make room for them. */
        if (!__builtin_constant_p(r->a_stride))
            __asm__("" : "+r"(in_a), "+r"(in_weights));
        sums[row] = iv_add_pair_products(sums[row], load(r->a + in_a, true) & mask,
                                         load(weights_at(r, 0, in_weights, wide), wide));
    }
}

/* For rows of half a vector or more, and less than one: their first half and their last. */
INLINE void add_ends(const rows *r, bool wide, ivec *sums)
{
    int64_t last = r->length - LANES;
    svec mask = ~lanes_from(LANES) | lanes_from(SHORTS - last);
    NNS_UNROLL
    for (int row = 0; row < LANES; row++) {
        const int16_t *a = r->a + row * r->a_stride;
        sums[row] = iv_pair_products(
            sv_load_halves(a, a + last, true) & mask,
            sv_load_halves(weights_at(r, row, 0, wide), weights_at(r, row, last, wide), wide));
    }
}

/* What is left after whole vectors is read as the end of the row, with the rest masked off. */
INLINE ivec sum_part(const rows *r, int64_t first, int64_t end, bool wide)
{
    int64_t whole = r->length & -SHORTS;
    ivec sums[LANES] = {0};
    for (int64_t at = first; at < end; at += SHORTS)
        add_vector(r, at, ~(svec){0}, wide, sums);
    if (!whole)
        add_ends(r, wide, sums);
    else if (end == whole && whole < r->length)
        add_vector(r, r->length - SHORTS, lanes_from(SHORTS - (r->length - whole)), wide, sums);
    return iv_sum_each(sums);
}

INLINE void store_exact(const rows *r, bool wide, int64_t *out)
{
    int64_t whole = r->length & -SHORTS, at = 0;
    lvec totals = {0};
    do {
        ivec part = sum_part(r, at, nns_min(at + EXACT_LENGTH, whole), wide);
        totals += __builtin_convertvector(part, lvec);
    } while ((at += EXACT_LENGTH) < whole);
    memcpy(out, &totals, sizeof totals);
}

/* The last rows overlap those before them. */
INLINE void dot_all(const nns_dots *given, int64_t a_stride, bool wide)
{
    const nns_dots d = *given;
    rows all = {d.a, d.weights, a_stride, d.length};
    iv_multiplier multiplier = iv_multiplier_of(d.multiplier ? *d.multiplier : (nns_multiplier){0});
    for (int64_t next = 0; next < d.rows; next += LANES) {
        int64_t first = nns_min(next, d.rows - LANES);
        rows some = {d.a + first * a_stride, weights_at(&all, 0, first * d.length, wide), a_stride,
                     d.length};
        if (!d.multiplier) {
            store_exact(&some, wide, d.sums + first);
            continue;
        }
        ivec sums = sum_part(&some, 0, d.length & -SHORTS, wide);
        sums = d.bias ? iv_add_wrapping(sums, iv_load(d.bias + first)) : sums;
        lvec scaled = __builtin_convertvector(iv_rescale_twice(sums, &multiplier), lvec);
        memcpy(d.sums + first, &scaled, sizeof scaled);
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
