#include "support/unit.h"

#include "nets/runner.h"

#include <stdio.h>

#define NAMES(...) (const char *[]){__VA_ARGS__}, NNS_COUNT(((const char *[]){__VA_ARGS__}))

static nns_error err;

static void add(nns_net *net, nns_function function, const char *a, const char *b, const char *out)
{
    /* On the stack, as a loader's descriptors would be short-lived. */
    char name[16];
    snprintf(name, sizeof name, "%s", out);
    nns_binary_attributes attributes = {.function = function};
    nns_op description = {&nns_op_binary, &attributes, NAMES(a, b), NAMES(name), NULL};
    nns_op *op;
    ASSERT_OK(nns_op_create(net->region, &description, &op, &err));
    memset(name, '?', sizeof name - 1);
    attributes.function = NNS_XOR;
    ASSERT_OK(nns_net_add(net, op, &err));
}

static void add_scalar(nns_net *net, const char *name, float scalar)
{
    nns_tensor tensor = {.dtype = NNS_FP32};
    ASSERT_OK(nns_net_add_constant(net, name, &tensor, true, &err));
    *(float *)tensor.data = scalar;
}

static void assert_names(const char *const *names, size_t count, const char *expected)
{
    char joined[128] = "";
    for (size_t i = 0; i < count; i++)
        snprintf(joined + strlen(joined), sizeof joined - strlen(joined), "%s%s", i ? " " : "",
                 names[i]);
    ck_assert_str_eq(joined, expected);
}

static void assert_interface(const nns_net *net, const char *inputs, const char *outputs,
                             const char *temporaries)
{
    assert_names(net->op.inputs, (size_t)net->op.input_count, inputs);
    assert_names(net->op.outputs, (size_t)net->op.output_count, outputs);
    assert_names(net->temporaries.items, net->temporaries.count, temporaries);
}

/* out = in * w + b, through a temporary that every such net calls "t". */
static nns_net *affine_net(nns_region *region, const char *in, const char *out, float w, float b)
{
    nns_net *net = nns_net_create(region, &err);
    add_scalar(net, "w", w);
    add_scalar(net, "b", b);
    add(net, NNS_MULTIPLY, in, "w", "t");
    add(net, NNS_ADD, "t", "b", out);
    ASSERT_OK(nns_net_complete(net, &err));
    return net;
}

/* Runs on pairs of floats, both optimized and not. */
static void assert_values(const nns_net *net, float (*inputs)[2], const float (*expected)[2],
                          int outputs)
{
    ck_assert_int_eq(net->op.output_count, outputs);
    nns_tensor tensors[4];
    for (int i = 0; i < net->op.input_count; i++)
        tensors[i] = (nns_tensor){NNS_FP32, SHAPE(2), inputs[i]};
    for (int no_optimize = 0; no_optimize < 2; no_optimize++) {
        nns_engine *engine = start_engine(NNS_ISA_BEST, 1, no_optimize);
        runner r;
        ASSERT_OK(runner_open(&r, engine, net, &err));
        ASSERT_OK(runner_run(&r, tensors, &err));
        for (int i = 0; i < 2 * outputs; i++)
            ck_assert_double_eq(nns_tensor_real(&r.outputs[i / 2], i % 2), expected[i / 2][i % 2]);
        runner_close(&r);
        nns_engine_destroy(engine);
    }
}

START_TEST(completing_derives_the_interface)
{
    nns_region region = {0};
    nns_net *net = nns_net_create(&region, &err);
    add_scalar(net, "w", 3);
    add(net, NNS_MULTIPLY, "x", "w", "scaled");
    add(net, NNS_ADD, "scaled", "y", "sum");
    add(net, NNS_SUBTRACT, "scaled", "x", "difference");
    ASSERT_OK(nns_net_complete(net, &err));
    assert_interface(net, "x y", "sum difference", "scaled");
    assert_values(net, (float[][2]){{1, 2}, {10, 20}}, (const float[][2]){{13, 26}, {2, 4}}, 2);
    nns_region_free(&region);
}
END_TEST

START_TEST(declared_names_override_the_derived)
{
    nns_region region = {0};
    nns_net *net = nns_net_create(&region, &err);
    add(net, NNS_SUBTRACT, "x", "y", "difference");
    add(net, NNS_MULTIPLY, "difference", "x", "product");
    add(net, NNS_ADD, "x", "x", "unread");
    ASSERT_OK(nns_net_declare_input(net, "y", &err));
    ASSERT_OK(nns_net_declare_input(net, "x", &err));
    ASSERT_OK(nns_net_declare_output(net, "product", &err));
    ASSERT_OK(nns_net_declare_output(net, "difference", &err));
    ASSERT_OK(nns_net_complete(net, &err));
    assert_interface(net, "y x", "product difference", "unread");
    assert_values(net, (float[][2]){{1, 2}, {5, 9}}, (const float[][2]){{20, 63}, {4, 7}}, 2);
    nns_region_free(&region);
}
END_TEST

