/*
 * Sequences: the state that a client's requests hand on, and the order in which they get it.
 *
 * A request takes a ticket when it arrives, but its sequence is only known once a worker has
 * decoded it. Tickets join their sequence's line in their order of arrival, so one may have to wait
 * until the earlier ones are decoded. The first in a line has the turn. While it waits, a task is
 * held in the scheduler, and takes no worker.
 *
 * A sequence stays with the model that started it. Each version has its own ids, but a request
 * that names no version finds its sequence in whichever version that started.
 */
#ifndef SERVER_SERVICE_SEQUENCES_H
#define SERVER_SERVICE_SEQUENCES_H

#include "codec/signature.h"
#include "service/scheduler.h"

TAILQ_HEAD(ticket_list, sequence_ticket);

/* What the versions of one name share. Zeroed, it is empty; it must not move. */
typedef struct sequence_index {
    struct ticket_list arrivals; /* tickets that are in no line yet */
    void *by_id;
    size_t uses;   /* open sequences, and tickets that may open one */
    bool was_used; /* for the loop's thread */
} sequence_index;

/* One version's. Zero all but the first two; it must not move. */
typedef struct sequence_table {
    sequence_index *index;
    _Atomic uint64_t idle_ns; /* or 0 for the usual */

    size_t open;
    size_t uses;                              /* sequences, and tickets that may open one */
    TAILQ_HEAD(sequence_list, sequence) idle; /* the first to expire first */
    size_t idle_count;
    LIST_ENTRY(sequence_table) link; /* while any is idle */
} sequence_table;

/* The caller sets the first five. Keep it in place from sequences_arrive to sequences_leave. */
typedef struct sequence_ticket {
    sequence_table *table;
    task *task;
    bool names_version;
    bool may_open;       /* its own model has state, and takes new sequences */
    size_t most_waiting; /* in its sequence's line, or 0 */

    uint64_t arrived_ns;
    const sequence_parameters *wanted; /* NULL until the request is decoded */
    struct ticket_list *list;          /* that it is in, or NULL */
    struct sequence *sequence;
    bool is_held, has_turn, found_line_full;
    TAILQ_ENTRY(sequence_ticket) link;
} sequence_ticket;

/* What a sequence started on. */
typedef struct sequence_home {
    nns_model *model;
    signature *signature;
    const char *version;
} sequence_home;

typedef struct sequences sequences;

/* This and the next two are for the loop's thread, and the rest for any. */
nns_status sequences_create(uv_loop_t *loop, scheduler *tasks, size_t most, uint64_t idle_ns,
                            sequences **created, nns_error *err);

/* False, and the ticket is not taken, if it can neither open a sequence nor find one. */
bool sequences_arrive(sequences *self, sequence_ticket *ticket);

/* Every ticket must have left. The loop frees `self` on its next turn. */
void sequences_close(sequences *self);

/* Whether the ticket has its turn. If not, have its task held: it is resumed in its turn. */
bool sequences_identify(sequences *self, sequence_ticket *ticket,
                        const sequence_parameters *wanted);

/* In the ticket's turn: the home of the sequence that it continues, or NULL. */
const sequence_home *sequences_continued(const sequence_ticket *ticket);

/* In the ticket's turn: sets the request's `state` and, if it `advances` that, its `keep_state`. */
nns_status sequences_begin(sequences *self, sequence_ticket *ticket, bool advances,
                           nns_request *request, nns_error *err);

/* After a request that advances has succeeded. It takes over `next`; NULL ends the sequence. */
void sequences_advance(sequences *self, sequence_ticket *ticket, const sequence_home *home,
                       nns_state *next);

/* Passes the turn on. It may be called at any point, and again. */
void sequences_leave(sequences *self, sequence_ticket *ticket);

size_t sequences_count_open(sequences *self, const sequence_table *table);

/* Whether it has a sequence, or may yet get one. If so, it must not be freed. */
bool sequences_use(sequences *self, const sequence_table *table);

#endif
