/* What the plain and the transposed convolution share. */
#ifndef NNS_OPS_CONV_RULES_H
#define NNS_OPS_CONV_RULES_H

#include "ops/conv.h"
#include "ops/select.h"

/* Checks the operands against each other, and gives the number of output channels. */
nns_status nns_conv_check(const nns_call *call, bool transposed, int64_t *channels, nns_error *err);

/* Whether the weights are for one or two axes, and fit the groups and the bias. */
bool nns_conv_can_pack(const nns_preparation *preparation, bool transposed);

int nns_conv_epilogue_axis(const nns_node *node, const nns_call *call);

/* Sets views 0 and 1 to the input, channels last, and the packed weights. */
nns_status nns_conv_select_sources(nns_selection *s, nns_view *views, nns_error *err);

#endif
