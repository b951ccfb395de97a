/* Elementwise work on quantized tensors. */
#include "kernels/simd/integers.h"

/* What stays the same for a whole tile. */
typedef struct constants {
    iv_output output;
    iv_multiplier multipliers[3];
    vec factors[3];
    ivec zeros[2], headroom;
    ivec negation; /* all ones to subtract */
} constants;

/* Each of these is a constant where a loop is made. */
typedef struct variant {
    int function;
    bool twice, ties_away;
    bool bytes; /* see takes_bytes */
} variant;

/* These give a result before its zero and its bounds: whole under TWICE, and else a float's bits.
 */

INLINE ivec scale(const constants *c, variant v, ivec x)
{
    return v.twice ? iv_rescale_twice(x, &c->multipliers[2])
                   : (ivec)(v_of_integers(x) * c->factors[2]);
}

INLINE ivec add(const constants *c, variant v, ivec a, ivec b)
{
    if (v.twice || !v.bytes) {
        a = (ivec)((uvec)a << (uvec)c->headroom);
        b = (ivec)((uvec)b << (uvec)c->headroom);
    }
    if (!v.twice) {
        vec sum = v_of_integers(a) * c->factors[0] + v_of_integers(b) * c->factors[1];
        return (ivec)(sum * c->factors[2]);
    }
    b = (iv_rescale_twice(b, &c->multipliers[1]) ^ c->negation) - c->negation;
    return scale(c, v, iv_add_wrapping(iv_rescale_twice(a, &c->multipliers[0]), b));
}

INLINE ivec either(ivec mask, ivec set, ivec clear)
{
    return clear ^ ((set ^ clear) & mask);
}

/* Each lane picks its multiplier, so that there is one rescaling. */
INLINE ivec prelu(const constants *c, ivec a, ivec b)
{
    const iv_multiplier *below = &c->multipliers[2], *above = &c->multipliers[0];
    ivec negative = a >> 31;
    iv_multiplier m = {either(negative, below->fraction, above->fraction),
                       either(negative, below->left, above->left),
                       either(negative, below->right, above->right)};
    ivec x = either(negative, (ivec)((uvec)a * (uvec)b), a);
    return iv_rescale_twice(x, &m);
}

INLINE ivec scaled(const constants *c, variant v, ivec a, ivec b)
{
    if (v.function == NNS_MAP_QUANTIZE)
        return (ivec)((vec)a / c->factors[2]);
    a = (ivec)((uvec)a - (uvec)c->zeros[0]);
    b = (ivec)((uvec)b - (uvec)c->zeros[1]);
    if (v.function == NNS_MAP_ADD)
        return add(c, v, a, b);
    if (v.function == NNS_MAP_PRELU)
        return prelu(c, a, b);
    if (v.function == NNS_MAP_MINIMUM || v.function == NNS_MAP_MAXIMUM)
        return v.function == NNS_MAP_MINIMUM ? iv_min(a, b) : iv_max(a, b);
    return scale(c, v, v.function == NNS_MAP_MULTIPLY ? (ivec)((uvec)a * (uvec)b) : a);
}

INLINE ivec compute(const constants *c, variant v, ivec a, ivec b)
{
    ivec x = scaled(c, v, a, b);
    if (v.function == NNS_MAP_DEQUANTIZE)
        return x;
    return v.twice ? iv_result(&c->output, x) : iv_rounded_result(&c->output, (vec)x, v.ties_away);
}

/* A row of an operand. One that repeats a single element reads a vector of copies. */
typedef struct reader {
    const char *next;
    nns_dtype dtype;
    int64_t step;
    ivec copies;
} reader;

INLINE void start_row(reader *r, const nns_typed_plane *plane, int64_t row)
{
    const char *first = plane->data + row * plane->row_stride * bytes_of(plane->dtype);
    r->next = first;
    r->dtype = plane->dtype;
    r->step = plane->column_stride * LANES * bytes_of(plane->dtype);
    r->copies = iv_splat(r->step ? 0 : iv_load_up_to(first, plane->dtype, 1)[0]);
}

INLINE ivec read_next(reader *r, int64_t count)
{
    ivec x = r->step ? iv_load_up_to(r->next, r->dtype, count) : r->copies;
    r->next += count < LANES ? 0 : r->step;
    return x;
}

