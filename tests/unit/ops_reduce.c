/* Extremes of 64-bit integers that are one number to a double. */
#include "support/unit.h"

#include "ops/reduce.h"

#define MIDDLE (UINT64_C(1) << 63)

static uint64_t result_of(const nns_op_type *type, const void *attributes)
{
    uint64_t numbers[] = {MIDDLE, MIDDLE - 1, MIDDLE + 1}, result = 0;
    const nns_tensor *inputs[2] = {&(nns_tensor){NNS_UINT64, {1, {3}}, numbers}};
    nns_tensor output = {0}, *outputs[] = {&output};
    nns_call call = {attributes, inputs, type->max_inputs, outputs, .output_count = 1};
    nns_error err;
    ASSERT_OK(type->shape(&call, &err));
    output.data = &result;
    ASSERT_OK(type->reference(&call, &err));
    return result;
}

START_TEST(unsigned_extremes_are_exact)
{
    ck_assert_uint_eq(
        result_of(&nns_op_reduce, &(nns_reduce_attributes){.reduction = NNS_REDUCE_MIN}),
        MIDDLE - 1);
    ck_assert_uint_eq(
        result_of(&nns_op_reduce, &(nns_reduce_attributes){.reduction = NNS_REDUCE_MAX}),
        MIDDLE + 1);
    ck_assert_uint_eq(
        result_of(&nns_op_arg_extreme, &(nns_arg_extreme_attributes){.smallest = true}), 1);
    ck_assert_uint_eq(result_of(&nns_op_arg_extreme, &(nns_arg_extreme_attributes){0}), 2);
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("reductions", (const TTest *[]){unsigned_extremes_are_exact, NULL});
}
