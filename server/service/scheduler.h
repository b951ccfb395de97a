/*
 * Bounded queues in front of the engine's workers, whose time they share equally. It belongs to the
 * loop's thread.
 */
#ifndef SERVER_SERVICE_SCHEDULER_H
#define SERVER_SERVICE_SCHEDULER_H

#include "service/task_queue.h"

#include <uv.h>

typedef struct scheduler scheduler;

nns_status scheduler_create(uv_loop_t *loop, nns_engine *engine, scheduler **created,
                            nns_error *err);

/* Fails if `queue` has no room now for a task on these terms, which then counts as refused. */
nns_status scheduler_admit(scheduler *self, task_queue *queue, const task_terms *terms,
                           nns_error *err);

/* Fails as scheduler_admit does, and then nothing is called. */
nns_status scheduler_submit(scheduler *self, task_queue *queue, task *submitted, nns_error *err);

/* From any thread, once for a task, at any time between its first run and its `done`. */
void scheduler_resume(scheduler *self, task *resumed);

/* From now on no batch waits to fill. */
void scheduler_hurry(scheduler *self);

size_t scheduler_depth(scheduler *self, const task_queue *queue);

/* Every task must be done. The loop frees the scheduler on its next turn. */
void scheduler_close(scheduler *self);

#endif
