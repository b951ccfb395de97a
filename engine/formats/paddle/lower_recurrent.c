/* Stacks of recurrent layers. */
#include "formats/paddle/lowering.h"

#include "ops/matmul.h"
#include "ops/recurrent.h"

#include <math.h>

#define STATES 2 /* the hidden state, and an LSTM's memory */

typedef struct stack {
    nns_cell cell;
    size_t directions, cell_count;
    /* The input's and the state's weights for each cell in turn; then any biases, in that order. */
    nns_value_list weights;
    nns_value_list first_states, last_states[STATES];
    nns_value *lengths;
} stack;

static nns_cell read_cell(nns_paddle_lowering *l)
{
    enum {
        LSTM,
        GRU,
        RNN_TANH,
        RNN_RELU
    };
    int mode = NNS_PADDLE_CHOICE(l, "mode", "LSTM", "GRU", "RNN_TANH", "RNN_RELU");
    nns_cell cell = {
        .kind = mode == LSTM  ? NNS_CELL_LSTM
                : mode == GRU ? NNS_CELL_GRU
                              : NNS_CELL_SIMPLE,
        .places = {[NNS_GATE_FORGET] = 1, [NNS_GATE_OUTPUT] = 3, [NNS_GATE_UPDATE] = 1},
        .of_gates = NNS_CELL_ACTIVATION(NNS_SIGMOID, 0, 0),
        .of_candidate = NNS_CELL_ACTIVATION(mode == RNN_RELU ? NNS_CLAMP : NNS_TANH, 0, INFINITY),
        .of_memory = NNS_CELL_ACTIVATION(NNS_TANH, 0, 0),
        .resets_after_product = true,
    };
    cell.places[NNS_GATE_CANDIDATE] = cell.kind == NNS_CELL_SIMPLE ? 0 : 2;
    return cell;
}

static nns_value *run_cell(nns_builder *b, stack *s, size_t index, nns_value *x)
{
    nns_value *const *weights = s->weights.items + 2 * index;
    bool has_bias = s->weights.count > 2 * s->cell_count;
    nns_value *inputs[NNS_RECURRENT_INPUTS] = {
        NNS_EMIT(b, &nns_op_matmul, &(nns_matmul_attributes){.transpose_b = true}, x, weights[0],
                 has_bias ? weights[2 * s->cell_count] : NULL),
        weights[1],
        has_bias ? weights[2 * s->cell_count + 1] : NULL,
        [NNS_RECURRENT_LENGTHS] = s->lengths,
    };
    for (size_t i = 0; i < s->first_states.count; i++)
        inputs[NNS_RECURRENT_HIDDEN + i] = nns_emit_item(b, s->first_states.items[i], index);
    s->cell.backward = index % s->directions;
    nns_value **results = nns_builder_emit(b, &nns_op_recurrent, &s->cell, inputs,
                                           NNS_RECURRENT_INPUTS, NNS_RECURRENT_OUTPUTS);
    for (size_t i = 0; results && i < s->first_states.count; i++)
        NNS_SCRATCH_APPEND(b, &s->last_states[i],
                           nns_emit_unsqueeze(b, results[NNS_RECURRENT_LAST_HIDDEN + i], 0));
    return results ? results[NNS_RECURRENT_Y] : NULL;
}

static nns_value *rnn(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *lengths = nns_paddle_input(l, "SequenceLength");
    stack s = {
        .cell = read_cell(l),
        .directions = 1 + nns_paddle_flag(l, "is_bidirec", false),
        .weights = nns_paddle_inputs(l, "WeightList"),
        .first_states = nns_paddle_inputs(l, "PreState"),
        .lengths = lengths ? nns_emit_cast(b, lengths, NNS_INT64) : NULL,
    };
    s.cell_count = s.directions * (size_t)nns_paddle_bounded(l, "num_layers", 1, 1, INT32_MAX);
    nns_paddle_integer(l, "hidden_size", 0); /* for the summary: the weights tell it too */
    size_t states = s.cell.kind == NNS_CELL_LSTM ? STATES : 1;
    if (s.weights.count != 4 * s.cell_count && s.weights.count != 2 * s.cell_count)
        NNS_PADDLE_REJECT(l, "%zu cells cannot have %zu weights", s.cell_count, s.weights.count);
    if (s.first_states.count != states && !l->refusal)
        NNS_PADDLE_REJECT(l, "expected %zu initial states, but got %zu", states,
                          s.first_states.count);
    if (nns_builder_failed(b) || l->refusal)
        return NULL;

    nns_value *results[1 + STATES] = {nns_paddle_input(l, "Input")};
    for (size_t first = 0; first < s.cell_count; first += s.directions) {
        nns_value *ways[2] = {run_cell(b, &s, first, results[0])};
        if (s.directions > 1)
            ways[1] = run_cell(b, &s, first + 1, results[0]);
        results[0] = s.directions > 1 ? nns_emit_concat(b, ways, 2, -1) : ways[0];
    }
    for (size_t i = 0; i < states; i++)
        results[1 + i] = nns_emit_concat(b, s.last_states[i].items, s.last_states[i].count, 0);
    return nns_paddle_give(l, results, 1 + states);
}

const nns_paddle_rule nns_paddle_recurrent_rules[] = {
    {"rnn", rnn, 0, {"Input", "+PreState", "+WeightList", "?SequenceLength"}, "Out *State"},
    {0},
};
