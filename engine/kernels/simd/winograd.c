/*
 * The transforms of Winograd's convolution, along one axis. The points are 0, pairs of opposite
 * numbers, and infinity, in that order; a pair's two values share their even and odd terms.
 */
#include "kernels/winograd.h"

#include "kernels/simd/vector.h"

#define MAX_POINTS 8

/* How far along its lines an image is prefetched: pixels that are read, and that are written. */
#define ITEMS_AHEAD 8
#define CELLS_AHEAD 16

INLINE int pair_count(int points)
{
    return (points - 1) / 2;
}

/* Their squares are exact. For six points, these have half the rounding error of 1 and 2. */
INLINE float pair_value(int points, int pair)
{
    static const float values[][3] = {{1}, {0.625F, 1.5F}, {0.5F, 1, 2}};
    return values[pair_count(points) - 1][pair];
}

/* The product of the distances from a point to all the other finite ones. Pair -1 is 0. */
INLINE double distances(int points, int pair)
{
    double p = pair < 0 ? 0 : pair_value(points, pair), product = pair < 0 ? 1 : 2 * p * p;
    NNS_UNROLL
    for (int other = 0; other < pair_count(points); other++) {
        double q = pair_value(points, other);
        product *= other == pair ? 1 : p * p - q * q;
    }
    return product;
}

INLINE vec add_multiple(vec sum, float factor, vec x)
{
    return v_fma(v_splat(factor), x, sum);
}

/* A point weighs the cells by the coefficients of the polynomial whose roots are the others. */
INLINE void cells_to_points(int points, const vec *cells, vec *values)
{
    values[0] = cells[0];
    NNS_UNROLL
    for (int pair = 0; pair < pair_count(points); pair++) {
        vec terms[MAX_POINTS];
        NNS_UNROLL
        for (int i = 0; i < points; i++)
            terms[i] = cells[i];
        NNS_UNROLL
        for (int done = 1; done < pair_count(points); done++) {
            float q = pair_value(points, (pair + done) % pair_count(points));
            NNS_UNROLL
            for (int i = 0; i < points - 2 * done; i++)
                terms[i] = add_multiple(terms[i + 2], -q * q, terms[i]);
        }
        float p = pair_value(points, pair);
        values[0] = add_multiple(terms[2], -p * p, terms[0]);
        values[1 + 2 * pair] = add_multiple(terms[2], p, terms[1]);
        values[2 + 2 * pair] = add_multiple(terms[2], -p, terms[1]);
        values[points - 1] = add_multiple(terms[3], -p * p, terms[1]);
    }
}

/* The taps are a polynomial's coefficients, and these are its values. */
INLINE void taps_to_points(int points, int count, const vec *taps, vec *values)
{
    values[0] = taps[0];
    values[points - 1] = taps[count - 1];
    NNS_UNROLL
    for (int pair = 0; pair < pair_count(points); pair++) {
        float p = pair_value(points, pair);
        vec halves[2] = {taps[count - 1], taps[count - 2]}; /* even and odd: the count is odd */
        NNS_UNROLL
        for (int i = count - 3; i >= 0; i--)
            halves[i % 2] = add_multiple(taps[i], p * p, halves[i % 2]);
        values[1 + 2 * pair] = add_multiple(halves[0], p, halves[1]);
        values[2 + 2 * pair] = add_multiple(halves[0], -p, halves[1]);
    }
}

INLINE void points_to_cells(int points, int count, const vec *values, vec *cells)
{
    NNS_UNROLL
    for (int i = 0; i < count; i++)
        cells[i] = i == count - 1 ? values[points - 1] : v_zero();
    if (points > 1)
        cells[0] = values[0] * (float)(1 / distances(points, -1));
    NNS_UNROLL
    for (int pair = 0; pair < pair_count(points); pair++) {
        vec plus = values[1 + 2 * pair], minus = values[2 + 2 * pair];
        double factor = 1 / distances(points, pair);
        NNS_UNROLL
        for (int i = 0; i < count; i++) {
            cells[i] = add_multiple(cells[i], (float)factor, i % 2 ? plus - minus : plus + minus);
            factor *= pair_value(points, pair);
        }
    }
}

