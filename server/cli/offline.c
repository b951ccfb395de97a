#include "cli/offline.h"

#include "service/model_labels.h"
#include "util/fail.h"
#include "util/whole_file.h"

#include <stdio.h>
#include <string.h>

static const char *request_name(const char *path)
{
    return path && strcmp(path, "-") == 0 ? "standard input" : path;
}

static nns_status read_request(const char *path, buffer *body, nns_error *err)
{
    int failure = whole_file_read(strcmp(path, "-") == 0 ? NULL : path, body);
    TRY(buffer_check(body, err));
    return failure
               ? nns_fail(err, NNS_NOT_FOUND, "cannot read %s: %s", path, strerrordesc_np(failure))
               : NNS_OK;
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
        TRY(model_labels_read_unserved(found, work->model, &work->signature, err));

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
