/*
 * The vector layer. Kernels are written once against it, and use C's own operators on `vec`.
 * v_min and v_max give their second operand if either is NaN.
 */
#ifndef NNS_KERNELS_SIMD_VECTOR_H
#define NNS_KERNELS_SIMD_VECTOR_H

#include "kernels/simd/fill.h"

#include <math.h>
#include <string.h>

/*
 * INLINE is for functions whose tile sizes are arguments: inlined, they become constants. Without
 * NNS_UNROLL a tile's sums stay in memory, at a third of the speed; given a count, clang would
 * apply it before the sizes are constants. With every access checked, both take minutes to compile.
 */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(NNS_SIMD_PLAIN)
#define INLINE static inline
#define NNS_UNROLL
#else
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" /* for loops that it has already replaced */
#define NNS_UNROLL _Pragma("clang loop unroll(full)")
#else
#define NNS_UNROLL _Pragma("GCC unroll 32")
#endif
#endif

#if defined(NNS_SIMD_AVX512)
#include "kernels/simd/vector_avx512.h"
#elif defined(NNS_SIMD_AVX2)
#include "kernels/simd/vector_avx2.h"
#elif defined(NNS_SIMD_NEON)
#include "kernels/simd/vector_neon.h"
#else
#include "kernels/simd/vector_generic.h"
#endif

typedef int32_t ivec __attribute__((vector_size(sizeof(vec))));
typedef uint32_t uvec __attribute__((vector_size(sizeof(vec))));

void ISA_SYMBOL(nns_fill)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_gemm)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_winograd)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_depthwise)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_dots)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_lstm)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_image)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_chain)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_rows)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_reduce)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_gather)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_gemm)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_quads)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_winograd)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_depthwise)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_rescale)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_map)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_rows)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_resize)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_lookup)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_integer_pool)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_narrow_transpose)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_resample)(nns_kernels *kernels);
void ISA_SYMBOL(nns_fill_map)(nns_kernels *kernels);

INLINE vec v_zero(void)
{
    return v_splat(0);
}

/* The first `count` lanes, of any count from 1 up. The others load as 0. */
INLINE vec v_load_up_to(const float *from, int64_t count)
{
    return count >= LANES ? v_load(from) : v_load_part(from, count);
}

INLINE void v_store_up_to(float *to, vec value, int64_t count)
{
    if (count >= LANES)
        v_store(to, value);
    else
        v_store_part(to, value, count);
}

/* `value` in the first `count` lanes, and `filler` in the rest. */
INLINE vec v_first_lanes(vec value, int64_t count, vec filler)
{
    static const float lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return v_if_less(v_load(lane_numbers), v_splat((float)count), value, filler);
}

/* Sixteen lanes take too long one by one, so they are first folded onto the first FOLDED_LANES. */
#if LANES == 16
#define FOLDED_LANES 4
#define V_FOLD(x, other, combined)                                                                 \
    do {                                                                                           \
        vec other =                                                                                \
            __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7);   \
        (x) = (combined);                                                                          \
        (other) =                                                                                  \
            __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15, 8, 9, 10, 11);   \
        (x) = (combined);                                                                          \
    } while (0)
#else
#define FOLDED_LANES LANES
#define V_FOLD(x, other, combined) (void)(x)
#endif

INLINE float v_sum_lanes(vec value)
{
    V_FOLD(value, other, value + other);
    float sum = 0;
    NNS_UNROLL
    for (int i = 0; i < FOLDED_LANES; i++)
        sum += value[i];
    return sum;
}

INLINE float v_max_lanes(vec value)
{
    V_FOLD(value, other, v_max(other, value));
    float largest = value[0];
    NNS_UNROLL
    for (int i = 1; i < FOLDED_LANES; i++)
        largest = value[i] > largest ? value[i] : largest;
    return largest;
}

INLINE vec v_abs(vec x)
{
    return (vec)((ivec)x & INT32_MAX);
}

/* NaN where `other` is, else `value`. */
INLINE vec v_either_nan(vec other, vec value)
{
    ivec is_nan = ((ivec)other & INT32_MAX) > 0x7f800000;
    return (vec)((ivec)value | is_nan);
}

/* NaN stays NaN, so that a broken layer shows in the answer. */
INLINE vec v_clamp(vec x, vec low, vec high)
{
    return v_min(high, v_max(low, x));
}

INLINE vec v_hard_sigmoid(vec x, vec slope, vec offset)
{
    return v_clamp(v_fma(x, slope, offset), v_zero(), v_splat(1));
}

INLINE void v_activate(vec *values, int count, const nns_activation *activation)
{
    if (activation->kind == NNS_ACTIVATION_NONE)
        return;
    vec alpha = v_splat(activation->alpha), beta = v_splat(activation->beta);
    if (activation->kind == NNS_ACTIVATION_CLAMP) {
        NNS_UNROLL
        for (int i = 0; i < count; i++)
            values[i] = v_max(alpha, values[i]);
        if (activation->beta == INFINITY)
            return;
        NNS_UNROLL
        for (int i = 0; i < count; i++)
            values[i] = v_min(beta, values[i]);
    } else {
        NNS_UNROLL
        for (int i = 0; i < count; i++)
            values[i] *= v_hard_sigmoid(values[i], alpha, beta);
    }
}

#endif
