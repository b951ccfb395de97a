#include "kernels/winograd.h"

#include "kernels/tiles.h"

#include <string.h>

/* Rounding errors grow with the points: 6 by 6 has a few times the direct convolution's. */
#define MAX_PATCH_POINTS 36

#define MAX_BLOCK_PATCHES 72
#define BAND_FLOATS (2 * 1024 * 1024 / 4)

/* With no more patches than this, fetching the weights takes longer than fetching the input. */
#define FEW_PATCHES 24

/* Added to a stride, so that the points do not all fall into the same sets of the cache. */
#define STAGGER ((int64_t)(NNS_ALIGNMENT / sizeof(float)))

/* What a float costs at one point, in multiplications of the matrix product. */
#define INPUT_COST 10
#define WEIGHT_COST 4
#define OUTPUT_COST 14
#define LEAST_GAIN 1.25

static int64_t outputs_of(nns_winograd_form form)
{
    return form.points - form.taps + 1;
}

static int64_t point_count(const nns_winograd *w)
{
    return (int64_t)w->y.points * w->x.points;
}

static nns_range panel_columns(const nns_product *p, int64_t panel)
{
    int64_t first = panel * p->kernels->panel_columns;
    bool last = p->columns - first <= p->kernels->widest_panel;
    return (nns_range){first, last ? p->columns : first + p->kernels->panel_columns};
}

static int64_t widest_panel(const nns_product *p)
{
    nns_range last = panel_columns(p, nns_panel_count(p->kernels, p->columns) - 1);
    return nns_round_up(nns_max(panel_columns(p, 0).end, last.end - last.first), p->kernels->lanes);
}

static int64_t channel_blocks(const nns_winograd *w)
{
    return nns_divide_up(w->product.window.channels, w->block_channels);
}

/* Sizes the blocks for the forms, and gives the cost of one image. */
static double lay_out(nns_winograd *w)
{
    const nns_product *p = &w->product;
    const nns_image_window *window = &p->window;
    const int64_t width = widest_panel(p), points = point_count(w), lanes = p->kernels->lanes;
    w->down = nns_divide_up(window->y.output, outputs_of(w->y));
    w->across = nns_divide_up(window->x.output, outputs_of(w->x));
    w->patches = p->rows / (window->y.output * window->x.output) * w->down * w->across;

    const int64_t scratch =
        (lanes < 16 ? NNS_SCRATCH_BYTES : NNS_WIDE_SCRATCH_BYTES) / sizeof(float);
    const int64_t for_weights = scratch / 4;
    int64_t most =
        nns_min((for_weights / w->x.points - STAGGER) / width - 1, NNS_WINOGRAD_BLOCK_CHANNELS);
    w->block_channels = nns_even_part_in_grains(window->channels, most, lanes);
    most = ((scratch - for_weights) / points - STAGGER) / width;
    most = nns_min(most, MAX_BLOCK_PATCHES);
    w->in_registers = p->kernels->winograd_row && w->patches <= NNS_WINOGRAD_FEW_PATCHES &&
                      w->x.points == 6 && w->x.taps == 3 && w->y.taps == 3;
    w->block_patches = w->in_registers ? NNS_WINOGRAD_FEW_PATCHES : nns_even_part(w->patches, most);
    w->patch_floats = w->in_registers ? NNS_WINOGRAD_BLOCK_CHANNELS : w->block_channels;
    int64_t block_floats =
        w->block_patches * points * p->groups * channel_blocks(w) * w->block_channels;
    w->band_patches = nns_min(nns_max(BAND_FLOATS / block_floats, 1) * w->block_patches,
                              nns_max(w->patches, w->block_patches));

    /* Fewer rows than this leave a tile of the product waiting for its own sums. */
    int64_t patches = nns_max(w->down * w->across, 4);
    double channels = (double)window->channels, columns = (double)nns_round_up(p->columns, lanes);
    double per_patch = channels * columns + INPUT_COST * channels + OUTPUT_COST * columns;
    double per_block = WEIGHT_COST * channels * columns;
    return (double)points *
           ((double)patches * per_patch + (double)nns_divide_up(patches, most) * per_block);
}

