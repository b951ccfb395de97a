/* The drivers for integer matrix products and convolutions. */
#ifndef NNS_KERNELS_INTEGER_PRODUCT_H
#define NNS_KERNELS_INTEGER_PRODUCT_H

#include "kernels/elementwise.h"

/* Their data. Batches have strides for the first two, and the weights' count 32-bit words. */
enum {
    NNS_SUMS_X,
    NNS_SUMS_WEIGHTS,
    NNS_SUMS_SCALES, /* these three only if the problem does not hold them */
    NNS_SUMS_X_ZERO,
    NNS_SUMS_OUTPUT_ZERO,
    NNS_SUMS_OUTPUT, /* the epilogue's other operands follow it */
};

typedef enum nns_integer_packing {
    NNS_IN_PAIRS,
    NNS_FOR_WINOGRAD, /* in pairs, and fit for kernels/integer_winograd.h */
    NNS_IN_QUADS,     /* the weights' data is an nns_quad_panel for each panel of each group */
} nns_integer_packing;

/* Rows, batches and groups are laid out as in nns_product. */
typedef struct nns_integer_product {
    const nns_kernels *kernels;
    int64_t rows, depth, columns, groups;
    int64_t x_stride;
    int64_t x_extent; /* of one batch, from its first element to past its last */
    nns_batches batches;
    bool windowed;
    nns_image_window window; /* with the channels of one group; if depthwise, of the output */
    int64_t multiplier;      /* if depthwise */
    int64_t images;

    nns_dtype x_dtype;
    int32_t x_zero;
    bool foreign_zero; /* it has another type than x, and so cannot stand as padding */
    nns_dtype x_zero_dtype, output_zero_dtype; /* unknown unless it is in the data */
    nns_integer_packing packing;
    bool short_weights, long_sums;
    bool split_weights; /* 16-bit ones, packed as a matrix of high bytes and one of low bytes */
    const int32_t *scales;
    nns_rescaling rule;
    nns_integer_output output;
    nns_epilogue epilogue; /* all in its chain */

    /* Set by the functions that choose tiles. For the last two, rows are the image's. */
    int64_t tile_rows, tile_columns, tile_width, block_columns;
    int64_t down, across, sideways;
    nns_ending ending;
    bool has_outliers; /* as in nns_rescale */
    bool in_patches;   /* quads read their windows from a padded copy of whole lines */
    bool crosses;      /* the product in pairs is the crossed one */
    bool weights_stay; /* in the second-level cache */
} nns_integer_product;

/* Whether a worker's scratch holds a row this long, or the cells under a window this large. */
bool nns_integer_product_takes(int64_t depth);
bool nns_integer_depthwise_takes(const nns_window_axis *y, const nns_window_axis *x);

/* Whether a matrix's longer row can be taken in pieces, given weights that are not split. */
bool nns_integer_product_takes_pieces(int64_t depth);

/* Of one group. */
int64_t nns_integer_weight_words(const nns_kernels *kernels, int64_t depth, int64_t columns,
                                 bool short_weights);

/* For each vector of channels. */
static inline int64_t nns_depthwise_pairs(const nns_window_axis *y, const nns_window_axis *x)
{
    return y->size * (nns_taps_in_pair(x) == 2 ? (x->size + 1) / 2 : x->size);
}

/* This comes before any of the three that choose tiles. */
void nns_integer_choose_ending(nns_integer_product *product);

void nns_integer_product_tile(nns_integer_product *product);
void nns_integer_depthwise_tile(nns_integer_product *product);

/* False, with nothing changed, if the images are so small that the product in pairs is faster. */
bool nns_integer_winograd_tile(nns_integer_product *product);

nns_kernel_function nns_run_integer_product, nns_run_integer_winograd, nns_run_integer_depthwise;

#endif
