/*
 * The matrix product on packed panels. Every element is summed in the same order, whatever tile it
 * falls in, so its bits depend on neither the tiling nor the rows beside it.
 */
#include "kernels/simd/thin_gemm.h"

#ifdef GEMM_TILE_NAME

#define PANEL_COLUMNS (2 * LANES)
#define WIDEST_PANEL (3 * LANES)
#define MAX_SUMS 32

/* A single row has too few sums in one panel to hide the FMA's latency. */
#define PANELS_PER_SINGLE_ROW 4

/*
 * A longer sum is made of parts of this many terms. Taken in one go, its rounding errors are three
 * times as large in a transformer, which can magnify them a thousandfold.
 */
#define PART_DEPTH 128

/* Terms in one turn of the inner loop, and the cache lines that it fetches ahead. */
#define TURN 4
#define FETCHES (LANES < 16 ? 2 : 4)

#ifndef GEMM_MULTIPLIES_BY_LANE
#define GEMM_MULTIPLIES_BY_LANE 0
#endif

/* A shorter tile ends before the rows that it will write could arrive. */
#define LEAST_FETCHING_DEPTH 32

/* See short_tiles. */
#define SHORT_DEPTH 96

/* How a row's terms are found: see nns_gemm. */
enum {
    DENSE,
    RUNS,
    OFFSETS,
    ADDRESSINGS
};

/*
 * Constant wherever it is passed. The tile spans `panels` panels of `panel_vectors` each. Loops
 * over its sums are flat: clang leaves them in memory if an outer loop has a single turn.
 */
typedef struct tile_shape {
    int rows, panel_vectors, panels;
    int addressing;
} tile_shape;

/* An integer, since it may run past the end of what it points into. */
typedef struct prefetcher {
    uintptr_t address, step;
} prefetcher;

/* One block of the depth. Between blocks, `c` holds the total of the parts so far. */
typedef struct block {
    nns_range terms;
    int64_t run_length, first_run, first_in_run;
    prefetcher ahead;
} block;

INLINE const float *weights_at(const nns_gemm *g, tile_shape shape, const float *b, int vector)
{
    int64_t panel_floats = (g->depth + 1) * shape.panel_vectors * LANES;
    return b + vector / shape.panel_vectors * panel_floats + vector % shape.panel_vectors * LANES;
}

/* `held` is NULL, or has a turn's terms for each row, of which this one is in `lane`. */
INLINE void add_term(const nns_gemm *g, tile_shape shape, const float *const *a, int64_t k,
                     const vec *held, int lane, const float *b, vec *sums)
{
    const int vectors = shape.panel_vectors * shape.panels;
    const int64_t at = shape.addressing == OFFSETS ? g->offsets[k] : k;
    vec weights[MAX_SUMS];
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        weights[v] = v_load(weights_at(g, shape, b, v));
    NNS_UNROLL
    for (int i = 0; i < shape.rows * vectors; i++) {
        vec x = v_splat(held ? held[i / vectors][lane] : a[i / vectors][at]);
        sums[i] = v_fma_in_place(x, weights[i % vectors], sums[i]);
    }
}

INLINE void accumulate(const nns_gemm *g, tile_shape shape, const float *const *a, nns_range terms,
                       const float *b, vec *sums, prefetcher *ahead)
{
    const int width = shape.panel_vectors * LANES;
    int64_t k = terms.first;
    for (; k + TURN <= terms.end; k += TURN) {
        const bool holds = GEMM_MULTIPLIES_BY_LANE && shape.addressing != OFFSETS;
        vec held[MAX_SUMS];
        NNS_UNROLL
        for (int r = 0; r < shape.rows * holds; r++)
            held[r] = v_load(a[r] + k);
        NNS_UNROLL
        for (int i = 0; i < TURN; i++, b += width) {
            if (shape.panels == 1 && shape.addressing != OFFSETS && i % (TURN / FETCHES) == 0) {
                __builtin_prefetch((const void *)ahead->address, 0, 2);
                ahead->address += ahead->step;
                /* Or gcc keeps multiples of the step, for which there are no registers. */
                __asm__("" : "+r"(ahead->address));
            }
            add_term(g, shape, a, k + i, holds ? held : NULL, i, b, sums);
        }
        /* Or gcc steps a pointer for each row, in place of one index. */
        __asm__("" : "+r"(k));
    }
    for (; k < terms.end; k++, b += width)
        add_term(g, shape, a, k, NULL, 0, b, sums);
}

