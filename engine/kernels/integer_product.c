#include "kernels/integer_patch.h"
#include "kernels/integer_sums.h"
#include "kernels/tiles.h"

/* What a tile may count on keeping in the first-level and second-level caches. */
#define NEAR_BYTES ((int64_t)12 << 10)
#define FAR_BYTES ((int64_t)192 << 10)

#define MOST_TILE_ROWS 192
#define ROW_GRAIN 12 /* of the product in pairs */
#define TILE_MACS ((int64_t)800 * 1000)

/* Each tile gathers its own rows, which is lost among the products of this many columns. */
#define LEAST_TILE_COLUMNS 128

#define ROW_SHORTS (88 * 1024)
#define CLOBBERED_SHORTS 64
#define SUM_WORDS (19 * 1024)

/* A longer row is taken in pieces. The sum of one, less its lowest byte, fits 32 bits. */
#define PIECE_DEPTH ((int64_t)256 * NNS_PART_DEPTH)
#define MOST_PIECES 64

/*
 * The crossed product has work for each row and for each column, which only many of the other
 * repay. It widens each panel behind the sums.
 */
#define LEAST_CROSSED 48
#define MOST_CROSSED_DEPTH 2048
#define WIDENED_AT (NEAR_BYTES / 4)

typedef struct product_scratch {
    int16_t rows[ROW_SHORTS + CLOBBERED_SHORTS];
    int32_t sums[SUM_WORDS];
    int32_t row_terms[MOST_TILE_ROWS + 16], starts[NNS_MOST_PATCH_ROWS];
} product_scratch;

_Static_assert(sizeof(product_scratch) <= NNS_SCRATCH_BYTES, "it fits");
_Static_assert((ROW_SHORTS / NNS_PART_DEPTH + MOST_TILE_ROWS) * 32 <= SUM_WORDS,
               "a panel's sums fit");
_Static_assert((PIECE_DEPTH / NNS_PART_DEPTH + MOST_PIECES + MOST_PIECES) * 32 <= SUM_WORDS,
               "likewise");

_Static_assert(WIDENED_AT + MOST_CROSSED_DEPTH * 8 <= SUM_WORDS, "a widened panel fits");

_Static_assert(NNS_MOST_PATCH_ROWS * 64 <= SUM_WORDS, "so do the sums of a patch");

bool nns_integer_product_takes(int64_t depth)
{
    return depth <= ROW_SHORTS;
}

bool nns_integer_product_takes_pieces(int64_t depth)
{
    return depth > ROW_SHORTS && depth <= MOST_PIECES * PIECE_DEPTH;
}

int64_t nns_integer_weight_words(const nns_kernels *kernels, int64_t depth, int64_t columns,
                                 bool short_weights)
{
    int64_t pairs = nns_divide_up(depth, 2) * nns_round_up(columns, kernels->lanes);
    return short_weights ? pairs : pairs / 2;
}

static int64_t part_count(const nns_integer_product *p)
{
    if (p->long_sums && p->depth > ROW_SHORTS)
        return 2 * nns_divide_up(p->depth, PIECE_DEPTH);
    return p->long_sums ? nns_divide_up(p->depth, NNS_PART_DEPTH) << p->split_weights : 1;
}

static bool weights_stay_near(const nns_integer_product *p)
{
    const bool shorts = p->short_weights && p->packing != NNS_IN_QUADS;
    return 4 * nns_integer_weight_words(p->kernels, p->depth, p->columns, shorts) <= FAR_BYTES;
}

static bool ends_tiles(const nns_integer_product *p)
{
    return p->packing == NNS_IN_QUADS && p->ending && !p->has_outliers;
}

static bool crosses(const nns_integer_product *p)
{
    return p->kernels->integers.crossed_gemm && p->packing != NNS_IN_QUADS && !p->long_sums &&
           p->x_dtype != NNS_INT16 && p->depth % 4 == 0 && p->depth <= MOST_CROSSED_DEPTH &&
           p->rows >= LEAST_CROSSED && p->depth >= LEAST_CROSSED && p->columns >= LEAST_CROSSED;
}

