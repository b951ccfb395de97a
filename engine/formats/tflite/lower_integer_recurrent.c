/*
 * LSTM and SVDF in integers. Multipliers are worked out in the precision that the runtime does it
 * in: TFLite for what it has, and TFLite Micro for a 16-bit LSTM and an SVDF with 8-bit state.
 */
#include "formats/builder_state.h"
#include "formats/tflite/gate_functions.h"
#include "formats/tflite/recurrent.h"
#include "formats/tflite/state.h"
#include "ops/integer_arithmetic.h"
#include "ops/integer_product.h"
#include "ops/integer_recurrent.h"

#define LSTM_INTERMEDIATES 5 /* each gate's sum before its layer norm, and what is projected */

typedef struct scaling {
    float scale;
    int32_t zero;
} scaling;

static scaling scaling_of(nns_tflite_lowering *l, const nns_tflite_tensor *tensor)
{
    const nns_quantization *quantization = tensor ? tensor->info.quantization : NULL;
    if (!tensor)
        NNS_TFLITE_REJECT(l, "it lacks an operand or an intermediate tensor");
    else if (!quantization)
        NNS_TFLITE_REJECT(l, "tensor '%s' has no scale", tensor->info.name);
    else if (quantization->count > 1)
        NNS_TFLITE_REFUSE(l, "scales by channel");
    else if (!nns_tflite_is_quantized(tensor))
        NNS_TFLITE_REFUSE(l, "tensor '%s' in more than 16 bits", tensor->info.name);
    else
        return (scaling){quantization->scales[0], (int32_t)quantization->zero_points[0]};
    return (scaling){1, 0};
}

static scaling input_scaling(nns_tflite_lowering *l, size_t index)
{
    return scaling_of(l, nns_tflite_input_tensor(l, index));
}

static float symmetric_scale(nns_tflite_lowering *l, size_t index)
{
    scaling given = input_scaling(l, index);
    if (given.zero)
        NNS_TFLITE_REFUSE(l, "a zero point for input %zu", index);
    return given.scale;
}

/* x times the transposed weights, as INT16. */
static nns_value *product(nns_tflite_lowering *l, nns_integer_product_attributes attributes,
                          nns_value *weights, nns_value *bias, nns_value *multipliers)
{
    attributes.matmul.transpose_b = true;
    attributes.dtype = NNS_INT16;
    nns_value *zero = nns_emit_scalar(l->b, nns_tflite_input_type(l, 0), input_scaling(l, 0).zero);
    return NNS_EMIT(l->b, &nns_op_integer_matmul, &attributes, nns_tflite_input(l, 0), weights,
                    bias, zero, NULL, multipliers);
}

/* ---- LSTM ---- */

static nns_value *stack(nns_tflite_lowering *l, const nns_tflite_lstm *lstm,
                        nns_tflite_lstm_part part)
{
    nns_value *blocks[NNS_LSTM_GATES];
    size_t count = 0;
    for (int gate = 0; gate < lstm->gates; gate++)
        if ((blocks[count] = nns_tflite_input(l, lstm->parts[part][gate])))
            count++;
    return count ? nns_emit_concat(l->b, blocks, count, 0) : NULL;
}

static float sum_scale(nns_tflite_lowering *l, const nns_tflite_lstm *lstm, int gate)
{
    size_t place = (size_t)(gate + 1) % NNS_LSTM_GATES;
    return lstm->has_norm ? scaling_of(l, nns_tflite_intermediate(l, place)).scale
                          : ldexpf(1, -NNS_TFLITE_GATE_BITS);
}

static float to_sum(nns_tflite_lowering *l, const nns_tflite_lstm *lstm, nns_tflite_lstm_part part,
                    int gate, float operand_scale)
{
    return symmetric_scale(l, lstm->parts[part][gate]) * operand_scale / sum_scale(l, lstm, gate);
}