static bool suits(nns_winograd_form form, const nns_window_axis *axis)
{
    return form.taps == axis->size && axis->stride == 1 && (axis->dilation == 1 || axis->size == 1);
}

bool nns_winograd_choose(const nns_product *product, nns_winograd *winograd)
{
#define FORM(points, taps) {points, taps},
    static const nns_winograd_form forms[] = {NNS_WINOGRAD_FORMS(FORM)};
#undef FORM
    const nns_image_window *window = &product->window;
    double direct = (double)window->y.output * (double)window->x.output * (double)product->depth *
                    (double)nns_round_up(product->columns, product->kernels->lanes);
    double least = direct / LEAST_GAIN;
    bool found = false;
    for (size_t i = 0; i < NNS_COUNT(forms); i++) {
        for (size_t j = 0; j < NNS_COUNT(forms); j++) {
            if (!suits(forms[i], &window->y) || !suits(forms[j], &window->x) ||
                forms[i].points * forms[j].points > MAX_PATCH_POINTS)
                continue;
            nns_winograd candidate = {.product = *product, .y = forms[i], .x = forms[j]};
            double cost = lay_out(&candidate);
            if (cost < least) {
                least = cost;
                *winograd = candidate;
                found = true;
            }
        }
    }
    return found;
}

/* The transformed input is a matrix of patches by channels, for each block of those and point. */
static int64_t matrix_floats(const nns_winograd *w)
{
    return w->band_patches * w->patch_floats + STAGGER;
}

int64_t nns_winograd_floats(const nns_winograd *w)
{
    return w->product.groups * channel_blocks(w) * point_count(w) * matrix_floats(w);
}

typedef struct band {
    const nns_winograd *w;
    float *transformed;
    void *const *data; /* the product's */
    nns_range patches;
    int64_t tile_patches; /* of the input's transform */
} band;

/* A patch's first output cell. */
typedef struct place {
    int64_t image, y, x;
} place;

static place place_of(const nns_winograd *w, int64_t patch)
{
    int64_t row = patch / w->across;
    return (place){row / w->down, row % w->down * outputs_of(w->y),
                   patch % w->across * outputs_of(w->x)};
}

static float *matrices_at(const band *b, int64_t group, int64_t channel, int64_t patch)
{
    const nns_winograd *w = b->w;
    int64_t block = group * channel_blocks(w) + channel / w->block_channels;
    return b->transformed + block * point_count(w) * matrix_floats(w) +
           (patch - b->patches.first) * w->patch_floats;
}

/* `image` is at the first of the `channels`. */
static void transform_patch(const nns_winograd *w, const float *image, place at, int64_t channels,
                            float *out, float *scratch)
{
    const nns_image_window *window = &w->product.window;
    const int64_t top = nns_window_origin(&window->y, at.y), pixel = window->in_stride;
    const int64_t left = nns_window_origin(&window->x, at.x), line = window->x.input * pixel;
    nns_range ys = nns_range_inside(top, 1, w->y.points, window->y.input);
    nns_range xs = nns_range_inside(left, 1, w->x.points, window->x.input);
    if (ys.first == ys.end || xs.first == xs.end)
        xs = (nns_range){0, 0};
    else
        image += (top + ys.first) * line + (left + xs.first) * pixel;

    nns_winograd_pass along = {.form = w->x,
                               .count = w->y.points,
                               .length = channels,
                               .in = image,
                               .in_cell = pixel,
                               .out = out,
                               .out_cell = matrix_floats(w),
                               .out_item = w->x.points * matrix_floats(w)};
    if (w->y.points > 1) {
        along.in = scratch;
        along.in_cell = w->block_channels;
        along.in_item = w->x.points * w->block_channels;
        nns_winograd_pass down = {.form = w->y,
                                  .count = xs.end - xs.first,
                                  .length = channels,
                                  .in = image,
                                  .in_cell = line,
                                  .in_item = pixel,
                                  .out = scratch,
                                  .out_cell = along.in_item,
                                  .out_item = along.in_cell};
        w->product.kernels->winograd_input(&down, ys, true);
    }
    w->product.kernels->winograd_input(&along, xs, false);
}

