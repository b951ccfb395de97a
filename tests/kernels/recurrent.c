/* Cases for float recurrences. */
#include "kernels/cases.h"

#include "ops/recurrent.h"

#include <math.h>

static nns_cell random_cell(sketch *s)
{
    static const nns_cell_kind kinds[] = {NNS_CELL_SIMPLE, NNS_CELL_GRU, NNS_CELL_LSTM};
    nns_cell cell = {
        .kind = kinds[pick(s, 0, 2)],
        .places = {[NNS_GATE_OUTPUT] = 1, [NNS_GATE_FORGET] = 2, [NNS_GATE_RESET] = 1},
        .of_gates = NNS_CELL_ACTIVATION(NNS_SIGMOID, 0, 0),
        .of_candidate = {NNS_TANH, .inner = 0.5, .outer = 1.5},
        .of_memory = NNS_CELL_ACTIVATION(NNS_TANH, 0, 0),
    };
    cell.places[NNS_GATE_CANDIDATE] = (int)cell.kind - 1;
    cell.clip = pick(s, 0, 3) ? 0 : 0.7;
    if (pick(s, 0, 2))
        cell.of_candidate = cell.of_memory;
    cell.backward = pick(s, 0, 1);
    cell.resets_after_product = pick(s, 0, 1);
    cell.couples_gates = !pick(s, 0, 3);
    return cell;
}

const value *recurrence(sketch *s, bool typical)
{
    nns_cell cell = random_cell(s);
    while (typical && cell.kind != NNS_CELL_LSTM)
        cell = random_cell(s);
    cell.memory_clip = pick(s, 0, 1) ? 0.5 : 0;
    int64_t steps = typical ? 80 : pick(s, 1, 5), batch = typical ? 1 : size_up_to(s, 60);
    int64_t units = typical ? 128 : size_up_to(s, 70), sums = cell.kind * units;
    const value *inputs[NNS_RECURRENT_INPUTS] = {input(s, SHAPE(steps, batch, sums))};
    inputs[NNS_RECURRENT_WEIGHTS] = weights(s, SHAPE(sums, units), 1 / sqrt((double)units));
    if (!typical && pick(s, 0, 1)) /* then the run has to pack */
        inputs[NNS_RECURRENT_BIAS] = input(s, SHAPE(sums));
    else if (pick(s, 0, 1))
        inputs[NNS_RECURRENT_BIAS] = weights(s, SHAPE(sums), 1);
    for (int i = NNS_RECURRENT_HIDDEN; i <= NNS_RECURRENT_MEMORY; i++)
        inputs[i] = pick(s, 0, 1) ? input(s, SHAPE(batch, units)) : NULL;
    if (!typical && pick(s, 0, 1)) {
        inputs[NNS_RECURRENT_LENGTHS] = typed_input(s, NNS_INT64, SHAPE(batch));
        for (int64_t row = 0; row < batch; row++)
            nns_tensor_set_integer(&inputs[NNS_RECURRENT_LENGTHS]->tensor, row, pick(s, 0, steps));
    }
    if (!typical && pick(s, 0, 1))
        inputs[NNS_RECURRENT_PEEPHOLES] = weights(s, SHAPE(3 * units), 1);
    const value *outputs =
        add_op(s, &nns_op_recurrent, &cell, inputs, NNS_RECURRENT_INPUTS, NNS_RECURRENT_OUTPUTS);
    return &outputs[pick(s, NNS_RECURRENT_Y, NNS_RECURRENT_LAST_MEMORY)];
}
