#include "ir/control.h"

const nns_op_type nns_op_if = {
    .name = "if",
    .attributes_size = sizeof(nns_if),
    .max_inputs = NNS_MANY,
    .outputs = NNS_MANY,
};

const nns_op_type nns_op_loop = {
    .name = "loop",
    .attributes_size = sizeof(nns_loop),
    .max_inputs = NNS_MANY,
    .outputs = NNS_MANY,
};

static nns_status check_net(const nns_net *net, const char *what, int outputs, nns_error *err)
{
    if (!net->complete)
        return nns_fail(err, NNS_INTERNAL, "a net must be complete before it is nested");
    if (net->op.output_count != outputs)
        return nns_fail(err, NNS_BAD_MODEL, "expected %d outputs from the %s, but it has %d",
                        outputs, what, net->op.output_count);
    return NNS_OK;
}

static nns_status add_captures(nns_region *region, const nns_net *net, const nns_names *bound,
                               nns_name_list *inputs, nns_error *err)
{
    for (int i = 0; i < net->op.input_count; i++)
        if (nns_names_get(bound, net->op.inputs[i]) == NNS_NONE)
            NNS_TRY(NNS_APPEND(region, inputs, err, net->op.inputs[i]));
    return NNS_OK;
}

nns_status nns_op_create_if(nns_region *region, const nns_if *description, nns_op **op,
                            nns_error *err)
{
    nns_if kept = {.then_net = description->then_net, .else_net = description->else_net};
    NNS_TRY(check_net(kept.then_net, "first branch", description->output_count, err));
    NNS_TRY(check_net(kept.else_net, "second branch", description->output_count, err));
    if (!description->condition)
        return nns_fail(err, NNS_BAD_MODEL, "a branch lacks its condition");
    nns_name_list inputs = {0};
    NNS_TRY(NNS_APPEND(region, &inputs, err, description->condition));
    NNS_TRY(add_captures(region, kept.then_net, &(nns_names){0}, &inputs, err));
    NNS_TRY(add_captures(region, kept.else_net, &(nns_names){0}, &inputs, err));
    return nns_op_create(region,
                         &(nns_op){&nns_op_if, &kept, inputs.items, (int)inputs.count,
                                   description->outputs, description->output_count,
                                   description->layer},
                         op, err);
}

/* Copies one of the body's names for its arguments. */
static nns_status bind(nns_region *region, const char **name, nns_names *bound, nns_error *err)
{
    if (!*name)
        return NNS_OK;
    *name = nns_region_string(region, *name, err);
    NNS_NEED(*name, err);
    return nns_names_set(bound, region, *name, 0, err);
}

nns_status nns_op_create_loop(nns_region *region, const nns_loop *description, nns_op **op,
                              nns_error *err)
{
    int carried = description->carried_count;
    NNS_TRY(check_net(description->body, "loop's body", 1 + description->output_count, err));
    if (carried > description->output_count)
        return nns_fail(err, NNS_BAD_MODEL, "a loop carries %d values, but has %d outputs", carried,
                        description->output_count);
    const char **body_carried =
        nns_region_copy(region, description->body_carried, carried * sizeof *body_carried, err);
    NNS_NEED(body_carried, err);
    nns_loop kept = {.carried_count = carried,
                     .body = description->body,
                     .ignores_condition = description->ignores_condition,
                     .body_iteration = description->body_iteration,
                     .body_condition = description->body_condition,
                     .body_carried = body_carried};
    nns_names bound = {0};
    nns_name_list inputs = {0};
    NNS_TRY(bind(region, &kept.body_iteration, &bound, err));
    NNS_TRY(bind(region, &kept.body_condition, &bound, err));
    NNS_TRY(NNS_APPEND(region, &inputs, err, description->trip_count));
    NNS_TRY(NNS_APPEND(region, &inputs, err, description->condition));
    for (int i = 0; i < carried; i++) {
        if (!description->initial[i])
            return nns_fail(err, NNS_BAD_MODEL, "a loop lacks its initial value %d", i);
        NNS_TRY(bind(region, &body_carried[i], &bound, err));
        NNS_TRY(NNS_APPEND(region, &inputs, err, description->initial[i]));
    }
    NNS_TRY(add_captures(region, kept.body, &bound, &inputs, err));
    return nns_op_create(region,
                         &(nns_op){&nns_op_loop, &kept, inputs.items, (int)inputs.count,
                                   description->outputs, description->output_count,
                                   description->layer},
                         op, err);
}

int nns_op_depth(const nns_op *op)
{
    if (op->type == &nns_op_if) {
        const nns_if *branches = op->attributes;
        return (int)nns_max(branches->then_net->depth, branches->else_net->depth);
    }
    const nns_net *net =
        op->type == &nns_op_loop ? ((const nns_loop *)op->attributes)->body : nns_op_as_net(op);
    return net ? net->depth : 0;
}

nns_status nns_read_condition(const nns_tensor *condition, bool *holds, nns_error *err)
{
    if (nns_shape_count(&condition->shape) != 1)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected one element in the condition, but got shape %s",
                        nns_shape_format(&condition->shape).text);
    *holds = nns_tensor_real(condition, 0) != 0;
    return NNS_OK;
}

static int passes_if_true(bool condition)
{
    return condition ? 1 : NNS_NONE;
}

static int passes_if_false(bool condition)
{
    return condition ? NNS_NONE : 1;
}

static int passes_either(bool condition)
{
    return condition ? 1 : 2;
}

#define PASSING(inputs, choice)                                                                    \
    {                                                                                              \
        .name = "if", .min_inputs = (inputs), .max_inputs = (inputs), .outputs = 1,                \
        .value_inputs = NNS_INPUT(0), .passes = (choice)                                           \
    }

const nns_op_type nns_op_gate_true = PASSING(2, passes_if_true);
const nns_op_type nns_op_gate_false = PASSING(2, passes_if_false);
const nns_op_type nns_op_merge = PASSING(3, passes_either);
