/* Lays out the left side of an integer product, as rows of what each output cell reads. */
#include "kernels/simd/integers.h"

#define VECTOR_BYTES ((int64_t)sizeof(vec))

/* All but the vectors are constants where a loop is made. */
typedef struct conversion {
    ivec change; /* the bits to flip, or the zero to subtract */
    ivec padding;
    int64_t in_bytes, out_bytes, per_vector;
    nns_dtype dtype;
    bool for_quads;
} conversion;

INLINE void convert_vector(conversion c, const char *from, char *out)
{
    iv_store(out, c.for_quads ? iv_load(from) ^ c.change
                              : (ivec)(sv_load_as(from, c.dtype) - (svec)c.change));
}

/* These two write whole vectors, so what lies after `out` must be written later. */
INLINE void convert_run(conversion c, const char *from, const char *end, int64_t count, char *out)
{
    int64_t readable = nns_min(count + c.per_vector - 1, (end - from) >> (c.in_bytes - 1)), at = 0;
    for (; at + c.per_vector <= readable; at += c.per_vector)
        convert_vector(c, from + at * c.in_bytes, out + at * c.out_bytes);
    if (at < count) {
        char last[sizeof(vec)] = {0};
        copy_few(last, from + at * c.in_bytes, (count - at) * c.in_bytes);
        convert_vector(c, last, out + at * c.out_bytes);
    }
}

INLINE void pad_run(conversion c, int64_t count, char *out)
{
    for (int64_t at = 0; at < count; at += c.per_vector) {
        V_KEEP_IN_REGISTER(c.padding); /* or the loop becomes a call to memset */
        iv_store(out + at * c.out_bytes, c.padding);
    }
}

/* One row of taps. `line` is NULL in the padding. */
INLINE void gather_taps(conversion c, const nns_image_window *w, const char *line, const char *end,
                        int64_t left, char *out)
{
    for (int64_t k = 0; k < w->x.size; k++, left += w->x.dilation) {
        if (line && left >= 0 && left < w->x.input)
            convert_run(c, line + left * w->in_stride * c.in_bytes, end, w->channels, out);
        else
            pad_run(c, w->channels, out);
        out += w->channels * c.out_bytes;
    }
}

/* The same, where the taps' pixels make one run. */
INLINE void gather_span(conversion c, const nns_image_window *w, const char *line, const char *end,
                        int64_t left, char *out)
{
    const int64_t first = line ? nns_clamp(-left, 0, w->x.size) : w->x.size;
    const int64_t last = nns_clamp(w->x.input - left, first, w->x.size);
    pad_run(c, first * w->channels, out);
    if (first < last)
        convert_run(c, line + (left + first) * w->in_stride * c.in_bytes, end,
                    (last - first) * w->channels, out + first * w->channels * c.out_bytes);
    pad_run(c, (w->x.size - last) * w->channels, out + last * w->channels * c.out_bytes);
}

/* Neighbouring windows on dense pixels, each of whose rows is one run that can be read past. */
typedef struct inner_windows {
    const char *from;
    int64_t count, step, line, out_stride; /* the last three in bytes */
} inner_windows;

INLINE void gather_inside(conversion c, inner_windows w, int64_t lines, int64_t span,
                          int64_t vectors, char *out)
{
    for (int64_t i = 0; i < w.count; i++, out += w.out_stride) {
        for (int64_t k = 0; k < lines; k++)
            for (int64_t at = 0; at < vectors * c.per_vector; at += c.per_vector)
                convert_vector(c, w.from + i * w.step + k * w.line + at * c.in_bytes,
                               out + (k * span + at) * c.out_bytes);
    }
}

/* A stem's rows of taps are so short that the loops would outweigh them. */
INLINE void gather_inner(conversion c, inner_windows w, int64_t lines, int64_t span, char *out)
{
    if (span > c.per_vector) {
        gather_inside(c, w, lines, span, nns_divide_up(span, c.per_vector), out);
    } else if (lines != 3) {
        gather_inside(c, w, lines, span, 1, out);
    } else {
        for (int64_t i = 0; i < w.count; i++, out += w.out_stride) {
            NNS_UNROLL
            for (int k = 0; k < 3; k++)
                convert_vector(c, w.from + i * w.step + k * w.line, out + k * span * c.out_bytes);
        }
    }
}

