/*
 * Integer depthwise convolution. The input under the windows is first copied into a padded patch,
 * where each lane holds a cell and its right neighbour, so that one multiplication takes two taps.
 */
#include "kernels/simd/integers.h"

#define STRIP 4

typedef struct extent {
    int64_t top, left, height, width;
} extent;

static int64_t cells_under(const nns_window_axis *axis, nns_range outputs)
{
    return (outputs.end - outputs.first - 1) * axis->stride + nns_window_reach(axis);
}

INLINE extent extent_under(const nns_integer_depthwise *p)
{
    const nns_image_window *w = p->window;
    return (extent){nns_window_origin(&w->y, p->ys.first), nns_window_origin(&w->x, p->xs.first),
                    cells_under(&w->y, p->ys), cells_under(&w->x, p->xs)};
}

/* For a depth multiplier, and for the tensor's last cells, which a whole vector would read past. */
static ivec gather_lanes(const nns_integer_depthwise *p, const char *pixel)
{
    const int64_t bytes = bytes_of(p->image.dtype);
    char lanes[sizeof(vec)] = {0};
    int64_t source = p->channel / p->multiplier, repeat = p->channel % p->multiplier;
    for (int64_t i = 0; i < p->count; i++) {
        lanes[i * bytes] = pixel[source * bytes];
        lanes[i * bytes + bytes - 1] = pixel[source * bytes + bytes - 1];
        source += ++repeat == p->multiplier;
        repeat = repeat == p->multiplier ? 0 : repeat;
    }
    return iv_load_as(lanes, p->image.dtype);
}

INLINE int32_t *put_pair(int32_t *to, ivec *previous, ivec next)
{
    iv_store(to, (ivec)sv_pairs(*previous, next));
    *previous = next;
    return to + LANES;
}

/* Each row is written one cell behind its reading, so a cell before the patch is clobbered. */
INLINE void fill_patch(const nns_integer_depthwise *p, extent e, nns_dtype dtype, int32_t *to)
{
    const nns_image_window *w = p->window;
    const int64_t bytes = bytes_of(dtype), pixel = w->in_stride * bytes,
                  offset = p->channel * bytes;
    const nns_range inside = nns_range_inside(e.left, 1, e.width, w->x.input);
    const ivec zero = iv_splat(p->image.zero), none = iv_splat(0);
    ivec previous = none;
    to -= LANES;
    for (int64_t y = e.top; y < e.top + e.height; y++) {
        int64_t x = 0;
        if (y >= 0 && y < w->y.input && inside.first < inside.end) {
            for (; x < inside.first; x++)
                to = put_pair(to, &previous, none);
            const char *from = p->image.data + (y * w->x.input + e.left + x) * pixel;
            int64_t overreach =
                (inside.end - x - 1) * pixel + offset + LANES * bytes - (p->image.end - from);
            int64_t whole = overreach <= 0 ? inside.end
                            : pixel        ? inside.end - nns_divide_up(overreach, pixel)
                                           : 0;
            for (whole = p->multiplier == 1 ? whole : 0; x < whole; x++, from += pixel)
                to = put_pair(to, &previous, iv_load_as(from + offset, dtype) - zero);
            for (; x < inside.end; x++, from += pixel)
                to = put_pair(to, &previous, gather_lanes(p, from) - zero);
        }
        for (; x < e.width; x++)
            to = put_pair(to, &previous, none);
    }
    put_pair(to, &previous, none);
}

INLINE svec pair_at(const void *from)
{
    return (svec)iv_load(from);
}

