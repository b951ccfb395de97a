#include "kernels/product.h"

#include "kernels/tiles.h"

#include <string.h>

/* What a tile's rows may take of the first-level and second-level caches. */
#define NEAR_FLOATS (24 * 1024 / 4)
#define FAR_FLOATS (320 * 1024 / 4)

/* About 10 microseconds of work. */
#define TILE_MACS (400 * 1000)
#define LEAST_TILE_PANELS 4

/* Tiles grow wider, to use their rows for more panels, while each worker still gets this many. */
#define TILES_PER_WORKER 8
#define WIDE_TILE_PANELS 16

/* Scratch holds a row of zeros, the padded copies of edge pixels, and pointers to runs. */
#define ZERO_FLOATS ((int64_t)(NNS_SCRATCH_BYTES / 4 / sizeof(float)))
#define EDGE_FLOATS ((int64_t)(NNS_SCRATCH_BYTES / 2 / sizeof(float)))
#define MAX_RUNS ((int64_t)(NNS_SCRATCH_BYTES / 4 / sizeof(float *)))

/* One padded copy of a line this short costs less than one for each pixel at its ends. */
#define SHORT_LINE_FLOATS 256

typedef struct window_scratch {
    const float *runs[MAX_RUNS];
    float zeros[ZERO_FLOATS];
    float edges[EDGE_FLOATS];
} window_scratch;

bool nns_product_takes_window(int64_t taps, int64_t channels)
{
    return taps <= MAX_RUNS && channels <= ZERO_FLOATS;
}

/* With dense pixels and no dilation, the taps of one window row are a single run. */
static void choose_runs(nns_product *p)
{
    const nns_image_window *w = &p->window;
    int64_t span = w->x.size * w->channels;
    p->runs_span_window = w->x.size > 1 && w->x.dilation == 1 && w->in_stride == w->channels &&
                          span <= ZERO_FLOATS && p->depth * p->kernels->tile_rows <= EDGE_FLOATS;
    p->run_count = p->runs_span_window ? w->y.size : w->y.size * w->x.size;
    p->tile_rows = nns_min(p->tile_rows, MAX_RUNS / p->run_count);
    if (p->runs_span_window)
        p->tile_rows = nns_min(p->tile_rows, EDGE_FLOATS / p->depth);
}

static bool weights_stay(const nns_product *p)
{
    return p->depth * p->columns <= NNS_GEMM_STAYING_FLOATS;
}

void nns_product_tile(nns_product *p)
{
    if (p->reading == NNS_READS_PATCHES) {
        p->tile_rows = p->patch.down * p->patch.across;
        p->tile_panels = nns_panel_count(p->kernels, p->columns);
        return;
    }

    /*
     * Every panel crosses a tile's rows. Weights that stay in the second level are cheap to read
     * again, so the rows can stay in the first; larger ones should be read as seldom as possible.
     */
    int64_t multiple = p->kernels->tile_rows;
    bool windowed = p->reading == NNS_READS_WINDOWS;
    int64_t row_floats = windowed ? p->window.channels * p->window.y.size : p->depth;
    int64_t fitting = weights_stay(p)
                          ? NEAR_FLOATS / (row_floats + p->columns) / multiple * multiple
                          : FAR_FLOATS / nns_min(row_floats, nns_gemm_block_depth(p->depth));
    p->tile_rows = nns_max(fitting, multiple);
    if (windowed)
        choose_runs(p);

    /* Equal tiles, with no sliver at the end that would read all the weights for a few rows. */
    int64_t down = nns_divide_up(p->rows, p->tile_rows);
    p->tile_rows =
        nns_min(p->tile_rows, nns_round_up(nns_divide_up(p->rows, down), NNS_GEMM_ROW_GRAIN));

    int64_t panels = nns_panel_count(p->kernels, p->columns);
    int64_t panel_macs = nns_min(p->tile_rows, p->rows) * p->depth * p->kernels->panel_columns;
    bool rows_suffice = down * p->groups * nns_batches_count(&p->batches) >= 64;
    p->tile_panels = rows_suffice ? panels : nns_max(TILE_MACS / panel_macs, 1);
    if (p->rows == 1)
        p->tile_panels = nns_round_up(p->tile_panels, LEAST_TILE_PANELS);
}

/* Copies `pixels` from `left` on, with zeros where they lie outside the line. */
static const float *pad_run(const nns_image_window *w, const float *line, int64_t left,
                            int64_t pixels, float **edges)
{
    float *edge = *edges;
    nns_range inside = nns_range_inside(left, 1, pixels, w->x.input);
    memset(edge, 0, (size_t)(pixels * w->channels) * sizeof *edge);
    if (inside.first < inside.end)
        memcpy(edge + inside.first * w->channels, line + (left + inside.first) * w->channels,
               (size_t)((inside.end - inside.first) * w->channels) * sizeof *edge);
    *edges += pixels * w->channels;
    return edge;
}

