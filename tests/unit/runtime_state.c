/* State through the public interface. The model gives 7, then every number that it has been sent.
 */
#include "support/unit.h"

#include "runtime/engine.h"

#define HISTORY "tests/unit/history.tflite" /* written by tests/server/stateful.py */
#define FATAL 100

static nns_error err;

static struct {
    nns_engine *engine;
    nns_model *model;
    int32_t number;
    nns_request request;
    nns_status status;
    char heard[16];
    nns_state *next;
} run;

static nns_status load(size_t budget)
{
    memset(&run, 0, sizeof run);
    nns_engine_options options = {.threads = 2, .max_memory_bytes = budget};
    ASSERT_OK(nns_engine_create(&options, &run.engine, &err));
    return nns_model_load(run.engine, HISTORY, &run.model, &err);
}

static void unload(void)
{
    nns_model_release(run.model);
    nns_pool_destroy(run.engine->pool);
    ck_assert_uint_eq(nns_engine_memory_used(run.engine), 0);
    nns_free(run.engine);
}

static void infer(void *context, nns_worker *worker)
{
    nns_result result = {0};
    run.status = nns_model_run(context, worker, &run.request, &result, &err);
    run.next = result.next_state;
    memset(run.heard, 0, sizeof run.heard);
    for (int64_t i = 0; run.status == NNS_OK && i < result.outputs[0].tensor.shape.dims[0]; i++)
        run.heard[i] = (char)('0' + nns_tensor_integer(&result.outputs[0].tensor, i));
}

static nns_state *tell_model(nns_model *model, const nns_state *state, int32_t number, bool keep)
{
    static const nns_named_tensor x = {"x", {NNS_INT32, {1, {1}}, &run.number}};
    run.number = number;
    run.request = (nns_request){.inputs = &x, .input_count = 1, .state = state, .keep_state = keep};
    nns_engine_call(run.engine, infer, model);
    return run.next;
}

static nns_state *tell(const nns_state *state, int32_t number)
{
    return tell_model(run.model, state, number, true);
}

START_TEST(a_state_can_be_run_from_any_number_of_times)
{
    ASSERT_OK(load(0));
    ck_assert_uint_eq(nns_model_describe(run.model)->variable_count, 1);
    nns_state *one = tell(NULL, 1), *two = tell(one, 2);
    ck_assert_str_eq(run.heard, "712");
    ck_assert_ptr_null(tell_model(run.model, one, 3, false));
    ck_assert_str_eq(run.heard, "713");
    nns_state_free(one);
    ck_assert_ptr_null(tell(two, FATAL));
    ASSERT_FAILS(run.status, NNS_BAD_INPUT, "divided by zero");
    nns_state_free(tell(two, 4));
    ck_assert_str_eq(run.heard, "7124");
    nns_state_free(tell(NULL, 5));
    ck_assert_str_eq(run.heard, "75");
    nns_state_free(two);
    unload();
}

START_TEST(a_state_is_charged_and_belongs_to_its_model)
{
    ASSERT_OK(load(0));
    nns_model *other;
    ASSERT_OK(nns_model_load(run.engine, HISTORY, &other, &err));
    nns_state *foreign = tell_model(other, NULL, 1, true);
    nns_model_release(other);
    ck_assert_ptr_null(tell(foreign, 2));
    ASSERT_FAILS(run.status, NNS_BAD_INPUT, "another model");
    nns_state_free(foreign);

    nns_state *own = tell(NULL, 1);
    size_t with_state = nns_engine_memory_used(run.engine);
    nns_state_free(own);
    ck_assert_uint_lt(nns_engine_memory_used(run.engine), with_state);
    unload();
}

START_TEST(any_budget_gives_a_state_or_a_refusal_and_leaks_nothing)
{
    nns_status status = NNS_NO_MEMORY;
    int refusals = -1;
    for (size_t budget = 1000; status != NNS_OK; budget += 500 + budget / 100, refusals++) {
        status = load(budget);
        if (status == NNS_OK) {
            nns_state *state = tell(NULL, 1);
            status = run.status;
            ck_assert((state != NULL) == (status == NNS_OK));
            nns_state_free(state);
        }
        ck_assert_msg(status == NNS_OK || nns_is_memory_failure(status), "%s", err.message);
        unload();
    }
    ck_assert_int_gt(refusals, 20);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        a_state_can_be_run_from_any_number_of_times,
        a_state_is_charged_and_belongs_to_its_model,
        any_budget_gives_a_state_or_a_refusal_and_leaks_nothing,
        NULL,
    };
    return suite_of("state", tests);
}