/* The input's term of every gate at every step, as one product. */
static nns_value *input_terms(nns_tflite_lowering *l, const nns_tflite_lstm *lstm, bool wide)
{
    const nns_tensor *first = nns_tflite_constant(l, lstm->parts[NNS_TFLITE_LSTM_WEIGHTS][0]);
    if (!first || first->shape.rank != 2 || !nns_shape_count(&first->shape)) {
        NNS_TFLITE_REFUSE(l, "weights other than a stored matrix");
        return NULL;
    }
    int64_t units = first->shape.dims[0];
    nns_value *multipliers =
        nns_builder_add_constant(l->b, NNS_FP64, &(nns_shape){1, {lstm->gates * units}});
    for (int gate = 0; multipliers && gate < lstm->gates; gate++) {
        float multiplier =
            to_sum(l, lstm, NNS_TFLITE_LSTM_WEIGHTS, gate, input_scaling(l, 0).scale);
        for (int64_t i = 0; i < units; i++)
            nns_tensor_set_real(&multipliers->constant, gate * units + i, multiplier);
    }
    nns_integer_product_attributes attributes = {.rule =
                                                     wide ? NNS_RESCALE_SHORT : NNS_RESCALE_TWICE};
    nns_value *bias = lstm->has_norm ? NULL : stack(l, lstm, NNS_TFLITE_LSTM_BIAS);
    return product(l, attributes, stack(l, lstm, NNS_TFLITE_LSTM_WEIGHTS), bias, multipliers);
}

static nns_integer_gate read_gate(nns_tflite_lowering *l, const nns_tflite_lstm *lstm, int index,
                                  int memory_bits)
{
    float hidden = input_scaling(l, lstm->hidden).scale;
    nns_integer_gate gate = {
        .recurrent = nns_multiplier_of(to_sum(l, lstm, NNS_TFLITE_LSTM_RECURRENT, index, hidden))};
    if (lstm->has_peepholes && index != NNS_LSTM_CANDIDATE)
        gate.peephole = nns_multiplier_of(
            to_sum(l, lstm, NNS_TFLITE_LSTM_PEEPHOLE, index, ldexpf(1, -memory_bits)));
    if (lstm->has_norm) {
        float norm = symmetric_scale(l, lstm->parts[NNS_TFLITE_LSTM_NORM][index]);
        gate.norm = nns_multiplier_of(ldexp(norm, NNS_TFLITE_GATE_BITS));
        gate.flat_variance = (int32_t)fminf(fmaxf(10000 * norm, 1), 0x1p30F);
    }
    return gate;
}

static int read_memory_bits(nns_tflite_lowering *l, const nns_tflite_lstm *lstm, bool wide)
{
    const int most = 15, least = wide ? 1 : 9;
    float scale = symmetric_scale(l, lstm->memory), bits = -log2f(scale);
    if (fabsf(bits - roundf(bits)) < 1e-3F && lroundf(bits) >= least && lroundf(bits) <= most)
        return (int)lroundf(bits);
    NNS_TFLITE_REFUSE(l, "a cell state of scale %g, which is not 2^-%d to 2^-%d", scale, most,
                      least);
    return most;
}

static int32_t steps_within(double bound, float scale)
{
    return (int32_t)fmaxf(fminf((float)bound / scale, INT16_MAX), INT16_MIN);
}

static void read_output(nns_tflite_lowering *l, const nns_tflite_lstm *lstm, nns_integer_cell *cell)
{
    scaling hidden = input_scaling(l, lstm->hidden), gated = hidden;
    if (cell->wide)
        symmetric_scale(l, lstm->hidden);
    else if (l->op->intermediates.count || lstm->has_projection)
        gated = scaling_of(l, nns_tflite_intermediate(l, LSTM_INTERMEDIATES - 1));
    double multiplier = 0x1p-30 / gated.scale;
    cell->gated = nns_multiplier_of(cell->wide ? multiplier : (float)multiplier);
    cell->hidden_zero = hidden.zero;
    /* TFLite takes this zero point with the other sign ahead of a projection. */
    cell->gated_zero = lstm->has_projection ? -gated.zero : gated.zero;
    if (!lstm->has_projection)
        return;
    cell->projection =
        nns_multiplier_of(symmetric_scale(l, lstm->projection) * gated.scale / hidden.scale);
    cell->projection_clip =
        steps_within(lstm->projection_clip, scaling_of(l, nns_tflite_output_tensor(l, 0)).scale);
}