INLINE void gather_windows(const nns_gathering *p, conversion c)
{
    const nns_image_window w = *p->window;
    const nns_integer_source source = p->source;
    const int64_t pixel = w.in_stride * c.in_bytes, line = w.x.input * pixel;
    const int64_t span = w.x.size * w.channels, out_stride = p->out_stride * c.out_bytes;
    const bool spans = w.x.size == 1 || (w.x.dilation == 1 && w.in_stride == w.channels);
    const int64_t read_bytes =
        (nns_window_reach(&w.y) - 1) * line + (span + c.per_vector) * c.in_bytes;
    const nns_range inner_xs =
        nns_range_inside(-w.x.pad_before, w.x.stride, w.x.output, w.x.input - w.x.size + 1);
    char *out = p->out;
    for (int64_t row = p->rows.first; row < p->rows.end;) {
        int64_t x = row % w.x.output, end = nns_min(w.x.output, x + p->rows.end - row);
        int64_t top = nns_window_origin(&w.y, row / w.x.output % w.y.output);
        const char *image = source.data + row / w.x.output / w.y.output * w.y.input * line;
        bool inside = spans && top >= 0 && top + nns_window_reach(&w.y) <= w.y.input;
        int64_t inner_end = inside ? nns_min(inner_xs.end, end) : 0;
        while (inner_end > x && top * line + nns_window_origin(&w.x, inner_end - 1) * pixel >
                                    source.end - image - read_bytes)
            inner_end--;
        row += end - x;
        for (int64_t count; x < end; x += count, out += count * out_stride) {
            const int64_t left = nns_window_origin(&w.x, x);
            const bool is_inner = x >= inner_xs.first && x < inner_end;
            count = is_inner ? inner_end - x : 1;
            if (is_inner)
                gather_inner(c,
                             (inner_windows){image + top * line + left * pixel, count,
                                             w.x.stride * pixel, line * w.y.dilation, out_stride},
                             w.y.size, span, out);
            for (int64_t k = 0, y = top; !is_inner && k < w.y.size; k++, y += w.y.dilation) {
                const char *taps = y >= 0 && y < w.y.input ? image + y * line : NULL;
                if (spans)
                    gather_span(c, &w, taps, source.end, left, out + k * span * c.out_bytes);
                else
                    gather_taps(c, &w, taps, source.end, left, out + k * span * c.out_bytes);
            }
        }
    }
}

INLINE void gather_by(const nns_gathering *p, conversion c)
{
    if (p->window) {
        gather_windows(p, c);
        return;
    }
    const nns_integer_source source = p->source;
    const int64_t rows = p->rows.end - p->rows.first, stride = p->stride * c.in_bytes;
    const bool dense = p->stride == p->length && p->out_stride == p->length;
    for (int64_t row = 0; row < (dense ? 1 : rows); row++)
        convert_run(c, source.data + (p->rows.first + row) * stride, source.end,
                    dense ? rows * p->length : p->length,
                    (char *)p->out + row * p->out_stride * c.out_bytes);
}

INLINE void widen(nns_dtype dtype, const nns_gathering *p)
{
    ivec zero = (ivec)((svec){0} + (int16_t)p->source.zero);
    gather_by(p,
              (conversion){zero, iv_splat(0), bytes_of(dtype), 2, VECTOR_BYTES / 2, dtype, false});
}

static void gather(const nns_gathering *p)
{
    if (!p->for_quads) {
        FOR_ACTIVATIONS(p->source.dtype, widen, p);
        return;
    }
    ivec flip = iv_splat_byte((p->source.dtype == NNS_INT8) == QUAD_LEFT_IS_SIGNED ? 0 : 128);
    ivec padding = iv_splat_byte(p->source.zero) ^ flip;
    gather_by(p, (conversion){flip, padding, 1, 1, VECTOR_BYTES, NNS_UINT8, true});
}

void ISA_SYMBOL(nns_fill_integer_gather)(nns_kernels *kernels)
{
    kernels->integers.gather = gather;
}
