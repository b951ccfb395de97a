#include "support/unit.h"

#include "runtime/sharing.h"
#include "runtime/slots.h"

#define RUNS 2000

static nns_error err;

/* How many of the runs are shared, on a machine where they would take these times. */
static int shared_runs(nns_sharing *sharing, uint64_t alone_ns, uint64_t shared_ns)
{
    int shared = 0;
    for (int run = 0; run < RUNS; run++) {
        nns_sharing_turn turn = nns_sharing_begin(sharing);
        shared += turn.shares;
        if (turn.is_timed)
            nns_sharing_end(sharing, turn.shares ? shared_ns : alone_ns);
    }
    return shared;
}

START_TEST(short_kernels_follow_the_machine)
{
    nns_sharing sharing;
    nns_sharing_init(&sharing, 30, 300000);
    ck_assert_int_ge(shared_runs(&sharing, 300, 200), RUNS * 98 / 100);
    shared_runs(&sharing, 300, 600);
    ck_assert_int_le(shared_runs(&sharing, 300, 600), RUNS / 200);
    shared_runs(&sharing, 300, 280);
    ck_assert_int_ge(shared_runs(&sharing, 300, 280), RUNS * 99 / 100);
}
END_TEST

START_TEST(a_way_that_turns_slow_is_soon_left)
{
    nns_sharing sharing;
    nns_sharing_init(&sharing, 30, 300000);
    shared_runs(&sharing, 300, 200);
    ck_assert_int_le(shared_runs(&sharing, 300, 450), 30);
}
END_TEST

START_TEST(a_long_run_is_shared_again_soon_after_a_bad_spell)
{
    nns_sharing sharing;
    nns_sharing_init(&sharing, 60, 4e6);
    ck_assert_int_le(shared_runs(&sharing, 4000000, 6000000), RUNS / 14);
    ck_assert_int_ge(shared_runs(&sharing, 4000000, 2500000), RUNS - 60);
}
END_TEST

START_TEST(tiny_runs_and_long_kernels_make_no_trials)
{
    nns_sharing sharing;
    nns_sharing_init(&sharing, 5, 10000);
    ck_assert_int_eq(shared_runs(&sharing, 300, 200), 0);
    nns_sharing_init(&sharing, 50, 50e6);
    ck_assert_int_eq(shared_runs(&sharing, 300, 600), RUNS);
}
END_TEST

START_TEST(one_run_at_a_time_is_timed)
{
    nns_sharing sharing;
    nns_sharing_init(&sharing, 30, 300000);
    ck_assert(nns_sharing_begin(&sharing).is_timed);
    ck_assert(!nns_sharing_begin(&sharing).is_timed);
    nns_sharing_end(&sharing, 0);
    ck_assert(nns_sharing_begin(&sharing).is_timed);
}
END_TEST

START_TEST(tensors_in_one_slot_have_one_middle)
{
    const size_t sizes[] = {4096, 16384, 8192};
    nns_region region = {0};
    nns_slots slots = {0};
    int taken[3];
    for (int i = 0; i < 3; i++) {
        ASSERT_OK(nns_slots_take(&slots, sizes[i], &region, &taken[i], &err));
        nns_slots_give_back(&slots, taken[i]);
    }
    nns_slots_lay_out(&slots, 1024);
    ck_assert_uint_eq(slots.bytes, 16384);
    for (int i = 0; i < 3; i++)
        ck_assert_uint_eq(nns_slots_offset(&slots, taken[i], sizes[i]) + sizes[i] / 2, 1024 + 8192);
    nns_region_free(&region);
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("sharing", (const TTest *[]){short_kernels_follow_the_machine,
                                                 a_way_that_turns_slow_is_soon_left,
                                                 a_long_run_is_shared_again_soon_after_a_bad_spell,
                                                 tiny_runs_and_long_kernels_make_no_trials,
                                                 one_run_at_a_time_is_timed,
                                                 tensors_in_one_slot_have_one_middle, NULL});
}
