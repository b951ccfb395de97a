/*
 * Sequences: the state that a client's requests hand on, and the order in which they get it.
 *
 * A request takes a ticket when it arrives, but its sequence is only known once a worker has
 * decoded it. Tickets join their sequence's line in their order of arrival, so one may have to wait
 * until the earlier ones are decoded. The first in a line has the turn. While it waits, a task is
 * held in the scheduler, and takes no worker.
 */
#ifndef SERVER_SERVICE_SEQUENCES_H
#define SERVER_SERVICE_SEQUENCES_H

#include "codec/infer.h"
#include "service/scheduler.h"

TAILQ_HEAD(ticket_list, sequence_ticket);

/* One model's. Zeroed, it is empty; it must not move. */
typedef struct sequence_table {
    struct ticket_list arrivals; /* tickets that are in no line yet */
    void *by_id;
    size_t open;
} sequence_table;

/* Keep it in place from sequences_arrive to sequences_leave. */
typedef struct sequence_ticket {
    sequence_table *table;
    task *task;
    uint64_t arrived_ns;
    const sequence_parameters *wanted; /* NULL until the request is decoded */
    struct ticket_list *list;          /* that it is in, or NULL */
    struct sequence *sequence;
    size_t most_waiting; /* in its sequence's line, if the caller sets it before identifying */
    bool is_held, has_turn, found_line_full;
    TAILQ_ENTRY(sequence_ticket) link;
} sequence_ticket;

typedef struct sequences sequences;

/* These three are for the loop's thread, and the rest for any. */
nns_status sequences_create(uv_loop_t *loop, scheduler *tasks, size_t most, uint64_t idle_ns,
                            sequences **created, nns_error *err);
void sequences_arrive(sequences *self, sequence_table *table, sequence_ticket *ticket, task *owner);

/* Every ticket must have left. The loop frees `self` on its next turn. */
void sequences_close(sequences *self);

/* Whether the ticket has its turn. If not, have its task held: it is resumed in its turn. */
bool sequences_identify(sequences *self, sequence_ticket *ticket,
                        const sequence_parameters *wanted);

/* In the ticket's turn: sets the request's `state` and, if it `advances` that, its `keep_state`. */
nns_status sequences_begin(sequences *self, sequence_ticket *ticket, bool advances,
                           nns_request *request, nns_error *err);

/* After a request that advances has succeeded. It takes over `next`; NULL ends the sequence. */
void sequences_advance(sequences *self, sequence_ticket *ticket, nns_state *next);

/* Passes the turn on. It may be called at any point, and again. */
void sequences_leave(sequences *self, sequence_ticket *ticket);

size_t sequences_count_open(sequences *self, const sequence_table *table);

#endif
