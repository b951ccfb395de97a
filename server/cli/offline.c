#include "cli/offline.h"

#include "service/model_labels.h"
#include "util/fail.h"

#include <stdio.h>
#include <string.h>

static const char *request_name(const char *path)
{
    return path && strcmp(path, "-") == 0 ? "standard input" : path;
}

static nns_status read_request(const char *path, buffer *body, nns_error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return nns_fail(err, NNS_NOT_FOUND, "cannot read %s: %m", path);
    buffer_append_file(body, file);
    nns_status status = ferror(file) ? nns_fail(err, NNS_NOT_FOUND, "cannot read %s: %m", path)
                                     : buffer_check(body, err);
    if (file != stdin)
        fclose(file);
    return status;
}

typedef struct worker_call {
    operation_function *function;
    operation *operation;
    nns_status status;
    nns_error *err;
} worker_call;

static void call_on_worker(void *context, nns_worker *worker)
{
    worker_call *call = context;
    call->status = call->function(call->operation, worker, call->err);
    if (call->status != NNS_OK)
        operation_advise(call->operation, call->err);
    operation_end(call->operation);
}

/* Of a config.pbtxt, a command takes only the names of the labels' files. */
static nns_status read_own_labels(const finding *found, const nns_model *model, signature **read,
                                  nns_error *err)
{
    model_config none = {0}, listed = {0};
    nns_status status = found->folder ? model_config_read(&listed, found->folder, err) : NNS_OK;
    if (status != NNS_OK)
        model_config_free(&listed);
    if (status != NNS_NO_MEMORY)
        status =
            model_config_fit(&none, found->name, found->version, nns_model_describe(model), err);
    if (status == NNS_OK)
        status = model_labels_read(none.signature, &listed, found, NULL, NULL, err);
    *read = signature_retain(none.signature);
    model_config_free(&none);
    model_config_free(&listed);
    return status;
}

/* Release `read` also after a failure. */
static nns_status read_labels(const finding *found, const nns_model *model, signature **read,
                              nns_error *err)
{
    const nns_model_info *info = nns_model_describe(model);
    nns_status status = read_own_labels(found, model, read, err);
    for (size_t i = 0; status == NNS_OK && i < info->part_count; i++) {
        findings part = {0};
        signature *of_part = NULL;
        status = discover_part(&part, &info->parts[i], err);
        if (status == NNS_OK)
            status = read_labels(part.items, info->parts[i].model, &of_part, err);
        if (status == NNS_OK)
            status = label_sets_inherit(&(*read)->labels, &of_part->labels, err);
        signature_release(of_part);
        findings_free(&part);
    }
    return status;
}

static nns_status load_and_call(offline *self, const finding *found, operation_function *function,
                                nns_error *err)
{
    operation *work = &self->operation;
    uint64_t start_ns = nns_now_ns();
    TRY(nns_model_load(work->engine, found->path, &work->model, err));
    self->load_ns = nns_now_ns() - start_ns;
    work->model_name = found->name;
    work->model_version = found->version;
    if (function == operation_infer)
        TRY(read_labels(found, work->model, &work->signature, err));

    worker_call call = {.function = function, .operation = work, .err = err};
    nns_engine_call(work->engine, call_on_worker, &call);
    return call.status;
}

nns_status offline_run(const invocation *given, nns_engine *engine, operation_function *function,
                       nns_error *err)
{
    buffer body = {.engine = engine}, out = {.engine = engine};
    offline self = {
        .operation = {.engine = engine,
                      .body = given->request ? &body : NULL,
                      .body_name = request_name(given->request),
                      .report = &given->report,
                      .out = &out},
        .given = given,
    };
    findings models = {0};

    nns_status status = discover_argument(&models, given->models[0], err);
    if (status == NNS_OK && given->request)
        status = read_request(given->request, &body, err);
    if (status == NNS_OK) {
        const finding *highest = &models.items[models.count - 1];
        if (load_and_call(&self, highest, function, err) != NNS_OK)
            status = nns_fail_within(err, "%s", highest->path);
    }
    if (status == NNS_OK)
        fwrite(buffer_text(&out), 1, out.size, stdout);

    buffer_free(&body);
    buffer_free(&out);
    signature_release(self.operation.signature);
    nns_model_release(self.operation.model);
    findings_free(&models);
    return status;
}

nns_status run_infer(const invocation *given, nns_engine *engine, nns_error *err)
{
    return offline_run(given, engine, operation_infer, err);
}

nns_status run_summary(const invocation *given, nns_engine *engine, nns_error *err)
{
    return offline_run(given, engine, operation_summary, err);
}

nns_status run_profile(const invocation *given, nns_engine *engine, nns_error *err)
{
    return offline_run(given, engine, operation_profile, err);
}
