#include "service/scheduler.h"

#include "util/fail.h"
#include "util/macros.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    EXPIRY_PERIOD_MS = 50,
};

/*
 * There is one runner for each worker, so tasks wait here, where they can take turns and expire,
 * and never in the engine. A runner takes its next task itself, without a trip through the loop.
 */
typedef struct runner {
    nns_job job;
    scheduler *owner;
    task *current;
    SLIST_ENTRY(runner) link;
} runner;

struct scheduler {
    nns_engine *engine;
    size_t max_waiting;
    uv_async_t wake;
    uv_timer_t expiry;

    pthread_mutex_t lock; /* over what follows, and over every task_queue */
    LIST_HEAD(, task_queue) backlogged;
    SLIST_HEAD(, runner) idle;
    struct task_list finished;
    uint64_t turn;
    runner runners[];
};

static struct task_list *list_of(task *queued)
{
    return queued->is_held ? &queued->queue->held : &queued->queue->waiting;
}

/* A task that is resumed has had its wait, and goes first. */
static void enqueue(scheduler *self, task *added)
{
    task_queue *queue = added->queue;
    if (queue->depth++ == 0) {
        TAILQ_INIT(&queue->waiting);
        TAILQ_INIT(&queue->held);
        LIST_INSERT_HEAD(&self->backlogged, queue, link);
    }
    if (added->is_resumed)
        TAILQ_INSERT_HEAD(list_of(added), added, link);
    else
        TAILQ_INSERT_TAIL(list_of(added), added, link);
}

static void dequeue(task *removed)
{
    task_queue *queue = removed->queue;
    TAILQ_REMOVE(list_of(removed), removed, link);
    removed->is_held = false;
    if (--queue->depth == 0)
        LIST_REMOVE(queue, link);
}

/* The turn goes to the queue that has gone longest without one. */
static task *take_next(scheduler *self)
{
    task_queue *chosen = NULL;
    for (task_queue *queue = LIST_FIRST(&self->backlogged); queue; queue = LIST_NEXT(queue, link)) {
        if (!TAILQ_EMPTY(&queue->waiting) && (!chosen || queue->last_turn < chosen->last_turn))
            chosen = queue;
    }
    if (!chosen)
        return NULL;
    chosen->last_turn = ++self->turn;
    task *next = TAILQ_FIRST(&chosen->waiting);
    dequeue(next);
    return next;
}

/* Queues the task, or gives it to a runner, which the caller starts once it has unlocked. */
static runner *offer(scheduler *self, task *offered)
{
    runner *slot = SLIST_FIRST(&self->idle);
    if (slot) {
        SLIST_REMOVE_HEAD(&self->idle, link);
        slot->current = offered;
        offered->queue->last_turn = ++self->turn;
    } else {
        enqueue(self, offered);
    }
    return slot;
}

static bool is_overdue(const task *waiting, uint64_t now_ns)
{
    return now_ns >= waiting->deadline_ns || (waiting->abandoned && *waiting->abandoned);
}

static void end_wait(task *waiting, uint64_t now_ns)
{
    waiting->waited_ns = now_ns - waiting->submitted_ns;
    waiting->expired = is_overdue(waiting, now_ns);
}

static void run_task(nns_job *job, nns_worker *worker)
{
    runner *slot = CONTAINER_OF(job, runner, job);
    scheduler *self = slot->owner;
    task *current = slot->current;
    end_wait(current, nns_now_ns());
    bool finished = current->expired || current->run(current, worker);

    pthread_mutex_lock(&self->lock);
    if (finished) {
        TAILQ_INSERT_TAIL(&self->finished, current, link);
    } else {
        current->is_held = !current->is_resumed;
        enqueue(self, current);
    }
    task *next = slot->current = take_next(self);
    if (!next)
        SLIST_INSERT_HEAD(&self->idle, slot, link);
    /* Under the lock: once the loop has seen the last task, it may close the handle. */
    uv_async_send(&self->wake);
    pthread_mutex_unlock(&self->lock);

    /* As a new job, so that others, such as a warm-up, get a worker under any load. */
    if (next)
        nns_engine_submit(self->engine, job);
}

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
        if (is_overdue(waiting, now_ns)) {
            end_wait(waiting, now_ns);
            dequeue(waiting);
            TAILQ_INSERT_TAIL(&self->finished, waiting, link);
        }
    }
}

static void expire_waiting(uv_timer_t *expiry)
{
    scheduler *self = expiry->data;
    uint64_t now_ns = nns_now_ns();
    pthread_mutex_lock(&self->lock);
    for (task_queue *queue = LIST_FIRST(&self->backlogged), *next; queue; queue = next) {
        next = LIST_NEXT(queue, link);
        expire_in(self, &queue->waiting, now_ns);
        expire_in(self, &queue->held, now_ns);
    }
    if (LIST_EMPTY(&self->backlogged))
        uv_timer_stop(expiry);
    pthread_mutex_unlock(&self->lock);
    report_finished(&self->wake);
}

bool scheduler_submit(scheduler *self, task_queue *queue, task *submitted)
{
    submitted->submitted_ns = nns_now_ns();
    submitted->queue = queue;
    pthread_mutex_lock(&self->lock);
    bool accepted =
        queue->depth < self->max_waiting || (queue->depth == 0 && !SLIST_EMPTY(&self->idle));
    runner *slot = accepted ? offer(self, submitted) : NULL;
    watch_deadlines(self);
    pthread_mutex_unlock(&self->lock);
    if (slot)
        nns_engine_submit(self->engine, &slot->job);
    return accepted;
}

void scheduler_resume(scheduler *self, task *resumed)
{
    runner *slot = NULL;
    pthread_mutex_lock(&self->lock);
    resumed->is_resumed = true; /* all that is needed if its first run has yet to return */
    if (resumed->is_held) {
        dequeue(resumed);
        slot = offer(self, resumed);
    }
    pthread_mutex_unlock(&self->lock);
    if (slot)
        nns_engine_submit(self->engine, &slot->job);
}

size_t scheduler_depth(scheduler *self, const task_queue *queue)
{
    pthread_mutex_lock(&self->lock);
    size_t depth = queue->depth;
    pthread_mutex_unlock(&self->lock);
    return depth;
}

nns_status scheduler_create(uv_loop_t *loop, nns_engine *engine, size_t max_waiting,
                            scheduler **created, nns_error *err)
{
    size_t workers = (size_t)nns_engine_settings(engine).threads;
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
    self->max_waiting = max_waiting;
    pthread_mutex_init(&self->lock, NULL);
    TAILQ_INIT(&self->finished);
    for (runner *slot = self->runners; slot < self->runners + workers; slot++) {
        *slot = (runner){.job.run = run_task, .owner = self};
        SLIST_INSERT_HEAD(&self->idle, slot, link);
    }
    *created = self;
    return NNS_OK;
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
    uv_close((uv_handle_t *)&self->expiry, close_wake);
}
