/* The transforms and products of kernels/integer_winograd.h, at the points 0, 1, -1, 2, -2, inf. */
#include "kernels/integer_winograd.h"
#include "kernels/simd/integers.h"

#define SIDE NNS_SQUARE_SIDE
#define POINTS NNS_SQUARE_POINTS
#define BLOCK (2 * LANES)
#define TILE_SQUARES 4
#define INVERSE_OF_9 0x38e38e39U

_Static_assert(INVERSE_OF_9 * 9 == 1, "modulo 2^32");

INLINE int64_t squares_in(nns_range cells)
{
    return (cells.end - cells.first + SIDE - 1) / SIDE;
}

/* ---- Inputs ---- */

/* It gains at most 10 times on each axis, from 255. */
INLINE void transform_inputs(const svec *d, int64_t step, svec *out, int64_t out_step)
{
    svec d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step], d4 = d[4 * step];
    svec even = d4 - d2, odd = d3 - d1, far_even = d4 - d2 * 4, far_odd = d3 - d1 * 4;
    out[0] = (d0 - d2) * 4 + even;
    out[out_step] = far_even + far_odd;
    out[2 * out_step] = far_even - far_odd;
    out[3 * out_step] = even + odd * 2;
    out[4 * out_step] = even - odd * 2;
    out[5 * out_step] = d[5 * step] - d3 - odd * 4;
}

/* Lanes past the last channel hold anything, and meet weights of 0. */
INLINE svec load_cell(const nns_integer_winograd *p, nns_dtype dtype, int64_t y, int64_t x,
                      int64_t channel)
{
    const nns_image_window *w = p->window;
    if (y < 0 || y >= w->y.input || x < 0 || x >= w->x.input)
        return (svec){0};
    const char *from = p->image.data + (y * w->x.input + x) * w->in_stride + channel;
    ivec bytes = iv_load_before(from, p->image.end);
    return sv_load_as(&bytes, dtype) - (int16_t)p->image.zero;
}

INLINE void transform_square(const nns_integer_winograd *p, nns_dtype dtype, int64_t top,
                             int64_t left, svec *out, int64_t squares)
{
    const nns_image_window *w = p->window;
    const svec zero = (svec){0} + (int16_t)p->image.zero;
    const int64_t pixel = w->in_stride, line = w->x.input * pixel;
    const int64_t corner = top * line + left * pixel;
    const int64_t room = p->image.end - p->image.data - 5 * (line + pixel) - corner - BLOCK;
    const bool fits_across = left >= 0 && left + 6 <= w->x.input;
    for (int64_t channel = 0; channel < w->channels; channel += BLOCK, out += POINTS * squares) {
        svec halfway[POINTS], cells[6];
        for (int64_t y = 0; y < 6; y++) {
            if (fits_across && top + y >= 0 && top + y < w->y.input &&
                channel <= room + (5 - y) * line) {
                const char *from = p->image.data + corner + y * line + channel;
                NNS_UNROLL
                for (int x = 0; x < 6; x++)
                    cells[x] = sv_load_as(from + x * pixel, dtype) - zero;
            } else {
                NNS_UNROLL
                for (int x = 0; x < 6; x++)
                    cells[x] = load_cell(p, dtype, top + y, left + x, channel);
            }
            transform_inputs(cells, 1, halfway + 6 * y, 1);
        }
        for (int x = 0; x < 6; x++)
            transform_inputs(halfway + x, 6, out + x * squares, 6 * squares);
    }
}

INLINE void transform_squares(const nns_integer_winograd *p, nns_dtype dtype)
{
    const int64_t squares = squares_in(p->ys) * squares_in(p->xs);
    svec *out = (svec *)p->inputs;
    for (int64_t y = p->ys.first; y < p->ys.end; y += SIDE)
        for (int64_t x = p->xs.first; x < p->xs.end; x += SIDE)
            transform_square(p, dtype, y - p->window->y.pad_before, x - p->window->x.pad_before,
                             out++, squares);
}

