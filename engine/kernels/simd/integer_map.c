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
} variant;

INLINE ivec scale(const constants *c, variant v, ivec x)
{
    if (v.twice)
        return iv_result(&c->output, iv_rescale_twice(x, &c->multipliers[2]));
    return iv_rounded_result(&c->output, v_of_integers(x) * c->factors[2], false);
}

INLINE ivec add(const constants *c, variant v, ivec a, ivec b)
{
    a = (ivec)((uvec)a << (uvec)c->headroom);
    b = (ivec)((uvec)b << (uvec)c->headroom);
    if (!v.twice) {
        vec sum = v_of_integers(a) * c->factors[0] + v_of_integers(b) * c->factors[1];
        return iv_rounded_result(&c->output, sum * c->factors[2], false);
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
    return iv_result(&c->output, iv_rescale_twice(x, &m));
}

INLINE ivec compute(const constants *c, variant v, ivec a, ivec b)
{
    if (v.function == NNS_MAP_QUANTIZE)
        return iv_rounded_result(&c->output, (vec)a / c->factors[2], v.ties_away);
    a = (ivec)((uvec)a - (uvec)c->zeros[0]);
    b = (ivec)((uvec)b - (uvec)c->zeros[1]);
    if (v.function == NNS_MAP_DEQUANTIZE)
        return (ivec)(v_of_integers(a) * c->factors[2]);
    if (v.function == NNS_MAP_ADD)
        return add(c, v, a, b);
    if (v.function == NNS_MAP_PRELU)
        return prelu(c, a, b);
    if (v.function == NNS_MAP_MINIMUM || v.function == NNS_MAP_MAXIMUM)
        return iv_result(&c->output, v.function == NNS_MAP_MINIMUM ? iv_min(a, b) : iv_max(a, b));
    return scale(c, v, v.function == NNS_MAP_MULTIPLY ? (ivec)((uvec)a * (uvec)b) : a);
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
    map_rows(&c, (variant){its_function, its_twice, its_ties_away}, planes, rows, columns)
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
