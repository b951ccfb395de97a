#include "service/operation.h"

#include "codec/classes.h"
#include "codec/file_input.h"
#include "codec/shape_advice.h"
#include "codec/tensor_names.h"
#include "report/writers.h"
#include "service/tensor_bytes.h"
#include "util/fail.h"

#include <stdio.h>
#include <string.h>

/* A served profile holds a worker, so it stops early after this long. */
#define LONGEST_SERVED_PROFILE_NS (10 * NS_PER_SECOND)

#define LONGEST_TIMEOUT_US 1e12 /* past every deadline */

#define USUAL_TEXT_WIDTH 120

bool operation_is_overdue(const operation *self)
{
    return nns_now_ns() >= self->deadline_ns || (self->abandoned && *self->abandoned);
}

static bool should_stop(void *context)
{
    return operation_is_overdue(context);
}

static nns_status apply_infer_options(operation *self, nns_error *err)
{
    infer_request *decoded = &self->decoded;
    const signature *known = self->signature;
    if (self->report->output && decoded->output_count > 0)
        return nns_fail(err, NNS_BAD_INPUT, "expected output=NAME or \"outputs\", got both");
    if (self->report->output) {
        TRY(infer_request_make_outputs(decoded, 1, err));
        decoded->outputs[0] = self->report->output;
    }
    if (self->report->top == 0)
        return NNS_OK;
    return classes_ask_for_top(decoded, (size_t)self->report->top,
                               known ? &known->shown : nns_model_describe(self->model),
                               known ? &known->labels : NULL, err);
}

nns_status operation_read_input(operation *self, nns_error *err)
{
    nns_request *request = &self->input;
    if (request->inputs)
        return NNS_OK;
    *request = (nns_request){.cancelled = self->deadline_ns ? should_stop : NULL, .context = self};
    const nns_model_info *model = nns_model_describe(self->model);
    const shape_list *shapes = &self->report->shapes;
    TRY(nns_model_check_runnable(self->model, err));

    if (!self->body) {
        TRY(nns_model_make_inputs(self->model, shapes->items, shapes->count, &self->made_up, err));
        request->inputs = self->made_up;
        request->input_count = model->input_count;
        return NNS_OK;
    }
    if (shapes->count > 0)
        return nns_fail(err, NNS_BAD_INPUT, "expected a request body or a shape, got both");

    infer_request *decoded = &self->decoded;
    uint64_t start_ns = nns_now_ns();
    if (body_decode(decoded, self->engine, model, self->body, self->body_kind, err) != NNS_OK)
        return self->body_name ? nns_fail_within(err, "%s", self->body_name) : err->status;
    TRY(apply_infer_options(self, err));
    TRY(signature_adapt_request(self->signature, decoded, err));
    self->decode_ns = nns_now_ns() - start_ns;
    request->inputs = decoded->inputs;
    request->input_count = decoded->input_count;
    request->outputs = decoded->outputs;
    request->output_count = decoded->output_count;
    request->dequantize = decoded->output_is_dequantized;
    return NNS_OK;
}

uint64_t operation_longest_wait_ns(const operation *self)
{
    const json_t *parameters = json_object_get(self->decoded.envelope.root, "parameters");
    double microseconds = json_number_value(json_object_get(parameters, "timeout"));
    return microseconds > 0 && microseconds < LONGEST_TIMEOUT_US ? (uint64_t)(microseconds * 1000)
                                                                 : 0;
}

static bool advise_on(const operation *self, const char *name, const nns_shape *shape,
                      nns_error *err)
{
    const nns_model_info *model = nns_model_describe(self->model);
    const nns_tensor_info *declared = tensor_named(model->inputs, model->input_count, name);
    if (!declared || declared->is_file)
        return false;
    size_t used = strlen(err->message);
    return snprintf(err->message + used, sizeof err->message - used, "%s",
                    shape_advise(name, shape, &declared->shape).text) > 0;
}

/* Here and not where shapes are checked, since a Paddle model only fails in one of its layers. */
void operation_advise(const operation *self, nns_error *err)
{
    const shape_list *shapes = &self->report->shapes;
    const nns_named_tensor *inputs = self->input.inputs;
    bool is_done = err->status != NNS_BAD_INPUT;
    for (size_t i = 0; !is_done && i < shapes->count; i++)
        is_done = advise_on(self, shapes->items[i].name, &shapes->items[i].shape, err);
    for (size_t i = 0; !is_done && i < self->input.input_count; i++)
        is_done = advise_on(self, inputs[i].name, &inputs[i].tensor.shape, err);
}

void operation_end(operation *self)
{
    infer_request_free(&self->decoded);
    nns_free(self->made_up);
    nns_state_free(self->next_state);
    self->decoded = (infer_request){0};
    self->made_up = NULL;
    self->next_state = NULL;
}

static int64_t batch_size_of(const operation *self)
{
    const nns_request *request = &self->input;
    if (model_takes_files(nns_model_describe(self->model)))
        return 1;
    const nns_shape *first = request->input_count > 0 ? &request->inputs[0].tensor.shape : NULL;
    return first && first->rank > 0 ? first->dims[0] : 1;
}

