/* What the passes and the planner make of a net. The kernel harness checks their answers at large.
 */
#include "support/unit.h"

#include "nets/runner.h"
#include "ops/concat.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/reshape.h"
#include "ops/stride.h"

#include <stdio.h>

static nns_error err;
static nns_engine *engine;
static sketch s;
static runner r;

static void begin(void)
{
    engine = start_engine(NNS_ISA_BEST, 1, false);
    sketch_begin(&s, 7);
}

static void end(void)
{
    runner_close(&r);
    sketch_free(&s);
    nns_engine_destroy(engine);
}

static int cached_plans(void)
{
    int count = 0;
    for (size_t i = 0; i < r.program.list_count; i++)
        for (const nns_plan *plan = r.program.plans[i]; plan; plan = plan->older)
            count++;
    return count;
}

/* Runs the sketch, and checks its answer against the reference and the names of its kernels. */
static void assert_kernels(const char *expected)
{
    nns_engine *plain = start_engine(NNS_ISA_BEST, 1, true);
    runner reference;
    run_sketch(&reference, plain, &s);
    run_sketch(&r, engine, &s);
    ck_assert_double_le(difference(&r, &reference), 1e-5);
    runner_close(&reference);
    nns_engine_destroy(plain);

    char names[sizeof r.kernels] = "";
    for (const char *step = r.kernels; *step; step = strchr(step, ' ') + 1)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%.*s", *names ? " " : "",
                 (int)strcspn(step, ":"), step);
    ck_assert_str_eq(names, expected);
}

static const value *image(void)
{
    return input(&s, SHAPE(1, 8, 6, 6));
}

START_TEST(norm_scale_residual_and_activation_become_one_kernel)
{
    begin();
    const value *x = conv(&s, image(), 8, 1, 1, 1);
    const value *y = unary(&s, NNS_AFFINE, 2, 1, batch_norm(&s, conv(&s, x, 8, 3, 1, 1)));
    keep(&s, relu(&s, binary(&s, NNS_ADD, x, y)));
    assert_kernels("reorder conv conv reorder");
    ck_assert_uint_eq(r.program.graph.nodes.count, 4);
    end();
}
END_TEST

START_TEST(a_value_that_is_needed_is_neither_folded_nor_fused_away)
{
    begin();
    const value *x = conv(&s, input(&s, SHAPE(1, 8, 1, 1)), 8, 1, 1, 1);
    keep(&s, x);
    keep(&s, relu(&s, batch_norm(&s, x)));
    assert_kernels("conv elementwise");
    end();
}
END_TEST

START_TEST(a_norm_takes_other_floats_than_its_statistics)
{
    begin();
    keep(&s, batch_norm(&s, typed_input(&s, NNS_FP64, SHAPE(2, 3, 4))));
    assert_kernels("binary binary");
    end();
}
END_TEST

START_TEST(concat_and_split_are_views)
{
    begin();
    nns_axis_attributes channels = {1};
    const value *x = conv(&s, image(), 16, 1, 1, 1);
    const value *halves = add_op(&s, &nns_op_split, &channels, &x, 1, 2);
    const value *left = conv(&s, &halves[0], 5, 3, 1, 1), *right = relu(&s, &halves[1]);
    const value *inner = OP(&s, nns_op_concat, &channels, left, right);
    keep(&s, conv(&s, OP(&s, nns_op_concat, &channels, inner, x), 1, 1, 1, 1));
    assert_kernels("reorder conv conv elementwise conv");
    end();
}
END_TEST

START_TEST(shape_arithmetic_and_constants_vanish)
{
    begin();
    const value *x = image(), *shape = OP(&s, nns_op_shape, NULL, x);
    value halved = *binary(&s, NNS_DIVIDE, shape, integers(&s, SHAPE(1, 2, 1, 1)));
    value target = *binary(&s, NNS_MULTIPLY, &halved, integers(&s, SHAPE(2, 1, 1, 1)));
    target.tensor.data = (int64_t[]){2, 4, 6, 6};
    const value *k = unary(&s, NNS_EXP, 0, 0, weights(&s, SHAPE(4, 1, 1), 1));
    keep(&s, binary(&s, NNS_MULTIPLY, OP(&s, nns_op_reshape, NULL, x, &target), k));
    assert_kernels("elementwise");
    end();
}
END_TEST