/* The totals are volatile to keep them in memory: the sums need every register. */
INLINE void end_part(int count, vec *sums, volatile vec *totals)
{
    NNS_UNROLL
    for (int i = 0; i < count; i++) {
        totals[i] += sums[i];
        sums[i] = v_splat(-0.0F);
    }
    __asm__(""); /* or clang merges this loop with the caller's, and cannot unroll it */
}

/* `last` is the number of columns in the tile's last vector. */
INLINE void add_matrix(tile_shape shape, const float *from, int64_t stride, int64_t last, vec *sums)
{
    const int vectors = shape.panel_vectors * shape.panels;
    NNS_UNROLL
    for (int i = 0; i < shape.rows * vectors; i++) {
        const bool ends_row = i % vectors == vectors - 1;
        sums[i] += v_load_up_to(from + i % vectors * LANES, ends_row ? last : LANES);
        from += ends_row ? stride : 0;
    }
}

INLINE void finish(const nns_gemm *g, const block *on, tile_shape shape, int64_t row,
                   int64_t column, int64_t last, vec *sums)
{
    const int vectors = shape.panel_vectors * shape.panels;
    const int64_t c_stride = g->c_stride;
    float *c = g->c + row * c_stride + column;
    if (on->terms.first > 0 || g->adds_to_c)
        add_matrix(shape, c, c_stride, last, sums);
    if (on->terms.end == g->depth) {
        if (g->residual)
            add_matrix(shape, g->residual + row * g->residual_stride + column, g->residual_stride,
                       last, sums);
        v_activate(sums, shape.rows * vectors, &g->activation);
    }
    NNS_UNROLL
    for (int i = 0; i < shape.rows * vectors; i++) {
        const bool ends_row = i % vectors == vectors - 1;
        v_store_up_to(c + i % vectors * LANES, sums[i], ends_row ? last : LANES);
        c += ends_row ? c_stride : 0;
    }
}

INLINE void fetch_rows(const float *first, int64_t stride, int rows, int width)
{
    const int line = NNS_ALIGNMENT / sizeof(float), lines = width > line ? width / line : 1;
    NNS_UNROLL
    for (int i = 0; i < rows * lines; i++)
        __builtin_prefetch(first + i / lines * stride + i % lines * line);
}

INLINE void point_at_rows(const nns_gemm *g, tile_shape shape, int64_t row, int64_t run,
                          const float **a)
{
    NNS_UNROLL
    for (int r = 0; r < shape.rows; r++)
        a[r] = shape.addressing == DENSE  ? g->a + (row + r) * g->a_stride
               : shape.addressing == RUNS ? g->runs[(row + r) * g->run_count + run]
                                          : g->runs[row + r];
}

