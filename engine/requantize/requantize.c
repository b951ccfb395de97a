/* Converts a loaded model's file, checks the result, and reports on both. */
#include "report/report.h"
#include "requantize/draft.h"
#include "requantize/measure.h"

#include <string.h>

typedef struct job {
    nns_model *model;
    nns_requantized *report;
    nns_region *region; /* the report's */
    nns_tflite_model file;
    nns_draft draft;
    nns_measurement measurement;
    nns_error *err;
} job;

static nns_status read_file(job *j)
{
    nns_model *model = j->model;
    if (strcmp(model->info.format, "tflite") != 0)
        return nns_fail(j->err, NNS_UNSUPPORTED, "only TFLite models can be requantized, not %s",
                        model->info.format);
    uint8_t *bytes;
    size_t size;
    pthread_mutex_lock(&model->files_lock);
    nns_status status = nns_files_read_whole(model->files, model->program_file, j->region->budget,
                                             &bytes, &size, j->err);
    pthread_mutex_unlock(&model->files_lock);
    NNS_TRY(status);
    NNS_TRY(nns_region_adopt(j->region, bytes, j->err));
    return nns_tflite_parse(bytes, size, j->region, &j->file, j->err);
}

/* Leaves `bytes` alone if there are obstacles. */
static nns_status convert(nns_draft *draft, const uint8_t **bytes, size_t *size)
{
    NNS_TRY(nns_draft_begin(draft));
    NNS_TRY(nns_draft_choose_scales(draft));
    NNS_TRY(nns_draft_find_obstacles(draft));
    if (draft->obstacles.count)
        return NNS_OK;
    if (!draft->counts.activations)
        return nns_fail(draft->err, NNS_UNSUPPORTED,
                        "there is nothing to convert: the model has no int8 activations");
    NNS_TRY(nns_draft_rewrite(draft));
    return nns_draft_write(draft, bytes, size);
}

static nns_status list_operators(job *j, const nns_draft *draft)
{
    NNS_LIST(nns_treated_operators) list = {0};
    for (int treatment = 0; treatment < NNS_TREATMENT_COUNT; treatment++) {
        for (int builtin = 0; builtin < NNS_TFLITE_BUILTIN_COUNT; builtin++) {
            nns_treated_operators row = {nns_tflite_builtin_name((nns_tflite_builtin)builtin),
                                         (nns_treatment)treatment,
                                         draft->treated[builtin][treatment]};
            if (row.count)
                NNS_TRY(NNS_APPEND(j->region, &list, j->err, row));
        }
    }
    j->report->operators = list.items;
    j->report->operator_count = list.count;
    return NNS_OK;
}

/* As for the loader, a tensor that the file lists twice is one end. */
static nns_requantized_end *describe_ends(job *j, const nns_draft_subgraph *entry,
                                          nns_tflite_indices indices, size_t *count)
{
    bool *is_listed = NNS_NEW(j->measurement.scratch, bool, entry->tensors.count, j->err);
    nns_requantized_end *ends =
        is_listed ? NNS_NEW(j->region, nns_requantized_end, indices.count, j->err) : NULL;
    for (size_t i = 0; ends && i < indices.count; i++) {
        if (is_listed[indices.items[i]])
            continue;
        is_listed[indices.items[i]] = true;
        const nns_draft_tensor *tensor = &entry->tensors.items[indices.items[i]];
        nns_requantized_end *end = &ends[(*count)++];
        end->before = end->after = tensor->origin->info;
        if (tensor->dtype) {
            end->after.dtype = tensor->dtype;
            end->after.quantization = tensor->quantization.count ? &tensor->quantization : NULL;
        }
    }
    return ends;
}

static nns_status describe(job *j, const nns_draft *draft)
{
    nns_requantized *report = j->report;
    const nns_draft_subgraph *entry = draft->subgraphs;
    report->changed = draft->counts;
    report->inputs = describe_ends(j, entry, entry->file->inputs, &report->input_count);
    NNS_NEED(report->inputs, j->err);
    report->outputs = j->measurement.outputs =
        describe_ends(j, entry, entry->file->outputs, &report->output_count);
    NNS_NEED(report->outputs, j->err);
    return list_operators(j, draft);
}