/* Points at the runs of `count` pixels of one output row, from `x` on, for one row of taps. */
static void point_along(const nns_product *p, const float *line, int64_t x, int64_t count,
                        const float **runs, const float *zeros, float **edges)
{
    const nns_image_window *w = &p->window;
    const int64_t run_count = p->run_count, stride = w->x.stride, pixel = w->in_stride;
    int64_t left = nns_window_origin(&w->x, x);
    if (!p->runs_span_window) {
        for (int64_t k = 0; k < w->x.size; k++, left += w->x.dilation)
            for (int64_t i = 0, at = left; i < count; i++, at += stride)
                runs[i * run_count + k] =
                    line && at >= 0 && at < w->x.input ? line + at * pixel : zeros;
        return;
    }
    const int64_t last_inside = w->x.input - w->x.size, covered = (count - 1) * stride + w->x.size;
    if (line && stride <= w->x.size && covered * pixel <= SHORT_LINE_FLOATS) {
        const float *padded = pad_run(w, line, left, covered, edges);
        for (int64_t i = 0; i < count; i++)
            runs[i * run_count] = padded + i * stride * pixel;
        return;
    }
    for (int64_t i = 0; i < count; i++, left += stride) {
        if (!line)
            runs[i * run_count] = zeros;
        else if (left >= 0 && left <= last_inside)
            runs[i * run_count] = line + left * pixel;
        else
            runs[i * run_count] = pad_run(w, line, left, w->x.size, edges);
    }
}

/* Made for each tile, which costs less than reading a table of them from memory would. */
static void point_at_pixels(const nns_product *p, const float *images, nns_range rows,
                            window_scratch *scratch)
{
    const nns_image_window *w = &p->window;
    const int64_t line_floats = w->x.input * w->in_stride, runs_across = p->run_count / w->y.size;
    memset(scratch->zeros, 0, (size_t)(p->depth / p->run_count) * sizeof(float));
    float *edges = scratch->edges;
    for (int64_t row = rows.first; row < rows.end;) {
        int64_t x = row % w->x.output, y = row / w->x.output % w->y.output;
        const float *image = images + row / w->x.output / w->y.output * w->y.input * line_floats;
        int64_t count = nns_min(w->x.output - x, rows.end - row);
        const float **runs = scratch->runs + (row - rows.first) * p->run_count;
        for (int64_t k = 0; k < w->y.size; k++) {
            int64_t at = nns_window_origin(&w->y, y) + k * w->y.dilation;
            const float *line = at >= 0 && at < w->y.input ? image + at * line_floats : NULL;
            point_along(p, line, x, count, runs + k * runs_across, scratch->zeros, &edges);
        }
        row += count;
    }
}

/* Weights, if they come from afar; else the input that the next tile is the first to read. */
static void look_ahead(const nns_product *p, int64_t row, nns_gemm *gemm)
{
    gemm->fetch_panels = !weights_stay(p);
    if (!gemm->fetch_panels && row + gemm->rows < p->rows) {
        gemm->ahead = gemm->runs ? gemm->runs[gemm->rows * gemm->run_count - 1]
                                 : gemm->a + gemm->rows * p->a_stride;
        gemm->ahead_floats = gemm->rows * p->a_stride * (gemm->runs ? p->window.x.stride : 1);
    }
}

/* `gemm` has all but its epilogue. Its `c` is at `row` and `column` of the output. */
static void multiply(const nns_product *p, void *const *data, int64_t row, int64_t column,
                     nns_gemm *gemm)
{
    const nns_epilogue *epilogue = &p->epilogue;
    void *const *operands = data + NNS_PRODUCT_OUTPUT;
    gemm->c_stride = epilogue->row_strides[0];
    gemm->activation = epilogue->activation;
    if (epilogue->residual) {
        gemm->residual_stride = epilogue->row_strides[epilogue->residual];
        gemm->residual =
            (const float *)operands[epilogue->residual] + row * gemm->residual_stride + column;
    }
    if (p->reading == NNS_READS_PATCHES)
        nns_patch_multiply(p->kernels, &p->patch, &p->window, row, gemm);
    else
        p->kernels->gemm(gemm);
    nns_epilogue_run_chain_at(p->kernels, epilogue, operands, (nns_range){row, row + gemm->rows},
                              (nns_range){column, column + gemm->columns}, gemm->c);
}

