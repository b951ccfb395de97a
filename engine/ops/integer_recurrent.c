/* Each operator has one driver. Its reference and its fast path differ in their dot products. */
#include "ops/integer_recurrent.h"

#include "kernels/integer_lstm.h"
#include "ops/rules.h"
#include "ops/select.h"

#include <string.h>

static const nns_tensor *operand_of(const nns_call *call, int index)
{
    return index < call->input_count ? call->inputs[index]
                                     : call->outputs[index - call->input_count];
}

static void list_data(const nns_call *call, void **data, size_t count)
{
    for (int i = 0; i < (int)count; i++)
        data[i] = operand_of(call, i) ? operand_of(call, i)->data : NULL;
}

/* The kernel takes every input and output, dense. */
static nns_status select_dense(nns_selection *s, const char *stem, nns_kernel_choice choice,
                               nns_error *err)
{
    const nns_call *call = s->call;
    nns_view views[NNS_LSTM_OPERANDS] = {0};
    choice.operand_count = call->input_count + call->output_count;
    for (int i = 0; i < choice.operand_count; i++) {
        if (!operand_of(call, i))
            continue;
        nns_layout layout = nns_row_major(&operand_of(call, i)->shape);
        NNS_TRY(i < call->input_count
                    ? nns_select_input(s, i, layout, &views[i], err)
                    : nns_select_output(s, i - call->input_count, layout, &views[i], err));
    }
    choice.operands = views;
    choice.implementation = nns_select_name(s, stem, err);
    return nns_select_kernel(s, &choice, err);
}

/* ---- LSTM ---- */

static nns_integer_lstm lstm_of(const nns_call *call, nns_dots_function *dots)
{
    const nns_integer_cell *cell = call->attributes;
    const int64_t *x = call->inputs[NNS_LSTM_X]->shape.dims;
    int64_t units = x[2] / (NNS_LSTM_GATES - cell->coupled);
    const nns_tensor *projection = call->inputs[NNS_LSTM_PROJECTION];
    return (nns_integer_lstm){
        dots, *cell, x[0],
        x[1], units, projection && projection->shape.rank ? projection->shape.dims[0] : units};
}

static nns_status check_cell(const nns_call *call, nns_error *err)
{
    const nns_integer_cell *cell = call->attributes;
    const nns_tensor *const *inputs = call->inputs;
    const nns_shape *x = &inputs[NNS_LSTM_X]->shape;
    int gates = NNS_LSTM_GATES - cell->coupled;
    if (x->rank != 3 || !x->dims[0] || !x->dims[2] || x->dims[2] % gates)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected [steps, batch, %d * units], with a step and a unit at least, but "
                        "got shape %s",
                        gates, nns_shape_format(x).text);
    if (!inputs[NNS_LSTM_NORM_WEIGHTS] != !inputs[NNS_LSTM_NORM_BIAS] ||
        (inputs[NNS_LSTM_PROJECTION_BIAS] && !inputs[NNS_LSTM_PROJECTION]))
        return nns_fail(err, NNS_BAD_INPUT, "a bias and its weights must be given together");
    if (cell->memory_bits < 1 || cell->memory_bits > 15)
        return nns_fail(err, NNS_BAD_INPUT, "expected a memory scale from 2^-15 to 2^-1");
    return NNS_OK;
}

