#include "kernels/integer_product.h"

#include "kernels/integer_map.h"

/* Sums of this many products of a 16-bit and a 9-bit number fit 32 bits. */
#define PART_DEPTH 256

/* What a tile may count on keeping in the first-level and second-level caches. */
#define NEAR_BYTES ((int64_t)12 << 10)
#define FAR_BYTES ((int64_t)192 << 10)

#define MOST_TILE_ROWS 192
#define ROW_GRAIN 12
#define TILE_MACS ((int64_t)800 * 1000)

/* Each tile widens its own rows, which is lost among the products of this many columns. */
#define LEAST_TILE_COLUMNS 128

#define ROW_SHORTS (88 * 1024)
#define CLOBBERED_SHORTS 64
#define SUM_WORDS (19 * 1024)

/* A longer row is taken in pieces. The sum of one, less its lowest byte, fits 32 bits. */
#define PIECE_DEPTH ((int64_t)256 * PART_DEPTH)
#define MOST_PIECES 64

typedef struct product_scratch {
    int16_t rows[ROW_SHORTS + CLOBBERED_SHORTS];
    int32_t sums[SUM_WORDS];
} product_scratch;

_Static_assert(sizeof(product_scratch) <= NNS_SCRATCH_BYTES, "it fits");
_Static_assert((ROW_SHORTS / PART_DEPTH + MOST_TILE_ROWS) * 32 <= SUM_WORDS, "a panel's sums fit");
_Static_assert((PIECE_DEPTH / PART_DEPTH + MOST_PIECES + MOST_PIECES) * 32 <= SUM_WORDS,
               "likewise");

/* What both drivers know once the data is there. */
typedef struct sums_call {
    const nns_integer_product *product;
    void *const *data;
    nns_integer_source x;
    nns_rescale rescale;
    int64_t x_bytes, out_bytes;
} sums_call;

static sums_call start_call(const nns_integer_product *p, void *const *data)
{
    sums_call call = {p, data, .x = {data[NNS_SUMS_X], NULL, p->x_dtype, p->x_zero}};
    call.x_bytes = p->x_dtype == NNS_INT16 ? 2 : 1;
    call.out_bytes = (int64_t)nns_dtype_size(p->output.dtype);
    call.x.end = call.x.data + p->x_extent * call.x_bytes;
    call.rescale = (nns_rescale){.scales = p->scales ? p->scales : data[NNS_SUMS_SCALES],
                                 .rule = p->rule,
                                 .output = p->output,
                                 .out = data[NNS_SUMS_OUTPUT],
                                 .out_stride = p->epilogue.row_strides[0]};
    if (p->x_zero_dtype)
        call.x.zero = nns_read_zero(data[NNS_SUMS_X_ZERO], p->x_zero_dtype);
    if (p->output_zero_dtype)
        call.rescale.output.zero = nns_read_zero(data[NNS_SUMS_OUTPUT_ZERO], p->output_zero_dtype);
    return call;
}

static void run_epilogue(const sums_call *call, nns_range rows, nns_range columns)
{
    const nns_integer_product *p = call->product;
    if (p->epilogue.chain.step_count)
        nns_epilogue_run_chain(p->kernels, &p->epilogue, call->data + NNS_SUMS_OUTPUT, rows,
                               columns);
}

/* The size of the fewest equal parts of `whole` that have at most `most`. */
static int64_t even_part(int64_t whole, int64_t most)
{
    return nns_divide_up(whole, nns_divide_up(whole, most));
}

/* ---- Products ---- */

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
    return p->long_sums ? nns_divide_up(p->depth, PART_DEPTH) << p->split_weights : 1;
}

void nns_integer_product_tile(nns_integer_product *p)
{
    /* As for floats: rows stay near if the weights are cheap to read again, else they are many. */
    int64_t row_shorts = nns_round_up(p->depth, 2), panel = 2 * (int64_t)p->kernels->lanes;
    int64_t most = nns_max(nns_min(ROW_SHORTS / row_shorts, MOST_TILE_ROWS) >> p->split_weights, 1);
    if (4 * nns_integer_weight_words(p->kernels, p->depth, p->columns, p->short_weights) <=
        FAR_BYTES)
        most = nns_min(most, nns_max(NEAR_BYTES / (2 * row_shorts + p->columns), 2 * ROW_GRAIN));
    int64_t grain = most >= ROW_GRAIN ? ROW_GRAIN : 1;
    p->tile_rows = nns_min(nns_round_up(even_part(p->rows, most / grain * grain), grain), p->rows);
    p->down = nns_divide_up(p->rows, p->tile_rows);

    int64_t near_columns = NEAR_BYTES / 4 / p->tile_rows / part_count(p);
    p->block_columns = p->depth > ROW_SHORTS ? panel : nns_max(near_columns / panel, 1) * panel;
    bool rows_suffice = p->down * p->groups * nns_batches_count(&p->batches) >= 32;
    int64_t columns = nns_max(TILE_MACS / (p->tile_rows * p->depth), LEAST_TILE_COLUMNS);
    p->tile_columns =
        nns_round_up(rows_suffice ? p->columns : even_part(p->columns, columns), panel);
    p->across = nns_divide_up(p->columns, p->tile_columns);
}

