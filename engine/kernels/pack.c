#include "kernels/pack.h"

#include <string.h>

#define STAGED_FLOATS 4096

/* A row-major matrix is packed in bands of this many rows, so that it is read in order. */
#define BAND_ROWS 16

int64_t nns_panel_count(const nns_kernels *kernels, int64_t columns)
{
    return 1 + nns_divide_up(nns_max(columns - kernels->widest_panel, 0), kernels->panel_columns);
}

int64_t nns_packed_floats(const nns_kernels *kernels, int64_t depth, int64_t columns)
{
    return (depth + 1) * nns_round_up(columns, kernels->lanes);
}

/* Some columns of the source, and where their weights go. */
typedef struct strip {
    const float *in;
    int64_t count, width;
    float *out;
} strip;

static strip strip_of(const nns_kernels *kernels, const nns_pack_source *source, int64_t first,
                      int64_t count, float *packed)
{
    int64_t width = nns_round_up(count, kernels->lanes);
    return (strip){source->weights + first * source->column_stride, count, width,
                   packed + first * (source->taps * source->channels + 1) + width};
}

/* Writes the bias and the padding. */
static strip begin_strip(const nns_kernels *kernels, const nns_pack_source *source, int64_t first,
                         int64_t count, float *packed)
{
    strip p = strip_of(kernels, source, first, count, packed);
    int64_t rows = count < p.width ? source->taps * source->channels + 1 : 1;
    memset(p.out - p.width, 0, (size_t)(rows * p.width) * sizeof(float));
    if (source->bias)
        memcpy(p.out - p.width, source->bias + first, (size_t)count * sizeof(float));
    return p;
}

static void copy_floats(float *to, const float *from, int64_t count)
{
    enum {
        STEP = 8
    };
    int64_t i = 0;
    for (; i + STEP <= count; i += STEP)
        memcpy(to + i, from + i, STEP * sizeof *to);
    for (; i < count; i++)
        to[i] = from[i];
}

/* For columns whose taps are innermost: transposed a few channels at a time, then sorted by tap. */
static void pack_windows(const nns_kernels *kernels, const nns_pack_source *source, strip p)
{
    float staged[STAGED_FLOATS];
    int64_t taps = source->taps, most = STAGED_FLOATS / (taps * p.width);
    for (int64_t first = 0; first < source->channels; first += most) {
        int64_t channels = nns_min(most, source->channels - first);
        kernels->transpose(&(nns_rows){channels * taps, p.count, p.in + first * taps,
                                       source->column_stride, staged, p.width});
        for (int64_t tap = 0; tap < taps; tap++)
            for (int64_t k = 0; k < channels; k++)
                copy_floats(p.out + (tap * source->channels + first + k) * p.width,
                            staged + (k * taps + tap) * p.width, p.count);
    }
}

static void pack_channels(const nns_kernels *kernels, const nns_pack_source *source, strip p,
                          int64_t first, int64_t count)
{
    for (int64_t tap = 0; tap < source->taps; tap++) {
        const float *in = p.in + tap * source->tap_stride + first * source->channel_stride;
        float *out = p.out + (tap * source->channels + first) * p.width;
        if (source->channel_stride == 1) {
            kernels->transpose(
                &(nns_rows){count, p.count, in, source->column_stride, out, p.width});
            continue;
        }
        for (int64_t k = 0; k < count; k++, in += source->channel_stride, out += p.width) {
            if (source->column_stride == 1)
                copy_floats(out, in, p.count);
            else
                for (int64_t column = 0; column < p.count; column++)
                    out[column] = in[column * source->column_stride];
        }
    }
}

static void pack_columns(const nns_kernels *kernels, const nns_pack_source *source, int64_t first,
                         int64_t count, float *packed)
{
    strip p = begin_strip(kernels, source, first, count, packed);
    if (source->taps > 1 && source->tap_stride == 1 && source->channel_stride == source->taps &&
        source->taps * p.width <= STAGED_FLOATS)
        pack_windows(kernels, source, p);
    else
        pack_channels(kernels, source, p, 0, source->channels);
}

static int64_t columns_from(const nns_kernels *kernels, const nns_pack_source *source,
                            int64_t first)
{
    int64_t left = source->columns - first;
    return left > kernels->widest_panel ? kernels->panel_columns : left;
}

void nns_pack_panel(const nns_kernels *kernels, const nns_pack_source *source, int64_t panel,
                    float *packed)
{
    int64_t first = panel * kernels->panel_columns;
    pack_columns(kernels, source, first, columns_from(kernels, source, first), packed);
}

static void pack_bands(const nns_kernels *kernels, const nns_pack_source *source, float *packed)
{
    for (int64_t row = 0; row < source->channels; row += BAND_ROWS) {
        for (int64_t first = 0, count; first < source->columns; first += count) {
            count = columns_from(kernels, source, first);
            strip p = (row ? strip_of : begin_strip)(kernels, source, first, count, packed);
            pack_channels(kernels, source, p, row, nns_min(BAND_ROWS, source->channels - row));
        }
    }
}

void nns_pack_matrix(const nns_kernels *kernels, const nns_pack_source *source, float *packed)
{
    if (source->column_stride == 1 && source->channels > BAND_ROWS) {
        pack_bands(kernels, source, packed);
        return;
    }
    for (int64_t panel = 0; panel < nns_panel_count(kernels, source->columns); panel++)
        nns_pack_panel(kernels, source, panel, packed);
}

void nns_pack_depthwise(const nns_kernels *kernels, const nns_pack_source *source, float *packed)
{
    for (int64_t first = 0; first < source->columns; first += kernels->lanes)
        pack_columns(kernels, source, first, nns_min(kernels->lanes, source->columns - first),
                     packed);
}
