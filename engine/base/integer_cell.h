/* An LSTM cell in integers, described once for loaders, the operator and its kernel. */
#ifndef NNS_BASE_INTEGER_CELL_H
#define NNS_BASE_INTEGER_CELL_H

#include "base/fixed_point.h"

#include <stdbool.h>

/* The order of the gates' blocks in every operand. A coupled cell lacks the last. */
enum {
    NNS_LSTM_FORGET,
    NNS_LSTM_CANDIDATE,
    NNS_LSTM_OUTPUT,
    NNS_LSTM_INPUT,
    NNS_LSTM_GATES,
};

/* Each scales one term to the gate's sum; the last scales the normalized sum to its table. */
typedef struct nns_integer_gate {
    nns_multiplier recurrent, peephole, norm;
    int32_t flat_variance; /* stands in for one that rounds to 0 */
} nns_integer_gate;

typedef struct nns_integer_cell {
    bool coupled; /* the input gate is 1 less the forget gate */
    /*
     * As TFLite Micro computes with 16-bit activations: products of weights by NNS_RESCALE_SHORT,
     * saturated before they are added, and those of gates rounded twice.
     */
    bool wide;
    nns_integer_gate gates[NNS_LSTM_GATES];
    int memory_bits;     /* after the memory's binary point, from 1 to 15 */
    int32_t memory_clip; /* if positive */
    /* From output gate times activated memory, to the hidden state or what is projected to it. */
    nns_multiplier gated;
    int32_t gated_zero;
    nns_multiplier projection;
    int32_t projection_clip; /* if positive; of the integers, whatever their zero */
    int32_t hidden_zero;
} nns_integer_cell;

/* An activation is a table of INT16, by the INT16 that it takes less the least of those. */
#define NNS_LSTM_TABLE_SIZE 65536

/* The operands. Those from the peepholes on are optional. */
enum {
    NNS_LSTM_X,            /* INT16 [steps, batch, gates * units]: the input's term of each sum */
    NNS_LSTM_WEIGHTS,      /* INT8 [gates * units, outputs] */
    NNS_LSTM_FIRST_HIDDEN, /* INT8, or INT16 for a wide cell, [batch, outputs] */
    NNS_LSTM_FIRST_MEMORY, /* INT16 [batch, units] */
    NNS_LSTM_OF_GATES,     /* these three are tables, which give 15 bits after the point */
    NNS_LSTM_OF_CANDIDATE,
    NNS_LSTM_OF_MEMORY,
    NNS_LSTM_PEEPHOLES,       /* INT16 [(gates - 1) * units]: the candidate has none */
    NNS_LSTM_NORM_WEIGHTS,    /* INT16 [gates * units] */
    NNS_LSTM_NORM_BIAS,       /* INT32 [gates * units] */
    NNS_LSTM_PROJECTION,      /* INT8 [outputs, units] */
    NNS_LSTM_PROJECTION_BIAS, /* INT32 [outputs] */
    NNS_LSTM_INPUTS,

    NNS_LSTM_Y = NNS_LSTM_INPUTS, /* [steps, batch, outputs] */
    NNS_LSTM_HIDDEN,
    NNS_LSTM_MEMORY,
    NNS_LSTM_WORK,
    NNS_LSTM_OPERANDS,
};

#endif
