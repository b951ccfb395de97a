/* Fills the table for one instruction set, and holds the loops that measure its limits. */
#include "kernels/simd/vector.h"

/* As many as a register tile has sums. Each adds to itself, the only form that Arm's FMA has. */
#ifdef GEMM_ROWS_2
#define CHAINS (2 * GEMM_ROWS_2)
#else
#define CHAINS 12
#endif

static int64_t spin_arithmetic(int64_t rounds, float *sink)
{
    vec sums[CHAINS], factor = v_splat(0x1p-40F);
    NNS_UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i] = v_splat(*sink + (float)i);
    for (int64_t round = 0; round < rounds; round++) {
        NNS_UNROLL
        for (int i = 0; i < CHAINS; i++)
            sums[i] = v_fma(sums[i], factor, sums[i]);
    }
    NNS_UNROLL
    for (int i = 0; i < CHAINS; i++)
        *sink += v_sum_lanes(sums[i]);
    return rounds * CHAINS * LANES * 2;
}

static float read_memory(const float *memory, int64_t count)
{
    vec sums[8] = {0};
    for (int64_t at = 0; at + 8 * LANES <= count; at += 8 * LANES) {
        NNS_UNROLL
        for (int i = 0; i < 8; i++)
            sums[i] += v_load(memory + at + i * LANES);
    }
    NNS_UNROLL
    for (int i = 1; i < 8; i++)
        sums[0] += sums[i];
    return v_sum_lanes(sums[0]);
}

void ISA_SYMBOL(nns_fill)(nns_kernels *kernels)
{
    kernels->lanes = LANES;
    kernels->spin_arithmetic = spin_arithmetic;
    kernels->read_memory = read_memory;
    ISA_SYMBOL(nns_fill_gemm)(kernels);
    ISA_SYMBOL(nns_fill_winograd)(kernels);
    ISA_SYMBOL(nns_fill_depthwise)(kernels);
    ISA_SYMBOL(nns_fill_dots)(kernels);
    ISA_SYMBOL(nns_fill_lstm)(kernels);
    ISA_SYMBOL(nns_fill_image)(kernels);
    ISA_SYMBOL(nns_fill_chain)(kernels);
    ISA_SYMBOL(nns_fill_rows)(kernels);
    ISA_SYMBOL(nns_fill_reduce)(kernels);
    ISA_SYMBOL(nns_fill_integer_gather)(kernels);
    ISA_SYMBOL(nns_fill_integer_gemm)(kernels);
    ISA_SYMBOL(nns_fill_integer_quads)(kernels);
    ISA_SYMBOL(nns_fill_integer_winograd)(kernels);
    ISA_SYMBOL(nns_fill_integer_depthwise)(kernels);
    ISA_SYMBOL(nns_fill_integer_rescale)(kernels);
    ISA_SYMBOL(nns_fill_integer_map)(kernels);
    ISA_SYMBOL(nns_fill_integer_rows)(kernels);
    ISA_SYMBOL(nns_fill_integer_resize)(kernels);
    ISA_SYMBOL(nns_fill_integer_lookup)(kernels);
    ISA_SYMBOL(nns_fill_integer_pool)(kernels);
    ISA_SYMBOL(nns_fill_narrow_transpose)(kernels);
    ISA_SYMBOL(nns_fill_resample)(kernels);
    ISA_SYMBOL(nns_fill_map)(kernels);
}
