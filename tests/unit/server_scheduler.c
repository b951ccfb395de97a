/* One worker, held by a gate, so that what waits behind it is known exactly. */
#include "service/scheduler.h"
#include "support/unit.h"
#include "util/macros.h"

#include <ctype.h>

enum {
    MOST_TASKS = 64,
};

#define HOUR_NS (3600 * NS_PER_SECOND)

typedef struct named_task {
    task task;
    char name;
} named_task;

static struct {
    uv_loop_t loop;
    nns_engine *engine;
    scheduler *scheduler;
    uv_sem_t gate;
    task_terms terms; /* of the tasks to come */
    atomic_bool abandoned;
    named_task tasks[MOST_TASKS];
    size_t submitted, done;
    char ran[2 * MOST_TASKS]; /* "+" joins those of a batch */
    char by_outcome[TASK_SHED + 1][MOST_TASKS];
    nns_error refusal;
} state;

enum {
    GATED = '#',
    HELD = '?', /* until it is resumed */
};

static char name_of(const task *named)
{
    return CONTAINER_OF(named, named_task, task)->name;
}

static void append(char *names, char name)
{
    names[strlen(names)] = name;
}

/* A letter is one item, and a digit so many. */
static void count_items(task *prepared)
{
    int name = (unsigned char)name_of(prepared);
    if (prepared->terms.max_batch > 1 && isalnum(name))
        prepared->items = isdigit(name) ? (size_t)(name - '0') : 1;
}

static bool have_same_case(const task *one, const task *other)
{
    return !isupper((unsigned char)name_of(one)) == !isupper((unsigned char)name_of(other));
}

static bool run_named(task *running, nns_worker *worker)
{
    (void)worker;
    char name = name_of(running);
    if (name == GATED)
        uv_sem_wait(&state.gate);
    append(state.ran, name);
    for (const task *next = running->next_in_batch; next; next = next->next_in_batch) {
        append(state.ran, '+');
        append(state.ran, name_of(next));
    }
    return name != HELD || strchr(state.ran, HELD) != strrchr(state.ran, HELD);
}

static void note_done(task *finished)
{
    append(state.by_outcome[finished->outcome], name_of(finished));
    state.done++;
}

static bool submit(task_queue *queue, char name, uint64_t deadline_ns)
{
    named_task *next = &state.tasks[state.submitted];
    *next = (named_task){{.prepare = count_items,
                          .can_share_run = have_same_case,
                          .run = run_named,
                          .done = note_done,
                          .deadline_ns = deadline_ns,
                          .abandoned = name == HELD ? NULL : &state.abandoned,
                          .terms = state.terms},
                         name};
    bool accepted = scheduler_submit(state.scheduler, queue, &next->task, &state.refusal) == NNS_OK;
    state.submitted += accepted;
    return accepted;
}

static void submit_all(task_queue *queue, const char *names)
{
    for (; *names != '\0'; names++)
        ck_assert(submit(queue, *names, UINT64_MAX));
}

static void start_behind_gate(task_queue *queue, size_t max_waiting)
{
    nns_error err;
    memset(&state, 0, sizeof state);
    state.terms.max_waiting = max_waiting;
    ck_assert_int_eq(uv_loop_init(&state.loop), 0);
    ck_assert_int_eq(uv_sem_init(&state.gate, 0), 0);
    nns_engine_options options = {.threads = 1};
    ASSERT_OK(nns_engine_create(&options, &state.engine, &err));
    ASSERT_OK(scheduler_create(&state.loop, state.engine, &state.scheduler, &err));
    ck_assert(submit(queue, GATED, UINT64_MAX));
}

static void await_done(size_t count)
{
    while (state.done < count)
        uv_run(&state.loop, UV_RUN_ONCE);
}

