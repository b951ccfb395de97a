/* LSTM, RNN and SVDF in floats. Quantized weights, as dynamic-range models have, are widened. */
#include "formats/tflite/recurrent.h"
#include "formats/tflite/state.h"
#include "ops/concat.h"
#include "ops/matmul.h"
#include "ops/normalize.h"
#include "ops/recurrent.h"
#include "ops/reduce.h"
#include "ops/stride.h"

#include <math.h>

#define NORM_EPSILON 1e-8

static nns_value *dense(nns_builder *b, nns_value *x, nns_value *weights, nns_value *bias)
{
    return NNS_EMIT(b, &nns_op_matmul, &(nns_matmul_attributes){.transpose_b = true}, x, weights,
                    bias);
}

static nns_value *clip(nns_builder *b, nns_value *x, double bound)
{
    return bound > 0 ? nns_emit_unary(b, NNS_CLAMP, x, -bound, bound) : x;
}

static nns_cell_activation read_activation(nns_tflite_lowering *l)
{
    if (nns_tflite_integer(l, "fused_activation_function") == NNS_TFLITE_FUSED_TANH)
        return NNS_CELL_ACTIVATION(NNS_TANH, 0, 0);
    nns_tflite_bounds bounds = nns_tflite_fused_bounds(l);
    return NNS_CELL_ACTIVATION(NNS_CLAMP, bounds.low, bounds.high);
}

static nns_value *activate(nns_tflite_lowering *l, nns_value *x)
{
    nns_cell_activation f = read_activation(l);
    return nns_emit_unary(l->b, f.function, x, f.alpha, f.beta);
}

/* ---- An LSTM that nns_op_recurrent can take ---- */

/* A coupled input gate, 1 - logistic(x), is logistic(-x) of the forget gate's x. */
static nns_value *stack(nns_tflite_lowering *l, const nns_tflite_lstm *lstm,
                        nns_tflite_lstm_part part)
{
    static const int order[] = {NNS_LSTM_INPUT, NNS_LSTM_OUTPUT, NNS_LSTM_FORGET,
                                NNS_LSTM_CANDIDATE};
    nns_value *blocks[NNS_LSTM_GATES];
    size_t count = NNS_LSTM_GATES - (part == NNS_TFLITE_LSTM_PEEPHOLE);
    for (size_t i = 0; i < count; i++)
        blocks[i] = order[i] < lstm->gates
                        ? nns_tflite_input(l, lstm->parts[part][order[i]])
                        : nns_emit_affine(
                              l->b, nns_tflite_input(l, lstm->parts[part][NNS_LSTM_FORGET]), -1, 0);
    return nns_emit_concat(l->b, blocks, count, 0);
}

/* This and the next give the steps' outputs, the hidden state and the memory. */
static nns_value **run_fused(nns_tflite_lowering *l, const nns_tflite_lstm *lstm, nns_value *x)
{
    nns_cell cell = {
        .kind = NNS_CELL_LSTM,
        .places = {[NNS_GATE_OUTPUT] = 1, [NNS_GATE_FORGET] = 2, [NNS_GATE_CANDIDATE] = 3},
        .of_gates = NNS_CELL_ACTIVATION(NNS_SIGMOID, 0, 0),
        .of_candidate = read_activation(l),
        .of_memory = read_activation(l),
        .memory_clip = lstm->memory_clip,
        .backward = lstm->backward,
    };
    nns_value *inputs[NNS_RECURRENT_INPUTS] = {0};
    nns_value *weights = stack(l, lstm, NNS_TFLITE_LSTM_WEIGHTS);
    inputs[NNS_RECURRENT_X] = dense(l->b, x, weights, stack(l, lstm, NNS_TFLITE_LSTM_BIAS));
    inputs[NNS_RECURRENT_WEIGHTS] = stack(l, lstm, NNS_TFLITE_LSTM_RECURRENT);
    inputs[NNS_RECURRENT_HIDDEN] = nns_tflite_state_rows(l, lstm->hidden, x);
    inputs[NNS_RECURRENT_MEMORY] = nns_tflite_state_rows(l, lstm->memory, x);
    if (lstm->has_peepholes)
        inputs[NNS_RECURRENT_PEEPHOLES] = stack(l, lstm, NNS_TFLITE_LSTM_PEEPHOLE);
    return nns_builder_emit(l->b, &nns_op_recurrent, &cell, inputs, NNS_RECURRENT_INPUTS,
                            NNS_RECURRENT_OUTPUTS);
}

