/* Bounded queues in front of the engine's workers. It belongs to the loop's thread. */
#ifndef SERVER_SERVICE_SCHEDULER_H
#define SERVER_SERVICE_SCHEDULER_H

#include <nnservd.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <uv.h>

/* Embed this in your own struct, and keep it until `done` is called. */
typedef struct task {
    /* False has the task held in its queue, and run again after scheduler_resume. */
    bool (*run)(struct task *task, nns_worker *worker);
    void (*done)(struct task *task); /* on the loop */
    uint64_t deadline_ns;
    const atomic_bool *abandoned; /* optional: once true, it counts as the deadline */

    /* Set by the scheduler. */
    bool expired; /* the deadline came first, so `run` never ran to its end */
    bool is_held, is_resumed;
    struct task_queue *queue;
    uint64_t submitted_ns;
    uint64_t waited_ns;
    TAILQ_ENTRY(task) link;
} task;

TAILQ_HEAD(task_list, task);

/* The scheduler's own. Zeroed, it is empty; it must not move while tasks wait in it. */
typedef struct task_queue {
    struct task_list waiting, held;
    size_t depth; /* of both */
    uint64_t last_turn;
    LIST_ENTRY(task_queue) link;
} task_queue;

typedef struct scheduler scheduler;

nns_status scheduler_create(uv_loop_t *loop, nns_engine *engine, size_t max_waiting,
                            scheduler **created, nns_error *err);

/* False, and nothing is called, if `max_waiting` tasks wait in `queue`; with 0, for a worker. */
bool scheduler_submit(scheduler *self, task_queue *queue, task *submitted);

/* From any thread, once for a task, at any time between its first run and its `done`. */
void scheduler_resume(scheduler *self, task *resumed);

size_t scheduler_depth(scheduler *self, const task_queue *queue);

/* Every task must be done. The loop frees the scheduler on its next turn. */
void scheduler_close(scheduler *self);

#endif
