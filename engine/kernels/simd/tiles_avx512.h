/* The shapes of AVX-512's kernels, which the tests' plain-C form of it has too. */
#ifndef NNS_KERNELS_SIMD_TILES_AVX512_H
#define NNS_KERNELS_SIMD_TILES_AVX512_H

#define LANES 16
#define ISA_NAME "avx512"
#define ISA_SYMBOL(name) name##_avx512

/*
 * Rows, for panels of one, two and three vectors. The vector registers would hold twelve, but the
 * general ones would not hold their pointers, and rows that are 4 kB apart share the eight ways of
 * one set of the cache. Eight leave the load ports a third idle, even with two full FMA pipes.
 */
#define GEMM_ROWS_1 8
#define GEMM_ROWS_2 8
#define GEMM_ROWS_3 8
#define GEMM_ROWS_MULTIPLE 24
#define GEMM_TILE_NAME "8x32"

/* It takes 24 sums, and an FMA that reads one float from memory. */
#define WINOGRAD_ROW_IN_REGISTERS

/* Ten sums cover a latency of five on two pipes. Taller tiles of quads read their weights less. */
#define INTEGER_GEMM_ROWS 6
#define QUAD_GEMM_ROWS 8

#endif
