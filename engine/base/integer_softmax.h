/* Softmax of quantized rows, described once for loaders, the operator and its kernel. */
#ifndef NNS_BASE_INTEGER_SOFTMAX_H
#define NNS_BASE_INTEGER_SOFTMAX_H

#include "base/fixed_point.h"

/* How the sum of a row's exponentials enters its results. */
typedef enum nns_softmax_method {
    NNS_SOFTMAX_SERIES,    /* its reciprocal is computed; results span their type */
    NNS_SOFTMAX_KNOTS,     /* that is interpolated; results have 15 bits after the point */
    NNS_SOFTMAX_LOGARITHM, /* its logarithm is subtracted; results have 4 bits after the point */
} nns_softmax_method;

typedef struct nns_integer_softmax {
    nns_softmax_method method;
    nns_integer_output output; /* of 8 or 16 bits */
} nns_integer_softmax;

/* The operands. A table has an INT32 for each distance that x may lie below its row's largest. */
enum {
    NNS_SOFTMAX_X,
    NNS_SOFTMAX_EXPONENTIALS, /* a table in Q31 */
    /* For KNOTS, the INT16 knots of 1 / (1 + x). For LOGARITHM, a table of the exponents. */
    NNS_SOFTMAX_EXTRA,
    NNS_SOFTMAX_INPUTS,
};

/* The bits that each exponential loses on its way into the sum. */
static inline int nns_softmax_dropped_bits(const nns_integer_softmax *how)
{
    return how->method == NNS_SOFTMAX_KNOTS ? 16 : 12;
}

/* What a row's sum makes of each entry of a table: see nns_softmax_result. */
typedef struct nns_softmax_row {
    const int32_t *table;
    int32_t fraction, offset;
    int shift; /* from 0 to 31 */
} nns_softmax_row;

nns_softmax_row nns_softmax_row_of(const nns_integer_softmax *how, const int32_t *exponentials,
                                   const void *extra, int64_t sum);

static inline int32_t nns_softmax_result(const nns_integer_softmax *how, const nns_softmax_row *row,
                                         int64_t distance)
{
    int32_t entry = row->table[distance];
    entry = how->method == NNS_SOFTMAX_LOGARITHM ? (int32_t)((int64_t)entry + row->offset)
                                                 : nns_high_product(entry, row->fraction);
    return nns_integer_result(&how->output, nns_shift_rounding(entry, row->shift));
}

#endif
