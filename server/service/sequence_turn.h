/* A request's place among its model's sequences, from its arrival to its answer. */
#ifndef SERVER_SERVICE_SEQUENCE_TURN_H
#define SERVER_SERVICE_SEQUENCE_TURN_H

#include "service/operation.h"
#include "service/repository.h"

/* Zeroed, it belongs to no sequence. It must not move. */
typedef struct sequence_turn {
    bool names_version; /* set it before the arrival */
    sequences *states;  /* NULL without a ticket */
    sequence_ticket ticket;
    sequence_parameters wanted;
    bool is_for_leaving_model;
} sequence_turn;

/* On the loop. Returns whether the request may belong to a sequence. */
bool sequence_turn_arrive(sequence_turn *self, sequences *states, served_model *served, task *owner,
                          int max_queue);

/* Once decoding has been tried, whatever came of it. If true, have the task held. */
bool sequence_turn_must_wait(sequence_turn *self, const operation *work);

/* In its turn. True if its sequence started on another model, for which it must be decoded again.
 */
bool sequence_turn_follow(const sequence_turn *self, operation *work);

/* Runs `function` from the sequence's state, if there is one. */
nns_status sequence_turn_run(sequence_turn *self, operation_function *function, bool advances,
                             operation *work, nns_worker *worker, nns_error *err);

/* From any thread, at any point, and again. */
void sequence_turn_leave(sequence_turn *self);

#endif
