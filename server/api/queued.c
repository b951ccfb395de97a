/* The routes that wait in a model's queue and run on a worker. */
#include "api/admission.h"
#include "service/merged_run.h"
#include "service/sequence_turn.h"
#include "util/fail.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_UNCHARGED_BODY (16 << 10) /* the budget leaves such buffers out */

typedef struct queued_route {
    operation_function *function;
    const option *query;
    bool is_predict;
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
    int64_t run_items; /* of the run that it stands for in the metrics */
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
    options_free(self->route.query, &self->report);
    signature_release(self->operation.signature);
    nns_model_release(self->operation.model);
    served_release(self->call.served);
    free(self);
}

static queued_call *call_of(const task *queued)
{
    return queued ? CONTAINER_OF(queued, queued_call, task) : NULL;
}

static nns_status read_body(queued_call *self)
{
    operation *work = &self->operation;
    TRY(http_request_inflate(self->call.request, SIZE_MAX, &self->err));
    TRY(operation_read_input(work, &self->err));
    if (work->live)
        TRY(call_check_outputs(&self->call, nns_model_describe(work->model), work->decoded.outputs,
                               work->decoded.output_count, &self->err));
    return NNS_OK;
}

static size_t charged(size_t bytes)
{
    return bytes > LARGEST_UNCHARGED_BODY ? bytes : 0;
}

/* Not for a step of a sequence: its later requests would miss it. */
static void allow_abandoning(queued_call *self)
{
    self->task.abandoned = self->operation.abandoned = &self->call.request->abandoned;
}

static void decode_body(task *queued)
{
    queued_call *self = call_of(queued);
    if (!self->operation.body)
        return;
    self->status = read_body(self);
    if (self->status != NNS_OK)
        return;
    if (self->operation.decoded.sequence.id[0] == '\0')
        allow_abandoning(self);

    task_terms *terms = &queued->terms;
    terms->bytes =
        charged(self->operation.body->capacity + self->operation.decoded.allocated_bytes);
    uint64_t asked_ns = operation_longest_wait_ns(&self->operation);
    if (asked_ns && (asked_ns < terms->longest_wait_ns || !terms->longest_wait_ns))
        terms->longest_wait_ns = asked_ns;
    size_t items = terms->max_batch > 1 ? merged_run_items(&self->operation) : 0;
    queued->items = items < terms->max_batch ? items : 0;
}

static bool can_share_run(const task *queued, const task *other)
{
    return merged_run_can_share(&call_of(queued)->operation, &call_of(other)->operation);
}

static void conclude(queued_call *self)
{
    if (self->status == NNS_NO_MEMORY)
        self->status = operation_judge_failure(&self->operation, &self->err);
    else if (self->status == NNS_BAD_INPUT)
        operation_advise(&self->operation, &self->err);
    end_work(self);
    if (self->status == NNS_OK)
        http_request_compress(self->call.request);
}

static bool run_alone(queued_call *self, nns_worker *worker)
{
    if (sequence_turn_must_wait(&self->turn, &self->operation))
        return false;
    if (sequence_turn_follow(&self->turn, &self->operation))
        self->status = read_body(self);
    if (self->status == NNS_OK)
        self->status =
            sequence_turn_run(&self->turn, self->route.function, self->route.advances_state,
                              &self->operation, worker, &self->err);
    self->run_items = self->operation.batch_size;
    conclude(self);
    return true;
}

static queued_call *next_in_batch(const queued_call *self)
{
    return call_of(self->task.next_in_batch);
}

/* False if the run fails, which may be the fault of any one. */
static bool run_together(queued_call *first, nns_worker *worker)
{
    for (queued_call *member = first; next_in_batch(member); member = next_in_batch(member))
        member->operation.next_in_batch = &next_in_batch(member)->operation;
    merged_run merged;
    bool has_run = merged_run_start(&merged, &first->operation, worker, &first->err) == NNS_OK;
    int64_t uncounted = merged.items;
    for (queued_call *member = first; has_run && member; member = next_in_batch(member)) {
        member->status = merged_run_answer(&merged, &member->operation, &member->err);
        member->run_items = uncounted;
        if (member->status == NNS_OK)
            uncounted = 0;
    }
    merged_run_free(&merged);
    return has_run;
}

