/* The vector layer's 16-bit lanes. A load takes INT16 if `wide`, and else widens INT8. */
#ifndef NNS_KERNELS_SIMD_SHORTS_H
#define NNS_KERNELS_SIMD_SHORTS_H

#include "kernels/simd/vector.h"

#define SHORTS ((int64_t)2 * LANES)

typedef int16_t svec __attribute__((vector_size(sizeof(vec))));
typedef int64_t lvec __attribute__((vector_size(2 * sizeof(vec))));

/* All bits in the lanes from `first` on. */
INLINE svec s_lanes_from(int64_t first)
{
    static const int16_t lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    svec lanes;
    memcpy(&lanes, lane_numbers, sizeof lanes);
    return lanes >= (int16_t)first;
}

#if defined(NNS_SIMD_AVX2)

INLINE svec s_load(const void *from, bool wide)
{
    return (svec)(wide ? _mm256_loadu_si256(from) : _mm256_cvtepi8_epi16(_mm_loadu_si128(from)));
}

INLINE svec s_load_halves(const void *low, const void *high, bool wide)
{
    if (wide)
        return (svec)_mm256_loadu2_m128i(high, low);
    return (svec)_mm256_cvtepi8_epi16(
        _mm_unpacklo_epi64(_mm_loadu_si64(low), _mm_loadu_si64(high)));
}

/* Each lane is the sum of two neighbouring products. It wraps. */
INLINE uvec s_multiply_pairs(svec a, svec b)
{
    return (uvec)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

/* Lane i is the sum of the lanes of vector i. */
INLINE ivec s_sum_each(const uvec *vectors)
{
    __m256i pairs[4];
    NNS_UNROLL
    for (size_t i = 0; i < 4; i++)
        pairs[i] = _mm256_hadd_epi32((__m256i)vectors[2 * i], (__m256i)vectors[2 * i + 1]);
    __m256i first = _mm256_hadd_epi32(pairs[0], pairs[1]);
    __m256i last = _mm256_hadd_epi32(pairs[2], pairs[3]);
    return (ivec)_mm256_add_epi32(_mm256_blend_epi32(first, last, 0xf0),
                                  _mm256_permute2x128_si256(first, last, 0x21));
}

#else

INLINE svec s_load_halves(const void *low, const void *high, bool wide)
{
    int8_t bytes __attribute__((vector_size(SHORTS)));
    svec shorts;
    char *to = wide ? (char *)&shorts : (char *)&bytes;
    size_t half = (wide ? sizeof shorts : sizeof bytes) / 2;
    memcpy(to, low, half);
    memcpy(to + half, high, half);
    return wide ? shorts : __builtin_convertvector(bytes, svec);
}

INLINE svec s_load(const void *from, bool wide)
{
    return s_load_halves(from, (const char *)from + (wide ? SHORTS : LANES), wide);
}

INLINE uvec s_multiply_pairs(svec a, svec b)
{
    ivec a_low = (ivec)((uvec)a << 16) >> 16, b_low = (ivec)((uvec)b << 16) >> 16;
    return (uvec)(a_low * b_low) + (uvec)(((ivec)a >> 16) * ((ivec)b >> 16));
}

INLINE ivec s_sum_each(const uvec *vectors)
{
    uvec sums = {0};
    NNS_UNROLL
    for (int i = 0; i < LANES; i++)
        sums += (uvec){vectors[0][i], vectors[1][i], vectors[2][i], vectors[3][i]};
    return (ivec)sums;
}

#endif

#endif
