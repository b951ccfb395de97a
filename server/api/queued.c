/* The routes that wait in a model's queue and run on a worker. */
#include "api/call.h"
#include "service/sequence_turn.h"
#include "util/fail.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct queued_route {
    operation_function *function;
    const option *query; /* NULL ignores the query */
    bool reads_body;
    bool runs_model;
    bool advances_state;
    const char *third_content_type;
} queued_route;

typedef struct queued_call {
    task task;
    call call;
    queued_route route;
    report_options report;
    operation operation;
    request_stats requests;
    sequence_turn turn;
    nns_status status;
    nns_error err;
} queued_call;

/* On the worker if it gets so far, so that the sequence's next request need not wait for the loop.
 */
static void end_work(queued_call *self)
{
    sequence_turn_leave(&self->turn);
    operation_end(&self->operation);
}

static void free_queued(queued_call *self)
{
    end_work(self);
    if (self->route.query)
        options_free(self->route.query, &self->report);
    nns_model_release(self->operation.model);
    served_release(self->call.served);
    free(self);
}

static bool run_queued(task *running, nns_worker *worker)
{
    queued_call *self = CONTAINER_OF(running, queued_call, task);
    if (sequence_turn_must_wait(&self->turn, &self->operation, &self->status, &self->err))
        return false;
    if (self->status == NNS_OK)
        self->status =
            sequence_turn_run(&self->turn, self->route.function, self->route.advances_state,
                              &self->operation, worker, &self->err);
    if (self->status == NNS_NO_MEMORY)
        self->status = operation_judge_failure(&self->operation, &self->err);
    end_work(self);
    return true;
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
        .run_items = work->batch_size,
    };
    traffic_add_inference(self->call.traffic, &record);
}

static void finish_queued(task *finished)
{
    queued_call *self = CONTAINER_OF(finished, queued_call, task);
    nns_status status = finished->expired ? NNS_CANCELLED : self->status;
    if (self->call.traffic)
        count_traffic(self, status == NNS_OK);

    if (status == NNS_OK)
        send_result(self);
    else if (status == NNS_CANCELLED && finished->abandoned && *finished->abandoned)
        call_fail(&self->call, HTTP_CLIENT_GONE, "the client has gone");
    else if (status == NNS_CANCELLED)
        call_fail(&self->call, HTTP_TIMEOUT,
                  "the deadline of %g s (timeout-seconds) passed while the request %s",
                  (double)self->call.api->settings->timeout_ns / 1e9,
                  finished->expired ? "waited" : "ran");
    else
        call_fail_with(&self->call, &self->err);
    free_queued(self);
}

static nns_status set_query_parameter(void *context, const char *key, const char *value,
                                      nns_error *err)
{
    queued_call *self = context;
    const option *rows = self->route.query;
    const option *row = option_find(rows, key, strlen(key));
    if (row && option_set(row, &self->report, value, err) != NNS_OK)
        return nns_fail_within(err, "%s", row->name);
    if (row || *key == '\0')
        return NNS_OK;

    buffer names = {0};
    for (row = rows; row->name; row++)
        buffer_printf(&names, "%s%s", row > rows ? ", " : "", row->name);
    nns_fail(err, NNS_BAD_INPUT, "expected query parameters among %s, got \"%.40s\"",
             buffer_text(&names), key);
    buffer_free(&names);
    return NNS_BAD_INPUT;
}

static nns_status read_query(queued_call *self)
{
    if (!self->route.query)
        return NNS_OK;
    if (options_init(self->route.query, &self->report, &self->err) != NNS_OK)
        return self->err.status;
    return http_request_query(self->call.request, set_query_parameter, self, &self->err);
}

static void enqueue(const call *routed, queued_route route)
{
    served_model *served = routed->served;
    http_request *request = routed->request;
    if (!served->model || (route.runs_model && !served->ready)) {
        call_fail_not_ready(routed);
        return;
    }
    queued_call *self = calloc(1, sizeof *self);
    if (!self) {
        call_fail(routed, HTTP_UNAVAILABLE, "out of memory");
        return;
    }
    self->task = (task){.run = run_queued, .done = finish_queued};
    self->task.deadline_ns = request->deadline_ns;
    self->call = *routed;
    served_retain(served);
    self->route = route;
    self->operation = (operation){
        .engine = routed->api->engine,
        .model = nns_model_retain(served->model),
        .model_name = served->name,
        .model_version = served->version,
        .body = route.reads_body ? &request->body : NULL,
        .body_json_size = http_request_header(request, INFER_JSON_SIZE_HEADER),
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
    /* One with state is never abandoned: its sequence's later requests would miss a step. */
    if (!route.reads_body || !sequence_turn_arrive(&self->turn, routes->sequences, served,
                                                   &self->task, routes->settings->max_queue))
        self->task.abandoned = self->operation.abandoned = &request->abandoned;

    if (read_query(self) != NNS_OK)
        call_fail_with(routed, &self->err);
    else if (scheduler_submit(routed->api->scheduler, &served->queue, &self->task))
        return;
    else
        call_fail(routed, HTTP_UNAVAILABLE, "the queue is full (max-queue is %d); try again",
                  routed->api->settings->max_queue);
    free_queued(self);
}

void handle_infer(const call *self)
{
    enqueue(self, (queued_route){.function = operation_infer,
                                 .reads_body = true,
                                 .runs_model = true,
                                 .advances_state = true});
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