static void open_gate_and_finish(void)
{
    uv_sem_post(&state.gate);
    await_done(state.submitted);
    scheduler_close(state.scheduler);
    uv_run(&state.loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&state.loop), 0);
    nns_engine_destroy(state.engine);
    uv_sem_destroy(&state.gate);
}

START_TEST(the_queue_that_has_used_less_time_goes_first)
{
    task_queue gated = {0}, slow = {.used_ns = HOUR_NS}, fast = {0};
    start_behind_gate(&gated, 8);
    submit_all(&slow, "abc");
    submit_all(&fast, "XYZ");
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#XYZabc");
}

START_TEST(a_turn_is_charged_to_its_queue)
{
    task_queue busy = {0}, quiet = {0};
    start_behind_gate(&busy, 8);
    submit_all(&busy, "a");
    submit_all(&quiet, "X");
    uint64_t start_ns = state.tasks[0].task.submitted_ns;
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#Xa");
    ck_assert(busy.used_ns > 0 && busy.used_ns <= nns_now_ns() - start_ns);
}

START_TEST(a_queue_saves_up_no_time)
{
    task_queue veteran = {.used_ns = HOUR_NS}, newcomer = {0};
    start_behind_gate(&veteran, 8);
    submit_all(&newcomer, "X");
    open_gate_and_finish();
    ck_assert_uint_ge(newcomer.used_ns, HOUR_NS);
}

START_TEST(a_full_queue_refuses_and_leaves_room_in_others)
{
    task_queue full = {0}, other = {0};
    start_behind_gate(&full, 2);
    submit_all(&full, "ab");
    ck_assert(!submit(&full, 'c', UINT64_MAX));
    ck_assert(submit(&other, 'X', UINT64_MAX));
    ck_assert_uint_eq(scheduler_depth(state.scheduler, &full), 2);
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#Xab");
}

START_TEST(a_large_body_on_its_way_has_a_place_for_a_while)
{
    task_queue queue = {.promises_end_ns = UINT64_MAX};
    start_behind_gate(&queue, 2);
    nns_error err;
    task_terms small = state.terms, large = {.max_waiting = 2, .bytes = 1 << 20};
    submit_all(&queue, "a");
    ASSERT_OK(scheduler_admit(state.scheduler, &queue, &large, &err));
    ck_assert(scheduler_admit(state.scheduler, &queue, &large, &err) == NNS_NO_MEMORY);
    ASSERT_OK(scheduler_admit(state.scheduler, &queue, &small, &err));
    queue.promises_end_ns = nns_now_ns();
    ASSERT_OK(scheduler_admit(state.scheduler, &queue, &large, &err));
    open_gate_and_finish();
}

START_TEST(a_task_expires_while_every_worker_is_busy)
{
    task_queue queue = {0};
    start_behind_gate(&queue, 8);
    ck_assert(submit(&queue, 'a', UINT64_MAX));
    ck_assert(submit(&queue, 'b', nns_now_ns()));
    state.terms.longest_wait_ns = 1;
    ck_assert(submit(&queue, 'c', UINT64_MAX));
    await_done(2);
    ck_assert_str_eq(state.by_outcome[TASK_EXPIRED], "b");
    ck_assert_str_eq(state.by_outcome[TASK_WAITED_TOO_LONG], "c");
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#a");
}

START_TEST(overload_sheds_the_oldest_but_none_of_a_sequence)
{
    /* It has been cut before, so that the next losses need not last. */
    task_queue queue = {.overload = {.request_ns = HOUR_NS}};
    start_behind_gate(&queue, 8);
    submit_all(&queue, "?abcdefg");
    queue.overload.short_until_ns = nns_now_ns();
    while (!strstr(state.refusal.message, "max-queue is 8, cut to 4"))
        ck_assert(!submit(&queue, 'X', UINT64_MAX));
    await_done(4);
    ck_assert_str_eq(state.by_outcome[TASK_SHED], "abcd");
    scheduler_resume(state.scheduler, &state.tasks[1].task);
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#??efg");
    ck_assert_uint_eq(queue.overload.short_until_ns, 0);
}

