/* Turns the sums of integer products into results, a vector of columns at a time. */
#include "kernels/simd/integer_ending.h"

typedef enum method {
    TWICE,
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

INLINE void rescale_strips(const nns_rescale *p, nns_range vectors, method how, int64_t bytes)
{
    for (int64_t at = vectors.first * LANES; at < vectors.end * LANES; at += LANES) {
        strip s = {p->sums + at, p->scales + at * NNS_SCALE_VECTORS, p->out + at * bytes, LANES};
        if (at + LANES <= p->columns) {
            rescale_strip(p, s, how, bytes);
        } else {
            s.count = (p->columns - at) % LANES;
            rescale_strip(p, s, how, bytes);
        }
    }
}

INLINE void rescale_by(const nns_rescale *p, nns_range vectors, method how)
{
    if (bytes_of(p->output.dtype) == 1)
        rescale_strips(p, vectors, how, 1);
    else if (bytes_of(p->output.dtype) == 2)
        rescale_strips(p, vectors, how, 2);
    else
        rescale_strips(p, vectors, how, 4);
}

APART void rescale_any(const nns_rescale *p, nns_range vectors)
{
    if (p->rule == NNS_RESCALE_TWICE)
        rescale_by(p, vectors, TWICE);
    else if (p->rule == NNS_RESCALE_SHORT)
        rescale_by(p, vectors, LONG_SHORT);
    else if (p->parts)
        rescale_by(p, vectors, LONG_FLOATS);
    else if (p->output.dtype != NNS_INT32)
        rescale_by(p, vectors, FLOATS);
    else
        rescale_strips(p, vectors, PLAIN, 4);
}

/* ---- The common kinds of result, four vectors at a time ---- */

INLINE void end_rows(const ending *e, const int32_t *sums, int64_t stride, int64_t rows,
                     int vectors, nns_ending kind, char *out)
{
    ivec four[4];
    NNS_UNROLL
    for (int i = 0; i < 4; i++) {
        const int64_t r = i / vectors < rows ? i / vectors : 0, v = i % vectors;
        four[i] = iv_add_wrapping(iv_load(sums + r * stride + v * LANES), e->scales[v].bias);
    }
    end_four(e, four, rows, vectors, kind, out);
}

INLINE void end_down(const nns_rescale *p, int64_t vector, int vectors, nns_ending kind)
{
    ending e;
    prepare_ending(&e, p, vector, vectors, kind);
    const int64_t stride = vectors_of(p) * LANES, rows = p->rows, together = 4 / vectors;
    const int32_t *sums = p->sums + vector * LANES;
    char *out = p->out + vector * LANES * (kind == NNS_END_IN_FP32 ? 4 : 1);
    int64_t row = 0;
    for (; row + together <= rows; row += together)
        end_rows(&e, sums + row * stride, stride, together, vectors, kind, out + row * e.stride);
    if (row < rows)
        end_rows(&e, sums + row * stride, stride, rows - row, vectors, kind, out + row * e.stride);
}

/* Four whole vectors of columns, whose bytes are one store in each row. */
INLINE void end_across(const nns_rescale *p, int64_t vector, nns_ending kind)
{
    const iv_byte_output output = iv_byte_output_of(&p->output, kind != NNS_END_ROUNDED);
    const int64_t stride = vectors_of(p) * LANES, out_stride = p->out_stride, rows = p->rows;
    const int32_t *sums = p->sums + vector * LANES;
    char *out = p->out + vector * LANES;
    column_scales scales[4];
    NNS_UNROLL
    for (int i = 0; i < 4; i++)
        scales[i] = scales_at(p, vector + i, kind);
    for (int64_t row = 0; row < rows; row++, sums += stride) {
        ivec four[4];
        NNS_UNROLL
        for (int i = 0; i < 4; i++)
            four[i] = scale_for_bytes(iv_add_wrapping(iv_load(sums + i * LANES), scales[i].bias),
                                      &scales[i], kind);
        iv_store(out + row * out_stride, iv_narrow(four, kind != NNS_END_ROUNDED, &output));
    }
}

INLINE void end_columns(nns_ending kind, const nns_rescale *p, nns_range vectors)
{
    const int64_t whole = nns_min(vectors.end, p->columns / LANES);
    int64_t vector = vectors.first;
    for (; kind != NNS_END_IN_FP32 && vector + 4 <= whole; vector += 4)
        end_across(p, vector, kind);
    for (; vector + 2 <= vectors.end; vector += 2)
        end_down(p, vector, 2, kind);
    if (vector < vectors.end)
        end_down(p, vector, 1, kind);
}

APART void end_vectors(const nns_rescale *p, nns_range vectors)
{
    FOR_ENDINGS(p->ending, end_columns, p, vectors);
}

APART void end_around_outliers(const nns_rescale *p)
{
    int64_t first = 0;
    for (int64_t at = 0; at < vectors_of(p); at++) {
        if (nns_scales_suit(p->scales + at * NNS_SCALE_VECTORS * LANES, LANES, p->ending))
            continue;
        end_vectors(p, (nns_range){first, at});
        first = at + 1;
        rescale_any(p, (nns_range){at, first});
    }
    end_vectors(p, (nns_range){first, vectors_of(p)});
}

static void rescale(const nns_rescale *p)
{
    if (p->has_outliers)
        end_around_outliers(p);
    else
        (p->ending ? end_vectors : rescale_any)(p, (nns_range){0, vectors_of(p)});
}

void ISA_SYMBOL(nns_fill_integer_rescale)(nns_kernels *kernels)
{
    kernels->integers.rescale = rescale;
}
