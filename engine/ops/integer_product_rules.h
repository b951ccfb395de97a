/* What the reference and the fast path of the integer products share. */
#ifndef NNS_OPS_INTEGER_PRODUCT_RULES_H
#define NNS_OPS_INTEGER_PRODUCT_RULES_H

#include "kernels/kernels.h"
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

/* ---- The fast path ---- */

/*
 * Long sums are scaled in doubles. Those of two 16-bit operands, or of very many terms, can outgrow
 * them, but only where the result is clamped anyway, unless the multiplier is smaller than this.
 */
#define NNS_LEAST_LONG_MULTIPLIER 0x1p-22

/* Whether x, less this zero, fits 16 bits. At load the zero's type stands in for that of x. */
bool nns_integer_takes_x(nns_dtype dtype, const nns_tensor *zero);
bool nns_integer_takes_result(const nns_integer_product_attributes *attributes, nns_dtype dtype);

/* Dot-product instructions are worth some empty lanes, once there is one whole vector. */
static inline int64_t nns_integer_product_width(const nns_kernels *kernels, int64_t columns)
{
    return nns_min(columns, kernels->lanes);
}

/* Also gives the size and dilation of the window's two axes. */
bool nns_integer_is_depthwise(const nns_kernels *kernels, const nns_conv_attributes *conv,
                              const nns_shape *weights, nns_window_axis *axes);

nns_status nns_integer_conv_prepare(nns_preparation *preparation, nns_error *err);
nns_status nns_integer_matmul_prepare(nns_preparation *preparation, nns_error *err);
int nns_integer_product_epilogue_axis(const nns_node *node, const nns_call *call);
nns_status nns_integer_conv_select(nns_selection *s, nns_error *err);
nns_status nns_integer_matmul_select(nns_selection *s, nns_error *err);

#endif
