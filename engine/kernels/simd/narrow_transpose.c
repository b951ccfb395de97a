/* Transposes elements of one or two bytes, by zipping rows of sixteen bytes. */
#include "kernels/simd/vector.h"

#define LINE 16

typedef uint8_t line __attribute__((vector_size(LINE)));

INLINE void zip(line a, line b, int bytes, line *zipped)
{
    if (bytes == 1) {
        zipped[0] =
            __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        zipped[1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                            30, 15, 31);
    } else {
        zipped[0] =
            __builtin_shufflevector(a, b, 0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23);
        zipped[1] = __builtin_shufflevector(a, b, 8, 9, 24, 25, 10, 11, 26, 27, 12, 13, 28, 29, 14,
                                            15, 30, 31);
    }
}

/* Makes `columns` of the output's rows from `row` on. `ways` is a power of two, and no fewer. */
INLINE void transpose_block(const nns_narrow_rows *p, int64_t row, int64_t column, int64_t columns,
                            int ways, int bytes)
{
    line lines[8], zipped[8];
    NNS_UNROLL
    for (int i = 0; i < ways; i++)
        memcpy(&lines[i], p->in + ((column + nns_min(i, columns - 1)) * p->in_stride + row) * bytes,
               LINE);
    NNS_UNROLL
    for (int done = 1; done < ways; done *= 2) {
        NNS_UNROLL
        for (int i = 0; i < ways / 2; i++)
            zip(lines[i], lines[i + ways / 2], bytes, zipped + 2 * i);
        NNS_UNROLL
        for (int i = 0; i < ways; i++)
            lines[i] = zipped[i];
    }
    char *out = p->out + (row * p->out_stride + column) * bytes;
    if (columns == ways && p->out_stride == ways) {
        memcpy(out, lines, (size_t)ways * LINE);
        return;
    }
    NNS_UNROLL
    for (int64_t i = 0; i < LINE / bytes; i++) {
        char *to = out + i * p->out_stride * bytes;
        const char *from = (const char *)lines + i * ways * bytes;
        /* Two halves, which overlap unless the row is whole. */
        size_t half = (size_t)ways / 2 * (size_t)bytes;
        int64_t second = (columns - ways / 2) * bytes;
        memcpy(to, from, columns == ways ? 2 * half : half);
        if (columns < ways)
            memcpy(to + second, from + second, half);
    }
}

/* The last block of each axis overlaps the one before it. */
INLINE void transpose_blocks(const nns_narrow_rows *problem, int64_t columns, int ways, int bytes)
{
    const nns_narrow_rows p = *problem;
    for (int64_t row = 0; row < p.count; row += LINE / bytes)
        for (int64_t column = 0; column < p.length; column += ways)
            transpose_block(&p, nns_min(row, p.count - LINE / bytes),
                            nns_min(column, p.length - columns), columns, ways, bytes);
}

INLINE void transpose_sized(const nns_narrow_rows *p, int bytes)
{
    if (p->length >= 8)
        transpose_blocks(p, 8, 8, bytes);
    else if (p->length >= 4)
        transpose_blocks(p, 4, 4, bytes);
    else if (p->length == 3)
        transpose_blocks(p, 3, 4, bytes);
    else
        transpose_blocks(p, 2, 2, bytes);
}

static void narrow_transpose(const nns_narrow_rows *p)
{
    if (p->bytes == 1)
        transpose_sized(p, 1);
    else
        transpose_sized(p, 2);
}

void ISA_SYMBOL(nns_fill_narrow_transpose)(nns_kernels *kernels)
{
    kernels->narrow_transpose = narrow_transpose;
}
