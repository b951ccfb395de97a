#include "ops/integer_pack.h"

#include "ops/integer_product_rules.h"
#include "ops/rules.h"

#include <stdlib.h>
#include <string.h>

#define MOST_LANES 16
#define RUN 64

static int64_t stride_of(const nns_tensor *each)
{
    return nns_shape_count(&each->shape) > 1;
}

bool nns_integer_weights_fit(nns_dtype dtype, const nns_tensor *zeros, bool *shorts)
{
    const int64_t middle = dtype == NNS_INT8 ? 0 : 128, total = nns_shape_count(&zeros->shape);
    bool fit = dtype == NNS_INT8 || dtype == NNS_UINT8;
    *shorts = false;
    for (int64_t first = 0; first < total && fit; first += NNS_CHUNK) {
        int64_t count = nns_min(NNS_CHUNK, total - first), read[NNS_CHUNK];
        nns_tensor_read_integers(zeros, first, 1, count, read);
        for (int64_t i = 0; i < count; i++) {
            fit &= read[i] >= middle - 128 && read[i] < middle + 128;
            *shorts |= read[i] != middle;
        }
    }
    return fit;
}

/* Some neighbouring columns. Flipping the top bit makes a signed byte an unsigned one. */
typedef struct columns {
    const uint8_t *bytes;
    int64_t count, stride;
    int flip;
    int64_t zeros[2 * MOST_LANES];
} columns;

static columns columns_at(const nns_integer_weights *w, int64_t first, int64_t first_zero,
                          int64_t column, int64_t most)
{
    columns c = {(const uint8_t *)w->tensor.data + first + column * w->column_stride,
                 nns_min(most, w->columns - column), w->column_stride,
                 .flip = w->tensor.dtype == NNS_INT8 ? 128 : 0};
    int64_t stride = stride_of(&w->zeros);
    nns_tensor_read_integers(&w->zeros, (first_zero + column) * stride, stride, c.count, c.zeros);
    for (int64_t i = 0; i < c.count; i++)
        c.zeros[i] += c.flip;
    return c;
}

bool nns_integer_weights_sum_within(const nns_integer_weights *w, int64_t most)
{
    const int64_t depth = w->taps * w->channels;
    bool within = true;
    for (int64_t column = 0; column < w->columns && within && depth * UINT8_MAX > most; column++) {
        const columns c = columns_at(w, 0, 0, column, 1);
        const uint8_t flip = (uint8_t)c.flip, zero = (uint8_t)c.zeros[0];
        int64_t sizes = 0, total = 0;
        /* In runs of a fixed length, which compilers sum with one instruction. */
        for (int64_t at = 0; at < depth; at += RUN) {
            uint8_t run[RUN];
            memset(run, zero ^ flip, RUN);
            if (at + RUN <= depth)
                memcpy(run, c.bytes + at, RUN);
            else
                memcpy(run, c.bytes + at, (size_t)(depth - at));
            int run_sizes = 0, run_total = 0;
            for (int i = 0; i < RUN; i++) {
                run_sizes += abs((uint8_t)(run[i] ^ flip) - zero);
                run_total += (uint8_t)(run[i] ^ flip);
            }
            sizes += run_sizes;
            total += run_total - RUN * zero;
        }
        within = (sizes + llabs(total)) / 2 <= most;
    }
    return within;
}

/* Writes one row of the columns, less their zeros, to every other element from `at` on. */
static void put_row(const columns *c, int64_t offset, bool shorts, void *packed, int64_t at)
{
    const uint8_t *from = c->bytes + offset;
    const int64_t count = c->count, stride = c->stride;
    const int flip = c->flip;
    for (int64_t i = 0; i < count && shorts; i++)
        ((int16_t *)packed)[at + 2 * i] = (int16_t)((from[i * stride] ^ flip) - c->zeros[i]);
    for (int64_t i = 0; i < count && !shorts; i++)
        ((uint8_t *)packed)[at + 2 * i] = (uint8_t)(from[i * stride] ^ flip ^ 128);
}

/* Two rows of bytes at once, which lie `apart`. */
static void put_byte_pairs(const columns *c, int64_t offset, int64_t apart, uint16_t *pairs)
{
    const uint8_t *from = c->bytes + offset;
    const int64_t count = c->count, stride = c->stride;
    const int flip = c->flip ? 0 : 0x8080;
    for (int64_t i = 0; i < count; i++)
        pairs[i] = (uint16_t)((from[i * stride] | from[i * stride + apart] << 8) ^ flip);
}

void nns_pack_integer_matrix(const nns_kernels *kernels, const nns_integer_weights *w,
                             int64_t first, int64_t first_zero, void *packed)
{
    const int64_t depth = w->taps * w->channels, panel = 2 * (int64_t)kernels->lanes;
    memset(packed, 0, 4 * (size_t)nns_integer_weight_words(kernels, depth, w->columns, w->shorts));
    for (int64_t column = 0; column < w->columns; column += panel) {
        columns c = columns_at(w, first, first_zero, column, panel);
        int64_t start = column * nns_round_up(depth, 2), row = 0;
        int64_t width = nns_round_up(c.count, kernels->lanes);
        for (int64_t tap = 0; tap < w->taps; tap++) {
            for (int64_t channel = 0, taken; channel < w->channels;
                 channel += taken, row += taken) {
                int64_t offset = tap * w->tap_stride + channel * w->channel_stride;
                int64_t at = start + (row & -2) * width + (row & 1);
                taken = w->shorts || row & 1 || channel + 1 == w->channels ? 1 : 2;
                if (taken == 2)
                    put_byte_pairs(&c, offset, w->channel_stride, (uint16_t *)packed + at / 2);
                else
                    put_row(&c, offset, w->shorts, packed, at);
            }
        }
    }
}

