/* The product of bytes in quads, and the packing of its weights. */
#include "kernels/integer_quads.h"
#include "kernels/simd/integers.h"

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

INLINE void take_steps(tile *t, const nns_quad_panel *panel, fetching *f, int rows, int vectors)
{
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
INLINE void take_steps(tile *t, const nns_quad_panel *panel, fetching *f, int rows, int vectors)
{
    const int ways = rows <= 2 ? 4 / rows : 1;
    const int64_t steps = panel->steps;
    int64_t at = 0;
#ifdef QUADS_MULTIPLY_BY_LANE
    for (; at + LANES <= steps; at += LANES)
        take_lanes(t, 4 * at, f, ways, rows, vectors);
#endif
    for (; at + ways <= steps; at += ways) {
        fetch_some(f, ways);
        take_step(t, 4 * at, 0, rows, vectors);
        NNS_UNROLL
        for (int i = 1; i < ways; i++)
            take_step(t, 4 * (at + i), i * rows, rows, vectors);
    }
    for (; ways > 1 && at < steps; at++)
        take_step(t, 4 * at, 0, rows, vectors);
    NNS_UNROLL
    for (int i = rows * vectors; i < ways * rows * vectors; i++) {
        const int r = i / vectors, v = i % vectors;
        t->sums[r % rows][v] = iv_add_wrapping(t->sums[r % rows][v], t->sums[r][v]);
    }
}

#endif

/* One panel's share of the problem. */
typedef struct descent {
    nns_quad_panel panel;
    const char *a;
    int32_t *out;
    int64_t rows_left, a_stride, out_stride;
    int32_t start[2 * LANES]; /* what the left side's zero adds to each sum */
    fetching fetching;
} descent;

/* Runs register tiles of `rows`, while they fit. */
INLINE void run_tiles(descent *d, int rows, int vectors)
{
    for (; d->rows_left >= rows; d->rows_left -= rows) {
        tile t = {.weights = d->panel.weights + vectors * LANES};
        EACH_SUM (rows *vectors) {
            t.a[i / vectors] = d->a + i / vectors * d->a_stride;
            t.sums[i / vectors][i % vectors] = iv_load(d->start + i % vectors * LANES);
        }
        take_steps(&t, &d->panel, &d->fetching, rows, vectors);
        EACH_SUM (rows *vectors) {
            iv_store(d->out + i % vectors * LANES, t.sums[i / vectors][i % vectors]);
            d->out += i % vectors == vectors - 1 ? d->out_stride : 0;
        }
        d->a += rows * d->a_stride;
    }
}

INLINE void run_panel(const nns_quad_gemm *p, int64_t vector, uintptr_t pace, int vectors)
{
    descent d = {
        p->panels[vector / 2],           p->a, p->sums + vector * LANES, p->rows, p->a_stride,
        .out_stride = p->vectors * LANES};
    d.fetching =
        (fetching){(uintptr_t)(d.panel.weights + (d.panel.steps + 1) * vectors * LANES), pace};
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        iv_store(d.start + v * LANES, iv_load(d.panel.weights + v * LANES) * -p->zero);
    run_tiles(&d, QUAD_GEMM_ROWS, vectors);
    if (QUAD_GEMM_ROWS > 4)
        run_tiles(&d, 4, vectors);
    run_tiles(&d, 2, vectors);
    run_tiles(&d, 1, vectors);
}

static void quad_gemm(const nns_quad_gemm *p)
{
    const int64_t step_bytes = 2 * sizeof(vec), tiles = nns_max(p->rows / QUAD_GEMM_ROWS, 1);
    const uintptr_t pace = p->fetches ? (uintptr_t)nns_divide_up(step_bytes, tiles) : 0;
    int64_t vector = 0;
    for (; vector + 2 <= p->vectors; vector += 2)
        run_panel(p, vector, pace, 2);
    if (vector < p->vectors)
        run_panel(p, vector, pace, 1);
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
    kernels->integers.quad_gemm = quad_gemm;
}