INLINE void tile(const nns_gemm *g, block *on, tile_shape shape, int64_t row, int64_t column)
{
    const int vectors = shape.panel_vectors * shape.panels, count = shape.rows * vectors;
    const int width = shape.panel_vectors * LANES;
    const float *b = g->panels + column * (g->depth + 1);
    vec sums[MAX_SUMS];
    NNS_UNROLL
    for (int i = 0; i < count; i++)
        sums[i] = v_zero();
    if (!g->skip_bias && !on->terms.first) {
        NNS_UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = v_load(weights_at(g, shape, b, i % vectors));
    }
    b += (1 + on->terms.first) * width;
    if (g->depth >= LEAST_FETCHING_DEPTH) {
        fetch_rows(g->c + row * g->c_stride + column, g->c_stride, shape.rows, width);
        if (g->residual)
            fetch_rows(g->residual + row * g->residual_stride + column, g->residual_stride,
                       shape.rows, width);
    }

    int64_t left = on->terms.end - on->terms.first, room = PART_DEPTH;
    const bool in_parts = left > PART_DEPTH;
    volatile vec totals[MAX_SUMS];
    if (in_parts) {
        NNS_UNROLL
        for (int i = 0; i < count; i++)
            totals[i] = v_splat(-0.0F);
    }
    prefetcher ahead = on->ahead;
    const bool in_runs = shape.addressing == RUNS;
    const float *a[MAX_SUMS];
    int64_t run = on->first_run, k = on->first_in_run;
    point_at_rows(g, shape, row, run, a);
    for (;;) {
        int64_t terms = nns_min(left, in_runs ? nns_min(on->run_length - k, room) : room);
        accumulate(g, shape, a, (nns_range){k, k + terms}, b, sums, &ahead);
        left -= terms;
        if (!left)
            break;
        b += terms * width;
        k += terms;
        room -= terms;
        if (!in_runs || !room) {
            end_part(count, sums, totals);
            room = PART_DEPTH;
        }
        if (in_runs && k == on->run_length) {
            point_at_rows(g, shape, row, ++run, a);
            k = 0;
        }
    }
    on->ahead.address = ahead.address;
    if (in_parts) {
        NNS_UNROLL
        for (int i = 0; i < count; i++)
            sums[i] += totals[i];
    }

    int64_t last = g->columns - column - (vectors - 1) * LANES;
    if (last >= LANES)
        finish(g, on, shape, row, column, LANES, sums);
    else
        finish(g, on, shape, row, column, last, sums);
}

/* Computes tiles of one shape, down one panel. */
typedef void tiles_function(const nns_gemm *g, block *on, nns_range rows, int64_t column);

/* A function each, so that one tile's registers are allocated without regard to the others'. */
#define TILES_FUNCTION(height, vectors, addressing)                                                \
    static void tiles_##height##_##vectors##_##addressing(const nns_gemm *g, block *on,            \
                                                          nns_range rows, int64_t column)          \
    {                                                                                              \
        for (int64_t row = rows.first; row < rows.end; row += (height))                            \
            tile(g, on, (tile_shape){height, vectors, 1, addressing}, row, column);                \
    }
#define TILES_FUNCTIONS(height, vectors)                                                           \
    TILES_FUNCTION(height, vectors, DENSE)                                                         \
    TILES_FUNCTION(height, vectors, RUNS) TILES_FUNCTION(height, vectors, OFFSETS)
