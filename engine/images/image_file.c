/* Tells a file's kind from its first bytes, holds it to the limits, and hands it to its codec. */
#include "base/integers.h"
#include "images/codec.h"

#include <inttypes.h>
#include <string.h>

typedef struct file_kind {
    const char *name;
    size_t offset;
    const char *magic;
    size_t length;
    const nns_image_codec *codec; /* NULL for those that are only named when they are refused */
} file_kind;

#define MAGIC(offset, text) offset, text, sizeof(text) - 1

static const file_kind KINDS[] = {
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
    {"a PDF document", MAGIC(0, "%PDF"), NULL},
    {"an SVG image", MAGIC(0, "<svg"), NULL},
    {"HTML or XML text", MAGIC(0, "<"), NULL},
    {"a JPEG image in base64", MAGIC(0, "/9j/"), NULL},
    {"a PNG image in base64", MAGIC(0, "iVBORw0K"), NULL},
};

static const file_kind *kind_of(nns_image_file file)
{
    for (const file_kind *kind = KINDS; kind < KINDS + NNS_COUNT(KINDS); kind++)
        if (file.size >= kind->offset + kind->length &&
            memcmp(file.bytes + kind->offset, kind->magic, kind->length) == 0)
            return kind;
    return NULL;
}

static nns_status read_header(nns_image_file file, const nns_image_codec **codec,
                              nns_image_header *header, nns_error *err)
{
    const file_kind *kind = kind_of(file);
    if (!kind)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected a JPEG or PNG image, but got %zu bytes of no known format",
                        file.size);
    if (!kind->codec)
        return nns_fail(err, NNS_BAD_INPUT, "expected a JPEG or PNG image, but got %s", kind->name);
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
