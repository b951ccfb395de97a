/* Branches and loops on nets built by hand, optimized and not. */
#include "support/unit.h"

#include "ir/control.h"
#include "nets/runner.h"
#include "ops/concat.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/reshape.h"

#define NAMES(...) (const char *[]){__VA_ARGS__}, NNS_COUNT(((const char *[]){__VA_ARGS__}))
#define FLOATS(...)                                                                                \
    ((nns_tensor){NNS_FP32, SHAPE(NNS_COUNT(((float[]){__VA_ARGS__}))), (float[]){__VA_ARGS__}})
#define COUNT(value) ((nns_tensor){.dtype = NNS_INT64, .data = &(int64_t){value}})

static nns_error err;
static nns_region region;
static nns_engine *engines[2];
static runner runners[2];

static void add(nns_net *net, const nns_op_type *type, const void *attributes, const char *a,
                const char *b, const char *output)
{
    nns_op *op,
        description = {type, attributes, (const char *[]){a, b}, b ? 2 : 1, NAMES(output), NULL};
    ASSERT_OK(nns_op_create(&region, &description, &op, &err));
    ASSERT_OK(nns_net_add(net, op, &err));
}

static void add_binary(nns_net *net, nns_function function, const char *a, const char *b,
                       const char *output)
{
    add(net, &nns_op_binary, &(nns_binary_attributes){.function = function}, a, b, output);
}

static void add_constant(nns_net *net, const char *name, nns_tensor given)
{
    nns_tensor tensor = given;
    ASSERT_OK(nns_net_add_constant(net, name, &tensor, false, &err));
    memcpy(tensor.data, given.data, nns_tensor_bytes(&given));
}

static void add_sum_is_below(nns_net *net, const char *x, const char *bound, const char *output)
{
    add(net, &nns_op_reduce, NULL, x, NULL, "sum");
    add_binary(net, NNS_LESS, "sum", bound, output);
}

static nns_net *finish(nns_net *net, const char *const *outputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ASSERT_OK(nns_net_declare_output(net, outputs[i], &err));
    ASSERT_OK(nns_net_complete(net, &err));
    return net;
}

static void add_if(nns_net *net, const char *condition, const nns_net *then_net,
                   const nns_net *else_net, const char *output)
{
    nns_op *op;
    ASSERT_OK(nns_op_create_if(
        &region, &(nns_if){condition, then_net, else_net, NAMES(output), NULL}, &op, &err));
    ASSERT_OK(nns_net_add(net, op, &err));
}

static void add_loop(nns_net *net, nns_loop loop)
{
    nns_op *op;
    ASSERT_OK(nns_op_create_loop(&region, &loop, &op, &err));
    ASSERT_OK(nns_net_add(net, op, &err));
}

static void open_both(const nns_net *net)
{
    for (int i = 0; i < 2; i++) {
        engines[i] = start_engine(NNS_ISA_BEST, 1, i);
        ASSERT_OK(runner_open(&runners[i], engines[i], net, &err));
    }
}

static void close_both(void)
{
    for (int i = 0; i < 2; i++) {
        runner_close(&runners[i]);
        nns_engine_destroy(engines[i]);
    }
    nns_region_free(&region);
}

static void assert_output(const nns_tensor *inputs, int output, nns_tensor expected)
{
    for (int i = 0; i < 2; i++) {
        ASSERT_OK(runner_run(&runners[i], inputs, &err));
        const nns_tensor *actual = &runners[i].outputs[output];
        nns_shape_text shape = nns_shape_format(&actual->shape);
        nns_shape_text expected_shape = nns_shape_format(&expected.shape);
        ck_assert_str_eq(shape.text, expected_shape.text);
        ck_assert_int_eq(actual->dtype, expected.dtype);
        for (int64_t j = 0; j < nns_shape_count(&expected.shape); j++)
            ck_assert_double_eq(nns_tensor_real(actual, j), nns_tensor_real(&expected, j));
    }
}

