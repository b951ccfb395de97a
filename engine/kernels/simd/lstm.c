/* The usual LSTM cell in one pass: a step of a small layer is too short for a call to each gate. */
#include "kernels/simd/vector_math.h"

static void lstm(const nns_lstm_row *given)
{
    const nns_lstm_row row = *given;
    vec high = v_splat(row.memory_clip), low = v_splat(-row.memory_clip);
    for (int64_t at = 0; at < row.units; at += LANES) {
        int64_t left = row.units - at;
        vec added = v_sigmoid(v_load_up_to(row.input + at, left)) *
                    v_tanh(v_load_up_to(row.candidate + at, left));
        vec kept =
            v_sigmoid(v_load_up_to(row.forget + at, left)) * v_load_up_to(row.memory + at, left);
        vec memory = v_clamp(kept + added, low, high);
        vec hidden = v_tanh(memory) * v_sigmoid(v_load_up_to(row.output + at, left));
        v_store_up_to(row.memory + at, memory, left);
        v_store_up_to(row.hidden + at, hidden, left);
        v_store_up_to(row.y + at, hidden, left);
    }
}

void ISA_SYMBOL(nns_fill_lstm)(nns_kernels *kernels)
{
    kernels->lstm = lstm;
}
