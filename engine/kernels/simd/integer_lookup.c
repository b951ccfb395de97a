/* Each element of a quantized tensor picks an entry of a table. */
#include "kernels/simd/integers.h"

#define RUN 8

INLINE void look_up_row(nns_dtype dtype, int64_t bytes, const char *table, const char *in,
                        int64_t in_stride, char *restrict out, int64_t columns)
{
    int64_t at = 0;
    if (bytes == 1 && dtype != NNS_INT16 && in_stride)
        at = look_up_byte_vectors(table, dtype == NNS_INT8, in, out, columns);
    table += (dtype == NNS_UINT8 ? 0 : dtype == NNS_INT8 ? -INT8_MIN : -INT16_MIN) * bytes;
    for (; in_stride && at + RUN <= columns; at += RUN) {
        NNS_UNROLL
        for (int64_t i = 0; i < RUN; i++)
            memcpy(out + (at + i) * bytes, table + integer_at(in, dtype, at + i) * bytes,
                   (size_t)bytes);
    }
    for (; at < columns; at++)
        memcpy(out + at * bytes, table + integer_at(in, dtype, at * in_stride) * bytes,
               (size_t)bytes);
}

INLINE void look_up_of(nns_dtype dtype, const char *table, const nns_typed_plane *planes,
                       int64_t rows, int64_t columns)
{
    const int64_t bytes = (int64_t)nns_dtype_size(planes[0].dtype), step = planes[1].column_stride;
    for (int64_t row = 0; row < rows; row++) {
        const char *in = planes[1].data + row * planes[1].row_stride * bytes_of(dtype);
        char *out = planes[0].data + row * planes[0].row_stride * bytes;
        if (bytes == 1)
            look_up_row(dtype, 1, table, in, step, out, columns);
        else if (bytes == 2)
            look_up_row(dtype, 2, table, in, step, out, columns);
        else
            look_up_row(dtype, 4, table, in, step, out, columns);
    }
}

static void look_up(const void *table, const nns_typed_plane *planes, int64_t rows, int64_t columns)
{
    FOR_ACTIVATIONS(planes[1].dtype, look_up_of, table, planes, rows, columns);
}

void ISA_SYMBOL(nns_fill_integer_lookup)(nns_kernels *kernels)
{
    kernels->integers.look_up = look_up;
}
