/* Tells a file's kind from its first bytes, holds it to the limits, and hands it to its codec. */
#include "base/integers.h"
#include "images/codec.h"

#include <inttypes.h>
#include <string.h>

#define PNG_SIGNATURE "\x89PNG\r\n\x1a\n"
#define LONGEST_QUOTE 200

/* A JPEG or PNG of this size has a zero byte, in the length of a segment or in its name. */
#define BYTES_WITH_A_ZERO 64

typedef struct file_kind {
    const char *name;
    size_t offset;
    const char *magic;
    size_t length;
    const nns_image_codec *codec; /* NULL for those that are only named when they are refused */
} file_kind;

#define MAGIC(offset, text) offset, text, sizeof(text) - 1

static const file_kind KINDS[] = {
    {"a PNG in Apple's own form, CgBI", MAGIC(12, "CgBI"), NULL},
    {"a JPEG image", MAGIC(0, "\xff\xd8"), &nns_jpeg_codec},
    {"a PNG image", MAGIC(0, "\x89PNG"), &nns_png_codec},
    {"a GIF image", MAGIC(0, "GIF8"), NULL},
    {"a WebP image", MAGIC(8, "WEBP"), NULL},
    {"an AVIF image", MAGIC(4, "ftypavi"), NULL},
    {"a HEIC image", MAGIC(4, "ftyphe"), NULL},
    {"a HEIC image", MAGIC(4, "ftypmif1"), NULL},
    {"a video", MAGIC(4, "ftyp"), NULL},
    {"a BMP image", MAGIC(0, "BM"), NULL},
    {"a TIFF image", MAGIC(0, "II*\0"), NULL},
    {"a TIFF image", MAGIC(0, "MM\0*"), NULL},
    {"a JPEG 2000 image", MAGIC(4, "jP  "), NULL},
    {"a JPEG XL image", MAGIC(4, "JXL "), NULL},
    {"a JPEG XL image", MAGIC(0, "\xff\x0a"), NULL},
    {"a Netpbm image", MAGIC(0, "P5\n"), NULL},
    {"a Netpbm image", MAGIC(0, "P6\n"), NULL},
    {"an icon file", MAGIC(0, "\0\0\1\0"), NULL},
    {"a PDF document", MAGIC(0, "%PDF"), NULL},
    {"an SVG image", MAGIC(0, "<svg"), NULL},
    {"HTML or XML text", MAGIC(0, "<"), NULL},
    {"a JPEG image in base64", MAGIC(0, "/9j/"), NULL},
    {"a PNG image in base64", MAGIC(0, "iVBORw0K"), NULL},
    {"a data URL", MAGIC(0, "data:"), NULL},
    {"a URL: download the image, and send its bytes", MAGIC(0, "http://"), NULL},
    {"a URL: download the image, and send its bytes", MAGIC(0, "https://"), NULL},
    {"a Git LFS pointer", MAGIC(0, "version https://git-lfs"), NULL},
    /* Its first bytes, read as Latin-1 or as UTF-8 and then written as UTF-8. */
    {"a JPEG image that was converted as text", MAGIC(0, "\xc3\xbf\xc3\x98"), NULL},
    {"a JPEG image that was converted as text", MAGIC(0, "\xef\xbf\xbd\xef\xbf\xbd"), NULL},
    {"a PNG image that was converted as text", MAGIC(2, "PNG"), NULL},
    {"a PNG image that was converted as text", MAGIC(3, "PNG"), NULL},
};

static const file_kind *kind_of(nns_image_file file)
{
    for (const file_kind *kind = KINDS; kind < KINDS + NNS_COUNT(KINDS); kind++)
        if (file.size >= kind->offset + kind->length &&
            memcmp(file.bytes + kind->offset, kind->magic, kind->length) == 0)
            return kind;
    return NULL;
}

