#include "service/scheduler.h"

#include "service/alarm.h"
#include "util/fail.h"
#include "util/macros.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

/* A slow sender holds a place for no longer than this. */
#define LONGEST_PROMISE_NS (NS_PER_SECOND / 2)

enum {
    EXPIRY_PERIOD_MS = 50,
};

/*
 * There is one runner for each worker, so tasks wait here, where they can take turns and expire,
 * and never in the engine. A runner takes its next turn itself, without a trip through the loop.
 */
typedef struct runner {
    nns_job job;
    scheduler *owner;
    task_queue *queue;
    task_batch batch;
    uint64_t advance_ns; /* what the queue was charged for this turn before it began */
    SLIST_ENTRY(runner) link;
} runner;

struct scheduler {
    nns_engine *engine;
    size_t workers, budget_bytes;
    uv_async_t wake;
    uv_timer_t expiry;

    pthread_mutex_t lock; /* over what follows, and over every task_queue */
    alarm_clock delay_end;
    bool is_hurried;
    LIST_HEAD(, task_queue) backlogged;
    SLIST_HEAD(, runner) idle;
    struct task_list finished;
    uint64_t turn;
    uint64_t fair_ns; /* the clock of fairness: what the queue served last had used by then */
    runner runners[];
};

/* ---- Queues ---- */

static void enqueue(scheduler *self, task *added)
{
    if (added->queue->depth == 0)
        LIST_INSERT_HEAD(&self->backlogged, added->queue, link);
    task_queue_add(added);
}

static void dequeue(task *removed)
{
    task_queue_remove(removed);
    if (removed->queue->depth == 0)
        LIST_REMOVE(removed->queue, link);
}

static void end_wait(task *waiting, task_outcome outcome, uint64_t now_ns)
{
    waiting->waited_ns = now_ns - waiting->submitted_ns - waiting->preparing_ns;
    waiting->outcome = outcome;
}

static void drop(scheduler *self, task *waiting, task_outcome outcome, uint64_t now_ns)
{
    end_wait(waiting, outcome, now_ns);
    dequeue(waiting);
    TAILQ_INSERT_TAIL(&self->finished, waiting, link);
}

static size_t limit_of(const scheduler *self, const task_queue *queue, const task_terms *terms,
                       uint64_t now_ns)
{
    return overload_queue_limit(&queue->overload, terms->max_waiting, self->workers,
                                terms->max_batch, now_ns);
}

/* A queue may hold as much of the budget as it leaves free, so some is always left for others. */
static bool takes_too_much_memory(const scheduler *self, const task_queue *queue, size_t more_bytes)
{
    return queue->bytes > 0 && more_bytes > 0 &&
           queue->bytes + more_bytes + nns_engine_memory_used(self->engine) > self->budget_bytes;
}

/* If it shows overload, the oldest tasks go: their clients are the likeliest to give up. */
static void note_loss(scheduler *self, task_queue *queue, const task_terms *terms, uint64_t now_ns)
{
    if (!overload_note_loss(&queue->overload, now_ns))
        return;
    size_t limit = limit_of(self, queue, terms, now_ns);
    for (task *old = TAILQ_FIRST(&queue->waiting), *next; old && queue->depth > limit; old = next) {
        next = TAILQ_NEXT(old, link);
        if (old->abandoned)
            drop(self, old, TASK_SHED, now_ns);
    }
    uv_async_send(&self->wake);
}

/* ---- Turns ---- */

/* A queue saves up no time while it asks for none. */
static uint64_t time_used(const scheduler *self, const task_queue *queue)
{
    return MAX(queue->used_ns, self->fair_ns);
}

static bool goes_before(const scheduler *self, const task_queue *queue, const task_queue *other)
{
    uint64_t used_ns = time_used(self, queue), other_ns = time_used(self, other);
    if (used_ns != other_ns)
        return used_ns < other_ns;
    return queue->last_turn < other->last_turn;
}

