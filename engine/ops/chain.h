/* Turns fused elementwise nodes into one kernel, or into the epilogue of another. */
#ifndef NNS_OPS_CHAIN_H
#define NNS_OPS_CHAIN_H

#include "kernels/elementwise.h"
#include "ops/select.h"

/* Whether a chain can compute this node. */
bool nns_chain_takes(const nns_node *node, const nns_call *call);

/* Whether each of such a node's operands is whole, or one row along `inner_axis`, or a scalar. */
bool nns_chain_fits_rows(const nns_node *node, const nns_call *call, int inner_axis);

/* The `select` of the elementwise operators. */
nns_status nns_select_chain(nns_selection *s, nns_error *err);

/* How much of an epilogue a kernel can apply in registers. */
typedef enum nns_in_registers {
    NNS_IN_REGISTERS_NOTHING,
    NNS_IN_REGISTERS_ACTIVATION,
    NNS_IN_REGISTERS_RESIDUAL, /* and the activation */
} nns_in_registers;

/*
 * Places the output, and compiles what is fused after the node. `views` gets the output and then
 * the other operands: `epilogue->chain.operand_count` in all, of at most NNS_CHAIN_MAX_OPERANDS.
 */
nns_status nns_select_epilogue(nns_selection *s, nns_layout layout, nns_in_registers in_registers,
                               nns_epilogue *epilogue, nns_view *views, nns_error *err);

#endif
