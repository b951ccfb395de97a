/* The order of turns, with no worker: the test takes each step that one would. */
#include "service/sequences.h"
#include "support/unit.h"

typedef struct client {
    task task;
    sequence_ticket ticket;
    sequence_parameters wanted;
} client;

static struct {
    uv_loop_t loop;
    nns_engine *engine;
    scheduler *scheduler;
    sequences *sequences;
    sequence_index index;
    sequence_table table;
    client clients[8];
    size_t count;
} world;

static nns_error err;

static void set_up(size_t most)
{
    memset(&world, 0, sizeof world);
    world.table.index = &world.index;
    ck_assert_int_eq(uv_loop_init(&world.loop), 0);
    ASSERT_OK(nns_engine_create(&(nns_engine_options){.threads = 1}, &world.engine, &err));
    ASSERT_OK(scheduler_create(&world.loop, world.engine, &world.scheduler, &err));
    ASSERT_OK(sequences_create(&world.loop, world.scheduler, most, 1, &world.sequences, &err));
}

static void tear_down(void)
{
    for (size_t i = 0; i < world.count; i++)
        sequences_leave(world.sequences, &world.clients[i].ticket);
    ck_assert_ptr_null(world.index.by_id);
    ck_assert(!sequences_use(world.sequences, &world.table));
    sequences_close(world.sequences);
    scheduler_close(world.scheduler);
    uv_run(&world.loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&world.loop), 0);
    nns_engine_destroy(world.engine);
}

static client *arrive(char id)
{
    client *next = &world.clients[world.count++];
    next->wanted = (sequence_parameters){.id = {id}, .start = true};
    next->ticket = (sequence_ticket){&world.table, &next->task, .may_open = true};
    ck_assert(sequences_arrive(world.sequences, &next->ticket));
    return next;
}

static bool identify(client *decoded)
{
    return sequences_identify(world.sequences, &decoded->ticket, &decoded->wanted);
}

static void leave(client *done)
{
    sequences_leave(world.sequences, &done->ticket);
}

static nns_status begin(client *first)
{
    return sequences_begin(world.sequences, &first->ticket, true, &(nns_request){0}, &err);
}

START_TEST(turns_go_by_arrival_and_not_by_decoding)
{
    set_up(8);
    client *first = arrive('a'), *second = arrive('a'), *third = arrive('a');
    ck_assert(!identify(third));
    ck_assert(!identify(second));
    ck_assert(identify(first));
    ck_assert(!second->task.is_resumed);
    leave(first);
    ck_assert(second->task.is_resumed && !third->task.is_resumed);
    leave(second);
    ck_assert(third->task.is_resumed);
    tear_down();
}

START_TEST(another_sequence_waits_only_until_earlier_requests_are_decoded)
{
    set_up(8);
    client *first = arrive('a'), *other = arrive('b');
    ck_assert(!identify(other));
    ck_assert(identify(first));
    ck_assert(other->task.is_resumed);
    tear_down();
}

START_TEST(a_request_that_drops_out_holds_up_nobody)
{
    set_up(8);
    client *undecoded = arrive('a'), *first = arrive('a'), *expired = arrive('a');
    client *last = arrive('a');
    ck_assert(!identify(first) && !identify(expired) && !identify(last));
    leave(undecoded);
    ck_assert(first->task.is_resumed);
    leave(expired);
    ck_assert(!last->task.is_resumed);
    leave(first);
    ck_assert(last->task.is_resumed);
    tear_down();
}

START_TEST(a_start_holds_its_place_while_it_runs_and_gives_it_back_if_it_fails)
{
    set_up(1);
    client *first = arrive('a'), *other = arrive('b');
    ck_assert(identify(first) && identify(other));
    ASSERT_OK(begin(first));
    ASSERT_FAILS(begin(other), NNS_NO_MEMORY, "max-sequences is 1");
    leave(first);
    ck_assert_uint_eq(sequences_count_open(world.sequences, &world.table), 0);
    ASSERT_OK(begin(other));
    tear_down();
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        turns_go_by_arrival_and_not_by_decoding,
        another_sequence_waits_only_until_earlier_requests_are_decoded,
        a_request_that_drops_out_holds_up_nobody,
        a_start_holds_its_place_while_it_runs_and_gives_it_back_if_it_fails,
        NULL,
    };
    return suite_of("server sequences", tests);
}
