#include "kernels/integer_lstm.h"

#include "base/inverse_root.h"
#include "kernels/tiles.h"

#include <string.h>

#define GATE_BITS 15 /* after the point, in what the tables give */
#define NORM_BITS 10 /* that a normalized value gains, for resolution */

/* One row of the batch, at one step. */
typedef struct moment {
    const nns_integer_lstm *p;
    void *const *data;
    const int16_t *x;
    int16_t *memory;
    int64_t *sums;   /* the rest is work space */
    int16_t *gates;  /* the candidate's place also takes what is to be projected */
    int16_t *hidden; /* less its zero */
} moment;

static int64_t sum_count(const nns_integer_lstm *p)
{
    return nns_max(p->units, p->outputs);
}

int64_t nns_integer_lstm_work(const nns_integer_lstm *p)
{
    return sum_count(p) +
           nns_divide_up(NNS_LSTM_GATES * p->units + p->outputs, sizeof(int64_t) / sizeof(int16_t));
}

static inline int16_t saturate(int64_t x)
{
    return (int16_t)nns_clamp(x, INT16_MIN, INT16_MAX);
}

static const int16_t *table_of(const moment *m, int operand)
{
    return (const int16_t *)m->data[operand] - INT16_MIN;
}

static int16_t *gate_of(const moment *m, int gate)
{
    return m->gates + gate * m->p->units;
}

static void add_terms(const moment *m, int gate)
{
    const nns_integer_lstm *p = m->p;
    int64_t units = p->units, *sums = m->sums;
    nns_multiplier multiplier = p->cell.gates[gate].recurrent;
    const int8_t *weights = m->data[NNS_LSTM_WEIGHTS];
    p->dots(&(nns_dots){units, p->outputs, m->hidden,
                        .weights = weights + gate * units * p->outputs, .sums = sums,
                        .multiplier = p->cell.wide ? NULL : &multiplier});
    for (int64_t i = 0; p->cell.wide && i < units; i++)
        sums[i] = saturate(nns_rescale_short(sums[i], multiplier));
    const int16_t *x = m->x + gate * units;
    int16_t *out = gate_of(m, gate);
    for (int64_t i = 0; i < units; i++)
        out[i] = saturate(x[i] + sums[i]);
}

static void add_peephole(const moment *m, int gate)
{
    int64_t units = m->p->units;
    const int16_t *weights = m->data[NNS_LSTM_PEEPHOLES];
    weights += (gate - (gate > NNS_LSTM_CANDIDATE)) * units;
    int16_t *sums = gate_of(m, gate);
    for (int64_t i = 0; i < units; i++)
        sums[i] = saturate((int64_t)sums[i] + nns_rescale_twice(weights[i] * m->memory[i],
                                                                m->p->cell.gates[gate].peephole));
}

static void normalize(const moment *m, int gate)
{
    const int64_t units = m->p->units, unit = 1 << NORM_BITS;
    const nns_integer_gate *scales = &m->p->cell.gates[gate];
    const int16_t *weights = (const int16_t *)m->data[NNS_LSTM_NORM_WEIGHTS] + gate * units;
    const int32_t *bias = (const int32_t *)m->data[NNS_LSTM_NORM_BIAS] + gate * units;
    int16_t *x = gate_of(m, gate);
    int64_t sum = 0, squares = 0;
    for (int64_t i = 0; i < units; i++) {
        sum += x[i];
        squares += (int64_t)x[i] * x[i];
    }
    /* The share of each unit is cut to an integer, as in TFLite, and so only exact for 2^n. */
    int64_t mean = sum * unit / units;
    int64_t variance = (squares * (unit * unit / units) - mean * mean) / (unit * unit);
    nns_multiplier inverse_root =
        nns_inverse_root(variance < 1 ? scales->flat_variance : (int32_t)variance);
    for (int64_t i = 0; i < units; i++) {
        int64_t normal = nns_rescale_twice((int32_t)(x[i] * unit - mean), inverse_root);
        int32_t weighed = nns_shift_rounding((int32_t)(normal * weights[i] + bias[i]), NORM_BITS);
        x[i] = saturate(nns_rescale_twice(weighed, scales->norm));
    }
}

static const int16_t *open_gate(const moment *m, int gate)
{
    add_terms(m, gate);
    if (m->data[NNS_LSTM_PEEPHOLES] && gate != NNS_LSTM_CANDIDATE)
        add_peephole(m, gate);
    if (m->data[NNS_LSTM_NORM_WEIGHTS])
        normalize(m, gate);
    const int16_t *table =
        table_of(m, gate == NNS_LSTM_CANDIDATE ? NNS_LSTM_OF_CANDIDATE : NNS_LSTM_OF_GATES);
    int16_t *values = gate_of(m, gate);
    for (int64_t i = 0, units = m->p->units; i < units; i++)
        values[i] = table[values[i]];
    return values;
}

/* To round twice is to halve first, with halves rounded up. */
static inline int16_t shift_product(int32_t product, int bits, int twice)
{
    return saturate(nns_shift_rounding((product + twice) >> twice, bits - twice));
}

