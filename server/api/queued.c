/* The routes that run on a worker: the loop's part, which queues a call and sends its answer. */
#include "api/admission.h"
#include "api/queued_work.h"

#include <stdio.h>
#include <stdlib.h>

static void free_queued(queued_call *self)
{
    queued_end_work(self);
    options_free(self->route.query, &self->report);
    signature_release(self->operation.signature);
    nns_model_release(self->operation.model);
    served_release(self->call.served);
    free(self);
}

static void send_result(const queued_call *self)
{
    if (self->operation.out_json_size > 0) {
        char json_size[24];
        snprintf(json_size, sizeof json_size, "%zu", self->operation.out_json_size);
        call_reply(&self->call, "application/octet-stream",
                   (http_header){INFER_JSON_SIZE_HEADER, json_size});
        return;
    }
    const char *text = "text/plain; charset=utf-8";
    const char *const content_types[] = {CONTENT_JSON, text, self->route.third_content_type, text};
    call_reply(&self->call, content_types[self->report.format], (http_header){0});
}

static void count_traffic(const queued_call *self, bool answered)
{
    const operation *work = &self->operation;
    inference_record record = {
        .answered = answered,
        .times = {{self->task.waited_ns, work->decode_ns, work->compute_ns, work->encode_ns}},
        .items = work->batch_size,
        .run_items = self->run_items,
    };
    traffic_add_inference(self->call.traffic, &record);
}

static void finish_queued(task *finished)
{
    queued_call *self = queued_call_of(finished);
    nns_status status = finished->outcome == TASK_RAN ? self->status : NNS_CANCELLED;
    if (self->call.traffic)
        count_traffic(self, status == NNS_OK);

    if (status == NNS_OK)
        send_result(self);
    else if (status == NNS_CANCELLED && finished->abandoned && *finished->abandoned)
        call_fail(&self->call, HTTP_CLIENT_GONE, "the client has gone");
    else if (finished->outcome == TASK_SHED)
        call_fail(&self->call, HTTP_UNAVAILABLE,
                  "the queue is full, and overload has cut it short; try again");
    else if (finished->outcome == TASK_WAITED_TOO_LONG)
        call_fail(&self->call, HTTP_UNAVAILABLE,
                  "the request waited longer than its timeout of %.0f microseconds; try again",
                  (double)finished->terms.longest_wait_ns / 1000);
    else if (status == NNS_CANCELLED)
        call_fail(&self->call, HTTP_TIMEOUT,
                  "the deadline of %g s (timeout-seconds) passed while the request %s",
                  (double)self->call.api->settings->timeout_ns / 1e9,
                  finished->outcome == TASK_RAN ? "ran" : "waited");
    else
        call_fail_with(&self->call, &self->err);
    free_queued(self);
}

static void enqueue(const call *routed, queued_route route)
{
    served_model *served = routed->served;
    http_request *request = routed->request;
    if (!served->model || (route.runs_model && !served->ready && !served->is_leaving)) {
        call_fail_not_ready(routed);
        return;
    }
    queued_call *self = calloc(1, sizeof *self);
    if (!self) {
        call_fail(routed, HTTP_UNAVAILABLE, "out of memory");
        return;
    }
    self->task = (task){
        .prepare = queued_decode,
        .can_share_run = queued_can_share_run,
        .run = queued_run,
        .done = finish_queued,
        .deadline_ns = request->deadline_ns,
        .terms = admission_terms(routed, request->body.capacity),
    };
    self->call = *routed;
    served_retain(served);
    self->route = route;
    self->operation = (operation){
        .engine = routed->api->engine,
        .model = nns_model_retain(served->model),
        .signature = signature_retain(served->config.signature),
        .model_name = served->name,
        .model_version = served->version,
        .body = route.reads_body ? &request->body : NULL,
        .body_kind = {http_request_header(request, INFER_JSON_SIZE_HEADER),
                      http_request_header(request, "Content-Type"), route.is_predict},
        .report = &self->report,
        .deadline_ns = request->deadline_ns,
        .live = routed->traffic != NULL,
        .out = &request->reply,
    };

    if (route.function == operation_live_profile) {
        self->requests = recent_requests_stats(&served->traffic.recent);
        self->operation.requests = &self->requests;
    }

    const api *routes = routed->api;
    self->turn.names_version = routed->names_version;
    bool may_be_in_sequence =
        route.reads_body && sequence_turn_arrive(&self->turn, routes->sequences, served,
                                                 &self->task, (int)self->task.terms.max_waiting);
    if (may_be_in_sequence)
        self->task.terms.max_batch = 0;
    if (!may_be_in_sequence || !route.advances_state)
        queued_allow_abandoning(self);

    if (query_read(request, route.query, route.query_rule, &self->report, &self->err) == NNS_OK &&
        scheduler_submit(routes->scheduler, &served->queue, &self->task, &self->err) == NNS_OK)
        return;
    call_fail_with(routed, &self->err);
    free_queued(self);
}

static void enqueue_inference(const call *self, bool is_predict)
{
    enqueue(self, (queued_route){.function = operation_infer,
                                 .query = infer_options,
                                 .query_rule = QUERY_LENIENT,
                                 .is_predict = is_predict,
                                 .reads_body = true,
                                 .runs_model = true,
                                 .advances_state = true});
}

void handle_infer(const call *self)
{
    enqueue_inference(self, false);
}

void handle_predict(const call *self)
{
    enqueue_inference(self, true);
}

void handle_summary(const call *self)
{
    enqueue(self, (queued_route){.function = operation_summary,
                                 .query = summary_options,
                                 .reads_body = call_is_post(self),
                                 .runs_model = call_is_post(self),
                                 .third_content_type = "text/csv; charset=utf-8"});
}

void handle_profile(const call *self)
{
    bool is_post = call_is_post(self);
    enqueue(self, (queued_route){.function = is_post ? operation_profile : operation_live_profile,
                                 .query = is_post ? profile_options : live_profile_options,
                                 .reads_body = is_post && self->request->body.size > 0,
                                 .runs_model = true,
                                 .third_content_type = CONTENT_JSON});
}