START_TEST(a_branch_on_an_input_is_settled_in_the_plan)
{
    nns_net *net = nns_net_create(&region, &err);
    nns_net *then = nns_net_create(&region, &err), *otherwise = nns_net_create(&region, &err);
    add_constant(net, "pair", FLOATS(10, 20));
    ASSERT_OK(nns_net_declare_input(net, "flag", &err));
    ASSERT_OK(nns_net_declare_input(net, "x", &err));
    add_binary(then, NNS_ADD, "x", "pair", "sum");
    add(otherwise, &nns_op_concat, NULL, "x", "x", "twice");
    add_if(net, "flag", finish(then, NAMES("sum")), finish(otherwise, NAMES("twice")), "y");
    open_both(finish(net, NAMES("y")));

    assert_output((nns_tensor[]){COUNT(1), FLOATS(1, 2)}, 0, FLOATS(11, 22));
    ck_assert_int_eq(runners[0].segments, 1);
    /* The side that is not taken could not take this shape. */
    assert_output((nns_tensor[]){COUNT(0), FLOATS(1, 2, 3)}, 0, FLOATS(1, 2, 3, 1, 2, 3));
    ASSERT_FAILS(runner_run(&runners[0], (nns_tensor[]){COUNT(1), FLOATS(1, 2, 3)}, &err),
                 NNS_BAD_INPUT, "do not broadcast");
    ASSERT_FAILS(runner_run(&runners[0], (nns_tensor[]){FLOATS(1, 1), FLOATS(1, 2)}, &err),
                 NNS_BAD_INPUT, "one element in the condition");
    close_both();
}
END_TEST

START_TEST(branches_on_data_nest)
{
    nns_net *nets[5];
    for (int i = 0; i < 5; i++)
        nets[i] = nns_net_create(&region, &err);
    nns_net *net = nets[0], *small = nets[1], *large = nets[2], *medium = nets[3], *huge = nets[4];
    add_constant(net, "ten", FLOATS(10));
    add_constant(large, "hundred", FLOATS(100));
    add_binary(small, NNS_ADD, "x", "ten", "raised");
    add_binary(medium, NNS_SUBTRACT, "square", "x", "lowered");
    add_constant(huge, "cap", FLOATS(-1));
    add_binary(large, NNS_MULTIPLY, "x", "x", "square");
    add_sum_is_below(large, "square", "hundred", "is_medium");
    add_if(large, "is_medium", finish(medium, NAMES("lowered")), finish(huge, NAMES("cap")), "z");
    add_sum_is_below(net, "x", "ten", "is_small");
    add_if(net, "is_small", finish(small, NAMES("raised")), finish(large, NAMES("z")), "y");
    open_both(finish(net, NAMES("y")));

    for (int round = 0; round < 2; round++) {
        assert_output(&FLOATS(1, 2), 0, FLOATS(11, 12));
        assert_output(&FLOATS(5, 6), 0, FLOATS(20, 30));
        assert_output(&FLOATS(9, 9), 0, FLOATS(-1));
    }
    close_both();
}
END_TEST

/* x = x w while its sum is below `bound`, at most `trips` times; also the sums and iterations. */
static const nns_net *powers(bool has_bound)
{
    nns_net *net = nns_net_create(&region, &err), *body = nns_net_create(&region, &err);
    add_constant(net, "w", (nns_tensor){NNS_FP32, SHAPE(2, 2), (float[]){1, 1, 1, 0}});
    add_constant(net, "bound", FLOATS(10));
    add(body, &nns_op_matmul, NULL, "state", "w", "next");
    add_sum_is_below(body, "next", "bound", "below");
    finish(body, NAMES(has_bound ? "below" : "going", "next", "sum", "i"));
    add_loop(net, (nns_loop){.trip_count = "trips",
                             .initial = (const char *[]){"x"},
                             .carried_count = 1,
                             .body = body,
                             .body_iteration = "i",
                             .body_condition = "going",
                             .body_carried = (const char *[]){"state"},
                             .outputs = NAMES("last", "sums", "numbers")});
    add_binary(net, NNS_ADD, "last", "x", "y");
    return finish(net, NAMES("y", "sums", "numbers"));
}

