#ifndef NNS_KERNELS_SIMD_VECTOR_NEON_H
#define NNS_KERNELS_SIMD_VECTOR_NEON_H

#include <arm_neon.h>

#define LANES 4
#define ISA_NAME "neon"
#ifdef NNS_SIMD_NEON_DOT
#define ISA_SYMBOL(name) name##_neondot
#else
#define ISA_SYMBOL(name) name##_neon
#endif

/*
 * Register tiles of a matrix product: rows, for panels of one, two and three vectors. An FMA can
 * take one lane of a register, so each row holds its next four terms in one, and nothing is
 * broadcast. Sixteen sums keep four FMA pipes of latency 4 busy.
 */
#define GEMM_ROWS_1 8
#define GEMM_ROWS_2 8
#define GEMM_ROWS_3 6
#define GEMM_ROWS_MULTIPLE 24
#define GEMM_TILE_NAME "8x8"
#define GEMM_MULTIPLIES_BY_LANE 1

#define V_KEEP_IN_REGISTER(value) __asm__("" : "+w"(value))

typedef float vec __attribute__((vector_size(16)));

INLINE vec v_splat(float value)
{
    return vdupq_n_f32(value);
}

INLINE vec v_load(const float *from)
{
    return vld1q_f32(from);
}

INLINE void v_store(float *to, vec value)
{
    vst1q_f32(to, value);
}

INLINE vec v_load_part(const float *from, int64_t count)
{
    float32x2_t zero = vdup_n_f32(0);
    float32x2_t odd = count & 1 ? vld1_lane_f32(from + (count & 2), zero, 0) : zero;
    return count & 2 ? vcombine_f32(vld1_f32(from), odd) : vcombine_f32(odd, zero);
}

INLINE void v_store_part(float *to, vec value, int64_t count)
{
    float32x2_t part = vget_low_f32(value);
    if (count & 2) {
        vst1_f32(to, part);
        part = vget_high_f32(value);
        to += 2;
    }
    if (count & 1)
        vst1_lane_f32(to, part, 0);
}

INLINE vec v_fma(vec a, vec b, vec c)
{
    return vfmaq_f32(c, a, b);
}

INLINE vec v_fma_in_place(vec a, vec b, vec sum)
{
    return v_fma(a, b, sum);
}

INLINE vec v_if_less(vec a, vec b, vec then, vec otherwise)
{
    return vbslq_f32(vcltq_f32(a, b), then, otherwise);
}

/* Of Arm's own, fmin keeps a NaN on either side and fminnm on neither. */
INLINE vec v_min(vec a, vec b)
{
    return v_if_less(a, b, a, b);
}

INLINE vec v_max(vec a, vec b)
{
    return v_if_less(b, a, a, b);
}

INLINE vec v_sqrt(vec x)
{
    return vsqrtq_f32(x);
}

INLINE void v_transpose(vec *rows)
{
    float64x2_t pairs[4];
    NNS_UNROLL
    for (int i = 0; i < 4; i += 2) {
        pairs[i] = (float64x2_t)vtrn1q_f32(rows[i], rows[i + 1]);
        pairs[i + 1] = (float64x2_t)vtrn2q_f32(rows[i], rows[i + 1]);
    }
    NNS_UNROLL
    for (int i = 0; i < 2; i++) {
        rows[i] = (vec)vtrn1q_f64(pairs[i], pairs[i + 2]);
        rows[i + 2] = (vec)vtrn2q_f64(pairs[i], pairs[i + 2]);
    }
}

#endif
