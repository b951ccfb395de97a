/* Steps an integer LSTM through a sequence. Tiles are rows of the batch, which never meet. */
#ifndef NNS_KERNELS_INTEGER_LSTM_H
#define NNS_KERNELS_INTEGER_LSTM_H

#include "base/integer_cell.h"
#include "kernels/kernels.h"

/* The operands are dense, and in the order of base/integer_cell.h. */
typedef struct nns_integer_lstm {
    nns_dots_function *dots;
    nns_integer_cell cell;
    int64_t steps, batch, units, outputs;
} nns_integer_lstm;

/* The work space of one row, in INT64 elements. */
int64_t nns_integer_lstm_work(const nns_integer_lstm *problem);

/* A row's steps must be taken in order. */
void nns_integer_lstm_step(const nns_integer_lstm *problem, void *const *data, int64_t row,
                           int64_t step);

nns_kernel_function nns_run_integer_lstm;

#endif
