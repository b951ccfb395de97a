/* JPEG and PNG files in memory, read as upright RGB bytes. The files are untrusted. */
#ifndef NNS_IMAGES_IMAGE_FILE_H
#define NNS_IMAGES_IMAGE_FILE_H

#include "base/budget.h"
#include "base/interrupt.h"
#include "base/pixels.h"

/* JPEG's own limit. */
#define NNS_MAX_IMAGE_SIDE 65500

typedef struct nns_image_file {
    const uint8_t *bytes;
    size_t size;
} nns_image_file;

typedef struct nns_image_size {
    int64_t height, width;
} nns_image_size;

typedef struct nns_decoding {
    nns_image_file file;
    nns_image_size size; /* as nns_image_measure gave it */
    uint8_t *pixels;     /* gets the rows, end to end */
    nns_budget *budget;  /* for the decoder's own memory */
    const nns_interrupt *interrupt;
} nns_decoding;

nns_status nns_image_check_size(nns_image_size size, int64_t max_pixels, nns_error *err);

/* Reads the header alone, and allocates nothing by what that says. */
nns_status nns_image_measure(nns_image_file file, int64_t max_pixels, nns_image_size *size,
                             nns_error *err);

nns_status nns_image_decode(const nns_decoding *decoding, nns_error *err);

/* A valid file in static memory, for callers who have none. */
nns_image_file nns_image_sample(void);

#endif
