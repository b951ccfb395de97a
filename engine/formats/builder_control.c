/* Branches and loops, from their emitting until their operands have names. */
#include "formats/builder_control.h"

#include "ir/control.h"

nns_value **nns_builder_emit_if(nns_builder *b, nns_value *condition, const nns_net *then_net,
                                const nns_net *else_net)
{
    if (nns_builder_failed(b))
        return NULL;
    nns_if branch = {
        .then_net = then_net, .else_net = else_net, .output_count = then_net->op.output_count};
    return nns_builder_emit(b, &nns_op_if, &branch, &condition, 1, (size_t)branch.output_count);
}

nns_value **nns_builder_emit_loop(nns_builder *b, const nns_loop_draft *loop)
{
    size_t count = loop->carried_count;
    nns_value **inputs = NNS_SCRATCH_NEW(b, nns_value *, 2 + count);
    const char **carried = NNS_SCRATCH_NEW(b, const char *, count);
    if (!inputs || !carried)
        return NULL;
    inputs[0] = loop->trip_count;
    inputs[1] = loop->condition;
    for (size_t i = 0; i < count; i++) {
        inputs[2 + i] = loop->initial[i];
        carried[i] = loop->body_carried[i]->name;
    }
    nns_loop description = {
        .carried_count = (int)count,
        .body = loop->body,
        .ignores_condition = loop->ignores_condition,
        .body_iteration = loop->body_iteration ? loop->body_iteration->name : NULL,
        .body_condition = loop->body_condition ? loop->body_condition->name : NULL,
        .body_carried = carried,
        .output_count = loop->body->op.output_count - 1,
    };
    return nns_builder_emit(b, &nns_op_loop, &description, inputs, 2 + count,
                            (size_t)description.output_count);
}

nns_status nns_builder_create_op(nns_builder *b, const nns_op *description, nns_op **op)
{
    if (description->type == &nns_op_if) {
        nns_if branch = *(const nns_if *)description->attributes;
        branch.condition = description->inputs[0];
        branch.outputs = description->outputs;
        branch.layer = description->layer;
        return nns_op_create_if(b->region, &branch, op, b->err);
    }
    if (description->type == &nns_op_loop) {
        nns_loop loop = *(const nns_loop *)description->attributes;
        loop.trip_count = description->inputs[0];
        loop.condition = description->inputs[1];
        loop.initial = description->inputs + 2;
        loop.outputs = description->outputs;
        loop.layer = description->layer;
        return nns_op_create_loop(b->region, &loop, op, b->err);
    }
    return nns_op_create(b->region, description, op, b->err);
}
