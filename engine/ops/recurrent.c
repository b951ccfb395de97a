#include "ops/recurrent.h"

#include "kernels/recurrence.h"
#include "ops/elementwise.h"
#include "ops/rules.h"
#include "ops/select.h"

#include <math.h>

_Static_assert(NNS_RECURRENCE_PACKED == NNS_RECURRENT_INPUTS + NNS_RECURRENT_OUTPUTS,
               "the kernel takes the operator's inputs and outputs, in their order");

static nns_status check_operand(const nns_call *call, int input, const char *what, nns_shape shape,
                                nns_error *err)
{
    nns_dtype dtype = input == NNS_RECURRENT_LENGTHS ? NNS_INT64 : call->inputs[0]->dtype;
    return nns_check_operand(call->inputs[input], what, dtype, shape, err);
}

static nns_status recurrent_shape(const nns_call *call, nns_error *err)
{
    int64_t gates = ((const nns_cell *)call->attributes)->kind;
    const nns_tensor *x = call->inputs[NNS_RECURRENT_X];
    const int64_t *dims = x->shape.dims;
    NNS_TRY(nns_check_float(x, err));
    if (x->shape.rank != 3 || !dims[0] || !dims[2] || dims[2] % gates)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected [steps, batch, %" PRId64 " * units], with a step and a unit at "
                        "least, but got shape %s",
                        gates, nns_shape_format(&x->shape).text);
    int64_t batch = dims[1], units = dims[2] / gates;
    nns_shape state = {2, {batch, units}}, weights = {2, {dims[2], units}};
    NNS_TRY(check_operand(call, NNS_RECURRENT_WEIGHTS, "recurrent weights", weights, err));
    NNS_TRY(check_operand(call, NNS_RECURRENT_BIAS, "bias", (nns_shape){1, {dims[2]}}, err));
    NNS_TRY(check_operand(call, NNS_RECURRENT_HIDDEN, "hidden state", state, err));
    NNS_TRY(check_operand(call, NNS_RECURRENT_MEMORY, "cell state", state, err));
    NNS_TRY(check_operand(call, NNS_RECURRENT_LENGTHS, "lengths", (nns_shape){1, {batch}}, err));
    NNS_TRY(check_operand(call, NNS_RECURRENT_PEEPHOLES, "peepholes", (nns_shape){1, {3 * units}},
                          err));

    nns_shape shapes[] = {
        {3, {dims[0], batch, units}}, state, state, {2, {batch, dims[2] + units}}};
    for (int i = 0; i < NNS_RECURRENT_OUTPUTS; i++)
        *call->outputs[i] = (nns_tensor){x->dtype, shapes[i], NULL};
    return NNS_OK;
}

static nns_cost recurrent_cost(const nns_call *call)
{
    int64_t sums = nns_shape_count(&call->inputs[NNS_RECURRENT_X]->shape);
    int64_t units = call->outputs[NNS_RECURRENT_Y]->shape.dims[2];
    /* Each sum is activated, and takes part in about one product and one addition. */
    return (nns_cost){nns_multiply_saturating(sums, units), 3 * sums};
}

/* One row of the batch at one step. Each index is of its first element in some tensors. */
typedef struct moment {
    const nns_call *call;
    const nns_cell *cell;
    int64_t units, x, state, work;
} moment;

static double activate(const nns_cell_activation *f, double x)
{
    nns_unary_attributes unary = {f->function, f->alpha, f->beta};
    return f->outer * nns_unary_real(&unary, f->inner * x);
}

static double input_or_zero(const moment *m, int input, int64_t index)
{
    return m->call->inputs[input] ? nns_tensor_real(m->call->inputs[input], index) : 0;
}

/* What the state in an output, from `first` on, and the bias add to a gate. */
static double recurrent_term(const moment *m, nns_gate gate, int64_t unit, int output,
                             int64_t first)
{
    int64_t column = m->cell->places[gate] * m->units + unit;
    double sum = input_or_zero(m, NNS_RECURRENT_BIAS, column), state[NNS_CHUNK], row[NNS_CHUNK];
    for (int64_t k = 0; k < m->units; k += NNS_CHUNK) {
        int64_t count = nns_min(NNS_CHUNK, m->units - k);
        nns_tensor_read_reals(m->call->outputs[output], first + k, 1, count, state);
        nns_tensor_read_reals(m->call->inputs[NNS_RECURRENT_WEIGHTS], column * m->units + k, 1,
                              count, row);
        for (int64_t i = 0; i < count; i++)
            sum += state[i] * row[i];
    }
    return sum;
}

