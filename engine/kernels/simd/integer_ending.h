/* Makes the common kinds of result from integer sums that are in registers. */
#ifndef NNS_KERNELS_SIMD_INTEGER_ENDING_H
#define NNS_KERNELS_SIMD_INTEGER_ENDING_H

#include "kernels/simd/integers.h"

/* Of one vector of columns. */
typedef struct column_scales {
    ivec bias, factor, shift;
} column_scales;

INLINE int64_t vectors_of(const nns_rescale *result)
{
    return (int64_t)((uint64_t)(result->columns + LANES - 1) / LANES);
}

INLINE column_scales scales_at(const nns_rescale *result, int64_t vector, nns_ending kind)
{
    const int32_t *scales = result->scales + vector * LANES * NNS_SCALE_VECTORS;
    return (column_scales){iv_load(scales), iv_load(scales + LANES),
                           kind < NNS_END_TWICE
                               ? iv_splat(0)
                               : iv_load(scales + 3 * LANES) - (kind == NNS_END_CLIPPED ? 2 : 1)};
}

/* For a sum with its bias. TWICE leaves a last bit, which is rounded off once results are narrow.
 */
INLINE ivec scale_for_bytes(ivec sum, const column_scales *scales, nns_ending kind)
{
    if (kind == NNS_END_ROUNDED)
        return iv_round_below(v_of_integers(sum) * (vec)scales->factor);
    /* Where negative results are clamped, their halves may round either way. */
    ivec x = iv_high_product(sum, scales->factor, kind == NNS_END_CLIPPED);
    return (kind == NNS_END_TWICE ? x + (x >> 31) : x) >> scales->shift;
}

/* For one or two vectors of columns. */
typedef struct ending {
    column_scales scales[2];
    iv_byte_output output;
    int64_t stride; /* of rows, in bytes */
    int64_t count;  /* of columns */
} ending;

INLINE void prepare_ending(ending *e, const nns_rescale *result, int64_t vector, int vectors,
                           nns_ending kind)
{
    NNS_UNROLL
    for (int v = 0; v < vectors; v++)
        e->scales[v] = scales_at(result, vector + v, kind);
    if (kind != NNS_END_IN_FP32)
        e->output = iv_byte_output_of(&result->output, kind != NNS_END_ROUNDED);
    e->stride = result->out_stride * (kind == NNS_END_IN_FP32 ? 4 : 1);
    e->count = nns_min(result->columns - vector * LANES, vectors * LANES);
}

/* Four vectors of sums with their biases, row by row, of which the first `rows` are stored. */
INLINE void end_four(const ending *e, const ivec *sums, int64_t rows, int vectors, nns_ending kind,
                     char *out)
{
    const int64_t stride = e->stride, count = e->count, width = vectors * LANES;
    ivec four[4];
    NNS_UNROLL
    for (int i = 0; i < 4; i++) {
        const int r = i / vectors, v = i % vectors;
        if (kind != NNS_END_IN_FP32)
            four[i] = scale_for_bytes(sums[i], &e->scales[v], kind);
        else if (r < rows)
            v_store_up_to((float *)(out + r * stride) + v * LANES,
                          v_of_integers(sums[i]) * (vec)e->scales[v].factor,
                          v + 1 < vectors ? LANES : count - v * LANES);
    }
    if (kind == NNS_END_IN_FP32)
        return;
    const ivec bytes = iv_narrow(four, kind != NNS_END_ROUNDED, &e->output);
    if (count < width) {
        NNS_UNROLL
        for (int r = 0; r < 4; r++)
            if (r < 4 / vectors && r < rows)
                iv_store_piece_part(out + r * stride, bytes, vectors, r, count);
    } else if (stride == width && rows * vectors >= 4) {
        iv_store(out, bytes);
    } else {
        NNS_UNROLL
        for (int r = 0; r < 4; r++)
            if (r < 4 / vectors && r < rows)
                iv_store_piece(out + r * stride, bytes, vectors, r);
    }
}

/* Makes a function's loops once for each ending. */
#define FOR_ENDINGS(kind, function, ...)                                                           \
    ((kind) == NNS_END_CLIPPED   ? function(NNS_END_CLIPPED, __VA_ARGS__)                          \
     : (kind) == NNS_END_ROUNDED ? function(NNS_END_ROUNDED, __VA_ARGS__)                          \
     : (kind) == NNS_END_TWICE   ? function(NNS_END_TWICE, __VA_ARGS__)                            \
                                 : function(NNS_END_IN_FP32, __VA_ARGS__))

#endif
