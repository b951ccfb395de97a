/* The public interface on the demo model: its budget, its counters and its cancelling. */
#include "support/unit.h"

#include "nets/runner.h"

#define DEMO "examples/digits"

static nns_error err;

typedef struct session {
    nns_engine *engine;
    nns_model *model;
    nns_named_tensor *inputs;
    nns_request request;
    int runs;
    nns_status status;
} session;

static nns_status open_demo(session *s, size_t budget, int64_t batch)
{
    *s = (session){.runs = 1};
    nns_engine_options options = {.threads = 2, .max_memory_bytes = budget};
    ASSERT_OK(nns_engine_create(&options, &s->engine, &err));
    NNS_TRY(nns_model_load(s->engine, DEMO, &s->model, &err));
    NNS_TRY(nns_model_make_inputs(s->model, &(nns_named_shape){"image", SHAPE(batch, 1, 8, 8)}, 1,
                                  &s->inputs, &err));
    s->request = (nns_request){.inputs = s->inputs, .input_count = 1, .live = true};
    return NNS_OK;
}

static void close_demo(session *s)
{
    nns_free(s->inputs);
    nns_model_release(s->model);
    nns_pool_destroy(s->engine->pool);
    ck_assert_uint_eq(nns_engine_memory_used(s->engine), 0);
    nns_free(s->engine);
}

static void infer(void *context, nns_worker *worker)
{
    session *s = context;
    nns_result result;
    for (int i = 0; i < s->runs; i++)
        s->status = nns_model_run(s->model, worker, &s->request, &result, &err);
}

static void infer_without_memory(void *context, nns_worker *worker)
{
    session *s = context;
    infer(s, worker);
    s->engine->budget.reclaim = NULL;
    s->engine->budget.limit = nns_engine_memory_used(s->engine);
    infer(s, worker);
}

START_TEST(a_planned_run_allocates_nothing)
{
    session s;
    ASSERT_OK(open_demo(&s, 0, 3));
    nns_engine_call(s.engine, infer_without_memory, &s);
    ASSERT_OK(s.status);
    close_demo(&s);
}
END_TEST

static void explain(void *context, nns_worker *worker)
{
    session *s = context;
    nns_summary *summary = NULL;
    nns_profile *profile = NULL;
    infer(s, worker);
    if (s->status == NNS_OK)
        s->status = nns_model_profile(s->model, worker, &s->request, 2, 0, &profile, &err);
    if (s->status == NNS_OK)
        s->status = nns_model_summarize_run(s->model, worker, &s->request, &summary, &err);
    nns_summary_free(summary);
    nns_profile_free(profile);
}

START_TEST(any_budget_gives_an_answer_or_a_refusal_and_leaks_nothing)
{
    nns_status status = NNS_NO_MEMORY;
    int refusals = -1;
    for (size_t budget = 1000; status != NNS_OK; budget += 1000 + budget / 50, refusals++) {
        session s;
        status = open_demo(&s, budget, 1);
        if (status == NNS_OK) {
            nns_engine_call(s.engine, explain, &s);
            status = s.status;
        }
        ck_assert_msg(status == NNS_OK || nns_is_memory_failure(status), "%s", err.message);
        close_demo(&s);
    }
    ck_assert_int_gt(refusals, 50);
}
END_TEST

START_TEST(what_can_never_fit_differs_from_what_does_not_fit_now)
{
    session s;
    ASSERT_OK(open_demo(&s, 8 << 20, 10000));
    nns_engine_call(s.engine, infer, &s);
    ASSERT_FAILS(s.status, NNS_TOO_LARGE, "layer 'conv2d_0'");

    s.inputs[0].tensor.shape.dims[0] = 200;
    void *hoard =
        nns_engine_alloc(s.engine, (8 << 20) - nns_engine_memory_used(s.engine) - 200000, &err);
    nns_engine_call(s.engine, infer, &s);
    ASSERT_FAILS(s.status, NNS_NO_MEMORY, "in use");
    nns_free(hoard);
    nns_engine_call(s.engine, infer, &s);
    ASSERT_OK(s.status);
    close_demo(&s);
}
END_TEST

/* All in one job, so that no other worker holds an arena. */
static void infer_after_other_shapes(void *context, nns_worker *worker)
{
    session *s = context;
    nns_shape *shape = &s->inputs[0].tensor.shape, large = *shape;
    for (shape->dims[0] = 1; shape->dims[0] <= NNS_MAX_PLANS; shape->dims[0]++)
        infer(s, worker);
    *shape = large;
    infer(s, worker);
}

