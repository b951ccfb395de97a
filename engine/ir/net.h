/* A net: an ordered list of operators over named tensors. It is an operator itself, so it nests. */
#ifndef NNS_IR_NET_H
#define NNS_IR_NET_H

#include "base/names.h"
#include "ir/operator.h"

#define NNS_MAX_NESTING 32

typedef struct nns_constant {
    const char *name;
    nns_tensor tensor;
    bool is_parameter; /* a stored weight, as against a shape, an axis or an attribute's value */
} nns_constant;

typedef NNS_LIST(const char *) nns_name_list;

/* Names that a net writes are its own: the enclosing net sees only its outputs. */
typedef struct nns_net {
    nns_op op; /* its inputs and outputs are set by completing */
    nns_region *region;
    NNS_LIST(const nns_op *) ops;
    NNS_LIST(nns_constant) constants;
    nns_name_list declared_inputs;
    nns_name_list declared_outputs;
    nns_name_list temporaries;
    int depth; /* 1 if it holds no net */
    bool complete;
} nns_net;

extern const nns_op_type nns_op_net;

/* The net lives in `region`, which must stay in place while the net is built. */
nns_net *nns_net_create(nns_region *region, nns_error *err);

/* NULL unless the operator is a net. */
const nns_net *nns_op_as_net(const nns_op *op);

/* Borrows `op`, which must live as long as the net. To nest a complete net, add `&inner->op`. */
nns_status nns_net_add(nns_net *net, const nns_op *op, nns_error *err);

/*
 * Takes the type and shape from `tensor`, and sets its `data` to memory for the caller to fill.
 * The region adopts that memory.
 */
nns_status nns_net_add_constant(nns_net *net, const char *name, nns_tensor *tensor,
                                bool is_parameter, nns_error *err);

/* Optional. Declared names, in their order, take the place of the derived ones. */
nns_status nns_net_declare_input(nns_net *net, const char *name, nns_error *err);
nns_status nns_net_declare_output(nns_net *net, const char *name, nns_error *err);

/*
 * Seals the net, verifies that each name is written once, and derives its interface: a name read
 * before it is written is an input, one written and never read is an output, and the rest are
 * temporaries. Constants are none of these.
 */
nns_status nns_net_complete(nns_net *net, nns_error *err);

#endif