static task *fill_batch(runner *slot, uint64_t now_ns)
{
    if (slot->queue->depth == 0)
        return NULL;
    task *unprepared = task_batch_fill(&slot->batch, now_ns);
    if (slot->queue->depth == 0)
        LIST_REMOVE(slot->queue, link);
    return unprepared;
}

/* The usual time is charged at once, so that the other workers do not choose this queue too. */
static void begin_turn(scheduler *self, runner *slot, task *first, uint64_t now_ns)
{
    task_queue *queue = slot->queue = first->queue;
    slot->advance_ns = queue->overload.request_ns;
    self->fair_ns = time_used(self, queue);
    queue->used_ns = self->fair_ns + slot->advance_ns;
    queue->last_turn = ++self->turn;
    task_batch_start(&slot->batch, first);
    fill_batch(slot, now_ns); /* before another runner takes those that lingered with it */
}

/* The turn goes to the queue that has used the least time. False if no task can start. */
static bool take_turn(scheduler *self, runner *slot, uint64_t now_ns)
{
    task *chosen = NULL;
    for (task_queue *queue = LIST_FIRST(&self->backlogged); queue; queue = LIST_NEXT(queue, link)) {
        task *first = task_queue_first(queue, now_ns);
        if (first && (!chosen || goes_before(self, queue, chosen->queue)))
            chosen = first;
    }
    if (!chosen)
        return false;
    dequeue(chosen);
    begin_turn(self, slot, chosen, now_ns);
    return true;
}

static void employ_idle(scheduler *self, uint64_t now_ns)
{
    for (runner *slot; (slot = SLIST_FIRST(&self->idle)) && take_turn(self, slot, now_ns);) {
        SLIST_REMOVE_HEAD(&self->idle, link);
        nns_engine_submit(self->engine, &slot->job);
    }
}

/* Queues the task, or gives it to a runner, which the caller starts once it has unlocked. */
static runner *offer(scheduler *self, task *offered, uint64_t now_ns)
{
    runner *slot = SLIST_FIRST(&self->idle);
    if (slot) {
        SLIST_REMOVE_HEAD(&self->idle, link);
        begin_turn(self, slot, offered, now_ns);
    } else {
        enqueue(self, offered);
    }
    return slot;
}

/* Unlocks. */
static void end_turn(scheduler *self, runner *slot, uint64_t busy_ns, uint64_t now_ns)
{
    task_queue *queue = slot->queue;
    queue->used_ns = queue->used_ns + busy_ns - MIN(queue->used_ns, slot->advance_ns);
    if (!task_queue_first(queue, now_ns))
        overload_note_calm(&queue->overload);
    bool goes_on = take_turn(self, slot, now_ns);
    if (!goes_on) {
        self->fair_ns = time_used(self, queue); /* nobody wanted that time, so it is not owed */
        SLIST_INSERT_HEAD(&self->idle, slot, link);
    }
    /* Under the lock: once the loop has seen the last task, it may close the handle. */
    uv_async_send(&self->wake);
    pthread_mutex_unlock(&self->lock);

    /* As a new job, so that others, such as a warm-up, get a worker under any load. */
    if (goes_on)
        nns_engine_submit(self->engine, &slot->job);
}

/* ---- On a worker ---- */

static void prepare(task *unprepared)
{
    uint64_t start_ns = nns_now_ns();
    if (unprepared->prepare && task_judge(unprepared, start_ns) == TASK_RAN) {
        unprepared->prepare(unprepared);
        unprepared->preparing_ns = nns_now_ns() - start_ns;
    }
    unprepared->is_prepared = true;
}

/* Unlocks while it prepares a task, one at a time, so that other workers can take the rest. */
static void gather(scheduler *self, runner *slot)
{
    size_t misfits_left = TAILQ_FIRST(&slot->batch.members)->terms.max_batch;
    for (task *next; (next = fill_batch(slot, nns_now_ns())) && misfits_left > 0;) {
        if (takes_too_much_memory(self, slot->queue, 1))
            return; /* one that is put back may have grown a thousandfold */
        dequeue(next);
        pthread_mutex_unlock(&self->lock);
        prepare(next);
        pthread_mutex_lock(&self->lock);
        if (!task_batch_offer(&slot->batch, next)) {
            misfits_left--;
            enqueue(self, next);
            employ_idle(self, nns_now_ns());
        }
    }
}

