#ifndef NNS_KERNELS_SIMD_THIN_GEMM_H
#define NNS_KERNELS_SIMD_THIN_GEMM_H

#include "kernels/simd/vector.h"

/* Computes the product if it is thin enough to gain. The number of rows has no say in that. */
bool ISA_SYMBOL(nns_thin_gemm)(const nns_gemm *problem);

#endif
