#include "kernels/image.h"

#include "kernels/pack.h"

#include <string.h>

/* A pool with few output rows, such as a global one, is also split by channels. */
#define POOL_CHANNELS 96
#define POOL_ENOUGH_ROWS 16
#define SCATTER_ROWS 96

typedef struct output_row {
    nns_lines image;
    int64_t y;
    float *out;
    nns_range pixels;
} output_row;

typedef struct row_call {
    const nns_images *images; /* the first member of its problem */
    void *const *data;
    int output;
    int64_t rows, tile_rows;
    void (*make_row)(const struct row_call *call, const output_row *row, void *scratch);
} row_call;

static output_row row_at(const row_call *call, int64_t row)
{
    const nns_image_window *w = &call->images->window;
    int64_t image_floats = w->y.input * w->x.input * w->in_stride;
    return (output_row){
        .image = {(const float *)call->data[0] + row / w->y.output * image_floats, w->y.input},
        .y = row % w->y.output,
        .out = (float *)call->data[call->output] + row * w->x.output * w->out_stride,
        .pixels = {row * w->x.output, (row + 1) * w->x.output},
    };
}

static void rows_tile(const void *context, int64_t tile, void *scratch)
{
    const row_call *call = context;
    int64_t end = nns_min((tile + 1) * call->tile_rows, call->rows);
    for (int64_t row = tile * call->tile_rows; row < end; row++) {
        output_row found = row_at(call, row);
        call->make_row(call, &found, scratch);
    }
}

static void run_rows(row_call call, nns_worker *worker)
{
    const nns_image_window *w = &call.images->window;
    call.rows = call.images->count * w->y.output;
    call.tile_rows = nns_divide_up(NNS_TILE_ELEMENTS, w->x.output * w->channels);
    nns_worker_run_tiles(worker, nns_divide_up(call.rows, call.tile_rows), rows_tile, &call);
}

static void depthwise_row(const row_call *call, const output_row *row, void *scratch)
{
    (void)scratch;
    const nns_depthwise_problem *p = (const void *)call->images;
    const nns_kernels *kernels = p->images.kernels;
    kernels->depthwise(&p->images.window, row->image, call->data[1], &p->epilogue.activation,
                       row->y, row->out);
    nns_epilogue_run_chain(kernels, &p->epilogue, call->data + 2, row->pixels,
                           (nns_range){0, p->images.window.channels});
}

void nns_run_depthwise(const void *problem, void *const *data, nns_worker *worker)
{
    run_rows((row_call){problem, data, .output = 2, .make_row = depthwise_row}, worker);
}

/* Adds the products of `gemm`'s input pixels, from `x` on, to the pixels that their taps reach. */
static void scatter_products(const nns_scatter_problem *p, const nns_gemm *gemm, int64_t x,
                             float *out)
{
    static const nns_chain add = {2, 1, {{.function = NNS_ADD, .a = 0, .b = 1}}};
    const nns_image_window *w = &p->images.window;
    for (int64_t k = 0; k < w->x.size; k++) {
        int64_t origin = nns_window_origin(&w->x, x) + k * w->x.dilation;
        nns_range inside = nns_range_inside(origin, w->x.stride, gemm->rows, w->x.output);
        if (inside.first == inside.end)
            continue;
        nns_plane planes[] = {
            {out + (origin + inside.first * w->x.stride) * w->out_stride,
             nns_min(w->x.stride, w->x.output) * w->out_stride, 1},
            {gemm->c + inside.first * gemm->c_stride + k * p->group_outputs, gemm->c_stride, 1},
        };
        p->images.kernels->chain(&add, planes, planes[0], inside.end - inside.first,
                                 p->group_outputs);
    }
}