static bool run_queued(task *running, nns_worker *worker)
{
    queued_call *first = call_of(running);
    if (!next_in_batch(first))
        return run_alone(first, worker);
    bool has_run = run_together(first, worker);
    for (queued_call *member = first; member; member = next_in_batch(member)) {
        if (has_run)
            conclude(member);
        else
            run_alone(member, worker);
    }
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
        .run_items = self->run_items,
    };
    traffic_add_inference(self->call.traffic, &record);
}

static void finish_queued(task *finished)
{
    queued_call *self = call_of(finished);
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

static nns_status set_query_parameter(void *context, const char *key, const char *value,
                                      nns_error *err)
{
    queued_call *self = context;
    const option *rows = self->route.query;
    const option *row = option_find(rows, key, strlen(key));
    if (row && option_set(row, &self->report, value, err) != NNS_OK)
        return nns_fail_within(err, "%s", row->name);
    /* Gateways and tracers add parameters of their own to inferences. */
    if (row || *key == '\0' || rows == infer_options)
        return NNS_OK;

    nns_nearest nearest = {.mistaken = key};
    options_offer_names(rows, &nearest);
    buffer names = {0};
    for (row = rows; row->name; row++)
        buffer_printf(&names, "%s%s", row > rows ? ", " : "", row->name);
    nns_fail(err, NNS_BAD_INPUT, "expected query parameters among %s, got \"%.40s\"%s",
             buffer_text(&names), key, nearest.hint);
    buffer_free(&names);
    return NNS_BAD_INPUT;
}

static nns_status read_query(queued_call *self)
{
    if (options_init(self->route.query, &self->report, &self->err) != NNS_OK)
        return self->err.status;
    return http_request_query(self->call.request, set_query_parameter, self, &self->err);
}

static task_terms terms_of(const call *routed, size_t body_bytes)
{
    const served_model *served = routed->served;
    return (task_terms){
        .max_waiting = (size_t)max_queue_of(served->name, routed->api->settings, &served->config),
        .bytes = charged(body_bytes),
        .longest_wait_ns = served->config.queue_timeout_ns,
        .max_batch = routed->traffic ? (size_t)served->batching.max_batch : 0,
        .batch_delay_ns = served->batching.delay_ns,
    };
}

void admit_to_queue(const call *self, uint64_t declared_size)
{
    task_terms terms = terms_of(self, declared_size);
    http_request *request = self->request;
    if (scheduler_admit(self->api->scheduler, &self->served->queue, &terms, &request->refusal) !=
        NNS_OK)
        request->refusal_status = HTTP_UNAVAILABLE;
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
        .prepare = decode_body,
        .can_share_run = can_share_run,
        .run = run_queued,
        .done = finish_queued,
        .deadline_ns = request->deadline_ns,
        .terms = terms_of(routed, request->body.capacity),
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
    self->turn.names_version = routed->version != NULL;
    bool may_be_in_sequence =
        route.reads_body && sequence_turn_arrive(&self->turn, routes->sequences, served,
                                                 &self->task, (int)self->task.terms.max_waiting);
    if (may_be_in_sequence)
        self->task.terms.max_batch = 0;
    if (!may_be_in_sequence || !route.advances_state)
        allow_abandoning(self);

    if (read_query(self) == NNS_OK &&
        scheduler_submit(routes->scheduler, &served->queue, &self->task, &self->err) == NNS_OK)
        return;
    call_fail_with(routed, &self->err);
    free_queued(self);
}

static void enqueue_inference(const call *self, bool is_predict)
{
    enqueue(self, (queued_route){.function = operation_infer,
                                 .query = infer_options,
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
