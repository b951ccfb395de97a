/* What the reference and the fast path of the integer products share. */
#ifndef NNS_OPS_INTEGER_PRODUCT_RULES_H
#define NNS_OPS_INTEGER_PRODUCT_RULES_H

#include "ops/integer_product.h"
#include "ops/matmul_rules.h"

/* An operand that has one element or one for each channel, or else is omitted and counts as 0. */
int64_t nns_integer_for(const nns_tensor *each, int64_t channel);
double nns_multiplier_for(const nns_tensor *each, int64_t channel);

/* A 64-bit bias counts as no more than this, so that no sum passes what the SHORT rule takes. */
#define NNS_MAX_BIAS ((int64_t)1 << 46)

/* With the output's zero if the call has its value, and else 0. */
nns_integer_output nns_integer_product_output(const nns_call *call);

bool nns_integer_sums_are_long(const nns_call *call);
nns_window_axes nns_integer_conv_place(const nns_call *call);
nns_status nns_integer_matmul_read(const nns_call *call, nns_matrices *matrices, nns_error *err);

/* The fast path. */
nns_status nns_integer_conv_prepare(nns_preparation *preparation, nns_error *err);
nns_status nns_integer_matmul_prepare(nns_preparation *preparation, nns_error *err);
int nns_integer_product_epilogue_axis(const nns_node *node, const nns_call *call);
nns_status nns_integer_conv_select(nns_selection *s, nns_error *err);
nns_status nns_integer_matmul_select(nns_selection *s, nns_error *err);

#endif
