/* AVX-512 F, BW, DQ and VL, with VNNI: Cascade Lake, Ice Lake, Zen 4 and their successors. */
#ifndef NNS_KERNELS_SIMD_VECTOR_AVX512_H
#define NNS_KERNELS_SIMD_VECTOR_AVX512_H

#include "kernels/simd/tiles_avx512.h"

#include <immintrin.h>

#define V_KEEP_IN_REGISTER(value) __asm__("" : "+v"(value))

typedef float vec __attribute__((vector_size(64)));

INLINE vec v_splat(float value)
{
    return _mm512_set1_ps(value);
}

INLINE vec v_load(const float *from)
{
    return _mm512_loadu_ps(from);
}

INLINE void v_store(float *to, vec value)
{
    _mm512_storeu_ps(to, value);
}

/* For less than a vector. Memory under the other lanes is not touched, and need not exist. */
INLINE __mmask16 mask_of_first(int64_t count)
{
    return (__mmask16)((1U << (count & (LANES - 1))) - 1);
}

INLINE vec v_load_part(const float *from, int64_t count)
{
    return _mm512_maskz_loadu_ps(mask_of_first(count), from);
}

INLINE void v_store_part(float *to, vec value, int64_t count)
{
    _mm512_mask_storeu_ps(to, mask_of_first(count), value);
}

INLINE vec v_fma(vec a, vec b, vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

/* In assembly, as for AVX2: gcc would move the sums between registers. */
INLINE vec v_fma_in_place(vec a, vec b, vec sum)
{
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

/* The same for one float in memory, which takes no register. */
INLINE vec v_fma_from(const float *a, vec b, vec sum)
{
    __asm__("vfmadd231ps %2%{1to16%}, %1, %0" : "+v"(sum) : "v"(b), "m"(*a));
    return sum;
}

INLINE vec v_if_less(vec a, vec b, vec then, vec otherwise)
{
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then);
}

INLINE vec v_min(vec a, vec b)
{
    return _mm512_min_ps(a, b);
}

INLINE vec v_max(vec a, vec b)
{
    return _mm512_max_ps(a, b);
}

INLINE vec v_sqrt(vec x)
{
    return _mm512_sqrt_ps(x);
}

/* Four rows of four floats are transposed within each quarter, and then the quarters are. */
INLINE void v_transpose(vec *rows)
{
    vec quads[LANES];
    NNS_UNROLL
    for (int i = 0; i < LANES; i += 4) {
        NNS_UNROLL
        for (int high = 0; high < 2; high++) {
            vec upper = high ? _mm512_unpackhi_ps(rows[i], rows[i + 1])
                             : _mm512_unpacklo_ps(rows[i], rows[i + 1]);
            vec lower = high ? _mm512_unpackhi_ps(rows[i + 2], rows[i + 3])
                             : _mm512_unpacklo_ps(rows[i + 2], rows[i + 3]);
            quads[i + 2 * high] = _mm512_shuffle_ps(upper, lower, 0x44);
            quads[i + 2 * high + 1] = _mm512_shuffle_ps(upper, lower, 0xee);
        }
    }
    NNS_UNROLL
    for (int i = 0; i < 4; i++) {
        vec even[] = {_mm512_shuffle_f32x4(quads[i], quads[i + 4], 0x88),
                      _mm512_shuffle_f32x4(quads[i + 8], quads[i + 12], 0x88)};
        vec odd[] = {_mm512_shuffle_f32x4(quads[i], quads[i + 4], 0xdd),
                     _mm512_shuffle_f32x4(quads[i + 8], quads[i + 12], 0xdd)};
        rows[i] = _mm512_shuffle_f32x4(even[0], even[1], 0x88);
        rows[i + 4] = _mm512_shuffle_f32x4(odd[0], odd[1], 0x88);
        rows[i + 8] = _mm512_shuffle_f32x4(even[0], even[1], 0xdd);
        rows[i + 12] = _mm512_shuffle_f32x4(odd[0], odd[1], 0xdd);
    }
}

#endif
