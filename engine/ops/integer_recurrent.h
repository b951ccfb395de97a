/* Quantized layers with a memory. As for nns_op_recurrent, the input comes already multiplied. */
#ifndef NNS_OPS_INTEGER_RECURRENT_H
#define NNS_OPS_INTEGER_RECURRENT_H

#include "base/integer_cell.h"
#include "ops/quantize.h"

/* Its attributes are an nns_integer_cell, and its operands are listed beside that. */
extern const nns_op_type nns_op_integer_lstm;

/*
 * Filters over time, as in SVDF. Each filter's history drops its oldest value and gains the newest.
 * A unit is the bias plus the weighed histories of `rank` neighbouring filters, wrapped to 32 bits
 * and scaled by NNS_RESCALE_TWICE.
 */
extern const nns_op_type nns_op_integer_filter;

enum {
    NNS_FILTER_NEWEST,  /* INT16 [batch, filters] */
    NNS_FILTER_WEIGHTS, /* INT8 or INT16 [filters, taps] */
    NNS_FILTER_HISTORY, /* INT16 [batch, filters * taps], each filter's oldest first */
    NNS_FILTER_BIAS,    /* INT32 [units]; optional */
    NNS_FILTER_INPUTS,

    NNS_FILTER_Y = NNS_FILTER_INPUTS, /* INT8 [batch, units] */
    NNS_FILTER_NEXT_HISTORY,
    NNS_FILTER_OPERANDS,
};

typedef struct nns_integer_filter_attributes {
    int64_t rank;
    nns_multiplier multiplier;
    int32_t zero; /* of the result */
} nns_integer_filter_attributes;

#endif