void nns_product_rows(const nns_product *p, void *const *data, const float *a, nns_range rows,
                      float *out)
{
    const int64_t count = rows.end - rows.first;
    nns_gemm whole = {.rows = count,
                      .depth = p->depth,
                      .a = a,
                      .a_stride = p->a_stride,
                      .panels = data[NNS_PRODUCT_PACKED_B],
                      .columns = p->columns,
                      .c = out};
    if (p->reading == NNS_READS_PATCHES) { /* which cut the rows into parts themselves */
        multiply(p, data, rows.first, 0, &whole);
        return;
    }
    const int64_t parts = nns_max(count / p->tile_rows, 1);
    const int64_t part_rows = nns_round_up(nns_divide_up(count, parts), p->kernels->tile_rows);
    for (int64_t done = 0; done < count; done += part_rows) {
        nns_gemm gemm = whole;
        gemm.rows = nns_min(part_rows, count - done);
        gemm.a += done * p->a_stride;
        gemm.c += done * p->epilogue.row_strides[0];
        if (data[NNS_PRODUCT_A])
            look_ahead(p, rows.first + done, &gemm);
        multiply(p, data, rows.first + done, 0, &gemm);
    }
}

typedef struct product_call {
    const nns_product *product;
    void *const *data;
    int64_t down, across, tile_panels;
} product_call;

static void product_tile(const void *context, int64_t tile, void *scratch)
{
    const product_call *call = context;
    const nns_product *p = call->product;
    const nns_kernels *kernels = p->kernels;
    int64_t part = tile % call->across, group = tile / call->across % p->groups;
    int64_t band = tile / call->across / p->groups;
    int64_t batch = band / call->down, row = band % call->down * p->tile_rows;
    int64_t part_columns = call->tile_panels * kernels->panel_columns, column = part * part_columns;
    int64_t offsets[2];
    nns_batches_locate(&p->batches, batch, 2, offsets);

    nns_gemm gemm = {
        .rows = nns_min(p->tile_rows, p->rows - row),
        .depth = p->depth,
        .panels = (const float *)call->data[NNS_PRODUCT_PACKED_B] + offsets[NNS_PRODUCT_PACKED_B] +
                  group * nns_packed_floats(kernels, p->depth, p->columns) +
                  column * (p->depth + 1),
        .columns = part == call->across - 1 ? p->columns - column : part_columns,
    };
    const float *a = (const float *)call->data[NNS_PRODUCT_A] + offsets[NNS_PRODUCT_A];
    switch (p->reading) {
    case NNS_READS_ROWS:
        gemm.a = a + row * p->a_stride + group * p->depth;
        gemm.a_stride = p->a_stride;
        look_ahead(p, row, &gemm);
        break;
    case NNS_READS_WINDOWS:
        point_at_pixels(p, a + group * p->window.channels, (nns_range){row, row + gemm.rows},
                        scratch);
        gemm.runs = ((window_scratch *)scratch)->runs;
        gemm.run_count = p->run_count;
        look_ahead(p, row, &gemm);
        break;
    case NNS_READS_PATCHES:
        gemm.a = a;
        break;
    }

    row += batch * p->rows;
    column += group * p->columns;
    gemm.c = (float *)call->data[NNS_PRODUCT_OUTPUT] + row * p->epilogue.row_strides[0] + column;
    multiply(p, call->data, row, column, &gemm);
}

void nns_run_product(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_product *p = problem;
    product_call call = {p, data, nns_divide_up(p->rows, p->tile_rows), 0, p->tile_panels};
    int64_t bands = nns_batches_count(&p->batches) * call.down * p->groups;
    int64_t panels = nns_panel_count(p->kernels, p->columns), team = nns_worker_team_size(worker);
    /* A panel's sums are the same in any tile, so this cannot change a result. */
    while (call.tile_panels < nns_min(panels, WIDE_TILE_PANELS) &&
           (team == 1 || bands * panels >= 2 * call.tile_panels * team * TILES_PER_WORKER))
        call.tile_panels *= 2;
    call.across = nns_divide_up(panels, call.tile_panels);
    nns_worker_run_tiles(worker, bands * call.across, product_tile, &call);
}

static void pack_tile(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_pack_problem *p = call->problem;
    int64_t panels = nns_panel_count(p->kernels, p->source.columns), offsets[2];
    nns_batches_locate(&p->batches, tile / panels, 2, offsets);
    nns_pack_source source = p->source;
    source.weights = (const float *)call->data[1] + offsets[1];
    nns_pack_panel(p->kernels, &source, tile % panels, (float *)call->data[0] + offsets[0]);
}

void nns_run_pack(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_pack_problem *p = problem;
    int64_t tiles = nns_batches_count(&p->batches) * nns_panel_count(p->kernels, p->source.columns);
    nns_worker_run_tiles(worker, tiles, pack_tile, &(nns_kernel_call){problem, data});
}
