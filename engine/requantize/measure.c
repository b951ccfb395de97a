#include "requantize/measure.h"

#include <math.h>

#define MADE_UP_SAMPLES 16

typedef struct comparison {
    nns_measurement *m;
    const nns_model_info *info; /* of the original */
    nns_named_tensor *inputs;
    const nns_tensor_info **ranges; /* for each input: whose integers span it, or NULL */
    uint64_t random;
    nns_state *states[NNS_MEASURED_COUNT];
    nns_tensor *expected; /* FP64, with data from nns_alloc */
    double *compared;     /* elements, for each output */
    nns_error *err;
} comparison;

static double real_at(const nns_tensor *tensor, const nns_quantization *q, int64_t index)
{
    double value = nns_tensor_real(tensor, index);
    if (!q || nns_dtype_is_float(tensor->dtype))
        return value;
    return (value - (double)q->zero_points[0]) * q->scales[0];
}

/* ---- Inputs ---- */

static nns_status find_ranges(comparison *c)
{
    const nns_tflite_subgraph *entry = c->m->entry;
    nns_names positions = {0};
    for (size_t i = 0; i < c->info->input_count; i++) {
        const nns_tensor_info *input = &c->info->inputs[i];
        c->ranges[i] = input->quantization ? input : NULL;
        if (input->dtype == NNS_FP32)
            NNS_TRY(nns_names_set(&positions, c->m->scratch, input->name, (int)i, c->err));
    }
    for (size_t i = 0; i < entry->operator_count; i++) {
        const nns_tflite_operator *op = &entry->operators[i];
        int from = nns_tflite_index_at(op->inputs, 0), to = nns_tflite_index_at(op->outputs, 0);
        if (op->code->builtin != NNS_TFLITE_QUANTIZE || from == NNS_NONE || to == NNS_NONE)
            continue;
        int position = nns_names_get(&positions, entry->tensors[from].info.name);
        if (position != NNS_NONE && nns_tflite_is_quantized(&entry->tensors[to]))
            c->ranges[position] = &entry->tensors[to].info;
    }
    return NNS_OK;
}

/* Each of the models takes FP32 for an input that is quantized in any. */
static nns_status take_as_reals(comparison *c, const nns_named_tensor *given, size_t count)
{
    nns_names positions = {0};
    for (size_t i = 0; i < c->info->input_count; i++)
        NNS_TRY(nns_names_set(&positions, c->m->scratch, c->info->inputs[i].name, (int)i, c->err));
    for (size_t i = 0; i < count; i++) {
        int position = nns_names_get(&positions, given[i].name);
        const nns_tensor_info *declared = position == NNS_NONE ? NULL : &c->info->inputs[position];
        nns_tensor *taken = &c->inputs[i].tensor;
        c->inputs[i] = given[i];
        if (!declared || !declared->quantization || declared->dtype != taken->dtype)
            continue;
        int64_t elements = nns_shape_count(&taken->shape);
        taken->dtype = NNS_FP32;
        taken->data = NNS_NEW(c->m->scratch, float, (size_t)elements, c->err);
        NNS_NEED(taken->data, c->err);
        for (int64_t k = 0; k < elements; k++)
            nns_tensor_set_real(taken, k, real_at(&given[i].tensor, declared->quantization, k));
    }
    return NNS_OK;
}

/* Steps of the input's own integers, over `share` of their range on either side of real 0. */
static void fill(comparison *c, const nns_tensor *tensor, const nns_tensor_info *range,
                 double share)
{
    double steps = ldexp(1, 8 * (int)nns_dtype_size(range->dtype));
    double lowest =
        (range->dtype == NNS_UINT8 ? 0 : -steps / 2) - (double)range->quantization->zero_points[0];
    int64_t count = nns_shape_count(&tensor->shape);
    for (int64_t i = 0; i < count; i++) {
        c->random = c->random * 6364136223846793005 + 1442695040888963407;
        double step = lowest + floor(ldexp((double)(c->random >> 32), -32) * steps);
        nns_tensor_set_real(tensor, i, round(step * share) * range->quantization->scales[0]);
    }
}

/* ---- Outputs ---- */

static nns_status keep_expected(comparison *c, size_t position, const nns_tensor *output,
                                const nns_quantization *q)
{
    nns_tensor *expected = &c->expected[position];
    nns_free(expected->data);
    *expected = (nns_tensor){NNS_FP64, .shape = output->shape};
    expected->data = nns_alloc(c->m->scratch->budget, nns_tensor_bytes(expected), c->err);
    NNS_NEED(expected->data, c->err);
    int64_t count = nns_shape_count(&output->shape);
    for (int64_t i = 0; i < count; i++) {
        ((double *)expected->data)[i] = real_at(output, q, i);
        c->compared[position] += isfinite(((double *)expected->data)[i]) != 0;
    }
    return NNS_OK;
}