START_TEST(cached_plans_do_not_make_a_request_too_large)
{
    /* A prime, so that it runs whole, and takes all the memory that it is admitted for. */
    const int64_t batch = 199;
    session s;
    ASSERT_OK(open_demo(&s, 0, batch));
    nns_engine_call(s.engine, infer, &s);
    size_t needed = nns_engine_memory_used(s.engine);
    close_demo(&s);
    ASSERT_OK(open_demo(&s, needed + 100000, batch));
    nns_engine_call(s.engine, infer_after_other_shapes, &s);
    ASSERT_OK(s.status);
    close_demo(&s);
}
END_TEST

static void take_half_the_budget(void *context, nns_worker *worker)
{
    (void)worker;
    session *s = context;
    void *memory = nns_engine_alloc(s->engine, s->engine->budget.limit / 2, &err);
    s->status = memory ? NNS_OK : err.status;
    nns_free(memory);
}

static void hold_an_arena_and_take_half(void *context, nns_worker *worker)
{
    session *s = context;
    char *arena = nns_worker_arena(worker, s->engine->budget.limit / 2, &err);
    take_half_the_budget(s, worker);
    arena[0] = 1;
}

START_TEST(an_arena_gives_way_to_its_own_worker_once_its_job_has_ended)
{
    session s = {0};
    nns_engine_options options = {.threads = 1, .max_memory_bytes = 8 << 20};
    ASSERT_OK(nns_engine_create(&options, &s.engine, &err));
    nns_engine_call(s.engine, hold_an_arena_and_take_half, &s);
    ASSERT_FAILS(s.status, NNS_NO_MEMORY, "in use");
    nns_engine_call(s.engine, take_half_the_budget, &s);
    ASSERT_OK(s.status);
    close_demo(&s);
}
END_TEST

static nns_kernel_counter total_of(nns_model *model, bool by_layer)
{
    nns_kernel_counter *counters, total = {0};
    size_t count;
    ASSERT_OK(nns_model_kernel_counters(model, by_layer, &counters, &count, &err));
    for (size_t i = 0; i < count; i++) {
        total.calls += strcmp(counters[i].kernel, "softmax") == 0 ? counters[i].calls : 0;
        total.macs += counters[i].macs;
        total.ns += counters[i].ns;
    }
    nns_free(counters);
    return total;
}

START_TEST(counters_are_exact_and_outlive_evicted_plans)
{
    session s;
    nns_summary *summary;
    ASSERT_OK(open_demo(&s, 8 << 20, 1));
    ASSERT_OK(nns_model_summarize(s.model, NULL, 0, &summary, &err));
    s.runs = 1001;
    nns_engine_call(s.engine, infer, &s);
    size_t with_plan = nns_model_memory_bytes(s.model);
    ck_assert_ptr_null(nns_engine_alloc(s.engine, (8 << 20) - 1000, &err));
    ck_assert_uint_lt(nns_model_memory_bytes(s.model), with_plan);
    nns_engine_call(s.engine, infer, &s);
    s.request.live = false;
    nns_engine_call(s.engine, infer, &s);

    for (int by_layer = 0; by_layer < 2; by_layer++) {
        nns_kernel_counter total = total_of(s.model, by_layer);
        ck_assert_uint_eq(total.calls, 2002);
        ck_assert_uint_eq(total.macs, 2002 * (uint64_t)summary->macs);
        ck_assert_uint_gt(total.ns, 0);
    }
    nns_summary_free(summary);
    close_demo(&s);
}
END_TEST

static bool after_two_kernels(void *context)
{
    return ++*(int *)context > 2;
}

START_TEST(a_run_stops_between_kernels_and_is_not_counted)
{
    session s;
    int asked = 0;
    ASSERT_OK(open_demo(&s, 0, 1));
    s.request.cancelled = after_two_kernels;
    s.request.context = &asked;
    nns_engine_call(s.engine, infer, &s);
    ASSERT_FAILS(s.status, NNS_CANCELLED, "stopped");
    ck_assert_int_eq(asked, 3);
    ck_assert_uint_eq(total_of(s.model, false).macs, 0);
    close_demo(&s);
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("models",
                    (const TTest *[]){a_planned_run_allocates_nothing,
                                      any_budget_gives_an_answer_or_a_refusal_and_leaks_nothing,
                                      what_can_never_fit_differs_from_what_does_not_fit_now,
                                      cached_plans_do_not_make_a_request_too_large,
                                      an_arena_gives_way_to_its_own_worker_once_its_job_has_ended,
                                      counters_are_exact_and_outlive_evicted_plans,
                                      a_run_stops_between_kernels_and_is_not_counted, NULL});
}