/* The weights stay in registers. */
static void sum_3x3(const nns_integer_depthwise *p, const int32_t *patch, int64_t line)
{
    svec weights[6];
    NNS_UNROLL
    for (int i = 0; i < 6; i++)
        weights[i] = pair_at(p->weights + i * 2 * LANES);
    const int64_t step = p->window->x.stride * LANES, down = p->window->y.dilation * line;
    const int64_t height = p->ys.end - p->ys.first, width = p->xs.end - p->xs.first;
    int32_t *out = p->sums;
    for (int64_t y = 0; y < height; y++) {
        const int32_t *from = patch + y * p->window->y.stride * line;
        for (int64_t x = 0; x < width; x++, from += step, out += LANES) {
            ivec sum = iv_splat(0);
            NNS_UNROLL
            for (int i = 0; i < 6; i++)
                sum +=
                    iv_pair_products(weights[i], pair_at(from + i / 2 * down + i % 2 * 2 * LANES));
            iv_store(out, sum);
        }
    }
}

INLINE void sum_strip(const nns_integer_depthwise *p, const int32_t *from, int64_t line, int count,
                      int32_t *out)
{
    const nns_image_window *w = p->window;
    const int64_t step = w->x.stride * LANES, reach = nns_window_reach(&w->x) * LANES;
    const int64_t across = nns_taps_in_pair(&w->x) * w->x.dilation * LANES;
    const int16_t *weights = p->weights;
    ivec sums[STRIP] = {0};
    for (int64_t k = 0; k < w->y.size; k++) {
        const int32_t *taps = from + k * w->y.dilation * line;
        for (int64_t at = 0; at < reach; at += across, weights += 2 * LANES) {
            NNS_UNROLL
            for (int i = 0; i < count; i++)
                sums[i] += iv_pair_products(pair_at(weights), pair_at(taps + at + i * step));
        }
    }
    NNS_UNROLL
    for (int i = 0; i < count; i++)
        iv_store(out + i * LANES, sums[i]);
}

static void sum_windows(const nns_integer_depthwise *p, const int32_t *patch, int64_t line)
{
    const int64_t step = p->window->x.stride * LANES, width = p->xs.end - p->xs.first;
    for (int64_t y = 0; y < p->ys.end - p->ys.first; y++) {
        const int32_t *from = patch + y * p->window->y.stride * line;
        int32_t *out = p->sums + y * width * LANES;
        int64_t x = 0;
        for (; x + STRIP <= width; x += STRIP)
            sum_strip(p, from + x * step, line, STRIP, out + x * LANES);
        for (; x < width; x++)
            sum_strip(p, from + x * step, line, 1, out + x * LANES);
    }
}

/* A column of taps, each of which is the first or the second of its pair. */
typedef struct tap_column {
    const char *from;
    const int16_t *weights;
    int64_t taps, step, weight_step;
    bool second;
} tap_column;

INLINE void add_column(tap_column c, nns_dtype dtype, ivec zero, int64_t count, int32_t *sums)
{
    const uvec shift = (uvec)iv_splat(c.second ? 0 : 16);
    ivec sum = iv_load(sums);
    for (int64_t k = 0; k < c.taps; k++) {
        ivec x = iv_load_up_to(c.from + k * c.step, dtype, count) - zero;
        /* Alone in the upper half, the cell meets only the weight that is moved there. */
        svec weights = (svec)((uvec)iv_load(c.weights + k * c.weight_step) << shift);
        sum += iv_pair_products((svec)((uvec)x << 16), weights);
    }
    iv_store(sums, sum);
}

