/*
 * The two passes of resizing RGB bytes. In both, all lanes take the same weights: down the image
 * they are the bytes of a row, and across it they are rows, which are transposed on the way in and
 * out.
 */
#include "kernels/resample.h"
#include "kernels/simd/integers.h"

#define VECTOR_BYTES ((int64_t)sizeof(vec))

/* Three transpositions give a whole number of pairs of pixels. */
#define BLOCK_PAIRS (2 * LANES)
#define HELD_PAIRS 256
#define PAIR_BYTES (2 * NNS_RGB)

_Static_assert(sizeof(svec[HELD_PAIRS][NNS_RGB]) <= NNS_SCRATCH_BYTES, "pairs must fit");

typedef struct sums {
    ivec high, low;
} sums;

/* Up to LANES rows, of which some columns are held: a vector for each channel of each pair. */
typedef struct strip {
    const uint8_t *rows[LANES];
    int64_t row_bytes;
    svec *held;
    int64_t first, end; /* the pairs in `held` */
} strip;

INLINE void add_weighted(sums *s, svec pairs, const nns_weight_pair *weights)
{
    s->high = iv_add_pair_products(s->high, pairs, (svec)iv_splat_word(weights->high));
    s->low = iv_add_pair_products(s->low, pairs, (svec)iv_splat_word(weights->low));
}

INLINE ivec rounded(sums s)
{
    uvec sum = ((uvec)s.high << NNS_LOW_WEIGHT_BITS) + (uvec)s.low + (1U << (NNS_WEIGHT_BITS - 1));
    return (ivec)sum >> NNS_WEIGHT_BITS;
}

INLINE ivec clamped(sums s)
{
    return iv_min(iv_max(rounded(s), iv_splat(0)), iv_splat(UINT8_MAX));
}

/* ---- Down ---- */

INLINE const uint8_t *row_at(const nns_pixel_rows *rows, int64_t y)
{
    return rows->data + nns_min(y, rows->height - 1) * rows->stride;
}

INLINE ivec four_vectors_down(const nns_pixel_rows *in, nns_resample_window window, int64_t at)
{
    sums s[4] = {0};
    for (int64_t i = 0, y = 2 * window.first; i < window.count; i++, y += 2) {
        const uint8_t *upper = row_at(in, y) + at, *lower = row_at(in, y + 1) + at;
        NNS_UNROLL
        for (int v = 0; v < 4; v++)
            add_weighted(&s[v], sv_load_byte_pairs(upper + v * LANES, lower + v * LANES),
                         &window.weights[i]);
    }
    const iv_byte_output bytes = iv_byte_output_of(&(nns_integer_output){.high = UINT8_MAX}, false);
    return iv_narrow((ivec[]){rounded(s[0]), rounded(s[1]), rounded(s[2]), rounded(s[3])}, false,
                     &bytes);
}

INLINE ivec some_lanes_down(const nns_pixel_rows *in, nns_resample_window window, int64_t at,
                            int64_t count)
{
    sums s = {0};
    for (int64_t i = 0, y = 2 * window.first; i < window.count; i++, y += 2)
        add_weighted(&s,
                     sv_pairs(iv_load_up_to(row_at(in, y) + at, NNS_UINT8, count),
                              iv_load_up_to(row_at(in, y + 1) + at, NNS_UINT8, count)),
                     &window.weights[i]);
    return clamped(s);
}

static void resample_down(const nns_resample_pass *pass, int64_t row)
{
    const nns_pixel_rows in = pass->in;
    const nns_resample_window window = pass->windows[row];
    const int64_t length = in.width * NNS_RGB;
    uint8_t *out = pass->out.data + row * pass->out.stride;
    for (int64_t at = 0; at < length && length < VECTOR_BYTES; at += LANES)
        iv_store_up_to(out + at, some_lanes_down(&in, window, at, length - at), 1, length - at);
    for (int64_t next = 0; next < length && length >= VECTOR_BYTES; next += VECTOR_BYTES) {
        int64_t at = nns_min(next, length - VECTOR_BYTES); /* the last overlaps the one before */
        iv_store(out + at, four_vectors_down(&in, window, at));
    }
}

/* ---- Across ---- */

/* Byte `index` of the twelve in each lane of three vectors. */
INLINE ivec byte_of(const vec *words, int index)
{
    return (ivec)((uvec)words[index / 4] >> index % 4 * 8) & UINT8_MAX;
}