/* Sums a block of columns of the widened rows, in as many parts as it takes. */
static void sum_block(const nns_integer_product *p, nns_integer_gemm gemm)
{
    const nns_range all = gemm.pairs;
    const int16_t *a = gemm.a;
    int64_t part_pairs = p->long_sums ? PART_DEPTH / 2 : gemm.depth;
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
static void sum_pieces(const nns_integer_product *p, nns_widening widening, nns_integer_gemm gemm,
                       int64_t x_bytes)
{
    const int64_t width = gemm.vectors * p->kernels->lanes;
    const int64_t pieces = nns_divide_up(p->depth, PIECE_DEPTH);
    int32_t *high = gemm.sums, *low = high + pieces * width;
    gemm.sums = low + pieces * width;
    for (int64_t piece = 0; piece < pieces; piece++) {
        int64_t first = piece * PIECE_DEPTH;
        nns_widening of_piece = widening;
        of_piece.source.data += first * x_bytes;
        of_piece.length = nns_min(PIECE_DEPTH, p->depth - first);
        p->kernels->integers.widen(&of_piece);
        gemm.pairs = (nns_range){first / 2, (first + of_piece.length + 1) / 2};
        sum_block(p, gemm);
        int64_t parts = p->long_sums ? nns_divide_up(of_piece.length, PART_DEPTH) : 1;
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

static void compute_tile(const sums_call *call, const product_tile *tile, product_scratch *scratch)
{
    const nns_integer_product *p = call->product;
    const int64_t lanes = p->kernels->lanes, pairs = (p->depth + 1) / 2;
    const int64_t padded = (p->columns + lanes - 1) & -lanes;
    int64_t offsets[2];
    nns_batches_locate(&p->batches, tile->batch, 2, offsets);
    nns_widening widening = {
        call->x,  p->windowed ? &p->window : NULL, p->depth, p->x_stride, tile->rows, scratch->rows,
        2 * pairs};
    int64_t channel = tile->group * (p->windowed ? p->window.channels : p->depth);
    widening.source.data += (offsets[NNS_SUMS_X] + channel) * call->x_bytes;
    widening.source.end += offsets[NNS_SUMS_X] * call->x_bytes;
    const bool in_pieces = p->depth > ROW_SHORTS;
    if (!in_pieces)
        p->kernels->integers.widen(&widening);

    const char *weights = (char *)call->data[NNS_SUMS_WEIGHTS] + 4 * offsets[NNS_SUMS_WEIGHTS];
    int64_t row = tile->batch * p->rows + tile->rows.first;
    nns_rescale rescale = call->rescale;
    rescale.rows = tile->rows.end - tile->rows.first;
    rescale.sums = scratch->sums;
    rescale.parts = p->long_sums ? part_count(p) : 0;
    rescale.high_parts = p->split_weights || in_pieces ? rescale.parts / 2 : 0;
    for (int64_t at = tile->columns.first; at < tile->columns.end; at += p->block_columns) {
        int64_t packed = tile->group * padded + at, column = tile->group * p->columns + at;
        rescale.columns = nns_min(p->block_columns, tile->columns.end - at);
        nns_integer_gemm gemm = {.rows = rescale.rows,
                                 .vectors = (rescale.columns + lanes - 1) >>
                                            __builtin_ctzll((uint64_t)lanes),
                                 .depth = pairs,
                                 .pairs = {0, pairs},
                                 .a = scratch->rows,
                                 .a_stride = 2 * pairs,
                                 .panels = weights + (2 * packed * pairs << p->short_weights),
                                 .short_weights = p->short_weights,
                                 .sums = scratch->sums};
        if (in_pieces)
            sum_pieces(p, widening, gemm, call->x_bytes);
        else
            sum_block(p, gemm);
        rescale.scales = call->rescale.scales + packed * NNS_SCALE_VECTORS;
        rescale.out = call->rescale.out + (row * rescale.out_stride + column) * call->out_bytes;
        p->kernels->integers.rescale(&rescale);
    }
    int64_t first = tile->group * p->columns;
    run_epilogue(call, (nns_range){row, row + rescale.rows},
                 (nns_range){first + tile->columns.first, first + tile->columns.end});
}

static void run_product_tile(const void *context, int64_t index, void *scratch)
{
    const sums_call *call = context;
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
    sums_call call = start_call(p, data);
    int64_t tiles = nns_batches_count(&p->batches) * p->down * p->groups * p->across;
    nns_worker_run_tiles(worker, tiles, run_product_tile, &call);
}

/* ---- Depthwise ---- */

/* Cells of a patch. Scratch holds the most, and as many sums, with vectors of up to 16 lanes. */
#define NEAR_CELLS 600
#define MOST_CELLS ((int64_t)(NNS_SCRATCH_BYTES / 2 / 64) - 1)
#define MOST_TILE_WIDTH 64

bool nns_integer_depthwise_takes(const nns_window_axis *y, const nns_window_axis *x)
{
    return y->size * x->size <= PART_DEPTH && y->dilation <= MOST_CELLS &&
           x->dilation <= MOST_CELLS && nns_window_reach(y) * nns_window_reach(x) <= MOST_CELLS;
}

/* The most outputs whose windows lie within `cells`, in equal parts. */
static int64_t outputs_within(const nns_window_axis *axis, int64_t cells, int64_t most)
{
    return even_part(axis->output,
                     nns_min((cells - nns_window_reach(axis)) / axis->stride + 1, most));
}

void nns_integer_depthwise_tile(nns_integer_product *p)
{
    const nns_window_axis *y = &p->window.y, *x = &p->window.x;
    int64_t cells =
        nns_clamp(8 * nns_window_reach(y) * nns_window_reach(x), NEAR_CELLS, MOST_CELLS);
    p->tile_width =
        outputs_within(x, cells / nns_window_reach(y), MOST_TILE_WIDTH / nns_min(x->stride, 2));
    int64_t patch_width = (p->tile_width - 1) * x->stride + nns_window_reach(x);
    p->tile_rows = outputs_within(y, cells / patch_width, y->output);
    /* A tile takes whole cache lines of its pixels. */
    int64_t channels = nns_max(NNS_TILE_ELEMENTS / (p->tile_rows * p->tile_width), 1);
    p->tile_columns = nns_round_up(channels, 64);
    bool is_one_cell = y->output * x->output == 1 && p->multiplier == 1;
    p->block_columns = is_one_cell ? p->tile_columns : p->kernels->lanes;
    p->down = nns_divide_up(y->output, p->tile_rows);
    p->sideways = nns_divide_up(x->output, p->tile_width);
    p->across = nns_divide_up(p->window.channels, p->tile_columns);
}

/* Whole rows of the output are one run of pixels. */
static void finish_cells(const sums_call *call, const nns_integer_depthwise *cells, int64_t image)
{
    const nns_integer_product *p = call->product;
    const nns_image_window *w = &p->window;
    int64_t width = cells->xs.end - cells->xs.first, lanes = p->kernels->lanes;
    int64_t lines = width == w->x.output ? cells->ys.end - cells->ys.first : 1;
    nns_rescale rescale = call->rescale;
    rescale.rows = lines * width;
    rescale.columns = cells->count;
    rescale.parts = p->long_sums;
    rescale.scales += cells->channel * NNS_SCALE_VECTORS;
    rescale.sums = cells->sums;
    for (int64_t y = cells->ys.first; y < cells->ys.end; y += lines) {
        int64_t row = (image * w->y.output + y) * w->x.output + cells->xs.first;
        rescale.out =
            call->rescale.out + (row * rescale.out_stride + cells->channel) * call->out_bytes;
        p->kernels->integers.rescale(&rescale);
        run_epilogue(call, (nns_range){row, row + rescale.rows},
                     (nns_range){cells->channel, cells->channel + rescale.columns});
        rescale.sums += rescale.rows * lanes;
    }
}

static void run_depthwise_tile(const void *context, int64_t index, void *scratch)
{
    const sums_call *call = context;
    const nns_integer_product *p = call->product;
    const nns_image_window *w = &p->window;
    int64_t first = nns_take_digit(&index, p->across) * p->tile_columns;
    int64_t x = nns_take_digit(&index, p->sideways) * p->tile_width;
    int64_t y = nns_take_digit(&index, p->down) * p->tile_rows, image = index;
    nns_integer_depthwise cells = {
        .image = call->x,
        .window = w,
        .multiplier = p->multiplier,
        .ys = {y, nns_min(y + p->tile_rows, w->y.output)},
        .xs = {x, nns_min(x + p->tile_width, w->x.output)},
        .patch = scratch,
        .sums = (int32_t *)scratch + NNS_SCRATCH_BYTES / 2 / sizeof(int32_t),
    };
    cells.image.data += image * w->y.input * w->x.input * w->in_stride * call->x_bytes;
    int64_t end = nns_min(first + p->tile_columns, w->channels);
    int64_t channel_weights = 2 * nns_depthwise_pairs(&w->y, &w->x);
    for (cells.channel = first; cells.channel < end; cells.channel += p->block_columns) {
        cells.count = nns_min(p->block_columns, end - cells.channel);
        cells.weights = (int16_t *)call->data[NNS_SUMS_WEIGHTS] + cells.channel * channel_weights;
        p->kernels->integers.depthwise(&cells);
        finish_cells(call, &cells, image);
    }
}

void nns_run_integer_depthwise(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_integer_product *p = problem;
    sums_call call = start_call(p, data);
    nns_worker_run_tiles(worker, p->images * p->down * p->sideways * p->across, run_depthwise_tile,
                         &call);
}
