#include "formats/builder_state.h"

static const nns_tensor_info NAMELESS = {.shape.rank = NNS_RANK_UNKNOWN};

nns_variable *nns_builder_add_variable(nns_builder *b, const nns_tensor_info *declared)
{
    nns_variable *variable = NNS_SCRATCH_NEW(b, nns_variable, 1);
    if (!variable)
        return NULL;
    variable->stored = variable->current =
        nns_builder_add_argument(b, declared ? declared : &NAMELESS);
    NNS_SCRATCH_APPEND(b, &b->variables, variable);
    return nns_builder_failed(b) ? NULL : variable;
}

nns_value **nns_builder_emit_body(nns_builder *b, const nns_net *body)
{
    size_t count = body ? (size_t)body->op.output_count : 0;
    nns_value **results = NNS_SCRATCH_NEW(b, nns_value *, count);
    nns_value *values = NNS_SCRATCH_NEW(b, nns_value, count);
    if (!body || !results || !values || nns_net_add(b->scope->net, &body->op, b->err) != NNS_OK)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        values[i] = (nns_value){body->op.outputs[i], NAMELESS, .depth = b->scope->depth};
        results[i] = &values[i];
    }
    return results;
}

nns_value *nns_builder_add_shared_constant(nns_builder *b, nns_dtype dtype, const nns_shape *shape)
{
    nns_builder_scope *inner = b->scope;
    while (b->scope->outer)
        b->scope = b->scope->outer;
    nns_value *constant = nns_builder_add_constant(b, dtype, shape);
    b->scope = inner;
    return constant;
}

nns_status nns_builder_declare_variables(nns_builder *b)
{
    nns_net *net = b->scope->net;
    for (size_t i = 0; i < b->variables.count; i++) {
        NNS_TRY(nns_net_declare_input(net, b->variables.items[i]->stored->name, b->err));
        NNS_TRY(nns_net_declare_output(net, b->variables.items[i]->current->name, b->err));
    }
    for (size_t i = 0; i < b->variables.count; i++)
        NNS_TRY(nns_net_declare_output(net, b->variables.items[i]->initial->name, b->err));
    return NNS_OK;
}
