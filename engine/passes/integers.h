/* What the recognisers of quantized work share. */
#ifndef NNS_PASSES_INTEGERS_H
#define NNS_PASSES_INTEGERS_H

#include "ops/integer_product.h"
#include "ops/quantize.h"
#include "passes/pattern.h"

/* The constant operands of a quantize or dequantize, with one scale or one for each cell. */
typedef struct nns_scaling {
    const nns_node *node;
    nns_tensor scales, zeros; /* the zeros have the type of the integers */
    int64_t count, axis;
} nns_scaling;

/*
 * False unless the scales are positive FP32 numbers, far from overflow. Only weights may have
 * several, and only if `several` is set. `node` may be NULL.
 */
bool nns_read_scaling(const nns_matcher *m, const nns_node *node, bool several,
                      nns_scaling *scaling);

/* Whether the value is integers of 8 or 16 bits, dequantized by one such scale. */
bool nns_is_dequantized(const nns_matcher *m, int value, nns_scaling *scaling);

/* What a quantize makes of reals: a division by the scale, and then `output`. */
typedef struct nns_quantizer {
    float scale;
    nns_integer_output output;
} nns_quantizer;

/* The node that writes the value, if nothing but one operand needs that. */
const nns_node *nns_sole_source(const nns_matcher *m, int value);

static inline bool nns_is_integer_product(const nns_node *node)
{
    return node && (node->type == &nns_op_integer_conv || node->type == &nns_op_integer_matmul);
}

/* A product of dequantized operands becomes one of integers, with a result in FP32. */
nns_recogniser nns_recognise_integer_product;

/* Whether the node is such a product. A quantize that follows can then take its place. */
bool nns_gives_scaled_sums(const nns_matcher *m, const nns_node *node);
nns_status nns_quantize_product(nns_matcher *m, nns_node *node, const nns_node *source,
                                const nns_quantizer *to, nns_error *err);

/* Whether each element of the node's results is an element of its data inputs, or 0. */
bool nns_only_moves(const nns_matcher *m, const nns_node *node);
int nns_data_input_count(const nns_node *mover);

/* Such a node on dequantized integers moves the integers, and the dequantize comes after it. */
nns_recogniser nns_delay_dequantize;

/* Makes `node`, a quantize, the mover before it, on `integers`: one for each data input. */
nns_status nns_move_integers(nns_matcher *m, nns_node *node, const nns_node *mover,
                             const int *integers, nns_error *err);

/* A quantize joins what is before it, or comes earlier where it then can. */
nns_recogniser nns_recognise_quantize;

#endif
