/* One direction of one recurrent layer: a simple cell, a GRU or an LSTM. */
#ifndef NNS_OPS_RECURRENT_H
#define NNS_OPS_RECURRENT_H

#include "base/cell.h"
#include "ir/operator.h"

/*
 * Its attributes are an nns_cell. The input comes already multiplied by its weights, since that is
 * one large product for all steps. A state that is omitted starts as zeros. From its length on, a
 * row keeps its state and gives zeros.
 */
extern const nns_op_type nns_op_recurrent;

enum {
    NNS_RECURRENT_X,         /* [steps, batch, gates * units] */
    NNS_RECURRENT_WEIGHTS,   /* [gates * units, units] */
    NNS_RECURRENT_BIAS,      /* [gates * units]; optional, as are those below */
    NNS_RECURRENT_HIDDEN,    /* [batch, units] */
    NNS_RECURRENT_MEMORY,    /* [batch, units], of an LSTM */
    NNS_RECURRENT_LENGTHS,   /* [batch], INT64 */
    NNS_RECURRENT_PEEPHOLES, /* [3 * units], of an LSTM: for the input, output and forget gates */
    NNS_RECURRENT_INPUTS,
};

enum {
    NNS_RECURRENT_Y, /* [steps, batch, units] */
    NNS_RECURRENT_LAST_HIDDEN,
    NNS_RECURRENT_LAST_MEMORY,
    NNS_RECURRENT_WORK,
    NNS_RECURRENT_OUTPUTS,
};

#endif