static nns_integer_cell read_cell(nns_tflite_lowering *l, const nns_tflite_lstm *lstm)
{
    nns_integer_cell cell = {.coupled = lstm->gates < NNS_LSTM_GATES,
                             .wide = nns_tflite_input_type(l, 0) == NNS_INT16};
    if (cell.wide &&
        (cell.coupled || lstm->has_peepholes || lstm->has_norm || lstm->has_projection))
        NNS_TFLITE_REFUSE(l, "INT16 with coupled gates, peepholes, layer norm or a projection");
    if (nns_tflite_integer(l, "fused_activation_function") != NNS_TFLITE_FUSED_TANH)
        NNS_TFLITE_REFUSE(l, "integers with an activation other than TANH");
    cell.memory_bits = read_memory_bits(l, lstm, cell.wide);
    cell.memory_clip = steps_within(lstm->memory_clip, input_scaling(l, lstm->memory).scale);
    for (int gate = 0; gate < lstm->gates; gate++)
        cell.gates[gate] = read_gate(l, lstm, gate, cell.memory_bits);
    read_output(l, lstm, &cell);
    return cell;
}

static nns_value *table_of(nns_tflite_lowering *l, nns_tflite_gate_function function)
{
    nns_value **table =
        &l->loader->gate_tables[function.interpolates][function.is_tanh][function.bits];
    if (!*table && !nns_tflite_stopped(l) &&
        (*table = nns_builder_add_shared_constant(l->b, NNS_INT16,
                                                  &(nns_shape){1, {NNS_LSTM_TABLE_SIZE}})))
        nns_tflite_tabulate(function, (*table)->constant.data);
    return *table;
}

static nns_value *lstm_layer(nns_tflite_lowering *l)
{
    if (nns_tflite_input_type(l, 0) == NNS_UINT8 ||
        l->op->intermediates.count > LSTM_INTERMEDIATES) {
        NNS_TFLITE_REFUSE(l, "gates of 8 bits, or an input of type UINT8");
        return NULL;
    }
    nns_tflite_lstm lstm = nns_tflite_read_lstm(l, false);
    nns_integer_cell cell = read_cell(l, &lstm);
    nns_value *inputs[NNS_LSTM_INPUTS] = {0}, *terms = input_terms(l, &lstm, cell.wide);
    if (nns_tflite_stopped(l))
        return NULL;
    inputs[NNS_LSTM_X] = terms = nns_tflite_to_steps(l, terms);
    inputs[NNS_LSTM_WEIGHTS] = stack(l, &lstm, NNS_TFLITE_LSTM_RECURRENT);
    inputs[NNS_LSTM_FIRST_HIDDEN] = nns_tflite_state_rows(l, lstm.hidden, terms);
    inputs[NNS_LSTM_FIRST_MEMORY] = nns_tflite_state_rows(l, lstm.memory, terms);
    for (int i = NNS_LSTM_OF_GATES; i <= NNS_LSTM_OF_MEMORY; i++)
        inputs[i] = table_of(l, (nns_tflite_gate_function){.is_tanh = i != NNS_LSTM_OF_GATES,
                                                           .interpolates = cell.wide,
                                                           .bits = i == NNS_LSTM_OF_MEMORY
                                                                       ? cell.memory_bits
                                                                       : NNS_TFLITE_GATE_BITS});
    inputs[NNS_LSTM_PEEPHOLES] = stack(l, &lstm, NNS_TFLITE_LSTM_PEEPHOLE);
    inputs[NNS_LSTM_NORM_WEIGHTS] = stack(l, &lstm, NNS_TFLITE_LSTM_NORM);
    inputs[NNS_LSTM_NORM_BIAS] = lstm.has_norm ? stack(l, &lstm, NNS_TFLITE_LSTM_BIAS) : NULL;
    inputs[NNS_LSTM_PROJECTION] = nns_tflite_input(l, lstm.projection);
    inputs[NNS_LSTM_PROJECTION_BIAS] = nns_tflite_input(l, lstm.projection_bias);
    nns_value **results = nns_builder_emit(l->b, &nns_op_integer_lstm, &cell, inputs,
                                           NNS_LSTM_INPUTS, NNS_LSTM_OPERANDS - NNS_LSTM_INPUTS);
    if (!results)
        return NULL;
    nns_tflite_update_variable(l, lstm.hidden, results[NNS_LSTM_HIDDEN - NNS_LSTM_INPUTS]);
    nns_tflite_update_variable(l, lstm.memory, results[NNS_LSTM_MEMORY - NNS_LSTM_INPUTS]);
    return nns_tflite_from_steps(l, results[0]);
}