INLINE void map_rows(const constants *c, variant v, const nns_typed_plane *planes, int64_t rows,
                     int64_t columns)
{
    const bool binary = v.function >= NNS_MAP_MULTIPLY;
    const int64_t bytes = v.function == NNS_MAP_DEQUANTIZE ? 4 : bytes_of(planes[0].dtype);
    for (int64_t row = 0; row < rows; row++) {
        char *out = planes[0].data + row * planes[0].row_stride * bytes;
        reader a, b;
        start_row(&a, &planes[1], row);
        start_row(&b, &planes[binary ? 2 : 1], row);
        if (v.function == NNS_MAP_QUANTIZE)
            a.dtype = NNS_FP32;
        int64_t left = columns;
        for (; left >= LANES; left -= LANES, out += LANES * bytes)
            iv_store_as(out, compute(c, v, read_next(&a, LANES), read_next(&b, LANES)), bytes);
        if (left)
            iv_store_up_to(out, compute(c, v, read_next(&a, left), read_next(&b, left)), bytes,
                           left);
    }
}

/* ---- The common case: bytes, four vectors at a time ---- */

#define RUN (4 * LANES)

static bool is_byte_zero(int32_t zero)
{
    return zero >= INT8_MIN && zero <= UINT8_MAX;
}

/* Long rows of bytes of one type, or of floats to quantize. No product of the factors is NaN. */
static bool takes_bytes(const nns_integer_map *m, const nns_typed_plane *planes, int64_t columns)
{
    bool takes = columns >= RUN && bytes_of(planes[0].dtype) == 1 && is_byte_zero(m->output.zero) &&
                 (m->rule == NNS_RESCALE_TWICE || !m->headroom);
    for (int i = 0; i <= (m->function >= NNS_MAP_MULTIPLY); i++)
        takes &= planes[1 + i].column_stride && is_byte_zero(m->zeros[i]) &&
                 (m->function == NNS_MAP_QUANTIZE ||
                  (bytes_of(planes[1].dtype) == 1 && planes[1 + i].dtype == planes[1].dtype));
    for (int i = 0; i < 3; i++)
        takes &= fabsf(m->factors[i]) < 0x1p40F;
    return takes;
}

/*
 * A sum under TWICE has five roundings before its last, but all far below the result's unit. So two
 * FMAs come within a margin of it, and give the same result unless they land that near to a half.
 */
typedef struct estimate {
    vec factors[2], offset;
    ivec surely_below; /* the bits of a half less the margin */
    bool pays;
} estimate;

static double real_of(nns_multiplier m)
{
    return m.fraction * 0x1p-62 * (double)((int64_t)1 << (m.exponent + 31));
}

static estimate estimate_sum(const nns_integer_map *m)
{
    const double last = real_of(m->multipliers[2]);
    const double raised = last * (double)((int64_t)1 << m->headroom);
    const double a = raised * real_of(m->multipliers[0]);
    const double b = raised * real_of(m->multipliers[1]) * (m->subtracts ? -1 : 1);
    const double margin = 3 * fabs(last) + 0x1p-13 * (fabs(a) + fabs(b)) + 0x1p-24;
    /* Up to these, nothing wraps. */
    const bool fits =
        m->headroom <= 20 && m->multipliers[0].exponent <= 0 && m->multipliers[1].exponent <= 0;
    return (estimate){{v_splat((float)a), v_splat((float)b)},
                      v_splat((float)(-a * m->zeros[0] - b * m->zeros[1])),
                      (ivec)v_splat((float)(0.5 - margin)),
                      fits && margin < 0x1p-8};
}

INLINE bool try_estimate(const estimate *e, const char *a, const char *b, nns_dtype dtype,
                         ivec *four)
{
    const vec magic = v_splat(0x1.8p23F);
    ivec furthest = iv_splat(0);
    NNS_UNROLL
    for (int i = 0; i < 4; i++) {
        vec sum = v_fma(v_of_integers(iv_load_as(a + i * LANES, dtype)), e->factors[0], e->offset);
        sum = v_fma(v_of_integers(iv_load_as(b + i * LANES, dtype)), e->factors[1], sum);
        four[i] = (ivec)(sum + magic) - (ivec)magic;
        furthest = iv_max(furthest, (ivec)v_abs(sum - v_of_integers(four[i])));
    }
    return !iv_any(furthest > e->surely_below);
}

