/*
 * The product of bytes by bytes. A quad is four neighbours in a row, or their weights in a column;
 * a step multiplies one quad of each row by a panel's one or two vectors of columns.
 *
 * Where quads saturate, a lane's products meet in 16 bits before they reach the 32-bit sum. That is
 * exact for any input if the positive weights that meet, and the negative ones, each sum to at most
 * 128 in size. Packing sees to it: a quad that is too heavy takes two steps, with half of each
 * weight. Steps that are light enough together are joined, and reach the sums as one.
 */
#ifndef NNS_KERNELS_INTEGER_QUADS_H
#define NNS_KERNELS_INTEGER_QUADS_H

#include "base/integers.h"

#include <stdbool.h>

/* So that a place fits 16 bits, and scratch holds a few rows. */
#define NNS_MOST_QUAD_DEPTH 32768

typedef struct nns_quad_panel {
    int32_t *weights; /* each column's total, and then the steps */
    uint16_t *places; /* of each step's quad in a row; unless quads saturate, they are in order */
    int32_t steps;
    int32_t joined; /* the first of them, which go two by two */
} nns_quad_panel;

typedef struct nns_quad_gemm {
    int64_t rows, vectors; /* of columns */
    const char *a;         /* whole quads can be read */
    int64_t a_stride;
    int32_t zero; /* of `a` */
    const nns_quad_panel *panels;
    bool fetches;  /* what follows each panel is not yet near */
    int32_t *sums; /* dense */
} nns_quad_gemm;

#endif
