#ifndef TESTS_KERNELS_CASES_H
#define TESTS_KERNELS_CASES_H

#include "nets/sketch.h"

/*
 * Builds a net around one kernel: at random, with sizes around the vector and tile widths; or, if
 * `typical`, at a size from a real network, for timing. NULL if the draw was not a valid net.
 */
typedef const value *case_builder(sketch *s, bool typical);

typedef struct kernel_case {
    const char *name;
    const char *kernel; /* part of "name:implementation": most draws must really run it */
    case_builder *build;
    int draws;
    double tolerance;
} kernel_case;

/* Ends with a case that has no name. */
extern const kernel_case kernel_cases[];

/* ---- In draws.c ---- */

/* Mostly small, and now and then past a tile or a panel. */
int64_t size_up_to(sketch *s, int64_t most);
nns_shape random_shape(sketch *s, int least_rank);

nns_window random_window(sketch *s);

/* An input that lies channels last, as it would inside a network; at times with wider pixels. */
const value *images(sketch *s, nns_shape shape, bool may_be_strided);
const value *random_images(sketch *s, int64_t channels);

/* As a model would have them, so that timing counts no copy. NULL stays NULL. */
const value *channels_last(sketch *s, const value *x);

/* Each way in which an epilogue can be applied: in registers, as a chain, or both. */
const value *with_epilogue(sketch *s, const value *x, int row_axis);

/* ---- The families ---- */

/* In convolutions.c. */
case_builder pointwise_conv, general_conv, winograd_conv, depthwise_conv, transposed_abutting,
    transposed_conv;

/* In products.c. */
case_builder float_dense, float_product, double_product;

/* In images.c. */
case_builder max_pool, average_pool, nearest_resize, bilinear_resize;

/* In elementwise.c. */
case_builder one_function, chain, transpose, strided_copy;

/* In rows.c. */
case_builder softmax, layer_norm, arg_extreme;

/* In recurrent.c. */
case_builder recurrence;

/* In pipelines.c. */
case_builder patch_conv, pipeline;

/* In transformer.c. */
case_builder comparison, cast, where, power, reduction, single_index, pad;
case_builder spelled_layer_norm, spelled_softmax, float_attention, double_attention;

/* In integer_recurrent.c. */
case_builder integer_lstm, integer_filter;

/* In integer_products.c. */
case_builder integer_dense, integer_product_of_inputs, integer_conv, integer_depthwise;
case_builder integer_sum_of_all_pairs;
case_builder integer_quads, integer_conv_3x3, integer_float_result, quantization,
    integer_arithmetic;

/* Over the type's whole range; at times all at one end of it, where a kernel would saturate. */
const value *spread(sketch *s, const value *v);

const value *stored(sketch *s, nns_dtype dtype, nns_shape shape);
nns_dtype activation_type(sketch *s);
const value *integer_images(sketch *s, nns_dtype dtype, nns_shape shape, int64_t extra);
const value *random_integer_images(sketch *s, nns_dtype dtype, int64_t channels);

/* In integer_rows.c. */
case_builder lookup, integer_pool, integer_softmax, integer_reduction, integer_resize;

/* In pixels.c. */
case_builder resize_image, normalize_image;

/* Whole nets, for what the planner does between kernels: views, joins, fusion and reuse. */
case_builder random_net;

/* Prints our matrix product beside OpenBLAS's. */
void compare_with_openblas(void);

#endif