static double hidden_term(const moment *m, nns_gate gate, int64_t unit)
{
    return recurrent_term(m, gate, unit, NNS_RECURRENT_LAST_HIDDEN, m->state);
}

static double gate_of_term(const moment *m, nns_gate gate, int64_t unit, double term)
{
    const nns_cell *cell = m->cell;
    double sum =
        term + input_or_zero(m, NNS_RECURRENT_X, m->x + cell->places[gate] * m->units + unit);
    if (cell->clip > 0 && fabs(sum) > cell->clip)
        sum = copysign(cell->clip, sum);
    return activate(gate == NNS_GATE_CANDIDATE ? &cell->of_candidate : &cell->of_gates, sum);
}

static double plain_gate(const moment *m, nns_gate gate, int64_t unit)
{
    return gate_of_term(m, gate, unit, hidden_term(m, gate, unit));
}

static double peeping_gate(const moment *m, nns_gate gate, int64_t unit, double memory)
{
    double peephole = input_or_zero(m, NNS_RECURRENT_PEEPHOLES, gate * m->units + unit);
    return gate_of_term(m, gate, unit,
                        hidden_term(m, gate, unit) + (peephole != 0 ? peephole * memory : 0));
}

/* Also moves the unit's memory on, which no other unit reads. */
static double next_of_lstm(const moment *m, int64_t unit)
{
    const nns_tensor *memories = m->call->outputs[NNS_RECURRENT_LAST_MEMORY];
    double memory = nns_tensor_real(memories, m->state + unit);
    double input = peeping_gate(m, NNS_GATE_INPUT, unit, memory);
    double forget =
        m->cell->couples_gates ? 1 - input : peeping_gate(m, NNS_GATE_FORGET, unit, memory);
    memory = forget * memory + input * plain_gate(m, NNS_GATE_CANDIDATE, unit);
    if (m->cell->memory_clip > 0 && fabs(memory) > m->cell->memory_clip)
        memory = copysign(m->cell->memory_clip, memory);
    nns_tensor_set_real(memories, m->state + unit, memory);
    return peeping_gate(m, NNS_GATE_OUTPUT, unit, memory) * activate(&m->cell->of_memory, memory);
}

static double hidden_of(const moment *m, int64_t unit)
{
    return nns_tensor_real(m->call->outputs[NNS_RECURRENT_LAST_HIDDEN], m->state + unit);
}

static double next_of_gru(const moment *m, int64_t unit)
{
    double term =
        m->cell->resets_after_product
            ? plain_gate(m, NNS_GATE_RESET, unit) * hidden_term(m, NNS_GATE_CANDIDATE, unit)
            : recurrent_term(m, NNS_GATE_CANDIDATE, unit, NNS_RECURRENT_WORK, m->work);
    double update = plain_gate(m, NNS_GATE_UPDATE, unit);
    return (1 - update) * gate_of_term(m, NNS_GATE_CANDIDATE, unit, term) +
           update * hidden_of(m, unit);
}

static void take_step(const moment *m, int64_t y)
{
    nns_tensor *const *outputs = m->call->outputs;
    nns_cell_kind kind = m->cell->kind;
    if (kind == NNS_CELL_GRU && !m->cell->resets_after_product)
        for (int64_t unit = 0; unit < m->units; unit++)
            nns_tensor_set_real(outputs[NNS_RECURRENT_WORK], m->work + unit,
                                plain_gate(m, NNS_GATE_RESET, unit) * hidden_of(m, unit));
    for (int64_t unit = 0; unit < m->units; unit++)
        nns_tensor_set_real(outputs[NNS_RECURRENT_Y], y + unit,
                            kind == NNS_CELL_LSTM  ? next_of_lstm(m, unit)
                            : kind == NNS_CELL_GRU ? next_of_gru(m, unit)
                                                   : plain_gate(m, NNS_GATE_CANDIDATE, unit));
    nns_tensor_copy(outputs[NNS_RECURRENT_LAST_HIDDEN], m->state, outputs[NNS_RECURRENT_Y], y,
                    m->units);
}

static void start_from(const nns_tensor *to, const nns_tensor *from)
{
    if (from)
        nns_tensor_copy(to, 0, from, 0, nns_shape_count(&to->shape));
    else
        nns_tensor_clear(to);
}