/* ---- One with a projection, layer norm or diagonal weights, as a loop ---- */

typedef struct step {
    const nns_tflite_lstm *lstm;
    nns_value *terms[NNS_LSTM_GATES]; /* the input's, of every step */
    nns_value *number, *hidden, *memory;
} step;

static bool is_diagonal(const nns_tflite_lowering *l, const nns_tflite_lstm *lstm)
{
    const nns_tflite_tensor *weights =
        nns_tflite_input_tensor(l, lstm->parts[NNS_TFLITE_LSTM_RECURRENT][0]);
    return weights && weights->shape.rank == 1;
}

static nns_value *open_gate(nns_tflite_lowering *l, const step *s, int gate)
{
    nns_builder *b = l->b;
    const nns_tflite_lstm *lstm = s->lstm;
    nns_value *weights = nns_tflite_input(l, lstm->parts[NNS_TFLITE_LSTM_RECURRENT][gate]);
    nns_value *term = nns_emit_gather(b, s->terms[gate], s->number, 0);
    nns_value *sum =
        nns_emit_binary(b, NNS_ADD,
                        is_diagonal(l, lstm) ? nns_emit_binary(b, NNS_MULTIPLY, s->hidden, weights)
                                             : dense(b, s->hidden, weights, NULL),
                        term);
    nns_value *peephole = nns_tflite_input(l, lstm->parts[NNS_TFLITE_LSTM_PEEPHOLE][gate]);
    if (peephole)
        sum =
            nns_emit_binary(b, NNS_ADD, sum, nns_emit_binary(b, NNS_MULTIPLY, s->memory, peephole));
    if (lstm->has_norm) {
        nns_value *scale = nns_tflite_input(l, lstm->parts[NNS_TFLITE_LSTM_NORM][gate]);
        sum = NNS_EMIT(b, &nns_op_layer_norm, &((nns_norm_attributes){-1, NORM_EPSILON}), sum,
                       scale, nns_tflite_input(l, lstm->parts[NNS_TFLITE_LSTM_BIAS][gate]));
    }
    return gate == NNS_LSTM_CANDIDATE ? activate(l, sum)
                                      : nns_emit_unary(b, NNS_SIGMOID, sum, 0, 0);
}

static void take_step(nns_tflite_lowering *l, step *s)
{
    nns_builder *b = l->b;
    const nns_tflite_lstm *lstm = s->lstm;
    nns_value *forget = open_gate(l, s, NNS_LSTM_FORGET);
    nns_value *input = lstm->gates > NNS_LSTM_INPUT ? open_gate(l, s, NNS_LSTM_INPUT)
                                                    : nns_emit_affine(b, forget, -1, 1);
    nns_value *added = nns_emit_binary(b, NNS_MULTIPLY, input, open_gate(l, s, NNS_LSTM_CANDIDATE));
    nns_value *kept = nns_emit_binary(b, NNS_MULTIPLY, forget, s->memory);
    s->memory = clip(b, nns_emit_binary(b, NNS_ADD, kept, added), lstm->memory_clip);
    nns_value *output = open_gate(l, s, NNS_LSTM_OUTPUT);
    s->hidden = nns_emit_binary(b, NNS_MULTIPLY, output, activate(l, s->memory));
    if (!lstm->has_projection)
        return;
    nns_value *projection = nns_tflite_input(l, lstm->projection);
    s->hidden = clip(b, dense(b, s->hidden, projection, nns_tflite_input(l, lstm->projection_bias)),
                     lstm->projection_clip);
}

