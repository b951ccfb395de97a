/*
 * The integer part of the kernel table. Operands of every type can be widened to 16 bits, less
 * their zero, and multiplied in pairs into 32-bit sums. Bytes can also be multiplied as they are,
 * in quads: see kernels/integer_quads.h.
 * These loops may read between the rows of an operand, but never past its last.
 */
#ifndef NNS_KERNELS_INTEGER_KERNELS_H
#define NNS_KERNELS_INTEGER_KERNELS_H

#include "base/functions.h"
#include "base/integer_resize.h"
#include "base/integer_softmax.h"
#include "base/window_axis.h"

struct nns_image_window;
struct nns_integer_winograd;
struct nns_pool_span;
struct nns_quad_gemm;
struct nns_quad_panel;

typedef struct nns_integer_source {
    const char *data, *end;
    nns_dtype dtype; /* INT8, UINT8 or INT16 */
    int32_t zero;
} nns_integer_source;

/* Rows, each what one output cell reads. Two vectors after them are clobbered. */
typedef struct nns_gathering {
    nns_integer_source source;
    const struct nns_image_window *window; /* if NULL, the rows are those of a matrix */
    int64_t length, stride;                /* of the matrix's rows */
    nns_range rows;
    void *out;
    int64_t out_stride;
    bool for_quads; /* bytes of the type that quads take; else 16 bits, less the zero */
} nns_gathering;

/*
 * Weights lie in panels of two vectors of columns; the last may have one. A panel has, for each
 * pair of rows, each column's two weights side by side.
 */
typedef struct nns_integer_gemm {
    int64_t rows, vectors; /* of columns */
    int64_t depth;         /* of a panel, in pairs */
    nns_range pairs;       /* those to sum */
    const int16_t *a;      /* from the first of those on */
    int64_t a_stride;
    const char *panels;
    bool short_weights; /* they have 16 bits, not 8 */
    int32_t *sums;      /* dense */
    /* Only for the crossed product. */
    int32_t *row_terms; /* room for a vector more than the rows */
    int16_t *widened;   /* room for a panel of 16-bit weights */
} nns_integer_gemm;

/* Some output cells of up to a vector of channels; or with no multiplier, one cell of any count. */
typedef struct nns_integer_depthwise {
    nns_integer_source image;
    const struct nns_image_window *window; /* with the output's channels */
    int64_t channel, count, multiplier;    /* output channel c reads c / multiplier */
    nns_range ys, xs;
    const int16_t *weights; /* for each row of taps, and each pair in it, a vector of pairs */
    int32_t *patch;         /* room for a vector for each cell under these windows, and one more */
    int32_t *sums;          /* whole vectors for each cell */
    bool short_weights;     /* some need a ninth bit */
} nns_integer_depthwise;

/* Two taps of a row share a multiplication if they are neighbours. Else each has a pair's room. */
static inline int64_t nns_taps_in_pair(const nns_window_axis *x)
{
    return x->dilation == 1 ? 2 : 1;
}

/*
 * For each vector of columns, this many vectors of 32-bit words:
 *   TWICE         bias, fraction, left shift, right shift
 *   FLOAT, NONE   bias, FP32 factor, and the bias again as doubles
 *   SHORT         whole, FP32 factor, and rest as doubles: whole + floor(sum factor + rest)
 */
#define NNS_SCALE_VECTORS 4

/* The common kinds of result, which a kernel can make of its sums before they leave the registers.
 */
typedef enum nns_ending {
    NNS_END_IN_SUMS, /* none of them */
    NNS_END_IN_FP32,
    NNS_END_ROUNDED, /* bytes under FLOAT, whose factors are below 1 in size */
    NNS_END_TWICE,   /* bytes under TWICE, whose multipliers are below a half */
    NNS_END_CLIPPED, /* the same below a quarter, where every negative result is clamped */
} nns_ending;

/* For one vector of columns, and an ending in bytes. */
static inline bool nns_scales_suit(const int32_t *scales, int64_t lanes, nns_ending ending)
{
    const int32_t bits_of_one = 0x3f800000, least_shift = ending == NNS_END_CLIPPED ? 2 : 1;
    int32_t shortfall = 0; /* negative once a column falls short */
    for (int64_t i = 0; i < lanes; i++)
        shortfall |= ending == NNS_END_ROUNDED ? bits_of_one - 1 - (scales[lanes + i] & INT32_MAX)
                                               : scales[3 * lanes + i] - least_shift;
    return shortfall >= 0;
}

/* From sums to results. Long sums come in parts, each of which fits 32 bits. */
typedef struct nns_rescale {
    int64_t rows, columns;
    int32_t *sums;      /* parts of rows of whole vectors, dense */
    int64_t parts;      /* 0 if the sums are not long */
    int64_t high_parts; /* the first of them, which count 256 times */
    const int32_t *scales;
    nns_ending ending;
    bool has_outliers; /* columns whose scales may not suit the ending */
    nns_rescaling rule;
    nns_integer_output output; /* or FP32; only TWICE and NONE may give INT32 */
    char *out;
    int64_t out_stride;
} nns_rescale;

