/* One worker, held by a gate, so that what waits behind it is known exactly. */
#include "service/scheduler.h"
#include "support/unit.h"
#include "util/macros.h"

typedef struct named_task {
    task task;
    char name;
} named_task;

static struct {
    uv_loop_t loop;
    nns_engine *engine;
    scheduler *scheduler;
    uv_sem_t gate;
    named_task tasks[16];
    size_t submitted, done;
    char ran[16], expired[16];
} state;

enum {
    GATED = '#',
    HELD = '?', /* until it is resumed */
};

static bool run_named(task *running, nns_worker *worker)
{
    (void)worker;
    char name = CONTAINER_OF(running, named_task, task)->name;
    if (name == GATED)
        uv_sem_wait(&state.gate);
    state.ran[strlen(state.ran)] = name;
    return name != HELD || strchr(state.ran, HELD) != strrchr(state.ran, HELD);
}

static void note_done(task *finished)
{
    if (finished->expired)
        state.expired[strlen(state.expired)] = CONTAINER_OF(finished, named_task, task)->name;
    state.done++;
}

static bool submit(task_queue *queue, char name, uint64_t deadline_ns)
{
    named_task *next = &state.tasks[state.submitted];
    *next = (named_task){{.run = run_named, .done = note_done, .deadline_ns = deadline_ns}, name};
    bool accepted = scheduler_submit(state.scheduler, queue, &next->task);
    state.submitted += accepted;
    return accepted;
}

static void start_behind_gate(task_queue *queue, size_t max_waiting)
{
    nns_error err;
    memset(&state, 0, sizeof state);
    ck_assert_int_eq(uv_loop_init(&state.loop), 0);
    ck_assert_int_eq(uv_sem_init(&state.gate, 0), 0);
    ASSERT_OK(nns_engine_create(&(nns_engine_options){.threads = 1}, &state.engine, &err));
    ASSERT_OK(scheduler_create(&state.loop, state.engine, max_waiting, &state.scheduler, &err));
    ck_assert(submit(queue, GATED, UINT64_MAX));
}

static void open_gate_and_finish(void)
{
    uv_sem_post(&state.gate);
    while (state.done < state.submitted)
        uv_run(&state.loop, UV_RUN_ONCE);
    scheduler_close(state.scheduler);
    uv_run(&state.loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&state.loop), 0);
    nns_engine_destroy(state.engine);
    uv_sem_destroy(&state.gate);
}

START_TEST(queues_take_turns_and_keep_their_order)
{
    task_queue busy = {0}, quiet = {0};
    start_behind_gate(&busy, 8);
    for (const char *name = "abcdXY"; *name != '\0'; name++)
        ck_assert(submit(*name >= 'a' ? &busy : &quiet, *name, UINT64_MAX));
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#XaYbcd");
}

START_TEST(a_full_queue_refuses_and_leaves_room_in_others)
{
    task_queue full = {0}, other = {0};
    start_behind_gate(&full, 2);
    ck_assert(submit(&full, 'a', UINT64_MAX));
    ck_assert(submit(&full, 'b', UINT64_MAX));
    ck_assert(!submit(&full, 'c', UINT64_MAX));
    ck_assert(submit(&other, 'X', UINT64_MAX));
    ck_assert_uint_eq(scheduler_depth(state.scheduler, &full), 2);
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#Xab");
}

START_TEST(a_task_expires_while_every_worker_is_busy)
{
    task_queue queue = {0};
    start_behind_gate(&queue, 8);
    ck_assert(submit(&queue, 'a', UINT64_MAX));
    ck_assert(submit(&queue, 'b', nns_now_ns()));
    while (state.done == 0)
        uv_run(&state.loop, UV_RUN_ONCE);
    ck_assert_str_eq(state.expired, "b");
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#a");
}

/* Leaves the worker idle, and the task after the gate held. */
static void hold_a_task(task_queue *queue, uint64_t deadline_ns)
{
    start_behind_gate(queue, 2);
    ck_assert(submit(queue, HELD, deadline_ns));
    ck_assert(submit(queue, 'a', UINT64_MAX));
    uv_sem_post(&state.gate);
    while (state.done < 2)
        uv_run(&state.loop, UV_RUN_ONCE);
}

START_TEST(a_held_task_frees_its_worker_and_goes_first_once_resumed)
{
    task_queue queue = {0};
    hold_a_task(&queue, UINT64_MAX);
    ck_assert_uint_eq(scheduler_depth(state.scheduler, &queue), 1);
    ck_assert(submit(&queue, GATED, UINT64_MAX));
    ck_assert(submit(&queue, 'b', UINT64_MAX));
    ck_assert(!submit(&queue, 'c', UINT64_MAX));
    scheduler_resume(state.scheduler, &state.tasks[1].task);
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#?a#?b");
}

START_TEST(a_held_task_expires)
{
    task_queue queue = {0};
    hold_a_task(&queue, nns_now_ns() + NS_PER_SECOND / 5);
    open_gate_and_finish();
    ck_assert_str_eq(state.expired, "?");
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        queues_take_turns_and_keep_their_order,
        a_full_queue_refuses_and_leaves_room_in_others,
        a_task_expires_while_every_worker_is_busy,
        a_held_task_frees_its_worker_and_goes_first_once_resumed,
        a_held_task_expires,
        NULL,
    };
    return suite_of("server scheduler", tests);
}