static nns_value **run_loop(nns_tflite_lowering *l, const nns_tflite_lstm *lstm, nns_value *x)
{
    nns_builder *b = l->b;
    step s = {.lstm = lstm};
    x = lstm->backward ? nns_emit_reversed(b, x, 0) : x;
    for (int gate = 0; gate < lstm->gates; gate++) {
        nns_value *bias =
            lstm->has_norm ? NULL : nns_tflite_input(l, lstm->parts[NNS_TFLITE_LSTM_BIAS][gate]);
        s.terms[gate] =
            dense(b, x, nns_tflite_input(l, lstm->parts[NNS_TFLITE_LSTM_WEIGHTS][gate]), bias);
    }
    nns_value *initial[2], *carried[2];
    initial[0] = nns_tflite_state_rows(l, lstm->hidden, x);
    initial[1] = nns_tflite_state_rows(l, lstm->memory, x);
    nns_loop_draft loop = {.trip_count = nns_emit_range_of(b, nns_emit_shape(b, x), 0, 1),
                           .initial = initial,
                           .carried_count = NNS_COUNT(initial),
                           .ignores_condition = true,
                           .body_carried = carried};

    const nns_tensor_info nameless = {.shape.rank = NNS_RANK_UNKNOWN};
    nns_builder_enter(b);
    loop.body_iteration = s.number = nns_builder_add_argument(b, &nameless);
    carried[0] = s.hidden = nns_builder_add_argument(b, &nameless);
    carried[1] = s.memory = nns_builder_add_argument(b, &nameless);
    take_step(l, &s);
    nns_value *next[] = {nns_emit_scalar(b, NNS_BOOL, 1), s.hidden, s.memory, s.hidden};
    loop.body = nns_builder_leave(b, next, NNS_COUNT(next));

    nns_value **looped = nns_builder_emit_loop(b, &loop);
    nns_value **results = NNS_SCRATCH_NEW(b, nns_value *, NNS_RECURRENT_OUTPUTS);
    if (!looped || !results)
        return NULL;
    results[NNS_RECURRENT_Y] = lstm->backward ? nns_emit_reversed(b, looped[2], 0) : looped[2];
    results[NNS_RECURRENT_LAST_HIDDEN] = looped[0];
    results[NNS_RECURRENT_LAST_MEMORY] = looped[1];
    return results;
}

static nns_value *lstm_direction(nns_tflite_lowering *l, nns_value *x, bool backward)
{
    nns_tflite_lstm lstm = nns_tflite_read_lstm(l, backward);
    bool fuses = !lstm.has_projection && !lstm.has_norm && !is_diagonal(l, &lstm);
    nns_value **results =
        nns_tflite_stopped(l) ? NULL : (fuses ? run_fused : run_loop)(l, &lstm, x);
    if (!results)
        return NULL;
    nns_tflite_update_variable(l, lstm.hidden, results[NNS_RECURRENT_LAST_HIDDEN]);
    nns_tflite_update_variable(l, lstm.memory, results[NNS_RECURRENT_LAST_MEMORY]);
    return results[NNS_RECURRENT_Y];
}

/* ---- RNN, and both directions ---- */

enum {
    RNN_WEIGHTS = 1,
    RNN_RECURRENT,
    RNN_BIAS,
    RNN_HIDDEN,
};

static nns_value *rnn_direction(nns_tflite_lowering *l, nns_value *x, bool backward)
{
    size_t first = backward ? RNN_HIDDEN : 0;
    nns_cell cell = {NNS_CELL_SIMPLE, .of_candidate = read_activation(l), .backward = backward};
    nns_value *inputs[NNS_RECURRENT_INPUTS] = {0},
              *weights = nns_tflite_input(l, first + RNN_WEIGHTS);
    inputs[NNS_RECURRENT_X] = dense(l->b, x, weights, nns_tflite_input(l, first + RNN_BIAS));
    inputs[NNS_RECURRENT_WEIGHTS] = nns_tflite_input(l, first + RNN_RECURRENT);
    inputs[NNS_RECURRENT_HIDDEN] = nns_tflite_state_rows(l, first + RNN_HIDDEN, x);
    nns_value **results = nns_builder_emit(l->b, &nns_op_recurrent, &cell, inputs,
                                           NNS_RECURRENT_INPUTS, NNS_RECURRENT_OUTPUTS);
    if (!results)
        return NULL;
    nns_tflite_update_variable(l, first + RNN_HIDDEN, results[NNS_RECURRENT_LAST_HIDDEN]);
    return results[NNS_RECURRENT_Y];
}

static nns_value *direction(nns_tflite_lowering *l, size_t input, bool backward)
{
    if (nns_tflite_input_type(l, input) != NNS_FP32) {
        NNS_TFLITE_REFUSE(l, "an input of type %s",
                          nns_dtype_name(nns_tflite_input_type(l, input)));
        return NULL;
    }
    nns_value *x = nns_tflite_to_steps(l, nns_tflite_input(l, input));
    return nns_tflite_from_steps(
        l, (l->variant == NNS_CELL_LSTM ? lstm_direction : rnn_direction)(l, x, backward));
}

static nns_value *one_way(nns_tflite_lowering *l)
{
    if (nns_tflite_integer(l, "kernel_type") != 0) {
        NNS_TFLITE_REFUSE(l, "the BASIC kernel");
        return NULL;
    }
    return direction(l, 0, false);
}

