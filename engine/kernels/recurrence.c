#include "kernels/recurrence.h"

#include "kernels/pack.h"
#include "kernels/tiles.h"

#include <math.h>
#include <string.h>

/* A GRU's candidate waits for its reset gate, so its weights are a second matrix. */
static int64_t first_columns(const nns_recurrence *p)
{
    return (p->cell.kind - (p->cell.kind == NNS_CELL_GRU)) * p->units;
}

static int64_t first_floats(const nns_recurrence *p)
{
    return nns_packed_floats(p->kernels, p->units, first_columns(p));
}

int64_t nns_recurrence_packed_floats(const nns_recurrence *p)
{
    int64_t second_columns = p->cell.kind * p->units - first_columns(p);
    return first_floats(p) + nns_packed_floats(p->kernels, p->units, second_columns);
}

void nns_recurrence_pack(const nns_recurrence *p, const float *weights, const float *bias,
                         float *packed)
{
    nns_pack_source source = {
        .weights = weights,
        .taps = 1,
        .channels = p->units,
        .channel_stride = 1,
        .columns = first_columns(p),
        .column_stride = p->units,
        .bias = bias,
    };
    nns_pack_matrix(p->kernels, &source, packed);
    if (p->cell.kind != NNS_CELL_GRU)
        return;
    source.weights += source.columns * p->units;
    source.bias = bias ? bias + source.columns : NULL;
    source.columns = p->units;
    nns_pack_matrix(p->kernels, &source, packed + first_floats(p));
}

/* Some rows of the batch, at one step. */
typedef struct band {
    const nns_recurrence *p;
    void *const *data;
    int64_t first, rows;
    nns_plane x, hidden, memory, work;
} band;

static nns_plane rows_of(const band *b, int operand, int64_t step)
{
    int64_t stride = b->p->row_strides[operand];
    float *data = b->data[operand];
    return (nns_plane){data + (step * b->p->batch + b->first) * stride, stride, 1};
}

/* An initial state may be omitted, and then has no data. */
static nns_plane initial(const band *b, int operand)
{
    return b->data[operand] ? rows_of(b, operand, 0) : (nns_plane){0};
}

static nns_plane block_of(const band *b, nns_plane blocks, int place)
{
    blocks.data += place * b->p->units;
    return blocks;
}

static nns_plane gate(const band *b, nns_gate which)
{
    return block_of(b, b->work, b->p->cell.places[which]);
}

static nns_plane spare(const band *b)
{
    return block_of(b, b->work, (int)b->p->cell.kind);
}

static void apply(const band *b, nns_plane out, nns_chain_step step, nns_plane x, nns_plane y)
{
    nns_chain chain;
    chain.operand_count = 2;
    chain.step_count = 1;
    chain.steps[0] = step;
    b->p->kernels->chain(&chain, (nns_plane[]){x, y}, out, b->rows, b->p->units);
}

static void binary(const band *b, nns_plane out, nns_function function, nns_plane x, nns_plane y)
{
    apply(b, out, (nns_chain_step){function, .b = 1}, x, y);
}

static nns_plane unary(const band *b, nns_plane out, nns_function function, nns_plane x,
                       double alpha, double beta)
{
    apply(b, out, (nns_chain_step){function, 0, 0, (float)alpha, (float)beta}, x, x);
    return out;
}

static void activate(const band *b, nns_plane out, const nns_cell_activation *f, nns_plane x)
{
    if (f->inner != 1)
        x = unary(b, out, NNS_AFFINE, x, f->inner, 0);
    unary(b, out, f->function, x, f->alpha, f->beta);
    if (f->outer != 1)
        unary(b, out, NNS_AFFINE, out, f->outer, 0);
}

/* Turns a gate's sum into its value. */
static nns_plane open_gate(const band *b, nns_gate which)
{
    const nns_cell *cell = &b->p->cell;
    nns_plane sum = gate(b, which);
    if (cell->clip > 0)
        unary(b, sum, NNS_CLAMP, sum, -cell->clip, cell->clip);
    activate(b, sum, which == NNS_GATE_CANDIDATE ? &cell->of_candidate : &cell->of_gates, sum);
    return sum;
}