START_TEST(tied_weights_are_packed_once_whatever_follows_them)
{
    begin();
    nns_matmul_attributes plain = {0};
    const value *w = weights(&s, SHAPE(16, 16), 0.5), *x = input(&s, SHAPE(3, 16));
    const value *bias = weights(&s, SHAPE(16), 1);
    for (int i = 0; i < 3; i++)
        x = binary(&s, NNS_ADD, OP(&s, nns_op_matmul, &plain, x, w), bias);
    keep(&s, unary(&s, NNS_AFFINE, 3, 0, x));
    assert_kernels("matmul matmul matmul");
    const nns_node *nodes = r.program.graph.nodes.items;
    for (size_t n = 0; n < r.program.graph.nodes.count; n++) {
        if (nodes[n].type == &nns_op_matmul) {
            ck_assert_ptr_eq(nodes[n].packed, nodes[0].packed);
            ck_assert_ptr_null(r.program.graph.values.items[nodes[n].inputs[1]].constant.data);
        }
    }
    end();
}
END_TEST

/* x + conv(thin), where `thin` has this many channels. The sum may be scaled by x again. */
static size_t arena_of_residual(int64_t channels, bool reads_again)
{
    begin();
    const value *x = conv(&s, input(&s, SHAPE(1, 8, 2, 50)), 1024, 1, 1, 1);
    const value *thin = relu(&s, conv(&s, x, channels, 1, 1, 1));
    const value *y = binary(&s, NNS_ADD, conv(&s, thin, 1024, 1, 1, 1), x);
    keep(&s, conv(&s, reads_again ? binary(&s, NNS_MULTIPLY, y, x) : y, 1, 1, 1, 1));
    assert_kernels("reorder conv conv conv conv");
    size_t tensors = r.program.plans[0]->arena_bytes / nns_tensor_bytes(&x->tensor);
    end();
    return tensors;
}

START_TEST(a_product_replaces_its_residual_only_after_the_last_reading)
{
    engine = start_engine(NNS_ISA_BEST, 1, false);
    bool uses_blas = nns_engine_settings(engine).isa == NNS_ISA_GENERIC;
    nns_engine_destroy(engine);
    ck_assert_uint_eq(arena_of_residual(8, false), uses_blas ? 2 : 1);
    ck_assert_uint_eq(arena_of_residual(8, true), 2);
    ck_assert_uint_eq(arena_of_residual(800, false), 2); /* two blocks of terms */
}
END_TEST

START_TEST(the_arena_is_reused_along_a_deep_net)
{
    begin();
    const value *x = input(&s, SHAPE(1, 16, 32, 32));
    for (int i = 0; i < 40; i++)
        x = conv(&s, x, 16, 1, 1, 1);
    keep(&s, x);
    run_sketch(&r, engine, &s);
    ck_assert_uint_lt(r.program.plans[0]->arena_bytes, 2 * nns_tensor_bytes(&x->tensor) + 4096);
    end();
}
END_TEST

START_TEST(a_value_that_gives_a_shape_is_part_of_the_key)
{
    begin();
    const value *x = input(&s, SHAPE(12)), *shape = typed_input(&s, NNS_INT64, SHAPE(2));
    int64_t *dims = shape->tensor.data;
    dims[1] = -1;
    dims[0] = 2;
    keep(&s, OP(&s, nns_op_reshape, NULL, relu(&s, x), shape));
    run_sketch(&r, engine, &s);
    for (int round = 0; round < 4; round++) {
        dims[0] = round % 2 ? 2 : 3;
        rerun_sketch(&r, &s);
        ck_assert(nns_shape_equal(&r.outputs[0].shape, &SHAPE(dims[0], 12 / dims[0])));
        ck_assert_int_eq(r.segments, 1);
    }
    ck_assert_int_eq(cached_plans(), 2);
    dims[0] = 5;
    ASSERT_FAILS(runner_run(&r, (nns_tensor[]){x->tensor, shape->tensor}, &err), NNS_BAD_INPUT,
                 "shape [12] cannot be reshaped to [5, -1]");
    end();
}
END_TEST

START_TEST(a_shape_that_depends_on_data_ends_a_segment)
{
    begin();
    const value *x = input(&s, SHAPE(5000)), *doubled = unary(&s, NNS_AFFINE, 2, 0, x);
    nns_arg_extreme_attributes largest = {.keep_dims = true};
    value peak = *OP(&s, nns_op_arg_extreme, &largest, doubled);
    peak.tensor.data = &(int64_t){0};
    const value *before_peak = OP(&s, nns_op_slice, NULL, doubled, integers(&s, SHAPE(0)), &peak);
    keep(&s, unary(&s, NNS_AFFINE, 1, 1, before_peak));
    keep(&s, doubled);
    run_sketch(&r, engine, &s);
    float *data = x->tensor.data;
    for (int at = 0; at < 5000; at += 1250) {
        data[at] = 2 + (float)at;
        rerun_sketch(&r, &s);
        ck_assert_int_eq(r.segments, 2);
        ck_assert(nns_shape_equal(&r.outputs[0].shape, &SHAPE(at)));
        ck_assert(!at || nns_tensor_real(&r.outputs[0], at - 1) == data[at - 1] * 2 + 1);
        ck_assert_double_eq(nns_tensor_real(&r.outputs[1], at), 2 * data[at]);
    }
    end();
}
END_TEST

