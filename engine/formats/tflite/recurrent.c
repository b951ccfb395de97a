#include "formats/tflite/recurrent.h"

#define OMITTED SIZE_MAX

/* The inputs of one direction, from its first. */
enum {
    PROJECTION = 15,
    PROJECTION_BIAS,
    DIRECTION_INPUTS,
};

static bool is_given(const nns_tflite_lowering *l, size_t index)
{
    return nns_tflite_input_tensor(l, index) != NULL;
}

/* All the gates have the part, in one shape; or, if it is optional, none. */
static bool check_part(nns_tflite_lowering *l, const nns_tflite_lstm *lstm,
                       nns_tflite_lstm_part part)
{
    static const char *const names[] = {"input weights", "recurrent weights", "peepholes", "biases",
                                        "layer norm weights"};
    const nns_tflite_tensor *first = nns_tflite_input_tensor(l, lstm->parts[part][0]);
    bool fits = first || part == NNS_TFLITE_LSTM_PEEPHOLE || part == NNS_TFLITE_LSTM_NORM;
    for (int gate = 1; gate < NNS_LSTM_GATES; gate++) {
        const nns_tflite_tensor *other = nns_tflite_input_tensor(l, lstm->parts[part][gate]);
        if (gate >= lstm->gates)
            fits &= !other || part == NNS_TFLITE_LSTM_PEEPHOLE;
        else if (lstm->parts[part][gate] != OMITTED)
            fits &= first && other ? nns_shape_equal(&first->shape, &other->shape) : first == other;
    }
    if (!fits)
        NNS_TFLITE_REJECT(l, "expected %s of one shape for each of its %d gates", names[part],
                          lstm->gates);
    return first != NULL;
}

nns_tflite_lstm nns_tflite_read_lstm(nns_tflite_lowering *l, bool backward)
{
    bool both_ways = l->op->code->builtin == NNS_TFLITE_BIDIRECTIONAL_SEQUENCE_LSTM;
    size_t first = backward ? 1 + DIRECTION_INPUTS : 1;
    size_t hidden = 1 + (both_ways ? 2 * DIRECTION_INPUTS : DIRECTION_INPUTS) + (backward ? 2 : 0);
    nns_tflite_lstm lstm = {
        .projection = first + PROJECTION,
        .projection_bias = first + PROJECTION_BIAS,
        .hidden = hidden,
        .memory = hidden + 1,
        .gates = is_given(l, first) ? NNS_LSTM_GATES : NNS_LSTM_GATES - 1,
        .has_projection = is_given(l, first + PROJECTION),
        .backward = backward,
        .memory_clip = nns_tflite_real(l, "cell_clip"),
        .projection_clip = nns_tflite_real(l, "proj_clip"),
    };
    for (size_t gate = 0; gate < NNS_LSTM_GATES; gate++) {
        size_t place = (gate + 1) % NNS_LSTM_GATES; /* the file has the input gate first */
        lstm.parts[NNS_TFLITE_LSTM_WEIGHTS][gate] = first + place;
        lstm.parts[NNS_TFLITE_LSTM_RECURRENT][gate] = first + 4 + place;
        lstm.parts[NNS_TFLITE_LSTM_PEEPHOLE][gate] =
            gate == NNS_LSTM_CANDIDATE ? OMITTED : first + 8 + place - (gate == NNS_LSTM_OUTPUT);
        lstm.parts[NNS_TFLITE_LSTM_BIAS][gate] = first + 11 + place;
        lstm.parts[NNS_TFLITE_LSTM_NORM][gate] = both_ways ? OMITTED : hidden + 2 + place;
    }
    check_part(l, &lstm, NNS_TFLITE_LSTM_WEIGHTS);
    check_part(l, &lstm, NNS_TFLITE_LSTM_RECURRENT);
    check_part(l, &lstm, NNS_TFLITE_LSTM_BIAS);
    lstm.has_peepholes = check_part(l, &lstm, NNS_TFLITE_LSTM_PEEPHOLE);
    lstm.has_norm = check_part(l, &lstm, NNS_TFLITE_LSTM_NORM);
    if (is_given(l, lstm.projection_bias) && !lstm.has_projection)
        NNS_TFLITE_REJECT(l, "it has a projection's bias but not its weights");
    if (!(lstm.memory_clip >= 0 && lstm.projection_clip >= 0))
        NNS_TFLITE_REJECT(l, "expected clips of 0 or more, but got %g and %g", lstm.memory_clip,
                          lstm.projection_clip);
    return lstm;
}

static bool takes_one_step(const nns_tflite_lowering *l)
{
    return l->op->code->builtin == NNS_TFLITE_LSTM || l->op->code->builtin == NNS_TFLITE_RNN;
}

static nns_value *swap_unless_time_major(nns_tflite_lowering *l, nns_value *x)
{
    if (nns_tflite_integer(l, "time_major"))
        return x;
    return nns_emit_transpose(l->b, x, NNS_INTEGERS(l->b, 1, 0, 2));
}

nns_value *nns_tflite_to_steps(nns_tflite_lowering *l, nns_value *x)
{
    return takes_one_step(l) ? nns_emit_unsqueeze(l->b, x, 0) : swap_unless_time_major(l, x);
}

nns_value *nns_tflite_from_steps(nns_tflite_lowering *l, nns_value *y)
{
    return takes_one_step(l) ? nns_emit_squeeze(l->b, y, 0) : swap_unless_time_major(l, y);
}

nns_value *nns_tflite_state_rows(nns_tflite_lowering *l, size_t index, nns_value *steps)
{
    nns_builder *b = l->b;
    nns_value *state = nns_tflite_input(l, index);
    if (!state) {
        NNS_TFLITE_REJECT(l, "its state, input %zu, is omitted", index);
        return NULL;
    }
    if (nns_tflite_input_tensor(l, index)->shape.rank == 2)
        return state;
    nns_value *sizes[] = {nns_emit_range_of(b, nns_emit_shape(b, steps), 1, 2),
                          NNS_INTEGERS(b, -1)};
    return nns_emit_reshape(b, state, nns_emit_concat(b, sizes, NNS_COUNT(sizes), 0));
}
