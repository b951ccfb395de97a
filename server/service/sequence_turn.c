#include "service/sequence_turn.h"

#include "util/fail.h"

bool sequence_turn_arrive(sequence_turn *self, sequences *states, served_model *served, task *owner,
                          int max_queue)
{
    if (nns_model_describe(served->model)->variable_count == 0)
        return false;
    self->states = states;
    sequences_arrive(states, served_sequences(served), &self->ticket, owner);
    self->ticket.most_waiting = max_queue > 0 ? (size_t)(max_queue - max_queue / 2) : 1;
    return true;
}

/* A request that names no sequence gives up its ticket. */
bool sequence_turn_must_wait(sequence_turn *self, operation *work, nns_status *status,
                             nns_error *err)
{
    if (!self->states)
        return false;
    const sequence_parameters *wanted = &work->decoded.sequence;
    *status = operation_read_input(work, err);
    if (*status == NNS_OK && wanted->id[0] != '\0')
        return !sequences_identify(self->states, &self->ticket, wanted);
    sequence_turn_leave(self);
    return false;
}

nns_status sequence_turn_run(sequence_turn *self, operation_function *function, bool advances,
                             operation *work, nns_worker *worker, nns_error *err)
{
    if (!self->states)
        return function(work, worker, err);
    TRY(sequences_begin(self->states, &self->ticket, advances, &work->input, err));
    TRY(function(work, worker, err));
    if (advances)
        sequences_advance(self->states, &self->ticket, work->next_state);
    work->next_state = NULL;
    return NNS_OK;
}

void sequence_turn_leave(sequence_turn *self)
{
    if (self->states)
        sequences_leave(self->states, &self->ticket);
    self->states = NULL;
}
