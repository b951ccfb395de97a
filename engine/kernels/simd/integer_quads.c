/* The product of bytes in quads, and the packing of its weights. */
#include "kernels/integer_quads.h"
#include "kernels/simd/integer_ending.h"

/* ---- Packing ---- */

/* 255 times this fits 16 bits. */
#define HEAVIEST 128

/* A step looks for a partner among so many before it. */
#define MOST_WAITING 8

typedef int8_t bvec __attribute__((vector_size(sizeof(vec))));

typedef struct step {
    ivec weights[2];
    svec positive[2], negative[2]; /* the sums of the two weights of each 16-bit lane, by sign */
    uint16_t place;
} step;

typedef struct packing {
    nns_quad_panel *panel;
    int vectors;
    int32_t joined, alone, waiting_count;
    step waiting[MOST_WAITING];
} packing;

INLINE void weigh(step *s)
{
    NNS_UNROLL
    for (int v = 0; v < 2; v++) {
        svec first = (((svec)s->weights[v] & 255) ^ 128) - 128, second = (svec)s->weights[v] >> 8;
        s->negative[v] = (first & first >> 15) + (second & second >> 15);
        s->positive[v] = first + second - s->negative[v];
    }
}

INLINE bool fit_together(const step *a, const step *b)
{
    svec too_heavy = {0};
    NNS_UNROLL
    for (int v = 0; v < 2; v++)
        too_heavy |= (a->positive[v] + b->positive[v] > HEAVIEST) |
                     (a->negative[v] + b->negative[v] < -HEAVIEST);
    return !iv_any((ivec)too_heavy);
}

/* Joined steps fill the panel from its start, and the others from its end. */
INLINE void put(packing *p, const step *s, bool joined)
{
    int64_t at = joined ? p->joined++ : p->panel->steps - ++p->alone;
    if (!p->panel->weights)
        return;
    p->panel->places[at] = s->place;
    for (int v = 0; v < p->vectors; v++)
        iv_store(p->panel->weights + ((at + 1) * p->vectors + v) * LANES, s->weights[v]);
}

INLINE void add_step(packing *p, const step *s)
{
    int at = 0;
    while (at < p->waiting_count && !fit_together(s, &p->waiting[at]))
        at++;
    if (at < p->waiting_count) {
        put(p, &p->waiting[at], true);
        put(p, s, true);
        if (at < --p->waiting_count)
            p->waiting[at] = p->waiting[p->waiting_count];
    } else if (at < MOST_WAITING) {
        p->waiting[p->waiting_count++] = *s;
    } else {
        at = p->alone % MOST_WAITING;
        put(p, &p->waiting[at], false);
        p->waiting[at] = *s;
    }
}

static void order_steps(const int32_t *quads, int64_t count, int vectors, nns_quad_panel *panel)
{
    packing p = {.panel = panel, .vectors = vectors};
    for (int64_t i = 0; i < count; i++, quads += vectors * LANES) {
        step s = {{iv_load(quads), iv_load(quads + (vectors - 1) * LANES)},
                  .place = (uint16_t)(4 * i)};
        weigh(&s);
        if (!fit_together(&s, &(step){0})) {
            step half = s;
            NNS_UNROLL
            for (int v = 0; v < 2; v++) {
                half.weights[v] = (ivec)((bvec)s.weights[v] >> 1);
                s.weights[v] = (ivec)((bvec)s.weights[v] - (bvec)half.weights[v]);
            }
            weigh(&half);
            weigh(&s);
            add_step(&p, &half);
        }
        add_step(&p, &s);
    }
    for (int i = 0; i < p.waiting_count; i++)
        put(&p, &p.waiting[i], false);
    panel->joined = p.joined;
    panel->steps = p.joined + p.alone;
}

static void pack_quads(const int32_t *quads, int64_t count, int vectors, nns_quad_panel *panel)
{
    if (QUADS_SATURATE)
        order_steps(quads, count, vectors, panel);
    else
        memcpy(panel->weights + vectors * LANES, quads, (size_t)(count * vectors) * sizeof(vec));
    for (int v = 0; v < vectors && panel->weights; v++) {
        ivec total = iv_splat(0);
        for (int64_t i = 0; i < count; i++)
            total = iv_add_quad_products(total, iv_splat_byte(1),
                                         iv_load(quads + (i * vectors + v) * LANES));
        iv_store(panel->weights + v * LANES, total);
    }
}

/* ---- The product ---- */

/* A register tile on its way down one panel. */
typedef struct tile {
    ivec sums[QUAD_GEMM_ROWS][2];
    const char *a[QUAD_GEMM_ROWS];
    const int32_t *weights;
} tile;