#define TILES_ENTRY(height, vectors)                                                               \
    [(vectors)-1][(height)-1] = {tiles_##height##_##vectors##_DENSE,                               \
                                 tiles_##height##_##vectors##_RUNS,                                \
                                 tiles_##height##_##vectors##_OFFSETS},

#define UP_TO_4(X, vectors) X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors)
#define UP_TO_6(X, vectors) UP_TO_4(X, vectors) X(5, vectors) X(6, vectors)
#define UP_TO_8(X, vectors) UP_TO_6(X, vectors) X(7, vectors) X(8, vectors)
#define PASTE(a, b) a##b
#define UP_TO(tallest) PASTE(UP_TO_, tallest)
#define EVERY_SHAPE(X) UP_TO(GEMM_ROWS_1)(X, 1) UP_TO(GEMM_ROWS_2)(X, 2) UP_TO(GEMM_ROWS_3)(X, 3)

EVERY_SHAPE(TILES_FUNCTIONS)

/* A short product has so few terms in a tile that the general tile's choices would show. */
INLINE void short_tiles(const nns_gemm *g, block *on, tile_shape shape, nns_range rows,
                        int64_t column)
{
    const int vectors = shape.panel_vectors, width = vectors * LANES, count = shape.rows * vectors;
    const int64_t depth = g->depth, a_stride = g->a_stride, c_stride = g->c_stride;
    const float *b = g->panels + column * (depth + 1);
    const float *first = shape.addressing == DENSE ? g->a + rows.first * a_stride : NULL;
    float *c = g->c + rows.first * c_stride + column;
    prefetcher ahead = on->ahead;
    for (int64_t row = rows.first; row < rows.end; row += shape.rows) {
        const float *a[MAX_SUMS];
        vec sums[MAX_SUMS];
        NNS_UNROLL
        for (int r = 0; r < shape.rows; r++) {
            a[r] = shape.addressing == DENSE ? first : g->runs[row + r];
            first = shape.addressing == DENSE ? first + a_stride : NULL;
        }
        NNS_UNROLL
        for (int i = 0; i < count; i++) {
            sums[i] = v_load(b + i % vectors * LANES);
            V_KEEP_IN_REGISTER(sums[i]); /* or gcc spills one of those that start alike */
        }
        fetch_rows(c, c_stride, shape.rows, width);
        accumulate(g, shape, a, (nns_range){0, depth}, b + width, sums, &ahead);
        v_activate(sums, count, &g->activation);
        NNS_UNROLL
        for (int i = 0; i < count; i++) {
            v_store(c + i % vectors * LANES, sums[i]);
            c += i % vectors == vectors - 1 ? c_stride : 0;
        }
    }
    on->ahead.address = ahead.address;
}

#define SHORT_FUNCTION(lower, vectors, addressing)                                                 \
    static void short_tiles_##lower##_##vectors##_##addressing(const nns_gemm *g, block *on,       \
                                                               nns_range rows, int64_t column)     \
    {                                                                                              \
        short_tiles(g, on, (tile_shape){GEMM_ROWS_##vectors - (lower), vectors, 1, addressing},    \
                    rows, column);                                                                 \
    }
#define SHORT_ENTRY(lower, vectors, addressing)                                                    \
    [(vectors)-1][lower][addressing] = short_tiles_##lower##_##vectors##_##addressing,
#define TWO_TALLEST(X, vectors, addressing) X(0, vectors, addressing) X(1, vectors, addressing)
#define EVERY_SHORT_SHAPE(X)                                                                       \
    TWO_TALLEST(X, 1, DENSE)                                                                       \
    TWO_TALLEST(X, 2, DENSE) TWO_TALLEST(X, 1, OFFSETS) TWO_TALLEST(X, 2, OFFSETS)

EVERY_SHORT_SHAPE(SHORT_FUNCTION)

INLINE tiles_function *tiles_for(const nns_gemm *g, int64_t column, int vectors, int tallest,
                                 int64_t height)
{
    static tiles_function *const tiles[3][GEMM_ROWS_1][ADDRESSINGS] = {EVERY_SHAPE(TILES_ENTRY)};
    static tiles_function *const short_ones[2][2][ADDRESSINGS] = {EVERY_SHORT_SHAPE(SHORT_ENTRY)};
    const int addressing = g->offsets ? OFFSETS : g->runs ? RUNS : DENSE;
    const bool is_short = g->depth <= SHORT_DEPTH && addressing != RUNS && !g->skip_bias &&
                          !g->residual && column + vectors * LANES <= g->columns;
    if (is_short && vectors <= 2 && tallest - height <= 1)
        return short_ones[vectors - 1][tallest - height][addressing];
    return tiles[vectors - 1][height - 1][addressing];
}

/* The tiles share the rows evenly, since a low one has too few sums to be fast. */
INLINE void panel(const nns_gemm *g, block *on, int64_t column, int vectors, int tallest)
{
    const int64_t count = nns_divide_up(g->rows, tallest);
    int64_t height = tallest;
    while ((height - 1) * count >= g->rows)
        height--;
    const int64_t tall_rows = (g->rows - (height - 1) * count) * height;
    tiles_for(g, column, vectors, tallest, height)(g, on, (nns_range){0, tall_rows}, column);
    if (tall_rows < g->rows)
        tiles_for(g, column, vectors, tallest, height - 1)(g, on, (nns_range){tall_rows, g->rows},
                                                           column);
}

/* Spreads the fetching of `floats` evenly over the tiles of `columns` and `terms`. */
static prefetcher spread(const nns_gemm *g, uintptr_t address, int64_t floats, int64_t columns,
                         int64_t terms)
{
    int64_t tiles = nns_divide_up(g->rows * columns, GEMM_ROWS_2 * PANEL_COLUMNS);
    int64_t bytes = nns_divide_up(floats * (int64_t)sizeof(float) * TURN / FETCHES, tiles * terms);
    return (prefetcher){address, (uintptr_t)nns_min(bytes, NNS_ALIGNMENT)};
}

/* The weights that are read after those of the panel that ends at `column`. */
static uintptr_t next_weights(const nns_gemm *g, const block *on, int64_t column)
{
    int64_t at = column * (g->depth + 1);
    if (column < g->columns)
        at += on->terms.first * PANEL_COLUMNS;
    else if (on->terms.end < g->depth)
        at = on->terms.end * PANEL_COLUMNS;
    return (uintptr_t)g->panels + (uintptr_t)at * sizeof(float);
}

static void add_block(const nns_gemm *g, block *on)
{
    int64_t column = 0, terms = on->terms.end - on->terms.first;
    if (g->rows == 1 && !g->runs) {
        const int64_t span = PANELS_PER_SINGLE_ROW * PANEL_COLUMNS;
        for (; g->columns - column == span || g->columns - column > span + LANES; column += span)
            tile(g, on, (tile_shape){1, 2, PANELS_PER_SINGLE_ROW, DENSE}, 0, column);
    }
    while (column < g->columns) {
        int64_t left = g->columns - column;
        int64_t vectors = left > WIDEST_PANEL ? 2 : nns_divide_up(left, LANES);
        if (g->fetch_panels)
            on->ahead = spread(g, next_weights(g, on, column + vectors * LANES),
                               (terms + 1) * PANEL_COLUMNS, vectors * LANES, terms);
        if (vectors == 2)
            panel(g, on, column, 2, GEMM_ROWS_2);
        else if (vectors == 1)
            panel(g, on, column, 1, GEMM_ROWS_1);
        else
            panel(g, on, column, 3, GEMM_ROWS_3);
        column += vectors * LANES;
    }
}

static void gemm(const nns_gemm *g)
{
    if (g->columns < LANES && ISA_SYMBOL(nns_thin_gemm)(g))
        return;
    block on = {.run_length = g->runs ? g->depth / g->run_count : g->depth,
                .ahead = {(uintptr_t)g->panels, 0}};
    if (g->ahead)
        on.ahead = spread(g, (uintptr_t)g->ahead, g->ahead_floats, g->columns, g->depth);
    const int64_t block_depth = nns_gemm_block_depth(g->depth);
    for (int64_t first = 0; first < g->depth; first += block_depth) {
        on.terms = (nns_range){first, nns_min(first + block_depth, g->depth)};
        if (first) {
            on.first_run = first / on.run_length;
            on.first_in_run = first % on.run_length;
        }
        add_block(g, &on);
    }
}

void ISA_SYMBOL(nns_fill_gemm)(nns_kernels *kernels)
{
    kernels->panel_columns = PANEL_COLUMNS;
    kernels->widest_panel = WIDEST_PANEL;
    kernels->tile_rows = GEMM_ROWS_MULTIPLE;
    kernels->gemm_name = "f32_gemm_" GEMM_TILE_NAME "_" ISA_NAME;
    kernels->indirect_gemm_name = "f32_igemm_" GEMM_TILE_NAME "_" ISA_NAME;
    kernels->gemm = gemm;
    kernels->own_gemm = true;
}

#else

/* A set with no register tiles of its own leaves the product to OpenBLAS. */
void ISA_SYMBOL(nns_fill_gemm)(nns_kernels *kernels)
{
    (void)kernels;
}

#endif
