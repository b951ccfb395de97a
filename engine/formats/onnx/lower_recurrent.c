/* LSTM, GRU and RNN. A rule's variant is the kind of cell. */
#include "formats/onnx/lowering.h"

#include "formats/positions.h"
#include "ops/concat.h"
#include "ops/matmul.h"
#include "ops/recurrent.h"

#include <math.h>
#include <strings.h>

enum {
    X,
    W,
    R,
    B,
    SEQUENCE_LENS,
    INITIAL_H,
    INITIAL_C,
    P
};

#define MAX_OUTPUTS 3

/* With the number of constants that each takes, and their defaults. */
static const struct {
    const char *name;
    int constants;
    nns_function function;
    double alpha, beta;
} ACTIVATIONS[] = {
    {"Sigmoid", 0, NNS_SIGMOID, 0, 0},         {"Tanh", 0, NNS_TANH, 0, 0},
    {"Relu", 0, NNS_CLAMP, 0, INFINITY},       {"Softplus", 0, NNS_SOFTPLUS, 0, 0},
    {"Softsign", 0, NNS_SOFTSIGN, 0, 0},       {"ThresholdedRelu", 1, NNS_THRESHOLD, 1, 0},
    {"LeakyRelu", 1, NNS_LEAKY_RELU, 0.01, 0}, {"Elu", 1, NNS_ELU, 1, 1},
    {"Affine", 2, NNS_AFFINE, 1, 0},           {"HardSigmoid", 2, NNS_HARD_SIGMOID, 0.2, 0.5},
    {"ScaledTanh", 2, NNS_TANH, 1, 1},
};

/* Each is used up from its front, direction after direction. */
typedef struct activation_lists {
    nns_attribute names, alphas, betas;
} activation_lists;

static double take(nns_attribute *reals, double absent)
{
    if (!reals->count)
        return absent;
    reals->count--;
    return *reals->reals++;
}

static nns_cell_activation next_activation(nns_onnx_lowering *l, activation_lists *lists,
                                           const char *absent)
{
    const char *name = lists->names.count ? *lists->names.strings++ : absent;
    for (size_t i = 0; i < NNS_COUNT(ACTIVATIONS); i++) {
        if (strcasecmp(name, ACTIVATIONS[i].name) != 0)
            continue;
        int constants = ACTIVATIONS[i].constants;
        double alpha = ACTIVATIONS[i].alpha, beta = ACTIVATIONS[i].beta;
        alpha = constants > 0 ? take(&lists->alphas, alpha) : alpha;
        beta = constants > 1 ? take(&lists->betas, beta) : beta;
        if (ACTIVATIONS[i].function == NNS_TANH && constants)
            return (nns_cell_activation){NNS_TANH, .inner = beta, .outer = alpha};
        return NNS_CELL_ACTIVATION(ACTIVATIONS[i].function, alpha, beta);
    }
    NNS_ONNX_REFUSE(l, "the activation %s", name);
    return NNS_CELL_ACTIVATION(NNS_TANH, 0, 0);
}

static activation_lists read_activations(nns_onnx_lowering *l, size_t directions)
{
    activation_lists lists = {nns_onnx_strings(l, "activations"),
                              nns_onnx_reals(l, "activation_alpha"),
                              nns_onnx_reals(l, "activation_beta")};
    size_t needed = directions * (l->variant == NNS_CELL_SIMPLE ? 1 : (size_t)l->variant - 1);
    if (lists.names.count && lists.names.count < needed)
        NNS_ONNX_REJECT(l, "expected %zu activations, but got %zu", needed, lists.names.count);
    if (lists.names.count < needed)
        lists.names.count = 0;
    return lists;
}

static nns_cell read_cell(nns_onnx_lowering *l, activation_lists *activations)
{
    nns_cell cell = {
        .kind = l->variant,
        .places = {[NNS_GATE_OUTPUT] = 1,
                   [NNS_GATE_FORGET] = 2,
                   [NNS_GATE_RESET] = 1,
                   [NNS_GATE_CANDIDATE] = l->variant - 1},
        .clip = nns_onnx_real(l, "clip", 0),
    };
    if (cell.kind != NNS_CELL_SIMPLE)
        cell.of_gates = next_activation(l, activations, "Sigmoid");
    cell.of_candidate = next_activation(l, activations, "Tanh");
    if (cell.kind == NNS_CELL_GRU)
        cell.resets_after_product = nns_onnx_flag(l, "linear_before_reset", false);
    if (cell.kind == NNS_CELL_LSTM) {
        cell.of_memory = next_activation(l, activations, "Tanh");
        cell.couples_gates = nns_onnx_flag(l, "input_forget", false);
    }
    return cell;
}

static nns_value *swap_first_axes(nns_builder *b, nns_value *x)
{
    return x ? nns_emit_transpose(b, x, NNS_INTEGERS(b, 1, 0, 2)) : NULL;
}