/* ---- SVDF ---- */

static nns_value *change_zero(nns_builder *b, nns_value *x, int32_t from, nns_dtype dtype,
                              int32_t to)
{
    nns_integer_arithmetic_attributes attributes = {.rule = NNS_RESCALE_TWICE,
                                                    .zeros = {from},
                                                    .multiplier = 1,
                                                    .output = nns_integer_output_of(dtype, to)};
    return NNS_EMIT(b, &nns_op_requantize, &attributes, x);
}

static double ratio(float a, float b, float divisor, bool in_doubles)
{
    return in_doubles ? (double)a * b / divisor : a * b / divisor;
}

/* Both runtimes leave the fused activation to the output's range. */
static nns_value *svdf(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    bool narrow = nns_tflite_input_type(l, NNS_TFLITE_SVDF_STATE) == NNS_INT8;
    scaling kept = input_scaling(l, NNS_TFLITE_SVDF_STATE);
    scaling y = scaling_of(l, nns_tflite_output_tensor(l, 0));
    if (nns_tflite_input_type(l, NNS_TFLITE_SVDF_X) != NNS_INT8 || (!narrow && kept.zero))
        NNS_TFLITE_REFUSE(l, "an input other than INT8, or an INT16 state with a zero point");
    double to_state =
        ratio(input_scaling(l, NNS_TFLITE_SVDF_X).scale,
              symmetric_scale(l, NNS_TFLITE_SVDF_FEATURE_WEIGHTS), kept.scale, narrow);
    double to_y =
        ratio(kept.scale, symmetric_scale(l, NNS_TFLITE_SVDF_TIME_WEIGHTS), y.scale, narrow);
    if (nns_tflite_stopped(l))
        return NULL;

    nns_integer_product_attributes features = {.rule = NNS_RESCALE_TWICE,
                                               .clamps = narrow,
                                               .low = INT8_MIN - kept.zero,
                                               .high = INT8_MAX - kept.zero};
    nns_value *newest = product(l, features, nns_tflite_input(l, NNS_TFLITE_SVDF_FEATURE_WEIGHTS),
                                NULL, nns_emit_scalar(b, NNS_FP64, to_state));
    nns_value *history = nns_tflite_input(l, NNS_TFLITE_SVDF_STATE);
    if (narrow)
        history = change_zero(b, history, kept.zero, NNS_INT16, 0);
    nns_integer_filter_attributes filter = {nns_tflite_bounded(l, "rank", 1, INT32_MAX),
                                            nns_multiplier_of(to_y), y.zero};
    nns_value **results = NNS_EMIT_ALL(b, &nns_op_integer_filter, &filter, newest,
                                       nns_tflite_input(l, NNS_TFLITE_SVDF_TIME_WEIGHTS), history,
                                       nns_tflite_input(l, NNS_TFLITE_SVDF_BIAS));
    if (!results)
        return NULL;
    nns_tflite_update_variable(l, NNS_TFLITE_SVDF_STATE,
                               narrow ? change_zero(b, results[1], 0, NNS_INT8, kept.zero)
                                      : results[1]);
    return results[0];
}

const nns_tflite_rule nns_tflite_integer_recurrent_rules[] = {
    {NNS_TFLITE_UNIDIRECTIONAL_SEQUENCE_LSTM, lstm_layer, 0, 1, 24, "0"},
    {NNS_TFLITE_LSTM, lstm_layer, 0, 1, 24, "0*+"},
    {NNS_TFLITE_SVDF, svdf, 0, 3, NNS_TFLITE_SVDF_INPUTS, "0"},
    {0},
};