/* One cell, as a streaming model has, reads each input once, and so needs no patch. */
INLINE void sum_cell(const nns_integer_depthwise *p, nns_dtype dtype)
{
    const nns_image_window *w = p->window;
    const nns_range ys = nns_window_taps(&w->y, p->ys.first);
    const nns_range xs = nns_window_taps(&w->x, p->xs.first);
    const int64_t bytes = bytes_of(dtype), pixel = w->in_stride * bytes, line = w->x.input * pixel;
    const int64_t paired = nns_taps_in_pair(&w->x) - 1, row_pairs = (w->x.size + paired) >> paired;
    const int64_t top = nns_window_origin(&w->y, p->ys.first) + ys.first * w->y.dilation;
    const ivec zero = iv_splat(p->image.zero);
    for (int64_t at = 0; at < p->count; at += LANES)
        iv_store(p->sums + at, iv_splat(0));
    for (int64_t i = xs.first; i < xs.end && ys.first < ys.end; i++) {
        int64_t x = nns_window_origin(&w->x, p->xs.first) + i * w->x.dilation;
        tap_column c = {p->image.data + top * line + x * pixel + p->channel * bytes,
                        p->weights + (ys.first * row_pairs + (i >> paired)) * 2 * LANES,
                        ys.end - ys.first,
                        w->y.dilation * line,
                        row_pairs * 2 * LANES,
                        i & paired};
        int64_t at = 0;
        for (; at + LANES <= p->count; at += LANES) {
            add_column(c, dtype, zero, LANES, p->sums + at);
            c.from += LANES * bytes;
            c.weights += w->y.size * c.weight_step;
        }
        if (at < p->count)
            add_column(c, dtype, zero, p->count - at, p->sums + at);
    }
}

INLINE void depthwise_typed(const nns_integer_depthwise *p, nns_dtype dtype)
{
    const nns_image_window *w = p->window;
    if (p->count > LANES) {
        sum_cell(p, dtype);
        return;
    }
    extent e = extent_under(p);
    int32_t *patch = p->patch + LANES;
    fill_patch(p, e, dtype, patch);
    if (w->y.size == 3 && w->x.size == 3 && w->x.dilation == 1)
        sum_3x3(p, patch, e.width * LANES);
    else
        sum_windows(p, patch, e.width * LANES);
}

static void depthwise(const nns_integer_depthwise *p)
{
    if (p->image.dtype == NNS_INT8)
        depthwise_typed(p, NNS_INT8);
    else if (p->image.dtype == NNS_UINT8)
        depthwise_typed(p, NNS_UINT8);
    else
        depthwise_typed(p, NNS_INT16);
}

/* ---- 3x3 windows on bytes: the patch is a plain copy, and pairs are made in registers ---- */

#define CELL ((int64_t)sizeof(vec))

/* As unsigned bytes, padded with the zero. */
static void copy_patch(const nns_integer_depthwise *p, extent e, ivec flip, char *to)
{
    const nns_image_window *w = p->window;
    const nns_range inside = nns_range_inside(e.left, 1, e.width, w->x.input);
    const int64_t pixel = w->in_stride;
    const char *end = p->image.end;
    ivec padding = iv_splat_byte(p->image.zero) ^ flip;
    V_KEEP_IN_REGISTER(padding);
    for (int64_t y = e.top; y < e.top + e.height; y++, to += e.width * CELL) {
        int64_t x = 0;
        if (y >= 0 && y < w->y.input && inside.first < inside.end) {
            for (; x < inside.first; x++)
                iv_store(to + x * CELL, padding);
            const char *from = p->image.data + (y * w->x.input + e.left + x) * pixel + p->channel;
            if ((inside.end - x - 1) * pixel + CELL <= end - from)
                for (int64_t at = 0; x < inside.end; x++, at += pixel)
                    iv_store(to + x * CELL, iv_load(from + at) ^ flip);
            for (int64_t at = 0; x < inside.end; x++, at += pixel)
                iv_store(to + x * CELL, iv_load_before(from + at, end) ^ flip);
        }
        for (; x < e.width; x++)
            iv_store(to + x * CELL, padding);
    }
}

/* Nine taps in five pairs: the upper two of each column, and the last row. */
typedef struct nine_taps {
    svec columns[3], last_two, corner;
    ivec start; /* what the zero adds to each sum */
} nine_taps;