/* Its bound is fixed: given a loop of a single turn, clang keeps the sums in memory. */
#define EACH_SUM(count)                                                                            \
    NNS_UNROLL                                                                                     \
    for (int i = 0; i < 2 * QUAD_GEMM_ROWS; i++)                                                   \
        if (i < (count))

/* The lines after a panel, which its tiles fetch a little with each step. */
typedef struct fetching {
    uintptr_t next, pace;
} fetching;

INLINE fetching fetching_after(const nns_quad_panel *panel, int vectors, uintptr_t pace)
{
    return (fetching){(uintptr_t)(panel->weights + (panel->steps + 1) * vectors * LANES), pace};
}

INLINE void fetch_some(fetching *f, int steps)
{
    fetch_line(f->next);
    f->next += f->pace * (uintptr_t)steps;
}

/* Into the rows of sums from `first` on. */
INLINE void take_step(tile *t, int64_t place, int first, int rows, int vectors)
{
    EACH_SUM (rows *vectors) {
        const int r = i / vectors, v = i % vectors;
        t->sums[first + r][v] = iv_add_quad_products(
            t->sums[first + r][v], iv_splat_word(t->a[r] + place), iv_load(t->weights + v * LANES));
    }
    t->weights += vectors * LANES;
}

#if QUADS_SATURATE

INLINE void take_steps(tile *t, const nns_quad_gemm *p, const nns_quad_panel *panel, fetching *f,
                       int rows, int vectors)
{
    (void)p;
    const uint16_t *place = panel->places, *joined = place + panel->joined;
    const uint16_t *end = place + panel->steps;
    for (; place < joined; place += 2) {
        ivec columns[4];
        NNS_UNROLL
        for (int v = 0; v < 2 * vectors; v++, t->weights += LANES)
            columns[v] = iv_load(t->weights);
        fetch_some(f, 2);
        EACH_SUM (rows *vectors) {
            const int r = i / vectors, v = i % vectors;
            ivec x[] = {iv_splat_word(t->a[r] + place[0]), iv_splat_word(t->a[r] + place[1])};
            t->sums[r][v] =
                iv_add_joined_products(t->sums[r][v], x, columns[v], columns[vectors + v]);
        }
    }
    for (; place < end; place++) {
        fetch_some(f, 1);
        take_step(t, *place, 0, rows, vectors);
    }
}

#else

#ifdef QUADS_MULTIPLY_BY_LANE
/* LANES steps, for which each row is loaded once. */
INLINE void take_lanes(tile *t, int64_t place, fetching *f, int ways, int rows, int vectors)
{
    fetch_some(f, LANES / 2);
    fetch_some(f, LANES / 2);
    NNS_UNROLL
    for (int lane = 0; lane < LANES; lane++, t->weights += vectors * LANES) {
        EACH_SUM (rows *vectors) {
            ivec *sum = &t->sums[lane % ways * rows + i / vectors][i % vectors];
            *sum = iv_add_lane_products(*sum, iv_load(t->a[i / vectors] + place), lane,
                                        iv_load(t->weights + i % vectors * LANES));
        }
    }
}
#endif

/* A thin tile spreads its steps over more sums, since each must wait for the one before. */
INLINE void take_run(tile *t, int64_t place, int64_t end, fetching *f, int ways, int rows,
                     int vectors)
{
#ifdef QUADS_MULTIPLY_BY_LANE
    for (; place + 4 * LANES <= end; place += 4 * LANES)
        take_lanes(t, place, f, ways, rows, vectors);
#endif
    for (; place < end - 4 * (ways - 1); place += 4 * ways) {
        /* Other tiles have no load to spare. */
        if (ways == 1 && vectors == 2)
            fetch_some(f, 1);
        take_step(t, place, 0, rows, vectors);
        NNS_UNROLL
        for (int i = 1; i < ways; i++)
            take_step(t, place + 4 * i, i * rows, rows, vectors);
    }
    for (; ways > 1 && place < end; place += 4)
        take_step(t, place, 0, rows, vectors);
}

INLINE void take_steps(tile *t, const nns_quad_gemm *p, const nns_quad_panel *panel, fetching *f,
                       int rows, int vectors)
{
    (void)panel;
    const int ways = rows <= 2 ? 4 / rows : 1;
    int64_t place = 0, runs = p->runs;
    do {
        take_run(t, place, place + 4 * p->run_steps, f, ways, rows, vectors);
        place += p->run_stride;
    } while (--runs);
    NNS_UNROLL
    for (int i = rows * vectors; i < ways * rows * vectors; i++) {
        const int r = i / vectors, v = i % vectors;
        t->sums[r % rows][v] = iv_add_wrapping(t->sums[r % rows][v], t->sums[r][v]);
    }
}