/* As for floats: rows stay near if the weights are cheap to read again, else they are many. */
static int64_t rows_of_tile(const nns_integer_product *p, int64_t panel)
{
    const bool in_quads = p->packing == NNS_IN_QUADS;
    int64_t row_bytes = in_quads ? nns_round_up(p->depth, 4) : 2 * nns_round_up(p->depth, 2);
    int64_t most = nns_min(2 * ROW_SHORTS / row_bytes, MOST_TILE_ROWS);
    most = nns_clamp(most >> p->split_weights, 1, SUM_WORDS / panel);
    /* Sums that end in registers leave their share of the cache to the rows. */
    int64_t near = ends_tiles(p) ? 2 * NEAR_BYTES : NEAR_BYTES;
    if (p->weights_stay && !p->crosses)
        most = nns_min(most, nns_max(near / (row_bytes + p->columns), 2 * ROW_GRAIN));
    int64_t grain = in_quads ? p->kernels->integers.quad_rows : p->crosses ? 4 : ROW_GRAIN;
    grain = most >= grain ? grain : 1;
    return nns_min(nns_even_part_in_grains(p->rows, most, grain), p->rows);
}

void nns_integer_product_tile(nns_integer_product *p)
{
    const int64_t panel = (p->packing == NNS_IN_QUADS ? 4 : 2) * (int64_t)p->kernels->lanes;
    const int64_t patch_rows = nns_integer_patch_rows(p, 2 * ROW_SHORTS);
    p->in_patches = patch_rows > 0;
    p->crosses = crosses(p);
    p->weights_stay = weights_stay_near(p);
    p->tile_rows = p->in_patches ? patch_rows : rows_of_tile(p, panel);
    p->down = nns_divide_up(p->rows, p->tile_rows);

    int64_t summed_rows =
        ends_tiles(p) ? nns_min(p->tile_rows, p->kernels->integers.quad_rows) : p->tile_rows;
    int64_t near_columns = NEAR_BYTES / 4 / summed_rows / part_count(p);
    p->block_columns = p->depth > ROW_SHORTS ? panel : nns_max(near_columns / panel, 1) * panel;
    bool rows_suffice = p->down * p->groups * nns_batches_count(&p->batches) >= 32;
    int64_t columns = nns_max(TILE_MACS / (p->tile_rows * p->depth), LEAST_TILE_COLUMNS);
    p->tile_columns =
        nns_round_up(rows_suffice ? p->columns : nns_even_part(p->columns, columns), panel);
    p->across = nns_divide_up(p->columns, p->tile_columns);
}

static int64_t vectors_for(const nns_integer_product *p, int64_t columns)
{
    return (columns + p->kernels->lanes - 1) >> __builtin_ctz((unsigned)p->kernels->lanes);
}

/* Sums a block of columns of the widened rows, in as many parts as it takes. */
static void sum_block(const nns_integer_product *p, nns_integer_gemm gemm)
{
    const nns_range all = gemm.pairs;
    const int16_t *a = gemm.a;
    int64_t part_pairs = p->long_sums ? NNS_PART_DEPTH / 2 : gemm.depth;
    for (int matrix = 0; matrix <= p->split_weights; matrix++) {
        if (matrix)
            gemm.panels += 4 * nns_integer_weight_words(p->kernels, p->depth, p->columns, true);
        for (int64_t first = all.first; first < all.end; first += part_pairs) {
            gemm.pairs = (nns_range){first, nns_min(first + part_pairs, all.end)};
            gemm.a = a + 2 * (first - all.first);
            p->kernels->integers.gemm(&gemm);
            gemm.sums += gemm.rows * gemm.vectors * p->kernels->lanes;
        }
    }
}