/* A matrix of FP32 or of integers of at most 32 bits. Its column stride is 1, or 0 to repeat. */
typedef struct nns_typed_plane {
    char *data;
    nns_dtype dtype;
    int64_t row_stride, column_stride;
} nns_typed_plane;

/* As ops/quantize.h and ops/integer_arithmetic.h define them. */
typedef struct nns_integer_map {
    enum {
        NNS_MAP_QUANTIZE,
        NNS_MAP_DEQUANTIZE,
        NNS_MAP_REQUANTIZE,
        NNS_MAP_LOOKUP, /* by `look_up`, not `map` */
        NNS_MAP_MULTIPLY,
        NNS_MAP_ADD,
        NNS_MAP_PRELU,
        NNS_MAP_MINIMUM,
        NNS_MAP_MAXIMUM,
    } function;
    nns_rescaling rule;
    bool ties_away, subtracts;
    int headroom;
    int32_t zeros[2];
    float factors[3]; /* of the two operands and of the result; or there, the scale */
    nns_multiplier multipliers[3];
    nns_integer_output output; /* only TWICE may give INT32 */
} nns_integer_map;

/* Rows of 8 or 16 bits. Only a reduction's terms may lie apart, and then its rows are neighbours.
 */
typedef struct nns_integer_rows {
    int64_t count, length;
    nns_typed_plane in, out;
} nns_integer_rows;

typedef struct nns_integer_reduction {
    nns_function function; /* NNS_ADD, which wraps, NNS_MINIMUM or NNS_MAXIMUM */
    int32_t offset;
    nns_multiplier multiplier;
    nns_integer_output output;
} nns_integer_reduction;

static inline int32_t nns_integer_reduction_result(const nns_integer_reduction *how, int32_t total)
{
    int32_t centred = (int32_t)((int64_t)total + how->offset);
    return nns_integer_result(&how->output, nns_rescale_twice(centred, how->multiplier));
}

/* One row of a pooled image, channels last. No window has more than INT16_MAX cells. */
typedef struct nns_integer_pool_row {
    const struct nns_image_window *window;
    const struct nns_pool_span *y, *xs;
    bool average;
    nns_integer_output output;
    const char *in; /* the whole image */
    char *out;
} nns_integer_pool_row;

/* Row `at` of a resized image, channels last. */
typedef struct nns_integer_resize_row {
    nns_integer_resizing how;
    nns_resized_axis y, x;
    nns_dtype dtype;
    int64_t channels, in_stride, out_stride, at;
    const char *in; /* the whole image */
    char *out;
} nns_integer_resize_row;

typedef struct nns_integer_kernels {
    void (*gather)(const nns_gathering *problem);
    void (*gemm)(const nns_integer_gemm *problem);
    /* Optional, for widened bytes and all of an even number of pairs. The first fills the terms. */
    void (*cross_rows)(const nns_integer_gemm *problem);
    void (*crossed_gemm)(const nns_integer_gemm *problem);

    nns_dtype quad_dtype; /* of the left side */
    bool quads_saturate;
    int quad_rows; /* of a register tile */
    /* Describes the panel; and fills it, if it has memory and has been described before. */
    void (*pack_quads)(const int32_t *quads, int64_t count, int vectors,
                       struct nns_quad_panel *panel);
    void (*total_rows)(const struct nns_quad_gemm *problem, int64_t rows, int64_t depth);
    void (*quad_gemm)(const struct nns_quad_gemm *problem);

    void (*winograd_input)(const struct nns_integer_winograd *problem);
    void (*winograd_panel)(const struct nns_integer_winograd *problem, const char *panel,
                           int vectors);

    void (*depthwise)(const nns_integer_depthwise *problem);
    /* For bytes with no multiplier, at a stride of 1 or 2 along rows: up to four vectors of
     * channels. */
    void (*depthwise_3x3)(const nns_integer_depthwise *problem);
    void (*rescale)(const nns_rescale *problem);
    /* The planes are the output, and then the operands. */
    void (*map)(const nns_integer_map *map, const nns_typed_plane *planes, int64_t rows,
                int64_t columns);
    void (*look_up)(const void *table, const nns_typed_plane *planes, int64_t rows,
                    int64_t columns);
    void (*pool)(const nns_integer_pool_row *row);
    void (*softmax)(const nns_integer_softmax *how, const nns_integer_rows *rows,
                    const int32_t *exponentials, const void *extra);
    void (*reduce)(const nns_integer_reduction *how, const nns_integer_rows *rows);
    void (*resize)(const nns_integer_resize_row *row);
} nns_integer_kernels;

#endif
