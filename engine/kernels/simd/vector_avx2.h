#ifndef NNS_KERNELS_SIMD_VECTOR_AVX2_H
#define NNS_KERNELS_SIMD_VECTOR_AVX2_H

#include <immintrin.h>

#define LANES 8
#define ISA_NAME "avx2"
#define ISA_SYMBOL(name) name##_avx2

/*
 * Register tiles of a matrix product: rows, for panels of one, two and three vectors. Each keeps
 * two FMA pipes of latency 4 busy, and leaves registers for the weights and one broadcast.
 */
#define GEMM_ROWS_1 8
#define GEMM_ROWS_2 6
#define GEMM_ROWS_3 4
#define GEMM_ROWS_MULTIPLE 24
#define GEMM_TILE_NAME "6x16"

#define V_KEEP_IN_REGISTER(value) __asm__("" : "+x"(value))

typedef float vec __attribute__((vector_size(32)));

INLINE vec v_splat(float value)
{
    return _mm256_set1_ps(value);
}

INLINE vec v_load(const float *from)
{
    return _mm256_loadu_ps(from);
}

INLINE void v_store(float *to, vec value)
{
    _mm256_storeu_ps(to, value);
}

INLINE vec v_load_part(const float *from, int64_t count)
{
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), lanes));
}

/* In pieces: a masked store is microcoded on AMD's cores. */
INLINE void v_store_part(float *to, vec value, int64_t count)
{
    __m128 part = _mm256_castps256_ps128(value);
    if (count & 4) {
        _mm_storeu_ps(to, part);
        part = _mm256_extractf128_ps(value, 1);
        to += 4;
    }
    if (count & 2) {
        _mm_storeu_si64(to, _mm_castps_si128(part));
        part = _mm_movehl_ps(part, part);
        to += 2;
    }
    if (count & 1)
        _mm_storeu_si32(to, _mm_castps_si128(part));
}

INLINE vec v_fma(vec a, vec b, vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

/* Left to choose, gcc moves an unrolled tile's sums between registers until some spill. */
INLINE vec v_fma_in_place(vec a, vec b, vec sum)
{
    __asm__("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

INLINE vec v_if_less(vec a, vec b, vec then, vec otherwise)
{
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

INLINE vec v_min(vec a, vec b)
{
    return _mm256_min_ps(a, b);
}

INLINE vec v_max(vec a, vec b)
{
    return _mm256_max_ps(a, b);
}

INLINE vec v_sqrt(vec x)
{
    return _mm256_sqrt_ps(x);
}

INLINE void v_transpose(vec *rows)
{
    vec pairs[8], quads[8];
    NNS_UNROLL
    for (int i = 0; i < 8; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    NNS_UNROLL
    for (int i = 0; i < 8; i += 4) {
        quads[i] = _mm256_shuffle_ps(pairs[i], pairs[i + 2], 0x44);
        quads[i + 1] = _mm256_shuffle_ps(pairs[i], pairs[i + 2], 0xee);
        quads[i + 2] = _mm256_shuffle_ps(pairs[i + 1], pairs[i + 3], 0x44);
        quads[i + 3] = _mm256_shuffle_ps(pairs[i + 1], pairs[i + 3], 0xee);
    }
    NNS_UNROLL
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}

#endif