/* The sums of the first matrix's gates, or of the second's. */
static void multiply(const band *b, nns_plane state, bool second, bool adds_input)
{
    const nns_recurrence *p = b->p;
    int64_t column = second ? first_columns(p) : 0;
    p->kernels->gemm(&(nns_gemm){
        .rows = b->rows,
        .depth = p->units,
        .a = state.data,
        .a_stride = state.row_stride,
        .panels = (const float *)b->data[NNS_RECURRENCE_PACKED] + (second ? first_floats(p) : 0),
        .columns = second ? p->units : first_columns(p),
        .c = b->work.data + column,
        .c_stride = b->work.row_stride,
        .residual = adds_input ? b->x.data + column : NULL,
        .residual_stride = b->x.row_stride,
    });
}

/* Each cell leaves the next hidden state in the candidate's place. */
static void step_gru(const band *b)
{
    nns_plane update = open_gate(b, NNS_GATE_UPDATE), reset = open_gate(b, NNS_GATE_RESET);
    nns_plane next = gate(b, NNS_GATE_CANDIDATE), term = spare(b);
    if (b->p->cell.resets_after_product) {
        multiply(b, b->hidden, true, false);
        binary(b, next, NNS_MULTIPLY, next, reset);
        binary(b, next, NNS_ADD, next, block_of(b, b->x, b->p->cell.places[NNS_GATE_CANDIDATE]));
    } else {
        binary(b, term, NNS_MULTIPLY, b->hidden, reset);
        multiply(b, term, true, true);
    }
    open_gate(b, NNS_GATE_CANDIDATE);
    binary(b, term, NNS_SUBTRACT, b->hidden, next);
    binary(b, term, NNS_MULTIPLY, term, update);
    binary(b, next, NNS_ADD, next, term);
}

static nns_plane open_peeping(const band *b, nns_gate which, nns_plane memory)
{
    nns_plane peepholes = {b->data[NNS_RECURRENCE_PEEPHOLES], 0, 1};
    if (peepholes.data) {
        binary(b, spare(b), NNS_MULTIPLY, memory, block_of(b, peepholes, (int)which));
        binary(b, gate(b, which), NNS_ADD, gate(b, which), spare(b));
    }
    return open_gate(b, which);
}

/* The next memory takes the forget gate's place. */
static void step_lstm(const band *b)
{
    nns_plane input = open_peeping(b, NNS_GATE_INPUT, b->memory);
    nns_plane memory = b->p->cell.couples_gates
                           ? unary(b, gate(b, NNS_GATE_FORGET), NNS_AFFINE, input, -1, 1)
                           : open_peeping(b, NNS_GATE_FORGET, b->memory);
    nns_plane next = open_gate(b, NNS_GATE_CANDIDATE);
    binary(b, next, NNS_MULTIPLY, next, input);
    binary(b, memory, NNS_MULTIPLY, memory, b->memory);
    binary(b, memory, NNS_ADD, memory, next);
    if (b->p->cell.memory_clip > 0)
        unary(b, memory, NNS_CLAMP, memory, -b->p->cell.memory_clip, b->p->cell.memory_clip);
    activate(b, next, &b->p->cell.of_memory, memory);
    binary(b, next, NNS_MULTIPLY, next, open_peeping(b, NNS_GATE_OUTPUT, memory));
}

/* From no data, it copies zeros. */
static void copy_row(const band *b, nns_plane to, nns_plane from, int64_t row)
{
    size_t bytes = (size_t)b->p->units * sizeof(float);
    if (from.data)
        memcpy(to.data + row * to.row_stride, from.data + row * from.row_stride, bytes);
    else
        memset(to.data + row * to.row_stride, 0, bytes);
}