static void input_tile(const void *context, int64_t tile, void *scratch)
{
    const band *b = context;
    const nns_winograd *w = b->w;
    const nns_image_window *window = &w->product.window;
    int64_t first = b->patches.first + tile * b->tile_patches;
    for (int64_t patch = first; patch < nns_min(first + b->tile_patches, b->patches.end); patch++) {
        place at = place_of(w, patch);
        const float *image = (const float *)b->data[NNS_PRODUCT_A] +
                             at.image * window->y.input * window->x.input * window->in_stride;
        for (int64_t group = 0; group < w->product.groups; group++)
            for (int64_t c = 0; c < window->channels; c += w->block_channels)
                transform_patch(w, image + group * window->channels + c, at,
                                nns_min(w->block_channels, window->channels - c),
                                matrices_at(b, group, c, patch), scratch);
    }
}

/* One panel of one block of patches. */
typedef struct block {
    nns_range patches, columns;
    int64_t group, width;
    const float *panel;
    float *products; /* a matrix of patches by `width` for each point */
    int64_t products_stride;
} block;

static void multiply_points(const band *b, const block *k, float *weights)
{
    const nns_winograd *w = b->w;
    const nns_product *p = &w->product;
    const int64_t channels = p->window.channels, panel_floats = (p->depth + 1) * k->width;
    const int64_t share = panel_floats / (channel_blocks(w) * point_count(w));
    nns_gemm gemm = {.rows = k->patches.end - k->patches.first,
                     .a_stride = w->patch_floats,
                     .columns = k->width,
                     .skip_bias = true,
                     .c_stride = k->width};
    const bool few = gemm.rows <= FEW_PATCHES;
    const float *next = k->columns.end < p->columns ? k->panel + panel_floats : k->panel;
    gemm.ahead_floats = few ? share : gemm.rows * gemm.a_stride;
    for (int64_t c = 0; c < channels; c += w->block_channels) {
        gemm.depth = nns_min(w->block_channels, channels - c);
        gemm.a = matrices_at(b, k->group, c, k->patches.first);
        gemm.c = k->products;
        gemm.adds_to_c = c > 0;
        nns_winograd_pass taps = {.form = w->x,
                                  .count = w->y.taps,
                                  .length = gemm.depth * k->width,
                                  .in = k->panel + (1 + c) * k->width,
                                  .in_cell = channels * k->width,
                                  .in_item = w->x.taps * channels * k->width,
                                  .out = weights + k->width, /* after a bias that is not read */
                                  .out_cell = gemm.depth * k->width + STAGGER};
        for (int y = 0; y < w->y.points; y++) {
            gemm.ahead = next;
            if (w->in_registers)
                p->kernels->winograd_row(
                    &(nns_winograd_row){&taps, &gemm, matrix_floats(w), k->products_stride}, w->y,
                    y);
            else
                p->kernels->winograd_weights(&taps, w->y, y);
            for (int x = 0; x < w->x.points; x++) {
                gemm.panels = weights + x * taps.out_cell;
                gemm.ahead = few ? next : gemm.a + matrix_floats(w);
                next += share;
                if (!w->in_registers)
                    p->kernels->gemm(&gemm);
                gemm.a += matrix_floats(w);
                gemm.c += k->products_stride;
            }
        }
    }
}