INLINE void load_cells(const float *in, int64_t stride, int count, vec *cells)
{
    NNS_UNROLL
    for (int i = 0; i < count; i++)
        cells[i] = v_load(in + i * stride);
}

INLINE void store_cells(float *out, int64_t stride, int count, const vec *cells)
{
    NNS_UNROLL
    for (int i = 0; i < count; i++)
        v_store(out + i * stride, cells[i]);
}

/* Through an integer, since the cells may lie past the end of the image. */
INLINE void fetch_cells(const float *from, int64_t ahead, int64_t stride, int count)
{
    NNS_UNROLL
    for (int i = 0; i < count; i++)
        __builtin_prefetch(
            (const void *)((uintptr_t)from + (uintptr_t)(ahead + i * stride) * sizeof *from));
}

INLINE void input(nns_winograd_pass p, nns_range inside, bool fetches, int points)
{
    const int64_t whole = inside.end - inside.first == points ? p.length / LANES * LANES : 0;
    for (int64_t item = 0; item < p.count; item++) {
        const float *in = p.in + item * p.in_item;
        float *out = p.out + item * p.out_item;
        vec cells[MAX_POINTS], values[MAX_POINTS];
        for (int64_t at = 0; at < whole; at += LANES) {
            if (fetches)
                fetch_cells(in + at, ITEMS_AHEAD * p.in_item, p.in_cell, points);
            load_cells(in + at, p.in_cell, points, cells);
            cells_to_points(points, cells, values);
            store_cells(out + at, p.out_cell, points, values);
        }
        for (int64_t at = whole; at < p.length; at += LANES) {
            NNS_UNROLL
            for (int i = 0; i < points; i++)
                cells[i] =
                    i < inside.first || i >= inside.end
                        ? v_zero()
                        : v_load_up_to(in + (i - inside.first) * p.in_cell + at, p.length - at);
            cells_to_points(points, cells, values);
            store_cells(out + at, p.out_cell, points, values);
        }
    }
}

/* The items are the rows of taps, which are first summed as a polynomial at `y`. */
INLINE void weight_vectors(const nns_winograd_pass *p, int64_t at, int vectors, float y, int points,
                           int count)
{
    vec taps[2][MAX_POINTS], values[2][MAX_POINTS];
    const float *in = p->in + (p->count - 1) * p->in_item + at;
    NNS_UNROLL
    for (int i = 0; i < count * vectors; i++)
        taps[i % vectors][i / vectors] =
            v_load(in + i / vectors * p->in_cell + i % vectors * LANES);
    for (int64_t row = 1; row < p->count; row++) {
        in -= p->in_item;
        NNS_UNROLL
        for (int i = 0; i < count * vectors; i++)
            taps[i % vectors][i / vectors] =
                add_multiple(v_load(in + i / vectors * p->in_cell + i % vectors * LANES), y,
                             taps[i % vectors][i / vectors]);
    }
    NNS_UNROLL
    for (int v = 0; v < vectors; v++) {
        taps_to_points(points, count, taps[v], values[v]);
        store_cells(p->out + at + v * LANES, p->out_cell, points, values[v]);
    }
}

/* Two vectors at once: the taps often share a set of the cache, and a line would not last. */
INLINE void weights(nns_winograd_pass p, float y, int points, int count)
{
    int64_t at = 0;
    for (; at + 2 * LANES <= p.length; at += 2 * LANES)
        weight_vectors(&p, at, 2, y, points, count);
    if (at < p.length)
        weight_vectors(&p, at, 1, y, points, count);
}