/* Of one row. Long sums leave two parts for each piece, as split weights do: high and low. */
static void sum_pieces(const nns_integer_product *p, nns_gathering gathering, nns_integer_gemm gemm,
                       int64_t x_bytes)
{
    const int64_t width = gemm.vectors * p->kernels->lanes;
    const int64_t pieces = nns_divide_up(p->depth, PIECE_DEPTH);
    int32_t *high = gemm.sums, *low = high + pieces * width;
    gemm.sums = low + pieces * width;
    for (int64_t piece = 0; piece < pieces; piece++) {
        int64_t first = piece * PIECE_DEPTH;
        nns_gathering of_piece = gathering;
        of_piece.source.data += first * x_bytes;
        of_piece.length = nns_min(PIECE_DEPTH, p->depth - first);
        p->kernels->integers.gather(&of_piece);
        gemm.pairs = (nns_range){first / 2, (first + of_piece.length + 1) / 2};
        sum_block(p, gemm);
        int64_t parts = p->long_sums ? nns_divide_up(of_piece.length, NNS_PART_DEPTH) : 1;
        for (int64_t i = 0; i < width; i++) {
            int64_t sum = piece && !p->long_sums ? high[i] : 0;
            for (int64_t part = 0; part < parts; part++)
                sum += gemm.sums[part * width + i];
            high[p->long_sums ? piece * width + i : i] = (int32_t)(p->long_sums ? sum >> 8 : sum);
            low[piece * width + i] = (int32_t)(sum & UINT8_MAX);
        }
    }
}

/* `rows` count within a batch, and `columns` within a group. */
typedef struct product_tile {
    int64_t batch, group;
    nns_range rows, columns;
} product_tile;

/* Sums the block of columns from `at` on, of rows that have been gathered unless they are long. */
static void sum_pairs(const nns_sums_call *call, const nns_gathering *rows, const char *weights,
                      int64_t at, bool is_first, nns_rescale *block, product_scratch *scratch)
{
    const nns_integer_product *p = call->product;
    const int64_t pairs = (p->depth + 1) / 2;
    nns_integer_gemm gemm = {.rows = block->rows,
                             .vectors = vectors_for(p, block->columns),
                             .depth = pairs,
                             .pairs = {0, pairs},
                             .a = rows->out,
                             .a_stride = rows->out_stride,
                             .panels = weights + (2 * at * pairs << p->short_weights),
                             .short_weights = p->short_weights,
                             .sums = block->sums,
                             .row_terms = scratch->row_terms,
                             .widened = (int16_t *)(scratch->sums + WIDENED_AT)};
    if (p->crosses && is_first)
        p->kernels->integers.cross_rows(&gemm);
    if (p->crosses)
        p->kernels->integers.crossed_gemm(&gemm);
    else if (p->depth > ROW_SHORTS)
        sum_pieces(p, *rows, gemm, call->x_bytes);
    else
        sum_block(p, gemm);
    block->parts = p->long_sums ? part_count(p) : 0;
    block->high_parts = p->split_weights || p->depth > ROW_SHORTS ? block->parts / 2 : 0;
}

/* Leaves in the block the rows that are still sums. */
static void sum_quads(const nns_sums_call *call, nns_quad_gemm *gemm, nns_rescale *block)
{
    const nns_integer_kernels *kernels = &call->product->kernels->integers;
    gemm->result = block;
    kernels->quad_gemm(gemm);
    int64_t ended = nns_quads_end_tiles(block) && block->rows >= kernels->quad_rows
                        ? block->rows - block->rows % kernels->quad_rows
                        : 0;
    block->rows -= ended;
    if (block->rows)
        block->out += ended * block->out_stride * call->out_bytes;
}

/* The zero of bytes whose top bit is flipped, which gives them the other type. */
static int32_t flipped_zero(const nns_integer_source *x)
{
    return x->zero + (x->dtype == NNS_INT8 ? 128 : -128);
}

