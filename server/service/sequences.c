#include "service/sequences.h"

#include "util/fail.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    SWEEP_PERIOD_MS = 1000, /* only frees memory: a request finds an expiry for itself */
};

/* It exists while it is open or has a line. */
typedef struct sequence {
    sequence_table *table;
    struct ticket_list line;
    size_t line_length;
    nns_state *state;
    bool is_open; /* it has a state, or a request is making its first */
    uint64_t expires_ns;
    TAILQ_ENTRY(sequence) link; /* among the idle, while the line is empty */
    char id[];
} sequence;

struct sequences {
    scheduler *tasks;
    size_t most;
    uint64_t idle_ns;
    uv_timer_t sweep;

    pthread_mutex_t lock; /* over what follows, and over every table, sequence and ticket */
    size_t open;
    TAILQ_HEAD(, sequence) idle; /* the first to expire first */
};

static int compare_ids(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void set_open(sequences *self, sequence *changed, bool is_open)
{
    self->open = self->open - changed->is_open + is_open;
    changed->table->open = changed->table->open - changed->is_open + is_open;
    changed->is_open = is_open;
}

static void set_state(sequences *self, sequence *changed, nns_state *state)
{
    nns_state_free(changed->state);
    changed->state = state;
    set_open(self, changed, state != NULL);
}

static void forget(sequences *self, sequence *ended)
{
    set_state(self, ended, NULL);
    tdelete(ended->id, &ended->table->by_id, compare_ids);
    free(ended);
}

/* A request that came in time may be for this sequence, however long it waits to be decoded. */
static void expire_idle(sequences *self, uint64_t now_ns)
{
    for (sequence *idle = TAILQ_FIRST(&self->idle), *next; idle && idle->expires_ns <= now_ns;
         idle = next) {
        next = TAILQ_NEXT(idle, link);
        const sequence_ticket *oldest = TAILQ_FIRST(&idle->table->arrivals);
        if (!oldest || oldest->arrived_ns >= idle->expires_ns) {
            TAILQ_REMOVE(&self->idle, idle, link);
            forget(self, idle);
        }
    }
}

/* NULL if memory has run out. */
static sequence *find_or_add(sequences *self, sequence_table *table, const char *id)
{
    char **known = tfind(id, &table->by_id, compare_ids);
    if (known) {
        sequence *found = CONTAINER_OF(*known, sequence, id);
        if (TAILQ_EMPTY(&found->line))
            TAILQ_REMOVE(&self->idle, found, link);
        return found;
    }
    size_t id_size = strlen(id) + 1;
    sequence *added = calloc(1, sizeof *added + id_size);
    if (!added || !tsearch(memcpy(added->id, id, id_size), &table->by_id, compare_ids)) {
        free(added);
        return NULL;
    }
    added->table = table;
    TAILQ_INIT(&added->line);
    return added;
}

static void move_to(sequence_ticket *ticket, struct ticket_list *list)
{
    if (ticket->list)
        TAILQ_REMOVE(ticket->list, ticket, link);
    ticket->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, ticket, link);
}

static void give_turn(sequences *self, sequence_ticket *ticket)
{
    ticket->has_turn = true;
    if (ticket->is_held)
        scheduler_resume(self->tasks, ticket->task);
}

static void line_up_arrivals(sequences *self, sequence_table *table)
{
    for (sequence_ticket *first; (first = TAILQ_FIRST(&table->arrivals)) && first->wanted;) {
        expire_idle(self, first->arrived_ns);
        sequence *joined = find_or_add(self, table, first->wanted->id);
        first->found_line_full =
            joined && first->most_waiting > 0 && joined->line_length > first->most_waiting;
        first->sequence = first->found_line_full ? NULL : joined;
        if (first->sequence)
            joined->line_length++;
        move_to(first, first->sequence ? &first->sequence->line : NULL);
        if (!first->sequence || TAILQ_FIRST(first->list) == first)
            give_turn(self, first);
    }
}

void sequences_leave(sequences *self, sequence_ticket *ticket)
{
    pthread_mutex_lock(&self->lock);
    sequence *left = ticket->sequence;
    ticket->sequence = NULL;
    move_to(ticket, NULL);
    if (left)
        left->line_length--;
    if (!left) {
        line_up_arrivals(self, ticket->table);
    } else if (ticket->has_turn) {
        set_open(self, left, left->state != NULL);
        if (!TAILQ_EMPTY(&left->line)) {
            give_turn(self, TAILQ_FIRST(&left->line));
        } else if (left->is_open) {
            left->expires_ns = nns_now_ns() + self->idle_ns;
            TAILQ_INSERT_TAIL(&self->idle, left, link);
        } else {
            forget(self, left);
        }
    }
    pthread_mutex_unlock(&self->lock);
}