/* Puts a batch that may yet grow back in its queue, unless that would leave no room to grow. */
static bool linger(scheduler *self, runner *slot, uint64_t now_ns)
{
    task_batch *batch = &slot->batch;
    const task_terms *terms = &TAILQ_FIRST(&batch->members)->terms;
    uint64_t due_ns = task_batch_due(batch);
    if (batch->is_full || due_ns <= now_ns || self->is_hurried ||
        slot->queue->depth + batch->count >= limit_of(self, slot->queue, terms, now_ns))
        return false;
    for (task *member; (member = TAILQ_FIRST(&batch->members));) {
        TAILQ_REMOVE(&batch->members, member, link);
        member->lingers_until_ns = due_ns;
        enqueue(self, member);
    }
    alarm_clock_set(&self->delay_end, due_ns);
    return true;
}

/* Runs the members that may still start. False if the one is to be held. */
static bool run_batch(task_batch *batch, nns_worker *worker)
{
    uint64_t now_ns = nns_now_ns();
    task *first = NULL, **end = &first;
    for (task *member = TAILQ_FIRST(&batch->members); member; member = TAILQ_NEXT(member, link)) {
        end_wait(member, task_judge(member, now_ns), now_ns);
        if (member->outcome == TASK_RAN) {
            *end = member;
            end = &member->next_in_batch;
        }
    }
    return !first || first->run(first, worker);
}

static void finish_batch(scheduler *self, runner *slot, uint64_t busy_ns, uint64_t now_ns)
{
    size_t served = 0;
    for (task *member; (member = TAILQ_FIRST(&slot->batch.members));) {
        TAILQ_REMOVE(&slot->batch.members, member, link);
        TAILQ_INSERT_TAIL(&self->finished, member, link);
        if (member->outcome == TASK_RAN && task_judge(member, now_ns) != TASK_EXPIRED)
            served++;
        else
            note_loss(self, slot->queue, &member->terms, now_ns);
    }
    if (served > 0)
        overload_note_served(&slot->queue->overload, served, busy_ns);
}

static void run_turn(nns_job *job, nns_worker *worker)
{
    runner *slot = CONTAINER_OF(job, runner, job);
    scheduler *self = slot->owner;
    uint64_t start_ns = nns_now_ns();
    task *first = TAILQ_FIRST(&slot->batch.members);
    if (!first->is_prepared) {
        prepare(first);
        task_batch_start(&slot->batch, first);
    }
    if (!slot->batch.is_full) {
        pthread_mutex_lock(&self->lock);
        gather(self, slot);
        uint64_t now_ns = nns_now_ns();
        if (linger(self, slot, now_ns)) {
            end_turn(self, slot, now_ns - start_ns, now_ns);
            return;
        }
        pthread_mutex_unlock(&self->lock);
    }
    bool finished = run_batch(&slot->batch, worker);

    pthread_mutex_lock(&self->lock);
    uint64_t now_ns = nns_now_ns();
    if (finished) {
        finish_batch(self, slot, now_ns - start_ns, now_ns);
    } else {
        first->is_held = !first->is_resumed;
        enqueue(self, first);
    }
    end_turn(self, slot, now_ns - start_ns, now_ns);
}

/* ---- On the loop ---- */

static void expire_waiting(uv_timer_t *expiry);

static void watch_deadlines(scheduler *self)
{
    if (!LIST_EMPTY(&self->backlogged) && !uv_is_active((uv_handle_t *)&self->expiry))
        uv_timer_start(&self->expiry, expire_waiting, EXPIRY_PERIOD_MS, EXPIRY_PERIOD_MS);
}

