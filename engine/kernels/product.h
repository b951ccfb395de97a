/* One driver for all that is a matrix product: matmul, and pointwise and general convolution. */
#ifndef NNS_KERNELS_PRODUCT_H
#define NNS_KERNELS_PRODUCT_H

#include "kernels/elementwise.h"
#include "kernels/pack.h"
#include "kernels/patch.h"

/* The operands of a product, in its data and in its batches' strides. */
enum {
    NNS_PRODUCT_A,
    NNS_PRODUCT_PACKED_B,
    NNS_PRODUCT_OUTPUT, /* in the data, the epilogue's other operands follow it */
};

/* What a row of `a` is. Under a window, the product's `rows` cover all the images. */
typedef enum nns_product_reading {
    NNS_READS_ROWS,    /* a matrix's own, `a_stride` apart */
    NNS_READS_WINDOWS, /* the pixels under a window, where they lie */
    NNS_READS_PATCHES, /* the same, from a padded copy: see kernels/patch.h */
} nns_product_reading;

/*
 * The output is one matrix: each batch adds `rows` rows, and each group `columns` columns. A group
 * reads its own channels of `a` and its own packed matrix.
 */
typedef struct nns_product {
    const nns_kernels *kernels;
    int64_t rows, depth, columns, groups;
    int64_t a_stride;
    nns_batches batches;
    nns_epilogue epilogue;

    nns_product_reading reading;
    nns_image_window window; /* with the channels of one group */
    nns_patch patch;         /* only if it reads patches */

    /* Set by nns_product_tile. */
    int64_t tile_rows, tile_panels;
    int64_t run_count;
    bool runs_span_window;
} nns_product;

/* Whether a worker's scratch can hold the pointers for a window of this size. */
bool nns_product_takes_window(int64_t taps, int64_t channels);

/* Chooses tiles from the sizes alone, so that the thread count cannot change a result. */
void nns_product_tile(nns_product *product);

nns_kernel_function nns_run_product;

/*
 * Some rows of a product with one batch and one group, written from `out` on. `a` is at the first
 * of those rows; or, if the product reads patches, at the first image. It takes no other window.
 */
void nns_product_rows(const nns_product *product, void *const *data, const float *a, nns_range rows,
                      float *out);

/* Packs a right-hand side that is no constant. Data and strides: the packed matrices, then b. */
typedef struct nns_pack_problem {
    const nns_kernels *kernels;
    nns_pack_source source; /* without addresses */
    nns_batches batches;
} nns_pack_problem;

nns_kernel_function nns_run_pack;

#endif
