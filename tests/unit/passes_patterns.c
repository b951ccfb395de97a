/* Which spellings are recognised. The kernel harness checks norms, softmax and attention at large.
 */
#include "support/unit.h"

#include "nets/runner.h"
#include "ops/attention.h"
#include "ops/matmul.h"
#include "ops/softmax.h"
#include "ops/stride.h"

#include <math.h>

static sketch net;
static sketch *const s = &net;

static const value *with(nns_function function, const value *x, double number)
{
    const value *constant = weights(s, (nns_shape){0}, 1);
    nns_tensor_set_real(&constant->tensor, 0, number);
    return binary(s, function, x, constant);
}

static const value *times(const value *a, const value *b)
{
    return binary(s, NNS_MULTIPLY, a, b);
}

static const value *of(nns_function function, const value *x)
{
    return unary(s, function, 0, 0, x);
}

/* Ends the sketch. It must give the reference's answer, from a last node of this type. */
static void assert_becomes(const value *result, const nns_op_type *type, nns_function function)
{
    keep(s, result);
    nns_engine *engines[] = {start_engine(NNS_ISA_GENERIC, 1, false),
                             start_engine(NNS_ISA_GENERIC, 1, true)};
    runner runs[2];
    for (int i = 0; i < 2; i++)
        run_sketch(&runs[i], engines[i], s);
    ck_assert_double_le(difference(&runs[0], &runs[1]), 1e-5);
    const nns_graph *graph = &runs[0].program.graph;
    const nns_node *last = &graph->nodes.items[graph->nodes.count - 1];
    ck_assert_str_eq(last->type->name, type->name);
    if (type == &nns_op_unary)
        ck_assert_int_eq(((const nns_unary_attributes *)last->attributes)->function, function);
    for (int i = 0; i < 2; i++) {
        runner_close(&runs[i]);
        nns_engine_destroy(engines[i]);
    }
    sketch_free(s);
}

static void assert_is(const value *result, nns_function function)
{
    assert_becomes(result, function < NNS_FIRST_BINARY ? &nns_op_unary : &nns_op_binary, function);
}

static const value *begin(void)
{
    sketch_begin(s, 1);
    return with(NNS_MULTIPLY, input(s, SHAPE(5, 40)), 6);
}

static const value *erf_gate(const value *x, double divisor)
{
    return with(NNS_ADD, of(NNS_ERF, with(NNS_DIVIDE, x, divisor)), 1);
}

START_TEST(gelu_is_recognised_wherever_its_half_stands)
{
    const value *x = begin();
    assert_is(with(NNS_MULTIPLY, times(x, erf_gate(x, M_SQRT2)), 0.5), NNS_GELU);
    x = begin();
    assert_is(times(erf_gate(x, M_SQRT2), with(NNS_MULTIPLY, x, 0.5)), NNS_GELU);
    x = begin();
    assert_is(times(x, with(NNS_DIVIDE, erf_gate(x, M_SQRT2), 2)), NNS_GELU);
}
END_TEST

static const value *tanh_gelu(const value *x, const value *cube, double coefficient)
{
    const value *inner = binary(s, NNS_ADD, x, with(NNS_MULTIPLY, cube, coefficient));
    const value *gate = with(NNS_ADD, of(NNS_TANH, with(NNS_MULTIPLY, inner, 0.7978846)), 1);
    return times(with(NNS_MULTIPLY, x, 0.5), gate);
}

START_TEST(tanh_gelu_is_recognised_with_either_cube)
{
    const value *x = begin();
    assert_is(tanh_gelu(x, with(NNS_POWER, x, 3), 0.044715), NNS_GELU_TANH);
    x = begin();
    assert_is(tanh_gelu(x, times(x, times(x, x)), 0.044715), NNS_GELU_TANH);
}
END_TEST

START_TEST(silu_and_hard_swish_are_recognised)
{
    const value *x = begin();
    assert_is(times(x, of(NNS_SIGMOID, with(NNS_MULTIPLY, x, 1.702))), NNS_SWISH);
    x = begin();
    assert_is(times(unary(s, NNS_HARD_SIGMOID, 0.2, 0.5, x), x), NNS_HARD_SWISH);
    x = begin();
    assert_is(with(NNS_DIVIDE, times(x, unary(s, NNS_CLAMP, 0, 6, with(NNS_ADD, x, 3))), 6),
              NNS_HARD_SWISH);
}
END_TEST

START_TEST(near_misses_stay_as_they_are)
{
    const value *x = begin();
    assert_is(with(NNS_MULTIPLY, times(x, erf_gate(x, 1.42)), 0.5), NNS_MULTIPLY);
    x = begin();
    assert_is(tanh_gelu(x, with(NNS_POWER, x, 3), 0.045), NNS_MULTIPLY);
    x = begin();
    assert_is(tanh_gelu(x, times(times(x, x), times(x, x)), 0.044715), NNS_MULTIPLY);
    x = begin();
    assert_is(times(x, of(NNS_SIGMOID, with(NNS_ADD, x, 1))), NNS_MULTIPLY);
    x = begin();
    assert_is(times(x, of(NNS_SIGMOID, input(s, x->tensor.shape))), NNS_MULTIPLY);
    x = begin();
    assert_is(with(NNS_DIVIDE, times(x, unary(s, NNS_CLAMP, 0, 6, with(NNS_ADD, x, 3))), 5),
              NNS_DIVIDE);
}
END_TEST

START_TEST(a_constant_that_adds_an_axis_is_no_scalar)
{
    const value *x = begin();
    assert_is(times(x, of(NNS_SIGMOID, times(x, positive_weights(s, SHAPE(1, 1, 1))))),
              NNS_MULTIPLY);
}
END_TEST

static const value *attention_along(int64_t axis, bool keeps_weights)
{
    sketch_begin(s, 1);
    const value *x =
        OP(s, nns_op_transpose, NULL, input(s, SHAPE(7, 2, 7)), integers(s, SHAPE(1, 0, 2)));
    const value *scores = OP(s, nns_op_matmul, &(nns_matmul_attributes){0}, x, x);
    const value *shares = OP(s, nns_op_softmax, &(nns_softmax_attributes){.axis = axis}, scores);
    if (keeps_weights)
        keep(s, shares);
    return OP(s, nns_op_matmul, &(nns_matmul_attributes){0}, shares, x);
}

START_TEST(attention_needs_the_last_axis_and_weights_that_nothing_else_reads)
{
    assert_becomes(attention_along(2, false), &nns_op_attention, NNS_AFFINE);
    assert_becomes(attention_along(1, false), &nns_op_matmul, NNS_AFFINE);
    assert_becomes(attention_along(2, true), &nns_op_matmul, NNS_AFFINE);
}
END_TEST

Suite *test_suite(void)
{
    return suite_of(
        "patterns",
        (const TTest *[]){gelu_is_recognised_wherever_its_half_stands,
                          tanh_gelu_is_recognised_with_either_cube,
                          silu_and_hard_swish_are_recognised, near_misses_stay_as_they_are,
                          a_constant_that_adds_an_axis_is_no_scalar,
                          attention_needs_the_last_axis_and_weights_that_nothing_else_reads, NULL});
}
