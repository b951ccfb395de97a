/*
 * The kernel table: the inner loops that each instruction set has its own build of. The drivers
 * beside this header cut a tensor into tiles and call through it. Strides count elements. No
 * kernel reads or writes past the elements that it was given.
 */
#ifndef NNS_KERNELS_KERNELS_H
#define NNS_KERNELS_KERNELS_H

#include "base/functions.h"
#include "base/pool.h"
#include "base/window_axis.h"
#include "kernels/dots.h"

#include "kernels/integer_kernels.h"

/* A driver. `data` has the address of each operand, in the order that its header gives. */
typedef void nns_kernel_function(const void *problem, void *const *data, nns_worker *worker);

/* A tile should move about this many elements: enough to outweigh claiming it. */
#define NNS_TILE_ELEMENTS 8192

/* A matrix in memory. A stride of 0 repeats a row or a column. */
typedef struct nns_plane {
    float *data;
    int64_t row_stride, column_stride;
} nns_plane;

/* One elementwise function. In a chain, `a` and `b` name operands, then earlier steps. */
typedef struct nns_chain_step {
    nns_function function;
    int a, b;
    float alpha, beta;
} nns_chain_step;

#define NNS_CHAIN_MAX_OPERANDS 6
#define NNS_CHAIN_MAX_STEPS 12
#define NNS_CHAIN_STEP(index) (NNS_CHAIN_MAX_OPERANDS + (index))

/* Elementwise functions computed in one pass. The last step gives the result. */
typedef struct nns_chain {
    int operand_count, step_count;
    nns_chain_step steps[NNS_CHAIN_MAX_STEPS];
} nns_chain;

/* What a product or convolution applies before its sums leave the registers. */
typedef struct nns_activation {
    enum {
        NNS_ACTIVATION_NONE,
        NNS_ACTIVATION_CLAMP,
        NNS_ACTIVATION_HARD_SWISH,
    } kind;
    float alpha, beta;
} nns_activation;

/* c = activation(a b + bias + residual), for some of b's panels. */
typedef struct nns_gemm {
    int64_t rows, depth;
    const float *a;
    int64_t a_stride;
    /* If not NULL, in place of `a`: each row is `run_count` runs of depth / run_count elements. */
    const float *const *runs;
    int64_t run_count;
    /* If not NULL, a row has one run, and these say where each term lies in it. */
    const int32_t *offsets;
    const float *panels; /* the first to use; see kernels/pack.h */
    int64_t columns;     /* whole panels, or all that are left */
    bool skip_bias;
    bool adds_to_c; /* with `skip_bias`: what `c` holds is one more term */
    float *c;
    int64_t c_stride;
    const float *residual; /* optional; it may be `c` where `own_gemm` takes one block of terms */
    int64_t residual_stride;
    nns_activation activation;
    /* What is not yet near is fetched under the arithmetic: each next panel, or else `ahead`. */
    bool fetch_panels;
    const float *ahead;
    int64_t ahead_floats;
} nns_gemm;

/* The most weights that may be counted on to stay in the second-level cache. */
#define NNS_GEMM_STAYING_FLOATS (192 * 1024 / 4)

/* Rows are best taken in multiples of this. */
#define NNS_GEMM_ROW_GRAIN 6

/* A deep product goes over its panels once for each block of terms, so that those stay in cache. */
static inline int64_t nns_gemm_block_depth(int64_t depth)
{
    const int64_t most = 768, grain = 16;
    return depth <= most ? depth
                         : nns_round_up(nns_divide_up(depth, nns_divide_up(depth, most)), grain);
}

/* For the transforms of Winograd's convolution: see kernels/winograd.h. */
typedef struct nns_winograd_form {
    int points, taps;
} nns_winograd_form;

/* A transform along one axis, of `count` items that each have `length` floats at every cell. */
typedef struct nns_winograd_pass {
    nns_winograd_form form;
    int64_t count, length;
    const float *in;
    int64_t in_cell, in_item; /* strides */
    float *out;               /* padded to whole vectors, unless it is the operator's output */
    int64_t out_cell, out_item;
} nns_winograd_pass;

/* What the last pass applies. Its items lie end to end, and are cut off after `cells`. */
typedef struct nns_winograd_finish {
    int64_t cells;
    const float *bias;
    const float *residual; /* optional */
    int64_t residual_cell;
    nns_activation activation;
} nns_winograd_finish;

/* With so few patches, each transformed weight is best used at once and never stored. */
#define NNS_WINOGRAD_FEW_PATCHES 4
#define NNS_WINOGRAD_BLOCK_CHANNELS 128

/* Their products at the six points of a row, for a window of 3 by 3. */
typedef struct nns_winograd_row {
    const nns_winograd_pass *taps; /* whose output is not used */
    const nns_gemm *first;         /* the first point's; its `a_stride` is the block's channels */
    int64_t a_point, c_point;      /* strides */
} nns_winograd_row;

/* A channels-last image and the window that slides over it. */
typedef struct nns_image_window {
    nns_window_axis y, x;
    int64_t channels;
    int64_t in_stride, out_stride; /* from one pixel to the next */
} nns_image_window;

/* An image's lines of pixels, or only the latest: line y lies at place y % `count`. */
typedef struct nns_lines {
    const float *data;
    int64_t count;
} nns_lines;

