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

/* A short run of bytes moves in such pieces, as whole vectors would cross the cache's lines. */
typedef int32_t piece __attribute__((vector_size(16)));

INLINE bool is_in_pieces(conversion c)
{
    return c.for_quads && c.per_vector < VECTOR_BYTES;
}

INLINE piece first_piece(ivec x)
{
    return __builtin_shufflevector(x, x, 0, 1, 2, 3);
}

INLINE void convert_vector(conversion c, const char *from, char *out)
{
    if (is_in_pieces(c)) {
        piece x;
        memcpy(&x, from, sizeof x);
        x ^= first_piece(c.change);
        memcpy(out, &x, sizeof x);
        return;
    }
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
        const piece some = first_piece(c.padding);
        if (is_in_pieces(c))
            memcpy(out + at, &some, sizeof some);
        else
            iv_store(out + at * c.out_bytes, c.padding);
    }
}

/* Any one window, tap by tap. */
INLINE void gather_taps(conversion c, const nns_gathering *p, const char *image, int64_t top,
                        int64_t left, char *out)
{
    const nns_image_window *w = p->window;
    for (int64_t i = 0, y = top; i < w->y.size; i++, y += w->y.dilation) {
        for (int64_t k = 0, x = left; k < w->x.size; k++, x += w->x.dilation) {
            if (y >= 0 && y < w->y.input && x >= 0 && x < w->x.input)
                convert_run(c, image + (y * w->x.input + x) * w->in_stride * c.in_bytes,
                            p->source.end, w->channels, out);
            else
                pad_run(c, w->channels, out);
            out += w->channels * c.out_bytes;
        }
    }
}

/* Neighbouring windows on dense pixels, each of whose rows is one run. */
typedef struct windows {
    const char *from; /* the first element that is not padding */
    const char *end;  /* of the tensor */
    bool are_inner;   /* they have no padding, and can be read past */
    char *out;
    int64_t count, lines, span;
    int64_t step, line, out_stride; /* in bytes */
    nns_range inner_lines,
        inside; /* the lines, and the part of their spans, that are not padding */
} windows;

INLINE void gather_inside(conversion c, const windows *some, int64_t lines, int64_t vectors)
{
    const windows w = *some;
    for (int64_t i = 0; i < w.count; i++) {
        const char *from = w.from + i * w.step;
        char *out = w.out + i * w.out_stride;
#pragma GCC unroll 3
        for (int64_t k = 0; k < lines; k++) {
#pragma GCC unroll 3
            for (int64_t v = 0; v < vectors; v++)
                convert_vector(c, from + k * w.line + v * c.per_vector * c.in_bytes,
                               out + (k * w.span + v * c.per_vector) * c.out_bytes);
        }
    }
}

INLINE void gather_edge(conversion c, const windows *some)
{
    const windows w = *some;
    const int64_t length = w.inside.end - w.inside.first, span_bytes = w.span * c.out_bytes;
    for (int64_t i = 0; i < w.count; i++) {
        char *out = w.out + i * w.out_stride;
        int64_t from = i * w.step;
        pad_run(c, w.inner_lines.first * w.span + w.inside.first, out);
        out += w.inner_lines.first * span_bytes + w.inside.first * c.out_bytes;
        for (int64_t k = w.inner_lines.first; k < w.inner_lines.end; k++) {
            convert_run(c, w.from + from, w.end, length, out);
            /* Up to the next element that is not padding. */
            pad_run(c,
                    k + 1 < w.inner_lines.end ? w.span - length
                                              : (w.lines - k) * w.span - w.inside.end,
                    out + length * c.out_bytes);
            from += w.line;
            out += span_bytes;
        }
    }
}

/* A stem's rows of taps are so short that the loops would outweigh them. */
INLINE void gather_spans(conversion c, const windows *w)
{
    const int64_t vectors = (w->span + c.per_vector - 1) / c.per_vector;
    if (!w->are_inner)
        gather_edge(c, w);
    else if (w->lines == 3 && vectors == 1)
        gather_inside(c, w, 3, 1);
    else if (vectors == 1)
        gather_inside(c, w, w->lines, 1);
    else if (vectors == 2)
        gather_inside(c, w, w->lines, 2);
    else if (vectors == 3)
        gather_inside(c, w, w->lines, 3);
    else
        gather_inside(c, w, w->lines, vectors);
}

INLINE void gather_matrix(conversion c, const nns_gathering *p)
{
    const nns_integer_source source = p->source;
    const int64_t rows = p->rows.end - p->rows.first, stride = p->stride * c.in_bytes;
    const bool dense = p->stride == p->length && p->out_stride == p->length;
    for (int64_t row = 0; row < (dense ? 1 : rows); row++)
        convert_run(c, source.data + (p->rows.first + row) * stride, source.end,
                    dense ? rows * p->length : p->length,
                    (char *)p->out + row * p->out_stride * c.out_bytes);
}

INLINE conversion widening(nns_dtype dtype, const nns_gathering *p)
{
    ivec zero = (ivec)((svec){0} + (int16_t)p->source.zero);
    return (conversion){zero, iv_splat(0), bytes_of(dtype), 2, VECTOR_BYTES / 2, dtype, false};
}