START_TEST(a_batch_takes_those_that_wait_and_fit)
{
    task_queue queue = {0};
    start_behind_gate(&queue, 16);
    state.terms.max_batch = 3;
    submit_all(&queue, "aXb-cYd32e");
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#a+b+cX+Y-d32+e");
}

START_TEST(a_batch_leaves_out_one_that_is_late)
{
    task_queue queue = {0};
    start_behind_gate(&queue, 8);
    state.terms.max_batch = 3;
    submit_all(&queue, "a");
    ck_assert(submit(&queue, 'b', nns_now_ns()));
    submit_all(&queue, "cd");
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#a+c+d");
    ck_assert_str_eq(state.by_outcome[TASK_EXPIRED], "b");
}

START_TEST(a_delay_takes_no_worker_and_ends_when_the_batch_is_full)
{
    task_queue queue = {0};
    start_behind_gate(&queue, 8);
    state.terms.max_batch = 3;
    state.terms.batch_delay_ns = HOUR_NS;
    submit_all(&queue, "ab-");
    uv_sem_post(&state.gate);
    await_done(2);
    ck_assert_uint_eq(scheduler_depth(state.scheduler, &queue), 2);
    submit_all(&queue, "c");
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#-c+a+b");
}

START_TEST(a_delay_ends_no_sooner_than_it_says)
{
    task_queue queue = {0};
    start_behind_gate(&queue, 8);
    state.terms.max_batch = 3;
    state.terms.batch_delay_ns = NS_PER_SECOND / 50;
    submit_all(&queue, "abX");
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#a+bX");
    ck_assert_uint_ge(state.tasks[3].task.waited_ns + state.tasks[3].task.preparing_ns,
                      state.terms.batch_delay_ns);
}

START_TEST(a_batch_that_fills_its_queue_waits_no_longer)
{
    task_queue queue = {0};
    start_behind_gate(&queue, 2);
    state.terms.max_batch = 3;
    state.terms.batch_delay_ns = HOUR_NS;
    submit_all(&queue, "ab");
    open_gate_and_finish();
    ck_assert_str_eq(state.ran, "#a+b");
}

/* Leaves the worker idle, and the task after the gate held. */
static void hold_a_task(task_queue *queue, uint64_t deadline_ns)
{
    start_behind_gate(queue, 2);
    ck_assert(submit(queue, HELD, deadline_ns));
    ck_assert(submit(queue, 'a', UINT64_MAX));
    uv_sem_post(&state.gate);
    await_done(2);
}

START_TEST(a_held_task_frees_its_worker_and_goes_first_once_resumed)
{
    task_queue queue = {0};
    hold_a_task(&queue, UINT64_MAX);
    ck_assert_uint_eq(scheduler_depth(state.scheduler, &queue), 1);
    submit_all(&queue, "#b");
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
    ck_assert_str_eq(state.by_outcome[TASK_EXPIRED], "?");
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        the_queue_that_has_used_less_time_goes_first,
        a_turn_is_charged_to_its_queue,
        a_queue_saves_up_no_time,
        a_full_queue_refuses_and_leaves_room_in_others,
        a_large_body_on_its_way_has_a_place_for_a_while,
        a_task_expires_while_every_worker_is_busy,
        overload_sheds_the_oldest_but_none_of_a_sequence,
        a_batch_takes_those_that_wait_and_fit,
        a_batch_leaves_out_one_that_is_late,
        a_delay_takes_no_worker_and_ends_when_the_batch_is_full,
        a_delay_ends_no_sooner_than_it_says,
        a_batch_that_fills_its_queue_waits_no_longer,
        a_held_task_frees_its_worker_and_goes_first_once_resumed,
        a_held_task_expires,
        NULL,
    };
    return suite_of("server scheduler", tests);
}