/* The input cells that one output cell of a pool covers on one axis. */
typedef struct nns_pool_span {
    int64_t first, count;
    float divisor;
} nns_pool_span;

/* Where one output cell of a resize lies: `weight` of the way from `low` to `high`. */
typedef struct nns_resize_tap {
    int64_t low, high;
    float weight;
} nns_resize_tap;

typedef struct nns_rows {
    int64_t count, length;
    const float *in;
    int64_t in_stride;
    float *out;
    int64_t out_stride;
} nns_rows;

/* The same for elements of one or two bytes. */
typedef struct nns_narrow_rows {
    int64_t count, length, bytes;
    const char *in;
    int64_t in_stride;
    char *out;
    int64_t out_stride;
} nns_narrow_rows;

/* Each score becomes exp(scale score + mask - the largest of those in its row). */
typedef struct nns_scores {
    int64_t rows, count;
    float *scores;
    int64_t stride;
    float scale;
    const float *mask; /* optional */
    int64_t mask_stride;
    float *sums; /* gets each row's */
} nns_scores;

/* One step of one row of an LSTM with logistic gates and tanh, from the gates' sums. */
typedef struct nns_lstm_row {
    int64_t units;
    const float *input, *forget, *candidate, *output;
    float memory_clip; /* infinite for none */
    float *memory;     /* moved on in place */
    float *hidden, *y; /* both get the result */
} nns_lstm_row;

/* Elementwise work on dense runs. Inputs that it does not take are NULL. */
#define NNS_MAP_MAX_INPUTS 3
typedef void nns_map_function(void *out, const void *a, const void *b, const void *c,
                              int64_t count);

struct nns_resample_pass;

typedef struct nns_kernels {
    nns_isa isa;
    int lanes;

    /* Panels have `panel_columns`, except that the last takes up to `widest_panel`. */
    int panel_columns, widest_panel;
    int tile_rows; /* a multiple of every register tile's height */
    const char *gemm_name, *indirect_gemm_name;
    void (*gemm)(const nns_gemm *problem);
    bool own_gemm; /* only ours takes `offsets`, and gives a row the same bits in any company */

    /* `in` is at the first cell `inside`; the others are zeros. It may prefetch later items. */
    void (*winograd_input)(const nns_winograd_pass *pass, nns_range inside, bool fetches);
    /* The items are the rows of a window, and become one: that of a point of the other axis. */
    void (*winograd_weights)(const nns_winograd_pass *pass, nns_winograd_form down, int point);
    /* NULL where registers are too few. It gives the bits of `winograd_weights` and `gemm`. */
    void (*winograd_row)(const nns_winograd_row *row, nns_winograd_form down, int point);
    /* `finish` is NULL unless the pass is the last. */
    void (*winograd_output)(const nns_winograd_pass *pass, const nns_winograd_finish *finish);

    /* One output row. `weights` has, for each vector of channels, the bias and then each tap. */
    void (*depthwise)(const nns_image_window *window, nns_lines image, const float *weights,
                      const nns_activation *activation, int64_t y, float *out);
    void (*pool)(const nns_image_window *window, nns_lines image, bool average,
                 const nns_pool_span *y, const nns_pool_span *xs, float *out);
    void (*resize)(const nns_image_window *window, const float *image, bool linear,
                   const nns_resize_tap *y, const nns_resize_tap *xs, float *out);

    /* `out` has column stride 1, and may be one of the operands. */
    void (*chain)(const nns_chain *chain, const nns_plane *operands, nns_plane out, int64_t rows,
                  int64_t columns);
    void (*softmax)(const nns_rows *rows, bool logarithm);
    void (*layer_norm)(const nns_rows *rows, const float *scale, const float *bias, float epsilon);

    void (*weigh_scores)(const nns_scores *scores);
    /* One result for each row; or, if `down`, a dense row of one for each column. */
    void (*reduce)(nns_function function, const nns_rows *rows, bool down, float divisor);

    void (*lstm)(const nns_lstm_row *row);
    nns_dots_function *dots;

    /* These give NULL for what they lack. `dtype` is the inputs'. */
    nns_map_function *(*function_map)(nns_function function, nns_dtype dtype);
    nns_map_function *(*cast_map)(nns_dtype from, nns_dtype to);
    nns_map_function *(*where_map)(size_t element_bytes);

    /* out[i][j] = in[j][i], for `count` rows of `length` in `out`. Any 4-byte type will do. */
    void (*transpose)(const nns_rows *rows);
    /* The same, for at least 16 rows of at least 2. */
    void (*narrow_transpose)(const nns_narrow_rows *rows);

    /* See kernels/resample.h. One takes up to `lanes` rows, and the other makes one. */
    void (*resample_across)(const struct nns_resample_pass *pass, int64_t first_row, void *scratch);
    void (*resample_down)(const struct nns_resample_pass *pass, int64_t row);

    nns_integer_kernels integers;

    /* To measure the core's limits. They return the operations done, and a sum of what was read. */
    int64_t (*spin_arithmetic)(int64_t rounds, float *sink);
    int64_t (*spin_bytes)(int64_t rounds, float *sink);
    float (*read_memory)(const float *memory, int64_t count);
} nns_kernels;

/* `isa` must be one that nns_best_isa gave. */
void nns_kernels_init(nns_kernels *kernels, nns_isa isa);

/* Whether `chain` computes this function. */
bool nns_chain_supports(nns_function function);

#endif
