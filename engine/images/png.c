/* PNG, with libpng. */
#include "base/integers.h"
#include "images/codec.h"

#include <png.h>
#include <string.h>

#define SIGNATURE_BYTES 8
#define CHUNK_HEAD_BYTES 8 /* its length and its type */
#define CHUNK_FRAME_BYTES 12
#define IHDR_BYTES 13
#define MAX_PIXEL_BYTES 9 /* four samples of 16 bits, and room for their framing */
#define XMP_KEYWORD "XML:com.adobe.xmp"

/* libpng inflates whatever follows the last row, which could grow a thousandfold. */
#define MAX_SURPLUS_BYTES (64 << 10)

typedef struct reader {
    png_structp png;
    png_infop info;
    nns_error *err;
    bool has_failed; /* and `err` says why */
    const nns_decoding *decoding;
    size_t position, end; /* in the file */
    uint8_t *stored;      /* the whole image, where its rows cannot go straight to the canvas */
} reader;

static nns_status fail_as_cut(nns_error *err)
{
    return nns_fail(err, NNS_BAD_INPUT, "the PNG image is cut short");
}

/* By hand, since eXIf may follow the pixels, and libpng gets there only by decoding them. */
static nns_status read_header(nns_image_file file, nns_image_header *header, nns_error *err)
{
    for (size_t at = SIGNATURE_BYTES; at + CHUNK_FRAME_BYTES <= file.size;) {
        size_t length = png_get_uint_32(file.bytes + at);
        const uint8_t *type = file.bytes + at + 4, *data = file.bytes + at + CHUNK_HEAD_BYTES;
        if (at == SIGNATURE_BYTES && (length != IHDR_BYTES || memcmp(type, "IHDR", 4) != 0))
            return nns_fail(err, NNS_BAD_INPUT, "the PNG image does not start with its header");
        if (length > file.size - at - CHUNK_FRAME_BYTES)
            break;
        if (at == SIGNATURE_BYTES)
            header->stored = (nns_image_size){png_get_uint_32(data + 4), png_get_uint_32(data)};
        else if (memcmp(type, "eXIf", 4) == 0)
            nns_orientation_from_exif(&header->orientation, data, length);
        else if (memcmp(type, "iTXt", 4) == 0 && length > sizeof XMP_KEYWORD &&
                 memcmp(data, XMP_KEYWORD, sizeof XMP_KEYWORD) == 0)
            nns_orientation_from_xmp(&header->orientation, data, length);
        else if (memcmp(type, "IEND", 4) == 0)
            return NNS_OK;
        at += length + CHUNK_FRAME_BYTES;
    }
    return fail_as_cut(err);
}

static void fail(png_structp png, const char *cause)
{
    reader *r = png_get_error_ptr(png);
    if (!r->has_failed)
        nns_fail(r->err, NNS_BAD_INPUT, "the PNG image cannot be decoded: %s", cause);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, const char *warning)
{
    (void)png;
    (void)warning;
}

static void *allocate(png_structp png, size_t bytes)
{
    reader *r = png_get_mem_ptr(png);
    void *memory = nns_alloc(r->decoding->budget, bytes, r->err);
    r->has_failed |= !memory;
    return memory;
}

static void release(png_structp png, void *memory)
{
    (void)png;
    nns_free(memory);
}

static void read_bytes(png_structp png, uint8_t *to, size_t count)
{
    reader *r = png_get_io_ptr(png);
    nns_image_file file = r->decoding->file;
    if (count > r->end - r->position)
        png_error(png, r->end < file.size ? "it has more data than pixels" : "it is cut short");
    memcpy(to, file.bytes + r->position, count);
    r->position += count;
}

/* Gives the number of passes. */
static int ask_for_rgb(const reader *r)
{
    /* Texts and colour profiles are not used, and could inflate to any size. */
    png_set_keep_unknown_chunks(r->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(r->png, r->info);
    png_set_expand(r->png);
    png_set_strip_16(r->png);
    png_set_strip_alpha(r->png);
    png_set_gray_to_rgb(r->png);
    int passes = png_set_interlace_handling(r->png);
    png_read_update_info(r->png, r->info);
    return passes;
}

static nns_status read_pixels(reader *r, const nns_canvas *canvas)
{
    int passes = ask_for_rgb(r);
    int64_t height = canvas->stored.height, stride = canvas->stored.width * NNS_RGB;
    if (png_get_rowbytes(r->png, r->info) != (size_t)stride)
        return nns_fail(r->err, NNS_INTERNAL, "libpng does not give this image as RGB");
    if (!nns_canvas_keeps_rows(canvas))
        NNS_NEED(r->stored = nns_alloc(r->decoding->budget, (size_t)(height * stride), r->err),
                 r->err);
    for (int64_t turn = 0; turn < passes * height; turn++) {
        int64_t y = turn % height;
        if (turn % NNS_CANVAS_STRIP_ROWS == 0)
            NNS_TRY(nns_interrupt_check(r->decoding->interrupt, r->err));
        if (turn + 1 == passes * height)
            r->end = (size_t)nns_min((int64_t)r->end, (int64_t)r->position +
                                                          MAX_PIXEL_BYTES * canvas->stored.width +
                                                          MAX_SURPLUS_BYTES);
        png_read_row(r->png, r->stored ? r->stored + y * stride : canvas->origin + y * canvas->down,
                     NULL);
    }
    for (int64_t y = 0; r->stored && y < height; y += NNS_CANVAS_STRIP_ROWS)
        nns_canvas_paint(canvas, y, nns_min(NNS_CANVAS_STRIP_ROWS, height - y),
                         r->stored + y * stride, stride);
    return NNS_OK;
}

/* The reader lives in the caller's frame, where a jump leaves it whole. */
static nns_status read_or_escape(reader *r, const nns_canvas *canvas)
{
    if (setjmp(png_jmpbuf(r->png))) /* NOLINT(cert-err52-cpp): libpng has no other way */
        return nns_failure(r->err->status);
    png_set_read_fn(r->png, r, read_bytes);
    return read_pixels(r, canvas);
}

static nns_status decode(const nns_decoding *decoding, const nns_canvas *canvas, nns_error *err)
{
    reader r = {.err = err, .decoding = decoding, .end = decoding->file.size};
    r.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &r, fail, ignore_warning, &r, allocate,
                                     release);
    r.info = png_create_info_struct(r.png);
    if (!r.info && !r.has_failed)
        nns_fail(err, NNS_INTERNAL, "libpng did not start");
    nns_status status = r.info ? read_or_escape(&r, canvas) : nns_failure(err->status);
    png_destroy_read_struct(&r.png, &r.info, NULL);
    nns_free(r.stored);
    return status;
}

const nns_image_codec nns_png_codec = {read_header, decode};
