#include "kernels/integer_winograd.h"

#include "kernels/integer_sums.h"
#include "kernels/tiles.h"

#define SIDE NNS_SQUARE_SIDE
#define POINTS ((int64_t)NNS_SQUARE_POINTS)

/* Transforming the weights takes as long as multiplying them by about so many squares. */
#define WEIGHTS_COST 2
#define LEAST_SQUARES 4
#define MOST_SQUARES 32

/* Each tile transforms its own inputs, which costs as much as about 4 columns. */
#define LEAST_TILE_COLUMNS 64

/* In bytes of scratch. */
typedef struct room {
    int64_t weights;
    int64_t inputs, totals, sums; /* for each square */
} room;

static room room_for(const nns_kernels *kernels, int64_t channels)
{
    const int64_t lanes = kernels->lanes, panel_row = 2 * lanes * (int64_t)sizeof(int32_t);
    return (room){POINTS * lanes * panel_row, POINTS * 2 * nns_round_up(channels, 2 * lanes),
                  POINTS * panel_row, panel_row * SIDE * SIDE};
}

static int64_t most_squares(const nns_kernels *kernels, int64_t channels)
{
    room r = room_for(kernels, channels);
    return nns_min(((int64_t)NNS_SCRATCH_BYTES - r.weights) / (r.inputs + r.totals + r.sums),
                   MOST_SQUARES);
}

/* Quads that do not saturate are at least twice as fast as pairs, which leaves little to gain. */
bool nns_integer_winograd_takes(const nns_kernels *kernels, int64_t channels)
{
    return kernels->integers.quads_saturate && channels % 2 == 0 && channels > kernels->lanes &&
           most_squares(kernels, channels) >= LEAST_SQUARES;
}

bool nns_integer_winograd_tile(nns_integer_product *p)
{
    const nns_window_axis *y = &p->window.y, *x = &p->window.x;
    const int64_t most = most_squares(p->kernels, p->window.channels);
    const int64_t wide = nns_even_part(nns_divide_up(x->output, SIDE), most);
    const int64_t high = nns_even_part(nns_divide_up(y->output, SIDE), most / wide);
    const int64_t cells = nns_min(wide * SIDE, x->output) * nns_min(high * SIDE, y->output);
    if (POINTS * (wide * high + WEIGHTS_COST) > 9 * cells)
        return false;
    p->tile_width = wide * SIDE;
    p->tile_rows = high * SIDE;
    p->sideways = nns_divide_up(x->output, p->tile_width);
    p->down = nns_divide_up(y->output, p->tile_rows);
    return true;
}

typedef struct winograd_call {
    nns_sums_call sums;
    int64_t tile_columns, across;
} winograd_call;

static void run_tile(const void *context, int64_t index, void *scratch)
{
    const winograd_call *call = context;
    const nns_integer_product *p = call->sums.product;
    const nns_image_window *w = &p->window;
    const int64_t first = nns_take_digit(&index, call->across) * call->tile_columns;
    const int64_t x = nns_take_digit(&index, p->sideways) * p->tile_width;
    const int64_t y = nns_take_digit(&index, p->down) * p->tile_rows, image = index;
    const int64_t squares = p->tile_width * p->tile_rows / SIDE / SIDE, lanes = p->kernels->lanes;
    const room r = room_for(p->kernels, w->channels);
    char *totals = (char *)scratch + r.weights, *sums = totals + squares * r.totals;
    nns_integer_winograd problem = {
        .image = call->sums.x,
        .window = w,
        .ys = {y, nns_min(y + p->tile_rows, w->y.output)},
        .xs = {x, nns_min(x + p->tile_width, w->x.output)},
        .short_weights = p->short_weights,
        .inputs = (int16_t *)(sums + squares * r.sums),
        .weights = scratch,
        .totals = (int32_t *)totals,
        .sums = (int32_t *)sums,
    };
    problem.image.data += image * w->y.input * w->x.input * w->in_stride;
    p->kernels->integers.winograd_input(&problem);

    const char *weights = call->sums.data[NNS_SUMS_WEIGHTS];
    const int64_t end = nns_min(first + call->tile_columns, p->columns);
    for (int64_t at = first; at < end; at += 2 * lanes) {
        nns_range columns = {at, nns_min(at + 2 * lanes, end)};
        p->kernels->integers.winograd_panel(&problem, weights + (at * p->depth << p->short_weights),
                                            end - at > lanes ? 2 : 1);
        nns_finish_cells(&call->sums,
                         &(nns_summed_cells){image, problem.ys, problem.xs, columns, problem.sums});
    }
}

/* Columns are shared out only as far as the team needs. Exact sums do not depend on that. */
void nns_run_integer_winograd(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_integer_product *p = problem;
    const int64_t rectangles = p->images * p->down * p->sideways;
    const int64_t team = nns_worker_team_size(worker);
    int64_t parts = team > 1 ? nns_divide_up(4 * team, rectangles) : 1;
    int64_t columns = nns_max(nns_divide_up(p->columns, parts), LEAST_TILE_COLUMNS);
    winograd_call call = {.tile_columns = nns_round_up(columns, 2 * (int64_t)p->kernels->lanes)};
    nns_start_sums(&call.sums, p, data);
    call.across = nns_divide_up(p->columns, call.tile_columns);
    nns_worker_run_tiles(worker, rectangles * call.across, run_tile, &call);
}
