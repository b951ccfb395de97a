#include "formats/emit.h"
#include "ops/elementwise.h"
#include "ops/reshape.h"
#include "support/unit.h"

static nns_region region;
static nns_error err;
static nns_builder builder;
static nns_import import;

static nns_tensor_info vector(const char *name)
{
    return (nns_tensor_info){name, NNS_FP32, .shape = {1, {4}}};
}

static nns_value *start_with_input_x(void)
{
    nns_region_free(&region);
    ASSERT_OK(nns_builder_start(&builder, &region, &err));
    nns_tensor_info x = vector("x");
    nns_builder_add_input(&builder, &x);
    return nns_builder_find(&builder, "x");
}

static void add_layer(const char *input, const char *output, nns_value *result)
{
    nns_tensor_info inputs[] = {vector(input), {0}};
    nns_tensor_info outputs[] = {vector(output)};
    nns_layer_draft draft = {.type = "step",
                             .inputs = {inputs, NNS_COUNT(inputs)},
                             .outputs = {outputs, NNS_COUNT(outputs)},
                             .results = result ? &result : NULL};
    nns_builder_add_layer(&builder, &draft);
}

static const nns_op *finish_with_output(const char *name)
{
    nns_builder_add_output(&builder, nns_builder_find(&builder, name));
    ASSERT_OK(nns_builder_finish(&builder, &import));
    return import.net->ops.items[0];
}

START_TEST(one_operator_stands_for_its_layer_directly)
{
    add_layer("x", "y", nns_emit_affine(&builder, start_with_input_x(), 2, 0));
    const nns_op *op = finish_with_output("y");
    ck_assert_ptr_eq(op->type, &nns_op_unary);
    ck_assert_ptr_eq(op->layer, import.layers[0]);
    ck_assert_str_eq(op->layer->name, "step_0");
    ck_assert_int_eq(op->layer->inputs[1].declared.shape.rank, NNS_RANK_OMITTED);
}
END_TEST

START_TEST(several_operators_nest)
{
    nns_value *x = start_with_input_x();
    add_layer("x", "y", nns_emit_binary(&builder, NNS_ADD, x, nns_emit_affine(&builder, x, 2, 0)));
    const nns_op *op = finish_with_output("y");
    ck_assert_uint_eq(nns_op_as_net(op)->ops.count, 2);
    ck_assert_ptr_eq(op->layer, import.layers[0]);
    ck_assert_int_eq(op->output_count, 1);
    ck_assert_str_eq(op->outputs[0], op->layer->outputs[0].value);
}
END_TEST

START_TEST(a_name_written_again_is_another_value)
{
    add_layer("x", "x", start_with_input_x());
    const nns_op *op = finish_with_output("x");
    ck_assert_ptr_eq(op->type, &nns_op_identity);
    ck_assert_str_ne(op->inputs[0], op->outputs[0]);
    ck_assert_str_eq(import.net->op.outputs[0], op->outputs[0]);
    ck_assert_str_eq(import.outputs[0].name, "x");
}
END_TEST

START_TEST(a_placeholder_replaces_what_was_emitted)
{
    nns_emit_affine(&builder, start_with_input_x(), 2, 0);
    add_layer("x", "y", NULL);
    const nns_op *op = finish_with_output("y");
    ck_assert_ptr_eq(op->type, &nns_op_placeholder);
    ck_assert(op->layer->unsupported);
    ck_assert_str_eq(op->inputs[0], "x");
}
END_TEST

START_TEST(the_first_failure_is_the_one_reported)
{
    nns_value *x = start_with_input_x();
    NNS_BUILDER_FAIL(&builder, NNS_UNSUPPORTED, "first");
    NNS_BUILDER_FAIL(&builder, NNS_BAD_MODEL, "second");
    ck_assert_ptr_null(nns_emit_squeeze(&builder, x, 0));
    ASSERT_FAILS(nns_builder_finish(&builder, &import), NNS_UNSUPPORTED, "first");
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("builder",
                    (const TTest *[]){one_operator_stands_for_its_layer_directly,
                                      several_operators_nest, a_name_written_again_is_another_value,
                                      a_placeholder_replaces_what_was_emitted,
                                      the_first_failure_is_the_one_reported, NULL});
}
