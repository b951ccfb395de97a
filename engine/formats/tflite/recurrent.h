/* What the float and the integer lowerings of recurrent layers share. */
#ifndef NNS_FORMATS_TFLITE_RECURRENT_H
#define NNS_FORMATS_TFLITE_RECURRENT_H

#include "base/integer_cell.h"
#include "formats/tflite/lowering.h"

/* What an LSTM has an operand of for each gate. */
typedef enum nns_tflite_lstm_part {
    NNS_TFLITE_LSTM_WEIGHTS,
    NNS_TFLITE_LSTM_RECURRENT,
    NNS_TFLITE_LSTM_PEEPHOLE, /* but for the candidate */
    NNS_TFLITE_LSTM_BIAS,
    NNS_TFLITE_LSTM_NORM,
    NNS_TFLITE_LSTM_PARTS,
} nns_tflite_lstm_part;

/* Where one direction's operands lie among the inputs. An omitted one lies past them all. */
typedef struct nns_tflite_lstm {
    size_t parts[NNS_TFLITE_LSTM_PARTS][NNS_LSTM_GATES];
    size_t projection, projection_bias, hidden, memory;
    int gates; /* without the input gate, if it is coupled to the forget gate */
    bool has_peepholes, has_norm, has_projection, backward;
    double memory_clip, projection_clip;
} nns_tflite_lstm;

/* Checks that the gates' operands go together. */
nns_tflite_lstm nns_tflite_read_lstm(nns_tflite_lowering *l, bool backward);

/* The operator's own order of axes to or from [steps, batch, features]. */
nns_value *nns_tflite_to_steps(nns_tflite_lowering *l, nns_value *x);
nns_value *nns_tflite_from_steps(nns_tflite_lowering *l, nns_value *y);

/* A state input as [batch, units], for the batch of `steps`: a file may store it flat. */
nns_value *nns_tflite_state_rows(nns_tflite_lowering *l, size_t index, nns_value *steps);

enum {
    NNS_TFLITE_SVDF_X,
    NNS_TFLITE_SVDF_FEATURE_WEIGHTS,
    NNS_TFLITE_SVDF_TIME_WEIGHTS,
    NNS_TFLITE_SVDF_BIAS,
    NNS_TFLITE_SVDF_STATE,
    NNS_TFLITE_SVDF_INPUTS,
};

#endif
