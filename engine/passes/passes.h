/* The rewrites that run once, at load. They need no sizes, and may change weights. */
#ifndef NNS_PASSES_PASSES_H
#define NNS_PASSES_PASSES_H

#include "ir/graph.h"

/* Erases the copies that would keep the passes after it, and fusion, from seeing a pattern. */
nns_status nns_bypass_identities(nns_graph *graph, nns_error *err);

/*
 * Computes what depends on no input, but for operators of the type `spared`, which may be NULL.
 * `pin_results` keeps each result's data, for inspection.
 */
nns_status nns_fold_constants(nns_graph *graph, bool pin_results, const nns_op_type *spared,
                              nns_error *err);

/*
 * Turns work between a dequantize and a quantize into integer operators. It must see weights before
 * they are folded to floats. Unless `keep_values`, it erases those floats and what is made of them.
 */
nns_status nns_keep_to_integers(nns_graph *graph, bool keep_values, nns_error *err);

/* Batch norm with constant statistics becomes a multiply and an add, which fold or fuse. */
nns_status nns_split_batch_norms(nns_graph *graph, nns_error *err);

/*
 * Moves constant scales and shifts that follow a convolution or product into its weights and bias.
 * The values between them are erased: no node writes them any more.
 */
nns_status nns_fold_into_weights(nns_graph *graph, nns_error *err);

/* Puts one operator in the place of each activation, norm, softmax or attention spelled in several.
 */
nns_status nns_recognise_patterns(nns_graph *graph, nns_error *err);

/* Moves transposes of a convolution's result behind the elementwise work on it. Erases nothing. */
nns_status nns_sink_transposes(nns_graph *graph, nns_error *err);

/* Where only the first or last row of a result is read, computes only that. Erases nothing. */
nns_status nns_narrow_to_rows(nns_graph *graph, nns_error *err);

#endif
