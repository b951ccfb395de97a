/* The driver for integer depthwise convolution. */
#include "kernels/integer_sums.h"
#include "kernels/tiles.h"

#define NEAR_BYTES 19200 /* of a patch */

/* Cells of a patch. Scratch holds the most, and as many sums, with vectors of up to 16 lanes. */
#define MOST_CELLS ((int64_t)(NNS_SCRATCH_BYTES / 2 / 64) - 1)
#define MOST_TILE_WIDTH 64

#define NEAR_3X3_SUMS 512 /* vectors */

bool nns_integer_depthwise_takes(const nns_window_axis *y, const nns_window_axis *x)
{
    return y->size * x->size <= NNS_PART_DEPTH && y->dilation <= MOST_CELLS &&
           x->dilation <= MOST_CELLS && nns_window_reach(y) * nns_window_reach(x) <= MOST_CELLS;
}

/* Equal tiles along one axis, of at most so many input cells and so many outputs. */
static int64_t tile_length(const nns_window_axis *axis, int64_t cells, int64_t most)
{
    return nns_even_part(axis->output, nns_min(nns_outputs_within(axis, cells), most));
}

static bool is_3x3(const nns_integer_product *p)
{
    const nns_window_axis *y = &p->window.y, *x = &p->window.x;
    return p->x_dtype != NNS_INT16 && p->multiplier == 1 && y->size == 3 && x->size == 3 &&
           x->dilation == 1 && x->stride <= 2 && y->output * x->output > 1 && !p->foreign_zero;
}

void nns_integer_depthwise_tile(nns_integer_product *p)
{
    const nns_window_axis *y = &p->window.y, *x = &p->window.x;
    int64_t near = NEAR_BYTES / 4 / p->kernels->lanes;
    int64_t cells = nns_clamp(8 * nns_window_reach(y) * nns_window_reach(x), near, MOST_CELLS);
    p->tile_width =
        tile_length(x, cells / nns_window_reach(y), MOST_TILE_WIDTH / nns_min(x->stride, 2));
    int64_t patch_width = nns_cells_under(x, p->tile_width);
    /* Fewer channels than four vectors have fewer sums. */
    int64_t vectors = nns_min(nns_divide_up(p->window.channels, p->kernels->lanes), 4);
    p->tile_rows = tile_length(y, cells / patch_width,
                               is_3x3(p) ? NEAR_3X3_SUMS / vectors / p->tile_width : y->output);
    /* A tile takes whole cache lines of its pixels. */
    int64_t channels = nns_max(NNS_TILE_ELEMENTS / (p->tile_rows * p->tile_width), 1);
    p->tile_columns = nns_round_up(channels, 64);
    bool is_one_cell = y->output * x->output == 1 && p->multiplier == 1;
    p->block_columns =
        is_one_cell ? p->tile_columns : (is_3x3(p) ? 4 : 1) * (int64_t)p->kernels->lanes;
    p->down = nns_divide_up(y->output, p->tile_rows);
    p->sideways = nns_divide_up(x->output, p->tile_width);
    p->across = nns_divide_up(p->window.channels, p->tile_columns);
}

static void run_depthwise_tile(const void *context, int64_t index, void *scratch)
{
    const nns_sums_call *call = context;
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
        .short_weights = p->short_weights,
        .patch = scratch,
        .sums = (int32_t *)scratch + NNS_SCRATCH_BYTES / 2 / sizeof(int32_t),
    };
    cells.image.data += image * w->y.input * w->x.input * w->in_stride * call->x_bytes;
    int64_t end = nns_min(first + p->tile_columns, w->channels);
    int64_t channel_weights = 2 * nns_depthwise_pairs(&w->y, &w->x);
    void (*sum)(const nns_integer_depthwise *) =
        is_3x3(p) ? p->kernels->integers.depthwise_3x3 : p->kernels->integers.depthwise;
    for (cells.channel = first; cells.channel < end; cells.channel += p->block_columns) {
        cells.count = nns_min(p->block_columns, end - cells.channel);
        cells.weights = (int16_t *)call->data[NNS_SUMS_WEIGHTS] + cells.channel * channel_weights;
        sum(&cells);
        nns_range channels = {cells.channel, cells.channel + cells.count};
        nns_finish_cells(call,
                         &(nns_summed_cells){image, cells.ys, cells.xs, channels, cells.sums});
    }
}

void nns_run_integer_depthwise(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_integer_product *p = problem;
    nns_sums_call call;
    nns_start_sums(&call, p, data);
    nns_worker_run_tiles(worker, p->images * p->down * p->sideways * p->across, run_depthwise_tile,
                         &call);
}
