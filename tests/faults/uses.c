#include "faults/uses.h"

#include "faults/injector.h"
#include "report/writers.h"
#include "service/operation.h"
#include "util/fail.h"

#include <inttypes.h>
#include <string.h>

static operation begin(const subject *on, const buffer *body, const report_options *report,
                       buffer *out)
{
    return (operation){.engine = on->engine,
                       .model = on->model,
                       .model_name = "subject",
                       .model_version = "1",
                       .body = body,
                       .report = report,
                       .live = true,
                       .out = out};
}

static nns_status infer_one(subject *on, const buffer *body, nns_state **state, buffer *out,
                            nns_error *err)
{
    report_options report = {0};
    operation work = begin(on, body, &report, out);
    nns_status status = operation_read_input(&work, err);
    work.input.state = *state;
    work.input.keep_state = true;
    if (status == NNS_OK)
        status = operation_infer(&work, on->worker, err);
    nns_state *before = *state;
    *state = work.next_state;
    work.next_state = before;
    operation_end(&work);
    return status;
}

static nns_status infer(subject *on, buffer *out, nns_error *err)
{
    nns_state *state = NULL;
    nns_status status = NNS_OK;
    for (size_t i = 0; i < on->request_count && status == NNS_OK; i++)
        status = infer_one(on, &on->requests[i], &state, out, err);
    nns_state_free(state);
    return status;
}

static nns_status summarize(subject *on, const buffer *body, report_options report, buffer *out,
                            nns_error *err)
{
    operation work = begin(on, body, &report, out);
    nns_status status = operation_summary(&work, on->worker, err);
    operation_end(&work);
    return status;
}

static nns_status summary(subject *on, buffer *out, nns_error *err)
{
    return summarize(on, NULL, (report_options){.format = REPORT_TEXT, .depth = 3}, out, err);
}

static nns_status summary_as_csv(subject *on, buffer *out, nns_error *err)
{
    return summarize(on, NULL, (report_options){.format = REPORT_CSV}, out, err);
}

static nns_status value_ranges(subject *on, buffer *out, nns_error *err)
{
    return summarize(on, on->requests, (report_options){.format = REPORT_JSON}, out, err);
}

static nns_status value_ranges_as_text(subject *on, buffer *out, nns_error *err)
{
    return summarize(on, on->requests, (report_options){.format = REPORT_WIDE}, out, err);
}

static nns_status made_up_inputs(subject *on, buffer *out, nns_error *err)
{
    nns_named_tensor *inputs;
    TRY(nns_model_make_inputs(on->model, NULL, 0, &inputs, err));
    for (size_t i = 0; i < nns_model_describe(on->model)->input_count; i++)
        buffer_puts(out, nns_shape_format(&inputs[i].tensor.shape).text);
    nns_free(inputs);
    return buffer_check(out, err);
}

/* All but the times. */
static void describe_profile(const nns_profile *profile, buffer *out)
{
    buffer_printf(out, "%" PRId64 " %zu %zu %zu\n", profile->peak_bytes, profile->by_kernel_count,
                  profile->by_module_count, profile->layers_without_kernel_count);
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const nns_kernel_profile *kernel = &profile->kernels[i];
        buffer_printf(out, "%s %s %zu %" PRIu64 " %" PRId64 "\n", kernel->name,
                      kernel->implementation, kernel->layer_count, kernel->calls, kernel->macs);
    }
}

static nns_status make_profile(subject *on, nns_profile **made, nns_error *err)
{
    report_options report = {0};
    operation work = begin(on, on->requests, &report, NULL);
    nns_status status = operation_read_input(&work, err);
    if (status == NNS_OK)
        status = nns_model_profile(on->model, on->worker, &work.input, 1, 0, made, err);
    operation_end(&work);
    return status;
}

static nns_status profile(subject *on, buffer *out, nns_error *err)
{
    nns_profile *made;
    TRY(make_profile(on, &made, err));
    describe_profile(made, out);
    nns_profile_free(made);
    return buffer_check(out, err);
}

static nns_status profile_forms(subject *on, buffer *out, nns_error *err)
{
    if (!on->profile)
        TRY(make_profile(on, &on->profile, err));
    profile_write_json(out, "subject", on->profile, NULL);
    profile_write_text(out, "subject", on->profile, NULL, 80);
    profile_write_trace(out, "subject", on->profile);
    return buffer_check(out, err);
}

/* Which runs are timed depends on the clock, so only its success is compared. */
static nns_status live_figures(subject *on, buffer *out, nns_error *err)
{
    (void)out;
    buffer answers = {0};
    fault_pause();
    nns_status status = infer(on, &answers, err);
    buffer_free(&answers);
    fault_resume();
    TRY(status);

    nns_profile *live;
    TRY(nns_model_live_profile(on->model, &live, err));
    nns_profile_free(live);
    nns_kernel_counter *counters;
    size_t count;
    TRY(nns_model_kernel_counters(on->model, true, &counters, &count, err));
    nns_free(counters);
    return NNS_OK;
}

static nns_status requantize(subject *on, buffer *out, nns_error *err)
{
    if (strcmp(nns_model_describe(on->model)->format, "tflite") != 0)
        return NNS_OK;
    nns_requantized *result;
    TRY(nns_model_requantize(on->model, on->worker, NULL, &result, err));
    for (size_t i = 0; i < result->obstacle_count; i++)
        buffer_puts(out, result->obstacles[i]);
    buffer_puts(out, result->unmeasured ? result->unmeasured : "");
    for (size_t i = 0; i < result->output_count; i++)
        buffer_printf(out, "%a %a\n", result->outputs[i].error_after.mean,
                      result->outputs[i].clipping.mean);
    buffer_append(out, result->file, result->file_size);
    /* The file is still made if there is no memory for measuring it, and the report says so. */
    nns_status status = result->unmeasured && strstr(result->unmeasured, "memory")
                            ? nns_fail(err, NNS_NO_MEMORY, "%s", result->unmeasured)
                            : buffer_check(out, err);
    nns_requantized_free(result);
    return status;
}

const use uses[] = {
    {"infer", infer},
    {"summary", summary},
    {"summary as CSV", summary_as_csv},
    {"value ranges", value_ranges},
    {"value ranges as text", value_ranges_as_text},
    {"made-up inputs", made_up_inputs},
    {"profile", profile},
    {"profile forms", profile_forms},
    {"live figures", live_figures},
    {"requantize", requantize},
    {0},
};