INLINE nine_taps pair_taps(const int16_t *weights, int32_t zero, int stride)
{
    ivec pairs[6], total = iv_splat(0);
    NNS_UNROLL
    for (int i = 0; i < 6; i++) {
        pairs[i] = iv_load(weights + i * 2 * LANES);
        total += iv_pair_products((svec)pairs[i], (svec){0} + (int16_t)zero);
    }
    return (nine_taps){{sv_pairs(pairs[0], pairs[2]), sv_pairs(pairs[0] >> 16, pairs[2] >> 16),
                        sv_pairs(pairs[1], pairs[3])},
                       sv_pairs(pairs[4] >> 16, pairs[5]),
                       stride == 1 ? sv_pairs(pairs[4], iv_splat(0))
                                   : sv_pairs(iv_splat(0), pairs[4]),
                       -total};
}

INLINE ivec add_two_pairs(ivec sum, svec a, svec a_weights, svec b, svec b_weights)
{
    return iv_add_pair_products(iv_add_pair_products(sum, a, a_weights), b, b_weights);
}

/* Each step finishes one output, and starts on those that share its columns. */
INLINE void slide(const nine_taps *taps, const char *top, int64_t down, int stride, int64_t count,
                  int32_t *out, int64_t out_step)
{
    const svec *w = taps->columns;
    svec column = sv_load_byte_pairs(top, top + down);
    svec low = sv_load_byte_pairs(top + 2 * down, top + 2 * down + (stride == 1) * CELL);
    ivec next = add_two_pairs(taps->start, column, w[0], low, taps->corner), later = next;
    if (stride == 1) {
        column = sv_load_byte_pairs(top + CELL, top + down + CELL);
        next = iv_add_pair_products(next, column, w[1]);
        later = taps->start + iv_pair_products(column, w[0]);
    }
    for (; count; count--, top += stride * CELL, out += out_step) {
        column = sv_load_byte_pairs(top + 2 * CELL, top + down + 2 * CELL);
        low = sv_load_byte_pairs(top + 2 * down + CELL, top + 2 * down + 2 * CELL);
        if (stride == 2)
            next += iv_pair_products(sv_load_byte_pairs(top + CELL, top + down + CELL), w[1]);
        iv_store(out, add_two_pairs(next, column, w[2], low, taps->last_two));
        ivec started = taps->start + iv_pair_products(column, w[0]);
        next = stride == 1 ? later + iv_pair_products(column, w[1]) : started;
        next += iv_pair_products(low, taps->corner);
        later = started;
    }
}

INLINE void sum_bytes_3x3(const nns_integer_depthwise *p, int32_t zero, int64_t line, int stride)
{
    const int64_t height = p->ys.end - p->ys.first, width = p->xs.end - p->xs.first;
    const int64_t padded = nns_round_up(p->count, LANES);
    const int64_t down = p->window->y.dilation * line, line_step = p->window->y.stride * line;
    for (int64_t at = 0; at < padded; at += LANES) {
        const nine_taps taps = pair_taps(p->weights + at * 12, zero, stride);
        const char *patch = (const char *)p->patch + at;
        int32_t *sums = p->sums + at;
        for (int64_t y = 0; y < height; y++)
            slide(&taps, patch + y * line_step, down, stride, width, sums + y * width * padded,
                  padded);
    }
}

/* ---- The same where one instruction takes a quad, which holds a whole column of taps ---- */

#define HAS_QUICK_QUADS (LANES == 16)

typedef struct tap_quads {
    ivec columns[3];
    ivec start; /* what the zero adds to each sum */
} tap_quads;

INLINE tap_quads quads_of_taps(const int16_t *weights, int32_t zero)
{
    tap_quads taps = {.start = iv_splat(0)};
    NNS_UNROLL
    for (int x = 0; x < 3; x++) {
        NNS_UNROLL
        for (int y = 0; y < 3; y++) {
            ivec pair = iv_load(weights + (2 * y + x / 2) * 2 * LANES);
            taps.columns[x] |= (pair >> x % 2 * 16 & 255) << 8 * y;
        }
        taps.start -= iv_add_quad_products(iv_splat(0), iv_splat_byte(zero), taps.columns[x]);
    }
    return taps;
}