static void scatter_row(const row_call *call, const output_row *row, void *scratch)
{
    const nns_scatter_problem *p = (const void *)call->images;
    const nns_kernels *kernels = p->images.kernels;
    const nns_image_window *w = &p->images.window;
    int64_t outputs = p->groups * p->group_outputs, columns = w->x.size * p->group_outputs;
    int64_t matrix_floats = nns_packed_floats(kernels, w->channels, columns);
    const float *weights = call->data[1], *bias = weights + p->groups * w->y.size * matrix_floats;
    for (int64_t x = 0; x < w->x.output; x++)
        memcpy(row->out + x * w->out_stride, bias, (size_t)outputs * sizeof *bias);

    nns_gemm gemm = {.depth = w->channels,
                     .a_stride = w->in_stride,
                     .columns = columns,
                     .skip_bias = true,
                     .c = scratch,
                     .c_stride = columns};
    int64_t most_rows = nns_min(SCATTER_ROWS, NNS_SCATTER_MAX_COLUMNS / columns);
    for (int64_t k = 0; k < w->y.size; k++) {
        int64_t reached = row->y + w->y.pad_before - k * w->y.dilation, y = reached / w->y.stride;
        if (reached < 0 || reached % w->y.stride || y >= w->y.input)
            continue;
        for (int64_t group = 0; group < p->groups; group++) {
            gemm.panels = weights + (group * w->y.size + k) * matrix_floats;
            for (int64_t x = 0; x < w->x.input; x += most_rows) {
                gemm.rows = nns_min(most_rows, w->x.input - x);
                gemm.a =
                    row->image.data + (y * w->x.input + x) * w->in_stride + group * w->channels;
                kernels->gemm(&gemm);
                scatter_products(p, &gemm, x, row->out + group * p->group_outputs);
            }
        }
    }
    nns_epilogue_run_chain(kernels, &p->epilogue, call->data + 2, row->pixels,
                           (nns_range){0, outputs});
}

void nns_run_scatter(const void *problem, void *const *data, nns_worker *worker)
{
    run_rows((row_call){problem, data, .output = 2, .make_row = scatter_row}, worker);
}

static void pool_channels(const nns_pool_problem *p, const output_row *row, int64_t first,
                          int64_t count)
{
    nns_image_window window = p->images.window;
    window.channels = nns_min(count, window.channels - first);
    p->images.kernels->pool(&window, (nns_lines){row->image.data + first, row->image.count},
                            p->average, &p->ys[row->y], p->xs, row->out + first);
}

static void pool_row(const row_call *call, const output_row *row, void *scratch)
{
    (void)scratch;
    pool_channels((const void *)call->images, row, 0, call->images->window.channels);
}

static void pool_channels_tile(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    const row_call *call = context;
    int64_t across = nns_divide_up(call->images->window.channels, POOL_CHANNELS);
    output_row row = row_at(call, tile / across);
    pool_channels((const void *)call->images, &row, tile % across * POOL_CHANNELS, POOL_CHANNELS);
}

void nns_run_pool(const void *problem, void *const *data, nns_worker *worker)
{
    row_call call = {problem, data, .output = 1, .make_row = pool_row};
    const nns_image_window *w = &call.images->window;
    int64_t rows = call.images->count * w->y.output;
    if (w->y.output >= POOL_ENOUGH_ROWS ||
        w->y.input * w->x.input * w->channels < NNS_TILE_ELEMENTS)
        run_rows(call, worker);
    else
        nns_worker_run_tiles(worker, rows * nns_divide_up(w->channels, POOL_CHANNELS),
                             pool_channels_tile, &call);
}

static void resize_row(const row_call *call, const output_row *row, void *scratch)
{
    (void)scratch;
    const nns_resize_problem *p = (const void *)call->images;
    p->images.kernels->resize(&p->images.window, row->image.data, p->linear, &p->ys[row->y], p->xs,
                              row->out);
}

void nns_run_resize(const void *problem, void *const *data, nns_worker *worker)
{
    run_rows((row_call){problem, data, .output = 1, .make_row = resize_row}, worker);
}
