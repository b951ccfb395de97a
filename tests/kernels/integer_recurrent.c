#include "kernels/cases.h"

#include "ops/integer_recurrent.h"

#include <math.h>

static const value *within(sketch *s, nns_dtype dtype, nns_shape shape, int64_t most)
{
    const value *x = typed_input(s, dtype, shape);
    for (int64_t i = 0; i < nns_shape_count(&shape); i++)
        nns_tensor_set_integer(&x->tensor, i, pick(s, -most - 1, most));
    return x;
}

static const value *noise(sketch *s, nns_dtype dtype, nns_shape shape)
{
    return within(s, dtype, shape, dtype == NNS_INT8 ? INT8_MAX : INT16_MAX);
}

/* One that brings a sum of so many products, of about this size each, to about `result`. */
static nns_multiplier taming(sketch *s, int64_t terms, double product, double result)
{
    return nns_multiplier_of((double)pick(s, 50, 200) / 100 * result / product /
                             sqrt((double)terms));
}

/* Noise for tables makes any wrong sum show in the result. */
const value *integer_lstm(sketch *s, bool typical)
{
    bool wide = !typical && pick(s, 0, 2) == 0, projects = !typical && !wide && pick(s, 0, 1);
    int64_t steps = typical ? 80 : pick(s, 1, 3), batch = typical ? 1 : pick(s, 1, 3);
    int64_t units = typical ? 128 : size_up_to(s, wide ? 600 : 70);
    int64_t outputs = projects ? size_up_to(s, 70) : units;
    nns_dtype hidden = wide ? NNS_INT16 : NNS_INT8;
    nns_integer_cell cell = {
        .coupled = !typical && pick(s, 0, 1),
        .wide = wide,
        .memory_bits = (int)pick(s, 9, 15),
        .gated = nns_multiplier_of(wide ? 0x1p-15 : 0x1p-23),
        .projection = taming(s, units, 2000, 50),
        .hidden_zero = wide ? 0 : (int32_t)pick(s, INT8_MIN, INT8_MAX),
    };
    for (int gate = 0; gate < NNS_LSTM_GATES; gate++)
        cell.gates[gate].recurrent = taming(s, outputs, wide ? 5e5 : 5000, 5000);

    int64_t columns = (NNS_LSTM_GATES - cell.coupled) * units;
    const value *inputs[NNS_LSTM_INPUTS] = {
        within(s, NNS_INT16, SHAPE(steps, batch, columns), 9000)};
    inputs[NNS_LSTM_WEIGHTS] = noise(s, NNS_INT8, SHAPE(columns, outputs));
    inputs[NNS_LSTM_FIRST_HIDDEN] = noise(s, hidden, SHAPE(batch, outputs));
    inputs[NNS_LSTM_FIRST_MEMORY] = noise(s, NNS_INT16, SHAPE(batch, units));
    inputs[NNS_LSTM_OF_GATES] = inputs[NNS_LSTM_OF_CANDIDATE] = inputs[NNS_LSTM_OF_MEMORY] =
        noise(s, NNS_INT16, SHAPE(NNS_LSTM_TABLE_SIZE));
    if (projects)
        inputs[NNS_LSTM_PROJECTION] = noise(s, NNS_INT8, SHAPE(outputs, units));
    return add_op(s, &nns_op_integer_lstm, &cell, inputs, NNS_LSTM_INPUTS,
                  NNS_LSTM_OPERANDS - NNS_LSTM_INPUTS);
}

const value *integer_filter(sketch *s, bool typical)
{
    bool wide = typical || pick(s, 0, 1);
    int64_t batch = typical ? 1 : pick(s, 1, 3), rank = typical ? 1 : pick(s, 1, 3);
    int64_t units = typical ? 64 : size_up_to(s, 300), taps = typical ? 8 : size_up_to(s, 200);
    nns_integer_filter_attributes filter = {
        rank, taming(s, wide ? 1 : rank * taps, wide ? 1e9 : 1e6, 40), (int32_t)pick(s, -20, 20)};
    const value *inputs[NNS_FILTER_INPUTS] = {noise(s, NNS_INT16, SHAPE(batch, units * rank))};
    inputs[NNS_FILTER_WEIGHTS] = noise(s, wide ? NNS_INT16 : NNS_INT8, SHAPE(units * rank, taps));
    inputs[NNS_FILTER_HISTORY] = noise(s, NNS_INT16, SHAPE(batch, units * rank * taps));
    if (pick(s, 0, 1))
        inputs[NNS_FILTER_BIAS] = within(s, NNS_INT32, SHAPE(units), 1000000);
    return add_op(s, &nns_op_integer_filter, &filter, inputs, NNS_FILTER_INPUTS,
                  NNS_FILTER_OPERANDS - NNS_FILTER_INPUTS);
}