#endif

/* One panel's share of the problem. */
typedef struct descent {
    ivec start[2]; /* of each sum */
    ending ending;
    const nns_quad_gemm *problem;
    const nns_quad_panel *panel;
    char *out;
    int64_t row, rows, out_stride;
    fetching fetching;
} descent;

INLINE void add_offsets(const descent *d, tile *t, int rows, int vectors)
{
    EACH_SUM (rows *vectors) {
        const int r = i / vectors, v = i % vectors;
        uvec offsets = (uvec)iv_load(d->panel->offsets + v * LANES);
        t->sums[r][v] = iv_add_wrapping(
            t->sums[r][v], (ivec)(offsets * (uint32_t)d->problem->row_totals[d->row + r]));
    }
}

INLINE void end_tile(nns_ending kind, const descent *d, const tile *t, int vectors)
{
    NNS_UNROLL
    for (int r = 0; r < QUAD_GEMM_ROWS; r += 4 / vectors) {
        ivec four[4];
        NNS_UNROLL
        for (int i = 0; i < 4; i++)
            four[i] = t->sums[nns_min(r + i / vectors, QUAD_GEMM_ROWS - 1)][i % vectors];
        end_four(&d->ending, four, QUAD_GEMM_ROWS - r, vectors, kind, d->out + r * d->out_stride);
    }
}

/* Runs register tiles of `rows`, while they fit. */
INLINE void run_tiles(descent *d, int rows, int vectors, nns_ending kind)
{
    const nns_quad_gemm *p = d->problem;
    for (; d->row + rows <= d->rows; d->row += rows) {
        tile t = {.weights = d->panel->weights + vectors * LANES};
        const char *first = p->a + d->row * p->a_stride;
        const int32_t *starts = QUADS_SATURATE ? NULL : p->starts;
        EACH_SUM (rows *vectors) {
            const int r = i / vectors;
            t.a[r] = starts ? p->a + starts[d->row + r] : first + r * p->a_stride;
            t.sums[r][i % vectors] = d->start[i % vectors];
        }
        fetching f = d->fetching;
        take_steps(&t, p, d->panel, &f, rows, vectors);
        d->fetching.next = f.next;
        if (d->panel->offsets)
            add_offsets(d, &t, rows, vectors);
        if (kind) {
            FOR_ENDINGS(kind, end_tile, d, &t, vectors);
        } else {
            EACH_SUM (rows *vectors)
                iv_store(d->out + i / vectors * d->out_stride + i % vectors * sizeof(vec),
                         t.sums[i / vectors][i % vectors]);
        }
        d->out += rows * d->out_stride;
    }
}

APART void run_wide_tiles(descent *d, nns_ending kind)
{
    run_tiles(d, QUAD_GEMM_ROWS, 2, kind);
}

APART void run_narrow_tiles(descent *d, nns_ending kind)
{
    run_tiles(d, QUAD_GEMM_ROWS, 1, kind);
}

INLINE void run_panel(const nns_quad_gemm *p, int64_t vector, uintptr_t pace, int vectors)
{
    const nns_rescale *result = p->result;
    void (*run_whole_tiles)(descent *, nns_ending) =
        vectors == 2 ? run_wide_tiles : run_narrow_tiles;
    descent d;
    const nns_quad_panel *panel = d.panel = &p->panels[vector / 2];
    d.problem = p;
    d.row = 0;
    d.rows = result->rows;
    d.fetching = fetching_after(panel, vectors, pace);
    ivec of_zero[2];
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        of_zero[v] = iv_load(panel->weights + v * LANES) * -p->zero;
    if (nns_quads_end_tiles(result) && d.rows >= QUAD_GEMM_ROWS) {
        prepare_ending(&d.ending, result, vector, vectors, result->ending);
        NNS_UNROLL
        for (int v = 0; v < vectors; v++)
            d.start[v] = iv_add_wrapping(of_zero[v], d.ending.scales[v].bias);
        d.out = result->out + vector * LANES * (result->ending == NNS_END_IN_FP32 ? 4 : 1);
        d.out_stride = d.ending.stride;
        run_whole_tiles(&d, result->ending);
    }
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        d.start[v] = of_zero[v];
    d.out = (char *)(result->sums + vector * LANES);
    d.out_stride = vectors_of(result) * (int64_t)sizeof(vec);
    if (d.row + QUAD_GEMM_ROWS <= d.rows)
        run_whole_tiles(&d, NNS_END_IN_SUMS);
    if (QUAD_GEMM_ROWS > 4)
        run_tiles(&d, 4, vectors, NNS_END_IN_SUMS);
    run_tiles(&d, 2, vectors, NNS_END_IN_SUMS);
    run_tiles(&d, 1, vectors, NNS_END_IN_SUMS);
}

