/* On a made-up clock: a model of 10 ms on two workers. */
#include "service/overload.h"
#include "support/unit.h"

#define MS UINT64_C(1000000)

enum {
    MAX_QUEUE = 128,
    WORKERS = 2,
    SHORT_QUEUE = 20,
};

static overload watched;
static uint64_t now_ns;

static void start(void)
{
    watched = (overload){0};
    now_ns = MS;
    overload_note_served(&watched, 1, 10 * MS - 1);
}

/* Serves one request in each step of 10 ms. Gives the number of cuts. */
static int pass_time(int milliseconds, int losses_per_step, int steps_per_loss)
{
    int cuts = 0;
    for (int step = 0; step < milliseconds / 10; step++, now_ns += 10 * MS) {
        overload_note_served(&watched, 1, 10 * MS - 1);
        for (int i = 0; i < losses_per_step && step % steps_per_loss == 0; i++)
            cuts += overload_note_loss(&watched, now_ns);
    }
    return cuts;
}

static size_t limit(void)
{
    return overload_queue_limit(&watched, MAX_QUEUE, WORKERS, 0, now_ns);
}

START_TEST(bursts_keep_the_whole_queue)
{
    start();
    for (int burst = 0; burst < 3; burst++)
        ck_assert_int_eq(pass_time(400, 100, 1) + pass_time(600, 0, 1), 0);
    ck_assert_uint_eq(limit(), MAX_QUEUE);
}

START_TEST(a_few_losses_keep_the_whole_queue)
{
    start();
    ck_assert_int_eq(pass_time(20000, 1, 5), 0);
}

START_TEST(lasting_losses_cut_it_until_the_workers_catch_up)
{
    start();
    ck_assert_int_eq(pass_time(600, 9, 1), 1);
    ck_assert_uint_eq(limit(), SHORT_QUEUE);
    ck_assert_uint_eq(overload_queue_limit(&watched, 3, WORKERS, 0, now_ns), 3);
    ck_assert_uint_eq(overload_queue_limit(&watched, MAX_QUEUE, WORKERS, 16, now_ns), 64);
    overload_note_calm(&watched);
    ck_assert_uint_eq(limit(), MAX_QUEUE);
    ck_assert_int_eq(pass_time(400, 9, 1), 0);
}

START_TEST(the_whole_queue_is_tried_again_and_cut_at_once_if_it_overflows)
{
    start();
    ck_assert_int_eq(pass_time(10500, 9, 1), 1);
    ck_assert_uint_eq(limit(), MAX_QUEUE);
    ck_assert_int_eq(pass_time(10, 9, 1), 1);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        bursts_keep_the_whole_queue,
        a_few_losses_keep_the_whole_queue,
        lasting_losses_cut_it_until_the_workers_catch_up,
        the_whole_queue_is_tried_again_and_cut_at_once_if_it_overflows,
        NULL,
    };
    return suite_of("server overload", tests);
}
