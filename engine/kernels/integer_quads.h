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

#include "kernels/integer_kernels.h"

/* So that a place fits 16 bits, and scratch holds a few rows. */
#define NNS_MOST_QUAD_DEPTH 32768

typedef struct nns_quad_panel {
    int32_t *weights; /* each column's total, and then the steps */
    uint16_t *places; /* of each step's quad in a row; unless quads saturate, they are in order */
    int32_t
        *offsets; /* optional: what each column's weights lack, if their zero is off the middle */
    int32_t steps;
    int32_t joined; /* the first of them, which go two by two */
} nns_quad_panel;

/* Whole register tiles take an ending that has no outliers. Other rows leave their sums. */
static inline bool nns_quads_end_tiles(const nns_rescale *result)
{
    return result->ending && !result->has_outliers;
}

typedef struct nns_quad_gemm {
    const nns_rescale *result;
    const char *a; /* whole quads can be read */
    int64_t a_stride;
    /* Only where quads do not saturate: the rows may start anywhere, and come in several runs. */
    const int32_t *starts; /* optional, in place of the stride */
    int64_t runs, run_steps, run_stride;
    int32_t *row_totals; /* less the zero, if panels have offsets; with room for a vector more */
    const nns_quad_panel *panels;
    int32_t zero; /* of `a` */
    bool fetches; /* what follows each panel is not yet near */
} nns_quad_gemm;

#endif