static void update_memory(const moment *m)
{
    const nns_integer_cell *cell = &m->p->cell;
    const int16_t *forget = open_gate(m, NNS_LSTM_FORGET);
    const int16_t *candidate = open_gate(m, NNS_LSTM_CANDIDATE);
    const int16_t *input = cell->coupled ? NULL : open_gate(m, NNS_LSTM_INPUT);
    int64_t high = cell->memory_clip > 0 ? nns_min(cell->memory_clip, INT16_MAX) : INT16_MAX;
    int64_t low = cell->memory_clip > 0 ? -high : INT16_MIN;
    int bits = 2 * GATE_BITS - cell->memory_bits, twice = cell->wide;
    for (int64_t i = 0, units = m->p->units; i < units; i++) {
        int16_t share = (int16_t)(input ? input[i] : INT16_MAX - forget[i]);
        int32_t kept = shift_product(forget[i] * m->memory[i], GATE_BITS, twice);
        m->memory[i] =
            (int16_t)nns_clamp(kept + shift_product(share * candidate[i], bits, twice), low, high);
    }
}

/* Leaves them less `zero`. */
static void gate_memory(const moment *m, int16_t *out, int32_t zero)
{
    const nns_integer_cell *cell = &m->p->cell;
    const int16_t *gate = open_gate(m, NNS_LSTM_OUTPUT), *table = table_of(m, NNS_LSTM_OF_MEMORY);
    int64_t high = cell->wide ? INT16_MAX : INT8_MAX, gated_zero = cell->gated_zero;
    nns_multiplier multiplier = cell->gated;
    for (int64_t i = 0, units = m->p->units; i < units; i++) {
        int64_t scaled = nns_rescale_twice(gate[i] * table[m->memory[i]], multiplier);
        out[i] = (int16_t)(nns_clamp(scaled + gated_zero, -high - 1, high) - zero);
    }
}

static void project(const moment *m)
{
    const nns_integer_lstm *p = m->p;
    const nns_integer_cell *cell = &p->cell;
    int16_t *gated = gate_of(m, NNS_LSTM_CANDIDATE);
    gate_memory(m, gated, cell->gated_zero);
    p->dots(&(nns_dots){p->outputs, p->units, gated, 0, m->data[NNS_LSTM_PROJECTION], false,
                        m->sums, &cell->projection, m->data[NNS_LSTM_PROJECTION_BIAS]});
    int64_t high = cell->projection_clip > 0 ? nns_min(cell->projection_clip, INT8_MAX) : INT8_MAX;
    int64_t low = cell->projection_clip > 0 ? -high : INT8_MIN;
    int32_t zero = cell->hidden_zero;
    for (int64_t i = 0; i < p->outputs; i++)
        m->hidden[i] = (int16_t)(nns_clamp(m->sums[i] + zero, low, high) - zero);
}

static void load_state(const moment *m, int64_t row)
{
    const nns_integer_lstm *p = m->p;
    const int16_t *memory = m->data[NNS_LSTM_FIRST_MEMORY], *wide = m->data[NNS_LSTM_FIRST_HIDDEN];
    const int8_t *narrow = m->data[NNS_LSTM_FIRST_HIDDEN];
    memcpy(m->memory, memory + row * p->units, (size_t)p->units * sizeof *memory);
    for (int64_t i = 0, at = row * p->outputs; i < p->outputs; i++, at++)
        m->hidden[i] = (int16_t)((p->cell.wide ? wide[at] : narrow[at]) - p->cell.hidden_zero);
}

static void store_hidden(const moment *m, int operand, int64_t row)
{
    int64_t outputs = m->p->outputs;
    int32_t zero = m->p->cell.hidden_zero;
    int16_t *wide = m->data[operand];
    int8_t *narrow = m->data[operand];
    if (m->p->cell.wide)
        for (int64_t i = 0; i < outputs; i++)
            wide[row * outputs + i] = (int16_t)(m->hidden[i] + zero);
    else
        for (int64_t i = 0; i < outputs; i++)
            narrow[row * outputs + i] = (int8_t)(m->hidden[i] + zero);
}

void nns_integer_lstm_step(const nns_integer_lstm *p, void *const *data, int64_t row, int64_t step)
{
    int64_t columns = (NNS_LSTM_GATES - p->cell.coupled) * p->units;
    moment m = {
        .p = p,
        .data = data,
        .x = (const int16_t *)data[NNS_LSTM_X] + (step * p->batch + row) * columns,
        .memory = (int16_t *)data[NNS_LSTM_MEMORY] + row * p->units,
        .sums = (int64_t *)data[NNS_LSTM_WORK] + row * nns_integer_lstm_work(p),
    };
    m.gates = (int16_t *)(m.sums + sum_count(p));
    m.hidden = gate_of(&m, NNS_LSTM_GATES);
    if (step == 0)
        load_state(&m, row);

    update_memory(&m);
    if (data[NNS_LSTM_PROJECTION])
        project(&m);
    else
        gate_memory(&m, m.hidden, p->cell.hidden_zero);

    store_hidden(&m, NNS_LSTM_Y, step * p->batch + row);
    if (step == p->steps - 1)
        store_hidden(&m, NNS_LSTM_HIDDEN, row);
}

static void run_row(const void *context, int64_t row, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_integer_lstm *p = call->problem;
    for (int64_t step = 0; step < p->steps; step++)
        nns_integer_lstm_step(p, call->data, row, step);
}

void nns_run_integer_lstm(const void *problem, void *const *data, nns_worker *worker)
{
    nns_worker_run_tiles(worker, ((const nns_integer_lstm *)problem)->batch, run_row,
                         &(nns_kernel_call){problem, data});
}