static nns_status lstm_shape(const nns_call *call, nns_error *err)
{
    NNS_TRY(check_cell(call, err));
    nns_integer_lstm p = lstm_of(call, NULL);
    nns_dtype hidden = p.cell.wide ? NNS_INT16 : NNS_INT8;
    const nns_shape *x = &call->inputs[NNS_LSTM_X]->shape;
    int64_t columns = x->dims[2];
    const struct {
        const char *what;
        nns_dtype dtype;
        nns_shape shape;
    } operands[NNS_LSTM_OPERANDS] = {
        {"input's terms", NNS_INT16, *x},
        {"recurrent weights", NNS_INT8, {2, {columns, p.outputs}}},
        {"hidden state", hidden, {2, {p.batch, p.outputs}}},
        {"cell state", NNS_INT16, {2, {p.batch, p.units}}},
        {"gates' table", NNS_INT16, {1, {NNS_LSTM_TABLE_SIZE}}},
        {"candidate's table", NNS_INT16, {1, {NNS_LSTM_TABLE_SIZE}}},
        {"memory's table", NNS_INT16, {1, {NNS_LSTM_TABLE_SIZE}}},
        {"peepholes", NNS_INT16, {1, {columns - p.units}}},
        {"layer norm's weights", NNS_INT16, {1, {columns}}},
        {"layer norm's bias", NNS_INT32, {1, {columns}}},
        {"projection", NNS_INT8, {2, {p.outputs, p.units}}},
        {"projection's bias", NNS_INT32, {1, {p.outputs}}},
        {NULL, hidden, {3, {p.steps, p.batch, p.outputs}}},
        {NULL, hidden, {2, {p.batch, p.outputs}}},
        {NULL, NNS_INT16, {2, {p.batch, p.units}}},
        {NULL, NNS_INT64, {2, {p.batch, nns_integer_lstm_work(&p)}}},
    };
    for (int i = 0; i < NNS_LSTM_INPUTS; i++)
        NNS_TRY(nns_check_operand(call->inputs[i], operands[i].what, operands[i].dtype,
                                  operands[i].shape, err));
    for (int i = NNS_LSTM_INPUTS; i < NNS_LSTM_OPERANDS; i++)
        nns_output_as(call, i - NNS_LSTM_INPUTS, operands[i].dtype, operands[i].shape);
    return NNS_OK;
}

static nns_cost lstm_cost(const nns_call *call)
{
    nns_integer_lstm p = lstm_of(call, NULL);
    int64_t sums = nns_shape_count(&call->inputs[NNS_LSTM_X]->shape);
    int64_t projected = call->inputs[NNS_LSTM_PROJECTION] ? p.steps * p.batch * p.units : 0;
    return (nns_cost){nns_multiply_saturating(sums + projected, p.outputs), 3 * sums};
}

static nns_status lstm_reference(const nns_call *call, nns_error *err)
{
    nns_integer_lstm p = lstm_of(call, nns_dots_plain);
    void *data[NNS_LSTM_OPERANDS];
    list_data(call, data, NNS_COUNT(data));
    for (int64_t turn = 0; turn < p.steps * p.batch; turn++) {
        NNS_TRY(nns_check_now_and_then(call, turn, err));
        nns_integer_lstm_step(&p, data, turn % p.batch, turn / p.batch);
    }
    return NNS_OK;
}

static nns_status lstm_select(nns_selection *s, nns_error *err)
{
    nns_integer_lstm problem = lstm_of(s->call, NULL);
    problem.dots = nns_select_width(s, nns_min(problem.units, problem.outputs))->dots;
    return select_dense(s, problem.cell.wide ? "s16_lstm" : "s8_lstm",
                        (nns_kernel_choice){NNS_KERNEL(nns_run_integer_lstm, problem)}, err);
}

const nns_op_type nns_op_integer_lstm = {
    .name = "integer_lstm",
    .attributes_size = sizeof(nns_integer_cell),
    .min_inputs = NNS_LSTM_PEEPHOLES,
    .max_inputs = NNS_LSTM_INPUTS,
    .outputs = NNS_LSTM_OPERANDS - NNS_LSTM_INPUTS,
    .shape = lstm_shape,
    .cost = lstm_cost,
    .reference = lstm_reference,
    .select = lstm_select,
};

/* ---- Filters over time ---- */

typedef struct filter {
    nns_dots_function *dots;
    nns_integer_filter_attributes attributes;
    int64_t batch, filters, taps;
    bool wide;
} filter;

static filter filter_of(const nns_call *call, nns_dots_function *dots)
{
    const nns_tensor *weights = call->inputs[NNS_FILTER_WEIGHTS];
    return (filter){dots,
                    *(const nns_integer_filter_attributes *)call->attributes,
                    call->inputs[NNS_FILTER_NEWEST]->shape.dims[0],
                    weights->shape.dims[0],
                    weights->shape.dims[1],
                    weights->dtype == NNS_INT16};
}