static void transpose_block(const strip *s, int64_t first_pair, svec *to)
{
    vec words[NNS_RGB * LANES];
    for (int part = 0; part < NNS_RGB; part++) {
        const int64_t at = nns_min(first_pair * PAIR_BYTES + part * VECTOR_BYTES, s->row_bytes);
        vec *square = words + part * LANES;
        if (at + VECTOR_BYTES <= s->row_bytes) {
            NNS_UNROLL
            for (int y = 0; y < LANES; y++)
                square[y] = (vec)iv_load(s->rows[y] + at);
        } else {
            for (int y = 0; y < LANES; y++)
                square[y] = (vec)iv_load_before((const char *)s->rows[y] + at,
                                                (const char *)s->rows[y] + s->row_bytes);
        }
        v_transpose(square);
    }
    for (const vec *three = words; three < words + NNS_COUNT(words); three += NNS_RGB) {
        NNS_UNROLL
        for (int i = 0; i < 2 * NNS_RGB; i++) {
            const int left = i / NNS_RGB * PAIR_BYTES + i % NNS_RGB;
            *to++ = sv_pairs(byte_of(three, left), byte_of(three, left + NNS_RGB));
        }
    }
}

/* At most HELD_PAIRS pairs. Windows move on to the right, so all that fit are taken at once. */
INLINE const svec *hold(strip *s, int64_t first, int64_t count)
{
    if (first < s->first || first + count > s->end) {
        s->first = first;
        s->end = nns_min(first + HELD_PAIRS, nns_divide_up(s->row_bytes, PAIR_BYTES));
        for (int64_t pair = first; pair < s->end; pair += BLOCK_PAIRS)
            transpose_block(s, pair, s->held + (pair - first) * NNS_RGB);
    }
    return s->held + (first - s->first) * NNS_RGB;
}

INLINE void pixel_across(strip *s, nns_resample_window window, ivec *channels)
{
    sums each[NNS_RGB] = {0};
    for (int64_t done = 0; done < window.count; done += HELD_PAIRS) {
        const int64_t count = nns_min(window.count - done, HELD_PAIRS);
        const svec *pairs = hold(s, window.first + done, count);
        for (int64_t i = 0; i < count; i++) {
            NNS_UNROLL
            for (int c = 0; c < NNS_RGB; c++)
                add_weighted(&each[c], pairs[i * NNS_RGB + c], &window.weights[done + i]);
        }
    }
    NNS_UNROLL
    for (int c = 0; c < NNS_RGB; c++)
        channels[c] = clamped(each[c]);
}

/* `bytes` has a vector's worth of columns, of which `count` are written. */
static void store_columns(const ivec *bytes, int64_t count, uint8_t *out, int64_t stride,
                          int64_t rows)
{
    vec words[LANES];
    for (int i = 0; i < LANES; i++) {
        const ivec *four = bytes + 4 * i;
        words[i] = (vec)((uvec)(four[0] | four[1] << 8 | four[2] << 16) | (uvec)four[3] << 24);
    }
    v_transpose(words);
    for (int64_t y = 0; y < rows; y++) {
        if (count >= VECTOR_BYTES)
            iv_store(out + y * stride, (ivec)words[y]);
        else
            copy_few((char *)out + y * stride, (const char *)&words[y], count);
    }
}

static void resample_across(const nns_resample_pass *pass, int64_t first_row, void *scratch)
{
    const nns_pixel_rows out = pass->out;
    strip s = {.row_bytes = pass->in.width * NNS_RGB, .held = scratch};
    for (int y = 0; y < LANES; y++)
        s.rows[y] = row_at(&pass->in, first_row + y);
    ivec bytes[NNS_RGB * VECTOR_BYTES] = {0};
    for (int64_t first = 0; first < out.width; first += VECTOR_BYTES) {
        const int64_t count = nns_min(out.width - first, VECTOR_BYTES);
        for (int64_t x = 0; x < count; x++)
            pixel_across(&s, pass->windows[first + x], bytes + x * NNS_RGB);
        uint8_t *to = out.data + first_row * out.stride + first * NNS_RGB;
        for (int64_t at = 0; at < count * NNS_RGB; at += VECTOR_BYTES)
            store_columns(bytes + at, count * NNS_RGB - at, to + at, out.stride,
                          nns_min(out.height - first_row, LANES));
    }
}

void ISA_SYMBOL(nns_fill_resample)(nns_kernels *kernels)
{
    kernels->resample_across = resample_across;
    kernels->resample_down = resample_down;
}