START_TEST(nets_nest_and_keep_their_own_names)
{
    nns_region region = {0};
    nns_net *middle = nns_net_create(&region, &err), *outer = nns_net_create(&region, &err);
    ASSERT_OK(nns_net_add(middle, &affine_net(&region, "x", "u", 2, 1)->op, &err));
    ASSERT_OK(nns_net_add(middle, &affine_net(&region, "u", "v", 3, -4)->op, &err));
    add(middle, NNS_MULTIPLY, "v", "gain", "y");
    ASSERT_OK(nns_net_complete(middle, &err));
    assert_interface(middle, "x gain", "y", "u v");

    add_scalar(outer, "gain", 10);
    add(outer, NNS_ADD, "a", "a", "t");
    add(outer, NNS_ADD, "t", "a", "x");
    ASSERT_OK(nns_net_add(outer, &middle->op, &err));
    add(outer, NNS_SUBTRACT, "y", "t", "u");
    ASSERT_OK(nns_net_complete(outer, &err));
    assert_interface(outer, "a", "u", "t x y");
    ck_assert_int_eq(outer->depth, 3);
    /* ((3a * 2 + 1) * 3 - 4) * 10 - 2a */
    assert_values(outer, (float[][2]){{1, -2}}, (const float[][2]){{168, -366}}, 1);
    nns_region_free(&region);
}
END_TEST

START_TEST(each_name_is_written_once)
{
    static const struct {
        const char *second_output, *words;
    } cases[] = {
        {"y", "'y' is written twice"}, {"x", "'x' is an input"}, {"w", "'w' is a constant"}};
    for (size_t i = 0; i < NNS_COUNT(cases); i++) {
        nns_region region = {0};
        nns_net *net = nns_net_create(&region, &err);
        add_scalar(net, "w", 1);
        add(net, NNS_ADD, "x", "w", "y");
        add(net, NNS_ADD, "y", "y", cases[i].second_output);
        ASSERT_FAILS(nns_net_complete(net, &err), NNS_BAD_MODEL, cases[i].words);
        nns_region_free(&region);
    }
}
END_TEST

START_TEST(declared_names_are_verified)
{
    nns_region region = {0};
    nns_net *reads = nns_net_create(&region, &err), *gives = nns_net_create(&region, &err);
    add(reads, NNS_ADD, "x", "stray", "y");
    ASSERT_OK(nns_net_declare_input(reads, "x", &err));
    ASSERT_FAILS(nns_net_complete(reads, &err), NNS_BAD_MODEL, "'stray' is read");
    add(gives, NNS_ADD, "x", "x", "y");
    ASSERT_OK(nns_net_declare_input(gives, "x", &err));
    ASSERT_OK(nns_net_declare_output(gives, "z", &err));
    ASSERT_FAILS(nns_net_complete(gives, &err), NNS_BAD_MODEL, "'z' is never written");
    nns_region_free(&region);
}
END_TEST

START_TEST(completing_seals_and_must_come_before_nesting)
{
    nns_region region = {0};
    nns_net *sealed = affine_net(&region, "x", "y", 1, 1), *open = nns_net_create(&region, &err);
    ASSERT_FAILS(nns_net_add(sealed, sealed->ops.items[0], &err), NNS_INTERNAL, "cannot change");
    ASSERT_FAILS(nns_net_complete(sealed, &err), NNS_INTERNAL, "cannot change");
    ASSERT_FAILS(nns_net_add(open, &open->op, &err), NNS_INTERNAL, "must be complete");
    nns_region_free(&region);
}
END_TEST

START_TEST(nesting_has_a_limit)
{
    nns_region region = {0};
    nns_net *net = affine_net(&region, "x", "y", 2, 1);
    while (net->depth < NNS_MAX_NESTING) {
        nns_net *outer = nns_net_create(&region, &err);
        ASSERT_OK(nns_net_add(outer, &net->op, &err));
        ASSERT_OK(nns_net_complete(outer, &err));
        net = outer;
    }
    assert_values(net, (float[][2]){{1, 2}}, (const float[][2]){{3, 5}}, 1);
    ASSERT_FAILS(nns_net_add(nns_net_create(&region, &err), &net->op, &err), NNS_BAD_MODEL,
                 "more than 32 deep");
    nns_region_free(&region);
}
END_TEST

START_TEST(an_operator_needs_its_operands)
{
    nns_region region = {0};
    nns_op *op, few = {&nns_op_binary, NULL, NAMES("a"), NAMES("y"), NULL};
    nns_op omitted = {&nns_op_binary, NULL, NAMES("a", NULL), NAMES("y"), NULL};
    ASSERT_FAILS(nns_op_create(&region, &few, &op, &err), NNS_BAD_MODEL, "cannot take 1 inputs");
    ASSERT_FAILS(nns_op_create(&region, &omitted, &op, &err), NNS_BAD_MODEL, "lacks its input 1");
    nns_region_free(&region);
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("nets",
                    (const TTest *[]){
                        completing_derives_the_interface, declared_names_override_the_derived,
                        nets_nest_and_keep_their_own_names, each_name_is_written_once,
                        declared_names_are_verified, completing_seals_and_must_come_before_nesting,
                        nesting_has_a_limit, an_operator_needs_its_operands, NULL});
}