static nns_status filter_shape(const nns_call *call, nns_error *err)
{
    const nns_tensor *const *inputs = call->inputs;
    const nns_shape *weights = &inputs[NNS_FILTER_WEIGHTS]->shape;
    filter f = filter_of(call, NULL);
    int64_t rank = f.attributes.rank;
    if (weights->rank != 2 || !nns_shape_count(weights) || rank < 1 || f.filters % rank)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected time weights [%" PRId64 " * units, taps], but got shape %s", rank,
                        nns_shape_format(weights).text);
    nns_shape history = {2, {f.batch, f.filters * f.taps}};
    NNS_TRY(nns_check_operand(inputs[NNS_FILTER_WEIGHTS], "time weights",
                              f.wide ? NNS_INT16 : NNS_INT8, *weights, err));
    NNS_TRY(nns_check_operand(inputs[NNS_FILTER_NEWEST], "features", NNS_INT16,
                              (nns_shape){2, {f.batch, f.filters}}, err));
    NNS_TRY(nns_check_operand(inputs[NNS_FILTER_HISTORY], "state", NNS_INT16, history, err));
    NNS_TRY(nns_check_operand(inputs[NNS_FILTER_BIAS], "bias", NNS_INT32,
                              (nns_shape){1, {f.filters / rank}}, err));
    nns_output_as(call, 0, NNS_INT8, (nns_shape){2, {f.batch, f.filters / rank}});
    nns_output_as(call, 1, NNS_INT16, history);
    return NNS_OK;
}

static nns_cost filter_cost(const nns_call *call)
{
    return (nns_cost){nns_shape_count(&call->inputs[NNS_FILTER_HISTORY]->shape),
                      nns_shape_count(&call->outputs[0]->shape)};
}

static void run_filter(const void *problem, void *const *data, nns_worker *worker)
{
    (void)worker;
    const filter f = *(const filter *)problem;
    const int16_t *newest = data[NNS_FILTER_NEWEST], *history = data[NNS_FILTER_HISTORY];
    int16_t *next = data[NNS_FILTER_NEXT_HISTORY];
    /* All move on as one, and each filter's oldest lands where its neighbour's newest then goes. */
    memcpy(next, history + 1, (size_t)(f.batch * f.filters * f.taps - 1) * sizeof *next);
    for (int64_t i = 0; i < f.batch * f.filters; i++)
        next[(i + 1) * f.taps - 1] = newest[i];

    const int32_t *bias = data[NNS_FILTER_BIAS];
    int8_t *y = data[NNS_FILTER_Y];
    int32_t zero = f.attributes.zero;
    int64_t units = f.filters / f.attributes.rank, length = f.attributes.rank * f.taps;
    for (int64_t done = 0, count; done < f.batch * units; done += count) {
        int64_t first = done % units, sums[NNS_CHUNK];
        const char *weights = (const char *)data[NNS_FILTER_WEIGHTS] + (first * length << f.wide);
        count = nns_min(NNS_CHUNK, units - first);
        f.dots(&(nns_dots){count, length, next + done * length, length, weights, f.wide, sums,
                           &f.attributes.multiplier, bias ? bias + first : NULL});
        for (int64_t i = 0; i < count; i++)
            y[done + i] = (int8_t)nns_clamp(sums[i] + zero, INT8_MIN, INT8_MAX);
    }
}

static nns_status filter_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    filter problem = filter_of(call, nns_dots_plain);
    void *data[NNS_FILTER_OPERANDS];
    list_data(call, data, NNS_COUNT(data));
    run_filter(&problem, data, NULL);
    return NNS_OK;
}

static nns_status filter_select(nns_selection *s, nns_error *err)
{
    filter problem = filter_of(s->call, NULL);
    int64_t rank = problem.attributes.rank;
    problem.dots = nns_select_width(s, nns_min(problem.filters / rank, rank * problem.taps))->dots;
    return select_dense(s, "s16_filter", (nns_kernel_choice){NNS_KERNEL(run_filter, problem)}, err);
}

const nns_op_type nns_op_integer_filter = {
    .name = "integer_filter",
    .attributes_size = sizeof(nns_integer_filter_attributes),
    .min_inputs = NNS_FILTER_BIAS,
    .max_inputs = NNS_FILTER_INPUTS,
    .outputs = NNS_FILTER_OPERANDS - NNS_FILTER_INPUTS,
    .shape = filter_shape,
    .cost = filter_cost,
    .reference = filter_reference,
    .select = filter_select,
};