static void report_finished(uv_async_t *wake)
{
    scheduler *self = wake->data;
    pthread_mutex_lock(&self->lock);
    task *next = TAILQ_FIRST(&self->finished);
    TAILQ_INIT(&self->finished);
    watch_deadlines(self);
    pthread_mutex_unlock(&self->lock);

    while (next) {
        task *finished = next;
        next = TAILQ_NEXT(finished, link);
        finished->done(finished);
    }
}

static void expire_in(scheduler *self, struct task_list *list, uint64_t now_ns)
{
    for (task *waiting = TAILQ_FIRST(list), *next; waiting; waiting = next) {
        next = TAILQ_NEXT(waiting, link);
        task_outcome outcome = task_judge(waiting, now_ns);
        if (outcome != TASK_RAN)
            drop(self, waiting, outcome, now_ns);
    }
}

static void expire_waiting(uv_timer_t *expiry)
{
    scheduler *self = expiry->data;
    pthread_mutex_lock(&self->lock);
    uint64_t now_ns = nns_now_ns();
    task **dropped = self->finished.tqh_last;
    for (task_queue *queue = LIST_FIRST(&self->backlogged), *next; queue; queue = next) {
        next = LIST_NEXT(queue, link);
        expire_in(self, &queue->waiting, now_ns);
        expire_in(self, &queue->held, now_ns);
    }
    /* Only now, since a loss may cut a queue short. */
    for (task *lost = *dropped; lost && lost->outcome != TASK_SHED; lost = TAILQ_NEXT(lost, link))
        note_loss(self, lost->queue, &lost->terms, now_ns);
    if (LIST_EMPTY(&self->backlogged))
        uv_timer_stop(expiry);
    pthread_mutex_unlock(&self->lock);
    report_finished(&self->wake);
}

static void end_delays(alarm_clock *delay_end)
{
    scheduler *self = CONTAINER_OF(delay_end, scheduler, delay_end);
    pthread_mutex_lock(&self->lock);
    uint64_t now_ns = nns_now_ns();
    alarm_clock_clear(delay_end);
    employ_idle(self, now_ns);
    for (task_queue *queue = LIST_FIRST(&self->backlogged); queue; queue = LIST_NEXT(queue, link))
        alarm_clock_set(delay_end, task_queue_next_alarm(queue, now_ns));
    pthread_mutex_unlock(&self->lock);
}

static nns_status check_room(scheduler *self, task_queue *queue, const task_terms *terms,
                             size_t promised, uint64_t now_ns, nns_error *err)
{
    size_t limit = limit_of(self, queue, terms, now_ns);
    bool is_full =
        queue->depth + promised >= limit && (queue->depth > 0 || SLIST_EMPTY(&self->idle));
    if (is_full && limit < terms->max_waiting)
        nns_fail(err, NNS_NO_MEMORY,
                 "the queue is full (max-queue is %zu, cut to %zu by overload); try again",
                 terms->max_waiting, limit);
    else if (is_full)
        nns_fail(err, NNS_NO_MEMORY, "the queue is full (max-queue is %zu); try again", limit);
    else if (takes_too_much_memory(self, queue, terms->bytes))
        nns_fail(err, NNS_NO_MEMORY,
                 "the queue is full: its bodies take %zu bytes, which is their share of the memory "
                 "budget; try again",
                 queue->bytes);
    else
        return NNS_OK;
    note_loss(self, queue, terms, now_ns);
    return NNS_NO_MEMORY;
}

/*
 * Large bodies take time to come. If all that come meanwhile were let in for one free place, the
 * loop would fall behind with reading what it must then refuse, and so let in more still.
 */
