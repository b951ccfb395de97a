#include "kernels/pack.h"

#include <string.h>

int64_t nns_panel_count(const nns_kernels *kernels, int64_t columns)
{
    return 1 + nns_divide_up(nns_max(columns - kernels->widest_panel, 0), kernels->panel_columns);
}

int64_t nns_packed_floats(const nns_kernels *kernels, int64_t depth, int64_t columns)
{
    return (depth + 1) * nns_round_up(columns, kernels->lanes);
}

static void pack_columns(const nns_kernels *kernels, const nns_pack_source *source, int64_t first,
                         int64_t count, float *packed)
{
    int64_t depth = source->taps * source->channels;
    int64_t width = nns_round_up(count, kernels->lanes);
    float *out = packed + first * (depth + 1);
    memset(out, 0, (size_t)(width * (count < width ? depth + 1 : 1)) * sizeof *out);
    if (source->bias)
        memcpy(out, source->bias + first, (size_t)count * sizeof *out);
    out += width;

    for (int64_t tap = 0; tap < source->taps; tap++, out += source->channels * width) {
        const float *in =
            source->weights + tap * source->tap_stride + first * source->column_stride;
        if (source->channel_stride == 1) {
            kernels->transpose(
                &(nns_rows){source->channels, count, in, source->column_stride, out, width});
            continue;
        }
        for (int64_t k = 0; k < source->channels; k++, in += source->channel_stride) {
            if (source->column_stride == 1)
                memcpy(out + k * width, in, (size_t)count * sizeof *out);
            else
                for (int64_t column = 0; column < count; column++)
                    out[k * width + column] = in[column * source->column_stride];
        }
    }
}

void nns_pack_panel(const nns_kernels *kernels, const nns_pack_source *source, int64_t panel,
                    float *packed)
{
    int64_t first = panel * kernels->panel_columns, left = source->columns - first;
    pack_columns(kernels, source, first,
                 left > kernels->widest_panel ? kernels->panel_columns : left, packed);
}

void nns_pack_matrix(const nns_kernels *kernels, const nns_pack_source *source, float *packed)
{
    for (int64_t panel = 0; panel < nns_panel_count(kernels, source->columns); panel++)
        nns_pack_panel(kernels, source, panel, packed);
}

void nns_pack_depthwise(const nns_kernels *kernels, const nns_pack_source *source, float *packed)
{
    for (int64_t first = 0; first < source->columns; first += kernels->lanes)
        pack_columns(kernels, source, first, nns_min(kernels->lanes, source->columns - first),
                     packed);
}