static bool is_short_line(nns_image_file file)
{
    bool is_line = file.size > 0 && file.size <= LONGEST_QUOTE;
    for (size_t i = 0; is_line && i < file.size; i++)
        is_line = file.bytes[i] >= ' ' && file.bytes[i] <= '~';
    return is_line;
}

static nns_status refuse_unknown(nns_image_file file, nns_error *err)
{
    if (is_short_line(file))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected a JPEG or PNG image, but got the text '%.*s'; curl sends a "
                        "file's bytes with --data-binary @FILE or -F image=@FILE",
                        (int)file.size, (const char *)file.bytes);
    return nns_fail(err, NNS_BAD_INPUT,
                    "expected a JPEG or PNG image, but got %zu bytes of no known format",
                    file.size);
}

/* A codec would only call such a file cut or corrupt, although its sender's copy is whole. */
static nns_status check_sent_as_bytes(nns_image_file file, const file_kind *kind, nns_error *err)
{
    bool has_lost_zeros = file.size >= BYTES_WITH_A_ZERO && !memchr(file.bytes, 0, file.size);
    bool has_other_line_ends =
        kind->codec == &nns_png_codec &&
        memcmp(file.bytes, PNG_SIGNATURE,
               (size_t)nns_min((int64_t)file.size, sizeof PNG_SIGNATURE - 1)) != 0;
    if (!has_lost_zeros && !has_other_line_ends)
        return NNS_OK;
    return nns_fail(err, NNS_BAD_INPUT,
                    "got %s that was sent or saved as text, which changed its bytes; with curl, "
                    "use --data-binary and not -d",
                    kind->name);
}

static nns_status read_header(nns_image_file file, const nns_image_codec **codec,
                              nns_image_header *header, nns_error *err)
{
    const file_kind *kind = kind_of(file);
    if (!kind)
        return refuse_unknown(file, err);
    if (!kind->codec)
        return nns_fail(err, NNS_BAD_INPUT, "expected a JPEG or PNG image, but got %s", kind->name);
    NNS_TRY(check_sent_as_bytes(file, kind, err));
    *codec = kind->codec;
    *header = (nns_image_header){0};
    return kind->codec->read_header(file, header, err);
}

nns_status nns_image_check_size(nns_image_size size, int64_t max_pixels, nns_error *err)
{
    if (nns_min(size.height, size.width) < 1 ||
        nns_max(size.height, size.width) > NNS_MAX_IMAGE_SIDE)
        return nns_fail(err, NNS_BAD_INPUT,
                        "the image is %" PRId64 " pixels high and %" PRId64
                        " wide, but the limit for a side is 1 to %d",
                        size.height, size.width, NNS_MAX_IMAGE_SIDE);
    if (size.height * size.width > max_pixels)
        return nns_fail(err, NNS_BAD_INPUT,
                        "the image is %" PRId64 " pixels high and %" PRId64
                        " wide, but the limit is %" PRId64 " pixels in all",
                        size.height, size.width, max_pixels);
    return NNS_OK;
}

nns_status nns_image_measure(nns_image_file file, int64_t max_pixels, nns_image_size *size,
                             nns_error *err)
{
    const nns_image_codec *codec;
    nns_image_header header;
    NNS_TRY(read_header(file, &codec, &header, err));
    *size = nns_upright_size(header.stored, header.orientation);
    return nns_image_check_size(*size, max_pixels, err);
}

nns_status nns_image_decode(const nns_decoding *decoding, nns_error *err)
{
    const nns_image_codec *codec;
    nns_image_header header;
    NNS_TRY(read_header(decoding->file, &codec, &header, err));
    nns_image_size size = nns_upright_size(header.stored, header.orientation);
    if (size.height != decoding->size.height || size.width != decoding->size.width)
        return nns_fail(err, NNS_INTERNAL, "the image does not have the size that was measured");
    nns_canvas canvas = nns_canvas_on(decoding->pixels, header.stored, header.orientation);
    return codec->decode(decoding, &canvas, err);
}
