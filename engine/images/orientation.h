/* EXIF's orientation: finding it in a file's metadata, and turning the stored rows upright. */
#ifndef NNS_IMAGES_ORIENTATION_H
#define NNS_IMAGES_ORIENTATION_H

#include "images/image_file.h"

/* From 1, which is upright, to 8. Each is 0 until it is found; EXIF's outranks XMP's. */
typedef struct nns_orientation_tags {
    uint32_t exif, xmp;
} nns_orientation_tags;

/* Broken metadata is no failure: it only leaves the tags alone. */
void nns_orientation_from_exif(nns_orientation_tags *tags, const uint8_t *exif, size_t size);
void nns_orientation_from_xmp(nns_orientation_tags *tags, const uint8_t *xmp, size_t size);

nns_image_size nns_upright_size(nns_image_size stored, nns_orientation_tags tags);

/* Where stored pixels go: that of row y and column x lies at origin + y down + x across. */
typedef struct nns_canvas {
    nns_image_size stored;
    uint8_t *origin;
    int64_t down, across;
} nns_canvas;

nns_canvas nns_canvas_on(uint8_t *upright, nns_image_size stored, nns_orientation_tags tags);

/* Whether a decoder can write each row straight to its place. */
static inline bool nns_canvas_keeps_rows(const nns_canvas *canvas)
{
    return canvas->across == NNS_RGB;
}

/* Rows are best painted this many at a time, so that a turned image is written in runs. */
#define NNS_CANVAS_STRIP_ROWS 32

/* Takes `count` stored rows of RGB, `stride` bytes apart, from row `first` on. */
void nns_canvas_paint(const nns_canvas *canvas, int64_t first, int64_t count, const uint8_t *rows,
                      int64_t stride);

#endif