/* The same conversion, to FP32. */
static nns_status load_in_float(job *j, const nns_draft *limits, nns_model **model)
{
    nns_region region = {.budget = j->region->budget};
    nns_draft draft = {&j->file, NNS_FP32, &region, j->err, .limits = limits};
    const uint8_t *bytes = NULL;
    size_t size = 0;
    nns_status status = convert(&draft, &bytes, &size);
    if (status == NNS_OK && draft.obstacles.count)
        status = nns_fail(j->err, NNS_UNSUPPORTED, "%s", draft.obstacles.items[0]);
    if (status == NNS_OK)
        status =
            nns_model_load_bytes(j->model->engine, "its float form", bytes, size, model, j->err);
    nns_region_free(&region);
    return status;
}

static nns_status run_all(job *j)
{
    nns_measurement *m = &j->measurement;
    NNS_TRY(nns_model_check_runnable(j->model, j->err));
    NNS_TRY(load_in_float(j, &j->draft, &m->models[NNS_MEASURED_CLAMPED]));
    NNS_TRY(load_in_float(j, NULL, &m->models[NNS_MEASURED_UNCLAMPED]));
    for (int which = 0; which < NNS_MEASURED_COUNT; which++)
        if (nns_model_describe(m->models[which])->output_count != j->report->output_count)
            return nns_fail(j->err, NNS_CHANGED, "the file has changed since loading");
    return nns_measure(m, j->err);
}

/* A model that we cannot run may still serve another runtime; a result that fails alone may not. */
static nns_status check_and_measure(job *j)
{
    nns_measurement *m = &j->measurement;
    nns_requantized *report = j->report;
    if (nns_model_load_bytes(j->model->engine, "the result", report->file, report->file_size,
                             &m->models[NNS_MEASURED_AFTER], j->err) != NNS_OK)
        return nns_failure(j->err->status);
    nns_status status = run_all(j);
    report->samples = m->samples;
    if (status == NNS_OK)
        return NNS_OK;
    if (m->failed_model == NNS_MEASURED_AFTER && status == NNS_BAD_INPUT)
        return nns_fail_within(j->err, "the result does not run");
    if ((m->sample && status == NNS_BAD_INPUT) || status == NNS_CHANGED)
        return status;
    report->unmeasured = nns_region_string(j->region, j->err->message, j->err);
    NNS_NEED(report->unmeasured, j->err);
    return NNS_OK;
}

static nns_status requantize(job *j)
{
    nns_requantized *report = j->report;
    NNS_TRY(read_file(j));
    j->draft = (nns_draft){&j->file, NNS_INT16, j->region, .err = j->err};
    NNS_TRY(convert(&j->draft, &report->file, &report->file_size));
    report->obstacles = j->draft.obstacles.items;
    report->obstacle_count = j->draft.obstacles.count;
    if (report->obstacle_count)
        return NNS_OK;
    NNS_TRY(describe(j, &j->draft));
    j->measurement.entry = j->file.subgraphs;
    return check_and_measure(j);
}

nns_status nns_model_requantize(nns_model *model, nns_worker *worker, const nns_request *sample,
                                nns_requantized **requantized, nns_error *err)
{
    nns_requantized *report = nns_report_create(model, sizeof *report, err);
    NNS_NEED(report, err);
    nns_region scratch = {.budget = &model->engine->budget};
    job j = {model, report, nns_report_region(report),
             .measurement = {.models[NNS_MEASURED_BEFORE] = nns_model_retain(model),
                             .worker = worker,
                             .sample = sample,
                             .scratch = &scratch,
                             .failed_model = NNS_NONE},
             .err = err};
    nns_status status = requantize(&j);
    for (int which = 0; which < NNS_MEASURED_COUNT; which++)
        nns_model_release(j.measurement.models[which]);
    nns_region_free(&scratch);
    if (status == NNS_OK)
        *requantized = report;
    else
        nns_report_free(report);
    return status;
}

void nns_requantized_free(nns_requantized *requantized)
{
    nns_report_free(requantized);
}