INLINE conversion flipping(int64_t per_vector, const nns_gathering *p)
{
    ivec flip = iv_splat_byte((p->source.dtype == NNS_INT8) == QUAD_LEFT_IS_SIGNED ? 0 : 128);
    return (conversion){flip, iv_splat_byte(p->source.zero) ^ flip, 1, 1, per_vector, NNS_UINT8,
                        true};
}

/* Makes a function's loops once for each conversion. */
#define CONVERT(p, function, ...)                                                                  \
    ((p)->for_quads                   ? function(flipping(VECTOR_BYTES, p), __VA_ARGS__)           \
     : (p)->source.dtype == NNS_INT8  ? function(widening(NNS_INT8, p), __VA_ARGS__)               \
     : (p)->source.dtype == NNS_UINT8 ? function(widening(NNS_UINT8, p), __VA_ARGS__)              \
                                      : function(widening(NNS_INT16, p), __VA_ARGS__))

APART void convert_taps(const nns_gathering *p, const char *image, int64_t top, int64_t left,
                        char *out)
{
    CONVERT(p, gather_taps, p, image, top, left, out);
}

APART void convert_spans(const nns_gathering *p, const windows *w)
{
    CONVERT(p, gather_spans, w);
}

APART void convert_short_spans(const nns_gathering *p, const windows *w)
{
    gather_spans(flipping(sizeof(piece), p), w);
}

/* What stays the same for all the lines of a gathering. */
typedef struct walk {
    windows windows;
    nns_range inner_xs;
    int64_t pixel, line; /* in bytes */
    int64_t overreach;   /* the most bytes that are read from a span's first pixel on */
    bool has_spans, are_short;
} walk;

/* The windows `xs` of line `y` of the output. */
INLINE void gather_line(const nns_gathering *p, walk *k, const char *image, int64_t y, nns_range xs)
{
    const nns_image_window *w = p->window;
    windows *some = &k->windows;
    const int64_t top = nns_window_origin(&w->y, y);
    const nns_range lines = some->inner_lines = nns_window_taps(&w->y, y);
    const int64_t first_line = (top + lines.first * w->y.dilation) * k->line;
    const int64_t readable = p->source.end - image - k->overreach - first_line -
                             (lines.end - lines.first - 1) * some->line;
    for (int64_t x = xs.first; x < xs.end; x += some->count) {
        const int64_t left = nns_window_origin(&w->x, x), from = nns_max(left, 0) * k->pixel;
        const nns_range taps = {nns_max(-left, 0), nns_min(w->x.input - left, w->x.size)};
        const bool is_inner = x >= k->inner_xs.first && x < k->inner_xs.end;
        some->count = is_inner ? nns_min(k->inner_xs.end, xs.end) - x : 1;
        if (k->has_spans && lines.first < lines.end && taps.first < taps.end) {
            some->are_inner =
                is_inner && lines.end - lines.first == some->lines && from <= readable;
            while (some->are_inner && from + (some->count - 1) * some->step > readable)
                some->count--;
            some->from = image + first_line + from;
            some->inside = (nns_range){taps.first * w->channels, taps.end * w->channels};
            (k->are_short ? convert_short_spans : convert_spans)(p, some);
        } else {
            some->count = 1;
            convert_taps(p, image, top, left, some->out);
        }
        some->out += some->count * some->out_stride;
    }
}

APART void gather_windows(const nns_gathering *p)
{
    const nns_image_window *w = p->window;
    const int64_t bytes = bytes_of(p->source.dtype), span = w->x.size * w->channels;
    walk k;
    k.pixel = w->in_stride * bytes;
    k.line = w->x.input * k.pixel;
    k.has_spans = w->x.size == 1 || (w->x.dilation == 1 && w->in_stride == w->channels);
    k.are_short = p->for_quads && span <= nns_min(3 * sizeof(piece), VECTOR_BYTES - sizeof(piece));
    k.overreach = span * bytes + (k.are_short ? (int64_t)sizeof(piece) : VECTOR_BYTES);
    k.inner_xs =
        nns_range_inside(-w->x.pad_before, w->x.stride, w->x.output, w->x.input - w->x.size + 1);
    k.windows.end = p->source.end;
    k.windows.out = p->out;
    k.windows.lines = w->y.size;
    k.windows.span = span;
    k.windows.step = w->x.stride * k.pixel;
    k.windows.line = w->y.dilation * k.line;
    k.windows.out_stride = p->out_stride * (p->for_quads ? 1 : 2);
    int64_t image = p->rows.first, x = nns_take_digit(&image, w->x.output);
    int64_t y = nns_take_digit(&image, w->y.output);
    for (int64_t left = p->rows.end - p->rows.first; left; x = 0) {
        const nns_range xs = {x, nns_min(x + left, w->x.output)};
        gather_line(p, &k, p->source.data + image * w->y.input * k.line, y, xs);
        left -= xs.end - x;
        image += ++y == w->y.output;
        y = y == w->y.output ? 0 : y;
    }
}

static void gather(const nns_gathering *p)
{
    if (p->window)
        gather_windows(p);
    else
        CONVERT(p, gather_matrix, p);
}

void ISA_SYMBOL(nns_fill_integer_gather)(nns_kernels *kernels)
{
    kernels->integers.gather = gather;
}
