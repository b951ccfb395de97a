#include "service/sequence_turn.h"

#include "util/fail.h"

bool sequence_turn_arrive(sequence_turn *self, sequences *states, served_model *served, task *owner,
                          int max_queue)
{
    self->is_for_leaving_model = served->is_leaving;
    self->ticket = (sequence_ticket){
        .table = &served->sequences,
        .task = owner,
        .names_version = self->names_version,
        .may_open = nns_model_describe(served->model)->variable_count > 0 && !served->is_leaving,
        .most_waiting = max_queue > 0 ? (size_t)(max_queue - max_queue / 2) : 1,
    };
    self->states = sequences_arrive(states, &self->ticket) ? states : NULL;
    return self->states || served->is_leaving;
}

/* A request that names no sequence gives up its ticket. */
bool sequence_turn_must_wait(sequence_turn *self, const operation *work)
{
    if (!self->states)
        return false;
    self->wanted = work->decoded.sequence;
    if (self->wanted.id[0] != '\0')
        return !sequences_identify(self->states, &self->ticket, &self->wanted);
    sequence_turn_leave(self);
    return false;
}

bool sequence_turn_follow(const sequence_turn *self, operation *work)
{
    const sequence_home *home = self->states ? sequences_continued(&self->ticket) : NULL;
    if (!home || home->model == work->model)
        return false;
    operation_end(work);
    signature_release(work->signature);
    nns_model_release(work->model);
    work->input = (nns_request){0};
    work->model = nns_model_retain(home->model);
    work->signature = signature_retain(home->signature);
    work->model_version = home->version;
    return true;
}

nns_status sequence_turn_run(sequence_turn *self, operation_function *function, bool advances,
                             operation *work, nns_worker *worker, nns_error *err)
{
    if (self->is_for_leaving_model && !self->ticket.found_line_full &&
        !(self->states && sequences_continued(&self->ticket)))
        return nns_fail(err, NNS_BAD_INPUT,
                        "version %s is not ready: it only finishes its open sequences",
                        work->model_version);
    if (!self->states)
        return function(work, worker, err);
    TRY(sequences_begin(self->states, &self->ticket, advances, &work->input, err));
    TRY(function(work, worker, err));
    if (advances)
        sequences_advance(self->states, &self->ticket,
                          &(sequence_home){work->model, work->signature, work->model_version},
                          work->next_state);
    work->next_state = NULL;
    return NNS_OK;
}

void sequence_turn_leave(sequence_turn *self)
{
    if (self->states)
        sequences_leave(self->states, &self->ticket);
    self->states = NULL;
}
