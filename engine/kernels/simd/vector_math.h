/* Transcendental functions on vectors, each within about 1e-6 of its value. NaN gives NaN. */
#ifndef NNS_KERNELS_SIMD_VECTOR_MATH_H
#define NNS_KERNELS_SIMD_VECTOR_MATH_H

#include "kernels/simd/vector.h"

/* Coefficients from the highest power down. Even and odd powers are summed apart, side by side. */
INLINE vec v_polynomial(vec x, const float *coefficients, int count)
{
    const vec square = x * x;
    vec sums[2] = {v_splat(coefficients[0]), v_splat(coefficients[1])};
    NNS_UNROLL
    for (int i = 2; i < count - 1; i++)
        sums[i % 2] = v_fma(sums[i % 2], square, v_splat(coefficients[i]));
    vec upper = v_fma(sums[(count - 1) % 2], x, sums[count % 2]);
    return v_fma(upper, x, v_splat(coefficients[count - 1]));
}

#define V_POLYNOMIAL(x, coefficients) v_polynomial(x, coefficients, (int)NNS_COUNT(coefficients))

INLINE vec v_copy_sign(vec magnitude, vec sign)
{
    return (vec)((ivec)magnitude | ((ivec)sign & INT32_MIN));
}

/* What would be subnormal is 0: subnormals stall some cores. */
INLINE vec v_exp(vec x)
{
    static const float taylor[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    vec lowest = v_splat(-86.5F);
    vec bounded = v_clamp(x, lowest, v_splat(89));

    /* Adding 1.5 * 2^23 leaves n = round(x / ln 2) in the low bits. */
    vec shift = v_splat(0x1.8p23F);
    vec shifted = v_fma(bounded, v_splat(1.44269504F), shift);
    vec n = shifted - shift;
    /* ln 2 in two parts, the first short enough for its product to be exact. */
    vec rest = v_fma(n, v_splat(-1.42860677e-6F), v_fma(n, v_splat(-0.693145752F), bounded));

    /* 2^(n - 1) and then 2, since n may be 128. */
    vec half_scale = (vec)(((uvec)shifted + 126) << 23);
    vec value = V_POLYNOMIAL(rest, taylor) * half_scale;
    return v_if_less(x, lowest, v_zero(), value + value);
}

/* 2^x for x up to 127, in fewer steps. It is 0 from -126.5 down. */
INLINE vec v_exp2(vec x)
{
    /* The least greatest relative error from -1/2 to 1/2, which is 1e-7. */
    static const float fit[] = {0.00132647424F, 0.00967151765F, 0.0555073358F,
                                0.240222424F,   0.693147004F,   1};
    const vec shift = v_splat(0x1.8p23F + 127);
    vec bounded = v_max(v_splat(-127), x), shifted = bounded + shift;
    return V_POLYNOMIAL(bounded - (shifted - shift), fit) * (vec)((uvec)shifted << 23);
}

/* x is 2^n m, with m within a factor of sqrt 2 of 1, and log m is 2 atanh((m - 1) / (m + 1)). */
INLINE vec v_log(vec x)
{
    static const float taylor[] = {2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2};
    const vec least_normal = v_splat(0x1p-126F), infinity = v_splat(INFINITY);
    uvec bits = (uvec)v_if_less(x, least_normal, x * 0x1p23F, x);
    ivec exponent = (ivec)(bits - (uvec)v_splat((float)M_SQRT1_2)) >> 23;
    vec m = (vec)(bits - ((uvec)exponent << 23)), ratio = (m - 1.0F) / (m + 1.0F);
    vec n =
        __builtin_convertvector(exponent, vec) - v_if_less(x, least_normal, v_splat(23), v_zero());
    vec value = v_fma(n, v_splat((float)M_LN2), ratio * V_POLYNOMIAL(ratio * ratio, taylor));
    vec of_others = v_if_less(x, v_zero(), v_splat(NAN), x - infinity);
    return v_if_less(v_zero(), x, v_if_less(x, infinity, value, x), of_others);
}

INLINE vec v_sigmoid(vec x)
{
    return v_splat(1) / (v_splat(1) + v_exp(-x));
}

/* Near 0 the closed forms cancel, and the series take over. */
INLINE vec v_tanh(vec x)
{
    static const float taylor[] = {62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1};
    vec magnitude = v_abs(x), decay = v_exp(magnitude * -2.0F);
    vec far = v_copy_sign((1.0F - decay) / (1.0F + decay), x);
    return v_if_less(magnitude, v_splat(0.3F), x * V_POLYNOMIAL(x * x, taylor), far);
}

/* 1 - erf(x) for x >= 0: Abramowitz and Stegun, 7.1.26. */
INLINE vec v_erfc_positive(vec x)
{
    static const float fit[] = {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F,
                                0.254829592F};
    vec t = 1.0F / v_fma(x, v_splat(0.3275911F), v_splat(1));
    return t * V_POLYNOMIAL(t, fit) * v_exp(-x * x);
}

INLINE vec v_erf(vec x)
{
    static const float taylor[] = {1.0F / 216, -1.0F / 42, 0.1F, -1.0F / 3, 1};
    vec magnitude = v_abs(x);
    vec near = x * (float)M_2_SQRTPI * V_POLYNOMIAL(x * x, taylor);
    return v_if_less(magnitude, v_splat(0.4F), near,
                     v_copy_sign(1.0F - v_erfc_positive(magnitude), x));
}

INLINE vec v_gelu(vec x)
{
    /* The binary logarithm of the normal distribution's tail, fitted to give that within 3e-8. */
    static const float fit[] = {-1.5877863e-06F,  2.52633417e-05F, -0.000123552541F,
                                -0.000275926868F, 0.00722638005F,  -0.0525939055F,
                                -0.459181786F,    -1.15110743F,    -1};
    vec tail = v_exp2(V_POLYNOMIAL(v_min(v_splat(12), v_abs(x)), fit));
    return x * v_if_less(x, v_zero(), tail, 1.0F - tail);
}

/* (1 + tanh u) / 2 is sigmoid 2u. */
INLINE vec v_gelu_tanh(vec x)
{
    vec cubic = x * v_fma(x * x, v_splat(0.044715F), v_splat(1));
    return x * v_sigmoid(cubic * (float)(M_2_SQRTPI * M_SQRT2));
}

/* tanh log(1 + e) is n / (n + 2) for n = e (e + 2), and is 1 long before n overflows. */
INLINE vec v_mish(vec x)
{
    vec e = v_exp(v_min(v_splat(20), x));
    vec n = e * (e + 2.0F);
    return x * (n / (n + 2.0F));
}

#endif