/* Leaves the sum in `mean`. Where float has no finite answer, there is nothing to be near. */
static void add_errors(const nns_tensor *expected, const nns_tensor *output,
                       const nns_quantization *q, nns_deviation *deviation)
{
    int64_t count = nns_shape_count(&output->shape);
    for (int64_t i = 0; i < count; i++) {
        double wanted = ((const double *)expected->data)[i];
        double error = isfinite(wanted) ? fabs(real_at(output, q, i) - wanted) : 0;
        deviation->mean += error;
        deviation->max = fmax(deviation->max, error);
    }
}

static nns_deviation *deviation_of(nns_requantized_end *output, int which)
{
    if (which == NNS_MEASURED_UNCLAMPED)
        return &output->clipping;
    return which == NNS_MEASURED_BEFORE ? &output->error_before : &output->error_after;
}

static nns_status run_model(comparison *c, int which, size_t input_count)
{
    nns_measurement *m = c->m;
    const nns_model_info *info = nns_model_describe(m->models[which]);
    nns_request request = {c->inputs, input_count, .state = c->states[which], .keep_state = true};
    nns_result result;
    if (nns_model_run(m->models[which], m->worker, &request, &result, c->err) != NNS_OK) {
        m->failed_model = which;
        return nns_failure(c->err->status);
    }
    nns_status status = NNS_OK;
    for (size_t i = 0; status == NNS_OK && i < result.output_count; i++) {
        const nns_tensor *output = &result.outputs[i].tensor;
        const nns_quantization *q = info->outputs[i].quantization;
        if (which == NNS_MEASURED_CLAMPED)
            status = keep_expected(c, i, output, q);
        else if (nns_shape_equal(&output->shape, &c->expected[i].shape))
            add_errors(&c->expected[i], output, q, deviation_of(&m->outputs[i], which));
        else
            status = nns_fail(c->err, NNS_UNSUPPORTED, "the shape of '%s' depends on rounding",
                              result.outputs[i].name);
    }
    nns_state_free(c->states[which]);
    c->states[which] = result.next_state;
    return status;
}

static nns_status compare(comparison *c, const nns_named_tensor *given, size_t count)
{
    nns_measurement *m = c->m;
    size_t outputs = c->info->output_count;
    c->inputs = NNS_NEW(m->scratch, nns_named_tensor, count, c->err);
    NNS_NEED(c->inputs, c->err);
    c->ranges = NNS_NEW(m->scratch, const nns_tensor_info *, c->info->input_count, c->err);
    NNS_NEED(c->ranges, c->err);
    c->compared = NNS_NEW(m->scratch, double, outputs, c->err);
    NNS_NEED(c->compared, c->err);
    NNS_TRY(find_ranges(c));
    NNS_TRY(take_as_reals(c, given, count));

    /* They are one sequence, so that variables come into play. */
    int samples = m->sample ? 1 : MADE_UP_SAMPLES;
    for (int sample = 0; sample < samples; sample++) {
        for (size_t i = 0; !m->sample && i < count; i++)
            if (c->ranges[i])
                fill(c, &c->inputs[i].tensor, c->ranges[i], (sample + 1.0) / samples);
        for (int which = 0; which < NNS_MEASURED_COUNT; which++)
            NNS_TRY(run_model(c, which, count));
    }
    for (size_t i = 0; i < outputs; i++)
        for (int which = NNS_MEASURED_UNCLAMPED; which < NNS_MEASURED_COUNT; which++)
            deviation_of(&m->outputs[i], which)->mean /= fmax(c->compared[i], 1);
    m->samples = samples;
    return NNS_OK;
}

nns_status nns_measure(nns_measurement *m, nns_error *err)
{
    nns_model *original = m->models[NNS_MEASURED_BEFORE];
    comparison c = {m, nns_model_describe(original), .random = 1, .err = err};
    c.expected = NNS_NEW(m->scratch, nns_tensor, c.info->output_count, err);
    NNS_NEED(c.expected, err);
    nns_named_tensor *made_up = NULL;
    if (!m->sample)
        NNS_TRY(nns_model_make_inputs(original, NULL, 0, &made_up, err));
    nns_status status = m->sample ? compare(&c, m->sample->inputs, m->sample->input_count)
                                  : compare(&c, made_up, c.info->input_count);
    for (int which = 0; which < NNS_MEASURED_COUNT; which++)
        nns_state_free(c.states[which]);
    for (size_t i = 0; i < c.info->output_count; i++)
        nns_free(c.expected[i].data);
    nns_free(made_up);
    return status;
}