/* A quad's fourth cell completes the windows of a second line, whose weights lie one byte on. */
INLINE void slide_quads(const tap_quads *taps, const char *top, int64_t down, int stride, int lines,
                        int64_t count, int32_t *out, int64_t out_step)
{
    const int64_t out_line = count * out_step;
    const ivec first = iv_load_byte_quads(top, down, 2 + lines);
    const ivec second = iv_load_byte_quads(top + CELL, down, 2 + lines);
    ivec w[2][3], next[2], later[2];
    NNS_UNROLL
    for (int i = 0; i < lines; i++) {
        NNS_UNROLL
        for (int x = 0; x < 3; x++)
            w[i][x] = (ivec)((uvec)taps->columns[x] << 8 * i);
        next[i] = iv_add_quad_products(taps->start, first, w[i][0]);
        if (stride == 1) {
            next[i] = iv_add_quad_products(next[i], second, w[i][1]);
            later[i] = iv_add_quad_products(taps->start, second, w[i][0]);
        }
    }
    for (; count; count--, top += stride * CELL, out += out_step) {
        const ivec middle = iv_load_byte_quads(top + CELL, down, 2 + lines);
        const ivec last = iv_load_byte_quads(top + 2 * CELL, down, 2 + lines);
        NNS_UNROLL
        for (int i = 0; i < lines; i++) {
            if (stride == 2)
                next[i] = iv_add_quad_products(next[i], middle, w[i][1]);
            iv_store(out + i * out_line, iv_add_quad_products(next[i], last, w[i][2]));
            ivec started = iv_add_quad_products(taps->start, last, w[i][0]);
            next[i] = stride == 1 ? iv_add_quad_products(later[i], last, w[i][1]) : started;
            later[i] = started;
        }
    }
}

APART void sum_quads_3x3(const nns_integer_depthwise *p, int32_t zero, int64_t line)
{
    const nns_image_window *w = p->window;
    const int64_t height = p->ys.end - p->ys.first, width = p->xs.end - p->xs.first;
    const int64_t padded = nns_round_up(p->count, LANES);
    const int64_t down = w->y.dilation * line, line_step = w->y.stride * line;
    const bool is_strided = w->x.stride == 2;
    for (int64_t at = 0; at < padded; at += LANES) {
        const tap_quads taps = quads_of_taps(p->weights + at * 12, zero);
        const char *patch = (const char *)p->patch + at;
        int32_t *sums = p->sums + at;
        int64_t y = 0;
        for (; !is_strided && down == line_step && y + 2 <= height; y += 2)
            slide_quads(&taps, patch + y * line_step, down, 1, 2, width, sums + y * width * padded,
                        padded);
        for (; !is_strided && y < height; y++)
            slide_quads(&taps, patch + y * line_step, down, 1, 1, width, sums + y * width * padded,
                        padded);
        for (; y < height; y++)
            slide_quads(&taps, patch + y * line_step, down, 2, 1, width, sums + y * width * padded,
                        padded);
    }
}

static void depthwise_3x3(const nns_integer_depthwise *p)
{
    const extent e = extent_under(p);
    const int32_t flip = p->image.dtype == NNS_INT8 ? 128 : 0;
    copy_patch(p, e, iv_splat_byte(flip), (char *)p->patch);
    if (HAS_QUICK_QUADS && !p->short_weights)
        sum_quads_3x3(p, p->image.zero + flip, e.width * CELL);
    else if (p->window->x.stride == 1)
        sum_bytes_3x3(p, p->image.zero + flip, e.width * CELL, 1);
    else
        sum_bytes_3x3(p, p->image.zero + flip, e.width * CELL, 2);
}

void ISA_SYMBOL(nns_fill_integer_depthwise)(nns_kernels *kernels)
{
    kernels->integers.depthwise = depthwise;
    kernels->integers.depthwise_3x3 = depthwise_3x3;
}