START_TEST(a_loop_carries_scans_and_ends_by_count_or_condition)
{
    open_both(powers(true));
    assert_output((nns_tensor[]){COUNT(3), FLOATS(1, 0)}, 0, FLOATS(4, 2));
    assert_output((nns_tensor[]){COUNT(INT64_MAX), FLOATS(1, 0)}, 1, FLOATS(2, 3, 5, 8, 13));
    assert_output((nns_tensor[]){COUNT(3), FLOATS(1, 0)}, 2,
                  (nns_tensor){NNS_INT64, SHAPE(3), (int64_t[]){0, 1, 2}});
    assert_output((nns_tensor[]){COUNT(0), FLOATS(1, 0)}, 0, FLOATS(2, 0));
    assert_output((nns_tensor[]){COUNT(0), FLOATS(1, 0)}, 2,
                  (nns_tensor){NNS_INT64, SHAPE(0), NULL});
    ck_assert_ptr_nonnull(runners[0].program.bodies[0].graph.nodes.items[0].packed);
    close_both();
}
END_TEST

START_TEST(a_loop_of_no_iterations_leaves_a_plan_that_has_workers)
{
    open_both(powers(true));
    assert_output((nns_tensor[]){COUNT(0), FLOATS(1, 0)}, 0, FLOATS(2, 0));
    const nns_plan *body = runners[0].program.bodies[0].plans[0];
    ck_assert_int_gt(body->steps.count, 0);
    for (size_t i = 0; i < body->steps.count; i++)
        ck_assert_int_ge(body->steps.items[i].workers, 1);
    close_both();
}
END_TEST

START_TEST(an_endless_loop_is_refused)
{
    open_both(powers(false));
    ASSERT_FAILS(runner_run(&runners[0], (nns_tensor[]){COUNT(INT64_MAX), FLOATS(0, 0)}, &err),
                 NNS_BAD_INPUT, "does not end");
    ck_assert_int_le(runners[0].segments, 2);
    close_both();
}
END_TEST

START_TEST(a_carried_value_may_grow_but_a_scanned_one_may_not)
{
    for (int scans = 0; scans < 2; scans++) {
        nns_net *net = nns_net_create(&region, &err), *body = nns_net_create(&region, &err);
        add(body, &nns_op_concat, NULL, "so_far", "x", "longer");
        add(body, &nns_op_identity, NULL, scans ? "longer" : "x", NULL, "step");
        add_loop(net, (nns_loop){.trip_count = "trips",
                                 .initial = (const char *[]){"x"},
                                 .carried_count = 1,
                                 .body = finish(body, NAMES("going", "longer", "step")),
                                 .body_condition = "going",
                                 .body_carried = (const char *[]){"so_far"},
                                 .outputs = NAMES("y", "steps")});
        open_both(finish(net, NAMES("y")));
        nns_tensor inputs[] = {COUNT(2), FLOATS(1, 2)};
        if (scans)
            ASSERT_FAILS(runner_run(&runners[0], inputs, &err), NNS_BAD_INPUT, "had shape [4]");
        else
            assert_output(inputs, 0, FLOATS(1, 2, 1, 2, 1, 2));
        close_both();
    }
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("control",
                    (const TTest *[]){a_branch_on_an_input_is_settled_in_the_plan,
                                      branches_on_data_nest,
                                      a_loop_carries_scans_and_ends_by_count_or_condition,
                                      a_loop_of_no_iterations_leaves_a_plan_that_has_workers,
                                      an_endless_loop_is_refused,
                                      a_carried_value_may_grow_but_a_scanned_one_may_not, NULL});
}
