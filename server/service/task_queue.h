/* A task, and the queue of one model version. The scheduler's lock covers the functions here. */
#ifndef SERVER_SERVICE_TASK_QUEUE_H
#define SERVER_SERVICE_TASK_QUEUE_H

#include "service/overload.h"

#include <nnservd.h>
#include <stdatomic.h>
#include <sys/queue.h>

typedef struct task_terms {
    size_t max_waiting;       /* with 0, it needs an idle worker */
    size_t bytes;             /* of the memory budget, which it holds while it waits */
    uint64_t longest_wait_ns; /* or 0 */
    size_t max_batch;         /* in items; above 1, it may share a run */
    uint64_t batch_delay_ns;
} task_terms;

typedef enum task_outcome {
    TASK_RAN,
    TASK_EXPIRED, /* its deadline passed, or it was abandoned */
    TASK_WAITED_TOO_LONG,
    TASK_SHED, /* overload cut its queue short */
} task_outcome;

/* Embed this in your own struct, and keep it until `done` is called. */
typedef struct task {
    /* Optional: once, on a worker, before `run`. It may set `items`, and correct `terms`. */
    void (*prepare)(struct task *task);
    /* For two that have items. It is called under the scheduler's lock. */
    bool (*can_share_run)(const struct task *task, const struct task *other);
    /* Runs those after it in its batch too. False has a lone task held until scheduler_resume. */
    bool (*run)(struct task *task, nns_worker *worker);
    void (*done)(struct task *task); /* on the loop */
    uint64_t deadline_ns;
    const atomic_bool *abandoned; /* once true, it counts as the deadline. NULL is never shed. */
    task_terms terms;
    size_t items; /* that it adds to a batch; with 0 it runs alone */

    /* Set by the scheduler. */
    task_outcome outcome;
    struct task *next_in_batch;
    bool is_prepared, has_queued, is_held, is_resumed;
    struct task_queue *queue;
    uint64_t submitted_ns, preparing_ns, waited_ns;
    uint64_t lingers_until_ns; /* for its batch to fill; or 0 */
    TAILQ_ENTRY(task) link;
} task;

TAILQ_HEAD(task_list, task);

/* Zeroed, it is empty; it must not move while it has tasks that are not done. */
typedef struct task_queue {
    struct task_list waiting, held;
    size_t depth, bytes; /* of both */
    size_t promised;     /* places, to large bodies that are on their way */
    uint64_t promises_end_ns;
    overload overload;
    uint64_t used_ns; /* of the workers' time, on the scheduler's clock of fairness */
    uint64_t last_turn;
    LIST_ENTRY(task_queue) link;
} task_queue;

/* Tasks that have left their queue to share a run. */
typedef struct task_batch {
    struct task_list members;
    size_t count, items;
    bool is_full; /* it has no room for a task that could share the run */
} task_batch;

/* Why the task must not start at `now_ns`, or TASK_RAN. */
task_outcome task_judge(const task *self, uint64_t now_ns);

void task_queue_add(task *added);
void task_queue_remove(task *removed);

/* The first that waits for nothing but a worker, or NULL. */
task *task_queue_first(const task_queue *self, uint64_t now_ns);

/* The earliest time after `now_ns` at which a task stops lingering, or UINT64_MAX. */
uint64_t task_queue_next_alarm(const task_queue *self, uint64_t now_ns);

void task_queue_end_lingering(task_queue *self);

void task_batch_start(task_batch *self, task *first);

/* Takes in a task that is in no queue, if it can share the run and there is room. */
bool task_batch_offer(task_batch *self, task *offered);

/*
 * Moves the waiting tasks that fit into the batch. Returns one that is left in the queue and might
 * fit too once it is prepared, or NULL.
 */
task *task_batch_fill(task_batch *self, uint64_t now_ns);

/* Until when the batch may wait for more. */
uint64_t task_batch_due(const task_batch *self);

#endif
