/* JPEG, with libjpeg-turbo. */
#include "base/integers.h"
#include "images/codec.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

/* Its codes depend on the settings that jpeglib.h reads. */
#include <jerror.h>

/* Encoders write about ten. Each is a pass over the whole image, however few bytes it has. */
#define MAX_SCANS 100

/* libjpeg takes no allocator, so the most that it may take is charged ahead. */
#define TABLE_BYTES (128 << 10)
#define BUFFERED_ROWS 48

#define CMYK 4

typedef struct reader {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    nns_error *err;
    nns_image_header *header;
    const nns_decoding *decoding; /* NULL to read only the header */
    const nns_canvas *canvas;
    size_t charged;
} reader;

static _Noreturn void fail(j_common_ptr jpeg)
{
    reader *r = jpeg->client_data;
    char cause[JMSG_LENGTH_MAX];
    r->errors.format_message(jpeg, cause);
    if (r->errors.msg_code == JERR_OUT_OF_MEMORY)
        nns_fail(r->err, NNS_NO_MEMORY, "the system refused memory for decoding the JPEG image");
    else if (r->errors.msg_code == JWRN_JPEG_EOF)
        nns_fail(r->err, NNS_BAD_INPUT, "the JPEG image is cut short");
    else
        nns_fail(r->err, NNS_BAD_INPUT, "the JPEG image cannot be decoded: %s", cause);
    longjmp(r->escape, 1);
}

/* After these warnings libjpeg would make up pixels. Any other is harmless. */
static void heed_warning(j_common_ptr jpeg, int level)
{
    (void)level;
    int code = jpeg->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_ARITH_BAD_CODE || code == JWRN_MUST_RESYNC)
        fail(jpeg);
}

static void watch_progress(j_common_ptr jpeg)
{
    reader *r = jpeg->client_data;
    if (r->jpeg.input_scan_number > MAX_SCANS)
        nns_fail(r->err, NNS_BAD_INPUT, "the JPEG image has more than the limit of %d scans",
                 MAX_SCANS);
    else if (nns_interrupt_check(r->decoding->interrupt, r->err) == NNS_OK)
        return;
    longjmp(r->escape, 1);
}

/* In place: libjpeg's own saving of segments would copy any number of them. */
static boolean read_metadata(j_decompress_ptr jpeg)
{
    reader *r = jpeg->client_data;
    const uint8_t *segment = jpeg->src->next_input_byte;
    size_t left = jpeg->src->bytes_in_buffer;
    size_t length = left < 2 ? SIZE_MAX : (size_t)nns_max(segment[0] << 8 | segment[1], 2);
    if (length > left)
        ERREXIT(jpeg, JWRN_JPEG_EOF);
    else if (length > 2 && segment[2] == 'E')
        nns_orientation_from_exif(&r->header->orientation, segment + 2, length - 2);
    else
        nns_orientation_from_xmp(&r->header->orientation, segment + 2, length - 2);
    jpeg->src->skip_input_data(jpeg, (long)length);
    return TRUE;
}

/* An image of several scans is held whole, as coefficients. */
static size_t working_bytes(j_decompress_ptr jpeg)
{
    size_t width = jpeg->image_width + MAX_SAMP_FACTOR * DCTSIZE;
    size_t bytes = TABLE_BYTES + (BUFFERED_ROWS + NNS_CANVAS_STRIP_ROWS) * width * CMYK;
    for (int i = 0; i < jpeg->num_components && jpeg_has_multiple_scans(jpeg); i++) {
        const jpeg_component_info *part = &jpeg->comp_info[i];
        bytes += (size_t)(part->height_in_blocks + part->v_samp_factor) *
                 ((part->width_in_blocks + part->h_samp_factor) * sizeof(JBLOCK) + sizeof(void *));
    }
    return bytes;
}