static nns_status recurrent_reference(const nns_call *call, nns_error *err)
{
    const nns_cell *cell = call->attributes;
    const nns_tensor *y = call->outputs[NNS_RECURRENT_Y];
    const nns_tensor *lengths = call->inputs[NNS_RECURRENT_LENGTHS];
    int64_t steps = y->shape.dims[0], batch = y->shape.dims[1], units = y->shape.dims[2];
    nns_tensor_clear(y);
    start_from(call->outputs[NNS_RECURRENT_LAST_HIDDEN], call->inputs[NNS_RECURRENT_HIDDEN]);
    start_from(call->outputs[NNS_RECURRENT_LAST_MEMORY], call->inputs[NNS_RECURRENT_MEMORY]);
    for (int64_t row = 0, turn = 0; row < batch; row++) {
        int64_t length = lengths ? nns_min(nns_tensor_integer(lengths, row), steps) : steps;
        for (int64_t i = 0; i < length; i++) {
            NNS_TRY(nns_check_now_and_then(call, turn++, err));
            int64_t at = ((cell->backward ? length - 1 - i : i) * batch + row) * units;
            take_step(&(moment){call, cell, units, at * cell->kind, row * units,
                                row * units * (cell->kind + 1)},
                      at);
        }
    }
    return NNS_OK;
}

/* ---- The fast path ---- */

static bool has_vector_activations(const nns_cell *cell)
{
    return nns_chain_supports(cell->of_gates.function) &&
           nns_chain_supports(cell->of_candidate.function) &&
           nns_chain_supports(cell->of_memory.function);
}

static nns_status recurrent_prepare(nns_preparation *preparation, nns_error *err)
{
    const nns_cell *cell = preparation->node->attributes;
    const nns_shape *shape = &preparation->weights->shape;
    const nns_tensor *bias = preparation->bias;
    if (!has_vector_activations(cell) || shape->rank != 2 || !nns_shape_count(shape) ||
        shape->dims[0] != cell->kind * shape->dims[1] ||
        (bias && nns_shape_count(&bias->shape) != shape->dims[0]))
        return NNS_OK;
    nns_prepare_width(preparation, shape->dims[1]);
    nns_recurrence problem = {preparation->kernels, *cell, .units = shape->dims[1]};
    float *packed;
    NNS_TRY(nns_prepare_packed(preparation, cell->kind, nns_recurrence_packed_floats(&problem),
                               &packed, err));
    if (packed)
        nns_recurrence_pack(&problem, preparation->weights->data, bias ? bias->data : NULL, packed);
    return NNS_OK;
}

/* Takes the kernel's operand from the operator's input or output of that place. */
static nns_status select_operand(nns_selection *s, int operand, nns_view *view, int64_t *row_stride,
                                 nns_error *err)
{
    int output = operand - NNS_RECURRENT_INPUTS;
    const nns_tensor *tensor = output < 0 ? s->call->inputs[operand] : s->call->outputs[output];
    bool is_weight = operand == NNS_RECURRENT_WEIGHTS || operand == NNS_RECURRENT_BIAS;
    if (!tensor || (is_weight && s->node->packed))
        return NNS_OK;
    nns_layout layout = {tensor->shape.rank - 1, .packed = is_weight};
    NNS_TRY(output < 0 ? nns_select_input(s, operand, layout, view, err)
                       : nns_select_output(s, output, layout, view, err));
    *row_stride = nns_view_row_stride(view, layout.inner_axis);
    return NNS_OK;
}

static nns_status recurrent_select(nns_selection *s, nns_error *err)
{
    const nns_cell *cell = s->call->attributes;
    const nns_tensor *y = s->call->outputs[NNS_RECURRENT_Y];
    if (y->dtype != NNS_FP32 || !has_vector_activations(cell))
        return nns_select_reference(s, err);
    const int64_t *dims = y->shape.dims;
    nns_recurrence problem = {s->kernels, *cell, dims[0], dims[1], .units = dims[2]};
    nns_view views[NNS_RECURRENCE_OPERANDS] = {0}, *packed = &views[NNS_RECURRENCE_PACKED];
    for (int i = 0; i < NNS_RECURRENCE_PACKED; i++)
        NNS_TRY(select_operand(s, i, &views[i], &problem.row_strides[i], err));
    nns_shape floats = {1, {nns_recurrence_packed_floats(&problem)}};
    NNS_TRY(s->node->packed ? nns_select_packed(s, packed, err)
                            : nns_select_temporary(s, &floats, packed, err));
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "f32_recurrence", err),
        NNS_KERNEL(nns_run_recurrence, problem),
        .operands = views,
        .operand_count = NNS_RECURRENCE_OPERANDS,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_recurrent = {
    .name = "recurrent",
    .attributes_size = sizeof(nns_cell),
    .min_inputs = 2,
    .max_inputs = NNS_RECURRENT_INPUTS,
    .outputs = NNS_RECURRENT_OUTPUTS,
    .shape = recurrent_shape,
    .cost = recurrent_cost,
    .reference = recurrent_reference,
    .prepare = recurrent_prepare,
    .select = recurrent_select,
};
