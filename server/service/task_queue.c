#include "service/task_queue.h"

#include <sys/param.h>

enum {
    LOOK_AHEAD = 256, /* tasks that are passed over for a batch, however long the queue is */
};

task_outcome task_judge(const task *self, uint64_t now_ns)
{
    if (now_ns >= self->deadline_ns || (self->abandoned && *self->abandoned))
        return TASK_EXPIRED;
    uint64_t longest_ns = self->has_queued ? self->terms.longest_wait_ns : 0;
    if (longest_ns && now_ns - self->submitted_ns - self->preparing_ns > longest_ns)
        return TASK_WAITED_TOO_LONG;
    return TASK_RAN;
}

static struct task_list *list_of(task *queued)
{
    return queued->is_held ? &queued->queue->held : &queued->queue->waiting;
}

/* One that is resumed has had its wait, and goes first. One that is put back keeps its place. */
static task *successor_of(task *added)
{
    if (added->is_held || (!added->is_resumed && !added->is_prepared))
        return NULL;
    task *next = TAILQ_FIRST(&added->queue->waiting);
    while (next && !added->is_resumed && next->submitted_ns <= added->submitted_ns)
        next = TAILQ_NEXT(next, link);
    return next;
}

void task_queue_add(task *added)
{
    task_queue *queue = added->queue;
    if (queue->depth++ == 0) {
        TAILQ_INIT(&queue->waiting);
        TAILQ_INIT(&queue->held);
    }
    queue->bytes += added->terms.bytes;
    added->has_queued = true;
    task *next = successor_of(added);
    if (next)
        TAILQ_INSERT_BEFORE(next, added, link);
    else
        TAILQ_INSERT_TAIL(list_of(added), added, link);
}

void task_queue_remove(task *removed)
{
    TAILQ_REMOVE(list_of(removed), removed, link);
    removed->is_held = false;
    removed->queue->depth--;
    removed->queue->bytes -= removed->terms.bytes;
}

task *task_queue_first(const task_queue *self, uint64_t now_ns)
{
    task *first = TAILQ_FIRST(&self->waiting);
    while (first && first->lingers_until_ns > now_ns)
        first = TAILQ_NEXT(first, link);
    return first;
}

uint64_t task_queue_next_alarm(const task_queue *self, uint64_t now_ns)
{
    uint64_t alarm_ns = UINT64_MAX;
    for (const task *next = TAILQ_FIRST(&self->waiting); next; next = TAILQ_NEXT(next, link)) {
        if (next->lingers_until_ns > now_ns)
            alarm_ns = MIN(alarm_ns, next->lingers_until_ns);
    }
    return alarm_ns;
}

void task_queue_end_lingering(task_queue *self)
{
    for (task *next = TAILQ_FIRST(&self->waiting); next; next = TAILQ_NEXT(next, link))
        next->lingers_until_ns = 0;
}

static void add_member(task_batch *self, task *added)
{
    TAILQ_INSERT_TAIL(&self->members, added, link);
    self->count++;
    self->items += added->items;
    self->is_full = self->items == 0 || self->items >= TAILQ_FIRST(&self->members)->terms.max_batch;
}

void task_batch_start(task_batch *self, task *first)
{
    *self = (task_batch){0};
    TAILQ_INIT(&self->members);
    add_member(self, first);
}

static bool has_room_for(task_batch *self, const task *offered)
{
    const task *first = TAILQ_FIRST(&self->members);
    if (self->is_full || offered->items == 0 || !first->can_share_run(first, offered))
        return false;
    self->is_full = self->items + offered->items > first->terms.max_batch;
    return !self->is_full;
}

bool task_batch_offer(task_batch *self, task *offered)
{
    if (!has_room_for(self, offered))
        return false;
    add_member(self, offered);
    return true;
}

task *task_batch_fill(task_batch *self, uint64_t now_ns)
{
    task *next = TAILQ_FIRST(&TAILQ_FIRST(&self->members)->queue->waiting);
    for (int passed = 0; next && !self->is_full && passed < LOOK_AHEAD;) {
        task *waiting = next;
        next = TAILQ_NEXT(waiting, link);
        bool is_wanted = waiting->terms.max_batch > 1 && task_judge(waiting, now_ns) == TASK_RAN;
        if (is_wanted && !waiting->is_prepared)
            return waiting;
        if (is_wanted && has_room_for(self, waiting)) {
            task_queue_remove(waiting);
            add_member(self, waiting);
        } else {
            passed++;
        }
    }
    return NULL;
}

/* No task spends more than half of the time that it has on waiting for others. */
static uint64_t longest_delay(const task *member)
{
    uint64_t left_ns = member->deadline_ns - MIN(member->deadline_ns, member->submitted_ns);
    if (member->terms.longest_wait_ns)
        left_ns = MIN(left_ns, member->terms.longest_wait_ns);
    return MIN(member->terms.batch_delay_ns, left_ns / 2);
}

uint64_t task_batch_due(const task_batch *self)
{
    uint64_t due_ns = UINT64_MAX;
    for (const task *member = TAILQ_FIRST(&self->members); member;
         member = TAILQ_NEXT(member, link))
        due_ns = MIN(due_ns, member->submitted_ns + longest_delay(member));
    return due_ns;
}
