#include "ir/net.h"

#include "ir/control.h"

const nns_op_type nns_op_net = {
    .name = "net",
    .max_inputs = NNS_MANY,
    .outputs = NNS_MANY,
};

nns_net *nns_net_create(nns_region *region, nns_error *err)
{
    nns_net *net = NNS_NEW(region, nns_net, 1, err);
    if (net)
        *net = (nns_net){.op.type = &nns_op_net, .region = region, .depth = 1};
    return net;
}

const nns_net *nns_op_as_net(const nns_op *op)
{
    return op->type == &nns_op_net ? (const nns_net *)op : NULL;
}

static nns_status check_open(const nns_net *net, nns_error *err)
{
    return net->complete ? nns_fail(err, NNS_INTERNAL, "a complete net cannot change") : NNS_OK;
}

nns_status nns_net_add(nns_net *net, const nns_op *op, nns_error *err)
{
    NNS_TRY(check_open(net, err));
    const nns_net *inner = nns_op_as_net(op);
    if (inner && !inner->complete)
        return nns_fail(err, NNS_INTERNAL, "a net must be complete before it is nested");
    if (nns_op_depth(op) >= NNS_MAX_NESTING)
        return nns_fail(err, NNS_BAD_MODEL, "nets nest more than %d deep", NNS_MAX_NESTING);
    net->depth = (int)nns_max(net->depth, nns_op_depth(op) + 1);
    return NNS_APPEND(net->region, &net->ops, err, op);
}

nns_status nns_net_add_constant(nns_net *net, const char *name, nns_tensor *tensor,
                                bool is_parameter, nns_error *err)
{
    NNS_TRY(check_open(net, err));
    size_t bytes;
    NNS_TRY(nns_shape_size(&tensor->shape, tensor->dtype, NULL, &bytes, err));
    const char *copy = nns_region_string(net->region, name, err);
    NNS_NEED(copy, err);
    tensor->data = nns_alloc(net->region->budget, bytes, err);
    NNS_NEED(tensor->data, err);
    NNS_TRY(nns_region_adopt(net->region, tensor->data, err));
    return NNS_APPEND(net->region, &net->constants, err,
                      (nns_constant){copy, *tensor, is_parameter});
}

static nns_status declare(nns_net *net, nns_name_list *list, const char *name, nns_error *err)
{
    NNS_TRY(check_open(net, err));
    const char *copy = nns_region_string(net->region, name, err);
    NNS_NEED(copy, err);
    return NNS_APPEND(net->region, list, err, copy);
}

nns_status nns_net_declare_input(nns_net *net, const char *name, nns_error *err)
{
    return declare(net, &net->declared_inputs, name, err);
}

nns_status nns_net_declare_output(nns_net *net, const char *name, nns_error *err)
{
    return declare(net, &net->declared_outputs, name, err);
}

typedef enum role {
    ROLE_CONSTANT,
    ROLE_INPUT,
    ROLE_OUTPUT,
    ROLE_TEMPORARY,
} role;

typedef struct survey {
    nns_net *net;
    nns_region scratch;
    nns_names roles;
    nns_name_list inputs;
    nns_name_list outputs;
} survey;

static nns_status set_role(survey *s, const char *name, role given, nns_error *err)
{
    return nns_names_set(&s->roles, &s->scratch, name, given, err);
}

static nns_status define(survey *s, const char *name, role given, nns_error *err)
{
    switch (nns_names_get(&s->roles, name)) {
    case NNS_NONE:
        return set_role(s, name, given, err);
    case ROLE_CONSTANT:
        return nns_fail(err, NNS_BAD_MODEL, "'%s' is a constant and is defined again", name);
    case ROLE_INPUT:
        return nns_fail(err, NNS_BAD_MODEL, "'%s' is an input and is defined again", name);
    default:
        return nns_fail(err, NNS_BAD_MODEL, "'%s' is written twice", name);
    }
}

static nns_status add_input(survey *s, const char *name, nns_error *err)
{
    NNS_TRY(define(s, name, ROLE_INPUT, err));
    return NNS_APPEND(s->net->region, &s->inputs, err, name);
}

static nns_status note_read(survey *s, const char *name, nns_error *err)
{
    int known = nns_names_get(&s->roles, name);
    if (known == ROLE_OUTPUT)
        return set_role(s, name, ROLE_TEMPORARY, err);
    if (known != NNS_NONE)
        return NNS_OK;
    if (s->net->declared_inputs.count)
        return nns_fail(err, NNS_BAD_MODEL,
                        "'%s' is read, but it is no input, weight or earlier result", name);
    return add_input(s, name, err);
}

static nns_status find_roles(survey *s, nns_error *err)
{
    const nns_net *net = s->net;
    for (size_t i = 0; i < net->constants.count; i++)
        NNS_TRY(define(s, net->constants.items[i].name, ROLE_CONSTANT, err));
    for (size_t i = 0; i < net->declared_inputs.count; i++)
        NNS_TRY(add_input(s, net->declared_inputs.items[i], err));
    for (size_t i = 0; i < net->ops.count; i++) {
        const nns_op *op = net->ops.items[i];
        for (int j = 0; j < op->input_count; j++)
            if (op->inputs[j])
                NNS_TRY(note_read(s, op->inputs[j], err));
        for (int j = 0; j < op->output_count; j++)
            NNS_TRY(define(s, op->outputs[j],
                           net->declared_outputs.count ? ROLE_TEMPORARY : ROLE_OUTPUT, err));
    }
    for (size_t i = 0; i < net->declared_outputs.count; i++) {
        const char *name = net->declared_outputs.items[i];
        if (nns_names_get(&s->roles, name) == NNS_NONE && net->declared_inputs.count)
            return nns_fail(err, NNS_BAD_MODEL, "the output '%s' is never written", name);
        NNS_TRY(note_read(s, name, err)); /* a loop's body may give back an argument */
        NNS_TRY(set_role(s, name, ROLE_OUTPUT, err));
    }
    return NNS_OK;
}

static nns_status derive_interface(survey *s, nns_error *err)
{
    nns_net *net = s->net;
    NNS_TRY(find_roles(s, err));
    nns_name_list temporaries = {0};
    for (size_t i = 0; i < net->ops.count; i++) {
        const nns_op *op = net->ops.items[i];
        for (int j = 0; j < op->output_count; j++) {
            bool is_output = nns_names_get(&s->roles, op->outputs[j]) == ROLE_OUTPUT;
            nns_name_list *list = is_output ? &s->outputs : &temporaries;
            NNS_TRY(NNS_APPEND(net->region, list, err, op->outputs[j]));
        }
    }
    const nns_name_list *outputs =
        net->declared_outputs.count ? &net->declared_outputs : &s->outputs;
    net->op.inputs = s->inputs.items;
    net->op.input_count = (int)s->inputs.count;
    net->op.outputs = outputs->items;
    net->op.output_count = (int)outputs->count;
    net->temporaries = temporaries;
    return NNS_OK;
}

nns_status nns_net_complete(nns_net *net, nns_error *err)
{
    NNS_TRY(check_open(net, err));
    survey s = {.net = net, .scratch.budget = net->region->budget};
    nns_status status = derive_interface(&s, err);
    nns_region_free(&s.scratch);
    net->complete = status == NNS_OK;
    return status;
}
