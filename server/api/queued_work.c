#include "api/queued_work.h"

#include "api/admission.h"
#include "codec/tensor_names.h"
#include "service/merged_run.h"
#include "util/fail.h"

/* A role that may not see inner tensors is not told whether the model has one of that name. */
static nns_status check_outputs(const call *self, const nns_model_info *model,
                                const char *const *outputs, size_t count, nns_error *err)
{
    for (size_t i = 0; self->role < ROLE_INSPECT && i < count; i++) {
        if (tensor_named(model->outputs, model->output_count, outputs[i]))
            continue;
        self->request->refusal_status = HTTP_FORBIDDEN;
        return nns_fail(err, NNS_BAD_INPUT,
                        "'%.200s' is no output of the model, and inner tensors need a key with the "
                        "role inspect or admin%s",
                        outputs[i],
                        tensor_nearest(model->outputs, model->output_count, outputs[i]).hint);
    }
    return NNS_OK;
}

void queued_end_work(queued_call *self)
{
    sequence_turn_leave(&self->turn);
    operation_end(&self->operation);
}

static nns_status read_body(queued_call *self)
{
    operation *work = &self->operation;
    TRY(http_request_inflate(self->call.request, SIZE_MAX, &self->err));
    TRY(operation_read_input(work, &self->err));
    if (work->live)
        TRY(check_outputs(&self->call, nns_model_describe(work->model), work->decoded.outputs,
                          work->decoded.output_count, &self->err));
    return NNS_OK;
}

void queued_allow_abandoning(queued_call *self)
{
    self->task.abandoned = self->operation.abandoned = &self->call.request->abandoned;
}

void queued_decode(task *queued)
{
    queued_call *self = queued_call_of(queued);
    if (!self->operation.body)
        return;
    self->status = read_body(self);
    if (self->status != NNS_OK)
        return;
    if (self->operation.decoded.sequence.id[0] == '\0')
        queued_allow_abandoning(self);

    task_terms *terms = &queued->terms;
    terms->bytes =
        admission_bytes(self->operation.body->capacity + self->operation.decoded.allocated_bytes);
    uint64_t asked_ns = operation_longest_wait_ns(&self->operation);
    if (asked_ns && (asked_ns < terms->longest_wait_ns || !terms->longest_wait_ns))
        terms->longest_wait_ns = asked_ns;
    size_t items = terms->max_batch > 1 ? merged_run_items(&self->operation) : 0;
    queued->items = items < terms->max_batch ? items : 0;
}

bool queued_can_share_run(const task *queued, const task *other)
{
    return merged_run_can_share(&queued_call_of(queued)->operation,
                                &queued_call_of(other)->operation);
}

static void conclude(queued_call *self)
{
    if (self->status == NNS_NO_MEMORY)
        self->status = operation_judge_failure(&self->operation, &self->err);
    else if (self->status == NNS_BAD_INPUT)
        operation_advise(&self->operation, &self->err);
    queued_end_work(self); /* so that the sequence's next request need not wait for the loop */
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
    return queued_call_of(self->task.next_in_batch);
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

bool queued_run(task *running, nns_worker *worker)
{
    queued_call *first = queued_call_of(running);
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