INLINE void finish_cells(const nns_winograd_pass *p, const nns_winograd_finish *f, int64_t item,
                         int64_t at, int count, int64_t kept, int64_t lanes, vec *cells)
{
    NNS_UNROLL
    for (int i = 0; i < count; i++) {
        cells[i] += v_load(f->bias + at);
        if (f->residual && i < kept)
            cells[i] +=
                v_load_up_to(f->residual + (item * count + i) * f->residual_cell + at, lanes);
    }
    v_activate(cells, count, &f->activation);
    NNS_UNROLL
    for (int i = 0; i < count; i++)
        if (i < kept)
            v_store_up_to(p->out + item * p->out_item + i * p->out_cell + at, cells[i], lanes);
}

INLINE void output(nns_winograd_pass p, const nns_winograd_finish *restrict f, int points,
                   int count)
{
    for (int64_t item = 0; item < p.count; item++) {
        const int64_t soon = item * count + CELLS_AHEAD;
        if (f)
            fetch_cells(p.out, soon * p.out_cell, p.out_cell, count);
        if (f && f->residual)
            fetch_cells(f->residual, soon * f->residual_cell, f->residual_cell, count);
        for (int64_t at = 0; at < p.length; at += LANES) {
            vec values[MAX_POINTS], cells[MAX_POINTS];
            load_cells(p.in + item * p.in_item + at, p.in_cell, points, values);
            points_to_cells(points, count, values, cells);
            if (!f)
                store_cells(p.out + item * p.out_item + at, p.out_cell, count, cells);
            else if ((item + 1) * count <= f->cells && at + LANES <= p.length)
                finish_cells(&p, f, item, at, count, count, LANES, cells);
            else
                finish_cells(&p, f, item, at, count, f->cells - item * count, p.length - at, cells);
        }
    }
}

#define FORM_FUNCTIONS(points, taps)                                                               \
    static void input_##points##_##taps(const nns_winograd_pass *p, nns_range inside,              \
                                        bool fetches)                                              \
    {                                                                                              \
        input(*p, inside, fetches, points);                                                        \
    }                                                                                              \
    static void weights_##points##_##taps(const nns_winograd_pass *p, float y)                     \
    {                                                                                              \
        weights(*p, y, points, taps);                                                              \
    }                                                                                              \
    static void output_##points##_##taps(const nns_winograd_pass *p, const nns_winograd_finish *f) \
    {                                                                                              \
        if (f)                                                                                     \
            output(*p, f, points, (points) - (taps) + 1);                                          \
        else                                                                                       \
            output(*p, NULL, points, (points) - (taps) + 1);                                       \
    }

NNS_WINOGRAD_FORMS(FORM_FUNCTIONS)

