/* The vector layer for integers: `ivec` has 32-bit lanes, and `svec` two 16-bit ones in each. */
#ifndef NNS_KERNELS_SIMD_INTEGERS_H
#define NNS_KERNELS_SIMD_INTEGERS_H

#include "kernels/simd/vector.h"

typedef int16_t svec __attribute__((vector_size(sizeof(vec))));
typedef double dvec __attribute__((vector_size(sizeof(vec))));

/* An nns_integer_output of bytes. Counted from its lower bound, narrowing itself clamps to that. */
typedef struct iv_byte_output {
    svec offset;    /* from there to the zero; for halves, twice that and one more */
    ivec span, low; /* in each byte */
} iv_byte_output;

#if defined(NNS_SIMD_AVX512)
#include "kernels/simd/integers_avx512.h"
#elif defined(NNS_SIMD_AVX2)
#include "kernels/simd/integers_avx2.h"
#elif defined(NNS_SIMD_NEON)
#include "kernels/simd/integers_neon.h"
#else
#include "kernels/simd/integers_generic.h"
#endif

INLINE ivec iv_splat(int32_t value)
{
    return (ivec){0} + value;
}

INLINE ivec iv_splat_byte(int32_t value)
{
    return iv_splat((int32_t)((uint8_t)value * 0x01010101U));
}

/* A pair or a quad, in every lane. */
INLINE ivec iv_splat_word(const void *from)
{
    int32_t word;
    memcpy(&word, from, sizeof word);
    return iv_splat(word);
}

/* For loops that need every register: amid other code, compilers keep too much else in them. */
#define APART static __attribute__((noinline))

