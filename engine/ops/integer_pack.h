/* Puts the weights and scales of integer products in the order that their kernels read. */
#ifndef NNS_OPS_INTEGER_PACK_H
#define NNS_OPS_INTEGER_PACK_H

#include "ir/tensor.h"
#include "kernels/integer_product.h"
#include "kernels/integer_quads.h"

/* A matrix whose rows are each tap's channels. Tensors that are omitted have no type. */
typedef struct nns_integer_weights {
    nns_tensor tensor, zeros;
    int64_t taps, tap_stride, channels, channel_stride, columns, column_stride;
    bool shorts;
} nns_integer_weights;

/* Whether 8-bit weights, less these zeros, fit 9 bits; and whether they need more than 8. */
bool nns_integer_weights_fit(nns_dtype dtype, const nns_tensor *zeros, bool *shorts);

/* Whether each dense column's weights above its zero, and those below, sum to at most this. */
bool nns_integer_weights_sum_within(const nns_integer_weights *weights, int64_t most);

/* One group, whose weights start at element `first`, and whose zeros at `first_zero`. */
void nns_pack_integer_matrix(const nns_kernels *kernels, const nns_integer_weights *weights,
                             int64_t first, int64_t first_zero, void *packed);

/* Into memory that the region keeps. If pairs are faster, the first panel has no weights. */
nns_status nns_pack_integer_quads(const nns_kernels *kernels, const nns_integer_weights *weights,
                                  int64_t groups, nns_region *region, nns_quad_panel *panels,
                                  nns_error *err);

/* INT16 weights with no zeros, as two matrices: see nns_integer_product. */
void nns_pack_integer_split(const nns_kernels *kernels, const nns_integer_weights *weights,
                            int64_t first, void *packed);

void nns_pack_integer_depthwise(const nns_kernels *kernels, const nns_integer_weights *weights,
                                const nns_window_axis *x, int16_t *packed);

typedef struct nns_integer_scales {
    nns_tensor biases, multipliers;
    nns_rescaling rule;
    int64_t groups, columns; /* of one group */
} nns_integer_scales;

int64_t nns_integer_scale_words(const nns_kernels *kernels, const nns_integer_scales *scales);
void nns_pack_integer_scales(const nns_kernels *kernels, const nns_integer_scales *scales,
                             int32_t *packed);

#endif
