/* Turns the sums of integer products into results, a vector of columns at a time. */
#include "kernels/simd/integers.h"

typedef enum method {
    TWICE,
    TWICE_CLIPPED, /* every negative result is clamped, so its halves may round either way */
    FLOATS,
    PLAIN,
    LONG_FLOATS,
    LONG_SHORT,
} method;

/* One vector of columns. */
typedef struct strip {
    const int32_t *sums, *scales;
    char *out;
    int64_t count;
} strip;

INLINE void add_parts(const int32_t *sums, int64_t parts, int64_t high_parts, int64_t part_stride,
                      dvec *halves)
{
    halves[0] = halves[1] = (dvec){0};
    for (int64_t part = 0; part < parts; part++) {
        ivec x = iv_load(sums + part * part_stride);
        halves[0] += dv_of_integers(x, 0);
        halves[1] += dv_of_integers(x, 1);
        if (part + 1 == high_parts) {
            halves[0] *= 256;
            halves[1] *= 256;
        }
    }
}

/* `bytes` is 4 for FP32, unless the method gives integers only. */
INLINE void rescale_strip(const nns_rescale *p, strip s, method how, int64_t bytes)
{
    const iv_output output = iv_output_of(&p->output);
    const ivec first = iv_load(s.scales), second = iv_load(s.scales + LANES);
    const iv_multiplier multiplier = {second, iv_load(s.scales + 2 * LANES),
                                      iv_load(s.scales + 3 * LANES)};
    const dvec terms[] = {(dvec)multiplier.left, (dvec)multiplier.right};
    const dvec factors[] = {dv_of_floats((vec)second, 0), dv_of_floats((vec)second, 1)};
    const dvec wholes[] = {dv_of_integers(first, 0), dv_of_integers(first, 1)};
    const int64_t stride = nns_round_up(p->columns, LANES), out_stride = p->out_stride * bytes;
    const int64_t rows = p->rows, parts = p->parts, high_parts = p->high_parts;
    for (int64_t row = 0; row < rows; row++) {
        const int32_t *sums = s.sums + row * stride;
        ivec x = iv_add_wrapping(iv_load(sums), first);
        vec real = v_of_integers(x) * (vec)second;
        if (how == LONG_FLOATS || how == LONG_SHORT) {
            dvec halves[2];
            add_parts(sums, parts, high_parts, rows * stride, halves);
            NNS_UNROLL
            for (int i = 0; i < 2; i++)
                halves[i] = how == LONG_FLOATS
                                ? halves[i] + terms[i]
                                : dv_floor(halves[i] * factors[i] + terms[i]) + wholes[i];
            real = how == LONG_FLOATS ? v_of_doubles(halves) * (vec)second : v_of_doubles(halves);
        }
        if (how == PLAIN || how == TWICE)
            x = iv_result(&output, how == TWICE ? iv_rescale_twice(x, &multiplier) : x);
        else
            x = bytes == 4 ? (ivec)real : iv_rounded_result(&output, real, false);
        iv_store_up_to(s.out + row * out_stride, x, bytes, s.count);
    }
}

/* ---- The common case: 8-bit results, four vectors at a time ---- */

/* It takes finite factors, and multipliers below a quarter. */
INLINE bool takes_bytes(const nns_rescale *p, const int32_t *scales, int vectors, method how)
{
    ivec unfit = iv_splat(0);
    for (int i = 0; i < vectors; i++, scales += NNS_SCALE_VECTORS * LANES)
        unfit |= how == FLOATS ? (iv_load(scales + LANES) & INT32_MAX) >= 0x7f800000
                               : iv_load(scales + 3 * LANES) < 2;
    return p->output.zero >= INT8_MIN && p->output.zero <= UINT8_MAX && !iv_any(unfit);
}

typedef struct byte_scales {
    ivec bias, second, shift;
} byte_scales;

INLINE byte_scales byte_scales_at(const int32_t *scales, method how)
{
    return (byte_scales){
        iv_load(scales), iv_load(scales + LANES),
        how == FLOATS ? iv_splat(0) : iv_load(scales + 3 * LANES) - (how == TWICE_CLIPPED ? 2 : 1)};
}

/* TWICE leaves a last bit, which is rounded off once the results are narrow. */
INLINE ivec scale_for_bytes(const int32_t *sums, byte_scales s, method how)
{
    ivec x = iv_add_wrapping(iv_load(sums), s.bias);
    if (how == FLOATS)
        return iv_round(v_of_integers(x) * (vec)s.second);
    x = iv_high_product(x, s.second, how == TWICE_CLIPPED);
    return (how == TWICE ? x + (x >> 31) : x) >> s.shift;
}