START_TEST(the_plan_cache_is_bounded)
{
    begin();
    const value *x = input(&s, SHAPE(1000));
    keep(&s, relu(&s, x));
    run_sketch(&r, engine, &s);
    /* Short lengths may take another set's kernel, whose plan differs in size. */
    size_t when_full = 0;
    for (int length = 1; length <= 1000; length++) {
        nns_tensor shorter = {NNS_FP32, SHAPE(length), x->tensor.data};
        ASSERT_OK(runner_run(&r, &shorter, &err));
        when_full = length == 500 ? nns_engine_memory_used(engine) : when_full;
    }
    ck_assert_int_eq(cached_plans(), NNS_MAX_PLANS);
    ck_assert_uint_le(nns_engine_memory_used(engine), when_full);
    end();
}
END_TEST

START_TEST(a_run_of_many_segments_keeps_all_its_plans)
{
    enum {
        CUTS = 3 * NNS_MAX_PLANS
    };
    begin();
    const value *x = input(&s, SHAPE(5000)), *rest = x;
    const value *zero = integers(&s, SHAPE(0)), *to_the_end = integers(&s, SHAPE(INT64_MAX));
    ((float *)x->tensor.data)[1] = 2;
    for (int i = 0; i < CUTS; i++) {
        const value *head = OP(&s, nns_op_slice, NULL, x, zero, integers(&s, SHAPE(2 + i)));
        value peak =
            *OP(&s, nns_op_arg_extreme, &(nns_arg_extreme_attributes){.keep_dims = true}, head);
        peak.tensor.data = &(int64_t){1};
        rest = relu(&s, OP(&s, nns_op_slice, NULL, rest, &peak, to_the_end));
    }
    keep(&s, rest);
    run_sketch(&r, engine, &s);
    ck_assert_int_eq(r.segments, CUTS + 1);
    ck_assert_int_eq(cached_plans(), CUTS + 1);
    ck_assert(nns_shape_equal(&r.outputs[0].shape, &SHAPE(5000 - CUTS)));

    /* Now the first segments come from the cache, and only the later ones are planned. */
    ((float *)x->tensor.data)[CUTS] = 3;
    rerun_sketch(&r, &s);
    ck_assert_int_eq(cached_plans(), CUTS + 2);
    ck_assert(nns_shape_equal(&r.outputs[0].shape, &SHAPE(5000 - (CUTS - 1) - CUTS)));
    end();
}
END_TEST

START_TEST(an_empty_batch_runs)
{
    begin();
    keep(&s, relu(&s, conv(&s, input(&s, SHAPE(0, 3, 4, 4)), 8, 3, 1, 1)));
    run_sketch(&r, engine, &s);
    ck_assert(nns_shape_equal(&r.outputs[0].shape, &SHAPE(0, 8, 4, 4)));
    end();
}
END_TEST

START_TEST(values_that_a_kernel_cannot_take_are_refused)
{
    begin();
    const value *x = typed_input(&s, NNS_INT64, SHAPE(2));
    const value *picked = OP(&s, nns_op_gather, NULL, integers(&s, SHAPE(0, INT64_MIN, -1)), x);
    keep(&s, binary(&s, NNS_DIVIDE, integers(&s, SHAPE(INT64_MIN, INT64_MIN)), picked));
    int64_t *indices = x->tensor.data;
    indices[0] = 1;
    indices[1] = -1;
    run_sketch(&r, engine, &s);
    ck_assert_mem_eq(r.outputs[0].data, ((int64_t[]){1, INT64_MIN}), 16);
    indices[1] = 0;
    ASSERT_FAILS(runner_run(&r, &x->tensor, &err), NNS_BAD_INPUT, "divided by zero");
    indices[1] = 3;
    ASSERT_FAILS(runner_run(&r, &x->tensor, &err), NNS_BAD_INPUT, "index 3 is outside axis 0");
    end();
}
END_TEST

Suite *test_suite(void)
{
    return suite_of(
        "plans",
        (const TTest *[]){norm_scale_residual_and_activation_become_one_kernel,
                          a_value_that_is_needed_is_neither_folded_nor_fused_away,
                          a_norm_takes_other_floats_than_its_statistics, concat_and_split_are_views,
                          shape_arithmetic_and_constants_vanish,
                          tied_weights_are_packed_once_whatever_follows_them,
                          a_product_replaces_its_residual_only_after_the_last_reading,
                          the_arena_is_reused_along_a_deep_net,
                          a_value_that_gives_a_shape_is_part_of_the_key,
                          a_shape_that_depends_on_data_ends_a_segment, the_plan_cache_is_bounded,
                          a_run_of_many_segments_keeps_all_its_plans, an_empty_batch_runs,
                          values_that_a_kernel_cannot_take_are_refused, NULL});
}
