/* One row of a resized quantized image. */
#include "kernels/simd/integers.h"

#define ONE (1 << NNS_SHARE_BITS)

/* As nns_blend. The sum of 16-bit cells needs 36 bits, so its lowest ten are summed apart. */
INLINE ivec blend_integers(const ivec *four, int32_t down, int32_t right, bool wide)
{
    svec shares = sv_pairs(iv_splat(ONE - right), iv_splat(right));
    ivec upper = iv_pair_products(sv_pairs(four[0], four[1]), shares);
    ivec rise = iv_pair_products(sv_pairs(four[2], four[3]), shares) - upper;
    if (!wide) {
        ivec sum = upper * ONE + rise * down;
        return (sum + ONE * ONE / 2 + (sum >> 31)) >> 2 * NNS_SHARE_BITS;
    }
    ivec high = upper + (rise >> NNS_SHARE_BITS) * down, low = (rise & (ONE - 1)) * down;
    ivec negative = (high + (low >> NNS_SHARE_BITS)) >> 31;
    return (high + ONE / 2 + ((low + negative) >> NNS_SHARE_BITS)) >> NNS_SHARE_BITS;
}

INLINE ivec blend_floats(const ivec *four, float down, float right)
{
    vec sum = v_of_integers(four[0]) * (1 - down) * (1 - right) +
              v_of_integers(four[2]) * down * (1 - right) +
              v_of_integers(four[1]) * (1 - down) * right + v_of_integers(four[3]) * down * right;
    return __builtin_convertvector(sum + 0.5F, ivec);
}

/* The last vector overlaps the one before it. */
INLINE void blend_pixel(nns_dtype dtype, const nns_integer_resize_row *row, const nns_neighbours *y,
                        const nns_neighbours *x, const char *const *pixels, char *out)
{
    const int64_t bytes = bytes_of(dtype), channels = row->channels;
    for (int64_t c = 0; c < channels && channels < LANES; c++) {
        int32_t four[4];
        NNS_UNROLL
        for (int i = 0; i < 4; i++)
            four[i] = integer_at(pixels[i], dtype, c);
        set_integer(out, bytes, c, nns_blend(&row->how, y, x, four));
    }
    for (int64_t c = 0; c < channels && channels >= LANES; c += LANES) {
        int64_t offset = nns_min(c, channels - LANES) * bytes;
        ivec four[4];
        NNS_UNROLL
        for (int i = 0; i < 4; i++)
            four[i] = iv_load_as(pixels[i] + offset, dtype);
        iv_store_as(out + offset,
                    row->how.method == NNS_RESIZE_IN_FLOATS
                        ? blend_floats(four, y->real_share, x->real_share)
                        : blend_integers(four, y->share, x->share, bytes > 1),
                    bytes);
    }
}

INLINE void resize_of(nns_dtype dtype, nns_integer_resize_row row)
{
    const int64_t bytes = bytes_of(dtype);
    const nns_neighbours y = nns_neighbours_of(&row.how, &row.y, row.at);
    for (int64_t column = 0; column < row.x.output; column++) {
        const nns_neighbours x = nns_neighbours_of(&row.how, &row.x, column);
        const char *pixels[4];
        NNS_UNROLL
        for (int i = 0; i < 4; i++)
            pixels[i] =
                row.in + (y.cells[i / 2] * row.x.input + x.cells[i % 2]) * row.in_stride * bytes;
        char *out = row.out + column * row.out_stride * bytes;
        if (row.how.method == NNS_RESIZE_NEAREST_CELL)
            memcpy(out, pixels[0], (size_t)(row.channels * bytes));
        else
            blend_pixel(dtype, &row, &y, &x, pixels, out);
    }
}

static void resize(const nns_integer_resize_row *row)
{
    FOR_ACTIVATIONS(row->dtype, resize_of, *row);
}

void ISA_SYMBOL(nns_fill_integer_resize)(nns_kernels *kernels)
{
    kernels->integers.resize = resize;
}