/* Into the second-level cache. The address may lie past the end of the weights. */
INLINE void fetch_line(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

INLINE ivec iv_load(const void *from)
{
    ivec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void iv_store(void *to, ivec value)
{
    memcpy(to, &value, sizeof value);
}

INLINE ivec iv_add_wrapping(ivec a, ivec b)
{
    return (ivec)((uvec)a + (uvec)b);
}

/* For FP32, and integers of at most 32 bits. */
INLINE int64_t bytes_of(nns_dtype dtype)
{
    if (dtype == NNS_INT8 || dtype == NNS_UINT8)
        return 1;
    return dtype == NNS_INT16 || dtype == NNS_UINT16 ? 2 : 4;
}

/* Elements of any of those types. FP32 comes as its bits. */
INLINE ivec iv_load_as(const void *from, nns_dtype dtype)
{
    if (bytes_of(dtype) == 1)
        return iv_load_bytes(from, dtype == NNS_INT8);
    return bytes_of(dtype) == 2 ? iv_load_shorts(from, dtype == NNS_INT16) : iv_load(from);
}

/* INT8, UINT8 or INT16. */
INLINE svec sv_load_as(const void *from, nns_dtype dtype)
{
    return dtype == NNS_INT16 ? (svec)iv_load(from) : sv_load_bytes(from, dtype == NNS_INT8);
}

#ifndef HAS_BYTE_PAIRS
/* Each lane's pair is an unsigned byte from each place. */
INLINE svec sv_load_byte_pairs(const void *first, const void *second)
{
    return sv_pairs(iv_load_bytes(first, false), iv_load_bytes(second, false));
}
#endif

#ifndef HAS_BYTE_QUADS
/* Each lane's quad is a byte from each of `count` places. A fourth of three repeats the first. */
INLINE ivec iv_load_byte_quads(const char *from, int64_t stride, int count)
{
    svec odd = sv_load_byte_pairs(from + stride, from + (count == 4) * 3 * stride);
    return (ivec)sv_load_byte_pairs(from, from + 2 * stride) | (ivec)((uvec)odd << 8);
}
#endif

INLINE void iv_store_as(void *to, ivec x, int64_t bytes)
{
    if (bytes == 1)
        iv_store_bytes(to, x);
    else if (bytes == 2)
        iv_store_shorts(to, x);
    else
        iv_store(to, x);
}

/* These three are for INT8, UINT8 and INT16. This makes a function's loops once for each. */
#define FOR_ACTIVATIONS(dtype, function, ...)                                                      \
    ((dtype) == NNS_INT8    ? function(NNS_INT8, __VA_ARGS__)                                      \
     : (dtype) == NNS_UINT8 ? function(NNS_UINT8, __VA_ARGS__)                                     \
                            : function(NNS_INT16, __VA_ARGS__))

INLINE int32_t integer_at(const void *from, nns_dtype dtype, int64_t index)
{
    if (dtype == NNS_INT16)
        return ((const int16_t *)from)[index];
    return dtype == NNS_INT8 ? ((const int8_t *)from)[index] : ((const uint8_t *)from)[index];
}

INLINE void set_integer(void *to, int64_t bytes, int64_t index, int32_t x)
{
    if (bytes == 1)
        ((uint8_t *)to)[index] = (uint8_t)x;
    else
        ((int16_t *)to)[index] = (int16_t)x;
}

/* Less than a vector's bytes, without a call. */
INLINE void copy_few(char *to, const char *from, int64_t bytes)
{
    NNS_UNROLL
    for (int64_t piece = sizeof(vec) / 2; piece; piece /= 2) {
        if (bytes & piece) {
            memcpy(to, from, (size_t)piece);
            to += piece;
            from += piece;
        }
    }
}

/* The first `count` lanes, of any count from 1 up. The others load as 0. */
INLINE ivec iv_load_up_to(const void *from, nns_dtype dtype, int64_t count)
{
    if (count >= LANES)
        return iv_load_as(from, dtype);
#ifdef IV_HAS_PARTS
    return iv_load_part(from, bytes_of(dtype), dtype == NNS_INT8 || dtype == NNS_INT16, count);
#else
    char padded[sizeof(vec)] = {0};
    copy_few(padded, from, count * bytes_of(dtype));
    return iv_load_as(padded, dtype);
#endif
}

/* A vector's worth of bytes, or those that there are before `end`. */
INLINE ivec iv_load_before(const char *from, const char *end)
{
    if (end - from >= (int64_t)sizeof(vec))
        return iv_load(from);
    char padded[sizeof(vec)] = {0};
    copy_few(padded, from, end - from);
    return iv_load(padded);
}

INLINE void iv_store_up_to(void *to, ivec x, int64_t bytes, int64_t count)
{
    if (count >= LANES) {
        iv_store_as(to, x, bytes);
        return;
    }
#ifdef IV_HAS_PARTS
    iv_store_part(to, x, bytes, count);
#else
    char whole[sizeof(vec)] = {0};
    iv_store_as(whole, x, bytes);
    copy_few(to, whole, count * bytes);
#endif
}

/* The output's zero is within 512 of its bounds. */
INLINE iv_byte_output iv_byte_output_of(const nns_integer_output *output, bool halves)
{
    const int32_t above_low = output->zero - output->low;
    return (iv_byte_output){(svec){0} + (int16_t)(halves ? 2 * above_low + 1 : above_low),
                            iv_splat_byte(output->high - output->low), iv_splat_byte(output->low)};
}

#ifndef IV_HAS_PARTS
/* As iv_store_piece, for only `count` bytes, which are fewer. */
INLINE void iv_store_piece_part(void *to, ivec bytes, int vectors, int index, int64_t count)
{
    char whole[sizeof(vec)];
    iv_store_piece(whole, bytes, vectors, index);
    copy_few(to, whole, count & (vectors * LANES - 1));
}
#endif

INLINE vec v_of_integers(ivec x)
{
    return __builtin_convertvector(x, vec);
}

/* As iv_round_below, for any number. */
INLINE ivec iv_round(vec x)
{
    return iv_round_below(v_min(x, v_splat(0x1p20F)));
}

/* As nns_shift_rounding, for up to 31 bits. */
INLINE ivec iv_shift_rounding(ivec x, ivec bits)
{
    ivec mask = (ivec)(((uvec)iv_splat(1) << (uvec)bits) - 1);
    return (x >> bits) - ((x & mask) > (mask >> 1) - (x >> 31));
}

typedef struct iv_multiplier {
    ivec fraction, left, right;
} iv_multiplier;

INLINE iv_multiplier iv_multiplier_of(nns_multiplier m)
{
    return (iv_multiplier){iv_splat(m.fraction), iv_splat((int32_t)nns_max(m.exponent, 0)),
                           iv_splat((int32_t)nns_max(-m.exponent, 0))};
}

/* As nns_rescale_twice. */
INLINE ivec iv_rescale_twice(ivec x, const iv_multiplier *m)
{
    ivec raised = (ivec)((uvec)x << (uvec)m->left);
    return iv_shift_rounding(iv_high_product(raised, m->fraction, false), m->right);
}

/* An nns_integer_output, with its bounds less its zero. */
typedef struct iv_output {
    ivec zero, low, high;
    vec real_low, real_high;
} iv_output;

INLINE iv_output iv_output_of(const nns_integer_output *output)
{
    int64_t zero = output->zero;
    ivec low = iv_splat((int32_t)nns_clamp(output->low - zero, INT32_MIN, INT32_MAX));
    ivec high = iv_splat((int32_t)nns_clamp(output->high - zero, INT32_MIN, INT32_MAX));
    return (iv_output){iv_splat(output->zero), low, high, v_of_integers(low), v_of_integers(high)};
}

/* As nns_integer_result. */
INLINE ivec iv_result(const iv_output *output, ivec scaled)
{
    return iv_add_wrapping(iv_min(iv_max(scaled, output->low), output->high), output->zero);
}

/* The same after nns_round_real, for an output whose bounds and zero are within 2^21. */
INLINE ivec iv_rounded_result(const iv_output *output, vec real, bool ties_away)
{
    ivec is_number = ((ivec)real & INT32_MAX) <= 0x7f800000;
    vec x = v_clamp((vec)((ivec)real & is_number), output->real_low, output->real_high);
    if (ties_away) {
        /* A whole half would carry the float just below 0.5 up to 1. */
        vec nudge = (vec)(((ivec)x & INT32_MIN) | (ivec)v_splat(0x1.fffffep-2F));
        return __builtin_convertvector(x + nudge, ivec) + output->zero;
    }
    /* Next to this number, floats are 1 apart. */
    vec magic = v_splat(0x1.8p23F);
    return (ivec)(x + magic) + (output->zero - (ivec)magic);
}

#endif