/* One line of the output, from `pixel` on. `points` has the first patch's first point along x. */
static void write_line(const band *b, const block *k, const float *points, int64_t pixel,
                       int64_t cells)
{
    const nns_winograd *w = b->w;
    const nns_epilogue *epilogue = &w->product.epilogue;
    void *const *operands = b->data + NNS_PRODUCT_OUTPUT;
    const int64_t column = k->group * w->product.columns + k->columns.first;
    const int64_t stride = epilogue->row_strides[0], length = k->columns.end - k->columns.first;
    nns_winograd_finish finish = {cells, k->panel, .activation = epilogue->activation};
    if (epilogue->residual) {
        finish.residual_cell = epilogue->row_strides[epilogue->residual];
        finish.residual =
            (const float *)operands[epilogue->residual] + pixel * finish.residual_cell + column;
    }
    nns_winograd_pass along = {.form = w->x,
                               .count = nns_divide_up(cells, outputs_of(w->x)),
                               .length = length,
                               .in = points,
                               .in_cell = k->products_stride,
                               .in_item = k->width,
                               .out = (float *)operands[0] + pixel * stride + column,
                               .out_cell = stride,
                               .out_item = outputs_of(w->x) * stride};
    w->product.kernels->winograd_output(&along, &finish);
    nns_epilogue_run_chain(w->product.kernels, epilogue, operands,
                           (nns_range){pixel, pixel + cells}, (nns_range){column, column + length});
}

static void write_outputs(const band *b, const block *k)
{
    const nns_winograd *w = b->w;
    const nns_image_window *window = &w->product.window;
    const int64_t line = w->x.points * k->products_stride;
    nns_winograd_pass down = {.form = w->y,
                              .count = w->x.points,
                              .length = (k->patches.end - k->patches.first) * k->width,
                              .in = k->products,
                              .in_cell = line,
                              .in_item = k->products_stride,
                              .out = k->products,
                              .out_cell = line,
                              .out_item = k->products_stride};
    if (w->y.points > 1)
        w->product.kernels->winograd_output(&down, NULL);
    for (int64_t patch = k->patches.first, count; patch < k->patches.end; patch += count) {
        place at = place_of(w, patch);
        count = nns_min(w->across - patch % w->across, k->patches.end - patch);
        for (int64_t y = 0; y < nns_min(outputs_of(w->y), window->y.output - at.y); y++)
            write_line(b, k, k->products + y * line + (patch - k->patches.first) * k->width,
                       (at.image * window->y.output + at.y + y) * window->x.output + at.x,
                       nns_min(count * outputs_of(w->x), window->x.output - at.x));
    }
}

static void product_tile(const void *context, int64_t tile, void *scratch)
{
    const band *b = context;
    const nns_winograd *w = b->w;
    const nns_product *p = &w->product;
    int64_t panels = nns_panel_count(p->kernels, p->columns);
    int64_t first = b->patches.first + tile / panels / p->groups * w->block_patches;
    block k = {.patches = {first, nns_min(first + w->block_patches, b->patches.end)},
               .columns = panel_columns(p, tile % panels),
               .group = tile / panels % p->groups,
               .products = scratch};
    k.width = nns_round_up(k.columns.end - k.columns.first, p->kernels->lanes);
    k.products_stride = w->block_patches * k.width + STAGGER;
    k.panel = (const float *)b->data[NNS_PRODUCT_PACKED_B] +
              k.group * nns_packed_floats(p->kernels, p->depth, p->columns) +
              k.columns.first * (p->depth + 1);
    multiply_points(b, &k, k.products + point_count(w) * k.products_stride);
    write_outputs(b, &k);
}

void nns_run_winograd(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_winograd *w = problem;
    const nns_product *p = &w->product;
    int64_t patch_floats = point_count(w) * p->groups * p->window.channels;
    band b = {w, data[0], data + 1, .tile_patches = nns_divide_up(NNS_TILE_ELEMENTS, patch_floats)};
    if (w->patches < w->band_patches) /* the missing ones are multiplied too */
        memset(b.transformed, 0, (size_t)nns_winograd_floats(w) * sizeof(float));
    for (int64_t first = 0; first < w->patches; first += w->band_patches) {
        int64_t count = nns_min(w->band_patches, w->patches - first);
        b.patches = (nns_range){first, first + count};
        nns_worker_run_tiles(worker, nns_divide_up(count, b.tile_patches), input_tile, &b);
        nns_worker_run_tiles(worker,
                             nns_divide_up(count, w->block_patches) * p->groups *
                                 nns_panel_count(p->kernels, p->columns),
                             product_tile, &b);
    }
}