/* A second input that has no weights of its own is what the backward direction reads. */
static nns_value *both_ways(nns_tflite_lowering *l)
{
    size_t second = l->variant == NNS_CELL_LSTM ? 39 : 9;
    bool merges = nns_tflite_integer(l, "merge_outputs");
    for (size_t i = second + 1; i < l->input_count; i++)
        if (nns_tflite_input(l, i))
            NNS_TFLITE_REFUSE(l, "weights for an auxiliary input");
    if (l->output_count != (merges ? 1 : 2))
        NNS_TFLITE_REJECT(l, "expected %d outputs, but got %zu", merges ? 1 : 2, l->output_count);
    if (nns_tflite_stopped(l))
        return NULL;
    nns_value *ways[2];
    ways[0] = direction(l, 0, false);
    ways[1] = direction(l, nns_tflite_input(l, second) ? second : 0, true);
    return merges ? nns_emit_concat(l->b, ways, 2, -1) : nns_tflite_take_results(l, ways);
}

/* ---- SVDF ---- */

static nns_value *svdf(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    int64_t rank = nns_tflite_bounded(l, "rank", 1, INT32_MAX);
    const nns_shape *time = &nns_tflite_input_tensor(l, NNS_TFLITE_SVDF_TIME_WEIGHTS)->shape;
    nns_value *state = nns_tflite_input(l, NNS_TFLITE_SVDF_STATE);
    if (time->rank != 2 || time->dims[0] % rank || !state) {
        NNS_TFLITE_REJECT(l, "expected a state, and time weights [%" PRId64 " * units, taps]",
                          rank);
        return NULL;
    }
    int64_t filters = time->dims[0], taps = time->dims[1];
    nns_value *history = nns_emit_reshape(b, state, NNS_INTEGERS(b, -1, filters, taps)), *parts[2];
    parts[0] = NNS_EMIT(b, &nns_op_slice, &(nns_slice_attributes){0}, history,
                        NNS_INTEGERS(b, 0, 0, 1), NNS_INTEGERS(b, INT64_MAX, filters, taps));
    nns_value *newest = dense(b, nns_tflite_input(l, NNS_TFLITE_SVDF_X),
                              nns_tflite_input(l, NNS_TFLITE_SVDF_FEATURE_WEIGHTS), NULL);
    parts[1] = nns_emit_unsqueeze(b, newest, 2);
    history = nns_emit_concat(b, parts, 2, 2);
    nns_tflite_update_variable(l, NNS_TFLITE_SVDF_STATE, history);

    /* One product for each unit, of its filters' histories and their weights. */
    nns_value *by_unit = NNS_INTEGERS(b, -1, filters / rank, rank * taps);
    nns_value *weighed = nns_emit_binary(b, NNS_MULTIPLY, history,
                                         nns_tflite_input(l, NNS_TFLITE_SVDF_TIME_WEIGHTS));
    nns_value *terms = nns_emit_reshape(b, weighed, by_unit);
    nns_value *y = nns_emit_reduce(b, NNS_REDUCE_SUM, terms, NNS_INTEGERS(b, 2), false);
    return activate(l, nns_emit_plus(b, y, nns_tflite_input(l, NNS_TFLITE_SVDF_BIAS)));
}

const nns_tflite_rule nns_tflite_recurrent_rules[] = {
    {NNS_TFLITE_UNIDIRECTIONAL_SEQUENCE_LSTM, one_way, NNS_CELL_LSTM, 1, 24, "0"},
    {NNS_TFLITE_LSTM, one_way, NNS_CELL_LSTM, 1, 24, "0*+"},
    {NNS_TFLITE_BIDIRECTIONAL_SEQUENCE_LSTM, both_ways, NNS_CELL_LSTM, 1, 48, "00+"},
    {NNS_TFLITE_UNIDIRECTIONAL_SEQUENCE_RNN, one_way, NNS_CELL_SIMPLE, 5, 5, "0"},
    {NNS_TFLITE_RNN, one_way, NNS_CELL_SIMPLE, 5, 5, "0"},
    {NNS_TFLITE_BIDIRECTIONAL_SEQUENCE_RNN, both_ways, NNS_CELL_SIMPLE, 9, 12, "00+"},
    {NNS_TFLITE_SVDF, svdf, 0, 3, NNS_TFLITE_SVDF_INPUTS, "f"},
    {0},
};
