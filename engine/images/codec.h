/* What each kind of image file provides. */
#ifndef NNS_IMAGES_CODEC_H
#define NNS_IMAGES_CODEC_H

#include "images/orientation.h"

typedef struct nns_image_header {
    nns_image_size stored; /* before it is turned upright */
    nns_orientation_tags orientation;
} nns_image_header;

typedef struct nns_image_codec {
    nns_status (*read_header)(nns_image_file file, nns_image_header *header, nns_error *err);
    /* For a file whose header has been read, and a canvas of that size. */
    nns_status (*decode)(const nns_decoding *decoding, const nns_canvas *canvas, nns_error *err);
} nns_image_codec;

extern const nns_image_codec nns_jpeg_codec, nns_png_codec;

#endif