INLINE ivec whole_result(const constants *c, variant v, ivec a, ivec b)
{
    ivec x = scaled(c, v, a, b);
    if (v.function == NNS_MAP_QUANTIZE)
        x &= (x & INT32_MAX) <= 0x7f800000;
    return v.twice ? x : iv_round((vec)x);
}

/* A row's last run overlaps the one before it. */
INLINE void map_bytes(const nns_integer_map *m, const constants *c, variant v, nns_dtype dtype,
                      const nns_typed_plane *planes, int64_t rows, int64_t columns)
{
    const bool estimates = v.function == NNS_MAP_ADD && v.twice;
    const estimate e = estimates ? estimate_sum(m) : (estimate){.pays = false};
    const iv_byte_output output = iv_byte_output_of(&m->output, false);
    const nns_typed_plane out = planes[0], first = planes[1];
    const nns_typed_plane second = planes[v.function >= NNS_MAP_MULTIPLY ? 2 : 1];
    const int64_t bytes = bytes_of(dtype);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t next = 0; next < columns; next += RUN) {
            const int64_t at = nns_min(next, columns - RUN);
            const char *a = first.data + (row * first.row_stride + at) * bytes;
            const char *b = second.data + (row * second.row_stride + at) * bytes;
            ivec four[4];
            if (!estimates || !e.pays || !try_estimate(&e, a, b, dtype, four)) {
                NNS_UNROLL
                for (int i = 0; i < 4; i++)
                    four[i] = whole_result(c, v, iv_load_as(a + i * LANES * bytes, dtype),
                                           iv_load_as(b + i * LANES * bytes, dtype));
            }
            iv_store(out.data + row * out.row_stride + at, iv_narrow(four, false, &output));
        }
    }
}

INLINE void map_as(const nns_integer_map *m, const constants *c, variant v,
                   const nns_typed_plane *planes, int64_t rows, int64_t columns)
{
    const variant in_bytes = {v.function, v.twice, false, true};
    if (v.function == NNS_MAP_DEQUANTIZE || v.ties_away || !takes_bytes(m, planes, columns))
        map_rows(c, v, planes, rows, columns);
    else if (v.function == NNS_MAP_QUANTIZE)
        map_bytes(m, c, in_bytes, NNS_FP32, planes, rows, columns);
    else if (planes[1].dtype == NNS_INT8)
        map_bytes(m, c, in_bytes, NNS_INT8, planes, rows, columns);
    else
        map_bytes(m, c, in_bytes, NNS_UINT8, planes, rows, columns);
}

static void map(const nns_integer_map *m, const nns_typed_plane *planes, int64_t rows,
                int64_t columns)
{
    constants c = {.output = iv_output_of(&m->output),
                   .zeros = {iv_splat(m->zeros[0]), iv_splat(m->zeros[1])},
                   .headroom = iv_splat(m->headroom),
                   .negation = iv_splat(-m->subtracts)};
    for (int i = 0; i < 3; i++) {
        c.multipliers[i] = iv_multiplier_of(m->multipliers[i]);
        c.factors[i] = v_splat(m->factors[i]);
    }
#define RUN_IF(its_function, its_twice, its_ties_away)                                             \
    if (m->function == (its_function) && (m->rule == NNS_RESCALE_TWICE) == (its_twice) &&          \
        m->ties_away == (its_ties_away))                                                           \
    map_as(m, &c, (variant){its_function, its_twice, its_ties_away, false}, planes, rows, columns)
    RUN_IF(NNS_MAP_QUANTIZE, false, false);
    RUN_IF(NNS_MAP_QUANTIZE, false, true);
    RUN_IF(NNS_MAP_DEQUANTIZE, false, false);
    RUN_IF(NNS_MAP_REQUANTIZE, false, false);
    RUN_IF(NNS_MAP_REQUANTIZE, true, false);
    RUN_IF(NNS_MAP_MULTIPLY, false, false);
    RUN_IF(NNS_MAP_MULTIPLY, true, false);
    RUN_IF(NNS_MAP_ADD, false, false);
    RUN_IF(NNS_MAP_ADD, true, false);
    RUN_IF(NNS_MAP_PRELU, true, false);
    RUN_IF(NNS_MAP_MINIMUM, true, false);
    RUN_IF(NNS_MAP_MAXIMUM, true, false);
#undef RUN_IF
}

void ISA_SYMBOL(nns_fill_integer_map)(nns_kernels *kernels)
{
    kernels->integers.map = map;
}
