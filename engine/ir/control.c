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

nns_status nns_op_create_loop(nns_region *region, const nns_loop *description, nns_op **op,
                              nns_error *err)
{
    (void)region, (void)description, (void)op;
    return nns_fail(err, NNS_UNSUPPORTED, "loops");
}
