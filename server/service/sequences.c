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
    sequence_home home;       /* the state holds its model */
    bool is_found_by_name;    /* a request that named no version has joined it */
    struct sequence *sibling; /* with the same id, in another version */
    bool is_open;             /* it has a state, or a request is making its first */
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
    LIST_HEAD(, sequence_table) with_idle;
};

static int compare_ids(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void set_open(sequences *self, sequence *changed, bool is_open)
{
    sequence_table *table = changed->table;
    self->open = self->open - changed->is_open + is_open;
    table->open = table->open - changed->is_open + is_open;
    table->index->uses = table->index->uses - changed->is_open + is_open;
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
    void **by_id = &ended->table->index->by_id;
    char **known = tfind(ended->id, by_id, compare_ids);
    sequence *before = CONTAINER_OF(*known, sequence, id);
    if (before != ended) {
        while (before->sibling != ended)
            before = before->sibling;
        before->sibling = ended->sibling;
    } else if (ended->sibling) {
        *known = ended->sibling->id;
    } else {
        tdelete(ended->id, by_id, compare_ids);
    }
    signature_release(ended->home.signature);
    ended->table->uses--;
    free(ended);
}

static uint64_t idle_limit(const sequences *self, const sequence_table *table)
{
    uint64_t own_ns = table->idle_ns;
    return own_ns ? own_ns : self->idle_ns;
}

static void begin_idling(sequences *self, sequence *idle)
{
    sequence_table *table = idle->table;
    if (table->idle_count++ == 0) {
        TAILQ_INIT(&table->idle);
        LIST_INSERT_HEAD(&self->with_idle, table, link);
    }
    idle->expires_ns = nns_now_ns() + idle_limit(self, table);
    sequence *earlier = TAILQ_LAST(&table->idle, sequence_list);
    while (earlier && earlier->expires_ns > idle->expires_ns) /* a reload has lowered the limit */
        earlier = TAILQ_PREV(earlier, sequence_list, link);
    if (earlier)
        TAILQ_INSERT_AFTER(&table->idle, earlier, idle, link);
    else
        TAILQ_INSERT_HEAD(&table->idle, idle, link);
}

static void end_idling(sequence *idle)
{
    TAILQ_REMOVE(&idle->table->idle, idle, link);
    if (--idle->table->idle_count == 0)
        LIST_REMOVE(idle->table, link);
}

/* A request that came in time may be for this sequence, however long it waits to be decoded. */
static void expire_in(sequences *self, sequence_table *table, uint64_t now_ns)
{
    const sequence_ticket *oldest = TAILQ_FIRST(&table->index->arrivals);
    for (sequence *idle = TAILQ_FIRST(&table->idle), *next; idle; idle = next) {
        if (idle->expires_ns > now_ns || (oldest && oldest->arrived_ns < idle->expires_ns))
            break;
        next = TAILQ_NEXT(idle, link);
        end_idling(idle);
        forget(self, idle);
    }
}

static void expire_idle(sequences *self, uint64_t now_ns)
{
    for (sequence_table *table = LIST_FIRST(&self->with_idle), *next; table; table = next) {
        next = LIST_NEXT(table, link);
        expire_in(self, table, now_ns);
    }
}

static sequence *choose(sequence *first, const sequence_ticket *ticket)
{
    sequence *chosen = NULL;
    for (sequence *next = first; next; next = next->sibling) {
        if (next->is_found_by_name && !ticket->names_version)
            return next;
        if (next->table == ticket->table && (!chosen || chosen->is_found_by_name))
            chosen = next;
    }
    return chosen;
}

static sequence *add(sequence_table *table, const char *id, sequence *first)
{
    size_t id_size = strlen(id) + 1;
    sequence *added = calloc(1, sizeof *added + id_size);
    if (!added || !tsearch(memcpy(added->id, id, id_size), &table->index->by_id, compare_ids)) {
        free(added);
        return NULL;
    }
    if (first) {
        added->sibling = first->sibling;
        first->sibling = added;
    }
    added->table = table;
    table->uses++;
    TAILQ_INIT(&added->line);
    return added;
}

/* NULL if memory has run out. */
static sequence *find_or_add(const sequence_ticket *ticket)
{
    char **known = tfind(ticket->wanted->id, &ticket->table->index->by_id, compare_ids);
    sequence *first = known ? CONTAINER_OF(*known, sequence, id) : NULL;
    sequence *found = choose(first, ticket);
    if (!found)
        found = add(ticket->table, ticket->wanted->id, first);
    else if (TAILQ_EMPTY(&found->line))
        end_idling(found);
    if (found && !ticket->names_version)
        found->is_found_by_name = true;
    return found;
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

static void line_up_arrivals(sequences *self, sequence_index *index)
{
    for (sequence_ticket *first; (first = TAILQ_FIRST(&index->arrivals)) && first->wanted;) {
        expire_idle(self, first->arrived_ns);
        sequence *joined = find_or_add(first);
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
    ticket->table->uses -= ticket->may_open;
    ticket->table->index->uses -= ticket->may_open;
    ticket->may_open = false;
    if (left)
        left->line_length--;
    if (!left) {
        line_up_arrivals(self, ticket->table->index);
    } else if (ticket->has_turn) {
        set_open(self, left, left->state != NULL);
        if (!TAILQ_EMPTY(&left->line)) {
            give_turn(self, TAILQ_FIRST(&left->line));
        } else if (left->is_open) {
            begin_idling(self, left);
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
    line_up_arrivals(self, ticket->table->index);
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

const sequence_home *sequences_continued(const sequence_ticket *ticket)
{
    const sequence *own = ticket->sequence; /* which only the holder of the turn changes */
    if (!own || !own->state || ticket->wanted->start ||
        (ticket->names_version && own->table != ticket->table))
        return NULL;
    return &own->home;
}

nns_status sequences_begin(sequences *self, sequence_ticket *ticket, bool advances,
                           nns_request *request, nns_error *err)
{
    const sequence_parameters *wanted = ticket->wanted;
    sequence *own = ticket->sequence;
    if (ticket->found_line_full)
        return nns_fail(
            err, NNS_NO_MEMORY,
            "the queue is full for sequence %s: %zu of its requests wait, which is half "
            "of max-queue; try again",
            wanted->id, ticket->most_waiting);
    if (!own)
        return fail_no_memory(err);
    bool continues = sequences_continued(ticket);
    if (!continues && !ticket->may_open)
        return NNS_OK;
    if (!continues && !wanted->start)
        return nns_fail(
            err, NNS_BAD_INPUT,
            "sequence %s is unknown: it never started, has ended, or expired after %g s "
            "(%s); send sequence_start",
            own->id, (double)idle_limit(self, ticket->table) / NS_PER_SECOND,
            ticket->table->idle_ns ? "max_sequence_idle_microseconds" : "sequence-idle-seconds");
    request->state = continues ? own->state : NULL;
    request->keep_state = advances && !wanted->end;
    return request->keep_state && !own->state ? open_sequence(self, own, err) : NNS_OK;
}

void sequences_advance(sequences *self, sequence_ticket *ticket, const sequence_home *home,
                       nns_state *next)
{
    sequence *own = ticket->sequence;
    if (!ticket->wanted->start && !sequences_continued(ticket))
        return; /* it went to a model without state */
    pthread_mutex_lock(&self->lock);
    if (ticket->wanted->start) {
        set_state(self, own, NULL);
        own->table->uses--;
        own->table = ticket->table;
        own->table->uses++;
        signature_release(own->home.signature);
        own->home = *home;
        signature_retain(home->signature);
    }
    set_state(self, own, next);
    pthread_mutex_unlock(&self->lock);
}

bool sequences_use(sequences *self, const sequence_table *table)
{
    pthread_mutex_lock(&self->lock);
    expire_idle(self, nns_now_ns());
    bool is_used = table->uses > 0;
    pthread_mutex_unlock(&self->lock);
    return is_used;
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

bool sequences_arrive(sequences *self, sequence_ticket *ticket)
{
    sequence_index *index = ticket->table->index;
    if (!ticket->may_open && !index->was_used)
        return false;
    pthread_mutex_lock(&self->lock);
    ticket->table->uses += ticket->may_open;
    index->uses += ticket->may_open;
    index->was_used = index->uses > 0;
    if (index->was_used) {
        ticket->arrived_ns = nns_now_ns();
        if (TAILQ_EMPTY(&index->arrivals))
            TAILQ_INIT(&index->arrivals);
        move_to(ticket, &index->arrivals);
    }
    pthread_mutex_unlock(&self->lock);
    if (!uv_is_active((uv_handle_t *)&self->sweep))
        uv_timer_start(&self->sweep, sweep, SWEEP_PERIOD_MS, SWEEP_PERIOD_MS);
    return index->was_used;
}

nns_status sequences_create(uv_loop_t *loop, scheduler *tasks, size_t most, uint64_t idle_ns,
                            sequences **created, nns_error *err)
{
    sequences *self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory(err);
    *self = (sequences){tasks, most, idle_ns, .lock = PTHREAD_MUTEX_INITIALIZER};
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