static void winograd_input(const nns_integer_winograd *p)
{
    if (p->image.dtype == NNS_INT8)
        transform_squares(p, NNS_INT8);
    else
        transform_squares(p, NNS_UINT8);
}

/* ---- Weights ---- */

/* It gains at most 7 times on each axis. The divisors are left to the sums. */
INLINE void transform_taps(svec first, svec middle, svec last, svec *out, int64_t step)
{
    svec ends = first + last, far_ends = first + last * 4;
    out[0] = first;
    out[step] = ends + middle;
    out[2 * step] = ends - middle;
    out[3 * step] = far_ends + middle * 2;
    out[4 * step] = far_ends - middle * 2;
    out[5 * step] = last;
}

/* `count` vectors of each tap. Each point then has BLOCK, of which the others are 0. */
INLINE void transform_weights(const char *from, int64_t tap_bytes, nns_dtype dtype, int64_t count,
                              svec *out)
{
    for (int64_t i = 0; i < count; i++, from += BLOCK * bytes_of(dtype)) {
        svec halfway[18];
        NNS_UNROLL
        for (int x = 0; x < 3; x++)
            transform_taps(sv_load_as(from + x * tap_bytes, dtype),
                           sv_load_as(from + (3 + x) * tap_bytes, dtype),
                           sv_load_as(from + (6 + x) * tap_bytes, dtype), halfway + x, 3);
        NNS_UNROLL
        for (int y = 0; y < 6; y++)
            transform_taps(halfway[3 * y], halfway[3 * y + 1], halfway[3 * y + 2],
                           out + 6 * y * BLOCK + i, BLOCK);
    }
    for (int point = 0; point < POINTS && count < BLOCK; point++)
        memset(out + point * BLOCK + count, 0, (size_t)(BLOCK - count) * sizeof *out);
}

/* ---- Products ---- */

/* One block at one point, for a register tile of squares. */
INLINE void multiply(const int16_t *inputs, const svec *weights, ivec *totals, int squares,
                     int vectors, bool is_first)
{
    ivec sums[TILE_SQUARES][2];
    NNS_UNROLL
    for (int i = 0; i < squares * vectors; i++)
        sums[i / vectors][i % vectors] = is_first ? iv_splat(0) : totals[i];
    NNS_UNROLL
    for (int pair = 0; pair < LANES; pair++) {
        NNS_UNROLL
        for (int s = 0; s < squares; s++) {
            svec x = (svec)iv_splat_word(inputs + s * BLOCK + 2 * pair);
            NNS_UNROLL
            for (int v = 0; v < vectors; v++)
                sums[s][v] = iv_add_pair_products(sums[s][v], x, weights[pair * vectors + v]);
        }
    }
    NNS_UNROLL
    for (int i = 0; i < squares * vectors; i++)
        totals[i] = sums[i / vectors][i % vectors];
}

/* A line from `ahead` is fetched at each point: as many as the block's bytes of weights fill. */
INLINE void multiply_block(const nns_integer_winograd *p, const int16_t *inputs, int64_t squares,
                           uintptr_t ahead, int vectors, bool is_first)
{
    const svec *weights = (const svec *)p->weights;
    ivec *totals = (ivec *)p->totals;
    for (int point = 0; point < POINTS; point++, weights += BLOCK, ahead += 64) {
        fetch_line(ahead);
        int64_t left = squares;
        for (; left >= TILE_SQUARES; left -= TILE_SQUARES) {
            const svec *fresh = weights;
            __asm__("" : "+r"(fresh)); /* or they are loaded ahead of the loop, and spilled */
            multiply(inputs, fresh, totals, TILE_SQUARES, vectors, is_first);
            inputs += TILE_SQUARES * BLOCK;
            totals += TILE_SQUARES * vectors;
        }
        NNS_UNROLL
        for (int some = 2; some; some--) {
            if (left & some) {
                const svec *fresh = weights;
                __asm__("" : "+r"(fresh));
                multiply(inputs, fresh, totals, some, vectors, is_first);
                inputs += some * BLOCK;
                totals += some * vectors;
            }
        }
    }
}