/* Rows of a matrix are read where they are, if they have the right type and whole quads. */
static void find_quads(const nns_integer_product *p, const nns_gathering *rows,
                       product_scratch *scratch, nns_quad_gemm *gemm)
{
    const nns_integer_kernels *kernels = &p->kernels->integers;
    const nns_integer_source *x = &rows->source;
    const bool flips = x->dtype != kernels->quad_dtype;
    *gemm = (nns_quad_gemm){.result = NULL,
                            .a = rows->out,
                            .a_stride = rows->out_stride,
                            .starts = NULL,
                            .runs = 1,
                            .run_steps = rows->out_stride / 4,
                            .run_stride = 0,
                            .row_totals = scratch->row_terms,
                            .panels = NULL,
                            .zero = flips ? flipped_zero(x) : x->zero,
                            .fetches = (!rows->rows.first && p->rows > 1) || !p->weights_stay};
    if (p->in_patches) {
        nns_gather_integer_patch(p->kernels, rows, scratch->starts, gemm);
    } else if (!flips && !p->windowed &&
               (rows->rows.end - 1) * rows->stride + rows->out_stride <= x->end - x->data) {
        gemm->a = x->data + rows->rows.first * rows->stride;
        gemm->a_stride = rows->stride;
    } else {
        kernels->gather(rows);
    }
    if (p->short_weights)
        kernels->total_rows(gemm, rows->rows.end - rows->rows.first, p->depth);
}

static void compute_tile(const nns_sums_call *call, const product_tile *tile,
                         product_scratch *scratch)
{
    const nns_integer_product *p = call->product;
    const bool in_quads = p->packing == NNS_IN_QUADS, in_pieces = p->depth > ROW_SHORTS;
    const int64_t vectors = vectors_for(p, p->columns), together = in_quads ? 4 : 2;
    int64_t offsets[2];
    nns_batches_locate(&p->batches, tile->batch, 2, offsets);
    nns_gathering rows = {.source = call->x,
                          .window = p->windowed ? &p->window : NULL,
                          .length = p->depth,
                          .stride = p->x_stride,
                          .rows = tile->rows,
                          .out = scratch->rows,
                          .out_stride = (p->depth + together - 1) & -together,
                          .for_quads = in_quads};
    int64_t channel = tile->group * (p->windowed ? p->window.channels : p->depth);
    rows.source.data += (offsets[NNS_SUMS_X] + channel) * call->x_bytes;
    rows.source.end += offsets[NNS_SUMS_X] * call->x_bytes;
    nns_quad_gemm quads;
    if (in_quads)
        find_quads(p, &rows, scratch, &quads);
    else if (!in_pieces)
        p->kernels->integers.gather(&rows);

    const char *weights = (char *)call->data[NNS_SUMS_WEIGHTS] + 4 * offsets[NNS_SUMS_WEIGHTS];
    const int64_t row = tile->batch * p->rows, first = tile->group * p->columns;
    const nns_range out_rows = {row + tile->rows.first, row + tile->rows.end};
    for (int64_t at = tile->columns.first; at < tile->columns.end; at += p->block_columns) {
        int64_t packed = tile->group * vectors * p->kernels->lanes + at;
        nns_range columns = {first + at, first + nns_min(at + p->block_columns, tile->columns.end)};
        nns_rescale block = nns_rescale_of(call, out_rows, columns, packed, scratch->sums);
        if (in_quads) {
            quads.panels = (const nns_quad_panel *)weights + tile->group * ((vectors + 1) / 2) +
                           vectors_for(p, at) / 2;
            sum_quads(call, &quads, &block);
        } else {
            sum_pairs(call, &rows, weights, packed, at == tile->columns.first, &block, scratch);
        }
        if (block.rows)
            p->kernels->integers.rescale(&block);
    }
    nns_run_sums_epilogue(call, out_rows,
                          (nns_range){first + tile->columns.first, first + tile->columns.end});
}

static void run_product_tile(const void *context, int64_t index, void *scratch)
{
    const nns_sums_call *call = context;
    const nns_integer_product *p = call->product;
    int64_t column = nns_take_digit(&index, p->across) * p->tile_columns;
    int64_t group = nns_take_digit(&index, p->groups);
    int64_t row = nns_take_digit(&index, p->down) * p->tile_rows;
    product_tile tile = {index,
                         group,
                         {row, nns_min(row + p->tile_rows, p->rows)},
                         {column, nns_min(column + p->tile_columns, p->columns)}};
    compute_tile(call, &tile, scratch);
}

void nns_run_integer_product(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_integer_product *p = problem;
    nns_sums_call call;
    nns_start_sums(&call, p, data);
    int64_t tiles = nns_batches_count(&p->batches) * p->down * p->groups * p->across;
    nns_worker_run_tiles(worker, tiles, run_product_tile, &call);
}