static nns_value *item_of(nns_builder *b, nns_value *x, size_t index)
{
    return x ? nns_emit_item(b, x, index) : NULL;
}

static nns_value **run_direction(nns_builder *b, const nns_cell *cell, nns_value *const *given,
                                 size_t direction)
{
    nns_value *biases[2] = {0}, *both = item_of(b, given[B], direction);
    nns_value **halves =
        both ? nns_builder_emit(b, &nns_op_split, &(nns_axis_attributes){0}, &both, 1, 2) : NULL;
    for (size_t i = 0; halves && i < NNS_COUNT(biases); i++)
        biases[i] = halves[i];
    nns_value *inputs[NNS_RECURRENT_INPUTS] = {0};
    inputs[NNS_RECURRENT_X] =
        NNS_EMIT(b, &nns_op_matmul, &(nns_matmul_attributes){.transpose_b = true}, given[X],
                 item_of(b, given[W], direction), biases[0]);
    inputs[NNS_RECURRENT_WEIGHTS] = item_of(b, given[R], direction);
    inputs[NNS_RECURRENT_BIAS] = biases[1];
    inputs[NNS_RECURRENT_HIDDEN] = item_of(b, given[INITIAL_H], direction);
    inputs[NNS_RECURRENT_MEMORY] = item_of(b, given[INITIAL_C], direction);
    inputs[NNS_RECURRENT_LENGTHS] = given[SEQUENCE_LENS];
    inputs[NNS_RECURRENT_PEEPHOLES] = item_of(b, given[P], direction);
    return nns_builder_emit(b, &nns_op_recurrent, cell, inputs, NNS_RECURRENT_INPUTS,
                            NNS_RECURRENT_OUTPUTS);
}

/* A row of no steps ends with a state of zeros, whatever it started with. */
static nns_value *clear_unstarted(nns_onnx_lowering *l, nns_value *states, nns_value *lengths)
{
    nns_builder *b = l->b;
    nns_value *has_steps =
        nns_emit_binary(b, NNS_GREATER, nns_emit_unsqueeze(b, lengths, 1), NNS_INTEGERS(b, 0));
    return nns_emit_where(b, has_steps, states, nns_emit_scalar(b, nns_onnx_type(l, X), 0));
}

static nns_value *recurrent(nns_onnx_lowering *l)
{
    enum {
        FORWARD,
        REVERSE,
        BIDIRECTIONAL
    };
    nns_builder *b = l->b;
    int way = NNS_ONNX_CHOICE(l, "direction", "forward", "reverse", "bidirectional");
    size_t directions = way == BIDIRECTIONAL ? 2 : 1;
    bool batch_first = nns_onnx_bounded(l, "layout", 0, 0, 1);
    nns_onnx_integer(l, "hidden_size", 0); /* the weights tell it too */
    activation_lists activations = read_activations(l, directions);

    nns_value *given[P + 1];
    for (size_t i = 0; i <= P; i++) {
        given[i] = nns_onnx_input(l, i);
        if (batch_first && (i == X || i == INITIAL_H || i == INITIAL_C))
            given[i] = swap_first_axes(b, given[i]);
    }
    if (given[SEQUENCE_LENS])
        given[SEQUENCE_LENS] =
            nns_emit_within(b, "length", nns_emit_cast(b, given[SEQUENCE_LENS], NNS_INT64), 0,
                            nns_emit_length(b, given[X], 0));

    size_t outputs = l->variant == NNS_CELL_LSTM ? MAX_OUTPUTS : MAX_OUTPUTS - 1;
    nns_value *parts[MAX_OUTPUTS][2];
    for (size_t direction = 0; direction < directions; direction++) {
        nns_cell cell = read_cell(l, &activations);
        cell.backward = direction || way == REVERSE;
        nns_value **results = run_direction(b, &cell, given, direction);
        if (!results)
            return NULL;
        for (size_t i = 0; i < outputs; i++)
            parts[i][direction] = nns_emit_unsqueeze(b, results[i], -3);
    }
    for (size_t i = 0; i < outputs; i++) {
        nns_value *all = directions > 1 ? nns_emit_concat(b, parts[i], 2, -3) : parts[i][0];
        if (i && given[SEQUENCE_LENS])
            all = clear_unstarted(l, all, given[SEQUENCE_LENS]);
        if (batch_first)
            all = i ? swap_first_axes(b, all)
                    : nns_emit_transpose(b, all, NNS_INTEGERS(b, 2, 0, 1, 3));
        l->results[i] = all;
    }
    return l->results[0];
}

const nns_onnx_rule nns_onnx_recurrent_rules[] = {
    {"RNN", 7, recurrent, NNS_CELL_SIMPLE, 3, 6, "00"},
    {"GRU", 7, recurrent, NNS_CELL_GRU, 3, 6, "00"},
    {"LSTM", 7, recurrent, NNS_CELL_LSTM, 3, 8, "000"},
    {0},
};
