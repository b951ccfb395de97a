/* The activations of an integer LSTM, to the bit. Each gives 15 bits after the point. */
#ifndef NNS_FORMATS_TFLITE_GATE_FUNCTIONS_H
#define NNS_FORMATS_TFLITE_GATE_FUNCTIONS_H

#include <stdbool.h>
#include <stdint.h>

#define NNS_TFLITE_GATE_BITS 12 /* after the point, in a gate's sum */

typedef struct nns_tflite_gate_function {
    bool is_tanh;      /* or else the logistic function */
    bool interpolates; /* as TFLite Micro does; TFLite itself sums a series */
    /* After the input's point: for tanh from 1 to 15, and from 9 for the series; else 12. */
    int bits;
} nns_tflite_gate_function;

/* Writes the result for every INT16, from the least up. */
void nns_tflite_tabulate(nns_tflite_gate_function function, int16_t *table);

/* The same by interpolation, for an input of which x multiplier / 2^shift is 3 times, in 12 bits.
 */
void nns_tflite_tabulate_knots(bool is_tanh, int32_t multiplier, int shift, int16_t *table);

#endif