/* The budget judges each allocation alone, but a retry cannot help if the request's own fill it. */
static nns_status refuse_memory(const operation *self, const char *action, size_t more_bytes,
                                nns_error *err)
{
    size_t needed = nns_model_memory_bytes(self->model) + (self->body ? self->body->capacity : 0) +
                    self->decoded.allocated_bytes + more_bytes;
    size_t budget = nns_engine_settings(self->engine).max_memory_bytes;
    if (needed <= budget)
        return err->status;
    return nns_fail(err, NNS_TOO_LARGE, "%s needs at least %zu bytes, but the memory budget is %zu",
                    action, needed, budget);
}

nns_status operation_judge_failure(const operation *self, nns_error *err)
{
    if (err->refused_bytes == 0)
        return err->status;
    return refuse_memory(self, "the request, with its body and inputs,", err->refused_bytes, err);
}

static nns_status refuse_answer(const operation *self, const nns_result *result, nns_error *err)
{
    size_t needed = self->out->capacity + self->out->refused_bytes;
    for (size_t i = 0; i < result->output_count; i++)
        needed += tensor_bytes(&result->outputs[i].tensor);
    return refuse_memory(self, "writing the answer", needed, err);
}

nns_status operation_answer(operation *self, const nns_result *result, nns_error *err)
{
    uint64_t start_ns = nns_now_ns();
    infer_response response = {
        .model_name = self->model_name,
        .model_version = self->model_version,
        .request = &self->decoded,
        .result = *result,
    };
    self->batch_size = batch_size_of(self);
    if (signature_encode_response(self->signature, &response, self->out, &self->out_json_size,
                                  err) != NNS_OK)
        return refuse_answer(self, result, err);
    self->encode_ns = nns_now_ns() - start_ns;
    return NNS_OK;
}

nns_status operation_infer(operation *self, nns_worker *worker, nns_error *err)
{
    TRY(operation_read_input(self, err));
    self->input.live = self->live;
    nns_result result;
    uint64_t start_ns = nns_now_ns();
    TRY(nns_model_run(self->model, worker, &self->input, &result, err));
    self->compute_ns = nns_now_ns() - start_ns;
    self->next_state = result.next_state;
    return operation_answer(self, &result, err);
}

static size_t text_width_of(const report_options *report)
{
    if (report->format == REPORT_WIDE)
        return 0;
    return report->width > 0 ? (size_t)report->width : USUAL_TEXT_WIDTH;
}

/* Frees `summary`. */
static nns_status write_summary(operation *self, nns_summary *summary, nns_error *err)
{
    int depth = self->report->depth;
    if (depth != SUMMARY_ALL_LEVELS && nns_summary_group(summary, err) != NNS_OK) {
        nns_summary_free(summary);
        return err->status;
    }
    if (self->report->format == REPORT_JSON)
        summary_write_json(self->out, self->model_name, summary, depth);
    else if (self->report->format == REPORT_TEXT)
        summary_write_fitted(self->out, self->model_name, summary, depth,
                             text_width_of(self->report));
    else if (self->report->format == REPORT_WIDE)
        summary_write_text(self->out, self->model_name, summary, depth);
    else
        summary_write_csv(self->out, summary, depth);
    nns_summary_free(summary);
    return buffer_check(self->out, err);
}

nns_status operation_summary(operation *self, nns_worker *worker, nns_error *err)
{
    nns_summary *summary;
    if (!self->body) {
        const shape_list *shapes = &self->report->shapes;
        TRY(nns_model_summarize(self->model, shapes->items, shapes->count, &summary, err));
        return write_summary(self, summary, err);
    }
    TRY(operation_read_input(self, err));
    TRY(nns_model_summarize_run(self->model, worker, &self->input, &summary, err));
    return write_summary(self, summary, err);
}

/* Frees `profile`. */
static nns_status write_profile(operation *self, nns_profile *profile, nns_error *err)
{
    if (self->report->format == REPORT_JSON)
        profile_write_json(self->out, self->model_name, profile, self->requests);
    else if (self->report->format == REPORT_TRACE)
        profile_write_trace(self->out, self->model_name, profile);
    else
        profile_write_text(self->out, self->model_name, profile, self->requests,
                           text_width_of(self->report));
    nns_profile_free(profile);
    return buffer_check(self->out, err);
}

/* Half of the time that is left, so that fewer runs still make an answer before the deadline. */
static uint64_t profile_time_limit(const operation *self)
{
    if (self->deadline_ns == 0)
        return 0;
    uint64_t now_ns = nns_now_ns();
    uint64_t limit_ns = self->deadline_ns > now_ns ? (self->deadline_ns - now_ns) / 2 + 1 : 1;
    return limit_ns < LONGEST_SERVED_PROFILE_NS ? limit_ns : LONGEST_SERVED_PROFILE_NS;
}

nns_status operation_profile(operation *self, nns_worker *worker, nns_error *err)
{
    nns_profile *profile;
    TRY(operation_read_input(self, err));
    TRY(nns_model_profile(self->model, worker, &self->input, self->report->runs,
                          profile_time_limit(self), &profile, err));
    return write_profile(self, profile, err);
}

nns_status operation_live_profile(operation *self, nns_worker *worker, nns_error *err)
{
    (void)worker;
    nns_profile *profile;
    TRY(nns_model_live_profile(self->model, &profile, err));
    return write_profile(self, profile, err);
}