static void end_step(const band *b, int64_t step)
{
    const int64_t *lengths = b->data[NNS_RECURRENCE_LENGTHS];
    nns_plane y = rows_of(b, NNS_RECURRENCE_Y, step), next = gate(b, NNS_GATE_CANDIDATE);
    for (int64_t row = 0; row < b->rows; row++) {
        if (lengths && step >= lengths[b->first + row]) {
            copy_row(b, y, (nns_plane){0}, row);
            continue;
        }
        copy_row(b, y, next, row);
        copy_row(b, b->hidden, next, row);
        if (b->p->cell.kind == NNS_CELL_LSTM)
            copy_row(b, b->memory, gate(b, NNS_GATE_FORGET), row);
    }
}

static bool is_just(const nns_cell_activation *f, nns_function function)
{
    return f->function == function && f->inner == 1 && f->outer == 1;
}

static bool is_usual_lstm(const band *b)
{
    const nns_cell *cell = &b->p->cell;
    return cell->kind == NNS_CELL_LSTM && is_just(&cell->of_gates, NNS_SIGMOID) &&
           is_just(&cell->of_candidate, NNS_TANH) && is_just(&cell->of_memory, NNS_TANH) &&
           !(cell->clip > 0) && !cell->couples_gates && !b->data[NNS_RECURRENCE_PEEPHOLES] &&
           !b->data[NNS_RECURRENCE_LENGTHS];
}

static float *row_of(nns_plane plane, int64_t row)
{
    return plane.data + row * plane.row_stride;
}

static void take_usual_step(const band *b, int64_t step)
{
    const nns_recurrence *p = b->p;
    for (int64_t row = 0; row < b->rows; row++)
        p->kernels->lstm(&(nns_lstm_row){
            .units = p->units,
            .input = row_of(gate(b, NNS_GATE_INPUT), row),
            .forget = row_of(gate(b, NNS_GATE_FORGET), row),
            .candidate = row_of(gate(b, NNS_GATE_CANDIDATE), row),
            .output = row_of(gate(b, NNS_GATE_OUTPUT), row),
            .memory_clip = p->cell.memory_clip > 0 ? (float)p->cell.memory_clip : INFINITY,
            .memory = row_of(b->memory, row),
            .hidden = row_of(b->hidden, row),
            .y = row_of(rows_of(b, NNS_RECURRENCE_Y, step), row),
        });
}

static void run_band(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_recurrence *p = call->problem;
    band b = {p, call->data, .first = tile * p->kernels->tile_rows};
    b.rows = nns_min(p->kernels->tile_rows, p->batch - b.first);
    b.hidden = rows_of(&b, NNS_RECURRENCE_HIDDEN, 0);
    b.memory = rows_of(&b, NNS_RECURRENCE_MEMORY, 0);
    b.work = rows_of(&b, NNS_RECURRENCE_WORK, 0);
    for (int64_t row = 0; row < b.rows; row++) {
        copy_row(&b, b.hidden, initial(&b, NNS_RECURRENCE_FIRST_HIDDEN), row);
        copy_row(&b, b.memory, initial(&b, NNS_RECURRENCE_FIRST_MEMORY), row);
    }
    for (int64_t i = 0; i < p->steps; i++) {
        int64_t step = p->cell.backward ? p->steps - 1 - i : i;
        b.x = rows_of(&b, NNS_RECURRENCE_X, step);
        multiply(&b, b.hidden, false, true);
        if (is_usual_lstm(&b)) {
            take_usual_step(&b, step);
            continue;
        }
        if (p->cell.kind == NNS_CELL_LSTM)
            step_lstm(&b);
        else if (p->cell.kind == NNS_CELL_GRU)
            step_gru(&b);
        else
            open_gate(&b, NNS_GATE_CANDIDATE);
        end_step(&b, step);
    }
}

void nns_run_recurrence(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_recurrence *p = problem;
    if (data[NNS_RECURRENCE_WEIGHTS])
        nns_recurrence_pack(p, data[NNS_RECURRENCE_WEIGHTS], data[NNS_RECURRENCE_BIAS],
                            data[NNS_RECURRENCE_PACKED]);
    nns_worker_run_tiles(worker, nns_divide_up(p->batch, p->kernels->tile_rows), run_band,
                         &(nns_kernel_call){problem, data});
}
