/* Requantizes a model. What comes out must load, and have the ends that the report says. */
#include "fuzz/targets/model.h"

#include "runtime/model.h"

static void check_ends(const nns_requantized_end *ends, size_t count, const nns_tensor_info *loaded,
                       size_t loaded_count)
{
    FUZZ_REQUIRE(count == loaded_count, "%zu ends are reported, but the file has %zu", count,
                 loaded_count);
    for (size_t i = 0; i < count; i++)
        FUZZ_REQUIRE(ends[i].after.dtype == loaded[i].dtype, "end %zu is reported as %s, but is %s",
                     i, nns_dtype_name(ends[i].after.dtype), nns_dtype_name(loaded[i].dtype));
}

static void check_file(nns_engine *engine, const nns_requantized *report)
{
    nns_error err = {0};
    nns_model *model;
    nns_status status =
        nns_model_load_bytes(engine, "the result", report->file, report->file_size, &model, &err);
    if (nns_is_memory_failure(status))
        return;
    FUZZ_REQUIRE(status == NNS_OK, "%s", err.message);
    const nns_model_info *info = nns_model_describe(model);
    check_ends(report->inputs, report->input_count, info->inputs, info->input_count);
    check_ends(report->outputs, report->output_count, info->outputs, info->output_count);
    nns_model_release(model);
}

static void requantize(const fuzz_trial *trial)
{
    /* A model that lacks operators is converted too, and is the only one not to be run. */
    if (!trial->request && !nns_model_describe(trial->model)->unsupported_count)
        return;
    const nns_request *sample = trial->report % 8 ? trial->request : NULL;
    nns_error err = {0};
    nns_requantized *report;
    if (!fuzz_succeeded(nns_model_requantize(trial->model, trial->worker, sample, &report, &err),
                        &err))
        return;
    FUZZ_REQUIRE(!report->file != !report->obstacle_count, "expected a file or obstacles");
    if (report->file)
        check_file(trial->model->engine, report);
    nns_requantized_free(report);
}

static void load_and_requantize(fuzz_bytes input)
{
    fuzz_with_model(input, requantize);
}

const fuzz_target fuzz_requantize = {"requantize", FUZZ_MODEL, load_and_requantize};
