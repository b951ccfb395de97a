/* A recurrent cell, described once for loaders, the operator and its kernel. */
#ifndef NNS_BASE_CELL_H
#define NNS_BASE_CELL_H

#include "base/functions.h"

#include <stdbool.h>

/* Each is also its number of gates. */
typedef enum nns_cell_kind {
    NNS_CELL_SIMPLE = 1,
    NNS_CELL_GRU = 3,
    NNS_CELL_LSTM = 4,
} nns_cell_kind;

typedef enum nns_gate {
    NNS_GATE_INPUT,
    NNS_GATE_OUTPUT,
    NNS_GATE_FORGET,
    NNS_GATE_UPDATE,
    NNS_GATE_RESET,
    NNS_GATE_CANDIDATE, /* a simple cell's only one, and a GRU's last */
    NNS_GATE_COUNT,
} nns_gate;

/* outer * function(inner * x) */
typedef struct nns_cell_activation {
    nns_function function;
    double alpha, beta;
    double inner, outer;
} nns_cell_activation;

#define NNS_CELL_ACTIVATION(function, alpha, beta)                                                 \
    ((nns_cell_activation){function, alpha, beta, 1, 1})

typedef struct nns_cell {
    nns_cell_kind kind;
    int places[NNS_GATE_COUNT]; /* of the kind's gates, among the blocks of weights */
    nns_cell_activation of_gates, of_candidate, of_memory;
    double clip;        /* if positive, it bounds each gate's sum */
    double memory_clip; /* likewise, an LSTM's memory */
    bool backward;
    bool resets_after_product; /* a GRU's reset gate scales the product, not the state */
    bool couples_gates;        /* an LSTM's forget gate is 1 less its input gate */
} nns_cell;

#endif