/* ---- Sums ---- */

/* It gives 24 times the answer. */
INLINE void transform_totals(const uvec *m, int64_t step, uvec *out, int64_t out_step)
{
    uvec near_sum = (m[step] + m[2 * step]) * 4, near_difference = (m[step] - m[2 * step]) * 4;
    uvec far_sum = m[3 * step] + m[4 * step], far_difference = m[3 * step] - m[4 * step];
    out[0] = m[0] * 6 + far_sum - near_sum;
    out[out_step] = far_difference * 2 - near_difference;
    out[2 * out_step] = far_sum * 4 - near_sum;
    out[3 * out_step] = (far_difference + m[5 * step] * 3) * 8 - near_difference;
}

/* One vector of a square, of which `high` by `wide` cells are in the image. */
INLINE void finish_square(const uvec *totals, int64_t point_step, int64_t high, int64_t wide,
                          ivec *out, int64_t line, int vectors)
{
    uvec halfway[6 * SIDE], cells[SIDE], inverse = (uvec){0} + INVERSE_OF_9;
    V_KEEP_IN_REGISTER(inverse); /* or the product becomes many shifts */
    for (int x = 0; x < 6; x++)
        transform_totals(totals + x * point_step, 6 * point_step, halfway + x, 6);
    for (int64_t y = 0; y < high; y++, out += line) {
        transform_totals(halfway + 6 * y, 1, cells, 1);
        NNS_UNROLL
        for (int x = 0; x < SIDE; x++)
            if (x < wide)
                out[x * vectors] = (ivec)(cells[x] * inverse) >> 6;
    }
}

INLINE void run_panel(const nns_integer_winograd *p, const char *panel, int vectors)
{
    const int64_t squares = squares_in(p->ys) * squares_in(p->xs), pairs = p->window->channels / 2;
    const int64_t pair_bytes = vectors * BLOCK << p->short_weights, tap_bytes = pairs * pair_bytes;
    const int16_t *inputs = p->inputs;
    for (int64_t at = 0; at < pairs; at += LANES, inputs += POINTS * squares * BLOCK) {
        const int64_t count = nns_min(LANES, pairs - at) * vectors;
        if (p->short_weights)
            transform_weights(panel + at * pair_bytes, tap_bytes, NNS_INT16, count,
                              (svec *)p->weights);
        else
            transform_weights(panel + at * pair_bytes, tap_bytes, NNS_INT8, count,
                              (svec *)p->weights);
        uintptr_t ahead = (uintptr_t)panel + (uintptr_t)(9 * (tap_bytes + at * pair_bytes));
        if (at)
            multiply_block(p, inputs, squares, ahead, vectors, false);
        else
            multiply_block(p, inputs, squares, ahead, vectors, true);
    }
    const int64_t height = p->ys.end - p->ys.first, width = p->xs.end - p->xs.first;
    const uvec *totals = (const uvec *)p->totals;
    for (int64_t y = 0; y < height; y += SIDE)
        for (int64_t x = 0; x < width; x += SIDE)
            for (int v = 0; v < vectors; v++)
                finish_square(totals++, squares * vectors, nns_min(SIDE, height - y), width - x,
                              (ivec *)p->sums + (y * width + x) * vectors + v, width * vectors,
                              vectors);
}

static void winograd_panel(const nns_integer_winograd *p, const char *panel, int vectors)
{
    if (vectors == 2)
        run_panel(p, panel, 2);
    else
        run_panel(p, panel, 1);
}

void ISA_SYMBOL(nns_fill_integer_winograd)(nns_kernels *kernels)
{
    kernels->integers.winograd_input = winograd_input;
    kernels->integers.winograd_panel = winograd_panel;
}