#define FORM_ENTRY(points, taps)                                                                   \
    [points][taps] = {input_##points##_##taps, weights_##points##_##taps, output_##points##_##taps},

static const struct {
    void (*input)(const nns_winograd_pass *, nns_range, bool);
    void (*weights)(const nns_winograd_pass *, float);
    void (*output)(const nns_winograd_pass *, const nns_winograd_finish *);
} forms[MAX_POINTS + 1][MAX_POINTS] = {NNS_WINOGRAD_FORMS(FORM_ENTRY)};

static void winograd_input(const nns_winograd_pass *pass, nns_range inside, bool fetches)
{
    forms[pass->form.points][pass->form.taps].input(pass, inside, fetches);
}

/* Narrows `rows` to those of the taps that a point along y takes, and gives the point. */
static float rows_at_point(nns_winograd_pass *rows, nns_winograd_form down, int point)
{
    if (point > 0 && point < down.points - 1)
        return pair_value(down.points, (point - 1) / 2) * (point % 2 ? 1.0F : -1.0F);
    rows->in += point ? (rows->count - 1) * rows->in_item : 0; /* 0 and infinity take one alone */
    rows->count = 1;
    return 0;
}

static void winograd_weights(const nns_winograd_pass *pass, nns_winograd_form down, int point)
{
    nns_winograd_pass rows = *pass;
    float y = rows_at_point(&rows, down, point);
    forms[pass->form.points][pass->form.taps].weights(&rows, y);
}

#ifdef WINOGRAD_ROW_IN_REGISTERS
enum {
    POINTS = 6,
    TAPS = 3,
    PATCHES = NNS_WINOGRAD_FEW_PATCHES,
    FETCHES = 2,
};

/* The barrier keeps gcc from trading a few pointers for an offset on the stack for every load. */
INLINE void step_pointers(const float **pointers, int count, int64_t step)
{
    NNS_UNROLL
    for (int i = 0; i < count; i++) {
        pointers[i] += step;
        __asm__("" : "+r"(pointers[i]));
    }
}

/* One vector of columns, of a row whose point `y` takes `tap_rows` rows of taps from `in` on. */
INLINE void row_vector(const nns_winograd_row *r, const float *in, int tap_rows, float y,
                       int64_t column)
{
    const nns_gemm *g = r->first;
    const int64_t cell = r->taps->in_cell, width = g->columns;
    const int64_t share = g->ahead_floats * POINTS * (int64_t)sizeof(float) / width;
    const uintptr_t fetch_step = (uintptr_t)nns_divide_up(share * LANES, FETCHES * g->depth);
    uintptr_t ahead = (uintptr_t)g->ahead + (uintptr_t)(share * column);
    const float *a[POINTS], *rows[TAPS];
    NNS_UNROLL
    for (int i = 0; i < POINTS; i++)
        a[i] = g->a + i * r->a_point;
    NNS_UNROLL
    for (int i = 0; i < tap_rows; i++)
        rows[i] = in + i * r->taps->in_item + column;
    vec sums[POINTS * PATCHES];
    NNS_UNROLL
    for (int i = 0; i < POINTS * PATCHES; i++)
        sums[i] = v_zero();

    for (const float *end = a[0] + g->depth; a[0] != end;) {
        NNS_UNROLL
        for (int i = 0; i < FETCHES; i++, ahead += fetch_step)
            __builtin_prefetch((const void *)ahead, 0, 2);
        vec taps[TAPS], values[POINTS];
        NNS_UNROLL
        for (int i = 0; i < TAPS; i++) {
            taps[i] = v_load(rows[tap_rows - 1] + i * cell);
            NNS_UNROLL
            for (int row = tap_rows - 2; row >= 0; row--)
                taps[i] = add_multiple(v_load(rows[row] + i * cell), y, taps[i]);
        }
        taps_to_points(POINTS, TAPS, taps, values);
        NNS_UNROLL
        for (int i = 0; i < POINTS * PATCHES; i++)
            sums[i] = v_fma_from(a[i / PATCHES] + i % PATCHES * NNS_WINOGRAD_BLOCK_CHANNELS,
                                 values[i / PATCHES], sums[i]);
        step_pointers(a, POINTS, 1);
        step_pointers(rows, tap_rows, width);
    }

    float *c = g->c + column;
    const int64_t c_point = r->c_point;
    const bool adds = g->adds_to_c;
    NNS_UNROLL
    for (int i = 0; i < POINTS * PATCHES; i++) {
        float *to = c + i / PATCHES * c_point + i % PATCHES * width;
        v_store(to, adds ? sums[i] + v_load(to) : sums[i]);
    }
}

static void winograd_row(const nns_winograd_row *row, nns_winograd_form down, int point)
{
    nns_winograd_pass rows = *row->taps;
    float y = rows_at_point(&rows, down, point);
    for (int64_t column = 0; column < row->first->columns; column += LANES) {
        if (rows.count == 1)
            row_vector(row, rows.in, 1, y, column);
        else
            row_vector(row, rows.in, TAPS, y, column);
    }
}
#endif

static void winograd_output(const nns_winograd_pass *pass, const nns_winograd_finish *finish)
{
    forms[pass->form.points][pass->form.taps].output(pass, finish);
}

void ISA_SYMBOL(nns_fill_winograd)(nns_kernels *kernels)
{
    kernels->winograd_input = winograd_input;
    kernels->winograd_weights = winograd_weights;
    kernels->winograd_output = winograd_output;
#ifdef WINOGRAD_ROW_IN_REGISTERS
    kernels->winograd_row = winograd_row;
#endif
}