/* For at least four rows. The last four overlap those before them. */
INLINE void rescale_bytes_down(const nns_rescale *p, strip s, method how)
{
    const nns_integer_output output = p->output;
    const byte_scales scales = byte_scales_at(s.scales, how);
    const int64_t stride = nns_round_up(p->columns, LANES), out_stride = p->out_stride;
    const int64_t rows = p->rows;
    for (int64_t next = 0; next < rows; next += 4) {
        int64_t row = nns_min(next, rows - 4);
        ivec four[4];
        NNS_UNROLL
        for (int i = 0; i < 4; i++)
            four[i] = scale_for_bytes(s.sums + (row + i) * stride, scales, how);
        char *out = s.out + row * out_stride, whole[4][LANES];
        iv_store_byte_rows(s.count < LANES ? whole[0] : out, s.count < LANES ? LANES : out_stride,
                           four, how != FLOATS, output);
        for (int i = 0; i < 4 && s.count < LANES; i++)
            copy_few(out + i * out_stride, whole[i], s.count);
    }
}

/* Three or four vectors of columns, whose results are one store in each row. */
INLINE void rescale_bytes_across(const nns_rescale *p, strip s, method how)
{
    const nns_integer_output output = p->output;
    const int64_t stride = nns_round_up(p->columns, LANES), out_stride = p->out_stride;
    const int64_t places[] = {0, LANES, 2 * LANES, s.count > 3 * LANES ? 3 * LANES : 0};
    byte_scales scales[4];
    NNS_UNROLL
    for (int i = 0; i < 4; i++)
        scales[i] = byte_scales_at(s.scales + places[i] * NNS_SCALE_VECTORS, how);
    for (int64_t rows = p->rows; rows; rows--, s.sums += stride, s.out += out_stride) {
        ivec four[4];
        NNS_UNROLL
        for (int i = 0; i < 4; i++)
            four[i] = scale_for_bytes(s.sums + places[i], scales[i], how);
        char whole[4 * LANES];
        iv_store_byte_rows(s.count < 4 * LANES ? whole : s.out, LANES, four, how != FLOATS, output);
        if (s.count < 4 * LANES) {
            memcpy(s.out, whole, 2 * LANES);
            memcpy(s.out + s.count - 2 * LANES, whole + s.count - 2 * LANES, 2 * LANES);
        }
    }
}

/* Returns how many columns are done. */
INLINE int64_t rescale_wide_bytes(const nns_rescale *p, method how)
{
    int64_t at = 0;
    for (; at + 2 * LANES < p->columns; at += 4 * LANES) {
        strip s = {p->sums + at, p->scales + at * NNS_SCALE_VECTORS, p->out + at, 4 * LANES};
        if (!takes_bytes(p, s.scales, at + 3 * LANES < p->columns ? 4 : 3, how))
            break;
        if (at + 4 * LANES <= p->columns) {
            rescale_bytes_across(p, s, how);
        } else {
            s.count = (p->columns - at) & (4 * LANES - 1);
            rescale_bytes_across(p, s, how);
        }
    }
    return at;
}

/* ---- Choosing ---- */

INLINE void rescale_any(const nns_rescale *p, strip s, method how, int64_t bytes)
{
    if (bytes == 1 && how <= FLOATS && p->rows >= 4 && takes_bytes(p, s.scales, 1, how))
        rescale_bytes_down(p, s, how);
    else
        rescale_strip(p, s, how == TWICE_CLIPPED ? TWICE : how, bytes);
}

INLINE void rescale_strips(const nns_rescale *p, method how, int64_t bytes)
{
    int64_t at = bytes == 1 && how <= FLOATS ? rescale_wide_bytes(p, how) : 0;
    for (; at < p->columns; at += LANES) {
        strip s = {p->sums + at, p->scales + at * NNS_SCALE_VECTORS, p->out + at * bytes, LANES};
        if (at + LANES <= p->columns) {
            rescale_any(p, s, how, bytes);
        } else {
            s.count = (p->columns - at) % LANES;
            rescale_any(p, s, how, bytes);
        }
    }
}

INLINE void rescale_by(const nns_rescale *p, method how)
{
    if (bytes_of(p->output.dtype) == 1)
        rescale_strips(p, how, 1);
    else if (bytes_of(p->output.dtype) == 2)
        rescale_strips(p, how, 2);
    else
        rescale_strips(p, how, 4);
}

static void rescale(const nns_rescale *p)
{
    if (p->rule == NNS_RESCALE_TWICE && bytes_of(p->output.dtype) == 1 &&
        p->output.low >= p->output.zero)
        rescale_strips(p, TWICE_CLIPPED, 1);
    else if (p->rule == NNS_RESCALE_TWICE)
        rescale_by(p, TWICE);
    else if (p->rule == NNS_RESCALE_SHORT)
        rescale_by(p, LONG_SHORT);
    else if (p->parts)
        rescale_by(p, LONG_FLOATS);
    else if (p->output.dtype != NNS_INT32)
        rescale_by(p, FLOATS);
    else
        rescale_strips(p, PLAIN, 4);
}

void ISA_SYMBOL(nns_fill_integer_rescale)(nns_kernels *kernels)
{
    kernels->integers.rescale = rescale;
}