/* In place. As Adobe's programs write them, inks are inverted: 255 is none. */
static void inks_to_rgb(uint8_t *row, int64_t width)
{
    for (int64_t x = 0; x < width; x++) {
        unsigned black = row[x * CMYK + NNS_RGB];
        for (int c = 0; c < NNS_RGB; c++)
            row[x * NNS_RGB + c] = (uint8_t)((row[x * CMYK + c] * black + 127) / 255);
    }
}

static void read_rows(j_decompress_ptr jpeg, const nns_canvas *canvas)
{
    bool has_inks = jpeg->out_color_space == JCS_CMYK;
    int64_t stride = canvas->stored.width * jpeg->output_components;
    uint8_t *strip = NULL;
    if (has_inks || !nns_canvas_keeps_rows(canvas))
        strip = jpeg->mem->alloc_large((j_common_ptr)jpeg, JPOOL_IMAGE,
                                       (size_t)stride * NNS_CANVAS_STRIP_ROWS);
    for (int64_t first = 0; first < canvas->stored.height; first += NNS_CANVAS_STRIP_ROWS) {
        int64_t count = nns_min(NNS_CANVAS_STRIP_ROWS, canvas->stored.height - first);
        JSAMPROW rows[NNS_CANVAS_STRIP_ROWS];
        for (int64_t y = 0; y < count; y++)
            rows[y] = strip ? strip + y * stride : canvas->origin + (first + y) * canvas->down;
        for (int64_t done = 0; done < count;)
            done += jpeg_read_scanlines(jpeg, rows + done, (JDIMENSION)(count - done));
        for (int64_t y = 0; y < count && has_inks; y++)
            inks_to_rgb(rows[y], canvas->stored.width);
        if (strip)
            nns_canvas_paint(canvas, first, count, strip, stride);
    }
}

static nns_status read_pixels(reader *r)
{
    size_t bytes = working_bytes(&r->jpeg);
    NNS_TRY(nns_budget_charge(r->decoding->budget, bytes, r->err));
    r->charged = bytes;
    r->progress.progress_monitor = watch_progress;
    r->jpeg.progress = &r->progress;
    r->jpeg.out_color_space = r->jpeg.num_components == CMYK ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(&r->jpeg);
    read_rows(&r->jpeg, r->canvas);
    return NNS_OK;
}

/* The reader lives in the caller's frame, where a jump leaves it whole. */
static nns_status read_or_escape(reader *r, nns_image_file file)
{
    if (setjmp(r->escape)) /* NOLINT(cert-err52-cpp): libjpeg has no other way */
        return nns_failure(r->err->status);
    jpeg_create_decompress(&r->jpeg);
    jpeg_mem_src(&r->jpeg, file.bytes, file.size);
    jpeg_set_marker_processor(&r->jpeg, JPEG_APP0 + 1, read_metadata);
    jpeg_read_header(&r->jpeg, TRUE);
    r->header->stored = (nns_image_size){r->jpeg.image_height, r->jpeg.image_width};
    return r->decoding ? read_pixels(r) : NNS_OK;
}

static nns_status read_file(reader *r, nns_image_file file)
{
    r->jpeg.client_data = r;
    r->jpeg.err = jpeg_std_error(&r->errors);
    r->errors.error_exit = fail;
    r->errors.emit_message = heed_warning;
    nns_status status = read_or_escape(r, file);
    jpeg_destroy_decompress(&r->jpeg);
    return status;
}

static nns_status read_header(nns_image_file file, nns_image_header *header, nns_error *err)
{
    return read_file(&(reader){.err = err, .header = header}, file);
}

static nns_status decode(const nns_decoding *decoding, const nns_canvas *canvas, nns_error *err)
{
    nns_image_header again = {0};
    reader r = {.err = err, .header = &again, .decoding = decoding, .canvas = canvas};
    nns_status status = read_file(&r, decoding->file);
    nns_budget_refund(decoding->budget, r.charged);
    return status;
}

const nns_image_codec nns_jpeg_codec = {read_header, decode};
