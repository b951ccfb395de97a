/* What the sources in this folder, built once for each instruction set, show to the rest. */
#ifndef NNS_KERNELS_SIMD_FILL_H
#define NNS_KERNELS_SIMD_FILL_H

#include "kernels/kernels.h"

/* Each function that a chain computes, over the vectors a, b, alpha and beta. */
#define NNS_CHAIN_FUNCTIONS(X)                                                                     \
    X(NNS_AFFINE, v_fma(a, alpha, beta))                                                           \
    X(NNS_CLAMP, v_clamp(a, alpha, beta))                                                          \
    X(NNS_LEAKY_RELU, v_if_less(a, v_zero(), (a * alpha), a))                                      \
    X(NNS_HARD_SIGMOID, v_hard_sigmoid(a, alpha, beta))                                            \
    X(NNS_HARD_SWISH, (a * v_hard_sigmoid(a, alpha, beta)))                                        \
    X(NNS_SIGMOID, v_sigmoid(a))                                                                   \
    X(NNS_SWISH, (a * v_sigmoid(a * alpha)))                                                       \
    X(NNS_TANH, v_tanh(a))                                                                         \
    X(NNS_GELU, v_gelu(a))                                                                         \
    X(NNS_GELU_TANH, v_gelu_tanh(a))                                                               \
    X(NNS_MISH, v_mish(a))                                                                         \
    X(NNS_EXP, v_exp(a))                                                                           \
    X(NNS_LOG, v_log(a))                                                                           \
    X(NNS_ERF, v_erf(a))                                                                           \
    X(NNS_SQRT, v_sqrt(a))                                                                         \
    X(NNS_RSQRT, v_splat(1) / v_sqrt(a))                                                           \
    X(NNS_RECIPROCAL, v_splat(1) / a)                                                              \
    X(NNS_ABS, v_abs(a))                                                                           \
    X(NNS_ADD, a + b)                                                                              \
    X(NNS_SUBTRACT, a - b)                                                                         \
    X(NNS_MULTIPLY, (a * b))                                                                       \
    X(NNS_DIVIDE, a / b)                                                                           \
    X(NNS_POWER, v_if_less(alpha, v_splat(3), (a * a), (a * a * a))) /* alpha is 2 or 3 */         \
    X(NNS_MINIMUM, v_either_nan(a, v_min(a, b)))                                                   \
    X(NNS_MAXIMUM, v_either_nan(a, v_max(a, b)))                                                   \
    X(NNS_PRELU, v_if_less(a, v_zero(), (a * b), a))

#endif