APART void run_panels(const nns_quad_gemm *p)
{
    const int64_t step_bytes = 2 * sizeof(vec), vectors = vectors_of(p->result);
    const int64_t tiles = nns_max(p->result->rows / QUAD_GEMM_ROWS, 1);
    const uintptr_t pace = p->fetches ? (uintptr_t)nns_divide_up(step_bytes, tiles) : 0;
    int64_t vector = 0;
    for (; vector + 2 <= vectors; vector += 2)
        run_panel(p, vector, pace, 2);
    if (vector < vectors)
        run_panel(p, vector, pace, 1);
}

/* A single row is done so soon that the way to its tile would show. */
INLINE void run_row(const nns_quad_gemm *p, int64_t vector, int vectors)
{
    const nns_quad_panel *panel = &p->panels[vector / 2];
    tile t = {.a = {p->a}, .weights = panel->weights + vectors * LANES};
    fetching f = fetching_after(panel, vectors, p->fetches ? 2 * sizeof(vec) : 0);
    take_steps(&t, p, panel, &f, 1, vectors);
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        iv_store(p->result->sums + (vector + v) * LANES,
                 iv_add_wrapping(t.sums[0][v], iv_load(panel->weights + v * LANES) * -p->zero));
}

static void quad_gemm(const nns_quad_gemm *p)
{
    if (p->result->rows > 1 || p->starts || p->panels->offsets) {
        run_panels(p);
        return;
    }
    int64_t vector = 0;
    for (; vector + 2 <= vectors_of(p->result); vector += 2)
        run_row(p, vector, 2);
    if (vector < vectors_of(p->result))
        run_row(p, vector, 1);
}

static void total_rows(const nns_quad_gemm *p, int64_t rows, int64_t depth)
{
    const int64_t whole = depth & -(int64_t)sizeof(vec), quads = (depth - whole + 3) / 4;
    char rest[sizeof(vec)] = {0};
    memset(rest, 1, (size_t)(depth - whole));
    const ivec ones = iv_splat_byte(1), last_ones = iv_load(rest);
    for (int64_t first = 0; first < rows; first += LANES) {
        ivec totals[LANES];
        for (int64_t r = 0; r < LANES; r++) {
            const char *row = p->a + nns_min(first + r, rows - 1) * p->a_stride;
            ivec total = iv_splat(0);
            for (int64_t at = 0; at < whole; at += sizeof(vec))
                total = iv_add_quad_products(total, iv_load(row + at), ones);
            if (quads)
                total = iv_add_quad_products(total, iv_load_up_to(row + whole, NNS_INT32, quads),
                                             last_ones);
            totals[r] = total;
        }
        iv_store(p->row_totals + first, iv_sum_each(totals) - (int32_t)depth * p->zero);
    }
}

static int64_t spin_bytes(int64_t rounds, float *sink)
{
    enum {
        CHAINS = 2 * QUAD_GEMM_ROWS
    };
    ivec sums[CHAINS], left = iv_splat(0x01020304), weights = iv_splat((int32_t)*sink);
    NNS_UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i] = iv_splat(i);
    for (int64_t round = 0; round < rounds; round++) {
        NNS_UNROLL
        for (int i = 0; i < CHAINS; i++) {
            V_KEEP_IN_REGISTER(left); /* or the product is made only once */
            sums[i] = iv_add_quad_products(sums[i], left, weights);
        }
    }
    NNS_UNROLL
    for (int i = 0; i < CHAINS; i++)
        *sink += (float)sums[i][0];
    return rounds * CHAINS * LANES * 4 * 2;
}

void ISA_SYMBOL(nns_fill_integer_quads)(nns_kernels *kernels)
{
    kernels->spin_bytes = spin_bytes;
    kernels->integers.quad_dtype = QUAD_LEFT_IS_SIGNED ? NNS_INT8 : NNS_UINT8;
    kernels->integers.quads_saturate = QUADS_SATURATE;
    kernels->integers.quad_rows = QUAD_GEMM_ROWS;
    kernels->integers.pack_quads = pack_quads;
    kernels->integers.total_rows = total_rows;
    kernels->integers.quad_gemm = quad_gemm;
}