nns_status scheduler_admit(scheduler *self, task_queue *queue, const task_terms *terms,
                           nns_error *err)
{
    pthread_mutex_lock(&self->lock);
    uint64_t now_ns = nns_now_ns();
    if (now_ns >= queue->promises_end_ns) {
        queue->promised = 0;
        queue->promises_end_ns = now_ns + LONGEST_PROMISE_NS;
    }
    bool is_large = terms->bytes > 0;
    size_t promised = is_large && queue->depth > 0 ? queue->promised : 0;
    nns_status status = check_room(self, queue, terms, promised, now_ns, err);
    queue->promised += is_large && status == NNS_OK;
    pthread_mutex_unlock(&self->lock);
    return status;
}

nns_status scheduler_submit(scheduler *self, task_queue *queue, task *submitted, nns_error *err)
{
    submitted->queue = queue;
    pthread_mutex_lock(&self->lock);
    uint64_t now_ns = submitted->submitted_ns = nns_now_ns();
    queue->promised -= submitted->terms.bytes > 0 && queue->promised > 0;
    nns_status status = check_room(self, queue, &submitted->terms, 0, now_ns, err);
    runner *slot = status == NNS_OK ? offer(self, submitted, now_ns) : NULL;
    watch_deadlines(self);
    pthread_mutex_unlock(&self->lock);
    if (slot)
        nns_engine_submit(self->engine, &slot->job);
    return status;
}

void scheduler_resume(scheduler *self, task *resumed)
{
    runner *slot = NULL;
    pthread_mutex_lock(&self->lock);
    resumed->is_resumed = true; /* all that is needed if its first run has yet to return */
    if (resumed->is_held) {
        dequeue(resumed);
        slot = offer(self, resumed, nns_now_ns());
    }
    pthread_mutex_unlock(&self->lock);
    if (slot)
        nns_engine_submit(self->engine, &slot->job);
}

void scheduler_hurry(scheduler *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_hurried = true;
    for (task_queue *queue = LIST_FIRST(&self->backlogged); queue; queue = LIST_NEXT(queue, link))
        task_queue_end_lingering(queue);
    employ_idle(self, nns_now_ns());
    pthread_mutex_unlock(&self->lock);
}

size_t scheduler_depth(scheduler *self, const task_queue *queue)
{
    pthread_mutex_lock(&self->lock);
    size_t depth = queue->depth;
    pthread_mutex_unlock(&self->lock);
    return depth;
}

static void free_scheduler(uv_handle_t *wake)
{
    scheduler *self = wake->data;
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static void close_wake(uv_handle_t *expiry)
{
    scheduler *self = expiry->data;
    uv_close((uv_handle_t *)&self->wake, free_scheduler);
}

void scheduler_close(scheduler *self)
{
    alarm_clock_close(&self->delay_end);
    uv_close((uv_handle_t *)&self->expiry, close_wake);
}

nns_status scheduler_create(uv_loop_t *loop, nns_engine *engine, scheduler **created,
                            nns_error *err)
{
    nns_engine_options settings = nns_engine_settings(engine);
    size_t workers = (size_t)settings.threads;
    scheduler *self = calloc(1, sizeof *self + workers * sizeof self->runners[0]);
    if (!self)
        return fail_no_memory(err);
    int failure = uv_async_init(loop, &self->wake, report_finished);
    if (failure) {
        free(self);
        return nns_fail(err, NNS_INTERNAL, "cannot start the scheduler: %s", uv_strerror(failure));
    }
    uv_timer_init(loop, &self->expiry);
    self->wake.data = self->expiry.data = self;
    self->engine = engine;
    self->workers = workers;
    self->budget_bytes = settings.max_memory_bytes;
    pthread_mutex_init(&self->lock, NULL);
    TAILQ_INIT(&self->finished);
    for (runner *slot = self->runners; slot < self->runners + workers; slot++) {
        *slot = (runner){.job.run = run_turn, .owner = self};
        SLIST_INSERT_HEAD(&self->idle, slot, link);
    }
    if (alarm_clock_open(&self->delay_end, loop, end_delays, err) != NNS_OK) {
        uv_close((uv_handle_t *)&self->expiry, close_wake);
        return err->status;
    }
    *created = self;
    return NNS_OK;
}