void nns_pack_integer_split(const nns_kernels *kernels, const nns_integer_weights *w, int64_t first,
                            void *packed)
{
    nns_integer_weights bytes = *w;
    bytes.channel_stride *= 2;
    bytes.column_stride *= 2;
    bytes.tensor.dtype = NNS_INT8;
    nns_pack_integer_matrix(kernels, &bytes, 2 * first + 1, 0, packed);
    bytes.tensor.dtype = NNS_UINT8;
    int64_t words = nns_integer_weight_words(kernels, w->channels, w->columns, true);
    nns_pack_integer_matrix(kernels, &bytes, 2 * first, 0, (int32_t *)packed + words);
}

void nns_pack_integer_depthwise(const nns_kernels *kernels, const nns_integer_weights *w,
                                const nns_window_axis *x, int16_t *packed)
{
    const int64_t lanes = kernels->lanes, shared = nns_taps_in_pair(x);
    const int64_t row_pairs = nns_divide_up(x->size, shared), pairs = w->taps / x->size * row_pairs;
    memset(packed, 0, (size_t)(nns_round_up(w->columns, lanes) * 2 * pairs) * sizeof *packed);
    for (int64_t column = 0; column < w->columns; column += lanes) {
        columns c = columns_at(w, 0, 0, column, lanes);
        for (int64_t tap = 0; tap < w->taps; tap++) {
            int64_t pair = tap / x->size * row_pairs + tap % x->size / shared;
            put_row(&c, tap, true, packed,
                    2 * (column * pairs + pair * lanes) + tap % x->size % shared);
        }
    }
}

/* ---- Scales ---- */

/* One lane of each of the NNS_SCALE_VECTORS vectors. */
typedef struct scale {
    int32_t first;
    union {
        int32_t fraction;
        float factor;
    } second;
    int32_t shifts[2];
    double term;
} scale;

/*
 * Doubles hold (sum + bias) fraction exactly only below 2^53, so the whole part of a large bias's
 * share is kept apart. If that does not fit either, the result is far beyond 16 bits.
 */
static scale short_scale(int64_t bias, nns_multiplier m)
{
    int64_t fraction = nns_short_fraction(m), shift = 15 - m.exponent, term = bias * fraction;
    scale made = {.second.factor = ldexpf((float)fraction, (int)-shift)};
    if (shift > 0) {
        term += (int64_t)1 << (shift - 1);
        int64_t whole = term >> shift;
        made.first = whole >= INT32_MIN && whole <= INT32_MAX ? (int32_t)whole : 0;
        term -= made.first * ((int64_t)1 << shift);
    }
    made.term = ldexp((double)term, (int)-shift);
    return made;
}

static scale scale_of(nns_rescaling rule, int64_t bias, double multiplier)
{
    bias = nns_clamp(bias, -NNS_MAX_BIAS, NNS_MAX_BIAS);
    if (rule <= NNS_RESCALE_FLOAT)
        return (scale){(int32_t)bias, {.factor = (float)multiplier}, .term = (double)bias};
    nns_multiplier m = nns_multiplier_of(multiplier);
    if (rule == NNS_RESCALE_SHORT)
        return short_scale(bias, m);
    /* Zero may have any exponent, and the quickest loops take only small ones. */
    m.exponent = m.fraction ? m.exponent : -31;
    return (scale){(int32_t)bias,
                   {m.fraction},
                   .shifts = {(int32_t)nns_max(m.exponent, 0), (int32_t)nns_max(-m.exponent, 0)}};
}

int64_t nns_integer_scale_words(const nns_kernels *kernels, const nns_integer_scales *scales)
{
    return scales->groups * nns_round_up(scales->columns, kernels->lanes) * NNS_SCALE_VECTORS;
}

static void pack_vector(const nns_integer_scales *s, int64_t first, int64_t count, int64_t lanes,
                        int32_t *packed)
{
    int64_t biases[MOST_LANES], bias_stride = stride_of(&s->biases);
    int64_t stride = stride_of(&s->multipliers);
    double multipliers[MOST_LANES];
    bool multiplies = s->rule != NNS_RESCALE_NONE && s->multipliers.dtype != NNS_DTYPE_UNKNOWN;
    nns_tensor_read_integers(&s->biases, first * bias_stride, bias_stride, count, biases);
    nns_tensor_read_reals(&s->multipliers, first * stride, stride, count, multipliers);
    for (int64_t i = 0; i < lanes; i++) {
        scale made = i < count ? scale_of(s->rule, biases[i], multiplies ? multipliers[i] : 1)
                               : scale_of(s->rule, 0, 0);
        packed[i] = made.first;
        packed[lanes + i] = made.second.fraction;
        if (s->rule == NNS_RESCALE_TWICE) {
            packed[2 * lanes + i] = made.shifts[0];
            packed[3 * lanes + i] = made.shifts[1];
        } else {
            memcpy(packed + 2 * (lanes + i), &made.term, sizeof made.term);
        }
    }
}

void nns_pack_integer_scales(const nns_kernels *kernels, const nns_integer_scales *scales,
                             int32_t *packed)
{
    const int64_t lanes = kernels->lanes;
    for (int64_t group = 0; group < scales->groups; group++)
        for (int64_t at = 0; at < scales->columns; at += lanes, packed += NNS_SCALE_VECTORS * lanes)
            pack_vector(scales, group * scales->columns + at, nns_min(lanes, scales->columns - at),
                        lanes, packed);
}