bool sequences_identify(sequences *self, sequence_ticket *ticket, const sequence_parameters *wanted)
{
    pthread_mutex_lock(&self->lock);
    ticket->wanted = wanted;
    line_up_arrivals(self, ticket->table);
    bool has_turn = ticket->has_turn;
    ticket->is_held = !has_turn;
    pthread_mutex_unlock(&self->lock);
    return has_turn;
}

static nns_status open_sequence(sequences *self, sequence *started, nns_error *err)
{
    pthread_mutex_lock(&self->lock);
    expire_idle(self, nns_now_ns());
    bool has_room = self->open < self->most;
    set_open(self, started, has_room);
    pthread_mutex_unlock(&self->lock);
    if (has_room)
        return NNS_OK;
    return nns_fail(err, NNS_NO_MEMORY,
                    "sequence %s cannot start: too many are open (max-sequences is %zu); end one, "
                    "or try again",
                    started->id, self->most);
}

nns_status sequences_begin(sequences *self, sequence_ticket *ticket, bool advances,
                           nns_request *request, nns_error *err)
{
    const sequence_parameters *wanted = ticket->wanted;
    sequence *own = ticket->sequence; /* whose state only the holder of the turn changes */
    if (ticket->found_line_full)
        return nns_fail(
            err, NNS_NO_MEMORY,
            "the queue is full for sequence %s: %zu of its requests wait, which is half "
            "of max-queue; try again",
            wanted->id, ticket->most_waiting);
    if (!own)
        return fail_no_memory(err);
    if (!wanted->start && !own->state)
        return nns_fail(
            err, NNS_BAD_INPUT,
            "sequence %s is unknown: it never started, has ended, or expired after %g s "
            "(sequence-idle-seconds); send sequence_start",
            own->id, (double)self->idle_ns / NS_PER_SECOND);
    request->state = wanted->start ? NULL : own->state;
    request->keep_state = advances && !wanted->end;
    return request->keep_state && !own->state ? open_sequence(self, own, err) : NNS_OK;
}

void sequences_advance(sequences *self, sequence_ticket *ticket, nns_state *next)
{
    pthread_mutex_lock(&self->lock);
    set_state(self, ticket->sequence, next);
    pthread_mutex_unlock(&self->lock);
}

size_t sequences_count_open(sequences *self, const sequence_table *table)
{
    pthread_mutex_lock(&self->lock);
    expire_idle(self, nns_now_ns());
    size_t open = table->open;
    pthread_mutex_unlock(&self->lock);
    return open;
}

static void sweep(uv_timer_t *timer)
{
    sequences *self = timer->data;
    pthread_mutex_lock(&self->lock);
    expire_idle(self, nns_now_ns());
    pthread_mutex_unlock(&self->lock);
}

void sequences_arrive(sequences *self, sequence_table *table, sequence_ticket *ticket, task *owner)
{
    pthread_mutex_lock(&self->lock);
    *ticket = (sequence_ticket){.table = table, .task = owner, .arrived_ns = nns_now_ns()};
    if (TAILQ_EMPTY(&table->arrivals))
        TAILQ_INIT(&table->arrivals);
    move_to(ticket, &table->arrivals);
    pthread_mutex_unlock(&self->lock);
    if (!uv_is_active((uv_handle_t *)&self->sweep))
        uv_timer_start(&self->sweep, sweep, SWEEP_PERIOD_MS, SWEEP_PERIOD_MS);
}

nns_status sequences_create(uv_loop_t *loop, scheduler *tasks, size_t most, uint64_t idle_ns,
                            sequences **created, nns_error *err)
{
    sequences *self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory(err);
    *self = (sequences){tasks, most, idle_ns, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&self->idle);
    uv_timer_init(loop, &self->sweep);
    self->sweep.data = *created = self;
    return NNS_OK;
}

static void free_sequences(uv_handle_t *timer)
{
    sequences *self = timer->data;
    expire_idle(self, UINT64_MAX);
    free(self);
}

void sequences_close(sequences *self)
{
    uv_close((uv_handle_t *)&self->sweep, free_sequences);
}
