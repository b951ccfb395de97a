/* Loads a model, summarizes it, runs it, and makes one of the reports on it. */
#include "fuzz/targets/model.h"

#include "base/worker.h"

#include <string.h>

typedef struct outcome {
    bool ran;
    uint64_t hash; /* of the outputs */
    nns_state *state;
} outcome;

static uint64_t check_and_hash(const nns_tensor *tensor, uint64_t hash)
{
    size_t bytes;
    nns_error err;
    FUZZ_REQUIRE(nns_shape_size(&tensor->shape, tensor->dtype, NULL, &bytes, &err) == NNS_OK,
                 "an output has no valid size: %s", err.message);
    FUZZ_REQUIRE(!bytes || (uintptr_t)tensor->data % nns_dtype_size(tensor->dtype) == 0,
                 "an output is not aligned");
    for (const uint8_t *byte = tensor->data; bytes; bytes--, byte++) {
        FUZZ_REQUIRE(tensor->dtype != NNS_BOOL || *byte <= 1, "a BOOL output holds %d", *byte);
        hash = hash * 1099511628211 + *byte;
    }
    return hash;
}

static outcome run(const fuzz_trial *trial, const nns_request *request)
{
    nns_error err = {0};
    nns_result result;
    if (!fuzz_succeeded(nns_model_run(trial->model, trial->worker, request, &result, &err), &err))
        return (outcome){0};
    outcome made = {true, 0, result.next_state};
    for (size_t i = 0; i < result.output_count; i++)
        made.hash = check_and_hash(&result.outputs[i].tensor, made.hash);
    return made;
}

/* An output that is not all written would show a client what another's request left behind. */
static void require_same_in_used_arena(const fuzz_trial *trial, outcome first)
{
    if (trial->worker->arena.start)
        memset(trial->worker->arena.start, 0x5a, trial->worker->arena.bytes);
    outcome again = run(trial, trial->request);
    FUZZ_REQUIRE(!again.ran || again.hash == first.hash, "the same request got another answer");
}

/* A model with variables runs again, from the state that it left. */
static void run_sequence(const fuzz_trial *trial)
{
    nns_request request = *trial->request;
    request.keep_state = request.live = true;
    outcome first = run(trial, &request);
    request.state = first.state;
    if (first.state)
        nns_state_free(run(trial, &request).state);
    nns_state_free(first.state);
    if (first.ran && trial->report % 8 >= 6)
        require_same_in_used_arena(trial, first);
}

static void summarize_at_trial_sizes(const fuzz_trial *trial)
{
    nns_error err = {0};
    nns_summary *summary;
    if (!fuzz_succeeded(nns_model_summarize(trial->model, NULL, 0, &summary, &err), &err))
        return;
    fuzz_succeeded(nns_summary_group(summary, &err), &err);
    nns_summary_free(summary);
}

static void ask_for_inner_tensor(const fuzz_trial *trial, const nns_summary *summary)
{
    const nns_layer_summary *layer = &summary->layers[trial->report / 8 % summary->layer_count];
    if (!layer->output_count || !layer->outputs[0].name)
        return;
    nns_request request = *trial->request;
    request.outputs = &layer->outputs[0].name;
    request.output_count = 1;
    request.dequantize = &(bool){layer->outputs[0].quantization != NULL};
    run(trial, &request);
}

static void measure_ranges(const fuzz_trial *trial)
{
    nns_error err = {0};
    nns_summary *summary;
    nns_status status =
        nns_model_summarize_run(trial->model, trial->worker, trial->request, &summary, &err);
    if (!fuzz_succeeded(status, &err))
        return;
    if (summary->layer_count)
        ask_for_inner_tensor(trial, summary);
    nns_summary_free(summary);
}

static void read_live_profile(const fuzz_trial *trial)
{
    nns_error err = {0};
    nns_profile *profile;
    if (fuzz_succeeded(nns_model_live_profile(trial->model, &profile, &err), &err))
        nns_profile_free(profile);
    nns_kernel_counter *counters;
    size_t count;
    if (fuzz_succeeded(nns_model_kernel_counters(trial->model, true, &counters, &count, &err),
                       &err))
        nns_free(counters);
}

static void use(const fuzz_trial *trial)
{
    if (trial->request)
        run_sequence(trial);
    /* Most choices make no report, as the reports cost more than the run. */
    if (trial->report % 8 == 1)
        summarize_at_trial_sizes(trial);
    else if (trial->report % 8 == 2 && trial->request)
        measure_ranges(trial);
    else if (trial->report % 8 == 3)
        read_live_profile(trial);
}

/* The engine tells a format from the content, so these differ only in their corpus. */
static void load_and_use(fuzz_bytes input)
{
    fuzz_with_model(input, use);
}

static void compose_and_use(fuzz_bytes input)
{
    fuzz_with_network(input, use);
}

const fuzz_target fuzz_paddle = {"paddle", FUZZ_MODEL, load_and_use};
const fuzz_target fuzz_onnx = {"onnx", FUZZ_MODEL, load_and_use};
const fuzz_target fuzz_tflite = {"tflite", FUZZ_MODEL, load_and_use};
const fuzz_target fuzz_networks = {"networks", FUZZ_MODEL, compose_and_use};
